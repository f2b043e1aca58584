//! A plan: the changes that a request needs, and what is deployed once it commits.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::diff::Difference;
use crate::record::Links;
use crate::schema::covers;
use crate::{Blueprint, Record, RecordKey, Resource, ResourceId, Schema};

pub type Bindings = BTreeMap<ResourceId, RecordKey>;
pub type Records = BTreeMap<RecordKey, Record>;

/// A blueprint, and the records that realise it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    pub blueprint: Blueprint,
    pub bindings: Bindings,
    /// Data that the blueprint no longer names, and whatever that data needs.
    pub kept: BTreeSet<RecordKey>,
    /// To be deleted after the commit. One that is still recorded later is a leftover.
    pub doomed: BTreeSet<RecordKey>,
}

/// The records that `resource` depends on, under `bindings`.
pub fn links(schema: &Schema, resource: &Resource, bindings: &Bindings) -> Links {
    let mut links = Links::default();
    for (id, field) in resource.dependencies() {
        let Some(key) = bindings.get(&id) else { continue };
        links.needs.insert(key.clone());
        if field.is_some_and(|field| !covers(schema.loose, field)) {
            links.blocks.insert(key.clone());
        }
    }
    links
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
    Move,
    Keep,
    Forget,
}

/// Why a change may have to wait for approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    Deletes,
    Replaces,
    OverwritesHandMadeChange,
    DeletesData,
    RemakesLostData,
    Irreversible,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: ResourceId,
    pub kind: String,
    pub action: Action,
    pub physical_id: Option<String>,
    pub fields: Vec<Difference>,
    pub because: Option<String>,
    pub undo_cannot_restore: Option<String>,
    pub risks: Vec<Risk>,
}

impl Change {
    pub(crate) fn new(
        id: &ResourceId,
        kind: &str,
        action: Action,
        record: Option<&Record>,
    ) -> Self {
        Self {
            id: id.clone(),
            kind: kind.to_owned(),
            action,
            physical_id: record.and_then(|record| record.physical_id.clone()),
            fields: Vec::new(),
            because: None,
            undo_cannot_restore: None,
            risks: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub deployment: Deployment,
    pub changes: Vec<Change>,
    /// The resources to bring to their target.
    pub converge: BTreeSet<ResourceId>,
    /// Those of them that may be created.
    pub create: BTreeSet<ResourceId>,
    /// For a new record, the old ones whose name or addresses it takes.
    pub clashes: BTreeMap<RecordKey, BTreeSet<RecordKey>>,
    /// What is deleted before the commit: the old side of each clash, and all that blocks it.
    pub delete_first: BTreeSet<RecordKey>,
    /// Doomed things that have no record yet.
    pub strays: Vec<Record>,
    /// Doomed records are dropped, and their resources left alone.
    pub forgets: bool,
    pub notes: Vec<String>,
}
