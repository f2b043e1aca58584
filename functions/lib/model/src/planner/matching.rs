//! Pairs each declared resource with a record, and works out what must change.

use std::collections::{BTreeMap, BTreeSet};

use super::renames::inherited_bindings;
use super::{Planner, Purpose, inherited};
use crate::diff::{self, Difference};
use crate::graph::MOST_RESOURCES;
use crate::plan::{Action, Bindings, Change, Plan, Risk, links};
use crate::value::{UNKNOWN, resolve_fields, text};
use crate::{
    Blueprint, Claim, Diagnostic, Fields, Identity, Record, RecordKey, Resource, ResourceId,
    Schema, Sighting, Verb,
};

/// The fields of each resource that gets a new record.
pub(super) type Wanted = BTreeMap<ResourceId, Fields>;

/// `evicted` holds the records that must be replaced because they block another's deletion.
pub(super) fn match_resources(
    planner: &Planner,
    target: &Blueprint,
    evicted: &BTreeSet<RecordKey>,
) -> Result<(Plan, Wanted), Vec<Diagnostic>> {
    let graph = &target.graph;
    let refuse = |message| vec![Diagnostic::new(message)];
    if graph.resources.len() > MOST_RESOURCES {
        return Err(refuse(format!("a stack may hold at most {MOST_RESOURCES} resources")));
    }
    let mut matcher = Matcher::new(planner, target, evicted).map_err(refuse)?;
    let mut errors = Vec::new();
    for id in graph.order().map_err(|disorder| refuse(disorder.message))? {
        if let Err(Refusal { field, message }) = matcher.add(id, &graph.resources[id]) {
            errors.push(target.blame(id, &field, &message));
            matcher.failed.insert(id.clone());
        }
    }
    if errors.is_empty() { Ok((matcher.plan, matcher.wanted)) } else { Err(errors) }
}

struct Refusal {
    field: String,
    message: String,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self { field: String::new(), message }
    }
}

/// A record that could realise a resource, and how it falls short.
struct Fit<'a> {
    record: &'a Record,
    exists: bool,
    differences: Vec<Difference>,
    hand_made: Vec<Difference>,
    /// Why it cannot be changed in place.
    unfit: Option<Refusal>,
}

struct Matcher<'a> {
    planner: &'a Planner<'a>,
    evicted: &'a BTreeSet<RecordKey>,
    ignore_tags: Vec<String>,
    /// The record that each id has now, once renames are applied.
    inherited: Bindings,
    /// Records that no id has: kept data, and what a failed run left.
    spare: BTreeMap<&'a ResourceId, Vec<&'a Record>>,
    updated: BTreeSet<ResourceId>,
    failed: BTreeSet<ResourceId>,
    /// Paused before they were ever made.
    unmade: BTreeSet<ResourceId>,
    wanted: Wanted,
    plan: Plan,
}

impl<'a> Matcher<'a> {
    fn new(
        planner: &'a Planner,
        target: &Blueprint,
        evicted: &'a BTreeSet<RecordKey>,
    ) -> Result<Self, String> {
        let inherited = inherited_bindings(planner, target)?;
        let bound: BTreeSet<_> = inherited.values().collect();
        let mut spare: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for record in planner.records.values() {
            let usable = record.made_by.is_some()
                && record.delete_sent.is_none()
                && !record.stillborn
                && !record.adopted;
            let live = matches!(planner.sighting(&record.key), Sighting::Found(_));
            let was_kept = planner.current.kept.contains(&record.key);
            if usable && (live || was_kept) && !bound.contains(&record.key) {
                spare.entry(&record.id).or_default().push(record);
            }
        }
        let mut plan = Plan::default();
        plan.deployment.blueprint = target.clone();
        Ok(Self {
            planner,
            evicted,
            ignore_tags: target.settings().ignore_tags,
            inherited,
            spare,
            updated: BTreeSet::new(),
            failed: BTreeSet::new(),
            unmade: BTreeSet::new(),
            wanted: Wanted::new(),
            plan,
        })
    }

