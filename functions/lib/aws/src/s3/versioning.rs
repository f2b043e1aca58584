//! `s3/BucketVersioning`

use aws_sdk_s3::types::{self as sdk, BucketVersioningStatus as Status};

use super::setting::{Setting, schema};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Versioning {
    bucket: String,
    versioning_configuration: Configuration,
}

blocks! {
    Configuration to [] from [] {
        status: String,
    }
}

const SAFEGUARDS: &[Safeguard] =
    &[Safeguard::new("versioningConfiguration.status", Safer::When("Enabled"), Stake::Protection)];

pub async fn set(aws: &Aws, bucket: &str, status: Status) -> Result {
    let configuration = sdk::VersioningConfiguration::builder().status(status).build();
    aws.s3()
        .put_bucket_versioning()
        .bucket(bucket)
        .versioning_configuration(configuration)
        .send()
        .await?;
    Ok(())
}

#[async_trait]
impl Setting for Versioning {
    const SCHEMA: Schema = {
        let mut schema = schema("s3/BucketVersioning", "aws_s3_bucket_versioning", 2, true);
        schema.safeguards = SAFEGUARDS;
        if let Some(manifest) = &mut schema.manifest {
            manifest.assumed = &[("versioningConfiguration.mfaDelete", "Disabled")];
        }
        schema
    };

    fn bucket(&self) -> &str {
        &self.bucket
    }

    /// Versioning that was once on can only be suspended, and that behaves as if it never was.
    fn tidy(&mut self) {
        if self.versioning_configuration.status == "Disabled" {
            self.versioning_configuration.status = Status::Suspended.to_string();
        }
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let status = aws.s3().get_bucket_versioning().bucket(bucket).send().await?.status;
        let status = status.unwrap_or(Status::Suspended).to_string();
        Ok(Some(Self {
            bucket: bucket.to_owned(),
            versioning_configuration: Configuration { status },
        }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        set(aws, &self.bucket, self.versioning_configuration.status.as_str().into()).await
    }

    async fn remove(aws: &Aws, bucket: &str) -> Result {
        // Object Lock keeps versioning on, as it was from the start.
        tolerate(set(aws, bucket, Status::Suspended).await, "InvalidBucketState")
    }
}
