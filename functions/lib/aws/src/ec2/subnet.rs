//! `ec2/Subnet`

use aws_sdk_ec2::types::{self as sdk, ResourceType, SubnetState};

use super::blockers::Holders;
use super::{by_id_or_token, flag, read_tags, tagged};
use crate::kind::*;

const IPV6_ASSOCIATION: &str = "ipv6CidrBlockAssociationId";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Subnet {
    vpc_id: String,
    cidr_block: String,
    ipv6_cidr_block: Option<String>,
    availability_zone: Option<String>,
    availability_zone_id: Option<String>,
    map_public_ip_on_launch: bool,
    assign_ipv6_address_on_creation: bool,
    enable_dns64: bool,
    enable_resource_name_dns_a_record_on_launch: bool,
    enable_resource_name_dns_aaaa_record_on_launch: bool,
    private_dns_hostname_type_on_launch: Option<String>,
}

fn live(subnet: &sdk::Subnet) -> Live<Subnet> {
    let names = subnet.private_dns_name_options_on_launch();
    let ipv6 = subnet.ipv6_cidr_block_association_set().iter().find(|block| {
        let state = block.ipv6_cidr_block_state().and_then(|state| state.state());
        state.is_some_and(|state| state.as_str().starts_with("associat"))
    });
    let spec = Subnet {
        vpc_id: owned(subnet.vpc_id()),
        cidr_block: owned(subnet.cidr_block()),
        ipv6_cidr_block: ipv6.and_then(|block| block.ipv6_cidr_block.clone()),
        availability_zone: subnet.availability_zone.clone(),
        availability_zone_id: subnet.availability_zone_id.clone(),
        map_public_ip_on_launch: subnet.map_public_ip_on_launch == Some(true),
        assign_ipv6_address_on_creation: subnet.assign_ipv6_address_on_creation == Some(true),
        enable_dns64: subnet.enable_dns64 == Some(true),
        enable_resource_name_dns_a_record_on_launch: names
            .and_then(|names| names.enable_resource_name_dns_a_record)
            == Some(true),
        enable_resource_name_dns_aaaa_record_on_launch: names
            .and_then(|names| names.enable_resource_name_dns_aaaa_record)
            == Some(true),
        private_dns_hostname_type_on_launch: word(names.and_then(|names| names.hostname_type())),
    };
    let condition = pending_if(subnet.state() == Some(&SubnetState::Pending));
    Live { condition, ..Live::new(subnet.subnet_id(), spec, read_tags(subnet.tags())) }
        .output("arn", subnet.subnet_arn())
        .output(IPV6_ASSOCIATION, ipv6.and_then(|block| block.association_id()))
}

#[async_trait]
impl Kind<Aws> for Subnet {
    const SCHEMA: Schema = Schema {
        replaces: &["vpcId", "cidrBlock", "availabilityZone", "availabilityZoneId"],
        computed: &["availabilityZone", "availabilityZoneId"],
        unique: &["vpcId"],
        exclusive_block: Some("cidrBlock"),
        retags_together: true,
        manifest: Some(
            Manifest::new(1, Naming::Assigned).referring(&[("vpcId", "ec2/VPC", "id")]).assuming(
                &[
                    ("enableLniAtDeviceIndex", "0"),
                    ("ipv6Native", "false"),
                    ("mapCustomerOwnedIpOnLaunch", "false"),
                ],
            ),
        ),
        terraform: Some("aws_subnet"),
        ..Schema::new("ec2/Subnet", Identity::Tag)
    };

    fn tidy(&mut self) {
        self.ipv6_cidr_block.iter_mut().chain([&mut self.cidr_block]).for_each(tidy_block);
        self.private_dns_hostname_type_on_launch.take_if(|kind| kind == "ip-name");
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        Ok(describe!(aws, describe_subnets, by_id_or_token("subnet-id", subjects))
            .iter()
            .map(live)
            .collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        // EC2 takes a zone's name or its id, and not both.
        let zone_id =
            spec.availability_zone_id.clone().filter(|_| spec.availability_zone.is_none());
        let call = aws
            .ec2()
            .create_subnet()
            .vpc_id(&spec.vpc_id)
            .cidr_block(&spec.cidr_block)
            .set_ipv6_cidr_block(spec.ipv6_cidr_block.clone())
            .set_availability_zone(spec.availability_zone.clone())
            .set_availability_zone_id(zone_id);
        let reply = call.tag_specifications(tagged(ResourceType::Subnet, tags)).send().await?;
        created(reply.subnet().and_then(|subnet| subnet.subnet_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        let modify = || aws.ec2().modify_subnet_attribute().subnet_id(id);
        let moves = update.live.ipv6_cidr_block != spec.ipv6_cidr_block;
        if let Some(association) = update.outputs.get(IPV6_ASSOCIATION).filter(|_| moves) {
            modify().assign_ipv6_address_on_creation(flag(false)).send().await?;
            aws.ec2().disassociate_subnet_cidr_block().association_id(association).send().await?;
        }
        if let Some(block) = spec.ipv6_cidr_block.as_ref().filter(|_| moves) {
            aws.ec2()
                .associate_subnet_cidr_block()
                .subnet_id(id)
                .ipv6_cidr_block(block)
                .send()
                .await?;
        }
        let hostnames = spec.private_dns_hostname_type_on_launch.as_deref().unwrap_or("ip-name");
        // One attribute to a call.
        let calls = [
            (
                &["mapPublicIpOnLaunch"][..],
                modify().map_public_ip_on_launch(flag(spec.map_public_ip_on_launch)),
            ),
            (
                &["assignIpv6AddressOnCreation", "ipv6CidrBlock"],
                modify()
                    .assign_ipv6_address_on_creation(flag(spec.assign_ipv6_address_on_creation)),
            ),
            (&["enableDns64"], modify().enable_dns64(flag(spec.enable_dns64))),
            (
                &["enableResourceNameDnsARecordOnLaunch"],
                modify().enable_resource_name_dns_a_record_on_launch(flag(
                    spec.enable_resource_name_dns_a_record_on_launch,
                )),
            ),
            (
                &["enableResourceNameDnsAaaaRecordOnLaunch"],
                modify().enable_resource_name_dns_aaaa_record_on_launch(flag(
                    spec.enable_resource_name_dns_aaaa_record_on_launch,
                )),
            ),
            (
                &["privateDnsHostnameTypeOnLaunch"],
                modify().private_dns_hostname_type_on_launch(hostnames.into()),
            ),
        ];
        for (fields, call) in calls {
            if update.touches(fields) {
                call.send().await?;
            }
        }
        Ok(())
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        Holders::of_subnet(id)
            .explain(aws, aws.ec2().delete_subnet().subnet_id(id).send().await)
            .await
    }
}
