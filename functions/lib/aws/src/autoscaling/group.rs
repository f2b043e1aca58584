//! `autoscaling/AutoscalingGroup`

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::{self as sdk, AutoScalingGroup};
use stackdrop_model::record::UNIQUE_ID;

use super::policies::{Maintenance, MixedInstances, Refresh, Template};
use super::{launches, tags};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Group {
    pub(super) name: String,
    min_size: i32,
    max_size: i32,
    desired_capacity: Option<i32>,
    availability_zones: Option<BTreeSet<String>>,
    pub(super) vpc_zone_identifier: BTreeSet<String>,
    launch_configuration: Option<String>,
    pub(super) launch_template: Option<Template>,
    mixed_instances_policy: Option<MixedInstances>,
    traffic_source: BTreeSet<TrafficSource>,
    capacity_rebalance: bool,
    default_cooldown: Option<i32>,
    default_instance_warmup: Option<i32>,
    health_check_grace_period: Option<i32>,
    health_check_type: Option<String>,
    instance_maintenance_policy: Option<Maintenance>,
    max_instance_lifetime: Option<i32>,
    placement_group: Option<String>,
    protect_from_scale_in: bool,
    service_linked_role_arn: Option<String>,
    termination_policies: Vec<String>,
    enabled_metrics: BTreeSet<String>,
    suspended_processes: BTreeSet<String>,
    /// With this set, a change that instances cannot take in place replaces them.
    pub(super) instance_refresh: Option<Refresh>,
    /// The keys of the tags that instances do not get.
    pub(super) unpropagated_tags: BTreeSet<String>,
}

blocks! {
    TrafficSource to [] from [] {
        identifier: String,
        r#type: Option<String>,
    }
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

fn target_groups<'a>(sources: impl IntoIterator<Item = &'a TrafficSource>) -> Option<Vec<String>> {
    Vec::from_iter(sources.into_iter().map(|source| source.identifier.clone())).put()
}

