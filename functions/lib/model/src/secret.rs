//! Secrets, as fields name them. No value is ever here.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fields, Position};

/// Says where a secret is. Only the call that needs the value fetches it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SecretRef {
    /// In Secrets Manager. Without a version, whichever is current.
    Stored { name: String, version: Option<String> },
    /// In an uploaded file. With a pointer, it is inside the JSON text that is there.
    Written {
        key: String,
        version: String,
        at: Position,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pointer: Option<String>,
    },
}

impl SecretRef {
    /// Its name in Secrets Manager, if it is kept there.
    pub fn into_name(self) -> Option<String> {
        match self {
            Self::Stored { name, .. } => Some(name),
            Self::Written { .. } => None,
        }
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        let is_one = value.get("stored").or(value.get("written")).is_some_and(Value::is_object);
        is_one.then(|| Self::deserialize(value).ok()).flatten()
    }
}

/// Every secret in some fields, with its JSON pointer.
pub fn secrets_in(fields: &Fields) -> Vec<(String, SecretRef)> {
    fields.iter().flat_map(|(name, value)| within(name, value)).collect()
}

fn within(name: &dyn std::fmt::Display, value: &Value) -> Vec<(String, SecretRef)> {
    let found = match (SecretRef::from_value(value), value) {
        (Some(secret), _) => vec![(String::new(), secret)],
        (None, Value::Object(map)) => secrets_in(map),
        (None, Value::Array(items)) => {
            items.iter().enumerate().flat_map(|(index, item)| within(&index, item)).collect()
        }
        _ => Vec::new(),
    };
    found.into_iter().map(|(rest, secret)| (format!("/{name}{rest}"), secret)).collect()
}

/// Puts what `change` gives in the place of each secret.
pub fn replace_secrets(fields: &mut Fields, change: &impl Fn(SecretRef) -> Option<SecretRef>) {
    fields.values_mut().for_each(|value| replace(value, change));
}

fn replace(value: &mut Value, change: &impl Fn(SecretRef) -> Option<SecretRef>) {
    match (SecretRef::from_value(value), value) {
        (Some(secret), value) => *value = serde_json::json!(change(secret)),
        (None, Value::Object(map)) => replace_secrets(map, change),
        (None, Value::Array(items)) => items.iter_mut().for_each(|item| replace(item, change)),
        _ => {}
    }
}

/// What we know of a resource that we take over: all that is declared, but for its secrets. They
/// cannot be read, and we have not set them.
pub fn as_found(declared: &Fields) -> Fields {
    let mut found = declared.clone();
    replace_secrets(&mut found, &|_| None);
    found
}
