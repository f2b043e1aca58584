//! A plan: the changes that a request needs, and what is deployed once it commits.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::diff::Difference;
use crate::pass::{Reach, Target};
use crate::record::Links;
use crate::schema::covers;
use crate::status::Finding;
use crate::{Blueprint, Fields, Record, RecordKey, Resource, ResourceId, Schema};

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
    /// Those of `doomed` whose records go while their resources stay.
    #[serde(default)]
    pub released: BTreeSet<RecordKey>,
    /// Unrecorded children that are no drift: they came with an adopted parent, or were released.
    #[serde(default)]
    pub tolerated: BTreeSet<(String, String)>,
    /// What each adopted resource had where its file says nothing.
    #[serde(default)]
    pub inherited: BTreeMap<RecordKey, Fields>,
    /// The physical id of each resource that was released, until its id is used again.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub forgotten: BTreeMap<ResourceId, String>,
    /// The templates of which an earlier version passes a role that needed approval.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub passed_roles: BTreeSet<RecordKey>,
}

impl Deployment {
    pub fn tolerates(&self, stray: &Record) -> bool {
        stray
            .physical_id
            .clone()
            .is_some_and(|id| self.tolerated.contains(&(stray.kind.clone(), id)))
    }
}

/// The keys of some records, and of all that they reach by one sort of link.
pub fn with_all_they<'a>(
    reach: fn(&Links) -> &BTreeSet<RecordKey>,
    first: impl IntoIterator<Item = &'a Record>,
    records: &'a Records,
) -> BTreeSet<RecordKey> {
    let (mut pending, mut found) = (Vec::from_iter(first), BTreeSet::new());
    while let Some(record) = pending.pop() {
        if found.insert(record.key.clone()) {
            pending.extend(reach(&record.links).iter().filter_map(|key| records.get(key)));
        }
    }
    found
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
    Adopt,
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
    /// It terminates a host that its own manifest replaces or removes.
    DeletesDisks,
    DeletesData,
    /// The resource stays, and some of its data goes. The change's `loses` says how.
    LosesData,
    /// The change's `lowers` says which.
    LowersProtection,
    /// It sets a password in place of one that we never knew.
    ReplacesPassword,
    RemakesLostData,
    Irreversible,
    /// The change gives its reason.
    Duplicates,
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
    /// The safeguards that it lowers, by their fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lowers: Vec<String>,
    /// The fields by which it loses data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loses: Vec<String>,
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
            lowers: Vec::new(),
            loses: Vec::new(),
        }
    }
}

/// Work on a record that no resource of the blueprint stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errand {
    pub key: RecordKey,
    pub id: ResourceId,
    pub kind: String,
    pub region: String,
    pub target: Target,
}

impl Errand {
    /// Changes some of a record's fields, and leaves the rest as they are found.
    pub fn amending(record: &Record, fields: Fields) -> Self {
        let target = Target {
            fields,
            links: record.links.clone(),
            handling: record.handling.clone(),
            reach: Reach::Part,
            ..Target::default()
        };
        Self::on(record, target)
    }

    pub fn on(record: &Record, target: Target) -> Self {
        let Record { key, id, kind, region, .. } = record.clone();
        Self { key, id, kind, region, target }
    }
}

/// How the users of what is deleted first get out of its way, and so need not go with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Detour {
    /// Copies under other names. They are deleted after the commit.
    pub stand_ins: Vec<Errand>,
    /// Each user, pointed at the stand-ins, or detached from what has none.
    pub moves: Vec<Errand>,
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
    /// The first records of the resources that it takes over.
    #[serde(default)]
    pub adopted: Records,
    #[serde(default)]
    pub detour: Detour,
    #[serde(default)]
    pub errands: Vec<Errand>,
    /// Fields that are sent although they stay the same, since what they name has changed.
    #[serde(default)]
    pub resend: BTreeMap<ResourceId, BTreeSet<String>>,
    /// For a repair, the resources that it cannot put wholly right, as it leaves them.
    #[serde(default)]
    pub left: BTreeMap<ResourceId, Resource>,
    /// For a repair, the drift that is still there afterwards.
    #[serde(default)]
    pub remaining_drift: Vec<Finding>,
    pub notes: Vec<String>,
}
