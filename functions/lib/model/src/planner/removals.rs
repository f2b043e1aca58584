//! Decides the fate of each record that the target does not use: kept, deleted or forgotten.

use std::collections::BTreeSet;

use super::{Planner, Purpose};
use crate::plan::{Action, Change, Plan, Risk};
use crate::{Fields, Identity, Record, RecordKey, Sighting, diff};

pub(super) fn add_removals(planner: &Planner, plan: &mut Plan) -> Result<(), String> {
    let bound: BTreeSet<_> = plan.deployment.bindings.values().collect();
    let unused = |record: &&Record| record.ghost.is_none() && !bound.contains(&record.key);
    let unused: Vec<_> = planner.records.values().filter(unused).collect();
    let mut kept = kept(planner, &unused)?;
    kept.retain(|key| !bound.contains(key));
    let replaced: BTreeSet<_> = plan
        .changes
        .iter()
        .filter(|change| change.action == Action::Replace)
        .map(|change| (change.kind.clone(), change.physical_id.clone()))
        .collect();

    plan.forgets = planner.purpose == Purpose::Forget;
    for record in unused {
        let schema = planner.catalog.get(&record.kind)?;
        let mut change = Change::new(&record.id, &record.kind, Action::Delete, Some(record));
        if let Sighting::Found(found) = planner.sighting(&record.key) {
            change.physical_id = Some(found.physical_id.clone());
        }
        if kept.contains(&record.key) {
            if !planner.current.kept.contains(&record.key) {
                let because =
                    if schema.holds_data { "it holds data" } else { "kept data needs it" };
                plan.changes.push(Change {
                    action: Action::Keep,
                    because: Some(because.into()),
                    ..change
                });
            }
            continue;
        }
        plan.deployment.doomed.insert(record.key.clone());
        let already_decided = planner.current.doomed.contains(&record.key)
            || replaced.contains(&(record.kind.clone(), record.physical_id.clone()));
        if plan.forgets {
            change.action = Action::Forget;
        } else if already_decided
            || schema.identity == Identity::Shared
            || !record.may_exist()
            || (*planner.sighting(&record.key) == Sighting::Missing && !schema.holds_data)
        {
            continue;
        } else {
            change.risks.push(if schema.holds_data { Risk::DeletesData } else { Risk::Deletes });
        }
        plan.changes.push(change);
    }

    for stray in planner.survey.strays.iter().filter(|_| !plan.forgets) {
        if stray.links.needs.iter().any(|parent| kept.contains(parent)) {
            continue;
        }
        let schema = planner.catalog.get(&stray.kind)?;
        let by_hand = !stray.links.needs.is_empty();
        plan.changes.push(Change {
            fields: diff::between(schema, &stray.applied, &Fields::new()),
            because: by_hand.then(|| "it was added outside stackdrop".into()),
            risks: vec![if by_hand { Risk::OverwritesHandMadeChange } else { Risk::Deletes }],
            ..Change::new(&stray.id, &stray.kind, Action::Delete, Some(stray))
        });
        plan.deployment.doomed.insert(stray.key.clone());
        plan.strays.push(stray.clone());
    }
    plan.deployment.kept = kept;
    Ok(())
}

/// The data that stays, and all that it needs.
fn kept(planner: &Planner, unused: &[&Record]) -> Result<BTreeSet<RecordKey>, String> {
    let mut pending = Vec::new();
    for record in unused {
        let stays = match planner.purpose {
            Purpose::Upload => planner.current.kept.contains(&record.key),
            Purpose::Rollback(_) | Purpose::Repair => !planner.current.doomed.contains(&record.key),
            Purpose::Destroy { keep_data } => keep_data,
            Purpose::Forget => false,
        };
        // Even data that a read missed stays recorded: it may be only the read that is wrong.
        if stays
            && record.may_exist()
            && record.delete_sent.is_none()
            && planner.catalog.get(&record.kind)?.holds_data
        {
            pending.push(*record);
        }
    }
    let mut kept = BTreeSet::new();
    while let Some(record) = pending.pop() {
        if kept.insert(record.key.clone()) {
            pending.extend(record.links.needs.iter().filter_map(|key| planner.records.get(key)));
        }
    }
    Ok(kept)
}
