//! Makes the task for one resource, with what its own fields make it wait for.

use std::collections::{BTreeMap, BTreeSet};

use super::steps::Node;
use super::{Goal, Milestone, Passes, Phase, Reach, Target, Task};
use crate::plan::{Deployment, Errand, links};
use crate::schema::covers;
use crate::value::{references, to_json};
use crate::{Fields, Identity, Record, RecordKey, ResourceId, Schema};

/// The name of the task that moves a record out of the way. Its own task comes later.
pub(super) fn move_name(key: &RecordKey) -> RecordKey {
    format!("{key} moves").into()
}

fn node<'a>(schema: &'a Schema, region: &str, fields: &Fields, task: Task) -> Node<'a> {
    Node {
        name: task.key.clone(),
        task,
        bytes: to_json(fields).len(),
        schema,
        region: region.to_owned(),
        batch: schema.batch_key(fields),
        waits: BTreeMap::new(),
    }
}

fn task(key: &RecordKey, id: &ResourceId, goal: Goal) -> Task {
    Task { key: key.clone(), id: id.clone(), goal, after: BTreeSet::new() }
}

impl<'a> Passes<'a> {
    pub(super) fn present(
        &self,
        phase: Phase,
        deployment: &Deployment,
        id: &ResourceId,
        may_create: bool,
    ) -> Result<Node<'a>, String> {
        let left = self.plan.left.get(id).filter(|_| phase == Phase::Forward);
        let resource = left.unwrap_or(&deployment.blueprint.graph.resources[id]);
        let (schema, bindings) = (self.catalog.get(&resource.kind)?, &deployment.bindings);
        let mut waits = BTreeMap::new();
        for (other, field) in resource.dependencies() {
            let ready =
                schema.awaits_all || field.is_some_and(|field| covers(schema.awaits_ready, field));
            let milestone = waits.entry(bindings[&other].clone()).or_insert(Milestone::Exists);
            if ready {
                *milestone = Milestone::Finished;
            }
        }
        let inputs = resource.fields.values().flat_map(references);
        let target = Target {
            fields: resource.fields.clone(),
            inputs: inputs.map(|id| (id.clone(), bindings[&id].clone())).collect(),
            links: links(schema, resource, bindings),
            may_create,
            handling: resource.handling.clone(),
            adopted: self.plan.adopted.get(&bindings[id]).cloned().map(Box::new),
            reach: Reach::Whole,
            resend: self.plan.resend.get(id).cloned().unwrap_or_default(),
        };
        let task = task(&bindings[id], id, Goal::Present(Box::new(target)));
        Ok(Node { waits, ..node(schema, &resource.region, &resource.fields, task) })
    }

    pub(super) fn errand(&self, errand: &Errand) -> Result<Node<'a>, String> {
        let Errand { key, id, kind, region, target } = errand;
        let task = task(key, id, Goal::Present(Box::new(target.clone())));
        Ok(node(self.catalog.get(kind)?, region, &target.fields, task))
    }

    pub(super) fn absent(&self, record: &Record, phase: Phase) -> Result<Node<'a>, String> {
        let schema = self.catalog.get(&record.kind)?;
        let is_released = self.plan.deployment.released.contains(&record.key);
        let goal = if schema.identity == Identity::Shared || self.skip.contains(&record.id) {
            Goal::Forgotten
        } else if phase == Phase::Undo && record.adopted {
            Goal::Present(Box::new(Target {
                fields: record.applied.clone(),
                handling: record.handling.clone(),
                reach: Reach::HandBack,
                ..Target::default()
            }))
        } else if is_released {
            Goal::Forgotten
        } else {
            let is_stray = !self.records.contains_key(&record.key);
            Goal::Absent(is_stray.then(|| Box::new(record.clone())))
        };
        Ok(node(schema, &record.region, &record.applied, task(&record.key, &record.id, goal)))
    }
}
