//! `iam/RolePolicyAttachment`

use std::collections::BTreeSet;

use super::WRITES;
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Attachment {
    role: String,
    policy_arn: String,
}

/// The ARNs of a role's managed policies.
pub async fn attached_to(aws: &Aws, role: &str) -> Result<Vec<String>> {
    let call = aws.iam().list_attached_role_policies().role_name(role);
    let attached = call.into_paginator().items().send().try_collect().await.or_absent()?;
    Ok(attached.into_iter().flatten().filter_map(|policy| policy.policy_arn).collect())
}

pub async fn attachments_of(aws: &Aws, role: &str) -> Result<Vec<Live<Attachment>>> {
    let specs = attached_to(aws, role)
        .await?
        .into_iter()
        .map(|policy_arn| Attachment { role: role.to_owned(), policy_arn });
    Ok(specs.map(|spec| Live::new(spec.natural_key().as_deref(), spec, Tags::new())).collect())
}

#[async_trait]
impl Kind<Aws> for Attachment {
    const SCHEMA: Schema = Schema {
        access: &[
            Access::Edits("role"),
            Access::Attaches { field: "policyArn", kind: "iam/Policy" },
        ],
        most_in_parent: Some(10),
        global: true,
        replaces: &["role", "policyArn"],
        pace: WRITES,
        manifest: Some(
            Manifest::new(1, Naming::Assigned)
                .referring(&[("role", "iam/Role", "id"), ("policyArn", "iam/Policy", "arn")]),
        ),
        terraform: Some("aws_iam_role_policy_attachment"),
        ..Schema::child("iam/RolePolicyAttachment", "role")
    };

    fn natural_key(&self) -> Option<String> {
        Some(format!("{}/{}", self.role, self.policy_arn))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let roles: BTreeSet<_> =
            subjects.iter().map(|subject| subject.spec.role.as_str()).collect();
        Ok(each(roles, |role| attachments_of(aws, role)).await?.into_iter().flatten().collect())
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        aws.iam()
            .attach_role_policy()
            .role_name(&spec.role)
            .policy_arn(&spec.policy_arn)
            .send()
            .await?;
        created(spec.natural_key().as_deref())
    }

    async fn delete(aws: &Aws, _: &str, spec: &Self) -> Result {
        aws.iam()
            .detach_role_policy()
            .role_name(&spec.role)
            .policy_arn(&spec.policy_arn)
            .send()
            .await?;
        Ok(())
    }
}
