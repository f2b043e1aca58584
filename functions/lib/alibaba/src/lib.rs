//! The Alibaba Cloud resource kinds. Each is one file or folder, and one line in the registry below.

#[macro_use]
mod kind;

mod client;
mod cluster;
mod credentials;
mod error;
mod kubeconfig;
mod network;
mod node_pool;
mod rpc;
mod security_group;
pub mod signer;
mod sleep;

use std::sync::Arc;

use stackdrop_engine::cloud::{Scope, Vault};
use stackdrop_formats::lookup::AlibabaLookup;
use stackdrop_model::{Catalog, StackName};

use crate::client::Connection;
use crate::kind::*;

fn registry() -> Kinds<Alibaba> {
    Kinds::from_iter([
        erase::<_, cluster::Cluster>(),
        erase::<_, kubeconfig::Kubeconfig>(),
        erase::<_, network::VSwitch>(),
        erase::<_, network::Vpc>(),
        erase::<_, node_pool::NodePool>(),
        erase::<_, security_group::SecurityGroup>(),
        erase::<_, sleep::Sleep>(),
    ])
}

pub fn catalog() -> Catalog {
    registry().catalog
}

/// Alibaba Cloud, in every region.
pub struct AlibabaCloud {
    connection: Arc<Connection>,
    kinds: Kinds<Alibaba>,
}

impl AlibabaCloud {
    /// With `has_teams`, each stack needs a key of its own.
    pub fn new(vault: Arc<dyn Vault>, has_teams: bool) -> Self {
        let mut keyring = credentials::Keyring::default();
        keyring.is_private = has_teams;
        let endpoint =
            std::env::var("ALIBABA_CLOUD_ENDPOINT_URL").ok().filter(|url| !url.is_empty());
        let connection = Connection { vault, endpoint, keyring, http: Default::default() };
        Self { connection: Arc::new(connection), kinds: registry() }
    }

    fn client_of(&self, stack: &StackName, region: &str) -> Alibaba {
        Alibaba {
            connection: self.connection.clone(),
            stack: stack.clone(),
            region: region.to_owned(),
        }
    }
}

impl Provider for AlibabaCloud {
    type Client = Alibaba;

    fn kinds(&self) -> &Kinds<Alibaba> {
        &self.kinds
    }

    fn client(&self, scope: Scope, _writes: bool) -> Arc<Alibaba> {
        Arc::new(self.client_of(scope.stack, scope.region))
    }
}

#[async_trait]
impl AlibabaLookup for AlibabaCloud {
    async fn zones(&self, stack: &StackName, region: &str) -> Result<Vec<String>> {
        let reply =
            self.client_of(stack, region).rpc(Product::Vpc, "DescribeZones", json!({})).await?;
        Ok(items(&reply["Zones"]["Zone"]).iter().filter_map(|zone| text(&zone["ZoneId"])).collect())
    }

    async fn kubernetes_versions(&self, stack: &StackName, region: &str) -> Result<Vec<String>> {
        let request = Request::rest(
            "DescribeKubernetesVersionMetadata",
            Method::GET,
            &["api", "v1", "metadata", "versions"],
        );
        let request = request.query(json!({"Region": region, "ClusterType": "ManagedKubernetes"}));
        let reply = self.client_of(stack, region).send(request).await?;
        Ok(items(&reply)
            .iter()
            .filter(|offered| offered["creatable"] != false)
            .filter_map(|offered| text(&offered["version"]))
            .collect())
    }

    async fn account(&self, stack: &StackName) -> Result<Option<String>> {
        Ok(self.client_of(stack, "").credentials().await?.account_id.clone())
    }

    async fn is_written(&self, secret: &SecretRef, value: &str) -> bool {
        self.connection.vault.reveal(secret).await.is_ok_and(|earlier| earlier == value)
    }
}
