//! A secret's value changes only through an upload's plan, and what is published is what its
//! resource has.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Planner, Purpose};
use crate::pass::Target;
use crate::plan::{Action, Bindings, Change, Errand, Plan};
use crate::record::Stage;
use crate::schema::covers;
use crate::secret::{replace_secrets, secrets_in};
use crate::value::references;
use crate::{Blueprint, Handling, Record, Resource, Schema, SecretRef, Verb, diff};

/// Where a resource is not going to get the secret that `target` names, it keeps the one that it has,
/// or none if we never set one. Whatever publishes that resource's secret follows it.
pub(super) fn keep_those_in_use(planner: &Planner, target: &mut Blueprint, bindings: &Bindings) {
    let kept = planner.current.kept.iter().filter_map(|key| planner.records.get(key));
    let kept = BTreeMap::from_iter(kept.map(|record| (&record.id, record)));
    let (mut in_use, mut publishers) = (BTreeMap::new(), Vec::new());
    for (id, resource) in &target.graph.resources {
        let Ok(schema) = planner.catalog.get(&resource.kind) else { continue };
        let record = bindings.get(id).and_then(|key| planner.records.get(key));
        for (pointer, secret) in secrets_in(&resource.fields) {
            let path = pointer[1..].replace('/', ".");
            // A published copy is never compared, and has no say in which is the right one.
            if covers(schema.uncompared, &path) {
                publishers.push(id.clone());
                continue;
            }
            let record = record.or(kept.get(id).copied());
            let has = secret_after_the_run(planner, (resource, schema), record, &pointer, &secret);
            if has.as_ref() != Some(&secret) {
                if !planner.is_unreviewed() {
                    let rules = resource.handling.describe();
                    target.notes.push(format!("{id}: {path} is left as it is ({rules})"));
                }
                in_use.insert((id.clone(), secret), has);
            }
        }
    }
    if in_use.is_empty() {
        return;
    }
    for (id, resource) in &mut target.graph.resources {
        let mut owners = vec![id.clone()];
        if publishers.contains(id) {
            owners.extend(resource.fields.values().flat_map(references));
        }
        replace_secrets(&mut resource.fields, &|secret| {
            let has = owners.iter().find_map(|owner| in_use.get(&(owner.clone(), secret.clone())));
            has.cloned().unwrap_or(Some(secret))
        });
    }
}

fn secret_after_the_run(
    planner: &Planner,
    (resource, schema): (&Resource, &Schema),
    record: Option<&Record>,
    pointer: &str,
    declared: &SecretRef,
) -> Option<SecretRef> {
    // What a rollback must set gets today's value, since the old one may have leaked.
    let to_send = match (planner.purpose, declared.clone()) {
        (Purpose::Rollback(_), SecretRef::Stored { name, .. }) => {
            SecretRef::Stored { name, version: None }
        }
        (_, declared) => declared,
    };
    let Some(record) = record else { return Some(to_send) };
    let path = pointer[1..].replace('/', ".");
    let is_initial = resource.handling.initial.iter().any(|initial| covers(&[initial], &path));
    if !planner.is_unreviewed() && resource.handling.allows(Verb::Update) && !is_initial {
        return Some(to_send);
    }
    if record.is_only_observed() {
        return None;
    }
    let has = Value::from(record.applied.clone()).pointer(pointer).and_then(SecretRef::from_value);
    // A rollback may bring back a way of logging in that needs one, unless that is held too.
    let is_held = schema.safeguards.iter().any(|guard| guard.with.contains(&path.as_str()));
    has.or((planner.is_unreviewed() && !is_held).then_some(to_send))
}

/// Each amendment is planned as a short adoption: an undo hands it back as it was, and after the
/// commit its record goes.
pub(super) fn add_amendments(planner: &Planner, plan: &mut Plan) {
    let amendments = std::mem::take(&mut plan.deployment.blueprint.amendments);
    for amendment in amendments {
        let Ok(schema) = planner.catalog.get(&amendment.of.kind) else { continue };
        let handling = Handling { disposable: true, ..Handling::default() };
        let record = Record {
            key: Planner::key_in(planner.run, &amendment.of.id),
            id: amendment.of.id,
            kind: amendment.of.kind,
            region: amendment.of.region,
            made_by: Some(planner.run.clone()),
            stage: Stage::Ready,
            physical_id: Some(amendment.of.physical_id),
            applied: amendment.after.clone(),
            handling: handling.clone(),
            adopted: true,
            ..Record::default()
        };
        plan.changes.push(Change {
            fields: diff::between(schema, &amendment.before, &amendment.after),
            because: Some("a new value came with the upload".into()),
            ..Change::new(&record.id, &record.kind, Action::Update, Some(&record))
        });
        plan.deployment.doomed.insert(record.key.clone());
        plan.deployment.released.insert(record.key.clone());
        let adopted = Some(Box::new(record.clone()));
        let target = Target { fields: amendment.after, handling, adopted, ..Target::default() };
        plan.errands.push(Errand::on(&record, target));
    }
}
