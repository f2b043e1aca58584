//! `s3/BucketOwnershipControls`

use aws_sdk_s3::types::{self as sdk, ObjectOwnership};

use super::setting::{Setting, schema};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct OwnershipControls {
    bucket: String,
    rule: Rule,
}

blocks! {
    Rule to [] from [] {
        object_ownership: String,
    }
}

async fn set(aws: &Aws, bucket: &str, ownership: ObjectOwnership) -> Result {
    let rule = sdk::OwnershipControlsRule::builder().object_ownership(ownership).build()?;
    let controls = sdk::OwnershipControls::builder().rules(rule).build()?;
    aws.s3()
        .put_bucket_ownership_controls()
        .bucket(bucket)
        .ownership_controls(controls)
        .send()
        .await?;
    Ok(())
}

#[async_trait]
impl Setting for OwnershipControls {
    const SCHEMA: Schema =
        schema("s3/BucketOwnershipControls", "aws_s3_bucket_ownership_controls", 2, true);

    fn bucket(&self) -> &str {
        &self.bucket
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let reply = aws.s3().get_bucket_ownership_controls().bucket(bucket).send().await?;
        let rule = reply.ownership_controls.and_then(|mut live| live.rules.pop());
        Ok(rule.map(|rule| Self {
            bucket: bucket.to_owned(),
            rule: Rule { object_ownership: rule.object_ownership.to_string() },
        }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        set(aws, &self.bucket, self.rule.object_ownership.as_str().into()).await
    }

    async fn remove(aws: &Aws, bucket: &str) -> Result {
        let outcome = set(aws, bucket, ObjectOwnership::BucketOwnerEnforced).await;
        // An ACL that is not the stack's still needs ACLs to be on.
        tolerate(outcome, "InvalidBucketAclWithObjectOwnership")
    }
}
