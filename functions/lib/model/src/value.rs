//! Field values: JSON, plus expressions that wait for other resources' outputs.
//!
//! An expression is an object whose one key starts with `$` and holds a list. Users' maps hold only
//! text, or are refused if they have this form, so nothing that a user writes can be taken for one.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::ResourceId;
use crate::functions::Function;

pub type Fields = serde_json::Map<String, Value>;
pub type Outputs = BTreeMap<String, String>;
pub type Tags = BTreeMap<String, String>;

/// Stands, in a plan, for a value that a run has yet to produce.
pub const UNKNOWN: &str = "(known after apply)";

/// An output of another resource. Every resource has the output `id`.
pub fn output(resource: &str, name: &str) -> Value {
    json!({"$ref": [resource, name]})
}

/// Text made of several parts.
pub fn join(parts: impl IntoIterator<Item = Value>) -> Value {
    json!({"$join": Vec::from_iter(parts)})
}

/// The JSON text of a document that may hold references.
pub fn json_text(document: Value) -> Value {
    json!({"$json": [document]})
}

/// The value that an output holds as JSON text.
pub fn parsed(text: Value) -> Value {
    json!({"$parse": [text]})
}

/// A call that waits for the outputs in its argument.
pub fn call(function: &Function, argument: Value) -> Value {
    json!({"$call": [function.name, argument]})
}

/// Whether a value has the form of an expression.
pub fn is_reserved(value: &Value) -> bool {
    value.as_object().is_some_and(|map| {
        map.len() == 1 && map.iter().all(|(key, inner)| key.starts_with('$') && inner.is_array())
    })
}

/// Parses JSON from outside, unless part of it could be taken for an expression.
pub fn from_users_json(text: &str) -> Option<Value> {
    fn is_plain(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().all(is_plain),
            Value::Object(map) => !is_reserved(value) && map.values().all(is_plain),
            _ => true,
        }
    }
    serde_json::from_str(text).ok().filter(is_plain)
}

