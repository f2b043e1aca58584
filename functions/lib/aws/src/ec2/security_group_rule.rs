//! `ec2/SecurityGroupIngressRule` and `ec2/SecurityGroupEgressRule`

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{
    IpPermission, IpRange, Ipv6Range, PrefixListId, ResourceType, SecurityGroupRule,
    SecurityGroupRuleRequest, SecurityGroupRuleUpdate, UserIdGroupPair,
};
use stackdrop_model::value::to_json;

use super::{filters, read_tags, tagged};
use crate::kind::*;

pub type IngressRule = Rule<false>;
pub type EgressRule = Rule<true>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule<const EGRESS: bool> {
    security_group_id: String,
    ip_protocol: String,
    from_port: Option<i32>,
    to_port: Option<i32>,
    cidr_ipv4: Option<String>,
    cidr_ipv6: Option<String>,
    prefix_list_id: Option<String>,
    referenced_security_group_id: Option<String>,
    description: Option<String>,
}

/// The rules of some groups, by group.
pub async fn rules_of(
    aws: &Aws,
    groups: Vec<&str>,
) -> Result<BTreeMap<String, Vec<SecurityGroupRule>>> {
    let mut by_group: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for rule in describe!(aws, describe_security_group_rules, filters("group-id", groups)) {
        by_group.entry(owned(rule.group_id())).or_default().push(rule);
    }
    Ok(by_group)
}

pub fn as_child(rule: &SecurityGroupRule) -> (&'static str, Observed) {
    if rule.is_egress() == Some(true) {
        EgressRule::live(rule).into_child()
    } else {
        IngressRule::live(rule).into_child()
    }
}

impl<const EGRESS: bool> Rule<EGRESS> {
    fn live(rule: &SecurityGroupRule) -> Live<Self> {
        let mut spec = Self {
            security_group_id: owned(rule.group_id()),
            ip_protocol: owned(rule.ip_protocol()),
            from_port: rule.from_port(),
            to_port: rule.to_port(),
            cidr_ipv4: nonempty(rule.cidr_ipv4()),
            cidr_ipv6: nonempty(rule.cidr_ipv6()),
            prefix_list_id: nonempty(rule.prefix_list_id()),
            referenced_security_group_id: nonempty(
                rule.referenced_group_info().and_then(|group| group.group_id()),
            ),
            description: nonempty(rule.description()),
        };
        spec.tidy();
        Live::new(rule.security_group_rule_id(), spec, read_tags(rule.tags()))
    }

    fn peers(&self) -> [&Option<String>; 4] {
        [&self.cidr_ipv4, &self.cidr_ipv6, &self.prefix_list_id, &self.referenced_security_group_id]
    }

    fn permission(&self) -> IpPermission {
        let note = || self.description.clone();
        IpPermission::builder()
            .ip_protocol(&self.ip_protocol)
            .set_from_port(self.from_port)
            .set_to_port(self.to_port)
            .set_ip_ranges(self.cidr_ipv4.as_ref().map(|block| {
                vec![IpRange::builder().cidr_ip(block).set_description(note()).build()]
            }))
            .set_ipv6_ranges(self.cidr_ipv6.as_ref().map(|block| {
                vec![Ipv6Range::builder().cidr_ipv6(block).set_description(note()).build()]
            }))
            .set_prefix_list_ids(self.prefix_list_id.as_ref().map(|id| {
                vec![PrefixListId::builder().prefix_list_id(id).set_description(note()).build()]
            }))
            .set_user_id_group_pairs(self.referenced_security_group_id.as_ref().map(|id| {
                vec![UserIdGroupPair::builder().group_id(id).set_description(note()).build()]
            }))
            .build()
    }

    pub async fn revoke(aws: &Aws, group: &str, ids: Vec<String>) -> Result {
        if EGRESS {
            aws.ec2()
                .revoke_security_group_egress()
                .group_id(group)
                .set_security_group_rule_ids(Some(ids))
                .send()
                .await?;
        } else {
            aws.ec2()
                .revoke_security_group_ingress()
                .group_id(group)
                .set_security_group_rule_ids(Some(ids))
                .send()
                .await?;
        }
        Ok(())
    }
}

#[async_trait]
impl<const EGRESS: bool> Kind<Aws> for Rule<EGRESS> {
    const SCHEMA: Schema = Schema {
        access: if EGRESS {
            &[]
        } else {
            &[Access::LetsIn { ranges: &["cidrIpv4", "cidrIpv6", "prefixListId"], port: "toPort" }]
        },
        most_in_parent: Some(60),
        replaces: &[
            "securityGroupId",
            "ipProtocol",
            "fromPort",
            "toPort",
            "cidrIpv4",
            "cidrIpv6",
            "prefixListId",
            "referencedSecurityGroupId",
        ],
        batch_by: &["securityGroupId", "tags"],
        parent: Some("securityGroupId"),
        retags_together: true,
        manifest: Some(Manifest::new(1, Naming::Assigned).referring(&[
            ("securityGroupId", "ec2/SecurityGroup", "id"),
            ("referencedSecurityGroupId", "ec2/SecurityGroup", "id"),
        ])),
        terraform: Some(if EGRESS {
            "aws_vpc_security_group_egress_rule"
        } else {
            "aws_vpc_security_group_ingress_rule"
        }),
        ..Schema::new(
            if EGRESS { "ec2/SecurityGroupEgressRule" } else { "ec2/SecurityGroupIngressRule" },
            Identity::Child,
        )
    };

