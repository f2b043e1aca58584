//! `s3/SharedBucket`: made private, versioned and encrypted if absent, and otherwise left as it is.

use async_trait::async_trait;
use aws_sdk_s3::types::{
    BucketVersioningStatus, CreateBucketConfiguration, PublicAccessBlockConfiguration,
    ServerSideEncryption,
};
use aws_sdk_s3::types::{
    ServerSideEncryptionByDefault, ServerSideEncryptionConfiguration, ServerSideEncryptionRule,
    VersioningConfiguration,
};
use serde::{Deserialize, Serialize};
use stackdrop_formats::lookup::Bucket;

use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SharedBucket {
    bucket: String,
}

pub async fn locate(aws: &Aws, name: &str) -> Result<Option<Bucket>> {
    match aws.s3().head_bucket().bucket(name).expected_bucket_owner(&aws.account).send().await {
        Ok(reply) => Ok(Some(Bucket::Ours {
            region: reply.bucket_region.unwrap_or_else(|| aws.region.clone()),
        })),
        Err(error) => match error
            .raw_response()
            .map(|reply| (reply.status().as_u16(), reply.headers().get("x-amz-bucket-region")))
        {
            Some((301, Some(region))) => Ok(Some(Bucket::Ours { region: region.to_owned() })),
            Some((403, _)) => Ok(Some(Bucket::Anothers)),
            _ => Err(error).or_absent(),
        },
    }
}

#[async_trait]
impl Kind for SharedBucket {
    const SCHEMA: Schema = Schema {
        tagged: false,
        replaces: &["bucket"],
        ..Schema::new("s3/SharedBucket", Identity::Shared)
    };

    fn natural_key(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let name = &subject.spec.bucket;
            match locate(aws, name).await? {
                Some(Bucket::Anothers) => {
                    Err(Fault::refused(format!("the bucket {name} is not this account's")).into())
                }
                found => Ok(found
                    .map(|_| Live::new(Some(name), Self { bucket: name.clone() }, Tags::new()))),
            }
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        aws.s3()
            .create_bucket()
            .bucket(&spec.bucket)
            .set_create_bucket_configuration(location(&aws.region))
            .send()
            .await?;
        created(Some(&spec.bucket))
    }

    async fn finish(aws: &Aws, name: &str, _: &Self) -> Result {
        let private = PublicAccessBlockConfiguration::builder()
            .block_public_acls(true)
            .ignore_public_acls(true)
            .block_public_policy(true)
            .restrict_public_buckets(true);
        aws.s3()
            .put_public_access_block()
            .bucket(name)
            .public_access_block_configuration(private.build())
            .send()
            .await?;
        let versioned =
            VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
        aws.s3()
            .put_bucket_versioning()
            .bucket(name)
            .versioning_configuration(versioned)
            .send()
            .await?;
        let default = ServerSideEncryptionByDefault::builder()
            .sse_algorithm(ServerSideEncryption::Aes256)
            .build()?;
        let rule = ServerSideEncryptionRule::builder()
            .apply_server_side_encryption_by_default(default)
            .build();
        let encrypted = ServerSideEncryptionConfiguration::builder().rules(rule).build()?;
        aws.s3()
            .put_bucket_encryption()
            .bucket(name)
            .server_side_encryption_configuration(encrypted)
            .send()
            .await?;
        Ok(())
    }
}

/// What CreateBucket needs to be told in a region. It refuses to be told `us-east-1`.
pub fn location(region: &str) -> Option<CreateBucketConfiguration> {
    (region != "us-east-1")
        .then(|| CreateBucketConfiguration::builder().location_constraint(region.into()).build())
}
