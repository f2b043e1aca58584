//! The planner: a pure function from a target, the records and the live state to a plan.
//!
//! Guarantees: equal inputs give an equal plan, and planning again after the run gives no change.

mod clashes;
mod detours;
mod fit;
mod holding;
mod inherited;
mod matching;
mod passwords;
mod removals;
mod renames;

use std::collections::{BTreeMap, BTreeSet};

use self::clashes::Obstacles;
use self::holding::Holds;
use crate::names::fingerprint;
use crate::plan::{Bindings, Deployment, Plan, Records};
use crate::written::Addresses;
use crate::{
    Blueprint, Catalog, Diagnostic, Fields, Record, RecordKey, Resource, ResourceId, RunId,
    Sighting, diff,
};

/// Why a plan is wanted, which decides what happens to data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose<'a> {
    Upload,
    /// Holds the old revision's bindings, so that a rename made since is reversed.
    Rollback(&'a Bindings),
    Repair,
    Destroy {
        keep_data: bool,
    },
    Forget,
}

/// What one read of a whole stack found.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub sightings: BTreeMap<RecordKey, Sighting>,
    /// Things that no record stands for, such as a rule added by hand.
    pub strays: Vec<Record>,
    /// The record of each resource that a file's external name finds.
    pub claimed: Bindings,
    /// Those of them that are new to the stack.
    pub adopted: BTreeSet<RecordKey>,
    /// For a resource that is to be created, what exists already and seems to be the same one.
    pub lookalikes: BTreeMap<ResourceId, String>,
}

impl Survey {
    pub fn has_found(&self, key: &RecordKey) -> bool {
        matches!(self.sightings.get(key), Some(Sighting::Found(_)))
    }
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub catalog: &'a Catalog,
    pub purpose: Purpose<'a>,
    pub run: &'a RunId,
    pub current: &'a Deployment,
    pub records: &'a Records,
    pub survey: &'a Survey,
}

impl Planner<'_> {
    pub fn plan(&self, target: &Blueprint) -> Result<Plan, Vec<Diagnostic>> {
        let refuse = |message| vec![Diagnostic::new(message)];
        let bindings = self.bindings(target).map_err(refuse)?;
        let mut target = target.clone();
        passwords::keep_those_in_use(self, &mut target, &bindings);
        Addresses::new(self.catalog, &target, &bindings, self.records).link(&mut target);
        target.graph.check_limits().map_err(refuse)?;

        // Each round learns of something that must stay as it is, or must be replaced to make room
        // for another. Neither is ever taken back, and a round that learns nothing new is the last.
        let (mut holds, mut evicted) = (Holds::new(&target), BTreeSet::new());
        loop {
            let matched = matching::match_resources(self, &holds, &bindings, &evicted)?;
            if !matched.harms.is_empty() {
                holds.avoid(self, &bindings, matched.harms).map_err(refuse)?;
                continue;
            }
            let mut plan = matched.plan;
            removals::add_removals(self, &mut plan)?;
            let Obstacles { in_use, needed_by_data } =
                clashes::resolve_clashes(self, &mut plan, &matched.wanted).map_err(refuse)?;
            if in_use.is_empty() && needed_by_data.is_empty() {
                passwords::add_amendments(self, &mut plan);
                holds.finish(self, target, &mut plan);
                return Ok(plan);
            }
            let known = evicted.len() + holds.pinned.len();
            let stuck = in_use.iter().chain(&needed_by_data).next().cloned().unwrap_or_default();
            evicted.extend(in_use);
            holds.pinned.extend(needed_by_data);
            if evicted.len() + holds.pinned.len() == known {
                let stuck = self.records[&stuck].describe();
                return Err(refuse(format!(
                    "{stuck} is in the way of a new resource, and can be neither moved nor replaced; choose another name or range"
                )));
            }
        }
    }

    /// The record that each of the target's ids has now.
    pub fn bindings(&self, target: &Blueprint) -> Result<Bindings, String> {
        renames::inherited_bindings(self, target)
    }

    /// The key of the record that a run gives to a resource.
    pub fn key_in(run: &RunId, id: &ResourceId) -> RecordKey {
        format!("{id}#{}", fingerprint(run, 8)).into()
    }

    pub(crate) fn sighting(&self, key: &RecordKey) -> &Sighting {
        self.survey.sightings.get(key).unwrap_or(&Sighting::Missing)
    }

    /// A record's fields as the survey read them.
    fn live(&self, record: &Record, ignore_tags: &[String]) -> Option<Fields> {
        let Sighting::Found(observed) = self.sighting(&record.key) else { return None };
        let schema = self.catalog.get(&record.kind).ok()?;
        Some(diff::live_fields(schema, observed, &record.applied, ignore_tags))
    }

    /// Nobody has read the plan of a rollback, an alarm or a repair, so it may do no harm.
    fn is_unreviewed(&self) -> bool {
        matches!(self.purpose, Purpose::Rollback(_) | Purpose::Repair)
    }

    /// What the revision in force declares for a record.
    fn declared(&self, record: &Record) -> Option<&Resource> {
        let is_bound = self.current.bindings.get(&record.id) == Some(&record.key);
        self.current.blueprint.graph.resources.get(&record.id).filter(|_| is_bound)
    }
}
