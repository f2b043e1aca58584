//! Gets the users of a resource out of its way, so that it can be deleted first and they need not be.
//!
//! A user is pointed at a stand-in: a copy under another name, with copies of its children. Where
//! there can be none, as for a range of addresses, the resource is taken out of the user's list.
//! Either way, the user's own task then points it at the new resource.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Planner;
use crate::names::fingerprint;
use crate::pass::Target;
use crate::plan::{Action, Bindings, Change, Detour, Errand, links};
use crate::schema::covers;
use crate::value::{items, references};
use crate::{Fields, Handling, Identity, Record, RecordKey, Resource, ResourceId, Schema, Verb};

pub(super) struct Detours<'a> {
    planner: &'a Planner<'a>,
    /// What is deleted first.
    going: &'a BTreeSet<RecordKey>,
}

/// A record, with what the revision in force says of it. Its references tell which field holds what.
#[derive(Clone, Copy)]
struct Declared<'a> {
    record: &'a Record,
    resource: &'a Resource,
    schema: &'a Schema,
}

fn stand_in_id(record: &Record) -> ResourceId {
    format!("{} (stand-in)", record.id).into()
}

impl<'a> Detours<'a> {
    pub fn new(planner: &'a Planner, going: &'a BTreeSet<RecordKey>) -> Self {
        Self { planner, going }
    }

    fn declared(&self, record: &'a Record) -> Option<Declared<'a>> {
        let (resource, schema) =
            (self.planner.declared(record)?, self.planner.catalog.get(&record.kind).ok()?);
        Some(Declared { record, resource, schema })
    }

    /// The record behind an id of the revision in force, if it is going.
    fn going(&self, id: &ResourceId) -> Option<&'a Record> {
        let key = self.planner.current.bindings.get(id).filter(|key| self.going.contains(*key))?;
        self.planner.records.get(key)
    }

