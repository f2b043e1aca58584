//! The status's list of resources, with Crossplane's `atProvider` and conditions for manifests.

use std::collections::{BTreeMap, BTreeSet};

use stackdrop_model::graph::Object;
use stackdrop_model::plan::{Deployment, Records};
use stackdrop_model::record::Stage;
use stackdrop_model::status::{Drift, ResourceCondition, ResourceState, ResourceStatus};
use stackdrop_model::value::resolve_fields;
use stackdrop_model::{Fields, Record, RecordKey, ResourceId};

pub(crate) struct View<'a> {
    pub deployment: &'a Deployment,
    pub records: &'a Records,
    /// What each record's task is waiting for.
    pub waits: &'a BTreeMap<RecordKey, String>,
    pub drift: &'a Drift,
    pub applying: bool,
}

impl View<'_> {
    pub fn resources(&self) -> Vec<ResourceStatus> {
        let bindings = &self.deployment.bindings;
        let mut declared: BTreeMap<_, _> =
            bindings.keys().map(|id| (id, self.declared(id))).collect();
        for (id, object) in &self.deployment.blueprint.graph.objects {
            let members =
                Vec::from_iter(object.parts.iter().chain(bindings.contains_key(id).then_some(id)));
            let states = members.iter().filter_map(|member| Some(declared.get(member)?.state));
            let state = states
                .min_by_key(|state| *state == ResourceState::Ready)
                .unwrap_or(ResourceState::Ready);
            let first = members.last().filter(|_| bindings.contains_key(id)).or(members.first());
            let physical_id = first.and_then(|member| declared.get(member)?.physical_id.clone());
            let status = declared.entry(id).or_insert_with(|| ResourceStatus {
                id: id.clone(),
                kind: object.kind.clone(),
                physical_id,
                state,
                ..ResourceStatus::default()
            });
            status.at_provider = Some(self.at_provider(id, object, status.physical_id.as_ref()));
            status.conditions = vec![ready(state), self.synced(&members, state)];
        }
        let bound: BTreeSet<_> = bindings.values().collect();

        let others = self.records.values().filter(|record| {
            record.ghost.is_none() && !bound.contains(&record.key) && !record.is_an_amendment()
        });
        declared
            .into_values()
            .chain(others.map(|record| self.recorded(&record.id, record)))
            .collect()
    }

    fn record(&self, id: &ResourceId) -> Option<&Record> {
        self.records.get(self.deployment.bindings.get(id)?)
    }

    fn declared(&self, id: &ResourceId) -> ResourceStatus {
        let resource = &self.deployment.blueprint.graph.resources[id];
        let state = match (resource.handling.paused, self.applying) {
            (true, _) => ResourceState::Paused,
            (_, true) => ResourceState::Pending,
            _ => ResourceState::Missing,
        };
        self.record(id).map_or_else(
            || ResourceStatus {
                id: id.clone(),
                kind: resource.kind.clone(),
                state,
                ..ResourceStatus::default()
            },
            |record| self.recorded(id, record),
        )
    }

    fn recorded(&self, id: &ResourceId, record: &Record) -> ResourceStatus {
        let is_doomed = !self.applying && self.deployment.doomed.contains(&record.key);
        let state = match record.stage {
            _ if self.deployment.kept.contains(&record.key) => ResourceState::Kept,
            _ if is_doomed && self.deployment.released.contains(&record.key) => {
                ResourceState::Releasing
            }
            _ if record.delete_sent.is_some() || is_doomed => ResourceState::Deleting,
            _ if record.stillborn => ResourceState::Failed,
            _ if record.is_settled() && self.is_found_deleted(id) => ResourceState::Missing,
            _ if record.is_settled() => ResourceState::Ready,
            Stage::Ready => ResourceState::Updating,
            _ if record.before.is_some() => ResourceState::Updating,
            _ => ResourceState::Creating,
        };
        ResourceStatus {
            id: id.clone(),
            kind: record.kind.clone(),
            physical_id: record.physical_id.clone(),
            state,
            waiting_for: self.waits.get(&record.key).cloned(),
            ..ResourceStatus::default()
        }
    }

    fn is_found_deleted(&self, id: &ResourceId) -> bool {
        !self.applying
            && self
                .drift
                .findings
                .iter()
                .any(|found| found.resource == *id && found.field == "exists")
    }

    fn at_provider(
        &self,
        id: &ResourceId,
        object: &Object,
        physical_id: Option<&String>,
    ) -> Fields {
        let output = |id: &ResourceId, name: &str| self.record(id)?.output(name);
        let mut fields = resolve_fields(&object.fields, &output).unwrap_or_default();
        if let Some(record) = self.record(id).filter(|record| record.physical_id.is_some()) {
            fields.extend(record.applied.clone().into_iter().chain(record.seen.clone()));
            fields.extend(
                record.outputs.iter().map(|(name, value)| (name.clone(), value.as_str().into())),
            );
            fields.insert("region".into(), record.region.as_str().into());
        }
        fields.insert("id".into(), physical_id.cloned().into());
        fields.retain(|_, value| !value.is_null());
        fields
    }

    fn synced(&self, members: &[&ResourceId], state: ResourceState) -> ResourceCondition {
        let resources = &self.deployment.blueprint.graph.resources;
        let finding =
            self.drift.findings.iter().find(|finding| members.contains(&&finding.resource));
        if members.iter().any(|member| resources[*member].handling.paused) {
            condition("Synced", false, "ReconcilePaused")
        } else if finding.is_some()
            || matches!(state, ResourceState::Missing | ResourceState::Failed)
        {
            let message = finding.map(|finding| format!("{} has drifted", finding.field));
            ResourceCondition { message, ..condition("Synced", false, "ReconcileError") }
        } else {
            condition("Synced", true, "ReconcileSuccess")
        }
    }
}

fn ready(state: ResourceState) -> ResourceCondition {
    match state {
        ResourceState::Ready
        | ResourceState::Updating
        | ResourceState::Kept
        | ResourceState::Releasing => condition("Ready", true, "Available"),
        ResourceState::Pending | ResourceState::Creating => condition("Ready", false, "Creating"),
        ResourceState::Deleting => condition("Ready", false, "Deleting"),
        ResourceState::Missing | ResourceState::Paused | ResourceState::Failed => {
            condition("Ready", false, "Unavailable")
        }
    }
}

fn condition(name: &str, holds: bool, reason: &str) -> ResourceCondition {
    let status = if holds { "True" } else { "False" };
    ResourceCondition {
        r#type: name.into(),
        status: status.into(),
        reason: reason.into(),
        message: None,
    }
}
