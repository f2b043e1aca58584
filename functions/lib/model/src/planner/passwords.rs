//! A secret's value changes only through an upload's plan, and what is published is what its
//! resource has.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Planner, Purpose};
use crate::pass::Target;
use crate::plan::{Action, Bindings, Change, Errand, Plan};
use crate::record::Stage;
use crate::secret::{replace_secrets, secrets_in};
use crate::{Blueprint, Handling, Record, SecretRef, Verb, diff};

/// Where a resource is not going to get the secret that `target` names, every mention of that
/// secret becomes the one that the resource has, or nothing if we never set one.
pub(super) fn keep_those_in_use(planner: &Planner, target: &mut Blueprint, bindings: &Bindings) {
    let kept = BTreeMap::from_iter(
        planner
            .current
            .kept
            .iter()
            .filter_map(|key| planner.records.get(key).map(|record| (&record.id, record))),
    );
    let mut in_use = BTreeMap::new();
    for (id, resource) in &target.graph.resources {
        let record = bindings.get(id).and_then(|key| planner.records.get(key));
        let Some(record) = record.or(kept.get(id).copied()) else { continue };
        let Ok(schema) = planner.catalog.get(&resource.kind) else { continue };
        for (pointer, secret) in secrets_in(&resource.fields) {
            let field = pointer.split('/').nth(1).unwrap_or_default();
            let is_sent = !planner.is_unreviewed()
                && resource.handling.allows(Verb::Update)
                && !resource.handling.initial.contains(field);
            // A copy that is only published has no say in which is the right one.
            if is_sent || schema.uncompared.contains(&field) {
                continue;
            }
            let applied = Value::from(record.applied.clone());
            let has = applied.pointer(&pointer).and_then(SecretRef::from_value);
            let has = has.filter(|_| !record.is_only_observed());
            // A rollback may bring back a way of logging in that needs one, unless that is held too.
            let path = pointer[1..].replace('/', ".");
            let is_held = schema.safeguards.iter().any(|guard| guard.with.contains(&path.as_str()));
            if has.is_some() || is_held || !planner.is_unreviewed() || record.is_only_observed() {
                in_use.insert(secret, has);
            }
        }
    }
    let is_rollback = matches!(planner.purpose, Purpose::Rollback(_));
    if in_use.is_empty() && !is_rollback {
        return;
    }
    for resource in target.graph.resources.values_mut() {
        replace_secrets(&mut resource.fields, &|secret| match (in_use.get(&secret), secret) {
            (Some(has), _) => has.clone(),
            // What a rollback makes again gets today's value, since the old one may have leaked.
            (None, SecretRef::Stored { name, .. }) if is_rollback => {
                Some(SecretRef::Stored { name, version: None })
            }
            (None, secret) => Some(secret),
        });
    }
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
