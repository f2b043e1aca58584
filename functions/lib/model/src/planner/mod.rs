//! The planner: a pure function from a target, the records and the live state to a plan.
//!
//! Guarantees: equal inputs give an equal plan, and planning again after the run gives no change.

mod clashes;
mod inherited;
mod matching;
mod removals;
mod renames;

use std::collections::{BTreeMap, BTreeSet};

use crate::names::fingerprint;
use crate::plan::{Bindings, Deployment, Plan, Records};
use crate::{Blueprint, Catalog, Diagnostic, Record, RecordKey, ResourceId, RunId, Sighting};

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
    /// For a resource that is to be created, a live one that Crossplane made from the same manifest.
    pub lookalikes: BTreeMap<ResourceId, String>,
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
        // A resource that must go first can force others to be replaced, and they may clash in turn.
        let mut evicted = BTreeSet::new();
        loop {
            let (mut plan, wanted) = matching::match_resources(self, target, &evicted)?;
            removals::add_removals(self, &mut plan)
                .map_err(|error| vec![Diagnostic::new(error)])?;
            let blockers = clashes::resolve(self, &mut plan, &wanted)?;
            if blockers.is_empty() {
                return Ok(plan);
            }
            evicted.extend(blockers);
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

    fn sighting(&self, key: &RecordKey) -> &Sighting {
        self.survey.sightings.get(key).unwrap_or(&Sighting::Missing)
    }
}
