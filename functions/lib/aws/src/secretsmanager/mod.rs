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

const CURRENT_STAGE: &str = "AWSCURRENT";

pub fn version_at(secret: &Description, stage: &str) -> Option<String> {
    let mut versions = secret.version_ids_to_stages().into_iter().flatten();
    versions.find(|(_, stages)| stages.iter().any(|its| its == stage)).map(|(id, _)| id.clone())
}

pub fn current_version(secret: &Description) -> String {
    version_at(secret, CURRENT_STAGE).unwrap_or_default()
}

/// A call's result, without the value that it sent.
fn without<T>(outcome: Result<T, impl Into<AwsError>>, value: &str) -> Result {
    outcome.map(drop).map_err(|error| error.into().0.without(value).into())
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

/// Deletes a secret of which the user may have no other copy, with the shortest recovery window.
async fn retire(aws: &Aws, name: &str) -> Result {
    aws.secrets().delete_secret().secret_id(name).recovery_window_in_days(7).send().await?;
    Ok(())
}
