//! `elbv2/LB`

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_elasticloadbalancingv2::types::{
    LoadBalancerSchemeEnum as Scheme, LoadBalancerStateEnum as State,
};
use serde::{Deserialize, Serialize};

use super::listener::listeners_of;
use super::{tag_list, with_tags};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct LoadBalancer {
    name: String,
    internal: bool,
    load_balancer_type: Option<String>,
    subnets: BTreeSet<String>,
}

#[async_trait]
impl Kind for LoadBalancer {
    const SCHEMA: Schema = Schema {
        replaces: &["name", "internal", "loadBalancerType"],
        unique: &["name"],
        seconds_to_ready: 155,
        seconds_to_go: 15,
        pace: Pace::new(10, 0.2),
        ..Schema::new("elbv2/LB", Identity::Name)
    };

    fn tidy(&mut self) {
        self.load_balancer_type.get_or_insert_with(|| "application".into());
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        // Asking by name fails the whole call if one is missing.
        let all = aws
            .elb()
            .describe_load_balancers()
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await?;
        let names: BTreeSet<_> =
            subjects.iter().map(|subject| Some(subject.spec.name.as_str())).collect();
        let ours: Vec<_> = all
            .into_iter()
            .filter(|balancer| names.contains(&balancer.load_balancer_name()))
            .collect();
        let found = each(ours, |balancer| async move {
            let spec = Self {
                name: owned(balancer.load_balancer_name()),
                internal: balancer.scheme() == Some(&Scheme::Internal),
                load_balancer_type: word(balancer.r#type()),
                subnets: balancer
                    .availability_zones()
                    .iter()
                    .map(|zone| owned(zone.subnet_id()))
                    .collect(),
            };
            let mut live = Live::new(balancer.load_balancer_arn(), spec, Tags::new())
                .output("dnsName", balancer.dns_name());
            live.condition = match balancer.state().map(|state| (state.code(), state.reason())) {
                Some((Some(State::Failed), reason)) => {
                    Condition::Failed(format!("the load balancer failed: {}", owned(reason)))
                }
                Some((Some(State::Provisioning), _)) => {
                    Condition::Pending("it is provisioning".into())
                }
                _ => Condition::Ready,
            };
            if is_survey(subjects) {
                live.children = listeners_of(aws, live.id.clone())
                    .await?
                    .into_iter()
                    .map(Live::into_child)
                    .collect();
            }
            Ok(live)
        });
        // A poll need not read the tags of a balancer that we know, since the last read will.
        let is_polled = |live: &Live<Self>| {
            matches!(live.condition, Condition::Pending(_))
                && subjects
                    .iter()
                    .any(|subject| subject.since.is_some() && id_of(subject) == live.id)
        };
        let (polled, others): (Vec<_>, _) = found.await?.into_iter().partition(is_polled);
        let polled = polled.into_iter().map(|live| Live { unseen: &["tags"], ..live });
        Ok(polled.chain(with_tags(aws, others).await?).collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let reply = aws
            .elb()
            .create_load_balancer()
            .name(&spec.name)
            .scheme(if spec.internal { Scheme::Internal } else { Scheme::InternetFacing })
            .set_type(choice(&spec.load_balancer_type))
            .set_subnets(Some(spec.subnets.iter().cloned().collect()))
            .set_tags(tag_list(tags))
            .send()
            .await?;
        created(reply.load_balancers().first().and_then(|balancer| balancer.load_balancer_arn()))
    }

    async fn update(aws: &Aws, arn: &str, spec: &Self, _: &Update<Self>) -> Result {
        aws.elb()
            .set_subnets()
            .load_balancer_arn(arn)
            .set_subnets(Some(spec.subnets.iter().cloned().collect()))
            .send()
            .await?;
        Ok(())
    }

    async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
        super::retag(aws, arn, retag).await
    }

    async fn delete(aws: &Aws, arn: &str, _: &Self) -> Result {
        aws.elb().delete_load_balancer().load_balancer_arn(arn).send().await?;
        Ok(())
    }
}
