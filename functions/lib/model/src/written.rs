//! Finds the ids, ARNs and URLs of a stack's own resources where its file writes them out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::graph::sort_topologically;
use crate::plan::{Bindings, Records};
use crate::value::{expression, with_unknowns};
use crate::{Blueprint, Catalog, Fields, Identity, Record, Resource, ResourceId, Schema};

/// The parts of a document that only describe things, which need not exist.
const DESCRIPTIVE: [&str; 4] = ["Resource", "NotResource", "Condition", "sourceQueueArns"];

/// One place where a resource's fields name another in plain text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mention {
    pub of: ResourceId,
    /// The top-level field that it is in.
    pub field: String,
    pub text: String,
    /// It is a value by itself, and not a part of a document.
    pub is_whole: bool,
    /// The cloud assigned it, so a new resource would not answer to it.
    pub is_assigned: bool,
}

/// A text in some fields that could name a resource.
pub struct Text<'a> {
    pub field: &'a str,
    pub text: String,
    pub is_whole: bool,
}

/// An ARN without its partition, which a reader cannot know offline. Anything else as it is.
pub fn spelling(text: &str) -> &str {
    text.strip_prefix("arn:").and_then(|rest| rest.split_once(':')).map_or(text, |(_, rest)| rest)
}

/// The texts in some fields. Tags and prose depend on nothing, so they are left out.
pub fn texts(fields: &Fields) -> Vec<Text<'_>> {
    let mut found = Vec::new();
    for (field, value) in fields.iter().filter(|(name, _)| !only_describes(name)) {
        gather(value, true, &mut |text, is_whole| {
            found.push(Text { field, text: text.to_owned(), is_whole });
        });
    }
    found
}

fn only_describes(name: &str) -> bool {
    DESCRIPTIVE.contains(&name)
        || ["tags", "Tags", "escription"].iter().any(|end| name.ends_with(end))
}

fn gather(value: &Value, is_whole: bool, add: &mut impl FnMut(&str, bool)) {
    match value {
        _ if expression(value).is_some() => {}
        Value::String(text) if is_whole && text.trim_start().starts_with('{') => {
            gather(&serde_json::from_str(text).unwrap_or_default(), false, add);
        }
        Value::String(text) => add(text, is_whole),
        Value::Array(items) => items.iter().for_each(|item| gather(item, is_whole, add)),
        Value::Object(map) => {
            for (_, inner) in map.iter().filter(|(name, _)| !only_describes(name)) {
                gather(inner, is_whole, add);
            }
        }
        _ => {}
    }
}

/// The texts that stand for a recorded resource and for nothing else. A plain name does not.
pub fn addresses<'a>(record: &'a Record, schema: &Schema) -> impl Iterator<Item = &'a str> {
    let is_assigned = matches!(schema.identity, Identity::Tag | Identity::Token);
    let is_distinct = |id: &&String| is_assigned || id.contains(['/', ':']);
    let id = record.physical_id.as_ref().filter(is_distinct);
    let is_child = schema.identity == Identity::Child;
    id.filter(|_| !is_child).into_iter().chain(record.outputs.get("arn")).map(|text| spelling(text))
}

/// The address that a resource's own fields give it, before it exists.
fn predicted(resource: &Resource, schema: &Schema, account: &str) -> Option<String> {
    let template = schema.address?;
    let fields = schema.canonical(with_unknowns(&resource.fields)).ok()?;
    let mut pieces = template.split('{');
    let mut address = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        address += match name {
            "account" => account,
            "region" => &resource.region,
            field => fields.get(field)?.as_str()?,
        };
        address += rest;
    }
    Some(address)
}

/// A stack's resources, by the texts that stand for them.
pub struct Addresses(BTreeMap<String, (ResourceId, bool)>);

impl Addresses {
    pub fn new(
        catalog: &Catalog,
        blueprint: &Blueprint,
        bindings: &Bindings,
        records: &Records,
    ) -> Self {
        let (mut assigned, mut chosen) = (BTreeMap::new(), BTreeMap::new());
        for (id, resource) in &blueprint.graph.resources {
            let Ok(schema) = catalog.get(&resource.kind) else { continue };
            let record = bindings.get(id).and_then(|key| records.get(key));
            for address in record.into_iter().flat_map(|record| addresses(record, schema)) {
                assigned.insert(address.to_owned(), (id.clone(), true));
            }
            // What is paused may never be made.
            if !resource.handling.paused {
                let address = predicted(resource, schema, &blueprint.account);
                chosen.extend(address.map(|address| (address, (id.clone(), false))));
            }
        }
        assigned.extend(chosen);
        Self(assigned)
    }

    pub fn find(&self, text: &str) -> Option<&ResourceId> {
        self.0.get(spelling(text)).map(|(id, _)| id)
    }

    fn mentions(&self, id: &ResourceId, resource: &Resource) -> BTreeSet<Mention> {
        let mention = |Text { field, text, is_whole }| {
            let (of, is_assigned) = self.0.get(spelling(&text)).filter(|(of, _)| of != id)?.clone();
            Some(Mention { of, field: field.to_owned(), text, is_whole, is_assigned })
        };
        texts(&resource.fields).into_iter().filter_map(mention).collect()
    }

    /// Makes each mention an edge, but for those that would close a cycle: two roles may trust each other.
    pub fn link(&self, blueprint: &mut Blueprint) {
        let resources = &mut blueprint.graph.resources;
        for (id, resource) in resources.iter_mut() {
            resource.mentions = self.mentions(id, resource);
        }
        if resources.values().all(|resource| resource.mentions.is_empty()) {
            return;
        }
        let ids = Vec::from_iter(resources.keys().cloned());
        let places = |resource: &Resource| {
            Vec::from_iter(
                resource.dependencies().filter_map(|(id, _)| ids.binary_search(&id).ok()),
            )
        };
        let (_, held_up) = sort_topologically(&Vec::from_iter(resources.values().map(places)));
        let held_up = BTreeSet::from_iter(held_up.into_iter().map(|place| &ids[place]));
        for resource in resources.values_mut() {
            resource.mentions.retain(|mention| !held_up.contains(&mention.of));
        }
    }
}
