//! Secrets Manager's kinds, and the calls that they share.

pub mod derived_secret;
pub mod secret;
mod vault;

use aws_sdk_secretsmanager::operation::describe_secret::DescribeSecretOutput as Description;
use aws_sdk_secretsmanager::types::Tag;

pub use self::vault::reveal;
use crate::kind::*;

/// A secret that exists and is not being deleted.
pub async fn describe(aws: &Aws, name: &str) -> Result<Option<Description>> {
    let reply = aws.secrets().describe_secret().secret_id(name).send().await.or_absent()?;
    Ok(reply.filter(|secret| secret.deleted_date().is_none()))
}

pub fn current_version(secret: &Description) -> String {
    let mut versions = secret.version_ids_to_stages().into_iter().flatten();
    versions
        .find(|(_, stages)| stages.iter().any(|stage| stage == "AWSCURRENT"))
        .map(|(id, _)| id.clone())
        .unwrap_or_default()
}

fn tags_of(secret: &Description) -> Tags {
    secret.tags().iter().map(|tag| (owned(tag.key()), owned(tag.value()))).collect()
}

fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    Some(tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect())
}

async fn erase(aws: &Aws, name: &str) -> Result {
    aws.secrets()
        .delete_secret()
        .secret_id(name)
        .force_delete_without_recovery(true)
        .send()
        .await?;
    Ok(())
}
