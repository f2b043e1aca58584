//! The secrets that manifests write: connection details, and passwords that are made up.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stackdrop_model::plan::Records;
use stackdrop_model::schema::GLOBAL;
use stackdrop_model::value::{output, to_fields};
use stackdrop_model::{Claim, Fields, Handling, Record, Resource, ResourceId, SecretRef};

use super::builder::Builder;
use super::header::{Header, object_name, texts};

const KIND: &str = "secretsmanager/DerivedSecret";

/// The passwords that the stack has made up: each one's name, and the id of its resource.
pub fn generated(records: &Records) -> BTreeMap<&str, &ResourceId> {
    let is_generated =
        |record: &&Record| record.kind == KIND && record.applied["generated"] == true;
    let passwords = records.values().filter(is_generated);
    passwords.filter_map(|record| Some((record.physical_id.as_deref()?, &record.id))).collect()
}

fn secret(header: &Header, fields: Value) -> Resource {
    let paused = header.handling.paused && header.external.is_none();
    let handling =
        Handling { claim: Claim::Free(header.name.clone()), paused, ..Handling::default() };
    Resource {
        kind: KIND.into(),
        region: GLOBAL.into(),
        fields: to_fields(fields),
        handling,
        ..Resource::default()
    }
}

impl Builder<'_> {
    pub fn add_connection_secrets(&mut self, header: &Header) {
        if header.write_secret.is_set() {
            let [name, namespace] = header.write_secret.fields(["name", "namespace"]);
            let namespace =
                object_name(&namespace).or(header.namespace.clone()).unwrap_or("default".into());
            let name = object_name(&name.required()).unwrap_or_default();
            self.add_details(header, "connection", format!("{namespace}/{name}"), json!({}));
        }
        if header.publish_details.is_set() {
            // Whatever store the config names, the details go to Secrets Manager.
            let [name, metadata, _] =
                header.publish_details.fields(["name", "metadata", "configRef"]);
            let [labels, annotations, _] = metadata.fields(["labels", "annotations", "type"]);
            let mut tags = texts(&annotations);
            tags.extend(texts(&labels));
            self.add_details(
                header,
                "published",
                object_name(&name.required()).unwrap_or_default(),
                json!(tags),
            );
        }
    }

    fn add_details(&mut self, header: &Header, label: &str, short_name: String, tags: Value) {
        let whole = self.blueprint.graph.resources.get(&header.id);
        let Some(source) = whole.map(|_| &header.id).or(self.first_part()) else { return };
        let values: Fields = header
            .form
            .manifest
            .connection
            .iter()
            .map(|name| ((*name).into(), output(source.as_str(), name)))
            .collect();
        let secrets = Fields::from_iter(
            whole
                // What is only observed never gets the password that its manifest names.
                .filter(|whole| !whole.handling.is_read_only())
                .and_then(|whole| whole.fields.get("password"))
                .map(|secret| ("password".into(), secret.clone())),
        );
        let name = self.context.stack.secret(&short_name);
        self.add_part(
            header,
            label,
            secret(
                header,
                json!({"name": name, "values": values, "secrets": secrets, "tags": tags}),
            ),
        );
        self.blueprint.secret_outputs.insert(short_name, SecretRef::Stored { name, version: None });
    }

    /// Whether an earlier run made this secret up, so that it is ours although it exists. Only a
    /// manifest that `generates` takes over one that was made up for another.
    pub fn has_generated(&self, header: &Header, name: &str, generates: bool) -> bool {
        let own_id = format!("{}/password", header.id);
        self.context.generated.get(name).is_some_and(|id| generates || id.as_str() == own_id)
    }

    pub fn generate(&mut self, header: &Header, name: &str) -> ResourceId {
        let mut password = secret(header, json!({"name": name, "generated": true}));
        // It is the only copy, so it stays wherever its database does.
        password
            .handling
            .forbidden
            .extend(header.handling.forbidden.get(&stackdrop_model::Verb::Delete));
        self.add_part(header, "password", password)
    }
}
