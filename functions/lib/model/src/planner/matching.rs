//! Pairs each declared resource with a record, and works out what must change.

use std::collections::{BTreeMap, BTreeSet};

use super::fit::{Fit, Refusal, Wish};
use super::holding::{Harm, Holds};
use super::{Planner, Purpose, inherited};
use crate::diff::{self, Difference};
use crate::plan::{Action, Bindings, Change, Plan, Risk, links};
use crate::record::data_in;
use crate::safeguard::Stake;
use crate::schema::{Data, Paths, check_size, covers};
use crate::secret::secrets_in;
use crate::value::{UNKNOWN, resolve_fields};
use crate::{
    Claim, Diagnostic, Fields, Identity, Record, RecordKey, Resource, ResourceId, Schema, Sighting,
    Verb,
};

/// The fields of each resource that gets a new record.
pub(super) type Wanted = BTreeMap<ResourceId, Fields>;

pub(super) struct Matched<'a> {
    pub plan: Plan,
    pub wanted: Wanted,
    /// If there are any, the plan is of no use until they have been held.
    pub harms: Vec<Harm<'a>>,
}

/// `evicted` holds the records that must be replaced because they block another's deletion.
pub(super) fn match_resources<'a>(
    planner: &Planner<'a>,
    holds: &Holds,
    bindings: &Bindings,
    evicted: &BTreeSet<RecordKey>,
) -> Result<Matched<'a>, Vec<Diagnostic>> {
    let target = &holds.target;
    let mut matcher = Matcher::new(*planner, holds, bindings, evicted);
    let mut errors = Vec::new();
    for id in target.graph.order().map_err(|disorder| vec![Diagnostic::new(disorder.message)])? {
        if let Err(Refusal { field, message }) = matcher.add(id, &target.graph.resources[id]) {
            errors.push(target.blame(id, &field, &message));
            matcher.failed.insert(id.clone());
        }
    }
    let Matcher { plan, wanted, harms, .. } = matcher;
    if errors.is_empty() || !harms.is_empty() {
        Ok(Matched { plan, wanted, harms })
    } else {
        Err(errors)
    }
}

struct Matcher<'a, 'b> {
    planner: Planner<'a>,
    evicted: &'b BTreeSet<RecordKey>,
    pinned: &'b BTreeSet<RecordKey>,
    ignore_tags: Vec<String>,
    /// The record that each id has now, once renames are applied.
    inherited: Bindings,
    /// Records that no id has: kept data, and what a failed run left.
    spare: BTreeMap<&'a ResourceId, Vec<&'a Record>>,
    updated: BTreeSet<ResourceId>,
    /// Those of them that change in more than their tags.
    altered: BTreeSet<ResourceId>,
    /// The outputs that change because a field which they repeat does.
    echoed: BTreeMap<ResourceId, Paths>,
    harms: Vec<Harm<'a>>,
    failed: BTreeSet<ResourceId>,
    /// Paused before they were ever made.
    unmade: BTreeSet<ResourceId>,
    wanted: Wanted,
    plan: Plan,
}

