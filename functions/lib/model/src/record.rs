//! What we have recorded about one physical resource, and what the cloud says about it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diff::{self, Difference};
use crate::names::fingerprint;
use crate::schema::Data;
use crate::{
    Fields, Handling, Identity, Outputs, RecordKey, ResourceId, RunId, Schema, Tags, Timestamp,
    Verb,
};

/// The tag that names a resource's stack.
pub const STACK_TAG: &str = "stackdrop:stack";
/// The tag that holds a resource's token.
pub const TOKEN_TAG: &str = "stackdrop:token";
/// The output that tells a resource from an earlier one of the same name.
pub const UNIQUE_ID: &str = "uniqueId";
/// How long the cloud's reads may lag its writes before we believe them.
pub const SETTLING: Duration = Duration::from_secs(60);
/// Keeps a record small, however many tags change.
const MOST_OVERWRITTEN: usize = 200;

/// How far a resource has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// We mean to create it, and have no id.
    #[default]
    Intended,
    /// It has an id, but the later calls of its create may be outstanding.
    Created,
    /// Every call has been made, and the cloud is still working.
    Configured,
    Ready,
}

/// What a run found before it changed a resource. Other fields were as the revision declares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BeforeImage {
    pub run: RunId,
    pub hand_made: Fields,
}

/// The records that a resource depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    pub needs: BTreeSet<RecordKey>,
    /// Those of `needs` that the cloud refuses to delete while this resource exists.
    pub blocks: BTreeSet<RecordKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub key: RecordKey,
    pub id: ResourceId,
    pub kind: String,
    pub region: String,
    /// The client token and ownership tag: the same for each retry, new for each re-creation.
    pub token: String,
    /// `None` for a stray: something found, which no run made.
    pub made_by: Option<RunId>,
    pub stage: Stage,
    pub physical_id: Option<String>,
    pub outputs: Outputs,
    pub links: Links,
    /// The declared fields as last applied, resolved and canonical.
    pub applied: Fields,
    /// The target of an update that may have been applied in part.
    pub attempted: Option<Fields>,
    pub before: Option<BeforeImage>,
    /// The latest moment at which a create with an unknown result may have taken effect.
    pub create_sent: Option<Timestamp>,
    /// The same for a delete, whether its result is unknown or it was accepted.
    pub delete_sent: Option<Timestamp>,
    pub created_at: Option<Timestamp>,
    /// The values that recent updates overwrote, which a stale read still shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overwritten: Vec<Overwritten>,
    pub ghost: Option<Ghost>,
    /// As last applied, so that a resource which has left its file is still handled as it said.
    #[serde(default, skip_serializing_if = "Handling::is_default")]
    pub handling: Handling,
    /// It existed before the run in `made_by` took it over.
    #[serde(default)]
    pub adopted: bool,
    /// Its create failed, so it holds no data and is of no use.
    #[serde(default)]
    pub stillborn: bool,
    /// The fields in which the last read differed from `applied`, such as those that the cloud chose.
    #[serde(default)]
    pub seen: Fields,
}

/// A value that an update replaced. Only its hash is kept, since a value can be large.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overwritten {
    pub at: Timestamp,
    pub field: String,
    pub hash: String,
}

impl Overwritten {
    pub fn new(at: Timestamp, field: &str, value: &Value) -> Self {
        Self { at, field: field.to_owned(), hash: fingerprint(value, 12) }
    }
}

/// Marks the record of a create that seemed not to happen. Whatever turns up for it is a twin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ghost {
    pub of: RecordKey,
    /// When we look for the last time.
    pub until: Timestamp,
}

impl Record {
    pub fn output(&self, name: &str) -> Option<String> {
        match name {
            "id" => self.physical_id.clone(),
            _ => self.outputs.get(name).cloned(),
        }
    }

    /// Two records that share one of these stand for one resource.
    pub fn identities(&self, account: &str) -> Vec<String> {
        let Some(physical_id) = &self.physical_id else { return Vec::new() };
        identities(&self.kind, account, &self.region, physical_id, &self.outputs)
    }

    /// Whether it is this stack's, and not only looked at.
    pub fn is_owned(&self) -> bool {
        !(self.adopted && self.handling.only_observes())
    }

    pub fn data(&self, schema: &Schema) -> Data {
        if self.stillborn { Data::None } else { data_in(schema, &self.applied, &self.handling) }
    }

    /// For a child, the physical id of what it is inside.
    pub fn parent_id(&self, schema: &Schema) -> Option<&str> {
        self.applied.get(schema.parent?)?.as_str()
    }

    pub fn holds_data(&self, schema: &Schema) -> bool {
        self.data(schema) != Data::None
    }

