//! `elbv2/LB`

use std::collections::BTreeSet;

use aws_sdk_elasticloadbalancingv2::types::{
    self as sdk, LoadBalancerAttribute, LoadBalancerSchemeEnum as Scheme,
    LoadBalancerStateEnum as State,
};

use super::listener::listeners_of;
use super::{check_name, has_default_attributes, tag_list, with_subjects, with_tags};
use crate::attributes::Attributes;
use crate::kind::*;

const ATTRIBUTES: Attributes = Attributes {
    usual: &[
        ("/accessLogs/bucket", "access_logs.s3.bucket", r#""""#),
        ("/accessLogs/enabled", "access_logs.s3.enabled", "false"),
        ("/accessLogs/prefix", "access_logs.s3.prefix", r#""""#),
        ("/clientKeepAlive", "client_keep_alive.seconds", "3600"),
        ("/connectionLogs/bucket", "connection_logs.s3.bucket", r#""""#),
        ("/connectionLogs/enabled", "connection_logs.s3.enabled", "false"),
        ("/connectionLogs/prefix", "connection_logs.s3.prefix", r#""""#),
        ("/desyncMitigationMode", "routing.http.desync_mitigation_mode", r#""defensive""#),
        (
            "/dnsRecordClientRoutingPolicy",
            "dns_record.client_routing_policy",
            r#""any_availability_zone""#,
        ),
        ("/dropInvalidHeaderFields", "routing.http.drop_invalid_header_fields.enabled", "false"),
        ("/enableCrossZoneLoadBalancing", "load_balancing.cross_zone.enabled", "false"),
        ("/enableDeletionProtection", "deletion_protection.enabled", "false"),
        ("/enableHttp2", "routing.http2.enabled", "true"),
        (
            "/enableTlsVersionAndCipherSuiteHeaders",
            "routing.http.x_amzn_tls_version_and_cipher_suite.enabled",
            "false",
        ),
        ("/enableWafFailOpen", "waf.fail_open.enabled", "false"),
        ("/enableXffClientPort", "routing.http.xff_client_port.enabled", "false"),
        ("/enableZonalShift", "zonal_shift.config.enabled", "false"),
        ("/idleTimeout", "idle_timeout.timeout_seconds", "60"),
        ("/preserveHostHeader", "routing.http.preserve_host_header.enabled", "false"),
        ("/xffHeaderProcessingMode", "routing.http.xff_header_processing.mode", r#""append""#),
    ],
    chosen: &[],
};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct LoadBalancer {
    name: Option<String>,
    internal: bool,
    load_balancer_type: Option<String>,
    ip_address_type: Option<String>,
    subnets: BTreeSet<String>,
    subnet_mapping: BTreeSet<Mapping>,
    security_groups: Option<BTreeSet<String>>,
    access_logs: Logs,
    connection_logs: Logs,
    client_keep_alive: Option<i32>,
    desync_mitigation_mode: Option<String>,
    dns_record_client_routing_policy: Option<String>,
    drop_invalid_header_fields: Option<bool>,
    enable_cross_zone_load_balancing: Option<bool>,
    enable_deletion_protection: Option<bool>,
    enable_http2: Option<bool>,
    enable_tls_version_and_cipher_suite_headers: Option<bool>,
    enable_waf_fail_open: Option<bool>,
    enable_xff_client_port: Option<bool>,
    enable_zonal_shift: Option<bool>,
    idle_timeout: Option<i32>,
    preserve_host_header: Option<bool>,
    xff_header_processing_mode: Option<String>,
}

blocks! {
    Logs to [] from [] {
        bucket: Option<String>,
        enabled: Option<bool>,
        prefix: Option<String>,
    }

    Mapping to [sdk::SubnetMapping] from [] {
        allocation_id: Option<String>,
        ipv6_address: Option<String>,
        private_ipv4_address: Option<String>,
        subnet_id: Option<String>,
    }
}

impl LoadBalancer {
    /// AWS takes subnets or mappings, and not both.
    fn placement(&self) -> (Option<Vec<String>>, Option<Vec<sdk::SubnetMapping>>) {
        let mapped = |subnet: &String| {
            let mapping = self
                .subnet_mapping
                .iter()
                .find(|mapping| mapping.subnet_id.as_ref() == Some(subnet));
            mapping
                .cloned()
                .unwrap_or(Mapping { subnet_id: Some(subnet.clone()), ..Mapping::default() })
        };
        match self.subnet_mapping.is_empty() {
            true => (self.subnets.put(), None),
            false => (None, Vec::from_iter(self.subnets.iter().map(mapped)).put()),
        }
    }
}

async fn set_attributes(aws: &Aws, arn: &str, attributes: Vec<(&str, String)>) -> Result {
    let attribute = |(key, value)| LoadBalancerAttribute::builder().key(key).value(value).build();
    let attributes: Vec<_> = attributes.into_iter().map(attribute).collect();
    if !attributes.is_empty() {
        aws.elb()
            .modify_load_balancer_attributes()
            .load_balancer_arn(arn)
            .set_attributes(Some(attributes))
            .send()
            .await?;
    }
    Ok(())
}

async fn live(
    aws: &Aws,
    balancer: &sdk::LoadBalancer,
    subject: &Subject<LoadBalancer>,
) -> Result<Live<LoadBalancer>> {
    let arn = owned(balancer.load_balancer_arn());
    let mut spec = LoadBalancer {
        name: take(&balancer.load_balancer_name),
        internal: balancer.scheme() == Some(&Scheme::Internal),
        load_balancer_type: take(&balancer.r#type),
        ip_address_type: take(&balancer.ip_address_type),
        subnets: balancer.availability_zones().iter().map(|zone| owned(zone.subnet_id())).collect(),
        security_groups: Some(take(&balancer.security_groups)),
        ..LoadBalancer::default()
    };
    let attributes = async {
        let call = aws.elb().describe_load_balancer_attributes().load_balancer_arn(&arn);
        let is_known = has_default_attributes(subject, &ATTRIBUTES);
        Ok(if is_known { None } else { Some(call.send().await?) })
    };
    let listeners = async {
        if subject.since.is_some() { Ok(Vec::new()) } else { listeners_of(aws, arn.clone()).await }
    };
    let (attributes, listeners) = futures::try_join!(attributes, listeners)?;
    if let Some(reply) = attributes {
        ATTRIBUTES.fill(&mut spec, |key| {
            reply.attributes().iter().find(|live| live.key() == Some(key))?.value()
        });
    }
    let mut live = Live::new(Some(&arn), spec, Tags::new())
        .output("arn", Some(&arn))
        .output("dnsName", balancer.dns_name())
        .output("zoneId", balancer.canonical_hosted_zone_id());
    live.condition = match balancer.state().map(|state| (state.code(), state.reason())) {
        Some((Some(State::Failed), reason)) => failure(
            &format!("the load balancer failed: {}", owned(reason)),
            "Correct that, then retry",
        ),
        Some((Some(State::Provisioning), _)) => Condition::Pending("it is provisioning".into()),
        _ => Condition::Ready,
    };
    live.children = listeners.into_iter().map(Live::into_child).collect();
    Ok(live)
}

#[async_trait]
impl Kind<Aws> for LoadBalancer {
    const SCHEMA: Schema = Schema {
        safeguards: &[Safeguard::flag("enableDeletionProtection", Stake::Lock)],
        detachable: &[("subnets", 2)],
        replaces: &["name", "internal", "loadBalancerType", "subnetMapping"],
        computed: &["name", "securityGroups"],
        unread: &["subnetMapping"],
        unique: &["name"],
        loose: &["accessLogs", "connectionLogs"],
        seconds_to_ready: 155,
        seconds_to_go: 15,
        pace: Pace::new(10, 0.2),
        manifest: Some(
            Manifest::new(2, Naming::AssignedAndNamed("name"))
                .referring(&[
                    ("accessLogs.bucket", "s3/Bucket", "id"),
                    ("connectionLogs.bucket", "s3/Bucket", "id"),
                    ("securityGroups", "ec2/SecurityGroup", "id"),
                    ("subnetMapping.allocationId", "ec2/EIP", "id"),
                    ("subnetMapping.subnetId", "ec2/Subnet", "id"),
                    ("subnets", "ec2/Subnet", "id"),
                ])
                .assuming(&[("enforceSecurityGroupInboundRulesOnPrivateLinkTraffic", "on")]),
        ),
        terraform: Some("aws_lb"),
        ..Schema::new("elbv2/LB", Identity::Name)
    };

    fn tidy(&mut self) {
        // An application load balancer always balances across zones.
        if self.load_balancer_type.get_or_insert_with(|| "application".into()) == "application" {
            self.enable_cross_zone_load_balancing = None;
        }
        self.ip_address_type.get_or_insert_with(|| "ipv4".into());
        self.subnets
            .extend(self.subnet_mapping.iter().filter_map(|mapping| mapping.subnet_id.clone()));
        self.subnet_mapping
            .retain(|mapping| Mapping { subnet_id: None, ..mapping.clone() } != Mapping::default());
        ATTRIBUTES.tidy(self);
    }

    fn check(&self) -> Result<(), String> {
        check_name(&self.name)
    }

    fn natural_key(&self) -> Option<String> {
        self.name.clone()
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let pages = aws.elb().describe_load_balancers().into_paginator();
        let all: Vec<sdk::LoadBalancer> = pages.items().send().try_collect().await?;
        let ours = with_subjects(all.as_slice(), subjects, |balancer| {
            (balancer.load_balancer_arn(), balancer.load_balancer_name())
        });
        let found = each(ours, |(balancer, subject)| live(aws, balancer, subject)).await?;
        // A poll need not read the tags of a balancer that we know, since the last read will.
        let is_polled = |live: &Live<Self>| {
            matches!(live.condition, Condition::Pending(_))
                && subjects
                    .iter()
                    .any(|subject| subject.since.is_some() && id_of(subject) == live.id)
        };
        let (polled, others): (Vec<_>, _) = found.into_iter().partition(is_polled);
        let others = with_tags(aws, others).await?;
        Ok(polled
            .into_iter()
            .map(|live| Live { unseen: &["tags"], ..live })
            .chain(others)
            .collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let (subnets, mappings) = spec.placement();
        let reply = aws
            .elb()
            .create_load_balancer()
            .set_name(spec.name.clone())
            .scheme(if spec.internal { Scheme::Internal } else { Scheme::InternetFacing })
            .set_type(spec.load_balancer_type.put())
            .set_ip_address_type(spec.ip_address_type.put())
            .set_subnets(subnets)
            .set_subnet_mappings(mappings)
            .set_security_groups(spec.security_groups.as_ref().and_then(Put::put))
            .set_tags(tag_list(tags))
            .send()
            .await?;
        created(reply.load_balancers().first().and_then(|balancer| balancer.load_balancer_arn()))
    }

    async fn update(aws: &Aws, arn: &str, spec: &Self, update: &Update<Self>) -> Result {
        let elb = aws.elb();
        if update.touches(&["subnets"]) {
            let (subnets, mappings) = spec.placement();
            elb.set_subnets()
                .load_balancer_arn(arn)
                .set_subnets(subnets)
                .set_subnet_mappings(mappings)
                .send()
                .await?;
        }
        if update.touches(&["ipAddressType"]) {
            elb.set_ip_address_type()
                .load_balancer_arn(arn)
                .set_ip_address_type(spec.ip_address_type.put())
                .send()
                .await?;
        }
        if let Some(groups) =
            spec.security_groups.as_ref().filter(|_| update.touches(&["securityGroups"]))
        {
            elb.set_security_groups()
                .load_balancer_arn(arn)
                .set_security_groups(groups.put())
                .send()
                .await?;
        }
        set_attributes(aws, arn, ATTRIBUTES.changed(spec, |path| update.touches(&[path]))).await
    }

    async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
        super::retag(aws, arn, retag).await
    }

    async fn unprotect(aws: &Aws, arn: &str, spec: &Self) -> Result {
        let lifted = spec
            .enable_deletion_protection
            .map(|_| ("deletion_protection.enabled", "false".into()));
        set_attributes(aws, arn, Vec::from_iter(lifted)).await
    }

    async fn delete(aws: &Aws, arn: &str, _: &Self) -> Result {
        aws.elb().delete_load_balancer().load_balancer_arn(arn).send().await?;
        Ok(())
    }
}
