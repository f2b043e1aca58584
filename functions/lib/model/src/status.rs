//! The public documents: `status/<stack>.json` and `revisions/<stack>/<n>.json`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnostic::shorten;
use crate::graph::Source;
use crate::plan::Change;
use crate::{
    Diagnostic, Fields, Observed, Record, ResourceId, SecretRef, StackName, Timestamp, value,
};

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($(#[$variant_doc])* $variant),+ }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(value::to_json(self).trim_matches('"'))
            }
        }
    )+};
}

words! {
    StackState {
        #[default]
        Empty,
        /// The file asked for a plan and nothing else.
        Planned,
        Applying,
        Ready,
        RollingBack,
        /// A run failed and was undone.
        RolledBack,
        /// A run failed, and its work is still in place.
        Failed,
        /// An undo or a destroy could not finish.
        Stuck,
        Destroying,
        Destroyed,
    }
    RequestKind { #[default] Upload, Rollback, Drift, Repair, Destroy, Forget, Retry, Cancel, Pause, Resume, Unknown }
    /// What became of a request.
    Outcome {
        #[default]
        Waiting,
        AwaitingApproval,
        Running,
        Done,
        /// Nothing was touched.
        Rejected,
        Superseded,
        Failed,
    }
    ResourceState { #[default] Pending, Creating, Updating, Ready, Deleting, Releasing, Kept, Missing, Paused, Failed }
    DriftState { #[default] NotChecked, InSync, Drifted, Unknown }
}

impl Outcome {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Waiting | Self::AwaitingApproval | Self::Running)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub stack: StackName,
    pub state: StackState,
    pub revision: u32,
    pub paused: bool,
    /// The key of the stack's file, once one has been uploaded.
    pub source: Option<String>,
    /// Newest first.
    pub requests: Vec<RequestStatus>,
    pub plan: Option<PlanStatus>,
    pub resources: Vec<ResourceStatus>,
    pub leftovers: Vec<Leftover>,
    /// The physical ids of what the last run let go of, and left in the cloud.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub released: Vec<String>,
    pub outputs: BTreeMap<String, Value>,
    /// Where the outputs that are secret can be read.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_outputs: BTreeMap<String, SecretRef>,
    pub notes: Vec<String>,
    pub drift: Drift,
}

impl Status {
    pub fn request(&self, id: &str) -> Option<&RequestStatus> {
        self.requests.iter().find(|request| request.id == id)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestStatus {
    pub id: String,
    pub kind: RequestKind,
    pub by: Option<String>,
    pub at: Timestamp,
    pub reason: Option<String>,
    pub approved_by: Option<String>,
    pub result: Outcome,
    pub errors: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanStatus {
    pub hash: String,
    /// The id of the request that it answers.
    pub request: String,
    pub waits_because: Vec<String>,
    /// `apply --yes` does not approve it.
    pub needs_explicit_approval: bool,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceStatus {
    pub id: ResourceId,
    pub kind: String,
    pub physical_id: Option<String>,
    pub state: ResourceState,
    /// Why a run has not finished with it yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// For a Crossplane manifest: its fields and outputs, as a run last read them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_provider: Option<Fields>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<ResourceCondition>,
}

/// Crossplane's `Ready` or `Synced`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceCondition {
    pub r#type: String,
    /// `True` or `False`.
    pub status: String,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A resource that should be gone and is not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    pub id: ResourceId,
    pub kind: String,
    pub physical_id: Option<String>,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Drift {
    pub state: DriftState,
    pub checked_at: Option<Timestamp>,
    pub findings: Vec<Finding>,
    /// What could not be read, and why.
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub resource: ResourceId,
    pub field: String,
    pub expected: String,
    pub actual: String,
}

impl Finding {
    pub const LONGEST_VALUE: usize = 300;

    pub fn new(resource: &ResourceId, field: &str, expected: &Value, actual: &Value) -> Self {
        let longest = Self::LONGEST_VALUE;
        let texts = [expected, actual]
            .map(|side| if side.is_null() { "(none)".into() } else { value::text(side) });
        // Two long values are cut from just before where they part, so that the difference shows.
        let common = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
        let skipped = if common > longest / 2 { common - longest / 6 } else { 0 };
        let [expected, actual] = texts.map(|text| {
            let rest: String = text.chars().skip(skipped).collect();
            shorten(&if skipped > 0 { format!("…{rest}") } else { rest }, longest)
        });
        Self { resource: resource.clone(), field: shorten(field, longest), expected, actual }
    }

    pub fn of_stray(parent: &ResourceId, stray: &Record) -> Self {
        let mut fields = stray.applied.clone();
        fields.retain(|_, value| {
            !value.is_null() && value.as_object().is_none_or(|map| !map.is_empty())
        });
        let field = format!("{} {}", stray.kind, stray.physical_id.as_deref().unwrap_or_default());
        Self::new(parent, &field, &Value::Null, &value::to_json(&fields).into())
    }

    pub fn of_additions(resource: &ResourceId, observed: &Observed) -> Vec<Self> {
        let finding = |(name, description): &(String, String)| {
            Self::new(resource, name, &Value::Null, &description.as_str().into())
        };
        observed.additions.iter().map(finding).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub revision: u32,
    pub trigger: RequestKind,
    pub request: String,
    pub at: Timestamp,
    pub by: Option<String>,
    pub approved_by: Option<String>,
    pub reason: Option<String>,
    /// The revision that a rollback went back to.
    pub restores: Option<u32>,
    pub source: Option<Source>,
    pub companions: Vec<Source>,
    /// The key of the object that holds the graph and the changes.
    pub plan: String,
}
