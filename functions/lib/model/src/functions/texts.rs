//! Functions of text.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{Meter, Outcome, arguments, fits, list, plain};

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
    fits(text.len())?;
    Ok(text.split(&separator).collect())
}

/// What one pair puts in is never replaced by another, and the longer of two keys wins.
pub fn replace(value: &Value, meter: &mut Meter) -> Outcome {
    let [pairs, text] = arguments(value, "map, text")?;
    let pairs = pairs.as_object().ok_or("takes [map, text]")?;
    let mut pairs = Vec::from_iter(
        pairs.iter().filter(|(old, _)| !old.is_empty()).map(|(old, new)| (old, plain(new))),
    );
    pairs.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    let mut by_first: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (old, new) in &pairs {
        by_first.entry(old.chars().next()).or_default().push((old.as_str(), new.as_str()));
    }
    let (text, mut result) = (plain(text), String::new());
    let mut rest = text.as_str();
    while let Some(first) = rest.chars().next() {
        let mut pair = None;
        for &(old, new) in by_first.get(&Some(first)).into_iter().flatten() {
            meter.spend(1 + old.len() / 32)?;
            if rest.starts_with(old) {
                pair = Some((old, new));
                break;
            }
        }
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
