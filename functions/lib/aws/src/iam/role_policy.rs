//! `iam/RolePolicy`

use super::WRITES;
use crate::kind::*;
use crate::policy::Policy;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RolePolicy {
    role: String,
    name: String,
    policy: Policy,
}

pub async fn policy_names(aws: &Aws, role: &str) -> Result<Vec<String>> {
    Ok(aws
        .iam()
        .list_role_policies()
        .role_name(role)
        .into_paginator()
        .items()
        .send()
        .try_collect()
        .await?)
}

pub async fn policies_of(aws: &Aws, role: &str) -> Result<Vec<Live<RolePolicy>>> {
    each_found(policy_names(aws, role).await?, |name| read_one(aws, role, name)).await
}

async fn read_one(aws: &Aws, role: &str, name: String) -> Result<Option<Live<RolePolicy>>> {
    let reply =
        aws.iam().get_role_policy().role_name(role).policy_name(&name).send().await.or_absent()?;
    let spec = reply.map(|reply| RolePolicy {
        role: role.to_owned(),
        name,
        policy: Policy::from_iam(reply.policy_document()),
    });
    Ok(spec.map(|spec| Live::new(spec.natural_key().as_deref(), spec, Tags::new())))
}

impl RolePolicy {
    async fn put(&self, aws: &Aws) -> Result {
        aws.iam()
            .put_role_policy()
            .role_name(&self.role)
            .policy_name(&self.name)
            .policy_document(self.policy.text())
            .send()
            .await?;
        Ok(())
    }
}

#[async_trait]
impl Kind<Aws> for RolePolicy {
    const SCHEMA: Schema = Schema {
        access: &[Access::Edits("role"), Access::Permits("policy")],
        global: true,
        replaces: &["role", "name"],
        loose: &["policy"],
        pace: WRITES,
        manifest: Some(
            Manifest::new(1, Naming::Field("name")).referring(&[("role", "iam/Role", "id")]),
        ),
        terraform: Some("aws_iam_role_policy"),
        ..Schema::child("iam/RolePolicy", "role")
    };

    fn natural_key(&self) -> Option<String> {
        Some(format!("{}:{}", self.role, self.name))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| read_one(aws, &subject.spec.role, subject.spec.name.clone()))
            .await
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        spec.put(aws).await?;
        created(spec.natural_key().as_deref())
    }

    async fn update(aws: &Aws, _: &str, spec: &Self, _: &Update<Self>) -> Result {
        spec.put(aws).await
    }

    async fn delete(aws: &Aws, _: &str, spec: &Self) -> Result {
        aws.iam().delete_role_policy().role_name(&spec.role).policy_name(&spec.name).send().await?;
        Ok(())
    }
}
