//! `s3/Object`, under a prefix that is the stack's own.

use aws_sdk_s3::primitives::ByteStream;
use aws_sdk_s3::types::ServerSideEncryption;

use crate::kind::*;

/// Holds the content's hash, so that a check can tell an overwrite without reading the secret.
const HASH_METADATA: &str = "source-hash";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Object {
    bucket: String,
    key: String,
    kms_key_id: Option<String>,
    source_hash: Option<String>,
    content: Option<String>,
    /// An object to copy, for content that must not be in the graph.
    source: Option<Source>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Source {
    region: String,
    bucket: String,
    key: String,
    version: String,
}

/// One version of an uploaded file.
pub async fn fetch(aws: &Aws, bucket: &str, key: &str, version: &str) -> Result<Vec<u8>> {
    let reply = aws
        .s3()
        .get_object()
        .bucket(bucket)
        .key(key)
        .version_id(version)
        .send()
        .await
        .or_absent()?;
    let reply = reply.ok_or_else(|| {
        Fault::refused(format!(
            "version {version} of {key} has been deleted from {bucket}; upload it again"
        ))
    })?;
    Ok(reply.body.collect().await.map_err(|error| Fault::not_yet(error.to_string()))?.to_vec())
}

impl Object {
    async fn put(&self, aws: &Aws) -> Result {
        let body = match &self.source {
            None => ByteStream::from(owned(self.content.as_deref()).into_bytes()),
            Some(Source { region, bucket, key, version }) => {
                fetch(&aws.installation(region), bucket, key, version).await?.into()
            }
        };
        aws.s3()
            .put_object()
            .bucket(&self.bucket)
            .key(&self.key)
            .expected_bucket_owner(&aws.home.account)
            .set_server_side_encryption(
                self.kms_key_id.as_ref().map(|_| ServerSideEncryption::AwsKms),
            )
            .set_ssekms_key_id(self.kms_key_id.clone())
            .set_metadata(
                self.source_hash.clone().map(|hash| [(HASH_METADATA.to_owned(), hash)].into()),
            )
            .body(body)
            .send()
            .await?;
        Ok(())
    }
}

/// A key's delete markers, and then its versions from the oldest. The SDK has no paginator for this.
async fn versions(aws: &Aws, bucket: &str, key: &str) -> Result<Vec<Option<String>>> {
    let first = aws.s3().list_object_versions().bucket(bucket).prefix(key);
    let mut call = first.clone();
    let (mut markers, mut versions) = (Vec::new(), Vec::new());
    loop {
        let page = call.send().await?;
        let ours = page.delete_markers().iter().filter(|marker| marker.key() == Some(key));
        markers.extend(ours.map(|marker| nonempty(marker.version_id())));
        let ours = page.versions().iter().filter(|version| version.key() == Some(key));
        versions.extend(ours.map(|version| nonempty(version.version_id())));
        // A key is listed before the others that start with it.
        if page.is_truncated() != Some(true) || page.next_key_marker() != Some(key) {
            return Ok(markers.into_iter().chain(versions.into_iter().rev()).collect());
        }
        call = first.clone().key_marker(key).set_version_id_marker(page.next_version_id_marker);
    }
}

#[async_trait]
impl Kind<Aws> for Object {
    const SCHEMA: Schema = Schema {
        tagged: false,
        replaces: &["bucket", "key"],
        uncompared: &["content", "source"],
        pace: Pace::new(100, 100.0),
        terraform: Some("aws_s3_object"),
        ..Schema::new("s3/Object", Identity::Child)
    };

    fn natural_key(&self) -> Option<String> {
        Some(format!("{}/{}", self.bucket, self.key))
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| async move {
            let Self { bucket, key, .. } = &subject.spec;
            let reply = aws.s3().head_object().bucket(bucket).key(key).send().await.or_absent()?;
            Ok(reply.map(|reply| {
                let source_hash =
                    reply.metadata().and_then(|metadata| metadata.get(HASH_METADATA)).cloned();
                let spec = Self {
                    bucket: bucket.clone(),
                    key: key.clone(),
                    kms_key_id: reply.ssekms_key_id,
                    source_hash,
                    ..Self::default()
                };
                Live::new(spec.natural_key().as_deref(), spec, Tags::new())
            }))
        })
        .await
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        spec.put(aws).await?;
        created(spec.natural_key().as_deref())
    }

    async fn update(aws: &Aws, _: &str, spec: &Self, _: &Update<Self>) -> Result {
        spec.put(aws).await
    }

    /// Deletes every version, oldest first, so that the object is found until none is left.
    async fn delete(aws: &Aws, _: &str, Self { bucket, key, .. }: &Self) -> Result {
        for version in versions(aws, bucket, key).await? {
            aws.s3().delete_object().bucket(bucket).key(key).set_version_id(version).send().await?;
        }
        Ok(())
    }
}