impl<'a, 'b> Matcher<'a, 'b> {
    fn new(
        planner: Planner<'a>,
        Holds { target, pinned, .. }: &'b Holds,
        inherited: &Bindings,
        evicted: &'b BTreeSet<RecordKey>,
    ) -> Self {
        let bound: BTreeSet<_> = inherited.values().collect();
        let mut spare: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for record in planner.records.values() {
            let usable = record.made_by.is_some()
                && record.delete_sent.is_none()
                && !record.stillborn
                && !record.adopted;
            let live = planner.survey.has_found(&record.key);
            let was_kept = planner.current.kept.contains(&record.key);
            if usable && (live || was_kept) && !bound.contains(&record.key) {
                spare.entry(&record.id).or_default().push(record);
            }
        }
        let mut plan = Plan::default();
        plan.deployment.blueprint = target.clone();
        Self {
            planner,
            evicted,
            pinned,
            ignore_tags: target.settings().ignore_tags,
            inherited: inherited.clone(),
            spare,
            updated: BTreeSet::new(),
            altered: BTreeSet::new(),
            echoed: BTreeMap::new(),
            harms: Vec::new(),
            failed: BTreeSet::new(),
            unmade: BTreeSet::new(),
            wanted: Wanted::new(),
            plan,
        }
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
        check_size(&want)?;
        let wish = Wish { id, resource, schema, fields: &want };
        let candidates =
            inherited.into_iter().chain(self.spare.get(id).into_iter().flatten().copied());
        let fit = self.best_fit(wish, candidates.collect())?;
        let exists = fit.as_ref().is_some_and(Fit::exists);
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
        self.check_mentions(resource)?;
        match fit {
            Some(fit) if exists && fit.unfit.is_none() => self.update(wish, fit),
            // Only an upload deletes what was adopted. Otherwise it is handed back.
            Some(fit)
                if exists && fit.record.adopted && self.planner.purpose != Purpose::Upload =>
            {
                self.inherited.remove(id);
                return self.create(wish, None);
            }
            Some(fit) if exists => return self.replace(wish, fit),
            gone => return self.create(wish, gone),
        }
        Ok(())
    }

    fn want(&self, schema: &Schema, fields: &Fields) -> Result<Fields, String> {
        let resolved = resolve_fields(fields, &|other, name| Some(self.output(other, name)));
        schema.canonical(resolved.map_err(|unresolved| unresolved.to_string())?)
    }

    /// An id that is written out cannot follow its resource to a new one.
    fn check_mentions(&self, resource: &Resource) -> Result<(), Refusal> {
        let mut mentions = resource.mentions.iter().filter(|mention| mention.is_assigned);
        match mentions.find(|mention| mention.is_whole && self.plan.create.contains(&mention.of)) {
            Some(mention) => Err(Refusal {
                field: mention.field.clone(),
                message: format!(
                    "its {} is written out as {}, but {} is being made anew and will not answer to that. Use a reference",
                    mention.field, mention.text, mention.of
                ),
            }),
            None => Ok(()),
        }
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
            let is_echoed = self.echoed.get(id).is_some_and(|outputs| outputs.contains(&name));
            !self.plan.create.contains(id)
                && !is_echoed
                && (!volatile || !self.updated.contains(id))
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

    /// The first that can be changed in place, or else the first. Later ones are not tried, since
    /// what would harm them must not hold back the one that is chosen.
    fn best_fit(
        &mut self,
        wish: Wish,
        records: Vec<&'a Record>,
    ) -> Result<Option<Fit<'a>>, Refusal> {
        let mut first = None;
        for record in records {
            let fit = self.fit(wish, record)?;
            if fit.unfit.is_none() {
                return Ok(Some(fit));
            }
            first.get_or_insert(fit);
        }
        Ok(first)
    }