    /// Whether it only carries a change to something that the stack was given, and goes with its run.
    pub fn is_an_amendment(&self) -> bool {
        self.adopted && self.handling.disposable
    }

    /// Whether we have only looked at it so far, so that `applied` was never sent.
    pub fn is_only_observed(&self) -> bool {
        self.adopted && !self.handling.allows(Verb::Update)
    }

    /// False only while every create has plainly failed.
    pub fn may_exist(&self) -> bool {
        self.physical_id.is_some() || self.create_sent.is_some() || self.ghost.is_some()
    }

    /// Whether no call on this resource is outstanding or in doubt.
    pub fn is_settled(&self) -> bool {
        self.stage == Stage::Ready && self.attempted.is_none() && self.delete_sent.is_none()
    }

    /// Whether it is so new that a read may still miss it.
    pub fn may_be_unseen(&self, now: Timestamp) -> bool {
        self.created_at.max(self.create_sent).is_some_and(|at| now < at + SETTLING)
    }

    /// Notes what an update is about to replace. The read may itself have been stale, so what was
    /// last applied counts too.
    pub fn overwrite(&mut self, differences: &[Difference], at: Timestamp, now: Timestamp) {
        self.overwritten.retain(|past| now < past.at + SETTLING);
        for Difference { field, before, after } in differences {
            for value in [before, diff::get(&self.applied, field)] {
                let past = Overwritten::new(at, field, value);
                if value != after && !self.overwritten.contains(&past) {
                    self.overwritten.push(past);
                }
            }
        }
        self.overwritten.drain(..self.overwritten.len().saturating_sub(MOST_OVERWRITTEN));
    }

    /// Whether a read that gives this value may only be lagging behind an update of ours.
    pub fn may_be_stale(&self, field: &str, value: &Value, now: Timestamp) -> bool {
        self.overwritten.iter().any(|past| {
            now < past.at + SETTLING && *past == Overwritten::new(past.at, field, value)
        })
    }

    /// Whether `observed` is the resource that this record stands for.
    pub fn owns(&self, observed: &Observed, identity: Identity) -> bool {
        let same_resource = self.physical_id.as_ref() == Some(&observed.physical_id)
            && self.outputs.get(UNIQUE_ID) == observed.outputs.get(UNIQUE_ID);
        // With no unique id, only its tag tells our resource from a later one of the same name.
        let is_a_namesake = identity == Identity::Name
            && !self.outputs.contains_key(UNIQUE_ID)
            && !self.token.is_empty()
            && observed.tag(TOKEN_TAG).is_some();
        matches!(identity, Identity::Child | Identity::Shared)
            || observed.tag(TOKEN_TAG) == Some(&self.token)
            || (same_resource && !is_a_namesake)
    }

    /// The id, kind and physical id, for messages.
    pub fn describe(&self) -> String {
        match &self.physical_id {
            Some(physical_id) => format!("{} ({} {physical_id})", self.id, self.kind),
            None => format!("{} ({})", self.id, self.kind),
        }
    }
}

pub fn data_in(schema: &Schema, fields: &Fields, handling: &Handling) -> Data {
    let is_flagged = schema.data_if.is_none_or(|flag| diff::get(fields, flag) == true);
    if is_flagged && !handling.disposable { schema.data } else { Data::None }
}

/// A physical id can be spelt in several ways, so the ARN that the cloud gave counts too.
pub fn identities(
    kind: &str,
    account: &str,
    region: &str,
    physical_id: &str,
    outputs: &Outputs,
) -> Vec<String> {
    let by_arn = outputs.get("arn").map(|arn| format!("{kind} {arn}"));
    by_arn.into_iter().chain([format!("{kind} {account} {region} {physical_id}")]).collect()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Ready,
    /// Says what it is waiting for.
    Pending(String),
    /// It will never be ready, for the cloud's reason given.
    Failed(String),
    Deleting,
}

/// One resource, as the cloud reports it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    pub physical_id: String,
    /// Canonical, without `tags`. A field that is left out cannot be seen yet.
    pub fields: Fields,
    /// `None` if they were not read, as only a resource that is pending may say.
    pub tags: Option<Tags>,
    pub outputs: Outputs,
    pub condition: Condition,
    /// What is inside it, with kinds: a group's rules, a table's routes, a role's policies.
    pub children: Vec<(&'static str, Observed)>,
    /// What has been added to it that its manifest has no say in, with a description of each. It is only reported.
    pub additions: Vec<(String, String)>,
}

impl Observed {
    pub fn tag(&self, key: &str) -> Option<&String> {
        self.tags.as_ref()?.get(key)
    }
}

/// The result of looking for a recorded resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Sighting {
    Found(Box<Observed>),
    Missing,
    /// The read failed, for this reason. That is neither "in sync" nor "deleted".
    Unknown(String),
}
