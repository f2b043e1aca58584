//! The one graph that every input format becomes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fields, Position, ResourceId, Settings, value};

pub const MOST_RESOURCES: usize = 5000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub kind: String,
    pub region: String,
    pub fields: Fields,
    /// Resources that must exist first although no field refers to them.
    pub after: BTreeSet<ResourceId>,
}

impl Resource {
    /// Each resource that this one depends on, with the field that refers to it, if one does.
    pub fn dependencies(&self) -> impl Iterator<Item = (ResourceId, Option<&str>)> {
        let referred = self.fields.iter().flat_map(|(field, value)| {
            value::references(value).into_iter().map(|id| (id, Some(field.as_str())))
        });
        referred.chain(self.after.iter().map(|id| (id.clone(), None)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub resources: BTreeMap<ResourceId, Resource>,
    pub outputs: BTreeMap<String, Value>,
}

impl Graph {
    /// Every id, after all that it depends on.
    pub fn order(&self) -> Result<Vec<&ResourceId>, String> {
        let ids: Vec<_> = self.resources.keys().collect();
        let mut waits = Vec::with_capacity(ids.len());
        for (id, resource) in &self.resources {
            let find = |(other, _): (ResourceId, _)| {
                ids.binary_search(&&other)
                    .map_err(|_| format!("{id} refers to {other}, which is not declared"))
            };
            waits.push(resource.dependencies().map(find).collect::<Result<Vec<_>, _>>()?);
        }
        let (order, circular) = sort_topologically(&waits);
        if circular.is_empty() {
            return Ok(order.into_iter().map(|index| ids[index]).collect());
        }
        let names: Vec<_> = circular.into_iter().map(|index| ids[index].as_str()).collect();
        Err(format!("these resources wait for each other: {}", names.join(", ")))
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
    /// The file asks for a plan and nothing else.
    pub plan_only: bool,
    pub source: Option<Source>,
    pub companions: Vec<Source>,
    /// Where `<id>` and `<id>.<field>` were written, for errors found while planning.
    pub origins: BTreeMap<String, Position>,
}

impl Blueprint {
    pub fn settings(&self) -> Settings {
        self.settings.clone().unwrap_or_default()
    }
}
