//! Decides the fate of each record that the target does not use: kept, deleted or released.

use std::collections::BTreeSet;

use super::{Planner, Purpose};
use crate::plan::{Action, Change, Plan, Risk, with_all_they};
use crate::{Fields, Identity, Record, RecordKey, Sighting, Verb, diff};

pub(super) fn add_removals(planner: &Planner, plan: &mut Plan) -> Result<(), String> {
    let bound: BTreeSet<_> = plan.deployment.bindings.values().collect();
    let unused = |record: &&Record| record.ghost.is_none() && !bound.contains(&record.key);
    let unused: Vec<_> = planner.records.values().filter(unused).collect();
    let mut released = released(planner, &unused);
    released.retain(|key| !bound.contains(key));
    let mut kept = kept(planner, &unused, &released)?;
    kept.retain(|key| !bound.contains(key) && !released.contains(key));
    let mut tolerated = planner.current.tolerated.clone();
    let replaced: BTreeSet<_> = plan
        .changes
        .iter()
        .filter(|change| change.action == Action::Replace)
        .map(|change| (change.kind.clone(), change.physical_id.clone()))
        .collect();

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
        if released.contains(&record.key) {
            change.action = Action::Forget;
            change.because = why_released(planner, record)
                .unwrap_or(Some("a resource that stays needs it"))
                .map(str::to_owned);
            if schema.identity == Identity::Child {
                tolerated.extend(record.physical_id.clone().map(|id| (record.kind.clone(), id)));
            }
        } else if record.stillborn {
            change.because = Some("its create failed".into());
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

    for stray in planner.survey.strays.iter().filter(|_| planner.purpose != Purpose::Forget) {
        let parent = stray.links.needs.first().and_then(|key| planner.records.get(key));
        // What is in a parent when we first may change it is not ours to remove.
        let is_inherited = parent.is_some_and(|parent| {
            planner.survey.adopted.contains(&parent.key) || !parent.handling.allows(Verb::Update)
        });
        if is_inherited {
            tolerated.extend(stray.physical_id.clone().map(|id| (stray.kind.clone(), id)));
        }
        let stays = parent
            .is_some_and(|parent| kept.contains(&parent.key) || released.contains(&parent.key));
        if stays || is_inherited || planner.current.tolerates(stray) {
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
    plan.deployment.released = released;
    plan.deployment.tolerated = tolerated;
    Ok(())
}

/// Whether a record goes while its resource stays, and any reason that the plan should give.
fn why_released(planner: &Planner, record: &Record) -> Option<Option<&'static str>> {
    let is_given_up = matches!(planner.purpose, Purpose::Upload | Purpose::Destroy { .. })
        && (planner.current.bindings.get(&record.id) == Some(&record.key)
            || planner.current.kept.contains(&record.key));
    if planner.purpose == Purpose::Forget {
        Some(None)
    } else if record.stillborn || !record.may_exist() {
        None
    } else if !record.handling.allows(Verb::Delete) {
        Some(Some("it is paused, or its policies do not allow Delete"))
    } else if record.adopted && !is_given_up && !planner.current.doomed.contains(&record.key) {
        Some(Some("it was adopted"))
    } else {
        planner.current.released.contains(&record.key).then_some(None)
    }
}

/// The records that go while their resources stay, with all that the cloud would not then delete.
fn released(planner: &Planner, unused: &[&Record]) -> BTreeSet<RecordKey> {
    let leaving = unused.iter().copied().filter(|record| why_released(planner, record).is_some());
    with_all_they(|links| &links.blocks, leaving, planner.records)
}

/// The data that stays, and all that it needs.
fn kept(
    planner: &Planner,
    unused: &[&Record],
    released: &BTreeSet<RecordKey>,
) -> Result<BTreeSet<RecordKey>, String> {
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
            && !released.contains(&record.key)
            && record.holds_data(planner.catalog.get(&record.kind)?)
        {
            pending.push(*record);
        }
    }
    Ok(with_all_they(|links| &links.needs, pending, planner.records))
}
