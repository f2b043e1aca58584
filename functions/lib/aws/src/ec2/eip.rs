//! `ec2/EIP`

use async_trait::async_trait;
use aws_sdk_ec2::types::ResourceType;
use serde::{Deserialize, Serialize};

use super::{by_id_or_token, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Address {
    domain: Option<String>,
}

#[async_trait]
impl Kind for Address {
    const SCHEMA: Schema =
        Schema { replaces: &["domain"], ..Schema::new("ec2/EIP", Identity::Tag) };

    fn tidy(&mut self) {
        self.domain.get_or_insert_with(|| "vpc".into());
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let replies = each(by_id_or_token("allocation-id", subjects), |filter| async {
            Ok(aws.ec2().describe_addresses().filters(filter).send().await?)
        })
        .await?;
        let live = replies.iter().flat_map(|reply| reply.addresses()).map(|address| {
            let spec = Self { domain: word(address.domain()) };
            Live::new(address.allocation_id(), spec, read_tags(address.tags()))
                .output("publicIp", address.public_ip())
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws.ec2().allocate_address().set_domain(choice(&spec.domain));
        created(
            call.tag_specifications(tagged(ResourceType::ElasticIp, tags))
                .send()
                .await?
                .allocation_id(),
        )
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &[id], retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        match aws.ec2().release_address().allocation_id(id).send().await.map_err(AwsError::from) {
            // This is what EC2 says of an address that a NAT gateway has yet to let go.
            Err(AwsError(fault)) if fault.code == "AuthFailure" => {
                Err(Fault { kind: FaultKind::InUse, ..fault }.into())
            }
            outcome => outcome.map(drop),
        }
    }
}
