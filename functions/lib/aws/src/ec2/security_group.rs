//! `ec2/SecurityGroup`. It has only the rules that are declared for it, as resources of their own.

use aws_sdk_ec2::types::ResourceType;

use super::blockers::Holders;
use super::security_group_rule::{EgressRule, as_child, rules_of};
use super::{by_id_or_token, read_tags, tagged};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SecurityGroup {
    name: Option<String>,
    description: Option<String>,
    vpc_id: Option<String>,
}

#[async_trait]
impl Kind<Aws> for SecurityGroup {
    const SCHEMA: Schema = Schema {
        stand_in: Some("name"),
        replaces: &["name", "description", "vpcId"],
        computed: &["name", "description", "vpcId"],
        unique: &["vpcId", "name"],
        retags_together: true,
        manifest: Some(Manifest {
            passed_over: &[("revokeRulesOnDelete", None)],
            ..Manifest::new(1, Naming::AssignedAndNamed("name"))
                .referring(&[("vpcId", "ec2/VPC", "id")])
        }),
        terraform: Some("aws_security_group"),
        ..Schema::new("ec2/SecurityGroup", Identity::Tag)
    };

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let groups = describe!(aws, describe_security_groups, by_id_or_token("group-id", subjects));
        let surveyed = groups.iter().filter(|_| is_survey(subjects));
        let rules = rules_of(aws, surveyed.filter_map(|group| group.group_id()).collect()).await?;
        let live = groups.iter().map(|group| {
            let spec = Self {
                name: take(&group.group_name),
                description: take(&group.description),
                vpc_id: group.vpc_id.clone(),
            };
            let children =
                rules.get(&owned(group.group_id())).into_iter().flatten().map(as_child).collect();
            Live { children, ..Live::new(group.group_id(), spec, read_tags(group.tags())) }
                .output("name", group.group_name())
                .output("arn", group.security_group_arn())
        });
        Ok(live.collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let call = aws
            .ec2()
            .create_security_group()
            .set_group_name(spec.name.clone())
            .description(spec.description.as_deref().unwrap_or("Managed by stackdrop"))
            .set_vpc_id(spec.vpc_id.clone());
        created(
            call.tag_specifications(tagged(ResourceType::SecurityGroup, tags))
                .send()
                .await?
                .group_id(),
        )
    }

    /// Removes the rules that let everything out, which EC2 gives each new group.
    async fn finish(aws: &Aws, id: &str, _: &Self) -> Result {
        let rules = rules_of(aws, vec![id]).await?.into_values().flatten();
        let defaults: Vec<_> = rules
            .filter(|rule| rule.is_egress() == Some(true))
            .filter_map(|rule| rule.security_group_rule_id)
            .collect();
        if !defaults.is_empty() {
            return EgressRule::revoke(aws, id, defaults).await;
        }
        // No rules may only mean that reads have yet to see the group.
        let reply = aws.ec2().describe_security_groups().group_ids(id).send().await?;
        match reply.security_groups().iter().all(|group| group.ip_permissions_egress().is_empty()) {
            true => Ok(()),
            false => Err(Fault::not_yet("the group's default rule is not listed yet").into()),
        }
    }

    async fn retag_all(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
        super::retag(aws, ids, retag).await
    }

    async fn users(aws: &Aws, id: &str) -> Result<Vec<Vec<String>>> {
        Holders::of_group(id).identify(aws).await
    }

    async fn delete(aws: &Aws, id: &str, _: &Self) -> Result {
        Holders::of_group(id)
            .explain(aws, aws.ec2().delete_security_group().group_id(id).send().await)
            .await
    }
}
