//! A run that nobody reviewed does no harm: what would lose data or lower its protection stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Planner, Purpose};
use crate::diff::{self, Difference};
use crate::plan::{Bindings, Plan};
use crate::schema::Paths;
use crate::status::Finding;
use crate::value::{references, renamed, text};
use crate::{Blueprint, Fields, Record, RecordKey, Resource, ResourceId, Sighting};

/// A change that an unreviewed run may not make.
pub(super) struct Harm<'a> {
    pub id: ResourceId,
    pub record: &'a Record,
    pub live: Fields,
    pub difference: Difference,
    /// Completes "since changing it would".
    pub effect: &'static str,
    /// Other fields that stay with it.
    pub with: Paths,
    pub is_hand_made: bool,
}

/// The target, edited so that it does no harm.
pub(super) struct Holds {
    pub target: Blueprint,
    /// Records that must not be replaced, since data depends on them.
    pub pinned: BTreeSet<RecordKey>,
    /// How often each field has been held.
    tries: BTreeMap<(ResourceId, String), u32>,
    notes: Vec<String>,
    drift: Vec<Finding>,
}

impl Holds {
    pub fn new(target: &Blueprint) -> Self {
        Self {
            target: target.clone(),
            pinned: BTreeSet::new(),
            tries: BTreeMap::new(),
            notes: Vec::new(),
            drift: Vec::new(),
        }
    }

    pub fn avoid(
        &mut self,
        planner: &Planner,
        bindings: &Bindings,
        harms: Vec<Harm>,
    ) -> Result<(), String> {
        for harm in harms {
            let Harm { id, difference: Difference { field, before, after }, effect, .. } = &harm;
            let tries = self.tries.entry((id.clone(), field.clone())).or_default();
            *tries += 1;
            let tries = *tries;
            if tries > 2 {
                return Err(format!(
                    "{id}: changing {field} would {effect}, and it cannot be left as it is; upload the file instead"
                ));
            }
            if tries == 1 {
                let value = crate::diagnostic::shorten(&text(before), 100);
                self.notes.push(format!("{id}: {field} stays {value}, since changing it would {effect}. An upload can do that, after approval"));
                if harm.is_hand_made {
                    self.drift.push(Finding::new(id, field, after, before));
                }
            }
            // A reference keeps the order of deletes, so the bare value is the second choice.
            if tries > 1 || !self.keep_reference(planner, bindings, &harm) {
                let Some(resource) = self.target.graph.resources.get_mut(id) else { continue };
                for path in harm.with.iter().copied().chain([field.as_str()]) {
                    diff::set(&mut resource.fields, path, diff::get(&harm.live, path).clone());
                }
            }
        }
        Ok(())
    }

    /// Keeps a field that cannot change in place as the revision in force has it, with what it refers to.
    fn keep_reference(&mut self, planner: &Planner, bindings: &Bindings, harm: &Harm) -> bool {
        let is_fixed = |schema| harm.difference.forces_replacement(schema);
        if harm.is_hand_made || !planner.catalog.get(&harm.record.kind).is_ok_and(is_fixed) {
            return false;
        }
        let Some(declared) = planner.declared(harm.record) else { return false };
        let value = diff::get(&declared.fields, &harm.difference.field);
        let exists = |id: &ResourceId| {
            let key = planner.current.bindings.get(id);
            key.is_some_and(|key| planner.survey.has_found(key))
        };
        let referred = references(value);
        if referred.is_empty() || !referred.iter().all(exists) {
            return false;
        }
        let value = self.carry(planner, bindings, value);
        if let Some(resource) = self.target.graph.resources.get_mut(&harm.id) {
            diff::set(&mut resource.fields, &harm.difference.field, value);
        }
        true
    }

    /// Brings what a value of the revision in force refers to into the target, and pins it. Returns
    /// the value with the target's ids, since a rollback reverses renames.
    fn carry(&mut self, planner: &Planner, bindings: &Bindings, value: &Value) -> Value {
        let in_target = |id: ResourceId| {
            let key = planner.current.bindings.get(&id);
            bindings.iter().find(|(_, bound)| Some(*bound) == key).map_or(id, |(id, _)| id.clone())
        };
        for id in references(value) {
            self.pinned.extend(planner.current.bindings.get(&id).cloned());
            let name = in_target(id.clone());
            if self.target.graph.resources.contains_key(&name) {
                continue;
            }
            let Some(resource) = planner.current.blueprint.graph.resources.get(&id) else {
                continue;
            };
            let fields = self.carry(planner, bindings, &resource.fields.clone().into());
            let resource = Resource {
                fields: crate::value::to_fields(fields),
                after: BTreeSet::new(),
                mentions: BTreeSet::new(),
                ..resource.clone()
            };
            self.notes.push(format!("{name} stays, since data depends on it"));
            self.target.graph.resources.insert(name, resource);
        }
        renamed(value, &in_target)
    }

    /// A rollback's revision records the values left. A repair makes none, so they are still drift.
    pub fn finish(self, planner: &Planner, asked: Blueprint, plan: &mut Plan) {
        plan.notes.extend(self.notes);
        if planner.purpose != Purpose::Repair {
            return;
        }
        let held = BTreeSet::from_iter(self.tries.into_keys().map(|(id, _)| id));
        for (id, resource) in asked.graph.resources.into_iter().filter(|(id, _)| held.contains(id))
        {
            let left = plan.deployment.blueprint.graph.resources.insert(id.clone(), resource);
            plan.left.extend(left.map(|left| (id, left)));
        }
        plan.remaining_drift.extend(self.drift);
        for (id, key) in &plan.deployment.bindings {
            if let Sighting::Found(observed) = planner.sighting(key) {
                let findings = Finding::of_additions(id, observed);
                plan.notes.extend(findings.iter().map(|found| {
                    format!(
                        "{id}: {} stays, since the file has no say in it. Remove it by hand",
                        found.field
                    )
                }));
                plan.remaining_drift.extend(findings);
            }
        }
    }
}
