//! What the cloud will have once a deployment is in force. A file's policies can keep its fields from
//! being sent, so that is not always what the file says.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::plan::Deployment;
use crate::planner::Planner;
use crate::value::output;
use crate::{Record, Resource, ResourceId, Sighting, Verb, diff};

pub(super) struct Outcome<'a> {
    /// Those whose kinds can give access.
    pub resources: BTreeMap<&'a ResourceId, Cow<'a, Resource>>,
    /// The children that stay without a record, such as an orphaned attachment, each with its parent.
    pub left_inside: Vec<(&'a ResourceId, Resource)>,
}

impl<'a> Outcome<'a> {
    pub fn new(planner: &Planner, deployment: &'a Deployment) -> Self {
        let mut outcome = Self { resources: BTreeMap::new(), left_inside: Vec::new() };
        for (id, resource) in &deployment.blueprint.graph.resources {
            let record = deployment.bindings.get(id).and_then(|key| planner.records.get(key));
            let live = record.and_then(|record| match planner.sighting(&record.key) {
                Sighting::Found(live) => Some((record, live)),
                _ => None,
            });
            for (kind, child) in live.into_iter().flat_map(|(_, live)| &live.children) {
                if deployment.tolerated.contains(&((*kind).to_owned(), child.physical_id.clone())) {
                    let child = Resource {
                        kind: (*kind).into(),
                        fields: child.fields.clone(),
                        ..Resource::default()
                    };
                    outcome.left_inside.push((id, child));
                }
            }
            if planner.catalog.get(&resource.kind).is_ok_and(|schema| !schema.access.is_empty()) {
                let as_sent =
                    live.and_then(|(record, _)| as_sent(planner, deployment, resource, record));
                outcome.resources.insert(id, as_sent.map_or(Cow::Borrowed(resource), Cow::Owned));
            }
        }
        outcome
    }
}

/// The resource, with what was last applied in the fields that are not sent. `None` if all are.
fn as_sent(
    planner: &Planner,
    deployment: &Deployment,
    resource: &Resource,
    record: &Record,
) -> Option<Resource> {
    let handling = &resource.handling;
    let unsent = match handling.allows(Verb::Update) {
        true => Vec::from_iter(&handling.initial),
        false => Vec::from_iter(record.applied.keys()),
    };
    if unsent.is_empty() {
        return None;
    }
    let needed = deployment.bindings.iter().filter(|(_, key)| record.links.needs.contains(*key));
    let ids = BTreeMap::from_iter(
        needed
            .filter_map(|(id, key)| Some((planner.records.get(key)?.physical_id.as_deref()?, id))),
    );
    let mut resource = resource.clone();
    for path in unsent {
        diff::set(
            &mut resource.fields,
            path,
            with_references(diff::get(&record.applied, path), &ids),
        );
    }
    Some(resource)
}

/// A value that was applied, with each physical id of the stack's as the reference that it came from.
fn with_references(value: &Value, ids: &BTreeMap<&str, &ResourceId>) -> Value {
    match value {
        Value::String(text) => {
            ids.get(text.as_str()).map_or(value.clone(), |id| output(id.as_str(), "id"))
        }
        Value::Array(items) => items.iter().map(|item| with_references(item, ids)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, inner)| (key.clone(), with_references(inner, ids))).collect()
        }
        _ => value.clone(),
    }
}
