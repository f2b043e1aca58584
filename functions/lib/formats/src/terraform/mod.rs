//! Writes a stack's graph as Terraform files. Our AWS kinds have the provider's fields, in camelCase.

mod dialects;
mod hcl;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stackdrop_engine::reader::{Export, Exported};
use stackdrop_model::graph::Source;
use stackdrop_model::names::snake_case;
use stackdrop_model::schema::{GLOBAL, covers};
use stackdrop_model::value::with_unknowns;
use stackdrop_model::{
    Catalog, Fields, Graph, Identity, Record, Resource, ResourceId, Schema, Verb,
};

use self::dialects::{import_id, unread_on_import};
use self::hcl::{Block, Hcl, code, comment, identifier, text};

struct Writer<'a> {
    /// The installation's region, where its secrets are.
    home: &'a str,
    /// The provider's region. A resource elsewhere names its own.
    region: String,
    is_live: bool,
    resources: BTreeMap<ResourceId, Resource>,
    records: BTreeMap<ResourceId, &'a Record>,
    /// Of the resources that Terraform is to manage.
    addresses: BTreeMap<ResourceId, String>,
    /// The address of each password that is made up, by its secret's name.
    generated: BTreeMap<String, String>,
    /// For each type, the label of each thing, and all the labels that are taken.
    labels: BTreeMap<String, (BTreeMap<String, String>, BTreeSet<String>)>,
    main: Vec<String>,
    variables: Vec<String>,
    imports: Vec<String>,
    companions: BTreeMap<String, Source>,
}

pub fn write(export: &Export, catalog: &Catalog, home: &str) -> Result<Exported, String> {
    let Export { stack, deployment, records, is_live } = *export;
    let blueprint = &deployment.blueprint;
    if blueprint.graph.resources.values().any(|resource| resource.kind.starts_with("ALIYUN::")) {
        return Err(
            "only AWS stacks can be exported; this one is a ROS template, which ROS itself can run"
                .into(),
        );
    }
    let mut writer = Writer {
        home,
        region: usual_region(&blueprint.graph.resources).unwrap_or(home).to_owned(),
        is_live,
        resources: blueprint.graph.resources.clone(),
        records: deployment
            .bindings
            .iter()
            .filter_map(|(id, key)| Some((id.clone(), records.get(key)?)))
            .collect(),
        addresses: BTreeMap::new(),
        generated: BTreeMap::new(),
        labels: BTreeMap::new(),
        main: vec![comment(&format!("The stack {stack}, exported from stackdrop."))],
        variables: vec![comment("What must be given to apply these files.")],
        imports: vec![comment(
            "What exists already. This file can be deleted after the first apply.",
        )],
        companions: BTreeMap::new(),
    };
    for record in deployment.kept.iter().filter_map(|key| records.get(key)) {
        let id = ResourceId::from(format!("kept {}", record.key));
        let Record { kind, region, applied: fields, handling, .. } = record.clone();
        writer
            .resources
            .insert(id.clone(), Resource { kind, region, fields, handling, ..Resource::default() });
        writer.records.insert(id, record);
    }
    writer.add_all(&blueprint.graph, catalog)?;

    let output = |(name, value)| {
        Block::new(format!("output \"{}\"", identifier(name)))
            .with("value", writer.value(value))
            .render("")
    };
    let outputs =
        blueprint.graph.outputs.iter().map(|(name, value)| (name.as_str(), value)).map(output);
    let outputs = Vec::from_iter([comment("The stack's outputs.")].into_iter().chain(outputs));
    let versions = versions(&writer.region, blueprint.state_bucket.as_deref(), stack.as_str());
    // Always the same five, so that a later export leaves none stale.
    let files = [
        ("imports", writer.imports),
        ("main", writer.main),
        ("outputs", outputs),
        ("variables", writer.variables),
        ("versions", versions),
    ];
    Ok(Exported {
        files: files.map(|(name, paragraphs)| (format!("{name}.tf"), paragraphs.join("\n"))).into(),
        companions: writer.companions,
    })
}

fn versions(region: &str, state_bucket: Option<&str>, stack: &str) -> Vec<String> {
    let mut settings = Block::new("terraform").with("required_version", text(">= 1.5"));
    let provider = Hcl::Object(vec![
        ("source".into(), text("hashicorp/aws")),
        ("version".into(), text("~> 6.0")),
    ]);
    settings.blocks.push(Block::new("required_providers").with("aws", provider));
    if let Some(bucket) = state_bucket {
        settings.blocks.push(
            Block::new("backend \"gcs\"").with("bucket", text(bucket)).with("prefix", text(stack)),
        );
    }
    vec![
        settings.render(""),
        Block::new("provider \"aws\"").with("region", text(region)).render(""),
    ]
}

/// What Terraform must leave alone, if anything.
fn lifecycle(block: &Block, resource: &Resource, is_imported: bool) -> Option<Block> {
    let is_written = |name: &String| {
        block.attributes.iter().any(|(own, _)| own == name)
            || block.blocks.iter().any(|inner| inner.header == *name)
    };
    let left_to_others = resource
        .handling
        .initial
        .iter()
        .map(|path| snake_case(path.split('.').next().unwrap_or(path)));
    let unread = unread_on_import(&resource.kind)
        .iter()
        .filter(|_| is_imported)
        .map(|name| (*name).to_owned());
    let ignored = BTreeSet::from_iter(left_to_others.chain(unread).filter(is_written));
    let mut lifecycle = Block::new("lifecycle");
    if resource.kind == "s3/Object" && is_imported {
        // It is named by its content's hash, and may be in a bucket that only stackdrop writes.
        lifecycle.set("ignore_changes", code("all"));
    } else if !ignored.is_empty() {
        lifecycle.set("ignore_changes", Hcl::List(ignored.iter().map(code).collect()));
    }
    if resource.handling.forbidden.contains(&Verb::Delete) {
        lifecycle.set("prevent_destroy", code(true));
    }
    (!lifecycle.attributes.is_empty()).then_some(lifecycle)
}

