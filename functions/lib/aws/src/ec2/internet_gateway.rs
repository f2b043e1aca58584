//! `ec2/InternetGateway`

use aws_sdk_ec2::types::ResourceType;

use super::{by_id_or_token, filters, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct InternetGateway {
    vpc_id: Option<String>,
}

#[async_trait]
impl Kind<Aws> for InternetGateway {
    // Moving a gateway would cut off the old VPC before the commit, so a new VPC gets a new one.
    const SCHEMA: Schema = Schema {
        replaces_once_set: &["vpcId"],
        unique: &["vpcId"],
        retags_together: true,
        manifest: Some(Manifest::new(1, Naming::Assigned).referring(&[("vpcId", "ec2/VPC", "id")])),
        terraform: Some("aws_internet_gateway"),
        ..Schema::new("ec2/InternetGateway", Identity::Tag)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let gateways = describe!(
            aws,
            describe_internet_gateways,
            by_id_or_token("internet-gateway-id", subjects)
        );
        let live = gateways.iter().map(|gateway| {
            let spec = Self {
                vpc_id: gateway
                    .attachments()
                    .first()
                    .and_then(|attachment| attachment.vpc_id.clone()),
            };
            Live::new(gateway.internet_gateway_id(), spec, read_tags(gateway.tags()))
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, subject: &Subject<Self>) -> Result<Created> {
        let reply = aws
            .ec2()
            .create_internet_gateway()
            .tag_specifications(tagged(ResourceType::InternetGateway, &subject.tags))
            .send()
            .await?;
        created(reply.internet_gateway().and_then(|gateway| gateway.internet_gateway_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        if update.live.vpc_id != spec.vpc_id {
            aws.ec2()
                .attach_internet_gateway()
                .internet_gateway_id(id)
                .set_vpc_id(spec.vpc_id.clone())
                .send()
                .await?;
        }
        Ok(())
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        let gateways =
            describe!(aws, describe_internet_gateways, filters("internet-gateway-id", [id]));
        for attachment in gateways.iter().flat_map(|gateway| gateway.attachments()) {
            aws.ec2()
                .detach_internet_gateway()
                .internet_gateway_id(id)
                .set_vpc_id(attachment.vpc_id.clone())
                .send()
                .await?;
        }
        aws.ec2().delete_internet_gateway().internet_gateway_id(id).send().await?;
        Ok(())
    }
}
