//! What readers ask of the clouds before a plan. `None` always means "there is no such thing".

use async_trait::async_trait;
use stackdrop_engine::cloud::Fault;
use stackdrop_model::{SecretRef, StackName};

#[derive(Clone, Debug)]
pub struct Team {
    /// Its stacks' names start with this and a slash.
    pub name: String,
    pub provider_configs: Vec<String>,
}

/// Where stackdrop is installed, and the account that a stack's resources go in.
#[derive(Clone, Debug, Default)]
pub struct Home {
    pub partition: String,
    pub account: String,
    pub region: String,
    pub bucket: String,
    /// Hosts' configs go in a bucket of their own, since whoever writes them may not write ours.
    pub spares_bucket: bool,
    /// The permissions boundaries that a role may have. The first is the default.
    pub boundaries: Vec<String>,
    pub team: Option<Team>,
}

impl Home {
    pub fn arn(&self, service: &str, region: &str, resource: &str) -> String {
        format!("arn:{}:{service}:{region}:{}:{resource}", self.partition, self.account)
    }
}

#[derive(Clone, Debug)]
pub struct KmsKey {
    pub arn: String,
    /// As KMS names it: `Enabled`, `Disabled`, `PendingDeletion` and so on.
    pub state: String,
    pub symmetric: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Subnet {
    pub vpc: String,
    pub zone: String,
    pub vpc_blocks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    pub id: String,
    pub root_device: String,
    pub architecture: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Bucket {
    Ours { region: String },
    Anothers,
}

/// The stage of a version that `apply` has stored, and that no run has made current.
pub const PENDING_STAGE: &str = "STACKDROP_PENDING";

/// The ids of a secret's versions, and its key.
#[derive(Clone, Debug, Default)]
pub struct StoredSecret {
    pub current: String,
    pub pending: Option<String>,
    pub kms_key: Option<String>,
}

pub type Found<T> = Result<Option<T>, Fault>;

#[async_trait]
pub trait Lookup: Send + Sync {
    fn home(&self) -> &Home;
    async fn zones(&self, region: &str) -> Found<Vec<String>>;
    /// By id, ARN or alias.
    async fn key(&self, region: &str, key: &str) -> Found<KmsKey>;
    async fn subnet(&self, region: &str, id: &str) -> Found<Subnet>;
    async fn vpc_of_group(&self, region: &str, id: &str) -> Found<String>;
    async fn parameter(&self, region: &str, name: &str) -> Found<String>;
    async fn image(&self, region: &str, id: &str) -> Found<Image>;
    async fn architectures(&self, region: &str, instance_type: &str) -> Found<Vec<String>>;
    async fn secret(&self, region: &str, name: &str) -> Found<()>;
    /// A secret that is kept in the installation's account.
    async fn own_secret(&self, region: &str, name: &str) -> Found<StoredSecret>;
    async fn role(&self, name: &str) -> Found<()>;

    async fn policy(&self, region: &str, arn: &str) -> Found<()>;
    async fn bucket(&self, region: &str, name: &str) -> Found<Bucket>;
}

#[async_trait]
pub trait AlibabaLookup: Send + Sync {
    async fn zones(&self, stack: &StackName, region: &str) -> Result<Vec<String>, Fault>;

    /// Those that a new cluster may have.
    async fn kubernetes_versions(
        &self,
        stack: &StackName,
        region: &str,
    ) -> Result<Vec<String>, Fault>;

    /// As the credentials give it.
    async fn account(&self, stack: &StackName) -> Found<String>;

    /// Whether an earlier upload holds this value at that place.
    async fn is_written(&self, secret: &SecretRef, value: &str) -> bool;
}
