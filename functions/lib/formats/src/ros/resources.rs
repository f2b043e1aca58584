//! Turns a template's Resources and Outputs into a graph.

use std::collections::BTreeSet;

use serde_json::Value;
use stackdrop_model::functions::{integer, plain};
use stackdrop_model::value::{is_reserved, output, with_unknowns};
use stackdrop_model::{Blueprint, Catalog, Fields, Handling, Resource, ResourceId, Verb};

use super::clusters::{CLUSTER, POOL};
use super::data::{as_secret, holds, is_blank, is_unknown};
use super::evaluator::{Evaluator, MASK};
use super::names::{Copies, MOST_RESOURCES, TYPES};
use super::properties::{SECRETS_STAY_OUT, Typing};
use crate::field::Field;
use crate::yaml::Node;

pub struct Builder<'a, 'f> {
    pub evaluator: Evaluator<'a, 'f>,
    pub catalog: &'a Catalog,
    pub documents: [Option<&'a Node>; 2],
    pub blueprint: Blueprint,
    /// The resources whose rules cannot be checked, since a property was untold or refused.
    pub partial: BTreeSet<ResourceId>,
    /// The limit on resources has been reported, and no more are read.
    pub is_full: bool,
}

impl Builder<'_, '_> {
    fn value(&mut self, field: &Field) -> Value {
        field.node().map(|node| self.evaluator.evaluate(node)).unwrap_or_default()
    }

    fn has_room(&mut self, place: &Field) -> bool {
        if !self.is_full && self.blueprint.graph.resources.len() >= MOST_RESOURCES {
            self.is_full = true;
            place.refuse(format!(
                "a template may make at most {MOST_RESOURCES} resources; split it into several stacks"
            ));
        }
        !self.is_full
    }

    /// With `is_bare`, a type that we lack is named even where a condition leaves it out.
    pub fn add_declared(&mut self, name: &str, declared: &Field, is_bare: bool) {
        if self.is_full {
            return;
        }
        let [kind, properties, depends_on, policy, ..] = declared.fields([
            "Type",
            "Properties",
            "DependsOn",
            "DeletionPolicy",
            "Condition",
            "Count",
            "Metadata",
            "Version",
        ]);
        let Ok(copies) = self.evaluator.copies(name) else { return };
        let Some(kind) = kind.required().verbatim() else { return };
        if TYPES.iter().all(|(known, _)| *known != kind.value) {
            if is_bare || !copies.ids(name).is_empty() {
                let known = TYPES.map(|(known, _)| known.trim_start_matches("ALIYUN::")).join(", ");
                kind.refuse(
                    self.evaluator.report,
                    format!("stackdrop does not support {}; it runs {known}", kind.value),
                );
            }
            return;
        }
        let resource = Resource {
            mentions: BTreeSet::new(),
            kind: kind.value,
            region: self.evaluator.names.region.clone().unwrap_or_default(),
            after: self.dependencies(&depends_on),
            handling: self.handling(&policy),
            fields: Fields::new(),
        };
        for (index, id) in copies.ids(name).into_iter().enumerate() {
            if !self.has_room(declared) {
                break;
            }
            self.evaluator.index = match copies {
                Copies::Counted(_) => Some(index),
                Copies::Untold => Some(usize::MAX),
                _ => None,
            };
            self.evaluator.has_masked = false;
            let value = self.value(&properties);
            if self.evaluator.has_masked {
                properties.refuse(SECRETS_STAY_OUT);
            }
            self.blueprint.origins.insert(id.clone(), declared.at);
            self.add(&id, resource.clone(), value, &properties);
        }
        self.evaluator.index = None;
    }

    fn dependencies(&mut self, field: &Field) -> BTreeSet<ResourceId> {
        let value = self.value(field);
        let names = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let mut ids = BTreeSet::new();
        for name in names.iter().filter(|name| !is_blank(name) && !is_unknown(name)).map(plain) {
            if self.evaluator.is_spent() {
                break;
            }
            // One name can stand for hundreds of copies.
            let targets = self.evaluator.targets(&name).and_then(|(.., targets)| {
                self.evaluator.charge(targets.len() * (32 + name.len())).map(|()| targets)
            });
            match targets {
                Ok(targets) => ids.extend(targets.into_iter().map(ResourceId::from)),
                Err(problem) => field.refuse(problem),
            }
        }
        ids
    }

    fn handling(&mut self, policy: &Field) -> Handling {
        let policy_value = self.value(policy);
        if policy_value != "Retain"
            && policy_value != "Delete"
            && !is_blank(&policy_value)
            && !is_unknown(&policy_value)
        {
            policy.refuse("expected Delete or Retain");
        }
        Handling {
            forbidden: BTreeSet::from_iter((policy_value == "Retain").then_some(Verb::Delete)),
            ..Handling::default()
        }
    }