    fn fit(&mut self, wish: Wish, record: &'a Record) -> Result<Fit<'a>, Refusal> {
        let Wish { id, resource, schema, .. } = wish;
        let mut fit = Fit::new(&self.planner, wish, record, &self.ignore_tags)?;
        if !fit.waived.is_empty() && self.planner.purpose == Purpose::Upload {
            let (fields, rules) = (fit.waived.join(", "), resource.handling.describe());
            self.plan.notes.push(format!("{id}: {fields} is left as it is ({rules})"));
        }
        if fit.exists() && self.planner.is_unreviewed() {
            let is_fixed = record.holds_data(schema) || self.pinned.contains(&record.key);
            if is_fixed {
                for shrink in fit.differences.extract_if(.., |found| found.shrinks(schema)) {
                    self.keep_size(id, shrink);
                }
            }
            self.harms.extend(fit.take_harms(wish, is_fixed));
        }
        fit.judge(wish, self.evicted.contains(&record.key));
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

    /// The fields to send again although they stay the same, each with the resource that is the reason.
    fn to_resend(&self, wish: Wish, fit: &Fit) -> BTreeMap<String, ResourceId> {
        let Wish { resource, schema, .. } = wish;
        let mut found = BTreeMap::new();
        for mention in resource.mentions.iter().filter(|it| self.plan.create.contains(&it.of)) {
            found.insert(mention.field.clone(), mention.of.clone());
        }
        let resources = &self.plan.deployment.blueprint.graph.resources;
        for (other, field) in resource.dependencies().filter(|(id, _)| self.altered.contains(id)) {
            if let Some(((paths, follows), field)) = schema.follows.zip(field)
                && paths.contains(&field)
                && follows(wish.fields, &resources[&other].fields)
            {
                found.insert(field.to_owned(), other);
            }
        }
        found.retain(|field, _| {
            resource.handling.allows(Verb::Update)
                && !covers(schema.replaces, field)
                && fit.differences.iter().all(|difference| difference.root() != field)
        });
        found
    }

    fn update(&mut self, wish: Wish, fit: Fit) {
        let (Wish { id, resource, schema, .. }, record) = (wish, fit.record);
        let mut shown = fit.shown();
        let resend = self.to_resend(wish, &fit);
        for field in resend.keys() {
            let value = diff::get(wish.fields, field);
            shown.push(Difference {
                field: field.clone(),
                before: value.clone(),
                after: value.clone(),
            });
            self.plan.resend.entry(id.clone()).or_default().insert(field.clone());
        }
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
        if relinked || renamed || refound || !is_noted || !record.is_settled() || !shown.is_empty()
        {
            self.plan.converge.insert(id.clone());
        }
        if !record.is_settled() || !shown.is_empty() {
            self.updated.insert(id.clone());
        }
        if shown.iter().any(|difference| difference.root() != "tags") {
            self.altered.insert(id.clone());
        }
        if let Some((field, outputs)) = schema.echoes
            && (!record.is_settled() || shown.iter().any(|difference| difference.field == field))
        {
            self.echoed.insert(id.clone(), outputs);
        }
        let mut change = Change::new(id, schema.kind, Action::Move, Some(record));
        change.because = renamed.then(|| format!("it was called {}", record.id));
        if let Some(other) = resend.values().next() {
            change.because = Some(format!("it must take up the change to {other}"));
        }
        let [before, after] = [&record.handling, &resource.handling].map(|rules| rules.describe());
        if before != after {
            let field = "(management)".into();
            shown.push(Difference { field, before: before.into(), after: after.into() });
        }
        if adopted {
            change.action = Action::Adopt;
            change.because = Some(format!("it exists already ({})", resource.handling.describe()));
        } else if !shown.is_empty() {
            change.action = Action::Update;
        } else if !renamed {
            return;
        }
        add_risks(&mut change, schema, &fit);
        if let Some((paths, effect)) = schema.interrupts
            && fit.differences.iter().any(|found| covers(paths, &found.field))
        {
            let reasons = change.because.take().into_iter().chain([effect.to_owned()]);
            change.because = Some(Vec::from_iter(reasons).join("; "));
        }
        let is_taken_over = adopted || record.is_only_observed();
        let sets_secret = |found: &Difference| {
            !secrets_in(&diff::roots(wish.fields, std::slice::from_ref(found))).is_empty()
        };
        if is_taken_over && fit.differences.iter().any(sets_secret) {
            change.undo_cannot_restore = Some("its password, which cannot be read".into());
            change.risks.push(Risk::ReplacesPassword);
        }
        self.plan.changes.push(Change { fields: shown, ..change });
    }

    fn replace(&mut self, wish: Wish, mut fit: Fit) -> Result<(), Refusal> {
        let Wish { id, resource, schema, .. } = wish;
        let Refusal { field, message } = fit.unfit.take().unwrap_or_else(|| String::new().into());
        let data = fit.record.data(self.planner.catalog.get(&fit.record.kind)?);
        if matches!(data, Data::Store | Data::Cluster)
            || (data == Data::Disks && self.planner.is_unreviewed())
        {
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
        let mut risks = vec![Risk::Replaces];
        if data == Data::Disks {
            let is_asked_for = self.is_its_own_doing(wish, &fit);
            risks.push(if is_asked_for { Risk::DeletesDisks } else { Risk::DeletesData });
        }
        self.plan.changes.push(Change {
            fields: fit.shown(),
            because: Some(message),
            risks,
            ..Change::new(id, schema.kind, Action::Replace, Some(fit.record))
        });
        self.bind_new(id, wish.fields.clone());
        Ok(())
    }

    /// Whether an edit to a resource's own manifest replaces it, and not only a change to another.
    fn is_its_own_doing(&self, wish: Wish, fit: &Fit) -> bool {
        let Some(declared) = self.planner.declared(fit.record) else { return true };
        // A reference to a renamed resource is the same reference.
        let by_key = |value, bindings: &Bindings| {
            crate::value::renamed(value, &|id| {
                bindings.get(&id).map_or(id, |key| key.as_str().into())
            })
        };
        let is_edited = |found: &Difference| {
            let [old, new] =
                [declared, wish.resource].map(|side| diff::get(&side.fields, found.root()));
            by_key(old, &self.planner.current.bindings) != by_key(new, &self.inherited)
        };
        declared.region != wish.resource.region
            || fit.differences.iter().filter(|found| wish.is_forced_by(found)).any(is_edited)
    }

    fn create(&mut self, wish: Wish, gone: Option<Fit>) -> Result<(), Refusal> {
        let Wish { id, resource, schema, fields: want } = wish;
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
        change.fields = diff::between(schema, &Fields::new(), want);
        let existed = gone.is_some() || self.inherited.contains_key(id);
        // Where a run deleted it, its record has gone too.
        if gone
            .as_ref()
            .is_some_and(|fit| fit.record.may_exist() && fit.record.delete_sent.is_none())
        {
            change.because = Some("it was deleted outside stackdrop".into());
            change.risks.push(Risk::OverwritesHandMadeChange);
        }
        // A new host starts from its image, as it always did.
        let is_a_store =
            matches!(data_in(schema, want, &resource.handling), Data::Store | Data::Cluster);
        if is_a_store && (existed || matches!(self.planner.purpose, Purpose::Rollback(_))) {
            change.because = Some("its data is gone, so it starts empty".into());
            change.risks.push(Risk::RemakesLostData);
        }
        if let Some(twin) = self.planner.survey.lookalikes.get(id) {
            change.because = Some(twin.clone());
            change.risks.push(Risk::Duplicates);
        }
        self.plan.changes.push(change);
        match gone.filter(|fit| fit.unfit.is_none()) {
            Some(fit) => self.bind(id, fit.record.key.clone()),
            None => self.bind_new(id, want.clone()),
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

/// Adds what the changes to a resource's fields put at risk.
fn add_risks(change: &mut Change, schema: &Schema, fit: &Fit) {
    let overwrites = |difference: &Difference| {
        let mut by_hand = fit.hand_made.iter().filter(|found| found.field == difference.field);
        by_hand.any(|found| found.before != difference.after)
    };
    if fit.differences.iter().any(overwrites) {
        change.risks.push(Risk::OverwritesHandMadeChange);
    }
    if let Some(growth) = fit.differences.iter().find(|difference| difference.grows(schema)) {
        change.undo_cannot_restore = Some(format!("{}, which cannot shrink again", growth.field));
        change.risks.push(Risk::Irreversible);
    }
    for difference in &fit.differences {
        let (risk, fields) = match difference.lowers(schema).map(|guard| guard.stake) {
            Some(Stake::Data) => (Risk::LosesData, &mut change.loses),
            Some(Stake::Protection | Stake::Lock) => (Risk::LowersProtection, &mut change.lowers),
            Some(Stake::Password) | None => continue,
        };
        fields.push(difference.field.clone());
        if !change.risks.contains(&risk) {
            change.risks.push(risk);
        }
    }
}