    fn add(&mut self, id: &ResourceId, resource: &Resource) -> Result<(), Refusal> {
        if resource.dependencies().any(|(other, _)| self.failed.contains(&other)) {
            // Anything said of this one would only echo its dependency's error.
            self.failed.insert(id.clone());
            return Ok(());
        }
        let schema = self.planner.catalog.get(&resource.kind)?;
        let inherited = self.inherited.get(id).and_then(|key| self.planner.records.get(key));
        let filled = self.fill_gaps(id, resource, schema, inherited)?;
        let resource = filled.as_ref().unwrap_or(resource);
        let want = self.want(schema, &resource.fields)?;
        let candidates =
            inherited.into_iter().chain(self.spare.get(id).into_iter().flatten().copied());
        let mut fits: Vec<_> = candidates
            .collect::<Vec<_>>()
            .into_iter()
            .map(|record| self.fit(id, resource, schema, &want, record))
            .collect::<Result<_, _>>()?;
        let usable = fits.iter().position(|fit| fit.unfit.is_none()).unwrap_or(0);
        let fit = (usable < fits.len()).then(|| fits.swap_remove(usable));
        let exists = fit.as_ref().is_some_and(|fit| fit.exists);
        if resource.handling.paused && !exists {
            let key = fit.map_or_else(
                || Planner::key_in(self.planner.run, id),
                |fit| fit.record.key.clone(),
            );
            self.plan.deployment.bindings.insert(id.clone(), key);
            self.plan.notes.push(format!("{id} is paused, so it is not created"));
            self.unmade.insert(id.clone());
            return Ok(());
        }
        if let Some((other, _)) = resource.dependencies().find(|(id, _)| self.unmade.contains(id)) {
            return Err(format!("it needs {other}, which is paused and does not exist; unpause that, or pause this too").into());
        }
        match fit {
            Some(fit) if exists && fit.unfit.is_none() => self.update(id, resource, schema, fit),
            // Only an upload deletes what was adopted. Otherwise it is handed back.
            Some(fit)
                if exists && fit.record.adopted && self.planner.purpose != Purpose::Upload =>
            {
                self.inherited.remove(id);
                return self.create(id, resource, schema, want, None);
            }
            Some(fit) if exists => return self.replace(id, resource, schema, want, fit),
            gone => return self.create(id, resource, schema, want, gone),
        }
        Ok(())
    }

    fn want(&self, schema: &Schema, fields: &Fields) -> Result<Fields, String> {
        let resolved = resolve_fields(fields, &|other, name| Some(self.output(other, name)));
        schema.canonical(resolved.unwrap_or_default())
    }

    /// An adopted resource, with what it had where the file says nothing. The plan declares it so.
    fn fill_gaps(
        &mut self,
        id: &ResourceId,
        resource: &Resource,
        schema: &Schema,
        record: Option<&Record>,
    ) -> Result<Option<Resource>, String> {
        let is_ours = |record: &&Record| record.adopted && resource.handling.allows(Verb::Update);
        let Some(record) = record.filter(is_ours) else { return Ok(None) };
        let is_new = self.planner.survey.adopted.contains(&record.key)
            || !record.handling.allows(Verb::Update);
        let found = match self.planner.sighting(&record.key) {
            Sighting::Found(observed) if is_new => {
                let want = self.want(schema, &resource.fields)?;
                let live = diff::live_fields(schema, observed, &want, &self.ignore_tags);
                inherited::unsaid(schema, &live, &want, &resource.fields)
            }
            _ => self.planner.current.inherited.get(&record.key).cloned().unwrap_or_default(),
        };
        let mut filled = resource.clone();
        let used = inherited::fill(&mut filled.fields, &found);
        // A stored revision has its gaps filled already, so only a file can show that one is gone.
        let kept = if self.planner.purpose == Purpose::Upload { used } else { found };
        self.plan.deployment.inherited.insert(record.key.clone(), kept);
        self.plan.deployment.blueprint.graph.resources.insert(id.clone(), filled.clone());
        Ok(Some(filled))
    }

    fn output(&self, id: &ResourceId, name: &str) -> String {
        let record =
            self.plan.deployment.bindings.get(id).and_then(|key| self.planner.records.get(key));
        let is_stable = |record: &&Record| {
            let volatile = self
                .planner
                .catalog
                .get(&record.kind)
                .is_ok_and(|schema| schema.volatile_outputs.contains(&name));
            !self.plan.create.contains(id) && (!volatile || !self.updated.contains(id))
        };
        let live = |record: &Record| match self.planner.sighting(&record.key) {
            Sighting::Found(live) if !record.handling.allows(Verb::Update) => {
                live.outputs.get(name).cloned()
            }
            _ => None,
        };
        record
            .filter(is_stable)
            .and_then(|record| live(record).or_else(|| record.output(name)))
            .unwrap_or_else(|| UNKNOWN.into())
    }

