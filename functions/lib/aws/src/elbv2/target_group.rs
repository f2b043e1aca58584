//! `elbv2/LBTargetGroup`. The health of its targets is neither failure nor drift.

use aws_sdk_elasticloadbalancingv2::types::{self as sdk, Matcher, TargetGroupAttribute};

use super::{WRITES, check_name, has_default_attributes, tag_list, with_subjects, with_tags};
use crate::attributes::Attributes;
use crate::kind::*;

const ATTRIBUTES: Attributes = Attributes {
    usual: &[
        ("/deregistrationDelay", "deregistration_delay.timeout_seconds", "300"),
        ("/lambdaMultiValueHeadersEnabled", "lambda.multi_value_headers.enabled", "false"),
        ("/loadBalancingAlgorithmType", "load_balancing.algorithm.type", r#""round_robin""#),
        (
            "/loadBalancingAnomalyMitigation",
            "load_balancing.algorithm.anomaly_mitigation",
            r#""off""#,
        ),
        (
            "/loadBalancingCrossZoneEnabled",
            "load_balancing.cross_zone.enabled",
            r#""use_load_balancer_configuration""#,
        ),
        ("/proxyProtocolV2", "proxy_protocol_v2.enabled", "false"),
        ("/slowStart", "slow_start.duration_seconds", "0"),
        ("/stickiness/cookieDuration", "stickiness.lb_cookie.duration_seconds", "86400"),
        ("/stickiness/cookieName", "stickiness.app_cookie.cookie_name", r#""""#),
        ("/stickiness/enabled", "stickiness.enabled", "false"),
    ],
    chosen: &[
        ("/connectionTermination", "deregistration_delay.connection_termination.enabled", "false"),
        ("/preserveClientIp", "preserve_client_ip.enabled", "false"),
        ("/stickiness/type", "stickiness.type", r#""""#),
    ],
};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TargetGroup {
    name: Option<String>,
    port: Option<i32>,
    protocol: Option<String>,
    protocol_version: Option<String>,
    vpc_id: Option<String>,
    target_type: Option<String>,
    ip_address_type: Option<String>,
    health_check: HealthCheck,
    stickiness: Stickiness,
    connection_termination: Option<bool>,
    deregistration_delay: Option<i32>,
    lambda_multi_value_headers_enabled: Option<bool>,
    load_balancing_algorithm_type: Option<String>,
    load_balancing_anomaly_mitigation: Option<String>,
    load_balancing_cross_zone_enabled: Option<String>,
    preserve_client_ip: Option<bool>,
    proxy_protocol_v2: Option<bool>,
    slow_start: Option<i32>,
}

blocks! {
    HealthCheck to [] from [] {
        enabled: Option<bool>,
        healthy_threshold: Option<i32>,
        interval: Option<i32>,
        matcher: Option<String>,
        path: Option<String>,
        port: Option<String>,
        protocol: Option<String>,
        timeout: Option<i32>,
        unhealthy_threshold: Option<i32>,
    }

    Stickiness to [] from [] {
        cookie_duration: Option<i32>,
        cookie_name: Option<String>,
        enabled: Option<bool>,
        r#type: Option<String>,
    }
}

// Create and update take these same members, with no type in common.
macro_rules! with_health_check {
    ($call:expr, $spec:expr, $check:expr) => {
        $call
            .set_health_check_enabled($check.enabled)
            .set_healthy_threshold_count($check.healthy_threshold)
            .set_health_check_interval_seconds($check.interval)
            .set_matcher($check.matcher.clone().map(|codes| $spec.matcher(codes)))
            .set_health_check_path($check.path.clone())
            .set_health_check_port($check.port.clone())
            .set_health_check_protocol($check.protocol.put())
            .set_health_check_timeout_seconds($check.timeout)
            .set_unhealthy_threshold_count($check.unhealthy_threshold)
    };
}

impl TargetGroup {
    fn matcher(&self, codes: String) -> Matcher {
        match self.protocol_version.as_deref() {
            Some("GRPC") => Matcher::builder().grpc_code(codes).build(),
            _ => Matcher::builder().http_code(codes).build(),
        }
    }

    /// A setting that has been taken out goes back to AWS's default.
    fn health_check_after(&self, update: &Update<Self>) -> HealthCheck {
        let dropped = |name: &str| update.touches(&[&format!("healthCheck.{name}")]);
        let check = self.health_check.clone();
        let is_http = check
            .protocol
            .as_ref()
            .or(update.live.health_check.protocol.as_ref())
            .is_some_and(|protocol| protocol != "TCP");
        let (codes, path) = match self.protocol_version.as_deref() {
            Some("GRPC") => ("12", "/AWS.ALB/healthcheck"),
            _ => ("200", "/"),
        };
        HealthCheck {
            healthy_threshold: check.healthy_threshold.or(dropped("healthyThreshold").then_some(5)),
            interval: check.interval.or(dropped("interval").then_some(30)),
            matcher: check.matcher.or((is_http && dropped("matcher")).then(|| codes.into())),
            path: check.path.or((is_http && dropped("path")).then(|| path.into())),
            port: check.port.or(dropped("port").then(|| "traffic-port".into())),
            timeout: check.timeout.or(dropped("timeout").then_some(5)),
            unhealthy_threshold: check
                .unhealthy_threshold
                .or(dropped("unhealthyThreshold").then_some(2)),
            ..check
        }
    }
}

async fn live(
    aws: &Aws,
    group: &sdk::TargetGroup,
    subject: &Subject<TargetGroup>,
) -> Result<Live<TargetGroup>> {
    let mut spec = TargetGroup {
        name: take(&group.target_group_name),
        port: group.port,
        protocol: take(&group.protocol),
        protocol_version: take(&group.protocol_version),
        vpc_id: take(&group.vpc_id),
        target_type: take(&group.target_type),
        ip_address_type: take(&group.ip_address_type),
        health_check: HealthCheck {
            enabled: group.health_check_enabled,
            healthy_threshold: group.healthy_threshold_count,
            interval: group.health_check_interval_seconds,
            matcher: group
                .matcher()
                .and_then(|matcher| nonempty(matcher.http_code().or(matcher.grpc_code()))),
            path: take(&group.health_check_path),
            port: take(&group.health_check_port),
            protocol: take(&group.health_check_protocol),
            timeout: group.health_check_timeout_seconds,
            unhealthy_threshold: group.unhealthy_threshold_count,
        },
        ..TargetGroup::default()
    };
    if !has_default_attributes(subject, &ATTRIBUTES) {
        let call = aws.elb().describe_target_group_attributes();
        let reply = call.set_target_group_arn(group.target_group_arn.clone()).send().await?;
        let value =
            |key: &str| reply.attributes().iter().find(|live| live.key() == Some(key))?.value();
        let kind = value("stickiness.type").unwrap_or_default();
        ATTRIBUTES.fill(&mut spec, |key| value(&for_stickiness(key, kind)));
    }
    Ok(Live::new(group.target_group_arn(), spec, Tags::new())
        .output("arn", group.target_group_arn()))
}

/// Each sort of cookie has a key of its own for its duration.
fn for_stickiness(key: &str, kind: &str) -> String {
    if kind == "app_cookie" { key.replace("lb_cookie", kind) } else { key.to_owned() }
}

#[async_trait]
impl Kind<Aws> for TargetGroup {
    const SCHEMA: Schema = Schema {
        stand_in: Some("name"),
        replaces: &[
            "name",
            "port",
            "protocol",
            "protocolVersion",
            "vpcId",
            "targetType",
            "ipAddressType",
        ],
        computed: &[
            "name",
            "protocolVersion",
            "ipAddressType",
            "healthCheck",
            "connectionTermination",
            "preserveClientIp",
            "stickiness.type",
        ],
        unique: &["name"],
        pace: WRITES,
        manifest: Some(
            Manifest::new(2, Naming::AssignedAndNamed("name"))
                .referring(&[("vpcId", "ec2/VPC", "id")])
                .assuming(&[
                    ("targetFailover.onDeregistration", "no_rebalance"),
                    ("targetFailover.onUnhealthy", "no_rebalance"),
                    ("targetGroupHealth.dnsFailover.minimumHealthyTargetsCount", "1"),
                    ("targetGroupHealth.dnsFailover.minimumHealthyTargetsPercentage", "off"),
                    ("targetGroupHealth.unhealthyStateRouting.minimumHealthyTargetsCount", "1"),
                    (
                        "targetGroupHealth.unhealthyStateRouting.minimumHealthyTargetsPercentage",
                        "off",
                    ),
                    ("targetHealthState.enableUnhealthyConnectionTermination", "true"),
                    ("targetHealthState.unhealthyDrainingInterval", "0"),
                ]),
        ),
        terraform: Some("aws_lb_target_group"),
        ..Schema::new("elbv2/LBTargetGroup", Identity::Name)
    };

    fn tidy(&mut self) {
        self.target_type.get_or_insert_with(|| "instance".into());
        ATTRIBUTES.tidy(self);
    }

    fn check(&self) -> Result<(), String> {
        check_name(&self.name)
    }

    fn natural_key(&self) -> Option<String> {
        self.name.clone()
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let pages = aws.elb().describe_target_groups().into_paginator();
        let all: Vec<sdk::TargetGroup> = pages.items().send().try_collect().await?;
        let ours = with_subjects(all.as_slice(), subjects, |group| {
            (group.target_group_arn(), group.target_group_name())
        });
        let found = each(ours, |(group, subject)| live(aws, group, subject)).await?;
        with_tags(aws, found).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let reply = with_health_check!(aws.elb().create_target_group(), spec, spec.health_check)
            .set_name(spec.name.clone())
            .set_port(spec.port)
            .set_protocol(spec.protocol.put())
            .set_protocol_version(spec.protocol_version.clone())
            .set_vpc_id(spec.vpc_id.clone())
            .set_target_type(spec.target_type.put())
            .set_ip_address_type(spec.ip_address_type.put())
            .set_tags(tag_list(tags))
            .send()
            .await?;
        created(reply.target_groups().first().and_then(|group| group.target_group_arn()))
    }

    async fn update(aws: &Aws, arn: &str, spec: &Self, update: &Update<Self>) -> Result {
        if update.touches(&["healthCheck"]) {
            let check = spec.health_check_after(update);
            with_health_check!(aws.elb().modify_target_group().target_group_arn(arn), spec, check)
                .send()
                .await?;
        }
        let kind = owned(spec.stickiness.r#type.as_deref());
        let attribute = |(key, value)| {
            TargetGroupAttribute::builder().key(for_stickiness(key, &kind)).value(value).build()
        };
        let attributes = Vec::from_iter(
            ATTRIBUTES.changed(spec, |path| update.touches(&[path])).into_iter().map(attribute),
        );
        if !attributes.is_empty() {
            aws.elb()
                .modify_target_group_attributes()
                .target_group_arn(arn)
                .set_attributes(Some(attributes))
                .send()
                .await?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
        super::retag(aws, arn, retag).await
    }

    async fn users(aws: &Aws, arn: &str) -> Result<Vec<Vec<String>>> {
        let reply = aws.elb().describe_target_groups().target_group_arns(arn).send().await?;
        let balancers = reply.target_groups().iter().flat_map(|group| group.load_balancer_arns());
        Ok(balancers.map(|arn| vec![arn.clone()]).collect())
    }

    async fn delete(aws: &Aws, arn: &str, _: &Self) -> Result {
        aws.elb().delete_target_group().target_group_arn(arn).send().await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use stackdrop_model::diff::Difference;

    use super::*;

    #[test]
    fn a_dropped_matcher_and_path_go_back_to_the_protocols_own() {
        for (version, http, grpc, path) in
            [("HTTP1", Some("200"), None, "/"), ("GRPC", None, Some("12"), "/AWS.ALB/healthcheck")]
        {
            let mut spec =
                TargetGroup { protocol_version: Some(version.into()), ..TargetGroup::default() };
            spec.health_check.protocol = Some("HTTP".into());
            let dropped = ["healthCheck.matcher", "healthCheck.path"].map(|field| Difference {
                field: field.into(),
                before: "custom".into(),
                after: Value::Null,
            });
            let update = Update {
                live: TargetGroup::default(),
                outputs: Outputs::new(),
                differences: dropped.into(),
            };
            let check = spec.health_check_after(&update);
            assert_eq!(check.path.as_deref(), Some(path));
            let matcher = spec.matcher(check.matcher.unwrap());
            assert_eq!((matcher.http_code(), matcher.grpc_code()), (http, grpc));
        }
    }
}
