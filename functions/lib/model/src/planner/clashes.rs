//! Finds the new resources that cannot be made while an old one holds their name or addresses.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::detours::Detours;
use super::matching::Wanted;
use super::{Planner, Purpose};
use crate::plan::Plan;
use crate::schema::{Data, pick};
use crate::value::{resolve, text};
use crate::{Fields, Record, RecordKey, ResourceId, Schema, Sighting, Verb};

/// The records that keep a plan from being carried out as it is.
#[derive(Default)]
pub(super) struct Obstacles {
    /// The target uses these, but they must go first, and so must be replaced.
    pub in_use: Vec<RecordKey>,
    /// These would go first, but data needs them, so an unreviewed run must leave them as they are.
    pub needed_by_data: Vec<RecordKey>,
}

/// Fills in what must be deleted first, and how its users get out of its way.
pub(super) fn resolve_clashes(
    planner: &Planner,
    plan: &mut Plan,
    wanted: &Wanted,
) -> Result<Obstacles, String> {
    find_clashes(planner, plan, wanted)?;
    find_full_parents(planner, plan)?;
    make_room(planner, plan)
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

/// Where a parent's old and new children do not fit together, some of the old go first.
fn find_full_parents(planner: &Planner, plan: &mut Plan) -> Result<(), String> {
    let deployment = &plan.deployment;
    let output = |id: &ResourceId, name: &str| {
        let key = deployment.bindings.get(id).filter(|_| !plan.create.contains(id))?;
        planner.records.get(key)?.output(name)
    };
    let mut coming: BTreeMap<_, Vec<&ResourceId>> = BTreeMap::new();
    for id in &plan.create {
        let resource = &deployment.blueprint.graph.resources[id];
        let schema = planner.catalog.get(&resource.kind)?;
        let Some((most, field)) = schema.most_in_parent.zip(schema.parent) else { continue };
        // A parent that is new has no old children.
        if let Some(Ok(parent)) = resource.fields.get(field).map(|parent| resolve(parent, &output))
        {
            coming.entry((schema.kind, field, text(&parent), most)).or_default().push(id);
        }
    }
    let exists = |record: &&Record| *planner.sighting(&record.key) != Sighting::Missing;
    let present =
        Vec::from_iter(planner.records.values().filter(exists).chain(&planner.survey.strays));
    for ((kind, field, parent, most), mut new) in coming {
        let is_inside = |record: &&Record| {
            record.kind == kind && record.applied.get(field).is_some_and(|value| *value == parent)
        };
        let mut old = Vec::from_iter(present.iter().copied().filter(is_inside));
        let excess = (old.len() + new.len()).saturating_sub(most);
        old.retain(|record| {
            deployment.doomed.contains(&record.key) && !deployment.released.contains(&record.key)
        });
        for record in old.into_iter().take(excess) {
            // Each gives way to its own replacement if it has one, so that the gap is short.
            let successor =
                new.iter().position(|id| **id == record.id).or(new.len().checked_sub(1));
            let Some(id) = successor.map(|place| new.swap_remove(place)) else { break };
            plan.clashes
                .entry(deployment.bindings[id].clone())
                .or_default()
                .insert(record.key.clone());
        }
    }
    Ok(())
}

/// Adds all that must go before the old side of each clash can, and a detour for all that need not.
fn make_room(planner: &Planner, plan: &mut Plan) -> Result<Obstacles, String> {
    let mut obstacles = Obstacles::default();
    let olds = BTreeSet::from_iter(plan.clashes.values().flatten().cloned());
    if olds.is_empty() {
        return Ok(obstacles);
    }
    let records = planner.records.values().filter(|record| record.ghost.is_none());
    let all = Vec::from_iter(records.chain(&planner.survey.strays));
    let bound = BTreeSet::from_iter(plan.deployment.bindings.values().cloned());
    let mut going = Vec::from_iter(all.iter().copied().filter(|record| olds.contains(&record.key)));
    let mut users = Vec::new();
    // What goes can take away another's way round, so the users are judged again until no more go.
    while !going.is_empty() {
        for record in going {
            if plan.deployment.kept.contains(&record.key)
                && planner.is_unreviewed()
                && planner.declared(record).is_some()
            {
                obstacles.needed_by_data.push(record.key.clone());
                return Ok(obstacles);
            }
            check_may_go(planner, plan, record, &bound)?;
            plan.delete_first.insert(record.key.clone());
            if bound.contains(&record.key) {
                obstacles.in_use.push(record.key.clone());
            }
        }
        let detours = Detours::new(planner, &plan.delete_first);
        users = all.clone();
        users.retain(|user| {
            !plan.delete_first.contains(&user.key)
                && !user.links.blocks.is_disjoint(&plan.delete_first)
        });
        going = users.iter().copied().filter(|user| !detours.can_move(user)).collect();
        for user in going.iter().filter(|user| bound.contains(&user.key)) {
            detours.check_must_go(user)?;
        }
    }
    let detours = Detours::new(planner, &plan.delete_first);
    let (detour, changes) = detours.plan(&users);
    detours.explain(&users, &mut plan.changes);
    plan.changes.extend(changes);
    plan.deployment.doomed.extend(detour.stand_ins.iter().map(|errand| errand.key.clone()));
    plan.detour = detour;

    let first = all.iter().filter(|record| plan.delete_first.contains(&record.key));
    let first = BTreeSet::from_iter(first.map(|record| (&record.kind, &record.physical_id)));
    for change in &mut plan.changes {
        if change.physical_id.is_some() && first.contains(&(&change.kind, &change.physical_id)) {
            change.undo_cannot_restore =
                Some("its id: it is deleted first, so undo would make a new one".into());
        }
    }
    Ok(obstacles)
}

fn check_may_go(
    planner: &Planner,
    plan: &Plan,
    record: &Record,
    bound: &BTreeSet<RecordKey>,
) -> Result<(), String> {
    let deployment = &plan.deployment;
    let is_a_store =
        matches!(record.data(planner.catalog.get(&record.kind)?), Data::Store | Data::Cluster);
    let needs_it = |user: &&Record| user.links.needs.contains(&record.key);
    let kept = deployment.kept.iter().filter_map(|key| planner.records.get(key));
    if let Some(user) = kept.filter(|_| deployment.kept.contains(&record.key)).find(needs_it) {
        return Err(format!(
            "{} would have to be deleted to make room, but {} is kept and needs it; put that back in the file, or choose another name or range",
            record.describe(),
            user.describe()
        ));
    }
    let obstacle = if record.adopted
        || deployment.released.contains(&record.key)
        || !record.handling.allows(Verb::Delete)
    {
        "it was adopted or may not be deleted; choose another name or range"
    } else if is_a_store || deployment.kept.contains(&record.key) {
        "it holds data or data needs it; choose another name or range"
    } else if !deployment.doomed.contains(&record.key) && !bound.contains(&record.key) {
        "it is not the stack's; delete it by hand, or choose another name or range"
    } else {
        return Ok(());
    };
    Err(format!("{} would have to be deleted to make room, but {obstacle}", record.describe()))
}
