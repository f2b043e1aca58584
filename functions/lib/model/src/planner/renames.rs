//! Which record each of a target's ids starts with.

use std::collections::{BTreeMap, BTreeSet};

use super::{Planner, Purpose};
use crate::Blueprint;
use crate::plan::Bindings;

/// The current bindings, with the renames that `moved` declares or that a rollback reverses.
pub(super) fn inherited_bindings(
    planner: &Planner,
    target: &Blueprint,
) -> Result<Bindings, String> {
    let mut bindings = planner.current.bindings.clone();
    let declared = |id| target.graph.resources.contains_key(id);
    match planner.purpose {
        Purpose::Rollback(earlier) => {
            let bound: BTreeSet<_> = planner.current.bindings.values().collect();
            let surviving: BTreeMap<_, _> = earlier
                .iter()
                .filter(|(_, key)| bound.contains(key))
                .map(|(id, key)| (key, id))
                .collect();
            bindings.retain(|_, key| !surviving.contains_key(key));
            bindings.extend(surviving.into_iter().map(|(key, id)| (id.clone(), key.clone())));
        }
        Purpose::Upload => {
            for (old, new) in target.settings.iter().flat_map(|settings| &settings.moved) {
                if !declared(new) {
                    return Err(format!("moved: {new} is not a resource of this file"));
                }
                if declared(old) {
                    return Err(format!("moved: {old} is still a resource of this file"));
                }
                if let Some(key) = bindings.remove(old)
                    && bindings.insert(new.clone(), key).is_some()
                {
                    return Err(format!("moved: {old} cannot become {new}, which exists already"));
                }
            }
        }
        _ => {}
    }
    let claimed: BTreeSet<_> = planner.survey.claimed.values().collect();
    bindings.retain(|id, key| {
        // One that was paused from the start was never made, so it has not been lost.
        let was_paused = || {
            planner.current.blueprint.graph.resources.get(id).is_some_and(|old| old.handling.paused)
        };
        !claimed.contains(key) && (planner.records.contains_key(key) || !was_paused())
    });
    bindings.extend(planner.survey.claimed.clone());
    Ok(bindings)
}
