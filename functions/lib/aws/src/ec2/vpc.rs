//! `ec2/VPC`

use async_trait::async_trait;
use aws_sdk_ec2::types::{AttributeBooleanValue, ResourceType, VpcAttributeName, VpcState};
use serde::{Deserialize, Serialize};

use super::blockers::Holders;
use super::{by_id_or_token, read_tags, tagged};
use crate::kind::*;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Vpc {
    cidr_block: String,
    enable_dns_hostnames: bool,
    enable_dns_support: bool,
}

impl Default for Vpc {
    fn default() -> Self {
        Self { cidr_block: String::new(), enable_dns_hostnames: false, enable_dns_support: true }
    }
}

#[async_trait]
impl Kind for Vpc {
    const SCHEMA: Schema =
        Schema { replaces: &["cidrBlock"], ..Schema::new("ec2/VPC", Identity::Tag) };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each(describe!(aws, describe_vpcs, by_id_or_token("vpc-id", subjects)), |vpc| async move {
            let attribute = |name| {
                aws.ec2()
                    .describe_vpc_attribute()
                    .set_vpc_id(vpc.vpc_id.clone())
                    .attribute(name)
                    .send()
            };
            let (hostnames, support) = futures::try_join!(
                attribute(VpcAttributeName::EnableDnsHostnames),
                attribute(VpcAttributeName::EnableDnsSupport)
            )?;
            let is_on = |attribute: Option<AttributeBooleanValue>| {
                attribute.and_then(|attribute| attribute.value) == Some(true)
            };
            let spec = Self {
                cidr_block: owned(vpc.cidr_block()),
                enable_dns_hostnames: is_on(hostnames.enable_dns_hostnames),
                enable_dns_support: is_on(support.enable_dns_support),
            };
            let condition = pending_if(vpc.state() == Some(&VpcState::Pending));
            Ok(Live { condition, ..Live::new(vpc.vpc_id(), spec, read_tags(vpc.tags())) })
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let reply = aws
            .ec2()
            .create_vpc()
            .cidr_block(&spec.cidr_block)
            .tag_specifications(tagged(ResourceType::Vpc, tags))
            .send()
            .await?;
        created(reply.vpc().and_then(|vpc| vpc.vpc_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        // One attribute to a call, and host names need DNS support.
        let modify = || aws.ec2().modify_vpc_attribute().vpc_id(id);
        let flag = |value| AttributeBooleanValue::builder().value(value).build();
        if update.touches(&["enableDnsSupport"]) {
            modify().enable_dns_support(flag(spec.enable_dns_support)).send().await?;
        }
        if update.touches(&["enableDnsHostnames"]) {
            modify().enable_dns_hostnames(flag(spec.enable_dns_hostnames)).send().await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &[id], retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        Holders::of_vpc(id).explain(aws, aws.ec2().delete_vpc().vpc_id(id).send().await).await
    }
}
