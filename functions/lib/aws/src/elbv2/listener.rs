//! `elbv2/LBListener`

use std::collections::BTreeSet;

use aws_sdk_elasticloadbalancingv2::types as sdk;

use super::action::{self, Action};
use super::{WRITES, tag_list, with_tags};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Listener {
    load_balancer_arn: String,
    port: Option<i32>,
    protocol: Option<String>,
    certificate_arn: Option<String>,
    ssl_policy: Option<String>,
    alpn_policy: Option<String>,
    mutual_authentication: Option<MutualAuthentication>,
    default_action: Vec<Action>,
}

blocks! {
    MutualAuthentication to [sdk::MutualAuthenticationAttributes] from [sdk::MutualAuthenticationAttributes] {
        advertise_trust_store_ca_names: Option<String>,
        ignore_client_certificate_expiry: Option<bool>,
        mode: Option<String>,
        trust_store_arn: Option<String>,
    }
}

/// Without their tags.
pub async fn listeners_of(aws: &Aws, balancer: String) -> Result<Vec<Live<Listener>>> {
    let call = aws.elb().describe_listeners().load_balancer_arn(&balancer);
    let listeners = call.into_paginator().items().send().try_collect().await.or_absent()?;
    let live = listeners.iter().flatten().map(|listener| {
        let spec = Listener {
            load_balancer_arn: balancer.clone(),
            port: listener.port,
            protocol: take(&listener.protocol),
            certificate_arn: listener
                .certificates()
                .first()
                .and_then(|certificate| take(&certificate.certificate_arn)),
            ssl_policy: take(&listener.ssl_policy),
            alpn_policy: listener.alpn_policy().first().cloned(),
            mutual_authentication: take(&listener.mutual_authentication),
            default_action: listener.default_actions().iter().map(Action::from_sdk).collect(),
        };
        Live::new(listener.listener_arn(), spec, Tags::new()).output("arn", listener.listener_arn())
    });
    Ok(live.collect())
}

/// The rules that send requests elsewhere than its default action. Only an HTTP listener has any.
async fn rules_of(aws: &Aws, listener: &Live<Listener>) -> Result<Vec<(String, String)>> {
    if !owned(listener.spec.protocol.as_deref()).starts_with("HTTP") {
        return Ok(Vec::new());
    }
    let call = aws.elb().describe_rules().listener_arn(&listener.id);
    let rules = call.into_paginator().items().send().try_collect().await.or_absent()?;
    let added = rules.iter().flatten().filter(|rule| rule.is_default() != Some(true));
    Ok(added
        .map(|rule| (format!("listener rule {}", owned(rule.priority())), owned(rule.rule_arn())))
        .collect())
}

// Create and update take these same members, with no type in common.
macro_rules! with_settings {
    ($call:expr, $spec:expr, $aws:expr) => {{
        let ordered = $spec.default_action.iter().zip(1..).map(|(action, order)| {
            (action, Some(order).filter(|_| $spec.default_action.len() > 1))
        });
        let actions =
            each(Vec::from_iter(ordered), |(action, order)| action.to_sdk($aws, order)).await?;
        let certificate =
            |arn: &String| vec![sdk::Certificate::builder().certificate_arn(arn).build()];
        $call
            .set_port($spec.port)
            .set_protocol($spec.protocol.put())
            .set_certificates($spec.certificate_arn.as_ref().map(certificate))
            .set_ssl_policy($spec.ssl_policy.clone())
            .set_alpn_policy($spec.alpn_policy.clone().map(|policy| vec![policy]))
            .set_mutual_authentication($spec.mutual_authentication.put())
            .set_default_actions(Some(actions))
    }};
}

#[async_trait]
impl Kind<Aws> for Listener {
    const SCHEMA: Schema = Schema {
        most_in_parent: Some(50),
        tagged: true,
        interrupts: Some((
            &["defaultAction"],
            "requests to a target group that is new to it may fail until the targets are in service",
        )),
        replaces: &["loadBalancerArn"],
        computed: &[
            "sslPolicy",
            "mutualAuthentication.advertiseTrustStoreCaNames",
            "mutualAuthentication.ignoreClientCertificateExpiry",
        ],
        unread: &["defaultAction.authenticateOidc.clientSecret"],
        pace: WRITES,
        manifest: Some(
            Manifest::new(2, Naming::Assigned)
                .referring(&[
                    ("defaultAction.forward.targetGroup.arn", "elbv2/LBTargetGroup", "id"),
                    ("defaultAction.targetGroupArn", "elbv2/LBTargetGroup", "id"),
                    ("loadBalancerArn", "elbv2/LB", "id"),
                ])
                .assuming(&[("tcpIdleTimeoutSeconds", "350")]),
        ),
        terraform: Some("aws_lb_listener"),
        ..Schema::child("elbv2/LBListener", "loadBalancerArn")
    };

    fn tidy(&mut self) {
        // Only a gateway load balancer's listener has neither a port nor a protocol.
        let usual = if self.certificate_arn.is_some() { "HTTPS" } else { "HTTP" };
        self.protocol = self
            .protocol
            .take()
            .or(self.port.map(|_| usual.into()))
            .map(|protocol| protocol.to_uppercase());
        self.alpn_policy.take_if(|policy| policy == "None");
        self.mutual_authentication.take_if(|mutual| mutual.mode.as_deref() == Some("off"));
        action::tidy(&mut self.default_action);
    }

    fn check(&self) -> Result<(), String> {
        require(!self.default_action.is_empty(), "defaultAction is required")
    }

    fn natural_key(&self) -> Option<String> {
        Some(format!("{} {:?}", self.load_balancer_arn, self.port))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let balancers: BTreeSet<_> =
            subjects.iter().map(|subject| subject.spec.load_balancer_arn.clone()).collect();
        let found = each(balancers, |balancer| listeners_of(aws, balancer)).await?;
        let mut found = with_tags(aws, found.into_iter().flatten().collect()).await?;
        if is_survey(subjects) {
            let rules = each(&found, |listener| rules_of(aws, listener)).await?;
            found.iter_mut().zip(rules).for_each(|(listener, rules)| listener.additions = rules);
        }
        Ok(found)
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = with_settings!(aws.elb().create_listener(), spec, aws);
        let reply =
            call.load_balancer_arn(&spec.load_balancer_arn).set_tags(tag_list(tags)).send().await?;
        created(reply.listeners().first().and_then(|listener| listener.listener_arn()))
    }

    async fn update(aws: &Aws, arn: &str, spec: &Self, update: &Update<Self>) -> Result {
        let mut call = with_settings!(aws.elb().modify_listener().listener_arn(arn), spec, aws);
        // A member that is left out keeps its value.
        if spec.alpn_policy.is_none() && update.touches(&["alpnPolicy"]) {
            call = call.alpn_policy("None");
        }
        if spec.mutual_authentication.is_none() && update.touches(&["mutualAuthentication"]) {
            call = call.mutual_authentication(
                sdk::MutualAuthenticationAttributes::builder().mode("off").build(),
            );
        }
        call.send().await?;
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