fn usual_region(resources: &BTreeMap<ResourceId, Resource>) -> Option<&str> {
    let mut counts = BTreeMap::new();
    for resource in resources.values().filter(|resource| resource.region != GLOBAL) {
        *counts.entry(resource.region.as_str()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(region, _)| region)
}

impl Writer<'_> {
    /// A label that is the thing's alone among its type, and whether it is new.
    fn label(&mut self, sort: &str, thing: &str, wanted: &str) -> (String, bool) {
        let (labels, taken) = self.labels.entry(sort.into()).or_default();
        if let Some(label) = labels.get(thing) {
            return (label.clone(), false);
        }
        let mut label = wanted.to_owned();
        while !taken.insert(label.clone()) {
            label += &format!("_{}", taken.len());
        }
        labels.insert(thing.into(), label.clone());
        (label, true)
    }

    fn add_all(&mut self, graph: &Graph, catalog: &Catalog) -> Result<(), String> {
        let (resources, mut shared) = (self.resources.clone(), BTreeMap::new());
        for (id, resource) in &resources {
            let schema = catalog.get(&resource.kind)?;
            let short = graph.short_name(id);
            let is_absent = resource.handling.paused && !self.records.contains_key(id);
            if schema.kind == "s3/SharedBucket" && !self.is_live {
                let (label, _) = self.label("aws_s3_bucket", id.as_str(), &identifier(short));
                shared.insert(id.clone(), self.shared_bucket(resource, &label));
            } else if schema.identity == Identity::Shared
                || is_absent
                || resource.handling.is_read_only()
            {
                self.main
                    .push(comment(&format!("{id} is left out, since the stack does not own it.")));
            } else {
                let sort = schema.terraform.ok_or_else(|| {
                    format!("{id}: Terraform has no resource for {}; take it out of the file to export the rest", schema.kind)
                })?;
                let (label, _) = self.label(sort, id.as_str(), &identifier(short));
                let address = format!("{sort}.{label}");
                if resource.fields.get("generated").and_then(Value::as_bool) == Some(true)
                    && let Some(name) = resource.fields.get("name").and_then(Value::as_str)
                {
                    self.generated.insert(name.to_owned(), address.clone());
                }
                self.addresses.insert(id.clone(), address);
            }
        }
        for (id, address) in self.addresses.clone() {
            let resource = &resources[&id];
            let waits = resource.dependencies().filter_map(|(other, field)| {
                shared.get(&other).or(self.addresses.get(&other).filter(|_| field.is_none()))
            });
            let waits = BTreeSet::from_iter(waits.cloned());
            self.add(&id, resource, catalog.get(&resource.kind)?, &address, waits);
        }
        Ok(())
    }

    /// What is declared, and those of our own choices in which Terraform's default would make another resource.
    fn fields(&self, id: &ResourceId, resource: &Resource, schema: &Schema) -> Fields {
        let mut chosen = self.records.get(id).map_or_else(
            || schema.canonical(with_unknowns(&resource.fields)).unwrap_or_default(),
            |record| record.applied.clone(),
        );
        // A group's description cannot change, and ours is chosen as it is made.
        let read = self.records.get(id).and_then(|record| record.seen.get("description"));
        chosen.extend(read.map(|description| ("description".into(), description.clone())));
        let matters = |name: &str, value: &Value| {
            (value.is_string() || *value == true)
                && (covers(schema.replaces, name) || name == "description")
                && name != "availabilityZoneId"
        };
        let mut fields =
            Fields::from_iter(chosen.into_iter().filter(|(name, value)| matters(name, value)));
        fields.extend(resource.fields.clone().into_iter().filter(|(_, value)| !value.is_null()));
        fields
    }

    fn add(
        &mut self,
        id: &ResourceId,
        resource: &Resource,
        schema: &Schema,
        address: &str,
        waits: BTreeSet<String>,
    ) {
        let fields = self.fields(id, resource, schema);
        let mut block = self.block(
            format!("resource \"{}\"", address.replace('.', "\" \"")),
            &fields,
            (schema.shape)().members(),
        );
        let region = match resource.region.as_str() {
            _ if schema.kind.starts_with("iam/") => None,
            GLOBAL => Some(self.home),
            own => Some(own),
        };
        let region = region.filter(|region| *region != self.region);
        block.attributes.splice(..0, region.map(|region| ("region".into(), text(region))));
        if let Some(tags) =
            fields.get("tags").filter(|tags| tags.as_object().is_some_and(|tags| !tags.is_empty()))
        {
            block.set("tags", self.value(tags));
        }
        self.adjust(&mut block, resource, address);
        if !waits.is_empty() {
            block.set("depends_on", Hcl::List(waits.iter().map(code).collect()));
        }

        let import = self.records.get(id).and_then(|record| import_id(record));
        let lifecycle = lifecycle(&block, resource, import.is_some());
        block.blocks.extend(lifecycle);
        self.main.push(block.render(""));
        if let Some(import) = import {
            let import =
                region.map_or_else(|| import.clone(), |region| format!("{import}@{region}"));
            self.imports.push(
                Block::new("import").with("to", code(address)).with("id", text(import)).render(""),
            );
        }
    }
}
