//! Decides the fate of each record that the target does not use: kept, deleted or released.

use std::collections::{BTreeMap, BTreeSet};

use super::{Planner, Purpose};
use crate::keeping::{denies, kept_with, parent_of, without_outsiders};
use crate::plan::{Action, Change, Errand, Plan, Risk, with_all_they};
use crate::schema::Data;
use crate::secret::secrets_in;
use crate::status::Finding;
use crate::written::{addresses, spelling, texts};
use crate::{
    Diagnostic, Fields, Identity, Record, RecordKey, ResourceId, Schema, Sighting, Verb, diff,
    safeguard,
};

pub(super) fn add_removals(planner: &Planner, plan: &mut Plan) -> Result<(), Vec<Diagnostic>> {
    let bound = BTreeSet::from_iter(plan.deployment.bindings.values().cloned());
    let mut unused = Vec::new();
    for record in planner.records.values() {
        if record.ghost.is_none() && !bound.contains(&record.key) {
            let schema =
                planner.catalog.get(&record.kind).map_err(|why| vec![Diagnostic::new(why)])?;
            unused.push((record, schema));
        }
    }
    let replaced = plan.changes.iter().filter(|change| change.action == Action::Replace);
    let mut removals = Removals {
        planner,
        replaced: replaced
            .map(|change| (change.kind.clone(), change.physical_id.clone()))
            .collect(),
        named_by: named_by(plan, &unused),
        released: BTreeSet::new(),
        kept: BTreeSet::new(),
        errors: Vec::new(),
        bound,
    };
    removals.released = removals.released(&unused);
    removals.kept = removals.kept(&unused);

    plan.deployment.tolerated.clone_from(&planner.current.tolerated);
    plan.deployment.passed_roles = planner.current.passed_roles.clone();
    plan.deployment.passed_roles.retain(|key| planner.records.contains_key(key));
    plan.deployment.forgotten.clone_from(&planner.current.forgotten);
    plan.deployment.forgotten.retain(|id, _| !plan.deployment.bindings.contains_key(id));
    for (record, schema) in unused {
        let mut change = Change::new(&record.id, &record.kind, Action::Delete, Some(record));
        if let Sighting::Found(found) = planner.sighting(&record.key) {
            change.physical_id = Some(found.physical_id.clone());
        }
        if removals.kept.contains(&record.key) {
            removals.keep(plan, record, schema, change);
            continue;
        }
        plan.deployment.doomed.insert(record.key.clone());
        if removals.released.contains(&record.key) {
            removals.release(plan, record, schema, change);
        } else {
            removals.delete(plan, record, schema, change);
        }
    }
    if planner.purpose != Purpose::Forget {
        removals.delete_strays(plan);
    }
    plan.deployment.kept = removals.kept;
    plan.deployment.released.append(&mut removals.released);
    if removals.errors.is_empty() { Ok(()) } else { Err(removals.errors) }
}

type Unused<'a> = [(&'a Record, &'a Schema)];

/// For each unused record whose id is still written out in the target, a resource that has it.
fn named_by(plan: &Plan, unused: &Unused) -> BTreeMap<RecordKey, ResourceId> {
    let mut by_address = BTreeMap::new();
    for (record, schema) in unused {
        by_address.extend(addresses(record, schema).map(|address| (address, &record.key)));
    }
    let mut found = BTreeMap::new();
    if by_address.is_empty() {
        return found;
    }
    for (id, resource) in &plan.deployment.blueprint.graph.resources {
        for written in texts(&resource.fields).into_iter().filter(|written| written.is_whole) {
            // A replacement under the same name answers to the same text.
            let is_taken_over = resource.mentions.iter().any(|it| it.text == written.text);
            if let Some(&key) = by_address.get(spelling(&written.text)).filter(|_| !is_taken_over) {
                found.insert(key.clone(), id.clone());
            }
        }
    }
    found
}

