//! `ALIYUN::ECS::SecurityGroup`, with its rules.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use crate::kind::*;
use crate::rpc::{Listing, creating};

const GROUPS: Listing = Listing {
    product: Product::Ecs,
    describe: "DescribeSecurityGroups",
    name: "SecurityGroup",
    tag_type: "securitygroup",
    untag: "UntagResources",
};
const MOST_RULES_IN_A_CALL: usize = 100;

properties! {
    SecurityGroup {
        vpc_id: String,
        security_group_name: Option<String>,
        security_group_type: Option<String>,
        description: Option<String>,
        resource_group_id: Option<String>,
        security_group_ingress: BTreeSet<Rule>,
        security_group_egress: BTreeSet<Rule>,
        /// Set by the reader. ACK adds rules of its own to a cluster's group.
        holds_nodes: bool,
    }

    Rule {
        ip_protocol: String,
        port_range: String,
        policy: Option<String>,
        priority: Option<i32>,
        nic_type: Option<String>,
        description: Option<String>,
        source_cidr_ip: Option<String>,
        source_group_id: Option<String>,
        dest_cidr_ip: Option<String>,
        dest_group_id: Option<String>,
    }
}

impl Rule {
    fn tidied(mut self) -> Self {
        self.ip_protocol.make_ascii_lowercase();
        self.policy.get_or_insert_with(|| "accept".into()).make_ascii_lowercase();
        self.priority.get_or_insert(1);
        // In a VPC there is only the one sort of interface.
        Self { nic_type: None, ..self }
    }

    fn from_reply(rule: &Value) -> Self {
        let field = |name: &str| text(&rule[name]);
        Self {
            ip_protocol: field("IpProtocol").unwrap_or_default(),
            port_range: field("PortRange").unwrap_or_default(),
            policy: field("Policy"),
            priority: field("Priority").and_then(|priority| priority.parse().ok()),
            nic_type: None,
            description: field("Description"),
            source_cidr_ip: field("SourceCidrIp"),
            source_group_id: field("SourceGroupId"),
            dest_cidr_ip: field("DestCidrIp"),
            dest_group_id: field("DestGroupId"),
        }
        .tidied()
    }

    /// ACK lets in ICMP, and its own pods and services, which have private or shared addresses.
    fn may_be_acks(&self) -> bool {
        let is_inside = |block: Ipv4Net| {
            let is_shared = |address: std::net::Ipv4Addr| {
                address.octets()[0] == 100 && address.octets()[1] >> 6 == 1
            };
            [block.network(), block.broadcast()]
                .into_iter()
                .all(|address| address.is_private() || is_shared(address))
        };
        let source = self.source_cidr_ip.as_ref().and_then(|block| block.parse().ok());
        self.ip_protocol == "icmp" || source.is_some_and(is_inside)
    }
}

/// Each rule's direction and id.
async fn rules_of(client: &Alibaba, id: &str) -> Result<Vec<(bool, Value, Rule)>> {
    let (mut rules, mut next) = (Vec::new(), None);
    loop {
        let page = json!({"SecurityGroupId": id, "MaxResults": 1000, "NextToken": next});
        let reply = client.rpc(Product::Ecs, "DescribeSecurityGroupAttribute", page).await?;
        let listed = items(&reply["Permissions"]["Permission"]).iter();
        rules.extend(listed.map(|rule| {
            (
                rule["Direction"] == "egress",
                rule["SecurityGroupRuleId"].clone(),
                Rule::from_reply(rule),
            )
        }));
        next = text(&reply["NextToken"]);
        if next.is_none() {
            return Ok(rules);
        }
    }
}

#[async_trait]
impl Kind<Alibaba> for SecurityGroup {
    const SCHEMA: Schema = Schema {
        replaces: &["VpcId", "SecurityGroupType", "ResourceGroupId"],
        computed: &["SecurityGroupName", "SecurityGroupType", "ResourceGroupId"],
        unread: &["HoldsNodes"],
        ..schema("ALIYUN::ECS::SecurityGroup", Identity::Token)
    };

    fn tidy(&mut self) {
        for rules in [&mut self.security_group_ingress, &mut self.security_group_egress] {
            *rules = std::mem::take(rules).into_iter().map(Rule::tidied).collect();
        }
    }

