//! Readers that turn users' files into one graph. Each reports every error at once, with positions.

mod field;
pub mod lookup;
mod management;
mod settings;
mod stack_file;
mod yaml;

use std::sync::Arc;

use async_trait::async_trait;
use stackdrop_engine::reader::{Companions, Input, ReadError, Reader};
use stackdrop_model::{Blueprint, Diagnostic};

use crate::field::Report;
use crate::lookup::Lookup;
use crate::stack_file::StackFile;
pub use crate::yaml::decode;

/// Reads every format.
pub struct Formats {
    pub lookup: Arc<dyn Lookup>,
}

#[async_trait]
impl Reader for Formats {
    fn is_companion(&self, bytes: &[u8]) -> bool {
        is_companion(bytes)
    }

    async fn read(&self, input: Input<'_>) -> Result<Blueprint, ReadError> {
        let report = Report::default();
        let Some(StackFile { service, settings, host }) = StackFile::parse(input.bytes, &report)
        else {
            return Err(ReadError::Invalid(report.into_errors()));
        };
        let blueprint =
            management::read(&service, &host, &input, self.lookup.as_ref(), &report).await?;
        match blueprint {
            Some(blueprint) => Ok(Blueprint { settings, ..blueprint }),
            None => Err(ReadError::Invalid(report.into_errors())),
        }
    }
}

/// Whether a file is well-formed JSON with neither `apiVersion` nor `Resources`.
pub fn is_companion(bytes: &[u8]) -> bool {
    let parsed = yaml::decode(bytes)
        .ok()
        .and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    parsed.is_some_and(|json| json.get("apiVersion").is_none() && json.get("Resources").is_none())
}

/// Every error that can be found without the cloud.
pub async fn validate(
    bytes: &[u8],
    companions: &dyn Companions,
) -> Result<Vec<Diagnostic>, stackdrop_engine::Error> {
    let report = Report::default();
    if let Some(file) = StackFile::parse(bytes, &report) {
        management::Attached::fetch(&file.service, &file.host, companions, &report).await?;
    }
    Ok(report.into_errors())
}

/// The local files that a stack file names, by paths relative to it.
#[derive(Debug, Default, PartialEq)]
pub struct Attachments {
    /// These go to the bucket.
    pub companions: Vec<String>,
    /// These go to Secrets Manager, and never to the bucket.
    pub secrets: Vec<SecretFile>,
}

#[derive(Debug, PartialEq)]
pub struct SecretFile {
    pub path: String,
    /// Its name among the stack's secrets.
    pub name: String,
    pub region: String,
    pub kms_key: String,
}

pub fn attachments(bytes: &[u8]) -> Attachments {
    let file = StackFile::parse(bytes, &Report::default());
    file.map(|file| management::attachments(&file.service, &file.host)).unwrap_or_default()
}
