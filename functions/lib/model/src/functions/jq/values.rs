//! What jq does to values. Each takes time in step with its arguments, and `None` is jq's error.

use std::cmp::Ordering;

use jaq_core::load::parse::BinaryOp;
use jaq_core::ops::{Cmp, Math};
use serde_json::Value;

use crate::functions::{from_number, integer};

/// In the order in which they sort.
pub const TYPES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

pub fn rank(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::Bool(_) => 1,
        Value::Number(_) => 2,
        Value::String(_) => 3,
        Value::Array(_) => 4,
        Value::Object(_) => 5,
    }
}

pub fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

pub fn order(one: &Value, other: &Value) -> Ordering {
    fn first_difference<'v>(pairs: impl Iterator<Item = (&'v Value, &'v Value)>) -> Ordering {
        let mut orders = pairs.map(|(one, other)| order(one, other));
        orders.find(|found| found.is_ne()).unwrap_or(Ordering::Equal)
    }
    match (one, other) {
        (Value::Bool(one), Value::Bool(other)) => one.cmp(other),
        (Value::Number(one), Value::Number(other)) => {
            one.as_f64().partial_cmp(&other.as_f64()).unwrap_or(Ordering::Equal)
        }
        (Value::String(one), Value::String(other)) => one.cmp(other),
        (Value::Array(one), Value::Array(other)) => {
            first_difference(one.iter().zip(other)).then(one.len().cmp(&other.len()))
        }
        (Value::Object(one), Value::Object(other)) => {
            let keys = one.keys().cmp(other.keys());
            keys.then_with(|| first_difference(one.values().zip(other.values())))
        }
        _ => rank(one).cmp(&rank(other)),
    }
}

pub fn at<'v>(value: &'v Value, key: &Value) -> Option<&'v Value> {
    match (value, key) {
        (Value::Null, _) => Some(value),
        (Value::Object(_), Value::String(key)) => Some(&value[key.as_str()]),
        (Value::Array(items), Value::Number(_)) => {
            let index = integer(key)?;
            let index = if index < 0 { index + items.len() as i64 } else { index };
            Some(&value[usize::try_from(index).unwrap_or(usize::MAX)])
        }
        _ => None,
    }
}

pub fn slice(value: &Value, start: Option<i64>, end: Option<i64>) -> Option<Value> {
    let range = |length: usize| {
        let last = length as i64;
        let place =
            |index: i64| (if index < 0 { index + last } else { index }).clamp(0, last) as usize;
        let start = start.map_or(0, place);
        start..end.map_or(length, place).max(start)
    };
    match value {
        Value::Null => Some(Value::Null),
        Value::Array(items) => Some(items[range(items.len())].to_vec().into()),
        Value::String(text) => {
            let range = range(text.chars().count());
            Some(text.chars().take(range.end).skip(range.start).collect::<String>().into())
        }
        _ => None,
    }
}

pub fn plus(one: Value, other: &Value) -> Option<Value> {
    Some(match (one, other) {
        (one, Value::Null) => one,
        (Value::Null, _) => other.clone(),
        (Value::String(mut text), Value::String(more)) => {
            text.push_str(more);
            text.into()
        }
        (Value::Array(mut items), Value::Array(more)) => {
            items.extend_from_slice(more);
            items.into()
        }
        (Value::Object(mut map), Value::Object(more)) => {
            map.extend(more.clone());
            map.into()
        }
        (one, _) => from_number(one.as_f64()? + other.as_f64()?),
    })
}

pub fn combine(one: Value, sign: &BinaryOp<&str>, other: &Value) -> Option<Value> {
    let number = match (sign, one) {
        (BinaryOp::Cmp(test), one) => {
            let found = order(&one, other);
            return Some(Value::Bool(match test {
                Cmp::Lt => found.is_lt(),
                Cmp::Le => found.is_le(),
                Cmp::Gt => found.is_gt(),
                Cmp::Ge => found.is_ge(),
                Cmp::Eq => found.is_eq(),
                Cmp::Ne => found.is_ne(),
            }));
        }
        (BinaryOp::Math(Math::Add), one) => return plus(one, other),
        (BinaryOp::Math(Math::Sub), Value::Array(mut items)) => {
            let mut unwanted = other.as_array()?.clone();
            unwanted.sort_by(order);
            items.retain(|item| unwanted.binary_search_by(|each| order(each, item)).is_err());
            return Some(items.into());
        }
        (BinaryOp::Math(Math::Sub), one) => one.as_f64()? - other.as_f64()?,
        (BinaryOp::Math(Math::Mul), one) => one.as_f64()? * other.as_f64()?,
        (BinaryOp::Math(Math::Div), one) => one.as_f64()? / other.as_f64()?,
        (BinaryOp::Math(Math::Rem), one) => one.as_f64()? % other.as_f64()?,
        _ => return None,
    };
    number.is_finite().then(|| from_number(number))
}
