//! Fetches an uploaded file and its companions from the bucket.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use stackdrop_model::RunId;
use stackdrop_model::graph::Source;

use super::preview::{Aim, Preview, Setback};
use crate::head::Head;
use crate::ports::ObjectInfo;
use crate::reader::{Companion, Companions, companion_key, oversize};
use crate::{Engine, Result};

pub(super) struct BucketCompanions<'a> {
    engine: &'a Engine,
    stack_key: &'a str,
    sought: Mutex<BTreeMap<String, Option<String>>>,
}

impl<'a> BucketCompanions<'a> {
    pub fn new(engine: &'a Engine, source: &'a Source) -> Self {
        Self { engine, stack_key: &source.key, sought: Mutex::default() }
    }

    /// Each key that was asked for, and the version found.
    pub fn into_sought(self) -> BTreeMap<String, Option<String>> {
        self.sought.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Companions for BucketCompanions<'_> {
    async fn fetch(&self, path: &str) -> Result<Result<Companion, String>> {
        let key = match companion_key(self.stack_key, path) {
            Ok(key) => key,
            Err(problem) => return Ok(Err(problem)),
        };
        let version =
            self.engine.ports.objects.head(&key, None).await?.map(|object| object.version);
        self.sought
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key.clone(), version.clone());
        let Some(version) = version else {
            return Ok(Err(format!("{key} is not in the bucket; uploading it retries this file")));
        };
        let source = Source { key, version };
        Ok(self.engine.fetch(&source).await?.map(|(_, bytes)| Companion { source, bytes }))
    }
}

impl Engine {
    pub(super) async fn preview_upload(
        &self,
        head: &Head,
        run: &RunId,
        source: &Source,
        companions: &dyn Companions,
    ) -> Result<Preview, Setback> {
        let (object, bytes) = self.fetch(source).await?.map_err(Setback::rejected)?;
        let new_secrets = object.new_secrets.as_deref();
        self.preview_aim(head, run, Aim::File { source, bytes: &bytes, companions, new_secrets })
            .await
    }

    async fn fetch(
        &self,
        Source { key, version }: &Source,
    ) -> Result<Result<(ObjectInfo, Vec<u8>), String>> {
        let gone = || format!("version {version} of {key} has been deleted; upload the file again");
        let Some(object) = self.ports.objects.head(key, Some(version)).await? else {
            return Ok(Err(gone()));
        };
        if let Some(problem) = oversize(object.size) {
            return Ok(Err(problem));
        }
        Ok(self
            .ports
            .objects
            .get(key, Some(version))
            .await?
            .map(|bytes| (object, bytes))
            .ok_or_else(gone))
    }
}
