//! `ec2/Subnet`

use async_trait::async_trait;
use aws_sdk_ec2::types::{AttributeBooleanValue, ResourceType, SubnetState};
use serde::{Deserialize, Serialize};

use super::blockers::Holders;
use super::{by_id_or_token, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Subnet {
    vpc_id: String,
    cidr_block: String,
    availability_zone: Option<String>,
    map_public_ip_on_launch: bool,
}

#[async_trait]
impl Kind for Subnet {
    const SCHEMA: Schema = Schema {
        replaces: &["vpcId", "cidrBlock", "availabilityZone"],
        computed: &["availabilityZone"],
        unique: &["vpcId"],
        exclusive_block: Some("cidrBlock"),
        ..Schema::new("ec2/Subnet", Identity::Tag)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let subnets = describe!(aws, describe_subnets, by_id_or_token("subnet-id", subjects));
        let live = subnets.iter().map(|subnet| {
            let spec = Self {
                vpc_id: owned(subnet.vpc_id()),
                cidr_block: owned(subnet.cidr_block()),
                availability_zone: subnet.availability_zone.clone(),
                map_public_ip_on_launch: subnet.map_public_ip_on_launch() == Some(true),
            };
            let condition = pending_if(subnet.state() == Some(&SubnetState::Pending));
            Live { condition, ..Live::new(subnet.subnet_id(), spec, read_tags(subnet.tags())) }
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws
            .ec2()
            .create_subnet()
            .vpc_id(&spec.vpc_id)
            .cidr_block(&spec.cidr_block)
            .set_availability_zone(spec.availability_zone.clone());
        let reply = call.tag_specifications(tagged(ResourceType::Subnet, tags)).send().await?;
        created(reply.subnet().and_then(|subnet| subnet.subnet_id()))
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        let flag = AttributeBooleanValue::builder().value(spec.map_public_ip_on_launch).build();
        aws.ec2()
            .modify_subnet_attribute()
            .subnet_id(id)
            .map_public_ip_on_launch(flag)
            .send()
            .await?;
        Ok(())
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &[id], retag).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        Holders::of_subnet(id)
            .explain(aws, aws.ec2().delete_subnet().subnet_id(id).send().await)
            .await
    }
}
