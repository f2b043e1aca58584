//! What the engine asks of the input formats.

use std::collections::BTreeMap;

use async_trait::async_trait;
use stackdrop_model::graph::{Pins, Source};
use stackdrop_model::plan::{Deployment, Records};
use stackdrop_model::{Blueprint, Diagnostic, Record, StackName, Tags};

use crate::{Error, Result};

/// The largest stack file or companion.
pub const LARGEST_FILE: u64 = 8 * 1024 * 1024;

/// Why a file of this size is refused, if it is.
pub fn oversize(size: u64) -> Option<String> {
    (size > LARGEST_FILE)
        .then(|| "the file is larger than the limit of 8 MiB; split it into stacks".to_owned())
}

pub struct Companion {
    pub source: Source,
    pub bytes: Vec<u8>,
}

/// The files beside a stack file.
#[async_trait]
pub trait Companions: Send + Sync {
    /// Fetches the file at a path relative to the stack file, or says why there is none.
    async fn fetch(&self, path: &str) -> Result<Result<Companion, String>>;
}

/// The key that a path in a stack file stands for.
pub fn companion_key(stack_key: &str, path: &str) -> Result<String, String> {
    let mut parts: Vec<_> = stack_key.split('/').collect();
    parts.pop();
    let outside = || format!("{path} must be a relative path that stays under stacks/");
    if path.starts_with('/') {
        return Err(outside());
    }
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.len() > 1 => drop(parts.pop()),
            ".." => return Err(outside()),
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

/// A resource of another stack, which a file may refer to.
pub struct Offer {
    pub record: Record,
    pub labels: Tags,
}

#[async_trait]
pub trait Neighbours: Send + Sync {
    /// What the stack's current revision has. `None` if it has no revision in force.
    async fn offers(&self, stack: &StackName) -> Result<Option<Vec<Offer>>>;
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub stack: &'a StackName,
    pub bytes: &'a [u8],
    pub pins: &'a Pins,
    pub source: &'a Source,
    pub companions: &'a dyn Companions,
    pub neighbours: &'a dyn Neighbours,
    /// What the stack has now.
    pub records: &'a Records,
    /// The version id under which the new values of the upload's secrets wait.
    pub new_secrets: Option<&'a str>,
}

/// A stack to write Terraform files for.
#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub stack: &'a StackName,
    pub deployment: &'a Deployment,
    /// What exists, and so is to be imported.
    pub records: &'a Records,
    pub is_live: bool,
}

/// By their paths in the folder: the files' texts, and the companions to copy beside them.
pub struct Exported {
    pub files: BTreeMap<String, String>,
    pub companions: BTreeMap<String, Source>,
}

#[derive(Debug)]
pub enum ReadError {
    Invalid(Vec<Diagnostic>),
    /// A lookup failed in a way that may pass.
    Unavailable(String),
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

#[async_trait]
pub trait Reader: Send + Sync {
    /// Whether a `.json` object is a companion and not a stack.
    fn is_companion(&self, bytes: &[u8]) -> bool;

    /// The AWS account that a stack's resources go in, or why it has none.
    fn account(&self, stack: &StackName) -> Result<String, String>;

    /// Reads a file and makes its lookups. Changes nothing.
    async fn read(&self, input: Input<'_>) -> Result<Blueprint, ReadError>;

    /// The error says why this stack cannot be exported.
    fn export(&self, export: &Export) -> Result<Exported, String>;
}

#[cfg(test)]
mod tests {
    use super::companion_key;

    #[test]
    fn companions_stay_under_stacks() {
        let key = |path| companion_key("stacks/team/prod.yaml", path);
        assert_eq!(key("./proxy.json").as_deref(), Ok("stacks/team/proxy.json"));
        assert_eq!(key("../shared/boot.sh").as_deref(), Ok("stacks/shared/boot.sh"));
        assert!(key("../../status/other.json").is_err());
        assert!(key("/etc/hosts").is_err());
    }
}
