//! Functions of text.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{Outcome, arguments, fits, list, plain};

pub fn encode(value: &Value) -> Outcome {
    Ok(BASE64_STANDARD.encode(plain(value)).into())
}

pub fn decode(value: &Value) -> Outcome {
    let bytes = BASE64_STANDARD.decode(plain(value)).ok();
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(text.ok_or("needs text encoded as base64")?.into())
}

pub fn join(value: &Value) -> Outcome {
    let [separator, items] = arguments(value, "separator, list")?;
    let (separator, items) = (plain(separator), list(items)?);
    fits(separator.len().saturating_mul(items.len()))?;
    Ok(Vec::from_iter(items.iter().map(plain)).join(&separator).into())
}

pub fn split(value: &Value) -> Outcome {
    let [separator, text] = arguments(value, "separator, text")?.each_ref().map(plain);
    if separator.is_empty() {
        return Err("needs a separator".into());
    }
    Ok(text.split(&separator).collect())
}

/// What one pair puts in is never replaced by another, and the longer of two keys wins.
pub fn replace(value: &Value) -> Outcome {
    let [pairs, text] = arguments(value, "map, text")?;
    let pairs = pairs.as_object().ok_or("takes [map, text]")?;
    let mut pairs = Vec::from_iter(
        pairs.iter().filter(|(old, _)| !old.is_empty()).map(|(old, new)| (old, plain(new))),
    );
    pairs.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    let (text, mut result) = (plain(text), String::new());
    fits(text.len().saturating_mul(pairs.len()) / 32)?;
    let mut rest = text.as_str();
    while let Some(first) = rest.chars().next() {
        let pair = pairs.iter().find(|(old, _)| rest.starts_with(*old));
        let (taken, after) = rest.split_at(pair.map_or(first.len_utf8(), |(old, _)| old.len()));
        result += pair.map_or(taken, |(_, new)| new);
        fits(result.len())?;
        rest = after;
    }
    Ok(result.into())
}

/// Puts a module's namespace before names. Outside a module it is empty.
pub fn transform_namespace(value: &Value) -> Outcome {
    let [_, namespace, names] = arguments(value, "type, namespace, value")?;
    match (plain(namespace), names) {
        (namespace, _) if namespace.is_empty() => Ok(names.clone()),
        (namespace, Value::String(name)) => Ok(format!("{namespace}{name}").into()),
        _ => Err("can put a namespace only before one name".into()),
    }
}
