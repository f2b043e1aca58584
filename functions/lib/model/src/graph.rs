//! The one graph that every input format becomes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::written::Mention;
use crate::{
    Diagnostic, Fields, Handling, Position, RecordKey, ResourceId, SecretRef, Settings, StackName,
    Tags, value,
};

pub const MOST_RESOURCES: usize = 5000;
/// Of one resource to another, in a whole stack.
pub const MOST_REFERENCES: usize = 50_000;
/// A record lists them, and must fit the table's 400 KB.
pub const MOST_DEPENDENCIES: usize = 500;

pub fn too_many_references() -> String {
    format!(
        "a stack may hold at most {MOST_REFERENCES} references between its resources; split it, or narrow its selectors"
    )
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub kind: String,
    pub region: String,
    pub fields: Fields,
    /// Resources that must exist first although no field refers to them.
    pub after: BTreeSet<ResourceId>,
    /// Resources whose id, ARN or URL its fields hold as plain text. The planner finds them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub mentions: BTreeSet<Mention>,
    #[serde(default, skip_serializing_if = "Handling::is_default")]
    pub handling: Handling,
}

/// A Crossplane manifest. Most stand for the one resource that has their id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub kind: String,
    pub labels: Tags,
    /// The resources that it became, if it is not one itself.
    pub parts: Vec<ResourceId>,
    /// What such a manifest says, for the status.
    pub fields: Fields,
}

impl Resource {
    /// Each resource that this one depends on, with the field that refers to it, if one does.
    pub fn dependencies(&self) -> impl Iterator<Item = (ResourceId, Option<&str>)> {
        let referred = self.fields.iter().flat_map(|(field, value)| {
            value::references(value).into_iter().map(|id| (id, Some(field.as_str())))
        });
        let mentioned = self.mentions.iter().map(|mention| {
            (mention.of.clone(), mention.is_whole.then_some(mention.field.as_str()))
        });
        referred.chain(mentioned).chain(self.after.iter().map(|id| (id.clone(), None)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub resources: BTreeMap<ResourceId, Resource>,
    pub outputs: BTreeMap<String, Value>,
    #[serde(default)]
    pub objects: BTreeMap<ResourceId, Object>,
}

/// Why a graph has no order, and a resource to blame.
#[derive(Debug)]
pub struct Disorder {
    pub id: ResourceId,
    pub message: String,
}

impl Graph {
    /// An id, less the kind that a manifest's starts with.
    pub fn short_name<'a>(&self, id: &'a ResourceId) -> &'a str {
        id.as_str()
            .split_once('/')
            .filter(|_| !self.objects.is_empty())
            .map_or(id.as_str(), |(_, name)| name)
    }

    /// Refuses a graph that passes a stated limit.
    pub fn check_limits(&self) -> Result<(), String> {
        if self.resources.len() > MOST_RESOURCES {
            return Err(format!("a stack may hold at most {MOST_RESOURCES} resources"));
        }
        let mut total = 0;
        for (id, resource) in &self.resources {
            let count = resource.dependencies().count();
            total += count;
            if total > MOST_REFERENCES {
                return Err(too_many_references());
            }
            let distinct =
                || BTreeSet::from_iter(resource.dependencies().map(|(other, _)| other)).len();
            if count > MOST_DEPENDENCIES && distinct() > MOST_DEPENDENCIES {
                return Err(format!(
                    "{id} depends on more than {MOST_DEPENDENCIES} resources, which is the limit"
                ));
            }
        }
        Ok(())
    }

    /// Every id, after all that it depends on.
    pub fn order(&self) -> Result<Vec<&ResourceId>, Disorder> {
        let ids: Vec<_> = self.resources.keys().collect();
        let mut waits = Vec::with_capacity(ids.len());
        for (id, resource) in &self.resources {
            let find = |(other, _): (ResourceId, _)| {
                ids.binary_search(&&other).map_err(|_| Disorder {
                    id: id.clone(),
                    message: format!("{id} refers to {other}, which is not declared"),
                })
            };
            waits.push(resource.dependencies().map(find).collect::<Result<Vec<_>, _>>()?);
        }
        let (order, held_up) = sort_topologically(&waits);
        if held_up.is_empty() {
            return Ok(order.into_iter().map(|index| ids[index]).collect());
        }
        let cycle: Vec<_> = cycle_among(&waits, &held_up).iter().map(|&index| ids[index]).collect();
        let names: Vec<_> = cycle.iter().chain(cycle.first()).map(|id| id.as_str()).collect();
        Err(Disorder {
            id: cycle[0].clone(),
            message: format!("these resources form a cycle: {}", names.join(" -> ")),
        })
    }
}

/// Orders nodes after those that they wait for. Also returns those that a cycle holds up.
pub(crate) fn sort_topologically(waits: &[Vec<usize>]) -> (Vec<usize>, Vec<usize>) {
    let mut unmet: Vec<usize> = waits.iter().map(Vec::len).collect();
    let mut followers = vec![Vec::new(); waits.len()];
    for (node, earlier) in waits.iter().enumerate() {
        earlier.iter().for_each(|&earlier| followers[earlier].push(node));
    }
    let mut order: Vec<usize> = (0..waits.len()).filter(|&node| unmet[node] == 0).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        next += 1;
        for &follower in &followers[node] {
            unmet[follower] -= 1;
            if unmet[follower] == 0 {
                order.push(follower);
            }
        }
    }
    (order, (0..waits.len()).filter(|&node| unmet[node] > 0).collect())
}

