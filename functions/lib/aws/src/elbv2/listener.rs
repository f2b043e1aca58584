//! `elbv2/LBListener`

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_elasticloadbalancingv2::types as sdk;
use serde::{Deserialize, Serialize};

use super::{WRITES, tag_list, with_tags};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Listener {
    load_balancer_arn: String,
    port: Option<i32>,
    protocol: Option<String>,
    default_action: Vec<Action>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Action {
    r#type: Option<String>,
    target_group_arn: Option<String>,
}

/// Without their tags.
pub async fn listeners_of(aws: &Aws, balancer: String) -> Result<Vec<Live<Listener>>> {
    let listeners = aws
        .elb()
        .describe_listeners()
        .load_balancer_arn(&balancer)
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await
        .or_absent()?;
    let live = listeners.iter().flatten().map(|listener| {
        let action = |action: &sdk::Action| Action {
            r#type: word(action.r#type()),
            target_group_arn: action.target_group_arn.clone(),
        };
        let spec = Listener {
            load_balancer_arn: balancer.clone(),
            port: listener.port(),
            protocol: word(listener.protocol()),
            default_action: listener.default_actions().iter().map(action).collect(),
        };
        Live::new(listener.listener_arn(), spec, Tags::new())
    });
    Ok(live.collect())
}

impl Listener {
    fn actions(&self) -> Option<Vec<sdk::Action>> {
        let action = |action: &Action| {
            sdk::Action::builder()
                .set_type(choice(&action.r#type))
                .set_target_group_arn(action.target_group_arn.clone())
                .build()
        };
        Some(self.default_action.iter().map(action).collect())
    }
}

#[async_trait]
impl Kind for Listener {
    const SCHEMA: Schema = Schema {
        replaces: &["loadBalancerArn"],
        pace: WRITES,
        ..Schema::new("elbv2/LBListener", Identity::Child)
    };

    fn natural_key(&self) -> Option<String> {
        Some(format!("{} {:?}", self.load_balancer_arn, self.port))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let balancers: BTreeSet<_> =
            subjects.iter().map(|subject| subject.spec.load_balancer_arn.clone()).collect();
        let found = each(balancers, |balancer| listeners_of(aws, balancer)).await?;
        with_tags(aws, found.into_iter().flatten().collect()).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws
            .elb()
            .create_listener()
            .load_balancer_arn(&spec.load_balancer_arn)
            .set_port(spec.port)
            .set_protocol(choice(&spec.protocol));
        let reply =
            call.set_default_actions(spec.actions()).set_tags(tag_list(tags)).send().await?;
        created(reply.listeners().first().and_then(|listener| listener.listener_arn()))
    }

    async fn update(aws: &Aws, arn: &str, spec: &Self, _: &Update<Self>) -> Result {
        let call = aws
            .elb()
            .modify_listener()
            .listener_arn(arn)
            .set_port(spec.port)
            .set_protocol(choice(&spec.protocol));
        call.set_default_actions(spec.actions()).send().await?;
        Ok(())
    }

    async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
        super::retag(aws, arn, retag).await
    }

    async fn delete(aws: &Aws, arn: &str, _: &Self) -> Result {
        aws.elb().delete_listener().listener_arn(arn).send().await?;
        Ok(())
    }
}
