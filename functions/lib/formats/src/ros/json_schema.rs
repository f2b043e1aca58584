//! The types and properties of templates, for editors. A function may stand for any value, so none is typed.

use serde_json::{Value, json};
use stackdrop_model::{Catalog, Fields, Shape};

use super::names::TYPES;
use super::properties::OURS;

pub fn json_schema(catalog: &Catalog) -> Value {
    let cases = TYPES.iter().filter_map(|(kind, _)| {
        let properties = of_shape(&(catalog.get(kind).ok()?.shape)());
        Some(json!({"if": {"properties": {"Type": {"const": kind}}}, "then": {"properties": {"Properties": properties}}}))
    });
    let resource = json!({"required": ["Type"], "properties": {"Type": {"enum": TYPES.map(|(kind, _)| kind)}}, "allOf": Vec::from_iter(cases)});
    json!({"if": {"required": ["ROSTemplateFormatVersion"]}, "then": {"properties": {"Resources": {"additionalProperties": resource}}}})
}

fn of_shape(shape: &Shape) -> Value {
    match shape {
        Shape::List(item) => json!({"items": of_shape(item)}),
        Shape::Block(members) => {
            let written = members.iter().filter(|member| !OURS.contains(&member.name.as_str()));
            json!({"properties": Fields::from_iter(written.map(|member| (member.name.clone(), of_shape(&member.shape))))})
        }
        _ => json!({}),
    }
}
