//! `elbv2/LBTargetGroup`. The health of its targets is neither failure nor drift.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{WRITES, tag_list, with_tags};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TargetGroup {
    name: String,
    port: Option<i32>,
    protocol: Option<String>,
    vpc_id: Option<String>,
    target_type: Option<String>,
}

#[async_trait]
impl Kind for TargetGroup {
    const SCHEMA: Schema = Schema {
        replaces: &["name", "port", "protocol", "vpcId", "targetType"],
        unique: &["name"],
        pace: WRITES,
        ..Schema::new("elbv2/LBTargetGroup", Identity::Name)
    };

    fn tidy(&mut self) {
        self.target_type.get_or_insert_with(|| "instance".into());
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let all = aws
            .elb()
            .describe_target_groups()
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await?;
        let names: BTreeSet<_> =
            subjects.iter().map(|subject| Some(subject.spec.name.as_str())).collect();
        let found =
            all.iter().filter(|group| names.contains(&group.target_group_name())).map(|group| {
                let spec = Self {
                    name: owned(group.target_group_name()),
                    port: group.port(),
                    protocol: word(group.protocol()),
                    vpc_id: group.vpc_id.clone(),
                    target_type: word(group.target_type()),
                };
                Live::new(group.target_group_arn(), spec, Tags::new())
            });
        with_tags(aws, found.collect()).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let reply = aws
            .elb()
            .create_target_group()
            .name(&spec.name)
            .set_port(spec.port)
            .set_protocol(choice(&spec.protocol))
            .set_vpc_id(spec.vpc_id.clone())
            .set_target_type(choice(&spec.target_type))
            .set_tags(tag_list(tags))
            .send()
            .await?;
        created(reply.target_groups().first().and_then(|group| group.target_group_arn()))
    }

    async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
        super::retag(aws, arn, retag).await
    }

    async fn delete(aws: &Aws, arn: &str, _: &Self) -> Result {
        aws.elb().delete_target_group().target_group_arn(arn).send().await?;
        Ok(())
    }
}
