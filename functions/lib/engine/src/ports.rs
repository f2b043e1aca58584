//! What the engine needs from a table, a bucket, a queue, a bus and a clock.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use stackdrop_model::status::{Finding, StackState};
use stackdrop_model::{StackName, Timestamp};

use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// At least 1.
    pub version: u64,
    /// JSON.
    pub body: String,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub key: Key,
    /// `None` deletes.
    pub item: Option<Item>,
    /// The version that must be there, where 0 means no item.
    pub expect: Option<u64>,
    /// The store may drop the item any time after this.
    pub expires: Option<Timestamp>,
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Consistent reads, in the order of `keys`.
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>>;
    /// A consistent read of every item whose sort key starts with `prefix`, in order.
    async fn query(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>>;
    /// All of up to 100 writes, or none and `Conflict`. After any other error, either may be so.
    async fn write(&self, writes: Vec<Write>) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectInfo {
    pub version: String,
    pub etag: String,
    pub size: u64,
    pub modified: Timestamp,
    /// For an upload, the version id under which its secrets' new values wait.
    pub new_secrets: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Precondition {
    None,
    Absent,
    Etag(String),
}

/// The versioned upload bucket.
#[async_trait]
pub trait Objects: Send + Sync {
    /// Describes one version, by default the current one.
    async fn head(&self, key: &str, version: Option<&str>) -> Result<Option<ObjectInfo>>;
    async fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>>;
    /// Returns the new version, or `Conflict`.
    async fn put(&self, key: &str, bytes: Vec<u8>, only_if: Precondition) -> Result<String>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepId {
    pub stack: StackName,
    pub pass: String,
    pub number: usize,
}

/// Says only where to look. It may come twice, late or never.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    Advance { stack: StackName },
    Step(StepId),
}

/// SQS can hold a message back no longer.
pub const LONGEST_DELAY: Duration = Duration::from_secs(900);

#[async_trait]
pub trait Queue: Send + Sync {
    /// The delay is rounded up to a whole second, and cut to [`LONGEST_DELAY`].
    async fn send(&self, messages: Vec<Message>, delay: Duration) -> Result<()>;
}

/// An event for the bus. Its JSON form is the event's detail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Event {
    StateChanged {
        stack: StackName,
        state: StackState,
        previous_state: StackState,
        revision: u32,
        /// Rises with each event of a stack, since the bus keeps no order.
        sequence: u64,
    },
    DriftDetected {
        stack: StackName,
        revision: u32,
        findings: Vec<Finding>,
        finding_count: usize,
        sequence: u64,
    },
    /// A request that names no stack has no status to be refused in.
    RequestRefused {
        request_id: String,
        message: String,
    },
    CheckDue {
        stack: StackName,
    },
}

impl Event {
    pub fn source(&self) -> &'static str {
        match self {
            Self::CheckDue { .. } => "stackdrop.schedule",
            _ => "stackdrop",
        }
    }

    pub fn detail_type(&self) -> &'static str {
        match self {
            Self::StateChanged { .. } => "Stack State Changed",
            Self::DriftDetected { .. } => "Drift Detected",
            Self::RequestRefused { .. } => "Request Refused",
            Self::CheckDue { .. } => "Drift Check Due",
        }
    }
}

#[async_trait]
pub trait Events: Send + Sync {
    async fn publish(&self, events: Vec<Event>) -> Result<()>;
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}