    fn fit(
        &mut self,
        id: &ResourceId,
        resource: &Resource,
        schema: &Schema,
        want: &Fields,
        record: &'a Record,
    ) -> Result<Fit<'a>, Refusal> {
        let live = match self.planner.sighting(&record.key) {
            Sighting::Found(observed) => {
                Some(diff::live_fields(schema, observed, &record.applied, &self.ignore_tags))
            }
            Sighting::Missing => None,
            Sighting::Unknown(why) => {
                return Err(format!(
                    "it could not be read: {why}. Put that right, and send the request again"
                )
                .into());
            }
        };
        let mut fit = Fit {
            record,
            exists: live.is_some(),
            differences: Vec::new(),
            hand_made: Vec::new(),
            unfit: None,
        };
        for (field, old, new) in
            [("kind", &record.kind, &resource.kind), ("region", &record.region, &resource.region)]
        {
            if old != new {
                let message = format!("its {field} changes from {old} to {new}");
                return Ok(Fit { unfit: Some(Refusal { field: field.into(), message }), ..fit });
            }
        }
        let live = live.as_ref().unwrap_or(&record.applied);
        let sent = [Some(&record.applied), record.attempted.as_ref()];
        fit.differences = diff::needed(schema, live, sent.into_iter().flatten(), want);
        let waived = fit.differences.extract_if(.., |found| !resource.handling.minds(found));
        let edits = diff::between(schema, &record.applied, want);
        let ignored = waived.filter(|found| edits.iter().any(|edit| edit.field == found.field));
        let ignored: Vec<_> = ignored.map(|found| found.field).collect();
        if !ignored.is_empty() && self.planner.purpose == Purpose::Upload {
            let (fields, rules) = (ignored.join(", "), resource.handling.describe());
            self.plan.notes.push(format!("{id}: {fields} is left as it is ({rules})"));
        }
        if record.is_settled() {
            fit.hand_made = diff::from_live(schema, live, &record.applied);
        }
        if fit.exists && schema.holds_data && self.planner.purpose != Purpose::Upload {
            for shrink in fit.differences.extract_if(.., |difference| difference.shrinks(schema)) {
                self.keep_size(id, shrink);
            }
        }
        fit.unfit =
            fit.differences.iter().find(|difference| difference.forces_replacement(schema)).map(
                |difference| {
                    let verb = if difference.shrinks(schema) {
                        "cannot shrink"
                    } else {
                        "cannot change in place"
                    };
                    let (before, after) = (text(&difference.before), text(&difference.after));
                    Refusal {
                        field: difference.field.clone(),
                        message: format!("{} {verb} from {before} to {after}", difference.field),
                    }
                },
            );
        if fit.unfit.is_none() && self.evicted.contains(&record.key) {
            fit.unfit = Some(
                "it stands in the way of a resource that must be deleted first".to_owned().into(),
            );
        }
        Ok(fit)
    }

    /// Going back must not fail on a size that has grown, so the new revision declares the size as it is.
    fn keep_size(&mut self, id: &ResourceId, shrink: Difference) {
        self.plan.notes.push(format!(
            "{id}: {} stays {}, since it cannot shrink to {}",
            shrink.field, shrink.before, shrink.after
        ));
        if let Some(resource) = self.plan.deployment.blueprint.graph.resources.get_mut(id) {
            diff::set(&mut resource.fields, &shrink.field, shrink.before);
        }
    }

    fn update(&mut self, id: &ResourceId, resource: &Resource, schema: &Schema, mut fit: Fit) {
        let record = fit.record;
        self.plan.deployment.bindings.insert(id.clone(), record.key.clone());
        let relinked = links(schema, resource, &self.plan.deployment.bindings) != record.links;
        let renamed = record.id != *id;
        // A child that was removed and added again by hand has a new id to record.
        let refound = matches!(self.planner.sighting(&record.key), Sighting::Found(live) if record.physical_id.as_ref() != Some(&live.physical_id));
        let adopted = self.planner.survey.adopted.contains(&record.key);
        if adopted {
            self.plan.adopted.insert(record.key.clone(), record.clone());
        }
        // The status shows what an observed resource is like, so its record follows it.
        let is_stale = match self.planner.sighting(&record.key) {
            Sighting::Found(observed) if !resource.handling.allows(Verb::Update) => {
                let live = diff::live_fields(schema, observed, &record.applied, &self.ignore_tags);
                diff::unlike(&live, &record.applied) != record.seen
            }
            _ => false,
        };
        let is_noted = !(adopted || is_stale) && record.handling == resource.handling;
        if relinked
            || renamed
            || refound
            || !is_noted
            || !record.is_settled()
            || !fit.differences.is_empty()
        {
            self.plan.converge.insert(id.clone());
        }
        if !record.is_settled() || !fit.differences.is_empty() {
            self.updated.insert(id.clone());
        }
        let mut change = Change::new(id, schema.kind, Action::Move, Some(record));
        change.because = renamed.then(|| format!("it was called {}", record.id));
        let [before, after] = [&record.handling, &resource.handling].map(|rules| rules.describe());
        if before != after {
            let field = "(management)".into();
            fit.differences.push(Difference { field, before: before.into(), after: after.into() });
        }
        if adopted {
            change.action = Action::Adopt;
            change.because = Some(format!("it exists already ({})", resource.handling.describe()));
        } else if !fit.differences.is_empty() {
            change.action = Action::Update;
        } else if !renamed {
            return;
        }
        if fit.differences.iter().any(|difference| {
            fit.hand_made.iter().any(|by_hand| {
                by_hand.field == difference.field && by_hand.before != difference.after
            })
        }) {
            change.risks.push(Risk::OverwritesHandMadeChange);
        }
        if let Some(growth) = fit.differences.iter().find(|difference| difference.grows(schema)) {
            change.undo_cannot_restore =
                Some(format!("{}, which cannot shrink again", growth.field));
            change.risks.push(Risk::Irreversible);
        }
        self.plan.changes.push(Change { fields: fit.differences, ..change });
    }

    fn replace(
        &mut self,
        id: &ResourceId,
        resource: &Resource,
        schema: &Schema,
        want: Fields,
        fit: Fit,
    ) -> Result<(), Refusal> {
        let Refusal { field, message } = fit.unfit.unwrap_or_else(|| String::new().into());
        if self.planner.catalog.get(&fit.record.kind)?.holds_data {
            let message = format!(
                "{message}. That would take a new resource, and this one holds data, so it is never replaced. Put the value back, or declare a second resource and move the data"
            );
            return Err(Refusal { field, message });
        }
        let allows = |verb| resource.handling.allows(verb) && fit.record.handling.allows(verb);
        let obstacle = if !(allows(Verb::Create) && allows(Verb::Delete)) {
            Some(
                "its policies do not allow both Create and Delete. Allow them, or put the value back",
            )
        } else {
            let is_pinned = matches!(resource.handling.claim, Claim::Id(_))
                && schema.identity != Identity::Child;
            is_pinned.then_some(
                "its external name stands for this one. Remove the annotation to replace it",
            )
        };
        if let Some(obstacle) = obstacle {
            let message = format!("{message}. That would take a new resource, but {obstacle}");
            return Err(Refusal { field, message });
        }
        self.plan.changes.push(Change {
            fields: fit.differences,
            because: Some(message),
            risks: vec![Risk::Replaces],
            ..Change::new(id, schema.kind, Action::Replace, Some(fit.record))
        });
        self.bind_new(id, want);
        Ok(())
    }

    fn create(
        &mut self,
        id: &ResourceId,
        resource: &Resource,
        schema: &Schema,
        want: Fields,
        gone: Option<Fit>,
    ) -> Result<(), Refusal> {
        match &resource.handling.claim {
            Claim::Id(external) if schema.identity != Identity::Child => {
                let (kind, region) = (schema.kind, &resource.region);
                return Err(format!("there is no {kind} {external} in {region}. Correct its external name, or remove that to create one").into());
            }
            _ if !resource.handling.allows(Verb::Create) => {
                return Err("it does not exist, and its managementPolicies do not allow Create. Give the annotation crossplane.io/external-name of one that exists".to_owned().into());
            }
            _ => {}
        }
        let mut change = Change::new(id, schema.kind, Action::Create, None);
        change.fields = diff::between(schema, &Fields::new(), &want);
        let existed = gone.is_some() || self.inherited.contains_key(id);
        if existed {
            change.because = Some("it was deleted outside stackdrop".into());
            change.risks.push(Risk::OverwritesHandMadeChange);
        }
        if schema.holds_data && (existed || matches!(self.planner.purpose, Purpose::Rollback(_))) {
            change.because = Some("its data is gone, so it starts empty".into());
            change.risks.push(Risk::RemakesLostData);
        }
        if let Some(twin) = self.planner.survey.lookalikes.get(id) {
            change.because = Some(format!(
                "Crossplane has made {twin} from a manifest of that name. To adopt it, set crossplane.io/external-name"
            ));
            change.risks.push(Risk::Duplicates);
        }
        self.plan.changes.push(change);
        match gone.filter(|fit| fit.unfit.is_none()) {
            Some(fit) => self.bind(id, fit.record.key.clone()),
            None => self.bind_new(id, want),
        }
        Ok(())
    }

    fn bind_new(&mut self, id: &ResourceId, want: Fields) {
        self.bind(id, Planner::key_in(self.planner.run, id));
        self.wanted.insert(id.clone(), want);
    }

    fn bind(&mut self, id: &ResourceId, key: RecordKey) {
        self.plan.deployment.bindings.insert(id.clone(), key);
        self.plan.converge.insert(id.clone());
        self.plan.create.insert(id.clone());
    }
}
