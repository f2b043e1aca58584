//! The access key, from Secrets Manager.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use stackdrop_engine::cloud::{Fault, Vault};
use stackdrop_model::{SecretRef, StackName};

/// The secret for every stack that has none of its own.
const SHARED: &str = "stackdrop/alibaba";
/// So that a key which has been rotated is soon used.
const KEPT_FOR: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Credentials {
    pub access_key_id: String,
    pub access_key_secret: String,
    pub security_token: Option<String>,
    pub account_id: Option<String>,
}

#[derive(Default)]
pub struct Keyring {
    /// Teams do not share a key.
    pub is_private: bool,
    kept: Mutex<BTreeMap<StackName, (Instant, Arc<Credentials>)>>,
}

impl Keyring {
    pub async fn of(
        &self,
        stack: &StackName,
        vault: &dyn Vault,
    ) -> Result<Arc<Credentials>, Fault> {
        let cached = self.kept.lock().unwrap_or_else(PoisonError::into_inner).get(stack).cloned();
        if let Some((_, credentials)) = cached.filter(|(at, _)| at.elapsed() < KEPT_FOR) {
            return Ok(credentials);
        }
        let own = stack.secret("alibaba");
        let name = if self.is_private || vault.tags_of(&own).await?.is_some() {
            own
        } else {
            SHARED.to_owned()
        };
        let expected = r#"{"accessKeyId": "…", "accessKeySecret": "…"}"#;
        let text = vault
            .reveal(&SecretRef::Stored { name: name.clone(), version: None })
            .await
            .map_err(|fault| Fault {
                message: format!(
                    "{}. Alibaba Cloud's key goes in {name}, as {expected}",
                    fault.message
                ),
                ..fault
            })?;
        // The parser's own message could repeat part of the key.
        let credentials: Arc<Credentials> = serde_json::from_str(&text)
            .map_err(|_| Fault::refused(format!("the secret {name} must be {expected}")))?;
        self.kept
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(stack.clone(), (Instant::now(), credentials.clone()));
        Ok(credentials)
    }
}
