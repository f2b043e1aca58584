//! A JSON Schema of manifests, for editors, from the same forms that the reader uses.

use serde_json::{Value, json};
use stackdrop_model::shape::Member;
use stackdrop_model::{Catalog, Fields, Shape};

use super::forms::{Form, key_of, reference_keys};

/// One `if` and `then` for each kind.
pub fn json_schema(catalog: &Catalog) -> Vec<Value> {
    let forms = Form::kinds(catalog).into_iter().filter_map(|kind| Form::of(catalog, kind));
    forms.map(|form| {
        let fields = block(&form, &form.members, "");
        json!({
            "if": {
                "required": ["apiVersion", "kind"],
                "properties": {"apiVersion": {"enum": form.api_versions()}, "kind": {"const": form.kind.split('/').next_back()}},
            },
            "then": {"required": ["metadata", "spec"], "properties": {"spec": {"required": ["forProvider"], "properties": {
                "forProvider": fields,
                "initProvider": fields,
                "deletionPolicy": {"enum": ["Delete", "Orphan"]},
                "managementPolicies": {"items": {"enum": ["*", "Observe", "Create", "Update", "Delete", "LateInitialize"]}},
            }}}},
        })
    }).collect()
}

fn block(form: &Form, members: &[Member], prefix: &str) -> Value {
    let mut properties = Fields::new();
    for member in members {
        let path = format!("{prefix}{}", member.name);
        properties.insert(key_of(member), of_shape(form, &member.shape, &path));
        for key in reference_keys(member).into_iter().filter(|_| form.reference(&path).is_some()) {
            let named = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}});
            let schema = match &key {
                key if key.ends_with("Selector") => {
                    json!({"type": "object", "properties": {"matchLabels": {"type": "object"}}})
                }
                key if key.ends_with("Refs") => json!({"type": "array", "items": named}),
                _ => named,
            };
            properties.insert(key, schema);
        }
    }
    let others = form
        .manifest
        .assumed
        .iter()
        .map(|(path, _)| path)
        .chain(form.manifest.passed_over.iter().map(|(path, _)| path));
    for key in
        others.filter_map(|path| path.strip_prefix(prefix)?.split('.').next()).chain(["tagsAll"])
    {
        properties.entry(key).or_insert(json!({}));
    }
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// The reader goes by a scalar's text, so a number may be quoted and a text need not be.
fn of_shape(form: &Form, shape: &Shape, path: &str) -> Value {
    match shape {
        Shape::Text => json!({"type": ["string", "number", "boolean"]}),
        Shape::Document => json!({"type": "string", "contentMediaType": "application/json"}),
        Shape::Secret => json!({"type": "object", "required": ["name", "key"]}),
        Shape::Integer => json!({"type": ["integer", "string"]}),
        Shape::Boolean => json!({"type": ["boolean", "string"]}),
        Shape::List(item) => json!({"type": "array", "items": of_shape(form, item, path)}),
        Shape::Map(value) => {
            json!({"type": "object", "additionalProperties": of_shape(form, value, path)})
        }
        Shape::Block(members) => {
            let block = block(form, members, &format!("{path}."));
            json!({"anyOf": [block, {"type": "array", "maxItems": 1, "items": block}]})
        }
    }
}
