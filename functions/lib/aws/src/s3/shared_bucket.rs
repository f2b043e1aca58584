//! `s3/SharedBucket`: made private, versioned and encrypted if absent, and otherwise left as it is.

use aws_sdk_s3::types::BucketVersioningStatus;
use stackdrop_formats::lookup::Bucket;

use super::place::{locate, location};
use super::setting::Setting;
use super::{encryption, public_access_block, versioning};
use crate::kind::*;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SharedBucket {
    bucket: String,
}

#[async_trait]
impl Kind<Aws> for SharedBucket {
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
                    let problem = format!("the bucket {name} is not this account's; name another");
                    Err(Fault::refused(problem).into())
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
        public_access_block::PublicAccessBlock::remove(aws, name).await?;
        encryption::Encryption::with_own_keys(name).put(aws).await?;
        versioning::set(aws, name, BucketVersioningStatus::Enabled).await
    }
}