fn described(group: &AutoScalingGroup) -> Group {
    let subnets = owned(group.vpc_zone_identifier());
    let source = |arn: &String| TrafficSource { identifier: arn.clone(), r#type: None };
    Group {
        name: owned(group.auto_scaling_group_name()),
        min_size: group.min_size.unwrap_or_default(),
        max_size: group.max_size.unwrap_or_default(),
        desired_capacity: group.desired_capacity,
        availability_zones: Some(take(&group.availability_zones)),
        vpc_zone_identifier: subnets
            .split(',')
            .filter_map(|id| nonempty(Some(id.trim())))
            .collect(),
        launch_configuration: take(&group.launch_configuration_name),
        launch_template: take(&group.launch_template),
        mixed_instances_policy: take(&group.mixed_instances_policy),
        traffic_source: group.target_group_arns().iter().map(source).collect(),
        capacity_rebalance: group.capacity_rebalance == Some(true),
        default_cooldown: group.default_cooldown,
        default_instance_warmup: group.default_instance_warmup,
        health_check_grace_period: group.health_check_grace_period,
        health_check_type: take(&group.health_check_type),
        instance_maintenance_policy: take(&group.instance_maintenance_policy),
        max_instance_lifetime: group.max_instance_lifetime,
        placement_group: take(&group.placement_group),
        protect_from_scale_in: group.new_instances_protected_from_scale_in == Some(true),
        service_linked_role_arn: take(&group.service_linked_role_arn),
        termination_policies: take(&group.termination_policies),
        enabled_metrics: group
            .enabled_metrics()
            .iter()
            .map(|metric| owned(metric.metric()))
            .collect(),
        suspended_processes: group
            .suspended_processes()
            .iter()
            .map(|process| owned(process.process_name()))
            .collect(),
        instance_refresh: None,
        unpropagated_tags: tags::unpropagated(group),
    }
}

// Create and update take these same members, with no type in common.
macro_rules! with_settings {
    ($call:expr, $spec:expr) => {{
        let subnets = Vec::from_iter($spec.vpc_zone_identifier.iter().cloned()).join(",");
        $call
            .auto_scaling_group_name(&$spec.name)
            .min_size($spec.min_size)
            .max_size($spec.max_size)
            .set_desired_capacity($spec.desired_capacity)
            .set_availability_zones(
                $spec.availability_zones.as_ref().filter(|_| subnets.is_empty()).and_then(Put::put),
            )
            .set_vpc_zone_identifier(nonempty(Some(&subnets)))
            .set_launch_configuration_name($spec.launch_configuration.clone())
            .set_launch_template($spec.launch_template.as_ref().map(Template::request))
            .set_mixed_instances_policy(
                $spec.mixed_instances_policy.as_ref().map(MixedInstances::request),
            )
            .capacity_rebalance($spec.capacity_rebalance)
            .set_default_cooldown($spec.default_cooldown)
            .set_default_instance_warmup($spec.default_instance_warmup)
            .set_health_check_grace_period($spec.health_check_grace_period)
            .set_health_check_type($spec.health_check_type.clone())
            .set_instance_maintenance_policy($spec.instance_maintenance_policy.put())
            .set_max_instance_lifetime($spec.max_instance_lifetime)
            .set_placement_group($spec.placement_group.clone())
            .new_instances_protected_from_scale_in($spec.protect_from_scale_in)
            .set_service_linked_role_arn($spec.service_linked_role_arn.clone())
            .set_termination_policies($spec.termination_policies.put())
    }};
}

impl Group {
    async fn send_settings(&self, aws: &Aws, update: &Update<Self>) -> Result {
        let mut call = with_settings!(aws.autoscaling().update_auto_scaling_group(), self);
        // Scaling policies own the size from then on, and AWS moves it within new bounds.
        if !update.touches(&["desiredCapacity"]) {
            call = call.set_desired_capacity(None);
        }
        // A member that is left out keeps its value, so each has a value that means "none".
        let dropped = |field, unset: bool| unset && update.touches(&[field]);
        if dropped("defaultInstanceWarmup", self.default_instance_warmup.is_none()) {
            call = call.default_instance_warmup(-1);
        }
        if dropped("maxInstanceLifetime", self.max_instance_lifetime.is_none()) {
            call = call.max_instance_lifetime(0);
        }
        if dropped("placementGroup", self.placement_group.is_none()) {
            call = call.placement_group("");
        }
        if dropped("terminationPolicies", self.termination_policies.is_empty()) {
            call = call.termination_policies("Default");
        }
        if dropped("instanceMaintenancePolicy", self.instance_maintenance_policy.is_none()) {
            let none = sdk::InstanceMaintenancePolicy::builder()
                .min_healthy_percentage(-1)
                .max_healthy_percentage(-1);
            call = call.instance_maintenance_policy(none.build());
        }
        call.send().await?;
        Ok(())
    }

    async fn send_switches(&self, aws: &Aws, live: &Self) -> Result {
        let (client, name) = (aws.autoscaling(), &self.name);
        if let metrics @ Some(_) = (&live.enabled_metrics - &self.enabled_metrics).put() {
            client
                .disable_metrics_collection()
                .auto_scaling_group_name(name)
                .set_metrics(metrics)
                .send()
                .await?;
        }
        if let metrics @ Some(_) = (&self.enabled_metrics - &live.enabled_metrics).put() {
            let call = client.enable_metrics_collection().auto_scaling_group_name(name);
            call.granularity("1Minute").set_metrics(metrics).send().await?;
        }
        if let processes @ Some(_) = (&live.suspended_processes - &self.suspended_processes).put() {
            client
                .resume_processes()
                .auto_scaling_group_name(name)
                .set_scaling_processes(processes)
                .send()
                .await?;
        }
        if let processes @ Some(_) = (&self.suspended_processes - &live.suspended_processes).put() {
            client
                .suspend_processes()
                .auto_scaling_group_name(name)
                .set_scaling_processes(processes)
                .send()
                .await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Kind<Aws> for Group {
    const SCHEMA: Schema = Schema {
access: &[
            Access::Passes("launchConfiguration"), Access::Passes("launchTemplate.id"), Access::Passes("launchTemplate.name"),
            Access::Passes("mixedInstancesPolicy.launchTemplate.launchTemplateSpecification.launchTemplateId"),
            Access::Passes("mixedInstancesPolicy.launchTemplate.launchTemplateSpecification.launchTemplateName"),
        ],
        floats: Some(Floating { field: "desiredCapacity", least: "minSize", most: "maxSize" }),
        detachable: &[("vpcZoneIdentifier", 1)],
        follows: Some((&["launchTemplate", "mixedInstancesPolicy"], launches::follows_template)),
        replaces: &["name"],
        computed: &[
            "desiredCapacity", "availabilityZones", "launchTemplate.id", "launchTemplate.name", "launchTemplate.version",
            "mixedInstancesPolicy.instancesDistribution", "mixedInstancesPolicy.launchTemplate.launchTemplateSpecification",
            "serviceLinkedRoleArn",
        ],
        unread: &["instanceRefresh"],
        unique: &["name"],
        seconds_to_ready: 45,
        seconds_to_go: 90,
        pace: Pace::shared("autoscaling", 20, 2.0),
        manifest: Some(Manifest {
            passed_over: &[
                ("forceDelete", None),
                ("forceDeleteWarmPool", None),
                ("waitForCapacityTimeout", None),
            ],
            ..Manifest::new(3, Naming::Field("name")).referring(&[
                ("launchTemplate.id", "ec2/LaunchTemplate", "id"),
                ("launchTemplate.name", "ec2/LaunchTemplate", "name"),
                ("mixedInstancesPolicy.launchTemplate.launchTemplateSpecification.launchTemplateId", "ec2/LaunchTemplate", "id"),
                ("serviceLinkedRoleArn", "iam/Role", "arn"),
                ("trafficSource.identifier", "elbv2/LBTargetGroup", "id"),
                ("vpcZoneIdentifier", "ec2/Subnet", "id"),
            ]).assuming(&[
                ("availabilityZoneDistribution.capacityDistributionStrategy", "balanced-best-effort"),
                ("desiredCapacityType", "units"),
                ("ignoreFailedScalingActivities", "false"),
                ("metricsGranularity", "1Minute"),
            ])
        }),
        terraform: Some("aws_autoscaling_group"),
        ..Schema::new("autoscaling/AutoscalingGroup", Identity::Name)
    };

    fn tidy(&mut self) {
        let typed = |source: TrafficSource| TrafficSource {
            r#type: source.r#type.or(Some("elbv2".into())),
            ..source
        };
        self.traffic_source =
            std::mem::take(&mut self.traffic_source).into_iter().map(typed).collect();
        self.default_cooldown.get_or_insert(300);
        self.health_check_grace_period.get_or_insert(300);
        self.health_check_type.get_or_insert_with(|| "EC2".into());
        self.default_instance_warmup.take_if(|seconds| *seconds < 0);
        self.max_instance_lifetime.take_if(|seconds| *seconds == 0);
        self.instance_maintenance_policy
            .take_if(|policy| policy.min_healthy_percentage == Some(-1));
        if self.termination_policies == ["Default"] {
            self.termination_policies.clear();
        }
    }

    fn check(&self) -> Result<(), String> {
        let is_balancer = |source: &TrafficSource| source.r#type.as_deref() == Some("elbv2");
        require(
            self.traffic_source.iter().all(is_balancer),
            "stackdrop supports only the type elbv2 in trafficSource",
        )?;
        require(
            self.min_size <= self.max_size,
            "minSize is above maxSize; lower the one or raise the other",
        )
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let names: Vec<_> = subjects.iter().map(|subject| subject.spec.name.clone()).collect();
        each(describe(aws, &names).await?, |group| async move {
            let condition = launches::condition(aws, &group, subjects[0].since).await?;
            Ok(Live {
                condition,
                ..Live::new(group.auto_scaling_group_name(), described(&group), tags::of(&group))
            }
            .output("arn", group.auto_scaling_group_arn())
            .output(UNIQUE_ID, group.auto_scaling_group_arn()))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = with_settings!(aws.autoscaling().create_auto_scaling_group(), spec);
        let tags = tags::list(&spec.name, tags, &spec.unpropagated_tags);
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
        spec.send_settings(aws, update).await?;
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
        spec.send_switches(aws, live).await?;
        if update.touches(&["unpropagatedTags"]) {
            tags::set_propagation(aws, name, &spec.unpropagated_tags).await?;
        }
        match &spec.instance_refresh {
            Some(refresh) if update.touches(&["mixedInstancesPolicy", "launchConfiguration"]) => {
                launches::refresh(aws, name, refresh).await
            }
            Some(refresh) if update.touches(&["launchTemplate", "vpcZoneIdentifier"]) => {
                launches::bring_up_to_date(aws, live, spec, refresh).await
            }
            _ => Ok(()),
        }
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        tags::retag(aws, name, retag).await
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
