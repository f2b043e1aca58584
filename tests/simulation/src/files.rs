//! Stack files for the made-up kinds. A file is a blueprint as JSON, so reading it is no work.

use async_trait::async_trait;
use fastrand::Rng;
use serde_json::{Value, json};
use stackdrop_engine::reader::{Export, Exported, Input, ReadError, Reader};
use stackdrop_model::settings::{Approval, DriftPolicy};
use stackdrop_model::value::{output, to_fields};
use stackdrop_model::{Blueprint, Diagnostic, Resource, ResourceId, Settings};

use crate::cloud::kinds::{DISK, NETWORK, ROLE, RULE, SERVER, SUBNET};

/// The name of a role that is someone else's.
pub const TAKEN_NAME: &str = "taken";
pub const ALARM: &str = "errors";

pub struct JsonReader;

#[async_trait]
impl Reader for JsonReader {
    fn export(&self, _: &Export) -> Result<Exported, String> {
        Err("Terraform has no resources for made-up kinds".into())
    }

    fn account(&self, _: &stackdrop_model::StackName) -> Result<String, String> {
        Ok(String::new())
    }

    fn is_companion(&self, _: &[u8]) -> bool {
        false
    }

    async fn read(&self, input: Input<'_>) -> Result<Blueprint, ReadError> {
        serde_json::from_slice(input.bytes)
            .map_err(|error| ReadError::Invalid(vec![Diagnostic::new(error.to_string())]))
    }
}

pub fn id_of(resource: &str) -> Value {
    output(resource, "id")
}

pub fn resource(kind: &str, fields: Value) -> Resource {
    Resource {
        kind: kind.into(),
        region: "here".into(),
        fields: to_fields(fields),
        ..Resource::default()
    }
}

pub fn file<Id: Into<ResourceId>>(
    resources: impl IntoIterator<Item = (Id, Resource)>,
) -> Blueprint {
    let mut blueprint = Blueprint::default();
    blueprint.graph.resources =
        resources.into_iter().map(|(id, resource)| (id.into(), resource)).collect();
    blueprint
}

/// A file like `previous`, with resources added, changed, replaced, renamed and dropped.
pub fn random(rng: &mut Rng, stack: &str, previous: &Blueprint) -> Blueprint {
    let mut next = Blueprint::default();
    let mut settings = random_settings(rng);
    for (kind, prefix, most) in [
        (NETWORK, "network", 2),
        (SUBNET, "subnet", 2),
        (RULE, "rule", 3),
        (ROLE, "role", 1),
        (DISK, "disk", 1),
        (SERVER, "server", 2),
    ] {
        for number in 0..most {
            let names = [format!("{prefix}{number}"), format!("{prefix}{number}-renamed")]
                .map(ResourceId::from);
            let old = names.iter().find_map(|id| previous.graph.resources.get_key_value(id));
            let Some(mut fresh) = random_resource(rng, stack, kind, number, &next) else {
                continue;
            };
            if rng.f64() > if old.is_some() { 0.85 } else { 0.5 } {
                continue;
            }
            let mut id = old.map_or(&names[0], |(id, _)| id);
            if let Some((old_id, old)) = old {
                for (name, value) in &old.fields {
                    let resolves = stackdrop_model::value::references(value)
                        .iter()
                        .all(|other| next.graph.resources.contains_key(other));
                    if resolves && rng.f64() < 0.85 {
                        fresh.fields.insert(name.clone(), value.clone());
                    }
                }
                if rng.f64() < 0.07 {
                    id = names.iter().find(|name| *name != old_id).unwrap();
                    settings.moved.extend(rng.bool().then(|| (old_id.clone(), id.clone())));
                }
            }
            next.graph.resources.insert(id.clone(), fresh);
        }
    }
    next.settings = (rng.f64() < 0.8).then_some(settings);
    next
}

fn random_settings(rng: &mut Rng) -> Settings {
    Settings {
        approval: rng
            .choice([Approval::Never, Approval::Never, Approval::Destructive, Approval::Always])
            .unwrap(),
        drift: rng.choice([DriftPolicy::Report, DriftPolicy::Repair]).unwrap(),
        rollback_on_failure: rng.f64() < 0.85,
        alarms: Vec::from_iter(rng.bool().then(|| ALARM.to_owned())),
        ..Settings::default()
    }
}

/// `None` if the file has nothing for it to stand on.
fn random_resource(
    rng: &mut Rng,
    stack: &str,
    kind: &str,
    number: u32,
    file: &Blueprint,
) -> Option<Resource> {
    let mut pick = |wanted: &str| {
        let ids: Vec<_> = file
            .graph
            .resources
            .iter()
            .filter(|(_, resource)| resource.kind == wanted)
            .map(|(id, _)| id.as_str())
            .collect();
        rng.choice(ids)
    };
    let (network, peer, subnet, role, disk) =
        (pick(NETWORK), pick(NETWORK), pick(SUBNET), pick(ROLE), pick(DISK));
    let (label, tags) = (rng.u8(0..3), json!({"stage": rng.u8(0..2).to_string()}));
    let fields = match kind {
        NETWORK => json!({"range": rng.u8(0..2), "label": label, "tags": tags}),
        SUBNET => {
            json!({"network": id_of(network?), "block": format!("10.0.{}.0/24", number + rng.u32(0..2)), "label": label})
        }
        RULE => {
            json!({"network": id_of(network?), "port": rng.u8(0..3), "peer": peer.filter(|_| rng.bool()).map(id_of)})
        }
        ROLE => {
            json!({"name": if rng.f64() < 0.05 { TAKEN_NAME.into() } else { format!("{stack}-role") }, "path": rng.u8(0..2), "label": label})
        }
        DISK => {
            json!({"zone": u8::from(rng.f64() < 0.1), "size": rng.u8(1..4), "network": network.filter(|_| rng.f64() < 0.3).map(id_of), "tags": tags})
        }
        _ => json!({
            "subnet": id_of(subnet?), "role": role.map(id_of), "roleVersion": role.map(|role| output(role, "version")), "disk": disk.map(id_of), "label": label,
        }),
    };
    Some(resource(kind, fields))
}
