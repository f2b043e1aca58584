//! A versioned S3 bucket.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use async_trait::async_trait;
use stackdrop_engine::ports::{Clock, ObjectInfo, Objects, Precondition};
use stackdrop_engine::{Error, Result};
use stackdrop_model::Timestamp;

use super::TokioClock;

type Version = (ObjectInfo, Vec<u8>);

#[derive(Default)]
pub struct MemoryBucket {
    objects: Mutex<BTreeMap<String, Vec<Version>>>,
    clock: TokioClock,
}

impl MemoryBucket {
    fn find<T>(&self, key: &str, version: Option<&str>, part: impl Fn(&Version) -> T) -> Option<T> {
        let objects = self.objects.lock().unwrap();
        objects
            .get(key)?
            .iter()
            .rfind(|(info, _)| version.is_none_or(|version| version == info.version))
            .map(part)
    }
}

#[async_trait]
impl Objects for MemoryBucket {
    async fn head(&self, key: &str, version: Option<&str>) -> Result<Option<ObjectInfo>> {
        Ok(self.find(key, version, |(info, _)| info.clone()))
    }

    async fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        Ok(self.find(key, version, |(_, bytes)| bytes.clone()))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, only_if: Precondition) -> Result<String> {
        let found = self
            .find(key, None, |(info, _)| Precondition::Etag(info.etag.clone()))
            .unwrap_or(Precondition::Absent);
        if only_if != Precondition::None && only_if != found {
            return Err(Error::Conflict);
        }
        // As in S3, equal content has an equal tag.
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        let mut objects = self.objects.lock().unwrap();
        let versions = objects.entry(key.to_owned()).or_default();
        let version = format!("v{}", versions.len() + 1);
        let modified = Timestamp::from_second(self.clock.now().as_second()).unwrap();
        versions.push((
            ObjectInfo {
                version: version.clone(),
                etag: hasher.finish().to_string(),
                size: bytes.len() as u64,
                modified,
                new_secrets: None,
            },
            bytes,
        ));
        Ok(version)
    }
}
