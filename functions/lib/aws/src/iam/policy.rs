//! `iam/Policy`

use aws_sdk_iam::types::PolicyVersion;
use stackdrop_model::record::UNIQUE_ID;

use super::{WRITES, default_path, read_tags, tag_list};
use crate::kind::*;
use crate::policy::Policy;

const MOST_VERSIONS: usize = 5;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ManagedPolicy {
    name: String,
    path: Option<String>,
    description: Option<String>,
    policy: Policy,
}

async fn read_one(
    aws: &Aws,
    subject: &Subject<ManagedPolicy>,
) -> Result<Option<Live<ManagedPolicy>>> {
    let ManagedPolicy { name, path, .. } = &subject.spec;
    let named = || aws.home.arn("iam", "", &format!("policy{}{name}", owned(path.as_deref())));
    let arn = subject.physical_id.clone().unwrap_or_else(named);
    let reply = aws.iam().get_policy().policy_arn(&arn).send().await.or_absent()?;
    let Some(policy) = reply.and_then(|reply| reply.policy) else { return Ok(None) };
    let version = aws
        .iam()
        .get_policy_version()
        .policy_arn(&arn)
        .set_version_id(policy.default_version_id.clone())
        .send()
        .await?;
    let spec = ManagedPolicy {
        name: owned(policy.policy_name()),
        path: take(&policy.path),
        description: take(&policy.description),
        policy: Policy::from_iam(
            version.policy_version().and_then(|version| version.document()).unwrap_or_default(),
        ),
    };
    Ok(Some(
        Live::new(Some(&arn), spec, read_tags(policy.tags()))
            .output("arn", Some(&arn))
            .output(UNIQUE_ID, policy.policy_id()),
    ))
}

/// Deletes the versions that are not in force, but for the newest `keep`.
async fn prune(aws: &Aws, arn: &str, keep: usize) -> Result {
    let pages = aws.iam().list_policy_versions().policy_arn(arn).into_paginator();
    let mut versions: Vec<PolicyVersion> = pages.items().send().try_collect().await?;
    versions.retain(|version| !version.is_default_version);
    versions.sort_by_key(|version| std::cmp::Reverse(version.create_date));
    for version in versions.into_iter().skip(keep) {
        aws.iam()
            .delete_policy_version()
            .policy_arn(arn)
            .set_version_id(version.version_id)
            .send()
            .await
            .or_absent()?;
    }
    Ok(())
}

#[async_trait]
impl Kind<Aws> for ManagedPolicy {
    const SCHEMA: Schema = Schema {
        access: &[Access::Identity, Access::Permits("policy")],
        address: Some("iam::{account}:policy{path}{name}"),
        global: true,
        replaces: &["name", "path", "description"],
        unique: &["name"],
        loose: &["policy"],
        pace: WRITES,
        manifest: Some(Manifest::new(1, Naming::Field("name"))),
        terraform: Some("aws_iam_policy"),
        ..Schema::new("iam/Policy", Identity::Name)
    };

    fn tidy(&mut self) {
        default_path(&mut self.path);
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| read_one(aws, subject)).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let reply = aws
            .iam()
            .create_policy()
            .policy_name(&spec.name)
            .set_path(spec.path.clone())
            .set_description(spec.description.clone())
            .policy_document(spec.policy.text())
            .set_tags(tag_list(tags)?)
            .send()
            .await?;
        created(reply.policy().and_then(|policy| policy.arn()))
    }

    async fn update(aws: &Aws, arn: &str, spec: &Self, _: &Update<Self>) -> Result {
        // Room for the version in force, and for the new one.
        prune(aws, arn, MOST_VERSIONS - 2).await?;
        aws.iam()
            .create_policy_version()
            .policy_arn(arn)
            .policy_document(spec.policy.text())
            .set_as_default(true)
            .send()
            .await?;
        Ok(())
    }

    async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
        if !retag.remove.is_empty() {
            aws.iam()
                .untag_policy()
                .policy_arn(arn)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.iam().tag_policy().policy_arn(arn).set_tags(tag_list(&retag.set)?).send().await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, arn: &str, _: &Self) -> Result {
        prune(aws, arn, 0).await?;
        aws.iam().delete_policy().policy_arn(arn).send().await?;
        Ok(())
    }
}
