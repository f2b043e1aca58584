//! `s3/BucketServerSideEncryptionConfiguration`

use aws_sdk_s3::types as sdk;

use super::setting::{Setting, schema};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Encryption {
    bucket: String,
    rule: Rule,
}

blocks! {
    Rule to [] from [] {
        apply_server_side_encryption_by_default: ByDefault,
        bucket_key_enabled: bool,
    }

    ByDefault to [] from [] {
        kms_master_key_id: Option<String>,
        sse_algorithm: Option<String>,
    }
}

const SAFEGUARDS: &[Safeguard] = &[
    Safeguard::new(
        "rule.applyServerSideEncryptionByDefault.sseAlgorithm",
        Safer::Unless("AES256"),
        Stake::Protection,
    )
    .with(&["rule"]),
    Safeguard::new(
        "rule.applyServerSideEncryptionByDefault.kmsMasterKeyId",
        Safer::Set,
        Stake::Protection,
    )
    .with(&["rule"]),
];

impl Encryption {
    /// Under the keys that S3 manages.
    pub fn with_own_keys(bucket: &str) -> Self {
        let mut encryption = Self { bucket: bucket.to_owned(), ..Self::default() };
        encryption.tidy();
        encryption
    }
}

#[async_trait]
impl Setting for Encryption {
    const SCHEMA: Schema = {
        let mut schema = schema(
            "s3/BucketServerSideEncryptionConfiguration",
            "aws_s3_bucket_server_side_encryption_configuration",
            2,
            true,
        );
        schema.safeguards = SAFEGUARDS;
        if let Some(manifest) = &mut schema.manifest {
            manifest.references = &[
                ("bucket", "s3/Bucket", "id"),
                ("rule.applyServerSideEncryptionByDefault.kmsMasterKeyId", "kms/Key", "arn"),
            ];
        }
        schema
    };

    fn bucket(&self) -> &str {
        &self.bucket
    }

    fn tidy(&mut self) {
        self.rule
            .apply_server_side_encryption_by_default
            .sse_algorithm
            .get_or_insert_with(|| "AES256".into());
    }

    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>> {
        let reply = aws.s3().get_bucket_encryption().bucket(bucket).send().await?;
        let rule = reply.server_side_encryption_configuration.and_then(|mut live| live.rules.pop());
        Ok(rule.map(|rule| {
            let default = rule.apply_server_side_encryption_by_default.map(|live| ByDefault {
                kms_master_key_id: take(&live.kms_master_key_id),
                sse_algorithm: Some(live.sse_algorithm.to_string()),
            });
            let bucket_key_enabled = rule.bucket_key_enabled == Some(true);
            Self {
                bucket: bucket.to_owned(),
                rule: Rule {
                    apply_server_side_encryption_by_default: default.unwrap_or_default(),
                    bucket_key_enabled,
                },
            }
        }))
    }

    async fn put(&self, aws: &Aws) -> Result {
        let ByDefault { kms_master_key_id, sse_algorithm } =
            self.rule.apply_server_side_encryption_by_default.clone();
        let default = sdk::ServerSideEncryptionByDefault::builder()
            .set_sse_algorithm(sse_algorithm.put())
            .set_kms_master_key_id(kms_master_key_id);
        let rule = sdk::ServerSideEncryptionRule::builder()
            .apply_server_side_encryption_by_default(default.build()?)
            .bucket_key_enabled(self.rule.bucket_key_enabled);
        let configuration =
            sdk::ServerSideEncryptionConfiguration::builder().rules(rule.build()).build()?;
        aws.s3()
            .put_bucket_encryption()
            .bucket(&self.bucket)
            .server_side_encryption_configuration(configuration)
            .send()
            .await?;
        Ok(())
    }

    /// S3 goes back to its own keys.
    async fn remove(aws: &Aws, bucket: &str) -> Result {
        aws.s3().delete_bucket_encryption().bucket(bucket).send().await?;
        Ok(())
    }
}
