//! `ec2/NATGateway`

use aws_sdk_ec2::types::{NatGatewayState as State, ResourceType};

use super::{by_id_or_token, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct NatGateway {
    subnet_id: String,
    allocation_id: Option<String>,
    connectivity_type: Option<String>,
    private_ip: Option<String>,
}

#[async_trait]
impl Kind<Aws> for NatGateway {
    const SCHEMA: Schema = Schema {
        replaces: &["subnetId", "allocationId", "connectivityType", "privateIp"],
        computed: &["privateIp"],
        unique: &["allocationId"],
        seconds_to_ready: 100,
        seconds_to_go: 55,
        pace: Pace::new(10, 1.0),
        retags_together: true,
        manifest: Some(
            Manifest::new(1, Naming::Assigned)
                .referring(&[("subnetId", "ec2/Subnet", "id"), ("allocationId", "ec2/EIP", "id")])
                .assuming(&[("secondaryPrivateIpAddressCount", "0")]),
        ),
        terraform: Some("aws_nat_gateway"),
        ..Schema::new("ec2/NATGateway", Identity::Token)
    };

    fn tidy(&mut self) {
        self.connectivity_type.take_if(|connectivity| connectivity == "public");
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let gateways = describe!(
            aws,
            describe_nat_gateways.filter,
            by_id_or_token("nat-gateway-id", subjects)
        );
        let live = gateways.iter().filter_map(|gateway| {
            let condition = match gateway.state()? {
                State::Deleted => return None,
                State::Deleting => Condition::Deleting,
                State::Failed => failure(
                    &format!(
                        "{}: {}",
                        owned(gateway.failure_code()),
                        owned(gateway.failure_message())
                    ),
                    "Correct that, then retry",
                ),
                state => pending_if(*state != State::Available),
            };
            let primary = gateway
                .nat_gateway_addresses()
                .iter()
                .find(|address| address.is_primary() != Some(false));
            let spec = Self {
                subnet_id: owned(gateway.subnet_id()),
                allocation_id: primary.and_then(|address| take(&address.allocation_id)),
                connectivity_type: take(&gateway.connectivity_type),
                private_ip: primary.and_then(|address| take(&address.private_ip)),
            };
            // Its addresses are listed only once it has them.
            let unseen: &[_] = if spec.private_ip.is_some() { &[] } else { &["privateIp"] };
            let live = Live::new(gateway.nat_gateway_id(), spec, read_tags(gateway.tags()));
            Some(
                Live { condition, unseen, ..live }
                    .output("publicIp", primary.and_then(|address| address.public_ip())),
            )
        });
        Ok(live.collect())
    }

    async fn create(
        aws: &Aws,
        Subject { spec, tags, token, .. }: &Subject<Self>,
    ) -> Result<Created> {
        let call = aws
            .ec2()
            .create_nat_gateway()
            .client_token(token)
            .subnet_id(&spec.subnet_id)
            .set_connectivity_type(spec.connectivity_type.put())
            .set_private_ip_address(spec.private_ip.clone())
            .set_allocation_id(spec.allocation_id.clone());
        let reply = call.tag_specifications(tagged(ResourceType::Natgateway, tags)).send().await?;
        created(reply.nat_gateway().and_then(|gateway| gateway.nat_gateway_id()))
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        aws.ec2().delete_nat_gateway().nat_gateway_id(id).send().await?;
        Ok(())
    }
}
