//! Chooses the tasks of each kind of pass, and what each waits for.

use std::collections::{BTreeMap, BTreeSet};

use super::steps::{self, Node};
use super::{Goal, Milestone, Pass, Phase, Target, Task};
use crate::plan::{Action, Change, Deployment, Plan, Records, links, with_all_they};
use crate::schema::covers;
use crate::value::references;
use crate::{Catalog, Identity, Record, RecordKey, ResourceId, RunId};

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
            clashes: Vec::new(),
            urgent: BTreeSet::new(),
        };
        self.assemble(Phase::Cleanup, &work)
    }

    /// Goes back to `earlier`: restores what the run touched, and deletes what it made.
    pub fn undo(&self, earlier: &'a Deployment) -> Result<Pass, String> {
        let bound: BTreeSet<_> = earlier.bindings.values().collect();
        let spared = self.spared();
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
        self.assemble(Phase::Undo, &Work { deployment: earlier, present, absent, clashes, urgent })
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
            let node = self.present(work.deployment, id, *may_create)?;
            nodes.insert(node.task.key.clone(), node);
        }
        for record in &work.absent {
            nodes.insert(record.key.clone(), self.absent(record, phase)?);
        }
        let retagged = self.only_retagged();
        nodes.values_mut().for_each(|node| node.waits.retain(|key, _| !retagged.contains(key)));
        let going: BTreeSet<_> = work.absent.iter().map(|record| &record.key).collect();
        let mut edges = work.clashes.clone();
        for user in self.known() {
            // A resource about to be converged may itself be waiting for the urgent delete.
            let holds =
                |key: &&RecordKey| user.links.blocks.contains(*key) || !work.urgent.contains(key);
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
            ignore_tags: work.deployment.blueprint.settings().ignore_tags,
        })
    }

    fn present(
        &self,
        deployment: &Deployment,
        id: &ResourceId,
        may_create: bool,
    ) -> Result<Node<'a>, String> {
        let (resource, bindings) =
            (&deployment.blueprint.graph.resources[id], &deployment.bindings);
        let schema = self.catalog.get(&resource.kind)?;
        let mut waits = BTreeMap::new();
        for (other, field) in resource.dependencies() {
            let ready =
                schema.awaits_all || field.is_some_and(|field| covers(schema.awaits_ready, field));
            let milestone = waits.entry(bindings[&other].clone()).or_insert(Milestone::Exists);
            if ready {
                *milestone = Milestone::Finished;
            }
        }
        let target = Target {
            fields: resource.fields.clone(),
            inputs: resource
                .fields
                .values()
                .flat_map(references)
                .map(|id| (id.clone(), bindings[&id].clone()))
                .collect(),
            links: links(schema, resource, bindings),
            may_create,
            handling: resource.handling.clone(),
            adopted: self.plan.adopted.get(&bindings[id]).cloned().map(Box::new),
            hands_back: false,
        };
        Ok(Node {
            task: Task {
                key: bindings[id].clone(),
                id: id.clone(),
                goal: Goal::Present(Box::new(target)),
                after: BTreeSet::new(),
            },
            schema,
            region: resource.region.clone(),
            batch: schema.batch_key(&resource.fields),
            waits,
        })
    }

    fn absent(&self, record: &Record, phase: Phase) -> Result<Node<'a>, String> {
        let schema = self.catalog.get(&record.kind)?;
        let abandoned =
            self.plan.deployment.released.contains(&record.key) || self.skip.contains(&record.id);
        let goal = if schema.identity == Identity::Shared || abandoned {
            Goal::Forgotten
        } else if phase == Phase::Undo && record.adopted {
            Goal::Present(Box::new(Target {
                fields: record.applied.clone(),
                handling: record.handling.clone(),
                hands_back: true,
                ..Target::default()
            }))
        } else {
            Goal::Absent(
                (!self.records.contains_key(&record.key)).then(|| Box::new(record.clone())),
            )
        };
        Ok(Node {
            task: Task {
                key: record.key.clone(),
                id: record.id.clone(),
                goal,
                after: BTreeSet::new(),
            },
            schema,
            region: record.region.clone(),
            batch: schema.batch_key(&record.applied),
            waits: BTreeMap::new(),
        })
    }
}
