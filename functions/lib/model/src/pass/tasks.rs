//! Chooses the tasks of each kind of pass, and what each waits for.

use std::collections::{BTreeMap, BTreeSet};

use super::nodes::move_name;
use super::{Goal, Milestone, Pass, Phase, steps};
use crate::keeping::without_outsiders;
use crate::plan::{Action, Change, Deployment, Detour, Errand, Plan, Records, with_all_they};
use crate::value::references;
use crate::{Catalog, Record, RecordKey, ResourceId, RunId};

/// Builds the passes of one run.
pub struct Passes<'a> {
    pub catalog: &'a Catalog,
    pub run: &'a RunId,
    pub attempt: u64,
    pub plan: &'a Plan,
    pub records: &'a Records,
    /// Resources that the user has told us to leave as they are.
    pub skip: &'a BTreeSet<ResourceId>,
}

/// What a pass is to do, before it is put in order.
struct Work<'a> {
    deployment: &'a Deployment,
    /// Each id to converge, and whether it may be created.
    present: BTreeMap<&'a ResourceId, bool>,
    absent: Vec<&'a Record>,
    errands: Vec<Errand>,
    /// The resources to move out of the way of the urgent deletes.
    moves: Vec<&'a Errand>,
    /// A resource to converge, and one that must be gone first.
    clashes: Vec<(&'a RecordKey, &'a RecordKey)>,
    /// Deletes that others wait for, and so cannot themselves wait for loose references to end.
    urgent: BTreeSet<&'a RecordKey>,
}

impl<'a> Passes<'a> {
    pub fn forward(&self) -> Result<Pass, String> {
        let plan = self.plan;
        let work = Work {
            deployment: &plan.deployment,
            present: plan.converge.iter().map(|id| (id, plan.create.contains(id))).collect(),
            absent: self.known().filter(|record| plan.delete_first.contains(&record.key)).collect(),
            errands: [&plan.errands[..], &plan.detour.stand_ins].concat(),
            moves: plan.detour.moves.iter().collect(),
            clashes: self.clashes().collect(),
            urgent: plan.delete_first.iter().collect(),
        };
        self.assemble(Phase::Forward, &work)
    }

    /// `again` is for a later try at leftovers: the strays have records by then, or are gone.
    pub fn cleanup(&self, again: bool) -> Result<Pass, String> {
        let deployment = &self.plan.deployment;
        let goes = |record: &&Record| {
            let untried = !again && !self.plan.delete_first.contains(&record.key);
            record.ghost.is_some()
                || (deployment.doomed.contains(&record.key)
                    && (untried || self.records.contains_key(&record.key)))
        };
        let work = Work {
            deployment,
            present: BTreeMap::new(),
            absent: self.known().filter(goes).collect(),
            errands: Vec::new(),
            moves: Vec::new(),
            clashes: Vec::new(),
            urgent: BTreeSet::new(),
        };
        self.assemble(Phase::Cleanup, &work)
    }

    /// Goes back to `earlier`: restores what the run touched, and deletes what it made, but for
    /// what `earlier` keeps.
    pub fn undo(&self, earlier: &'a Deployment) -> Result<Pass, String> {
        let bound: BTreeSet<_> = earlier.bindings.values().collect();
        let mut spared = self.spared();
        spared.extend(earlier.kept.iter().cloned());
        let goes = |record: &&Record| {
            let made = record.made_by.as_ref() == Some(self.run);
            // A resource that the run made again, and that `earlier` declares, is wanted.
            let wanted = bound.contains(&record.key)
                && (record.physical_id.is_some() || self.plan.delete_first.contains(&record.key));
            record.ghost.is_some() || (made && !wanted && !spared.contains(&record.key))
        };
        let absent: Vec<_> = self.records.values().filter(goes).collect();

        let graph = &earlier.blueprint.graph;
        let mut present = BTreeMap::new();
        for id in graph.order().map_err(|disorder| disorder.message)? {
            let Some(key) = earlier.bindings.get(id) else { continue };
            let deleted_first = self.plan.delete_first.contains(key);
            let restore = self.records.get(key).map_or(deleted_first, |record| {
                let touched = record.before.as_ref().is_some_and(|before| before.run == *self.run);
                let follows = graph.resources[id]
                    .dependencies()
                    .any(|(other, _)| present.contains_key(&other));
                let exists = record.physical_id.is_some();
                deleted_first || (exists && (touched || follows))
            });
            if restore {
                present.insert(id, deleted_first);
            }
        }
        present.retain(|id, _| !self.skip.contains(*id));

        let clashes: Vec<_> = self.clashes().map(|(new, old)| (old, new)).collect();
        let mut urgent: BTreeSet<_> = clashes.iter().map(|(_, new)| *new).collect();
        loop {
            let blocks =
                |record: &&&Record| record.links.blocks.iter().any(|key| urgent.contains(key));
            let more: Vec<_> = absent
                .iter()
                .filter(blocks)
                .map(|record| &record.key)
                .filter(|key| !urgent.contains(key))
                .collect();
            if more.is_empty() {
                break;
            }
            urgent.extend(more);
        }
        // Only one that has reached the new resource must take the detour back.
        let is_in_the_way = |errand: &&Errand| {
            let record =
                self.records.get(&errand.key).filter(|record| !self.skip.contains(&record.id));
            record.is_some_and(|record| record.links.blocks.iter().any(|key| urgent.contains(key)))
        };
        let moves = self.plan.detour.moves.iter().filter(is_in_the_way).collect();
        let errands = self.withdrawals(earlier)?;
        let work = Work { deployment: earlier, present, absent, errands, moves, clashes, urgent };
        self.assemble(Phase::Undo, &work)
    }

