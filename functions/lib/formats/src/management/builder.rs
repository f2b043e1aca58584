//! Collects the service's resources, giving each its name, region and tags.

use serde::Serialize;
use serde_json::{Value, json};
use stackdrop_model::names::fingerprint;
use stackdrop_model::value::{output, to_fields};
use stackdrop_model::{Blueprint, Position, Resource, StackName, Tags};

use super::attached::Attached;
use super::facts::Facts;
use super::service::{HostSettings, Service, Volume};
use crate::lookup::Home;

pub struct Builder<'a> {
    pub service: &'a Service,
    pub settings: &'a HostSettings,
    pub facts: &'a Facts,
    pub attached: &'a Attached,
    pub stack: &'a StackName,
    pub home: &'a Home,
    /// Starts every name. It is the same for as long as the stack is, and no other stack's.
    pub id: String,
    blueprint: Blueprint,
}

impl<'a> Builder<'a> {
    pub fn new(
        service: &'a Service,
        settings: &'a HostSettings,
        facts: &'a Facts,
        attached: &'a Attached,
        stack: &'a StackName,
        home: &'a Home,
    ) -> Self {
        let id = format!("gke-{}", fingerprint(&(&home.account, &home.bucket, stack), 8));
        Self {
            service,
            settings,
            facts,
            attached,
            stack,
            home,
            id,
            blueprint: Blueprint::default(),
        }
    }

    pub fn into_blueprint(self) -> Blueprint {
        self.blueprint
    }

    pub fn name(&self, part: &str) -> String {
        format!("{}-{part}", self.id)
    }

    /// A name that changes along with whatever forces a replacement, so that the new resource can
    /// be made while the old one stands.
    pub fn name_varying_with(&self, part: &str, inputs: impl Serialize) -> String {
        self.name(&format!("{part}-{}", fingerprint(&inputs, 4)))
    }

    /// The user's tags, and a name for the console.
    pub fn tags(&self, part: &str) -> Tags {
        let mut tags = self.service.tags.clone();
        if !tags.keys().any(|key| key.eq_ignore_ascii_case("Name")) {
            tags.insert("Name".into(), self.name(part));
        }
        tags
    }

    /// Adds a resource, and returns a reference to its id.
    pub fn add_untagged(&mut self, id: &str, kind: &str, fields: Value) -> Value {
        let resource = Resource {
            kind: kind.into(),
            region: self.service.region.value.clone(),
            fields: to_fields(fields),
            ..Resource::default()
        };
        self.blueprint.graph.resources.insert(id.into(), resource);
        output(id, "id")
    }

    pub fn add(&mut self, id: &str, kind: &str, fields: Value) -> Value {
        self.add_named(id, id, kind, fields)
    }

    pub fn add_named(&mut self, id: &str, name: &str, kind: &str, mut fields: Value) -> Value {
        fields["tags"] = json!(self.tags(name));
        self.add_untagged(id, kind, fields)
    }

    /// Makes `id` wait for `earlier`, although it does not refer to it.
    pub fn order(&mut self, id: &str, earlier: &str) {
        if let Some(resource) = self.blueprint.graph.resources.get_mut(&id.into()) {
            resource.after.insert(earlier.into());
        }
    }

    pub fn written_at(&mut self, path: &str, at: Position) {
        self.blueprint.origins.insert(path.to_owned(), at);
    }

    pub fn key_of(&self, volume: &Volume) -> Option<&'a String> {
        self.facts.keys.get(&volume.key.as_ref()?.value)
    }
}
