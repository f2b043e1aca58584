//! A pass is one sweep over a stack: forward, undo or clean-up. It is a graph of steps, and a
//! step is a set of like tasks that one message stands for.

mod nodes;
mod steps;
mod tasks;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::tasks::{Passes, made_by};
use crate::plan::Bindings;
use crate::record::Links;
use crate::{Fields, Handling, Record, RecordKey, ResourceId, RunId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Towards the plan. The first failure halts it.
    Forward,
    /// Back to the before-images. A failure holds up only what depends on it.
    Undo,
    /// The deletes after the commit. Failures become leftovers.
    Cleanup,
}

/// What an edge waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Milestone {
    Exists,
    /// Ready, gone, or failed.
    Finished,
}

/// How much of a resource a target is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reach {
    #[default]
    Whole,
    /// Only the fields that it gives.
    Part,
    /// The whole of an adopted one. Once it is as it was found, its record goes.
    HandBack,
}

/// What a resource that is to exist should be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub fields: Fields,
    /// The record behind each id that `fields` refer to.
    pub inputs: Bindings,
    pub links: Links,
    pub may_create: bool,
    #[serde(default, skip_serializing_if = "Handling::is_default")]
    pub handling: Handling,
    /// The record to start from, for a resource that is being adopted.
    #[serde(default)]
    pub adopted: Option<Box<Record>>,
    #[serde(default)]
    pub reach: Reach,
    /// Fields to send even if they read as they should.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub resend: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Goal {
    Present(Box<Target>),
    /// Holds the record to start from, for a stray.
    Absent(Option<Box<Record>>),
    /// The record goes, and the resource is left alone.
    Forgotten,
}

/// The engine's one verb: bring a resource to a goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub key: RecordKey,
    pub id: ResourceId,
    pub goal: Goal,
    /// If one of these tasks fails, this one is not tried.
    pub after: BTreeSet<RecordKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kind: String,
    pub region: String,
    pub tasks: Vec<Task>,
    /// Earlier steps by number, in rising order.
    pub after: Vec<(usize, Milestone)>,
    /// The steps that wait for this one, the longest path first.
    pub next: Vec<usize>,
    /// How much later than usual it could finish without making the pass longer.
    pub slack_seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pass {
    pub run: RunId,
    pub phase: Phase,
    /// Tells apart two passes that do the same work, since a pass is named by its hash.
    pub attempt: u64,
    pub steps: Vec<Step>,
    /// The steps that wait for nothing, the longest path first.
    pub first: Vec<usize>,
    /// The kinds and physical ids of what stays, which no delete may touch.
    pub in_use: BTreeSet<(String, String)>,
    /// For an undo, the physical ids of what its run made.
    #[serde(default)]
    pub made: BTreeSet<String>,
    pub ignore_tags: Vec<String>,
    pub task_count: usize,
    pub deletes: bool,
}
