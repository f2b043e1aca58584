//! `autoscaling/AutoscalingGroup`

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_autoscaling::types::{AutoScalingGroup, LaunchTemplateSpecification, Tag};
use serde::{Deserialize, Serialize};
use stackdrop_model::record::{TOKEN_TAG, UNIQUE_ID};

use super::launches;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Group {
    name: String,
    min_size: i32,
    max_size: i32,
    desired_capacity: Option<i32>,
    health_check_type: Option<String>,
    vpc_zone_identifier: BTreeSet<String>,
    launch_template: Template,
    traffic_source: BTreeSet<TrafficSource>,
    /// With this set, a change that instances cannot take in place replaces them.
    instance_refresh: Option<Refresh>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Template {
    pub id: String,
    pub version: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TrafficSource {
    r#type: TrafficType,
    identifier: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum TrafficType {
    Elbv2,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Refresh {
    strategy: Strategy,
}

#[derive(Serialize, Deserialize)]
enum Strategy {
    Rolling,
}

pub(super) async fn describe(aws: &Aws, names: &[String]) -> Result<Vec<AutoScalingGroup>> {
    let pages = each(names.chunks(50), |names| async {
        let call = aws
            .autoscaling()
            .describe_auto_scaling_groups()
            .set_auto_scaling_group_names(Some(names.to_vec()));
        Ok(call.into_paginator().items().send().try_collect().await?)
    });
    Ok(pages.await?.into_iter().flatten().collect())
}

fn tag(group: &str, key: &str, value: Option<&String>) -> Tag {
    let tag = Tag::builder()
        .resource_type("auto-scaling-group")
        .resource_id(group)
        .key(key)
        .set_value(value.cloned());
    tag.propagate_at_launch(key != TOKEN_TAG).build()
}

fn target_groups<'a>(sources: impl IntoIterator<Item = &'a TrafficSource>) -> Option<Vec<String>> {
    Some(sources.into_iter().map(|source| source.identifier.clone()).collect::<Vec<_>>())
        .filter(|arns| !arns.is_empty())
}

// Create and update take these same members, with no type in common.
macro_rules! with_settings {
    ($call:expr, $spec:expr) => {
        $call
            .auto_scaling_group_name(&$spec.name)
            .min_size($spec.min_size)
            .max_size($spec.max_size)
            .set_desired_capacity($spec.desired_capacity)
            .set_health_check_type($spec.health_check_type.clone())
            .vpc_zone_identifier(
                Vec::from_iter($spec.vpc_zone_identifier.iter().cloned()).join(","),
            )
            .launch_template(
                LaunchTemplateSpecification::builder()
                    .launch_template_id(&$spec.launch_template.id)
                    .set_version($spec.launch_template.version.clone())
                    .build(),
            )
    };
}

#[async_trait]
impl Kind for Group {
    const SCHEMA: Schema = Schema {
        replaces: &["name"],
        computed: &["desiredCapacity", "healthCheckType", "launchTemplate.version"],
        unread: &["instanceRefresh"],
        unique: &["name"],
        seconds_to_ready: 45,
        seconds_to_go: 90,
        pace: Pace::shared("autoscaling", 20, 2.0),
        ..Schema::new("autoscaling/AutoscalingGroup", Identity::Name)
    };

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let names: Vec<_> = subjects.iter().map(|subject| subject.spec.name.clone()).collect();
        each(describe(aws, &names).await?, |group| async move {
            let template = group.launch_template();
            let spec = Self {
                name: owned(group.auto_scaling_group_name()),
                min_size: group.min_size().unwrap_or_default(),
                max_size: group.max_size().unwrap_or_default(),
                desired_capacity: group.desired_capacity(),
                health_check_type: group.health_check_type.clone(),
                vpc_zone_identifier: owned(group.vpc_zone_identifier())
                    .split(',')
                    .filter_map(|id| nonempty(Some(id.trim())))
                    .collect(),
                launch_template: Template {
                    id: owned(template.and_then(|template| template.launch_template_id())),
                    version: template.and_then(|template| template.version.clone()),
                },
                traffic_source: group
                    .target_group_arns()
                    .iter()
                    .map(|arn| TrafficSource {
                        r#type: TrafficType::Elbv2,
                        identifier: arn.clone(),
                    })
                    .collect(),
                instance_refresh: None,
            };
            let tags =
                group.tags().iter().map(|tag| (owned(tag.key()), owned(tag.value()))).collect();
            let condition = launches::condition(aws, &group, subjects[0].since).await?;
            Ok(Live { condition, ..Live::new(group.auto_scaling_group_name(), spec, tags) }
                .output(UNIQUE_ID, group.auto_scaling_group_arn()))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let tags = tags.iter().map(|(key, value)| tag(&spec.name, key, Some(value))).collect();
        let call = with_settings!(aws.autoscaling().create_auto_scaling_group(), spec);
        call.set_target_group_arns(target_groups(&spec.traffic_source))
            .set_tags(Some(tags))
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, update: &Update<Self>) -> Result {
        let (client, live) = (aws.autoscaling(), &update.live);
        // Target groups must be in the group's VPC at every moment.
        if let arns @ Some(_) = target_groups(live.traffic_source.difference(&spec.traffic_source))
        {
            client
                .detach_load_balancer_target_groups()
                .auto_scaling_group_name(name)
                .set_target_group_arns(arns)
                .send()
                .await?;
        }
        with_settings!(client.update_auto_scaling_group(), spec).send().await?;
        if let arns @ Some(_) =
            target_groups(spec.traffic_source.iter().filter(|_| update.touches(&["trafficSource"])))
        {
            client
                .attach_load_balancer_target_groups()
                .auto_scaling_group_name(name)
                .set_target_group_arns(arns)
                .send()
                .await?;
        }
        if spec.instance_refresh.is_some()
            && update.touches(&["launchTemplate", "vpcZoneIdentifier"])
        {
            launches::bring_up_to_date(
                aws,
                name,
                [&live.launch_template, &spec.launch_template],
                &spec.vpc_zone_identifier,
            )
            .await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.autoscaling()
                .delete_tags()
                .set_tags(Some(retag.remove.iter().map(|key| tag(name, key, None)).collect()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            let tags = retag.set.iter().map(|(key, value)| tag(name, key, Some(value))).collect();
            aws.autoscaling().create_or_update_tags().set_tags(Some(tags)).send().await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.autoscaling()
            .delete_auto_scaling_group()
            .auto_scaling_group_name(name)
            .force_delete(true)
            .send()
            .await?;
        Ok(())
    }
}