    fn add(&mut self, id: &str, mut resource: Resource, properties: Value, place: &Field) {
        let Ok(schema) = self.catalog.get(&resource.kind) else { return };
        let mut typing =
            Typing { id, facts: self.evaluator.facts, documents: self.documents, is_whole: true };
        let given =
            if properties.is_null() { Some(Fields::new()) } else { typing.map(properties, place) };
        let mut pools = Vec::new();
        if let Some(mut given) = given {
            let (tags, tags_place) = match given
                .get_mut("ScalingGroup")
                .filter(|group| resource.kind == POOL && !is_reserved(group))
            {
                Some(group) => (
                    group.as_object_mut().and_then(|group| group.remove("Tags")),
                    place.get("ScalingGroup").get("Tags"),
                ),
                None => (schema.tagged.then(|| given.remove("Tags")).flatten(), place.get("Tags")),
            };
            if let Some(listed) =
                (resource.kind == CLUSTER).then(|| given.remove("NodePools")).flatten()
            {
                pools = typing.items(listed, &place.get("NodePools"));
            }
            let shape = (schema.shape)();
            let names = shape.members().iter().map(|member| &member.name);
            for name in names.filter(|name| given.contains_key(*name)) {
                self.blueprint.origins.insert(format!("{id}.{name}"), place.get(name).at);
            }
            resource.fields = typing.block(given, shape.members(), place);
            resource
                .fields
                .extend(tags.map(|tags| ("tags".to_owned(), typing.tags(tags, &tags_place))));
        }
        self.partial.extend((!typing.is_whole).then(|| id.into()));
        let waits = ["CreateDuration", "DeleteDuration"]
            .into_iter()
            .filter_map(|name| integer(resource.fields.get(name)?));
        resource.handling.patience_minutes =
            waits.max().and_then(|seconds| u32::try_from(seconds / 60 + 5).ok());
        let pool = Resource {
            kind: POOL.into(),
            fields: Fields::new(),
            after: BTreeSet::new(),
            ..resource.clone()
        };
        self.insert(id, resource, place);
        for (index, (mut properties, place)) in
            pools.into_iter().enumerate().filter(|(_, (value, _))| !is_unknown(value))
        {
            if !self.has_room(&place) {
                break;
            }
            let name = properties["NodePoolInfo"]["Name"]
                .as_str()
                .map_or_else(|| format!("pool-{index}"), str::to_owned);
            if let Some(given) = properties.as_object_mut() {
                given.insert("ClusterId".into(), output(id, "id"));
            }
            self.blueprint.origins.insert(format!("{id}/{name}"), place.at);
            self.add(&format!("{id}/{name}"), pool.clone(), properties, &place);
        }
    }

    pub fn insert(&mut self, id: &str, resource: Resource, place: &Field) {
        if self.blueprint.graph.resources.insert(id.into(), resource).is_some() {
            place.refuse(format!("two resources would be called {id}; rename one of them"));
        }
    }

    pub fn add_output(&mut self, name: &str, declared: &Field) {
        let [value, condition, no_echo, ..] =
            declared.fields(["Value", "Condition", "NoEcho", "Description", "Label"]);
        if condition.node().and_then(|node| self.evaluator.truth(node)) == Some(false) {
            return;
        }
        let result = self.value(&value.clone().required());
        if let Some(secret) = as_secret(&result) {
            self.blueprint.secret_outputs.insert(name.into(), secret);
        } else if holds(&result, usize::MAX, &|inner| as_secret(inner).is_some()) {
            value.refuse("a secret must be an output of its own, and not part of a list or map");
        } else {
            let is_hidden = no_echo.is_set() && no_echo.boolean() == Some(true);
            self.blueprint
                .graph
                .outputs
                .insert(name.into(), if is_hidden { MASK.into() } else { result });
        }
    }

    pub fn blame(&self, id: &ResourceId, field: &str, problem: &str) {
        self.evaluator.report.add(self.blueprint.blame(id, field, problem));
    }

    pub fn check_graph(&self) {
        for (id, resource) in
            self.blueprint.graph.resources.iter().filter(|(id, _)| !self.partial.contains(id))
        {
            if let Err(problem) = self
                .catalog
                .get(&resource.kind)
                .and_then(|schema| schema.canonical(with_unknowns(&resource.fields)))
            {
                // A kind's complaint starts with the name of the field.
                self.blame(id, problem.split(' ').next().unwrap_or_default(), &problem);
            }
        }
        // After an error, a resource that is referred to may not have been added.
        if self.evaluator.report.is_clean()
            && let Err(disorder) = self.blueprint.graph.order()
        {
            self.blame(&disorder.id, "", &disorder.message);
        }
    }
}
