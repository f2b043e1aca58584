//! What the kinds that configure a bucket share: each is got, put and removed as a whole.

use serde::de::DeserializeOwned;

use crate::kind::*;

#[async_trait]
pub trait Setting: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SCHEMA: Schema;

    fn bucket(&self) -> &str;

    fn tidy(&mut self) {}

    /// `None` if the bucket has no such setting.
    async fn get(aws: &Aws, bucket: &str) -> Result<Option<Self>>;

    async fn put(&self, aws: &Aws) -> Result;

    /// Leaves the bucket as a new one is.
    async fn remove(aws: &Aws, bucket: &str) -> Result;
}

/// A setting's schema. `resets` is for one that every bucket has.
pub const fn schema(
    kind: &'static str,
    terraform: &'static str,
    versions: u8,
    resets: bool,
) -> Schema {
    let manifest =
        Manifest::new(versions, Naming::Assigned).referring(&[("bucket", "s3/Bucket", "id")]);
    Schema {
        replaces: &["bucket"],
        resets,
        manifest: Some(manifest),
        terraform: Some(terraform),
        pace: Pace::new(10, 5.0),
        ..Schema::child(kind, "bucket")
    }
}

/// A [`Setting`] as a kind.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Configured<S>(pub S);

impl<S: Setting> Configured<S> {
    pub async fn find(aws: &Aws, bucket: &str) -> Result<Option<Live<Self>>> {
        let setting = S::get(aws, bucket).await.or_absent()?.flatten();
        Ok(setting.map(|setting| Live::new(Some(bucket), Self(setting), Tags::new())))
    }
}

#[async_trait]
impl<S: Setting> Kind<Aws> for Configured<S> {
    const SCHEMA: Schema = S::SCHEMA;

    fn tidy(&mut self) {
        self.0.tidy();
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.0.bucket().to_owned())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| Self::find(aws, subject.spec.0.bucket())).await
    }

    async fn create(aws: &Aws, Subject { spec, .. }: &Subject<Self>) -> Result<Created> {
        spec.0.put(aws).await?;
        created(Some(spec.0.bucket()))
    }

    async fn update(aws: &Aws, _: &str, spec: &Self, _: &Update<Self>) -> Result {
        spec.0.put(aws).await
    }

    async fn delete(aws: &Aws, bucket: &str, _: &Self) -> Result {
        S::remove(aws, bucket).await
    }
}