pub enum Expression<'a> {
    Call(&'static Function, &'a Value),
    Output(&'a str, &'a str),
    Join(&'a [Value]),
    JsonText(&'a Value),
    Parsed(&'a Value),
}

pub fn expression(value: &Value) -> Option<Expression<'_>> {
    let (name, arguments) = value.as_object().filter(|map| map.len() == 1)?.iter().next()?;
    match (name.as_str(), arguments.as_array()?.as_slice()) {
        ("$ref", [Value::String(resource), Value::String(name)]) => {
            Some(Expression::Output(resource, name))
        }
        ("$call", [name, argument]) => {
            Some(Expression::Call(Function::named(name.as_str()?)?, argument))
        }
        ("$join", parts) => Some(Expression::Join(parts)),
        ("$parse", [text]) => Some(Expression::Parsed(text)),
        ("$json", [document]) => Some(Expression::JsonText(document)),
        _ => None,
    }
}

/// Every resource that a value refers to.
pub fn references(value: &Value) -> Vec<ResourceId> {
    match (expression(value), value) {
        (Some(Expression::Output(resource, _)), _) => vec![resource.into()],
        (_, Value::Array(items)) => items.iter().flat_map(references).collect(),
        (_, Value::Object(map)) => map.values().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

/// The value, with each reference under the id that `rename` gives.
pub fn renamed(value: &Value, rename: &impl Fn(ResourceId) -> ResourceId) -> Value {
    match (expression(value), value) {
        (Some(Expression::Output(resource, name)), _) => {
            output(rename(resource.into()).as_str(), name)
        }
        (_, Value::Array(items)) => items.iter().map(|item| renamed(item, rename)).collect(),
        (_, Value::Object(map)) => {
            map.iter().map(|(key, inner)| (key.clone(), renamed(inner, rename))).collect()
        }
        (_, literal) => literal.clone(),
    }
}

/// Fields as far as they are known before any resource exists.
pub fn with_unknowns(fields: &Fields) -> Fields {
    resolve_fields(fields, &|_, _| Some(UNKNOWN.into())).unwrap_or_default()
}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Unresolved {
    /// This resource does not exist, or lacks this output.
    Missing(ResourceId, String),
    /// A function refused the value that it was given.
    Failed(String),
}

impl std::fmt::Display for Unresolved {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Missing(resource, name) => {
                write!(formatter, "it refers to the {name} of {resource}, which does not exist")
            }
            Self::Failed(message) => formatter.write_str(message),
        }
    }
}

/// Evaluates every expression, taking outputs from `lookup`.
pub fn resolve(
    value: &Value,
    lookup: &impl Fn(&ResourceId, &str) -> Option<String>,
) -> Result<Value, Unresolved> {
    let each = |items: &[Value]| -> Result<Vec<Value>, Unresolved> {
        items.iter().map(|item| resolve(item, lookup)).collect()
    };
    Ok(match (expression(value), value) {
        (Some(Expression::Output(resource, name)), _) => lookup(&resource.into(), name)
            .ok_or_else(|| Unresolved::Missing(resource.into(), name.to_owned()))?
            .into(),
        (Some(Expression::Join(parts)), _) => {
            each(parts)?.iter().map(text).collect::<String>().into()
        }
        (Some(Expression::JsonText(document)), _) => resolve(document, lookup)?.to_string().into(),
        (Some(Expression::Parsed(inner)), _) => {
            let written = resolve(inner, lookup)?;
            serde_json::from_str(&text(&written)).unwrap_or(written)
        }
        (Some(Expression::Call(function, argument)), _) => {
            let argument = resolve(argument, lookup)?;
            if argument.to_string().contains(UNKNOWN) {
                UNKNOWN.into()
            } else {
                function.call(&argument).map_err(Unresolved::Failed)?
            }
        }
        (None, Value::Array(items)) => each(items)?.into(),
        (None, Value::Object(map)) => resolve_fields(map, lookup)?.into(),
        (None, literal) => literal.clone(),
    })
}

pub fn resolve_fields(
    fields: &Fields,
    lookup: &impl Fn(&ResourceId, &str) -> Option<String>,
) -> Result<Fields, Unresolved> {
    fields.iter().map(|(name, value)| Ok((name.clone(), resolve(value, lookup)?))).collect()
}

/// The values at a path, through any lists on the way to it and at its end. None is null.
pub fn all_at<'a>(fields: &'a Fields, path: &str) -> Vec<&'a Value> {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let items = items(fields.get(name).unwrap_or(&Value::Null));
    if rest.is_empty() {
        return items.iter().collect();
    }
    items.iter().filter_map(Value::as_object).flat_map(|inner| all_at(inner, rest)).collect()
}

/// A list's items. Any other value is a list of one, and null of none.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// A string as it is, and anything else as JSON.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The JSON text of one of our own types.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have only string keys")
}

/// The fields of one of our own structs, or of a `json!` object.
pub fn to_fields(value: impl Serialize) -> Fields {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        other => panic!("expected a struct, found {other:?}"),
    }
}

/// The text entries of the map in the field `tags`.
pub fn tags_of(fields: &Fields) -> Tags {
    let entries = fields.get("tags").and_then(Value::as_object).into_iter().flatten();
    entries.map(|(key, value)| (key.clone(), text(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_nest() {
        let value =
            json!({"policy": json_text(json!({"on": join([json!("a\""), output("x", "id")])}))});
        assert_eq!(references(&value), ["x".into()]);
        let resolved = resolve(&value, &|_, _| Some("1".into()));
        assert_eq!(resolved, Ok(json!({"policy": r#"{"on":"a\"1"}"#})));
        assert_eq!(
            resolve(&value, &|_, _| None),
            Err(Unresolved::Missing("x".into(), "id".into()))
        );
    }

    #[test]
    fn a_users_tag_is_never_an_expression() {
        let tags = json!({"$ref": "vpc"});
        assert_eq!(resolve(&tags, &|_, _| None), Ok(tags));
    }
}