    /// What a value refers to that is going.
    fn going_in(&self, value: &Value) -> Vec<&'a Record> {
        references(value).iter().filter_map(|id| self.going(id)).collect()
    }

    /// What a resource names that is going, each with the field that names it.
    fn going_for(&self, resource: &'a Resource) -> Vec<(&'a Record, &'a str)> {
        resource.dependencies().filter_map(|(id, field)| Some((self.going(&id)?, field?))).collect()
    }

    fn can_be_copied(&self, declared: Declared) -> bool {
        let is_written_out =
            declared.resource.mentions.iter().any(|it| self.going(&it.of).is_some());
        let needed = declared.resource.fields.values().flat_map(|value| self.going_in(value));
        !is_written_out && needed.into_iter().all(|other| self.has_stand_in(other))
    }

    fn has_stand_in(&self, record: &'a Record) -> bool {
        self.declared(record)
            .is_some_and(|it| it.schema.stand_in.is_some() && self.can_be_copied(it))
    }

    /// The fields by which a user holds what is going, as they are while it is gone.
    fn moved_fields(&self, user: &'a Record) -> Option<Fields> {
        let Declared { resource, schema, .. } = self.declared(user)?;
        let mut fields = Fields::new();
        let mut holding = self.going_for(resource);
        holding.retain(|(_, field)| !covers(schema.loose, field));
        for (_, field) in holding {
            let value = &resource.fields[field];
            if !is_updatable(user, schema, field) || self.going_in(value).is_empty() {
                return None;
            }
            let stays =
                |item: &&Value| self.going_in(item).into_iter().all(|it| self.has_stand_in(it));
            if stays(&value) {
                fields.insert(field.to_owned(), value.clone());
                continue;
            }
            let (_, fewest) = schema.detachable.iter().find(|(list, _)| *list == field)?;
            let left = Vec::from_iter(items(value).iter().filter(stays).cloned());
            if left.len() < *fewest {
                return None;
            }
            fields.insert(field.to_owned(), left.into());
        }
        // A failed run can leave a record holding what its revision does not name.
        let named =
            BTreeSet::from_iter(self.going_for(resource).into_iter().map(|(it, _)| &it.key));
        let is_explained =
            user.links.blocks.intersection(self.going).all(|key| named.contains(key));
        (is_explained && !fields.is_empty()).then_some(fields)
    }

    pub fn can_move(&self, user: &'a Record) -> bool {
        let exists = self.planner.survey.has_found(&user.key);
        exists && self.moved_fields(user).is_some()
    }

    /// Refuses to replace a user that the cloud could re-point, if only old and new could stand together.
    pub fn check_must_go(&self, user: &'a Record) -> Result<(), String> {
        let Some(Declared { resource, schema, .. }) = self.declared(user) else { return Ok(()) };
        let holding = self.going_for(resource);
        let is_fixed = holding.iter().any(|(_, field)| covers(schema.replaces, field));
        let exists = self.planner.survey.has_found(&user.key);
        match holding.first() {
            Some((held, _)) if exists && !is_fixed && !user.handling.disposable => Err(format!(
                "{} must be deleted before its replacement can be made, and {} cannot do without it meanwhile. Give the new one another name or range, or first move {} to something else",
                held.describe(),
                user.describe(),
                user.id
            )),
            _ => Ok(()),
        }
    }

    /// The stand-ins that `users` need, with those that these need in turn, and their children.
    fn originals(&self, users: &[&'a Record]) -> BTreeMap<&'a RecordKey, Declared<'a>> {
        let moved = users.iter().filter_map(|user| self.moved_fields(user));
        let mut pending = Vec::from_iter(moved.flat_map(|fields| self.going_in(&fields.into())));
        let mut found = BTreeMap::new();
        while let Some(declared) = pending.pop().and_then(|record| self.declared(record)) {
            if found.insert(&declared.record.key, declared).is_none() {
                pending.extend(self.going_for(declared.resource).into_iter().map(|(it, _)| it));
            }
        }
        let going =
            self.going.iter().filter_map(|key| self.declared(self.planner.records.get(key)?));
        let children = Vec::from_iter(going.filter(|child| {
            let named = self.going_for(child.resource);
            child.schema.identity == Identity::Child
                && self.can_be_copied(*child)
                && !named.is_empty()
                && named.iter().all(|(it, _)| found.contains_key(&it.key))
        }));
        found.extend(children.into_iter().map(|child| (&child.record.key, child)));
        found
    }

    /// The detour for `users`, and a line of the plan for each stand-in.
    pub fn plan(&self, users: &[&'a Record]) -> (Detour, Vec<Change>) {
        let originals = self.originals(users);
        let mut bindings = self.planner.current.bindings.clone();
        for Declared { record, .. } in originals.values() {
            bindings
                .insert(record.id.clone(), Planner::key_in(self.planner.run, &stand_in_id(record)));
        }
        let inputs = |fields: &Fields| -> Bindings {
            fields
                .values()
                .flat_map(references)
                .map(|id| (id.clone(), bindings[&id].clone()))
                .collect()
        };
        let (mut detour, mut changes) = (Detour::default(), Vec::new());
        for Declared { record, resource, schema } in originals.into_values() {
            let (id, mut fields) = (stand_in_id(record), resource.fields.clone());
            let key = bindings[&record.id].clone();
            if let Some(field) = schema.stand_in {
                // Short and plain, so that every service takes it.
                let name = format!("stand-in-{}", fingerprint(&key, 12));
                fields.insert(field.to_owned(), name.into());
            }
            changes.push(Change {
                because: Some(format!(
                    "it takes the place of {} while that is replaced, and is then deleted",
                    record.id
                )),
                ..Change::new(&id, &record.kind, Action::Create, None)
            });
            let target = Target {
                inputs: inputs(&fields),
                links: links(schema, resource, &bindings),
                may_create: true,
                handling: Handling::default(),
                fields,
                ..Target::default()
            };
            detour.stand_ins.push(Errand { key, id, ..Errand::on(record, target) });
        }
        for user in users {
            let Some((declared, fields)) = self.declared(user).zip(self.moved_fields(user)) else {
                continue;
            };
            let mut errand = Errand::amending(user, fields);
            errand.target.inputs = inputs(&errand.target.fields);
            errand.target.links = links(declared.schema, declared.resource, &bindings);
            errand.target.links.needs.retain(|key| !self.going.contains(key));
            errand.target.links.blocks.retain(|key| !self.going.contains(key));
            detour.moves.push(errand);
        }
        (detour, changes)
    }

    /// Says on each user's line that it is moved twice.
    pub fn explain(&self, users: &[&'a Record], changes: &mut [Change]) {
        for user in users {
            let held = user
                .links
                .blocks
                .intersection(self.going)
                .filter_map(|key| self.planner.records.get(key));
            let moves = held.map(|held| match self.has_stand_in(held) {
                true => format!("it uses a stand-in while {} is replaced", held.id),
                false => format!("it is detached from {} while that is replaced", held.id),
            });
            let mut reasons = Vec::from_iter(moves);
            let is_its = |change: &&mut Change| {
                change.kind == user.kind && change.physical_id == user.physical_id
            };
            if let Some(change) = changes.iter_mut().find(is_its) {
                reasons.splice(..0, change.because.take());
                change.because = Some(reasons.join("; "));
            }
        }
    }
}

fn is_updatable(record: &Record, schema: &Schema, field: &str) -> bool {
    let is_fixed = covers(schema.replaces, field) || covers(schema.replaces_once_set, field);
    !is_fixed && record.handling.allows(Verb::Update) && !record.handling.initial.contains(field)
}
