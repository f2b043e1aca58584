//! Plans and passes outgrow an item, so they are objects, named by their hash and never changed.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use futures::lock::Mutex as AsyncMutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use stackdrop_model::plan::Plan;
use stackdrop_model::{StackName, digest};

use crate::ports::Precondition;
use crate::table::{decode, encode};
use crate::{Engine, Error, Result};

/// Of JSON text. The newest blob is kept whatever its size.
const CACHED_BYTES: usize = 4 * 1024 * 1024;

type Shared = Arc<dyn Any + Send + Sync>;

/// Saves each step of a warm function from fetching and parsing its pass again.
#[derive(Default)]
pub(crate) struct Cache {
    entries: Mutex<VecDeque<(String, usize, Shared)>>,
    /// Held while a blob is fetched, since the steps of one batch mostly want the same one.
    fetches: Mutex<BTreeMap<String, Weak<AsyncMutex<()>>>>,
}

impl Cache {
    fn get(&self, key: &str) -> Option<Shared> {
        let entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.iter().find(|entry| entry.0 == key).map(|entry| entry.2.clone())
    }

    fn turn_to_fetch(&self, key: &str) -> Arc<AsyncMutex<()>> {
        let mut fetches = self.fetches.lock().unwrap_or_else(PoisonError::into_inner);
        fetches.retain(|_, turn| turn.strong_count() > 0);
        let turn = fetches.get(key).and_then(Weak::upgrade).unwrap_or_default();
        fetches.insert(key.to_owned(), Arc::downgrade(&turn));
        turn
    }

    fn insert(&self, key: String, size: usize, value: Shared) {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|entry| entry.0 != key);
        while !entries.is_empty()
            && size + entries.iter().map(|entry| entry.1).sum::<usize>() > CACHED_BYTES
        {
            entries.pop_front();
        }
        entries.push_back((key, size, value));
    }
}

pub(crate) fn blob_key(stack: &StackName, hash: &str) -> String {
    format!("revisions/{stack}/{hash}.blob")
}

impl Engine {
    /// Returns the hash that names it.
    pub(crate) async fn put_blob<T: Serialize + Send + Sync + 'static>(
        &self,
        stack: &StackName,
        value: T,
    ) -> Result<String> {
        let text = encode(&value);
        let mut hash = digest(&text);
        hash.truncate(24);
        let (key, size) = (blob_key(stack, &hash), text.len());
        self.ports.objects.put(&key, text.into_bytes(), Precondition::None).await?;
        self.blobs.insert(key, size, Arc::new(value));
        Ok(hash)
    }

    pub(crate) async fn blob<T: DeserializeOwned + Send + Sync + 'static>(
        &self,
        stack: &StackName,
        hash: &str,
    ) -> Result<Arc<T>> {
        let key = blob_key(stack, hash);
        let turn = self.blobs.turn_to_fetch(&key);
        let _fetching = turn.lock().await;
        if let Some(cached) = self.blobs.get(&key).and_then(|cached| cached.downcast().ok()) {
            return Ok(cached);
        }
        let bytes = self.ports.objects.get(&key, None).await?;
        let bytes =
            bytes.ok_or_else(|| Error::Corrupt(format!("{key} is missing from the bucket")))?;
        let value = Arc::new(decode::<T>(&bytes)?);
        self.blobs.insert(key, bytes.len(), value.clone());
        Ok(value)
    }

    /// The plan with this hash. With no hash, a plan for nothing.
    pub(crate) async fn plan_or_empty(
        &self,
        stack: &StackName,
        hash: Option<&String>,
    ) -> Result<Arc<Plan>> {
        match hash {
            Some(hash) => self.blob(stack, hash).await,
            None => Ok(Arc::default()),
        }
    }
}
