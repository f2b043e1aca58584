//! Finds the new resources that cannot be made while an old one holds their name or addresses.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::matching::Wanted;
use super::{Planner, Purpose};
use crate::plan::Plan;
use crate::schema::pick;
use crate::{Diagnostic, Fields, Record, RecordKey, Schema, Sighting, Verb};

/// Fills in what must be deleted first, and returns the records in use that stand in its way.
pub(super) fn resolve(
    planner: &Planner,
    plan: &mut Plan,
    wanted: &Wanted,
) -> Result<Vec<RecordKey>, Vec<Diagnostic>> {
    find_clashes(planner, plan, wanted)
        .and_then(|()| add_blockers(planner, plan))
        .map_err(|message| vec![Diagnostic::new(message)])
}

fn find_clashes(planner: &Planner, plan: &mut Plan, wanted: &Wanted) -> Result<(), String> {
    let mut leaving: BTreeMap<_, Vec<&Record>> = BTreeMap::new();
    let unused = plan.deployment.doomed.iter().chain(&plan.deployment.kept);
    for record in unused.filter_map(|key| planner.records.get(key)) {
        if *planner.sighting(&record.key) != Sighting::Missing {
            let claim = pick(&record.applied, planner.catalog.get(&record.kind)?.unique);
            leaving.entry((&record.kind, &record.region, claim)).or_default().push(record);
        }
    }
    for (id, want) in wanted {
        let resource = &plan.deployment.blueprint.graph.resources[id];
        let schema = planner.catalog.get(&resource.kind)?;
        let claims = |field: &&str| want.get(*field).is_some_and(|value| !value.is_null());
        if schema.unique.is_empty() || !schema.unique.iter().all(claims) {
            continue;
        }
        let rivals = leaving.get(&(&resource.kind, &resource.region, pick(want, schema.unique)));
        for old in rivals.into_iter().flatten().filter(|old| overlaps(schema, &old.applied, want)) {
            let renamed = !plan.deployment.bindings.contains_key(&old.id)
                && planner.current.bindings.get(&old.id) == Some(&old.key)
                && schema.exclusive_block.is_none();
            if renamed && planner.purpose == Purpose::Upload {
                return Err(format!(
                    "{id} has the same name as {}, which this file drops. If it is a rename, add `moved: {{{}: {id}}}` to the Settings",
                    old.describe(),
                    old.id
                ));
            }
            plan.clashes
                .entry(plan.deployment.bindings[id].clone())
                .or_default()
                .insert(old.key.clone());
        }
    }
    Ok(())
}

fn overlaps(schema: &Schema, old: &Fields, new: &Fields) -> bool {
    let Some(field) = schema.exclusive_block else { return true };
    let block = |fields: &Fields| fields.get(field)?.as_str()?.parse::<IpNet>().ok();
    block(old).zip(block(new)).is_some_and(|(old, new)| old.contains(&new) || new.contains(&old))
}

fn add_blockers(planner: &Planner, plan: &mut Plan) -> Result<Vec<RecordKey>, String> {
    let mut blockers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let all = planner
        .records
        .values()
        .filter(|record| record.ghost.is_none())
        .chain(&planner.survey.strays);
    for record in all {
        record.links.blocks.iter().for_each(|key| blockers.entry(key).or_default().push(record));
    }
    let mut pending: Vec<_> =
        plan.clashes.values().flatten().filter_map(|key| planner.records.get(key)).collect();
    let mut in_use = Vec::new();
    let mut going = BTreeSet::new();
    while let Some(record) = pending.pop() {
        if record.adopted
            || plan.deployment.released.contains(&record.key)
            || !record.handling.allows(Verb::Delete)
        {
            return Err(format!(
                "{} would have to be deleted to make room, but it was adopted or may not be deleted; choose another name or range",
                record.describe()
            ));
        }
        if record.holds_data(planner.catalog.get(&record.kind)?)
            || plan.deployment.kept.contains(&record.key)
        {
            return Err(format!(
                "{} would have to be deleted to make room, but it holds data or data needs it; choose another name or range",
                record.describe()
            ));
        }
        if !plan.delete_first.insert(record.key.clone()) {
            continue;
        }
        if !plan.deployment.doomed.contains(&record.key) {
            in_use.push(record.key.clone());
        }
        going.insert((&record.kind, &record.physical_id));
        pending.extend(blockers.get(&record.key).into_iter().flatten());
    }
    for change in &mut plan.changes {
        if change.physical_id.is_some() && going.contains(&(&change.kind, &change.physical_id)) {
            change.undo_cannot_restore =
                Some("its id: it is deleted first, so undo would make a new one".into());
        }
    }
    Ok(in_use)
}
