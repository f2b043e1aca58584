//! A template's values. They are JSON, with the graph's expressions and two markers of our own.

use serde_json::{Value, json};
use stackdrop_model::SecretRef;
use stackdrop_model::value::{expression, is_reserved};

use crate::field::Report;
use crate::yaml::{Content, Node};

/// Stands for what cannot be told: an error has been reported, or a parameter is still to come.
pub fn unknown() -> Value {
    json!({"$unknown": []})
}

pub fn is_unknown(value: &Value) -> bool {
    is_reserved(value) && value.get("$unknown").is_some()
}

pub fn secret(reference: &SecretRef) -> Value {
    json!({"$secret": [reference]})
}

pub fn as_secret(value: &Value) -> Option<SecretRef> {
    serde_json::from_value(value.get("$secret").filter(|_| is_reserved(value))?.get(0)?.clone())
        .ok()
}

pub fn is_later(value: &Value) -> bool {
    expression(value).is_some()
}

/// Whether something in the first `levels` levels of a value passes a test.
pub fn holds(value: &Value, levels: usize, test: &impl Fn(&Value) -> bool) -> bool {
    let below = |inner| holds(inner, levels - 1, test);
    levels > 0
        && (test(value)
            || match value {
                Value::Array(items) => items.iter().any(below),
                Value::Object(map) => !is_reserved(value) && map.values().any(below),
                _ => false,
            })
}

/// A scalar is a number only if nothing of its text is lost by that, so `1.30` and `007` stay text.
pub fn scalar(node: &Node, text: &str) -> Value {
    let number =
        text.parse::<serde_json::Number>().ok().filter(|number| number.to_string() == text);
    match text {
        _ if node.is_quoted => text.into(),
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number.map_or_else(|| text.into(), Value::from),
    }
}

/// A tree with each child's value given by `child`.
pub fn tree(node: &Node, report: &Report, mut child: impl FnMut(&Node) -> Value) -> Value {
    match &node.content {
        Content::Null => Value::Null,
        Content::Scalar(text) => scalar(node, text),
        Content::List(items) => items.iter().map(child).collect(),
        Content::Map(entries) => {
            let map = Value::Object(
                entries.iter().map(|entry| (entry.key.to_string(), child(&entry.value))).collect(),
            );
            if is_reserved(&map) {
                report.error(node.at, "a map whose one key starts with $ cannot hold a list; rename the key, or add another");
                return unknown();
            }
            map
        }
    }
}

/// A value in a place where no function is run.
pub fn literal(node: &Node, report: &Report) -> Value {
    if let Some(tag) = &node.tag {
        report.error(node.at, format!("{tag} cannot be used here; give the value itself"));
        return unknown();
    }
    tree(node, report, |child| literal(child, report))
}

pub fn boolean(value: &Value) -> Option<bool> {
    match stackdrop_model::value::text(value).to_lowercase().as_str() {
        "1" | "t" | "true" | "on" | "y" | "yes" => Some(true),
        "0" | "f" | "false" | "off" | "n" | "no" => Some(false),
        _ => None,
    }
}

/// As ROS has it, null and empty text mean that a property is not set.
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}
