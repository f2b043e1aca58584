//! The planner, over every kind and every reference between two kinds. No cloud is needed.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use serde_json::json;
use stackdrop_model::access::Access;
use stackdrop_model::plan::{Action, Deployment, Plan, Records, links};
use stackdrop_model::planner::{Planner, Purpose, Survey};
use stackdrop_model::record::Stage;
use stackdrop_model::schema::{Data, covers};
use stackdrop_model::value::{output, resolve_fields};
use stackdrop_model::{
    Blueprint, Catalog, Diagnostic, Fields, Observed, Record, Resource, Schema, Shape, Sighting,
    diff,
};

/// The real schemas, taking any fields as they are.
fn catalog() -> Catalog {
    stackdrop_aws::catalog().schemas().map(|schema| Schema { normalize: Ok, ..*schema }).collect()
}

fn resource(schema: &Schema, fields: Fields) -> Resource {
    Resource { kind: schema.kind.into(), region: "here".into(), fields, ..Resource::default() }
}

/// Plans `after` for a stack that is in sync with `before`.
fn plan(before: &Blueprint, after: &Blueprint) -> Result<Plan, Vec<Diagnostic>> {
    let catalog = catalog();
    let bindings =
        before.graph.resources.keys().map(|id| (id.clone(), id.as_str().into())).collect();
    let current = Deployment { blueprint: before.clone(), bindings, ..Deployment::default() };
    let (mut records, mut survey) = (Records::new(), Survey::default());
    for (id, resource) in &before.graph.resources {
        let schema = catalog.get(&resource.kind).unwrap();
        let fields = resolve_fields(&resource.fields, &|id, _| Some(format!("{id}-1"))).unwrap();
        let outputs = ["arn", "name"].map(|name| (name.to_owned(), format!("{id}-1"))).into();
        let record = Record {
            key: id.as_str().into(),
            id: id.clone(),
            kind: resource.kind.clone(),
            region: resource.region.clone(),
            made_by: Some("earlier".into()),
            stage: Stage::Ready,
            physical_id: Some(format!("{id}-1")),
            links: links(schema, resource, &current.bindings),
            applied: schema.canonical(fields).unwrap(),
            outputs,
            ..Record::default()
        };
        let observed = Observed {
            physical_id: format!("{id}-1"),
            fields: record.applied.clone(),
            ..Observed::default()
        };
        survey.sightings.insert(record.key.clone(), Sighting::Found(Box::new(observed)));
        records.insert(record.key.clone(), record);
    }
    let (purpose, run) = (Purpose::Upload, &"run".into());
    Planner {
        catalog: &catalog,
        purpose,
        run,
        current: &current,
        records: &records,
        survey: &survey,
    }
    .plan(after)
}

/// A resource's fields before and after an edit that replaces it under the same name or addresses.
fn clashing_edit(schema: &Schema) -> Option<[Fields; 2]> {
    let mut before =
        Fields::from_iter(schema.unique.iter().map(|name| ((*name).to_owned(), json!("same"))));
    let mut after = before.clone();
    let (field, values) = match schema.exclusive_block {
        Some(field) => (field, ["10.0.0.0/24", "10.0.0.0/23"]),
        None => {
            (*schema.replaces.iter().find(|field| !schema.unique.contains(field))?, ["old", "new"])
        }
    };
    diff::set(&mut before, field, values[0].into());
    diff::set(&mut after, field, values[1].into());
    (!schema.unique.is_empty() && schema.data != Data::Store).then_some([before, after])
}

#[test]
fn no_replacement_takes_a_dependant_that_could_be_re_pointed() {
    let catalog = catalog();
    let (mut moved, mut refused) = (0, Vec::new());
    for user in catalog.schemas() {
        for (path, kind, name) in user.manifest.iter().flat_map(|manifest| manifest.references) {
            let target = catalog.get(kind).unwrap();
            let root = path.split('.').next().unwrap();
            let Some(edit) = clashing_edit(target).filter(|_| !covers(user.replaces, root)) else {
                continue;
            };
            let is_list = user.detachable.iter().any(|(list, _)| list == path);
            let value = if is_list {
                json!([output("target", name), "a", "b"])
            } else {
                output("target", name)
            };
            let mut fields = Fields::new();
            diff::set(&mut fields, path, value);
            let [before, after] = edit.map(|edited| {
                let mut blueprint = Blueprint::default();
                blueprint.graph.resources.insert("target".into(), resource(target, edited));
                blueprint.graph.resources.insert("user".into(), resource(user, fields.clone()));
                blueprint
            });
            let case = format!("{} {path}", user.kind);
            match plan(&before, &after) {
                Ok(plan) => {
                    let action = |id: &str| {
                        plan.changes.iter().find(|it| it.id.as_str() == id).unwrap().action
                    };
                    assert_eq!(
                        (action("target"), action("user")),
                        (Action::Replace, Action::Update),
                        "{case}"
                    );
                    assert!(!plan.delete_first.contains(&"user".into()), "{case}");
                    moved += plan.detour.moves.len();
                }
                Err(errors) => {
                    assert!(
                        errors[0].message.contains("another name or range"),
                        "{case}: {errors:?}"
                    );
                    refused.push(case);
                }
            }
        }
    }
    assert!(moved >= 12, "{moved}");
    assert_eq!(refused, Vec::<String>::new());
}

fn has_path(shape: &Shape, path: &str) -> bool {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    shape.member(name).is_some_and(|member| rest.is_empty() || has_path(&member.shape, rest))
}

#[test]
fn every_field_that_guards_data_or_access_is_a_field_of_its_kind() {
    for schema in stackdrop_aws::catalog().schemas() {
        let mut paths = Vec::from_iter(
            schema
                .floats
                .iter()
                .flat_map(|it| [it.field, it.least, it.most])
                .chain(schema.stand_in)
                .chain(schema.data_if),
        );
        paths.extend(schema.detachable.iter().map(|(list, _)| *list));
        for guard in schema.safeguards {
            paths.extend(guard.with.iter().chain([&guard.field]));
        }
        for rule in schema.access {
            match *rule {
                Access::Trusts(field)
                | Access::Admits { field, .. }
                | Access::Permits(field)
                | Access::Attaches { field, .. }
                | Access::Edits(field)
                | Access::Passes(field)
                | Access::Copies(field) => paths.push(field),
                Access::LetsIn { ranges, port } => paths.extend(ranges.iter().chain([&port])),
                Access::Public { flag, groups } => paths.extend([flag, groups]),
                Access::Identity | Access::KeepsVersions | Access::Exposes(_) => {}
            }
        }
        let shape = (schema.shape)();
        paths.retain(|path| !has_path(&shape, path));
        assert_eq!(paths, Vec::<&str>::new(), "{}", schema.kind);
    }
}
