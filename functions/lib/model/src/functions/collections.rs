//! Functions of lists and maps.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use super::{Meter, Outcome, arguments, fits, from_number, integer, list, number, plain, weight};
use crate::Fields;
use crate::value::{expression, from_users_json};

/// A list or map may be given as JSON text.
fn structure<'a>(value: &'a Value, meter: &mut Meter) -> Result<Cow<'a, Value>, String> {
    meter.spend_on_json(value.as_str().unwrap_or_default())?;
    match value.as_str() {
        Some("") => Ok(Cow::Owned(Value::Null)),
        Some(text) => from_users_json(text)
            .map(Cow::Owned)
            .ok_or_else(|| "needs a list, a map or JSON text".into()),
        None => Ok(Cow::Borrowed(value)),
    }
}

pub fn select(value: &Value, meter: &mut Meter) -> Outcome {
    let (key, from, default) = match list(value)? {
        [key, from] => (key, from, None),
        [key, from, default] => (key, from, Some(default)),
        _ => return Err("takes [index or key, list or map] and perhaps a default".into()),
    };
    let found = match (structure(from, meter)?.as_ref(), integer(key)) {
        (Value::Array(items), Some(index)) => {
            let index = if index < 0 { index + items.len() as i64 } else { index };
            usize::try_from(index).ok().and_then(|index| items.get(index)).cloned()
        }
        (Value::Array(items), None) => {
            Some(slice(items, &plain(key)).ok_or("needs an index, or a slice such as 0:2")?)
        }
        (Value::Object(map), _) => map.get(&plain(key)).cloned(),
        (Value::Null, _) => None,
        _ => return Err("needs a list or a map".into()),
    };
    Ok(found.or(default.cloned()).unwrap_or("".into()))
}

/// `start:end:step`, as in Python.
fn slice(items: &[Value], written: &str) -> Option<Value> {
    let bound = |part: &str| {
        if part.trim().is_empty() {
            Some(None)
        } else {
            part.trim().parse::<i32>().ok().map(|n| Some(i64::from(n)))
        }
    };
    let (start, end, step) = match written.split(':').map(bound).collect::<Option<Vec<_>>>()?[..] {
        [start, end] => (start, end, 1),
        [start, end, step] if step != Some(0) => (start, end, step.unwrap_or(1)),
        _ => return None,
    };
    let length = items.len() as i64;
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place =
        |index: i64| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, end) = (start.map_or(first, place), end.map_or(last, place));
    let indexes = std::iter::successors(Some(start), |index| Some(index + step));
    Some(
        indexes
            .take_while(|index| (end - index) * step > 0)
            .map(|index| items[index as usize].clone())
            .collect(),
    )
}

pub fn json_value(value: &Value, meter: &mut Meter) -> Outcome {
    let [key, from] = arguments(value, "key, JSON text")?;
    Ok(structure(from, meter)?.get(plain(key)).cloned().unwrap_or("".into()))
}

pub fn select_map_list(value: &Value, meter: &mut Meter) -> Outcome {
    let [key, maps] = arguments(value, "key, list of maps")?;
    let key = plain(key);
    Ok(list(structure(maps, meter)?.as_ref())?
        .iter()
        .filter_map(|map| map.get(&key))
        .cloned()
        .collect())
}

pub fn length(value: &Value) -> Outcome {
    Ok(match value {
        Value::Array(items) => items.len(),
        Value::Object(map) => map.len(),
        scalar => plain(scalar).chars().count(),
    }
    .into())
}

pub fn list_merge(value: &Value) -> Outcome {
    Ok(list(value)?.iter().map(list).collect::<Result<Vec<_>, _>>()?.concat().into())
}

fn maps(value: &Value) -> Result<Vec<&Fields>, String> {
    let given = list(value)?.iter().filter(|item| !item.is_null());
    given.map(|item| item.as_object().ok_or_else(|| "needs a list of maps".into())).collect()
}

pub fn merge_map(value: &Value) -> Outcome {
    fn merge(into: &mut Fields, from: &Fields) {
        let is_map = |value: &Value| value.is_object() && expression(value).is_none();
        for (key, new) in from {
            match (into.get_mut(key).filter(|old| is_map(old) && is_map(new)), new) {
                (Some(Value::Object(old)), Value::Object(new)) => merge(old, new),
                _ => drop(into.insert(key.clone(), new.clone())),
            }
        }
    }
    let mut merged = Fields::new();
    maps(value)?.into_iter().for_each(|map| merge(&mut merged, map));
    Ok(merged.into())
}

/// Columns become rows. A short column repeats its last item.
pub fn merge_map_to_list(value: &Value) -> Outcome {
    let columns = maps(value)?.into_iter().flatten().map(|(key, items)| Ok((key, list(items)?)));
    let columns = columns.collect::<Result<Vec<_>, String>>()?;
    let rows = columns.iter().map(|(_, items)| items.len()).max().unwrap_or(0);
    let widest: usize =
        columns.iter().map(|(key, items)| key.len() + items.last().map_or(32, weight)).sum();
    fits(rows.saturating_mul(widest))?;
    let row = |index: usize| {
        let cells = columns.iter().filter_map(|(key, items)| {
            Some(((*key).clone(), items.get(index).or(items.last())?.clone()))
        });
        Value::Object(cells.collect())
    };
    Ok((0..rows).map(row).collect())
}

pub fn add(value: &Value) -> Outcome {
    let items = list(value)?;
    match items.first() {
        Some(Value::Array(_)) => list_merge(value),
        Some(Value::Object(_)) => {
            Ok(Fields::from_iter(maps(value)?.into_iter().flat_map(Fields::clone)).into())
        }
        _ => items
            .iter()
            .map(number)
            .sum::<Option<f64>>()
            .map(from_number)
            .ok_or_else(|| "needs numbers, lists or maps".into()),
    }
}

/// Equal for equal values. Text is never equal to a number, but 1 is to 1.0.
fn identity(value: &Value) -> String {
    value.as_f64().map_or_else(|| value.to_string(), |found| found.to_string())
}

pub fn equals(value: &Value) -> Outcome {
    let [one, other] = arguments(value, "value, value")?;
    Ok((identity(one) == identity(other)).into())
}

pub fn contains(value: &Value) -> Outcome {
    let [items, sought] = arguments(value, "list, value")?;
    Ok(position(items, sought)?.is_some().into())
}

pub fn index(value: &Value) -> Outcome {
    let [sought, items] = arguments(value, "value, list")?;
    Ok(position(items, sought)?.into())
}

fn position(items: &Value, sought: &Value) -> Result<Option<usize>, String> {
    let sought = identity(sought);
    Ok(list(items)?.iter().position(|item| identity(item) == sought))
}

pub fn each_member_in(value: &Value) -> Outcome {
    let [members, allowed] = arguments(value, "list, list")?;
    let allowed = BTreeSet::from_iter(list(allowed)?.iter().map(identity));
    Ok(list(members)?.iter().all(|member| allowed.contains(&identity(member))).into())
}

pub fn any(value: &Value) -> Outcome {
    let is_true = |item: &Value| {
        !matches!(identity(item).as_str(), "null" | "false" | "0" | "\"\"" | "[]" | "{}")
    };
    Ok(list(value)?.iter().any(is_true).into())
}