/// One of the cycles that hold up some nodes, each node waiting for the next.
pub(crate) fn cycle_among(waits: &[Vec<usize>], held_up: &[usize]) -> Vec<usize> {
    let onward = |&node: &usize| {
        waits[node].iter().copied().find(|earlier| held_up.binary_search(earlier).is_ok())
    };
    // After this many moves the walk is on a cycle.
    let mut walk = std::iter::successors(held_up.first().copied(), onward).skip(held_up.len());
    let start = walk.next();
    start.into_iter().chain(walk.take_while(|&node| Some(node) != start)).collect()
}

/// One version of an object in the upload bucket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub key: String,
    pub version: String,
}

/// Something that is handed to a stack outside any run, such as a secret. Only destroy removes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Belonging {
    pub id: ResourceId,
    pub kind: String,
    pub region: String,
    pub physical_id: String,
}

/// A change to something that the stack has been given, such as a secret's new value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub of: Belonging,
    pub before: Fields,
    pub after: Fields,
}

/// An output of another stack's resource, as it was when the file was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Loan {
    pub stack: StackName,
    pub key: RecordKey,
    pub output: String,
    pub value: String,
}

/// Lookups, such as an image id, that later revisions reuse.
pub type Pins = BTreeMap<String, String>;

/// Everything that a file says, once it has been read and its lookups made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blueprint {
    pub graph: Graph,
    /// `None` when the file has no Settings document.
    pub settings: Option<Settings>,
    pub pins: Pins,
    pub notes: Vec<String>,
    pub belongings: Vec<Belonging>,
    /// The file asks for a plan and Terraform files, and nothing else.
    pub plan_only: bool,
    /// The Google Cloud Storage bucket for an export's state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_bucket: Option<String>,
    pub source: Option<Source>,
    pub companions: Vec<Source>,
    /// Where `<id>` and `<id>.<field>` were written, for errors found while planning.
    pub origins: BTreeMap<String, Position>,
    /// The records of other stacks whose outputs the graph holds.
    #[serde(default)]
    pub borrowed: BTreeMap<StackName, BTreeSet<RecordKey>>,
    /// The values taken from them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub loans: BTreeSet<Loan>,
    /// What came with the upload, and takes effect with its run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<Amendment>,
    /// The AWS account that it was read for.
    #[serde(default)]
    pub account: String,
    /// The outputs that are secret, and the names of their secrets.
    #[serde(default)]
    pub secret_outputs: BTreeMap<String, SecretRef>,
}

impl Blueprint {
    /// An error about a resource, placed at one of its fields if we know where that is.
    pub fn blame(&self, id: &ResourceId, field: &str, message: &str) -> Diagnostic {
        let at = self.origins.get(&format!("{id}.{field}")).or(self.origins.get(id.as_str()));
        Diagnostic { message: format!("{id}: {message}"), at: at.copied() }
    }

    pub fn settings(&self) -> Settings {
        self.settings.clone().unwrap_or_default()
    }
}