struct Removals<'a> {
    planner: &'a Planner<'a>,
    bound: BTreeSet<RecordKey>,
    /// The kind and physical id of what has a line of the plan already.
    replaced: BTreeSet<(String, Option<String>)>,
    named_by: BTreeMap<RecordKey, ResourceId>,
    released: BTreeSet<RecordKey>,
    kept: BTreeSet<RecordKey>,
    errors: Vec<Diagnostic>,
}

impl Removals<'_> {
    fn keep(&self, plan: &mut Plan, record: &Record, schema: &Schema, change: Change) {
        if self.planner.current.kept.contains(&record.key) {
            return;
        }
        let live = self.planner.live(record, &[]);
        let fields = live.as_ref().unwrap_or(&record.applied);
        let because = if record.holds_data(schema) {
            "it holds data".to_owned()
        } else if let Some(field) = self.protection(record, schema) {
            plan.notes.push(format!(
                "{} stays, since deleting it would lower the protection of {field}",
                record.id
            ));
            format!("its {field} protects data")
        } else {
            "data that stays needs it".to_owned()
        };
        let narrowed =
            without_outsiders(schema, record, fields, &plan.deployment.blueprint.account);
        let mut change = Change { action: Action::Keep, because: Some(because), ..change };
        if live.is_some() && !narrowed.is_empty() {
            let before =
                Fields::from_iter(narrowed.keys().map(|name| (name.clone(), fields[name].clone())));
            change.fields = diff::between(schema, &before, &narrowed);
            plan.errands.push(Errand::amending(record, narrowed));
        }
        plan.changes.push(change);
    }

    fn release(&self, plan: &mut Plan, record: &Record, schema: &Schema, change: Change) {
        // Only a crash leaves the record of an amendment, and nobody knew of it.
        if record.is_an_amendment() {
            return;
        }
        if let Some(id) = record.physical_id.clone() {
            if schema.identity == Identity::Child {
                plan.deployment.tolerated.insert((record.kind.clone(), id));
            } else if !record.adopted && schema.identity != Identity::Shared {
                plan.deployment.forgotten.insert(record.id.clone(), id);
            }
        }
        let because = match self.why_released(record, schema) {
            Some(Release::Plainly) => None,
            Some(Release::Because(reason)) => Some(reason.to_owned()),
            None => Some("a resource that stays needs it".to_owned()),
        };
        plan.changes.push(Change { action: Action::Forget, because, ..change });
    }

    fn delete(&mut self, plan: &mut Plan, record: &Record, schema: &Schema, mut change: Change) {
        let planner = self.planner;
        let is_leftover = planner.current.doomed.contains(&record.key);
        let live = planner.live(record, &[]);
        if !is_leftover && let Some(problem) = self.why_it_cannot_go(record, schema, live.as_ref())
        {
            self.errors.push(plan.deployment.blueprint.blame(&record.id, "", &problem));
        }
        let data = record.data(schema);
        if record.stillborn {
            change.because = Some("its create failed".into());
        } else if self.replaced.contains(&(record.kind.clone(), record.physical_id.clone()))
            || schema.identity == Identity::Shared
            || !record.may_exist()
            || (*planner.sighting(&record.key) == Sighting::Missing && data == Data::None)
        {
            return;
        } else if is_leftover {
            plan.notes.push(format!(
                "{} is left over from an earlier run, and its delete is tried again",
                record.describe()
            ));
            return;
        } else {
            if *planner.sighting(&record.key) == Sighting::Missing {
                change.because =
                    Some("it seems to be gone already, and is looked for once more".into());
            }
            let is_removed_by_its_file = planner.purpose == Purpose::Upload;
            change.risks.push(match data {
                Data::None => Risk::Deletes,
                Data::Disks if is_removed_by_its_file => Risk::DeletesDisks,
                Data::Disks | Data::Cluster | Data::Store => Risk::DeletesData,
            });
            if let Some(field) = self.protection(record, schema) {
                change.lowers.push(field.to_owned());
                change.risks.push(Risk::LowersProtection);
            }
        }
        plan.changes.push(change);
    }

    /// What is known now to stop a delete, so that it is said before anything else has gone.
    fn why_it_cannot_go(
        &self,
        record: &Record,
        schema: &Schema,
        live: Option<&Fields>,
    ) -> Option<String> {
        if let Some(field) = safeguard::lock(schema, live?) {
            return Some(format!(
                "it cannot be deleted while {field} is on. Turn that off first, by an upload or by hand"
            ));
        }
        let user = self.named_by.get(&record.key)?;
        Some(format!("it cannot be deleted while {user} has its id written out. Change {user} too"))
    }

    /// The field by which a record protects itself, or a parent that stays.
    fn protection(&self, record: &Record, schema: &Schema) -> Option<&'static str> {
        let live = self.planner.live(record, &[])?;
        let parent = parent_of(schema, record, self.planner.records);
        let parent_stays = parent.is_none_or(|parent| {
            [&self.bound, &self.kept, &self.released].iter().any(|set| set.contains(&parent.key))
        });
        let is_replaced =
            self.replaced.contains(&(record.kind.clone(), record.physical_id.clone()));
        let given =
            safeguard::given_to_parent(schema, &live).filter(|_| parent_stays && !is_replaced);
        safeguard::lock(schema, &live).or(given)
    }

    fn delete_strays(&self, plan: &mut Plan) {
        let planner = self.planner;
        // A password that the stack was given stays for as long as something logs in with it.
        // So does that of a kept cluster's pool, which a rollback makes again.
        let staying = planner.records.values().filter(|record| {
            self.kept.contains(&record.key)
                || self.released.contains(&record.key)
                || !record.links.needs.is_disjoint(&self.kept)
        });
        let secrets = staying.flat_map(|record| secrets_in(&record.applied));
        let in_use = BTreeSet::from_iter(secrets.filter_map(|(_, secret)| secret.into_name()));
        for stray in &planner.survey.strays {
            if stray.physical_id.as_ref().is_some_and(|name| in_use.contains(name)) {
                plan.notes.push(format!("{} stays, since it is in use", stray.describe()));
                continue;
            }
            let parent = stray.links.needs.first().and_then(|key| planner.records.get(key));
            // What is in a parent when we first may change it is not ours to remove.
            let is_inherited = parent.is_some_and(|parent| {
                planner.survey.adopted.contains(&parent.key)
                    || !parent.handling.allows(Verb::Update)
            });
            if is_inherited {
                let id = stray.physical_id.clone();
                plan.deployment.tolerated.extend(id.map(|id| (stray.kind.clone(), id)));
            }
            let stays = parent.is_some_and(|parent| {
                self.kept.contains(&parent.key) || self.released.contains(&parent.key)
            });
            let Ok(schema) = planner.catalog.get(&stray.kind) else { continue };
            if stays || is_inherited || planner.current.tolerates(stray) {
                continue;
            }
            if let Some(parent) =
                parent.filter(|_| planner.is_unreviewed() && denies(&stray.applied))
            {
                plan.notes.push(format!(
                    "{} stays, since it has a Deny, which may protect data. An upload removes it, after approval",
                    stray.id
                ));
                if planner.purpose == Purpose::Repair {
                    plan.remaining_drift.push(Finding::of_stray(&parent.id, stray));
                }
                continue;
            }
            let by_hand = !stray.links.needs.is_empty();
            let because = if schema.resets {
                "it was loosened outside stackdrop, and goes back to what a new one has"
            } else {
                "it was added outside stackdrop"
            };
            plan.changes.push(Change {
                fields: diff::between(schema, &stray.applied, &Fields::new()),
                because: by_hand.then(|| because.into()),
                risks: vec![if by_hand { Risk::OverwritesHandMadeChange } else { Risk::Deletes }],
                ..Change::new(&stray.id, &stray.kind, Action::Delete, Some(stray))
            });
            plan.deployment.doomed.insert(stray.key.clone());
            plan.strays.push(stray.clone());
        }
    }

    /// Whether a record goes while its resource stays.
    fn why_released(&self, record: &Record, schema: &Schema) -> Option<Release> {
        let planner = self.planner;
        let is_given_up = matches!(planner.purpose, Purpose::Upload | Purpose::Destroy { .. })
            && (planner.declared(record).is_some() || planner.current.kept.contains(&record.key));
        if planner.purpose == Purpose::Forget {
            Some(Release::Plainly)
        } else if record.stillborn || !record.may_exist() {
            None
        } else if !record.handling.allows(Verb::Delete) {
            Some(Release::Because("it is paused, or its policies do not allow Delete"))
        } else if record.adopted && !is_given_up && !planner.current.doomed.contains(&record.key) {
            Some(Release::Because("it was adopted"))
        } else if self.is_in_a_namesake(record, schema) {
            Some(Release::Because("what it was in is gone, and another has taken the name"))
        } else {
            planner.current.released.contains(&record.key).then_some(Release::Plainly)
        }
    }

    /// A child is found by its parent's name, so one that outlives its parent is someone else's.
    fn is_in_a_namesake(&self, child: &Record, schema: &Schema) -> bool {
        let planner = self.planner;
        let has_name = |parent: &Record| {
            planner.catalog.get(&parent.kind).is_ok_and(|schema| schema.identity == Identity::Name)
        };
        planner.survey.has_found(&child.key)
            && parent_of(schema, child, planner.records).is_some_and(|parent| {
                has_name(parent) && *planner.sighting(&parent.key) == Sighting::Missing
            })
    }

    /// The records that go while their resources stay, with all that the cloud would not then delete.
    fn released(&self, unused: &Unused) -> BTreeSet<RecordKey> {
        let leaving =
            unused.iter().filter(|(record, schema)| self.why_released(record, schema).is_some());
        let leaving = leaving.map(|(record, _)| *record);
        let mut released = with_all_they(|links| &links.blocks, leaving, self.planner.records);
        released.retain(|key| !self.bound.contains(key));
        released
    }

    /// The data that stays, with what it needs and what protects it.
    fn kept(&self, unused: &Unused) -> BTreeSet<RecordKey> {
        let planner = self.planner;
        let mut candidates = Vec::from_iter(unused.iter().copied());
        // Even data that a read missed stays recorded: it may be only the read that is wrong.
        candidates.retain(|(record, _)| {
            record.may_exist()
                && record.delete_sent.is_none()
                && !self.released.contains(&record.key)
        });
        let stays = |(record, schema): &&(&Record, &Schema)| {
            let is_data = record.holds_data(schema);
            let is_named = self.named_by.contains_key(&record.key);
            match planner.purpose {
                Purpose::Upload => {
                    let is_locked = || {
                        planner
                            .live(record, &[])
                            .is_some_and(|live| safeguard::lock(schema, &live).is_some())
                    };
                    (is_data && is_named)
                        || (planner.current.kept.contains(&record.key)
                            && (is_data || is_named || is_locked()))
                }
                Purpose::Rollback(_) | Purpose::Repair => {
                    !planner.current.doomed.contains(&record.key)
                        && (is_data || is_named || self.protection(record, schema).is_some())
                }
                Purpose::Destroy { keep_data } => keep_data && is_data,
                Purpose::Forget => false,
            }
        };
        let staying = candidates.iter().filter(stays).map(|(record, _)| *record).collect();
        let leaving = candidates.iter().map(|(record, _)| *record);
        let leaving =
            Vec::from_iter(leaving.filter(|record| !planner.current.doomed.contains(&record.key)));
        let mut kept = kept_with(planner.catalog, staying, &leaving, planner.records);
        kept.retain(|key| !self.bound.contains(key) && !self.released.contains(key));
        kept
    }
}

/// Whether a plan should say why it lets a resource go.
enum Release {
    Plainly,
    Because(&'static str),
}
