//! `ec2/EIP`

use aws_sdk_ec2::types::{self as sdk, Filter, ResourceType};

use super::{by_id_or_token, filters, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Address {
    domain: Option<String>,
    address: Option<String>,
    public_ipv4_pool: Option<String>,
    network_border_group: Option<String>,
    instance: Option<String>,
    network_interface: Option<String>,
    associate_with_private_ip: Option<String>,
}

async fn describe(aws: &Aws, filters: Vec<Filter>) -> Result<Vec<sdk::Address>> {
    let replies = each(filters, |filter| async {
        Ok(aws.ec2().describe_addresses().filters(filter).send().await?)
    });
    Ok(replies.await?.into_iter().flat_map(|reply| reply.addresses).flatten().collect())
}

/// A NAT gateway or a load balancer lets go of its address by itself, and cannot be made to.
async fn disassociate(aws: &Aws, id: &str) -> Result {
    for address in describe(aws, filters("allocation-id", [id])).await? {
        if let Some(association) = address.association_id {
            aws.ec2()
                .disassociate_address()
                .association_id(association)
                .send()
                .await
                .or_absent()?;
        }
    }
    Ok(())
}

#[async_trait]
impl Kind<Aws> for Address {
    const SCHEMA: Schema = Schema {
        replaces: &["domain", "address", "publicIpv4Pool", "networkBorderGroup"],
        computed: &[
            "address",
            "publicIpv4Pool",
            "networkBorderGroup",
            "instance",
            "networkInterface",
            "associateWithPrivateIp",
        ],
        awaits_ready: &["instance"],
        loose: &["instance", "networkInterface"],
        retags_together: true,
        manifest: Some(
            Manifest::new(1, Naming::Assigned)
                .referring(&[
                    ("instance", "ec2/Instance", "id"),
                    ("networkInterface", "ec2/NetworkInterface", "id"),
                ])
                .assuming(&[("vpc", "true")]),
        ),
        terraform: Some("aws_eip"),
        ..Schema::new("ec2/EIP", Identity::Tag)
    };

    fn tidy(&mut self) {
        self.domain.get_or_insert_with(|| "vpc".into());
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let addresses = describe(aws, by_id_or_token("allocation-id", subjects)).await?;
        let live = addresses.iter().map(|address| {
            let spec = Self {
                domain: take(&address.domain),
                address: take(&address.public_ip),
                public_ipv4_pool: take(&address.public_ipv4_pool),
                network_border_group: take(&address.network_border_group),
                instance: take(&address.instance_id),
                network_interface: take(&address.network_interface_id),
                associate_with_private_ip: take(&address.private_ip_address),
            };
            Live::new(address.allocation_id(), spec, read_tags(address.tags()))
                .output("publicIp", address.public_ip())
                .output("allocationId", address.allocation_id())
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws
            .ec2()
            .allocate_address()
            .set_domain(spec.domain.put())
            .set_address(spec.address.clone())
            .set_public_ipv4_pool(spec.public_ipv4_pool.clone())
            .set_network_border_group(spec.network_border_group.clone());
        created(
            call.tag_specifications(tagged(ResourceType::ElasticIp, tags))
                .send()
                .await?
                .allocation_id(),
        )
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        if spec.instance.is_none() && spec.network_interface.is_none() {
            return disassociate(aws, id).await;
        }
        aws.ec2()
            .associate_address()
            .allocation_id(id)
            .allow_reassociation(true)
            .set_instance_id(spec.instance.clone().filter(|_| spec.network_interface.is_none()))
            .set_network_interface_id(spec.network_interface.clone())
            .set_private_ip_address(spec.associate_with_private_ip.clone())
            .send()
            .await?;
        Ok(())
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, spec: &Self) -> Result {
        let released = async {
            if spec.instance.is_some() || spec.network_interface.is_some() {
                disassociate(aws, id).await?;
            }
            Ok::<_, AwsError>(aws.ec2().release_address().allocation_id(id).send().await?)
        };
        // This is what EC2 says of an address that a NAT gateway has yet to let go.
        reclassify(released.await, "AuthFailure", FaultKind::InUse)
    }
}
