//! What the Settings document tells the engine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ResourceId;

/// Which uploads wait for approval, from the laxest rule to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Approval {
    Never,
    #[default]
    Destructive,
    Always,
}

/// What the scheduled check does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DriftPolicy {
    #[default]
    Report,
    Repair,
    Off,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub approval: Approval,
    pub drift: DriftPolicy,
    /// Tag keys that other tools manage. `*` matches any run of characters.
    pub ignore_tags: Vec<String>,
    pub rollback_on_failure: bool,
    pub alarms: Vec<String>,
    pub watch_minutes: u32,
    pub timeout_minutes: u32,
    pub moved: BTreeMap<ResourceId, ResourceId>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            approval: Approval::default(),
            drift: DriftPolicy::default(),
            ignore_tags: Vec::new(),
            rollback_on_failure: true,
            alarms: Vec::new(),
            watch_minutes: 30,
            timeout_minutes: 60,
            moved: BTreeMap::new(),
        }
    }
}
