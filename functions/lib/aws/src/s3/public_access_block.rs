//! `s3/BucketPublicAccessBlock`

use aws_sdk_s3::types::PublicAccessBlockConfiguration;
use stackdrop_model::Fields;

use super::setting::{Setting, schema};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct PublicAccessBlock {
    bucket: String,
    block_public_acls: bool,
    block_public_policy: bool,
    ignore_public_acls: bool,
    restrict_public_buckets: bool,
}

impl PublicAccessBlock {
    pub fn blocks_all(&self) -> bool {
        self.block_public_acls
            && self.block_public_policy
            && self.ignore_public_acls
            && self.restrict_public_buckets
    }
}

fn exposure(fields: &Fields) -> Option<&'static str> {
    let block = PublicAccessBlock::deserialize(fields);
    (!block.is_ok_and(|block| block.blocks_all())).then_some("lets its bucket be public")
}

#[async_trait]
impl Setting for PublicAccessBlock {
    const SCHEMA: Schema = Schema {
        access: &[Access::Exposes(exposure)],
        ..schema("s3/BucketPublicAccessBlock", "aws_s3_bucket_public_access_block", 1, true)
    };

    fn bucket(&self) -> &str {
        &self.bucket
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let reply = match aws
            .s3()
            .get_public_access_block()
            .bucket(bucket)
            .send()
            .await
            .map_err(AwsError::from)
        {
            // Having no block is blocking nothing.
            Err(AwsError(fault)) if fault.code == "NoSuchPublicAccessBlockConfiguration" => {
                return Ok(Some(Self { bucket: bucket.to_owned(), ..Self::default() }));
            }
            reply => reply?,
        };
        Ok(reply.public_access_block_configuration.map(|live| Self {
            bucket: bucket.to_owned(),
            block_public_acls: live.block_public_acls == Some(true),
            block_public_policy: live.block_public_policy == Some(true),
            ignore_public_acls: live.ignore_public_acls == Some(true),
            restrict_public_buckets: live.restrict_public_buckets == Some(true),
        }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        let configuration = PublicAccessBlockConfiguration::builder()
            .block_public_acls(self.block_public_acls)
            .block_public_policy(self.block_public_policy)
            .ignore_public_acls(self.ignore_public_acls)
            .restrict_public_buckets(self.restrict_public_buckets);
        aws.s3()
            .put_public_access_block()
            .bucket(&self.bucket)
            .public_access_block_configuration(configuration.build())
            .send()
            .await?;
        Ok(())
    }

    /// Deleting the block would leave the bucket open to being made public.
    async fn remove(aws: &Aws, bucket: &str) -> Result {
        let bucket = bucket.to_owned();
        let all = Self {
            bucket,
            block_public_acls: true,
            block_public_policy: true,
            ignore_public_acls: true,
            restrict_public_buckets: true,
        };
        all.put(aws).await
    }
}
