//! `s3/BucketPolicy`

use super::setting::{Setting, schema};
use crate::kind::*;
use crate::policy::Policy;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct BucketPolicy {
    bucket: String,
    policy: Policy,
}

#[async_trait]
impl Setting for BucketPolicy {
    const SCHEMA: Schema = Schema {
        access: &[Access::Admits {
            field: "policy",
            control: "s3:PutBucketPolicy",
            must_allow: false,
        }],
        ..schema("s3/BucketPolicy", "aws_s3_bucket_policy", 1, false)
    };

    fn bucket(&self) -> &str {
        &self.bucket
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let policy = aws.s3().get_bucket_policy().bucket(bucket).send().await?.policy;
        Ok(policy.map(|policy| Self { bucket: bucket.to_owned(), policy: policy.into() }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        aws.s3().put_bucket_policy().bucket(&self.bucket).policy(self.policy.text()).send().await?;
        Ok(())
    }

    async fn remove(aws: &Aws, bucket: &str) -> Result {
        aws.s3().delete_bucket_policy().bucket(bucket).send().await?;
        Ok(())
    }
}