    fn tidy(&mut self) {
        self.ip_protocol = match self.ip_protocol.to_lowercase().as_str() {
            "all" => "-1",
            "1" => "icmp",
            "6" => "tcp",
            "17" => "udp",
            "58" => "icmpv6",
            other => other,
        }
        .to_owned();
        // Other protocols have no ports, whatever was asked for.
        if !matches!(self.ip_protocol.as_str(), "tcp" | "udp" | "icmp" | "icmpv6") {
            (self.from_port, self.to_port) = (None, None);
        }
        if self.ip_protocol.starts_with("icmp") {
            (self.from_port, self.to_port) =
                (self.from_port.or(Some(-1)), self.to_port.or(Some(-1)));
        }
        self.description.take_if(|description| description.is_empty());
        self.cidr_ipv4.iter_mut().chain(&mut self.cidr_ipv6).for_each(tidy_block);
    }

    fn check(&self) -> Result<(), String> {
        require(
            self.peers().into_iter().flatten().count() == 1,
            "give one of cidrIpv4, cidrIpv6, prefixListId and referencedSecurityGroupId",
        )?;
        let has_ports = self.from_port.is_some() && self.to_port.is_some();
        require(
            has_ports || !matches!(self.ip_protocol.as_str(), "tcp" | "udp"),
            "a TCP or UDP rule needs fromPort and toPort",
        )
    }

    fn natural_key(&self) -> Option<String> {
        let peer = self.peers();
        Some(to_json(&(
            &self.security_group_id,
            &self.ip_protocol,
            self.from_port,
            self.to_port,
            peer,
        )))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let rules = rules_of(
            aws,
            subjects.iter().map(|subject| subject.spec.security_group_id.as_str()).collect(),
        )
        .await?;
        Ok(rules
            .values()
            .flatten()
            .filter(|rule| rule.is_egress() == Some(EGRESS))
            .map(Self::live)
            .collect())
    }

    async fn create(aws: &Aws, subject: &Subject<Self>) -> Result<Created> {
        given(Self::create_all(aws, std::slice::from_ref(subject)).await?.pop())
    }

    async fn create_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Created>> {
        let (group, tags) = (
            &subjects[0].spec.security_group_id,
            tagged(ResourceType::SecurityGroupRule, &subjects[0].tags),
        );
        let permissions = Some(subjects.iter().map(|subject| subject.spec.permission()).collect());
        let rules = if EGRESS {
            aws.ec2()
                .authorize_security_group_egress()
                .group_id(group)
                .set_ip_permissions(permissions)
                .tag_specifications(tags)
                .send()
                .await?
                .security_group_rules
        } else {
            aws.ec2()
                .authorize_security_group_ingress()
                .group_id(group)
                .set_ip_permissions(permissions)
                .tag_specifications(tags)
                .send()
                .await?
                .security_group_rules
        };
        let ids: BTreeMap<_, _> = rules
            .iter()
            .flatten()
            .map(Self::live)
            .map(|live| (live.spec.natural_key(), live.id))
            .collect();
        subjects
            .iter()
            .map(|subject| created(ids.get(&subject.spec.natural_key()).map(String::as_str)))
            .collect()
    }

    async fn update(aws: &Aws, id: &str, spec: &Self, _: &Update<Self>) -> Result {
        let rule = SecurityGroupRuleRequest::builder()
            .ip_protocol(&spec.ip_protocol)
            .set_from_port(spec.from_port)
            .set_to_port(spec.to_port)
            .set_cidr_ipv4(spec.cidr_ipv4.clone())
            .set_cidr_ipv6(spec.cidr_ipv6.clone())
            .set_prefix_list_id(spec.prefix_list_id.clone())
            .set_referenced_group_id(spec.referenced_security_group_id.clone())
            .set_description(spec.description.clone());
        let change = SecurityGroupRuleUpdate::builder()
            .security_group_rule_id(id)
            .security_group_rule(rule.build())
            .build();
        aws.ec2()
            .modify_security_group_rules()
            .group_id(&spec.security_group_id)
            .security_group_rules(change)
            .send()
            .await?;
        Ok(())
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn delete_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<String>> {
        Self::revoke(
            aws,
            &subjects[0].spec.security_group_id,
            subjects.iter().map(|subject| id_of(subject).to_owned()).collect(),
        )
        .await?;
        Ok(Vec::new())
    }
}
