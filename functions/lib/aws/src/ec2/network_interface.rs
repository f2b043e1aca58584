//! `ec2/NetworkInterface`

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{
    self as sdk, AttributeValue, PrivateIpAddressSpecification, ResourceType,
};

use super::{by_id_or_token, flag, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Interface {
    subnet_id: String,
    description: Option<String>,
    interface_type: Option<String>,
    private_ip: Option<String>,
    private_ips: Option<BTreeSet<String>>,
    security_groups: Option<BTreeSet<String>>,
    source_dest_check: Option<bool>,
}

fn live(interface: &sdk::NetworkInterface) -> Live<Interface> {
    let addresses = interface.private_ip_addresses().iter();
    let spec = Interface {
        subnet_id: owned(interface.subnet_id()),
        description: take(&interface.description),
        interface_type: take(&interface.interface_type),
        private_ip: take(&interface.private_ip_address),
        private_ips: Some(addresses.map(|address| owned(address.private_ip_address())).collect()),
        security_groups: Some(
            interface.groups().iter().map(|group| owned(group.group_id())).collect(),
        ),
        source_dest_check: interface.source_dest_check,
    };
    Live::new(interface.network_interface_id(), spec, read_tags(interface.tag_set()))
        .output("macAddress", interface.mac_address())
}

#[async_trait]
impl Kind<Aws> for Interface {
    const SCHEMA: Schema = Schema {
        replaces: &["subnetId", "interfaceType", "privateIp"],
        computed: &["privateIp", "privateIps", "securityGroups"],
        retags_together: true,
        manifest: Some(Manifest {
            passed_over: &[("privateIpList", Some("privateIps is used in its place"))],
            ..Manifest::new(1, Naming::Assigned)
                .referring(&[
                    ("subnetId", "ec2/Subnet", "id"),
                    ("securityGroups", "ec2/SecurityGroup", "id"),
                ])
                .assuming(&[
                    ("enablePrimaryIpv6", "false"),
                    ("ipv4PrefixCount", "0"),
                    ("ipv6AddressCount", "0"),
                    ("ipv6AddressListEnabled", "false"),
                    ("ipv6PrefixCount", "0"),
                    ("privateIpListEnabled", "false"),
                    ("privateIpsCount", "0"),
                ])
        }),
        terraform: Some("aws_network_interface"),
        ..Schema::new("ec2/NetworkInterface", Identity::Token)
    };

    fn tidy(&mut self) {
        self.source_dest_check.get_or_insert(true);
        self.interface_type.take_if(|kind| kind == "interface");
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let filters = by_id_or_token("network-interface-id", subjects);
        Ok(describe!(aws, describe_network_interfaces, filters).iter().map(live).collect())
    }

    async fn create(
        aws: &Aws,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let primary = spec.private_ip.as_ref().or(spec.private_ips.iter().flatten().next());
        let addresses = BTreeSet::from_iter(spec.private_ips.iter().flatten().chain(primary));
        let addresses = addresses.into_iter().map(|address| {
            PrivateIpAddressSpecification::builder()
                .private_ip_address(address)
                .primary(Some(address) == primary)
                .build()
        });
        let call = aws
            .ec2()
            .create_network_interface()
            .client_token(token)
            .subnet_id(&spec.subnet_id)
            .set_description(spec.description.clone())
            .set_interface_type(spec.interface_type.put())
            .set_private_ip_addresses(primary.map(|_| addresses.collect()))
            .set_groups(spec.security_groups.clone().map(Vec::from_iter));
        let reply =
            call.tag_specifications(tagged(ResourceType::NetworkInterface, tags)).send().await?;
        created(reply.network_interface().and_then(|interface| interface.network_interface_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        let modify = || aws.ec2().modify_network_interface_attribute().network_interface_id(id);
        if update.touches(&["description"]) {
            let text = AttributeValue::builder().value(owned(spec.description.as_deref()));
            modify().description(text.build()).send().await?;
        }
        if update.touches(&["securityGroups"]) && spec.security_groups.is_some() {
            modify().set_groups(spec.security_groups.clone().map(Vec::from_iter)).send().await?;
        }
        if update.touches(&["sourceDestCheck"]) {
            modify().source_dest_check(flag(spec.source_dest_check != Some(false))).send().await?;
        }
        if update.touches(&["privateIps"]) {
            let [live, mut wanted] =
                [&update.live, spec].map(|side| side.private_ips.clone().unwrap_or_default());
            if wanted.is_empty() {
                wanted.extend(update.live.private_ip.clone());
            }
            if let gone @ Some(_) = (&live - &wanted).put() {
                let call = aws.ec2().unassign_private_ip_addresses().network_interface_id(id);
                call.set_private_ip_addresses(gone).send().await?;
            }
            if let new @ Some(_) = (&wanted - &live).put() {
                let call = aws.ec2().assign_private_ip_addresses().network_interface_id(id);
                call.set_private_ip_addresses(new).send().await?;
            }
        }
        Ok(())
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().delete_network_interface().network_interface_id(id).send().await?;
        Ok(())
    }
}
