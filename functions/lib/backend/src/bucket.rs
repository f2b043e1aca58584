//! The upload bucket, on S3.

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::error::SdkError;
use stackdrop_engine::ports::{ObjectInfo, Objects, Precondition};
use stackdrop_engine::{Error, Result};
use stackdrop_model::Timestamp;

use crate::unavailable;

const NEW_SECRETS: &str = "new-secrets";

pub struct Bucket {
    client: Client,
    name: String,
}

fn status<E>(error: &SdkError<E>) -> Option<u16> {
    error.raw_response().map(|reply| reply.status().as_u16())
}

impl Bucket {
    pub fn new(config: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(config), name: name.to_owned() }
    }

    /// `new_secrets` is the version id under which the new values of an upload's secrets wait.
    pub async fn write(
        &self,
        key: &str,
        bytes: Vec<u8>,
        only_if: Precondition,
        new_secrets: Option<&str>,
    ) -> Result<String> {
        let content_type = key.ends_with(".json").then(|| "application/json".to_owned());
        let call = self
            .client
            .put_object()
            .bucket(&self.name)
            .key(key)
            .set_content_type(content_type)
            .set_metadata(new_secrets.map(|version| [(NEW_SECRETS.into(), version.into())].into()))
            .body(bytes.into());
        let call = match &only_if {
            Precondition::None => call,
            Precondition::Absent => call.if_none_match("*"),
            Precondition::Etag(etag) => call.if_match(etag),
        };
        match call.send().await {
            Ok(reply) => Ok(reply.version_id.unwrap_or_default()),
            Err(error)
                if only_if != Precondition::None
                    && matches!(status(&error), Some(404 | 409 | 412)) =>
            {
                Err(Error::Conflict)
            }
            Err(error) => Err(unavailable(&format!("writing {key}"), &error)),
        }
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let pages = self
            .client
            .list_objects_v2()
            .bucket(&self.name)
            .prefix(prefix)
            .into_paginator()
            .send()
            .try_collect()
            .await;
        let pages = pages.map_err(|error| unavailable(&format!("listing {prefix}"), &error))?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.contents)
            .flatten()
            .filter_map(|object| object.key)
            .collect())
    }
}

#[async_trait]
impl Objects for Bucket {
    async fn head(&self, key: &str, version: Option<&str>) -> Result<Option<ObjectInfo>> {
        match self
            .client
            .head_object()
            .bucket(&self.name)
            .key(key)
            .set_version_id(version.map(str::to_owned))
            .send()
            .await
        {
            Ok(reply) => Ok(Some(ObjectInfo {
                size: reply.content_length.unwrap_or_default().unsigned_abs(),
                modified: reply
                    .last_modified
                    .and_then(|at| Timestamp::from_second(at.secs()).ok())
                    .unwrap_or_default(),
                version: reply.version_id.ok_or_else(|| {
                    Error::Unavailable(format!(
                        "{key} has no version; turn the bucket's versioning back on"
                    ))
                })?,
                etag: reply.e_tag.unwrap_or_default(),
                new_secrets: reply.metadata.and_then(|mut metadata| metadata.remove(NEW_SECRETS)),
            })),
            Err(error) if status(&error) == Some(404) => Ok(None),
            Err(error) => Err(unavailable(&format!("reading {key}"), &error)),
        }
    }

    async fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        match self
            .client
            .get_object()
            .bucket(&self.name)
            .key(key)
            .set_version_id(version.map(str::to_owned))
            .send()
            .await
        {
            Ok(reply) => reply
                .body
                .collect()
                .await
                .map(|body| Some(body.to_vec()))
                .map_err(|error| Error::Unavailable(format!("reading {key}: {error}"))),
            Err(error) if status(&error) == Some(404) => Ok(None),
            Err(error) => Err(unavailable(&format!("reading {key}"), &error)),
        }
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, only_if: Precondition) -> Result<String> {
        self.write(key, bytes, only_if, None).await
    }
}