    async fn read(client: &Alibaba, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each(GROUPS.find(client, subjects).await?, |group| async move {
            let id = text(&group["SecurityGroupId"]).unwrap_or_default();
            let [security_group_name, security_group_type, description, resource_group_id] =
                ["SecurityGroupName", "SecurityGroupType", "Description", "ResourceGroupId"]
                    .map(|name| text(&group[name]));
            let vpc_id = text(&group["VpcId"]).unwrap_or_default();
            let mut spec = Self {
                vpc_id,
                security_group_name,
                security_group_type,
                description,
                resource_group_id,
                ..Self::default()
            };
            let declared =
                subjects.iter().find(|subject| id_of(subject) == id).map(|subject| &subject.spec);
            let is_acks = |rule: &Rule| {
                declared.is_some_and(|ours| {
                    ours.holds_nodes && !ours.security_group_ingress.contains(rule)
                }) && rule.may_be_acks()
            };
            for (is_egress, _, rule) in rules_of(client, &id).await? {
                if is_egress {
                    spec.security_group_egress.insert(rule);
                } else if !is_acks(&rule) {
                    spec.security_group_ingress.insert(rule);
                }
            }
            let name = spec.security_group_name.clone().unwrap_or_default();
            Ok(Live::new(Some(&id), spec, read_tags(&group["Tags"]["Tag"], ["TagKey", "TagValue"]))
                .output("SecurityGroupName", Some(&name)))
        })
        .await
    }

    async fn create(client: &Alibaba, subject: &Subject<Self>) -> Result<Created> {
        let mut parameters = creating(subject);
        remove(&mut parameters, &["SecurityGroupIngress", "SecurityGroupEgress", "HoldsNodes"]);
        created(
            &client.rpc(Product::Ecs, "CreateSecurityGroup", parameters).await?["SecurityGroupId"],
        )
    }

    async fn update(client: &Alibaba, id: &str, spec: &Self, update: &Update<Self>) -> Result {
        if update.touches(&["SecurityGroupName", "Description"]) {
            let description = spec.description.clone().unwrap_or_default();
            let parameters = json!({"SecurityGroupId": id, "SecurityGroupName": spec.security_group_name, "Description": description});
            client.rpc(Product::Ecs, "ModifySecurityGroupAttribute", parameters).await?;
        }
        let existing = rules_of(client, id).await?;
        for (egress, [revoke, authorize], live, wanted) in [
            (
                false,
                ["RevokeSecurityGroup", "AuthorizeSecurityGroup"],
                &update.live.security_group_ingress,
                &spec.security_group_ingress,
            ),
            (
                true,
                ["RevokeSecurityGroupEgress", "AuthorizeSecurityGroupEgress"],
                &update.live.security_group_egress,
                &spec.security_group_egress,
            ),
        ] {
            let this_way = || existing.iter().filter(|(is_egress, ..)| *is_egress == egress);
            let gone: Vec<_> = this_way()
                .filter(|(.., rule)| live.contains(rule) && !wanted.contains(rule))
                .map(|(_, id, _)| id)
                .collect();
            let new: Vec<_> =
                wanted.iter().filter(|rule| this_way().all(|(.., other)| other != *rule)).collect();
            // A rule that differs only in its description counts as the same, so the old one goes first.
            for ids in gone.chunks(MOST_RULES_IN_A_CALL) {
                client
                    .rpc(
                        Product::Ecs,
                        revoke,
                        json!({"SecurityGroupId": id, "SecurityGroupRuleId": ids}),
                    )
                    .await?;
            }
            for rules in new.chunks(MOST_RULES_IN_A_CALL) {
                client
                    .rpc(
                        Product::Ecs,
                        authorize,
                        json!({"SecurityGroupId": id, "Permissions": rules}),
                    )
                    .await?;
            }
        }
        Ok(())
    }

    async fn retag(client: &Alibaba, id: &str, retag: &Retag) -> Result {
        GROUPS.retag(client, id, retag).await
    }

    async fn delete(client: &Alibaba, id: &str, _: &Self) -> Result {
        client
            .rpc(Product::Ecs, "DeleteSecurityGroup", json!({"SecurityGroupId": id}))
            .await
            .map(drop)
    }
}