    /// Takes the grants to outsiders off what the run made and the undo keeps.
    fn withdrawals(&self, earlier: &Deployment) -> Result<Vec<Errand>, String> {
        let mut errands = Vec::new();
        for record in earlier.kept.iter().filter_map(|key| self.records.get(key)) {
            let (schema, account) = (self.catalog.get(&record.kind)?, &earlier.blueprint.account);
            let narrowed = without_outsiders(schema, record, &record.applied, account);
            let is_the_runs = record.made_by.as_ref() == Some(self.run);
            if is_the_runs && !narrowed.is_empty() && !self.skip.contains(&record.id) {
                errands.push(Errand::amending(record, narrowed));
            }
        }
        Ok(errands)
    }

    /// What failed at birth and is to stay for a person to look at, with all that it needs.
    fn spared(&self) -> BTreeSet<RecordKey> {
        let stays = |record: &&Record| record.stillborn && record.handling.stays_if_failed;
        with_all_they(|links| &links.needs, self.records.values().filter(stays), self.records)
    }

    /// Records whose tags alone change. Nothing depends on a tag, so nothing waits for them.
    fn only_retagged(&self) -> BTreeSet<&'a RecordKey> {
        let retags = |change: &&Change| {
            change.action == Action::Update
                && change.fields.iter().all(|field| field.root() == "tags")
        };
        let records = self
            .plan
            .changes
            .iter()
            .filter(retags)
            .filter_map(|change| self.records.get(&self.plan.deployment.bindings[&change.id]));
        let is_steady = |record: &&Record| {
            record.is_settled()
                && self
                    .catalog
                    .get(&record.kind)
                    .is_ok_and(|schema| schema.volatile_outputs.is_empty())
        };
        records.filter(is_steady).map(|record| &record.key).collect()
    }

    fn known(&self) -> impl Iterator<Item = &'a Record> {
        let unrecorded =
            self.plan.strays.iter().filter(|stray| !self.records.contains_key(&stray.key));
        self.records.values().chain(unrecorded)
    }

    fn clashes(&self) -> impl Iterator<Item = (&'a RecordKey, &'a RecordKey)> {
        self.plan.clashes.iter().flat_map(|(new, olds)| olds.iter().map(move |old| (new, old)))
    }

    fn assemble(&self, phase: Phase, work: &Work) -> Result<Pass, String> {
        let mut nodes = BTreeMap::new();
        for (id, may_create) in &work.present {
            let node = self.present(phase, work.deployment, id, *may_create)?;
            nodes.insert(node.task.key.clone(), node);
        }
        for errand in &work.errands {
            nodes.insert(errand.key.clone(), self.errand(errand)?);
        }
        for errand in &work.moves {
            let name = move_name(&errand.key);
            nodes.insert(name.clone(), steps::Node { name, ..self.errand(errand)? });
        }
        for record in &work.absent {
            nodes.insert(record.key.clone(), self.absent(record, phase)?);
        }
        let retagged = self.only_retagged();
        nodes.values_mut().for_each(|node| node.waits.retain(|key, _| !retagged.contains(key)));
        let going: BTreeSet<_> = work.absent.iter().map(|record| &record.key).collect();
        let mut edges = work.clashes.clone();
        let moving = BTreeSet::from_iter(work.moves.iter().map(|errand| &errand.key));
        for user in self.known() {
            // A resource about to be converged may itself be waiting for the urgent delete.
            let holds = |key: &&RecordKey| {
                !work.urgent.contains(key)
                    || (user.links.blocks.contains(*key) && !moving.contains(&user.key))
            };
            edges.extend(
                user.links
                    .needs
                    .iter()
                    .filter(|key| going.contains(key))
                    .filter(holds)
                    .map(|key| (key, &user.key)),
            );
        }
        // A ghost's search would also find the resource of the record that it came from.
        edges.extend(
            work.absent.iter().filter_map(|record| Some((&record.key, &record.ghost.as_ref()?.of))),
        );
        let more = [self.detour_edges(work, phase), self.furnishing_edges(work)].concat();
        edges.extend(more.iter().map(|(later, earlier)| (later, earlier)));
        for (later, earlier) in edges {
            if let Some(node) = nodes.get_mut(later) {
                node.waits.insert(earlier.clone(), Milestone::Finished);
            }
        }

        let staying = self.known().filter(|record| !going.contains(&record.key));
        let (steps, first) = steps::group(nodes.into_values().collect());
        Ok(Pass {
            run: self.run.clone(),
            phase,
            attempt: self.attempt,
            task_count: steps.iter().map(|step| step.tasks.len()).sum(),
            deletes: steps.iter().any(|step| matches!(step.tasks[0].goal, Goal::Absent(_))),
            steps,
            first,
            in_use: staying
                .filter(|record| {
                    !going.is_empty()
                        && (phase != Phase::Cleanup || self.records.contains_key(&record.key))
                })
                .filter_map(|record| Some((record.kind.clone(), record.physical_id.clone()?)))
                .collect(),
            made: match phase {
                Phase::Undo => made_by(self.run, self.records),
                Phase::Forward | Phase::Cleanup => BTreeSet::new(),
            },
            ignore_tags: work.deployment.blueprint.settings().ignore_tags,
        })
    }

    /// What must wait for what, so that the users of a resource are out of its way before it goes.
    fn detour_edges(&self, work: &Work, phase: Phase) -> Vec<(RecordKey, RecordKey)> {
        let Detour { stand_ins, moves } = &self.plan.detour;
        let mut edges = Vec::new();
        for moved in &work.moves {
            let name = move_name(&moved.key);
            edges.push((moved.key.clone(), name.clone()));
            edges.extend(work.urgent.iter().map(|&going| (going.clone(), name.clone())));
        }
        for stand_in in stand_ins {
            for moved in moves {
                edges.push(match phase {
                    Phase::Forward => (move_name(&moved.key), stand_in.key.clone()),
                    Phase::Undo | Phase::Cleanup => (stand_in.key.clone(), moved.key.clone()),
                });
            }
            if phase == Phase::Forward {
                let is_a_stand_in =
                    |key: &&RecordKey| stand_ins.iter().any(|other| other.key == **key);
                let inputs = stand_in.target.links.needs.iter().filter(is_a_stand_in);
                edges.extend(inputs.map(|input| (stand_in.key.clone(), input.clone())));
            }
        }
        edges
    }

    /// A resource that is pointed at a new parent waits for the parent's children, so that a host
    /// is never in a group that has yet to get its rules.
    fn furnishing_edges(&self, work: &Work) -> Vec<(RecordKey, RecordKey)> {
        let (resources, bindings) =
            (&work.deployment.blueprint.graph.resources, &work.deployment.bindings);
        let mut children: BTreeMap<ResourceId, Vec<&RecordKey>> = BTreeMap::new();
        for (id, _) in work.present.iter().filter(|(_, is_new)| **is_new) {
            let child = &resources[*id];
            let field = self.catalog.get(&child.kind).ok().and_then(|schema| schema.parent);
            let parent = field.and_then(|field| references(child.fields.get(field)?).pop());
            let Some(parent) = parent.filter(|id| work.present.get(id) == Some(&true)) else {
                continue;
            };
            // Any other child might itself be waiting for the resource, as a route does for a host.
            let stands_alone = |(other, _): (ResourceId, _)| {
                resources[&other].kind == resources[&parent].kind
                    || resources[&other].dependencies().next().is_none()
            };
            if child.dependencies().all(stands_alone) {
                children.entry(parent).or_default().push(&bindings[*id]);
            }
        }
        let mut edges = Vec::new();
        for (id, _) in work.present.iter().filter(|(_, is_new)| !**is_new) {
            let user = &resources[*id];
            for (parent, _) in user.dependencies().filter(|(id, _)| resources[id].kind != user.kind)
            {
                let earlier = children.get(&parent).into_iter().flatten();
                edges.extend(earlier.map(|&child| (bindings[*id].clone(), child.clone())));
            }
        }
        edges
    }
}

/// The physical ids of what a run has made.
pub fn made_by(run: &RunId, records: &Records) -> BTreeSet<String> {
    let made =
        records.values().filter(|record| record.made_by.as_ref() == Some(run) && !record.adopted);
    made.filter_map(|record| record.physical_id.clone()).collect()
}
