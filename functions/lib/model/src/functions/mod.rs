//! The functions of ROS that need nothing but their arguments.
//!
//! A reader calls them at once where it can. A call on another resource's output is kept in the
//! graph, and made when that output is known. No error repeats an argument.

mod arithmetic;
mod collections;
mod jq;
mod meter;
mod texts;

use serde_json::Value;

use self::Work::{Linear, Metered};
pub use self::meter::{Meter, weight};
use crate::value::text;

/// No result is longer than this, in bytes.
pub const LONGEST_RESULT: usize = 1024 * 1024;

type Outcome = Result<Value, String>;

pub struct Function {
    pub name: &'static str,
    /// How many levels of its argument it looks at. What lies deeper is only moved about.
    pub sight: usize,
    run: Work,
}

enum Work {
    /// Its argument's size, or the limit on results, bounds it.
    Linear(fn(&Value) -> Outcome),
    Metered(fn(&Value, &mut Meter) -> Outcome),
}

const ALL: usize = usize::MAX;

const FUNCTIONS: &[Function] = &[
    Function { name: "Fn::Add", sight: 2, run: Linear(collections::add) },
    Function { name: "Fn::Any", sight: 2, run: Linear(collections::any) },
    Function { name: "Fn::Avg", sight: ALL, run: Linear(arithmetic::average) },
    Function { name: "Fn::Base64", sight: ALL, run: Linear(texts::encode) },
    Function { name: "Fn::Base64Decode", sight: ALL, run: Linear(texts::decode) },
    Function { name: "Fn::Base64Encode", sight: ALL, run: Linear(texts::encode) },
    Function { name: "Fn::Calculate", sight: ALL, run: Linear(arithmetic::calculate) },
    Function { name: "Fn::Contains", sight: ALL, run: Linear(collections::contains) },
    Function { name: "Fn::EachMemberIn", sight: ALL, run: Linear(collections::each_member_in) },
    Function { name: "Fn::Equals", sight: ALL, run: Linear(collections::equals) },
    Function { name: "Fn::GetJsonValue", sight: 2, run: Metered(collections::json_value) },
    Function { name: "Fn::Index", sight: ALL, run: Linear(collections::index) },
    Function { name: "Fn::Join", sight: ALL, run: Linear(texts::join) },
    Function { name: "Fn::Jq", sight: ALL, run: Metered(jq::jq) },
    Function { name: "Fn::Length", sight: 1, run: Linear(collections::length) },
    Function { name: "Fn::ListMerge", sight: 2, run: Linear(collections::list_merge) },
    Function { name: "Fn::Max", sight: ALL, run: Linear(arithmetic::largest) },
    Function { name: "Fn::MergeMap", sight: 2, run: Linear(collections::merge_map) },
    Function { name: "Fn::MergeMapToList", sight: 3, run: Linear(collections::merge_map_to_list) },
    Function { name: "Fn::Min", sight: ALL, run: Linear(arithmetic::smallest) },
    Function { name: "Fn::Replace", sight: ALL, run: Metered(texts::replace) },
    Function { name: "Fn::Select", sight: 2, run: Metered(collections::select) },
    Function { name: "Fn::SelectMapList", sight: 3, run: Metered(collections::select_map_list) },
    Function { name: "Fn::Split", sight: ALL, run: Linear(texts::split) },
    Function { name: "Fn::Str", sight: ALL, run: Linear(|value| Ok(plain(value).into())) },
    Function { name: "Fn::TransformNamespace", sight: 2, run: Linear(texts::transform_namespace) },
];

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|function| function.name)
    }

    pub fn call(&self, argument: &Value) -> Outcome {
        self.call_on(argument, &mut Meter::default())
    }

    /// Leaves its work on `meter`, whether or not it succeeds.
    pub fn call_on(&self, argument: &Value, meter: &mut Meter) -> Outcome {
        let outcome = match self.run {
            Linear(run) => run(argument),
            Metered(run) => run(argument, meter),
        };
        // Calls nest, so text that each only doubles would have no bound.
        outcome
            .and_then(|result| fits(result.as_str().map_or(0, str::len)).map(|()| result))
            .map_err(|problem| format!("{} {problem}", self.name))
    }
}

/// A value as it reads inside text, where null is nothing.
pub fn plain(value: &Value) -> String {
    if value.is_null() { String::new() } else { text(value) }
}

/// A number, or text that is one.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|found| found.is_finite())
}

pub fn integer(value: &Value) -> Option<i64> {
    number(value)
        .filter(|found| found.fract() == 0.0 && found.abs() < 1e15)
        .map(|found| found as i64)
}

/// A number that is whole is given without a point.
pub fn from_number(found: f64) -> Value {
    integer(&found.into()).map_or(found.into(), Value::from)
}

fn arguments<'a, const N: usize>(value: &'a Value, usage: &str) -> Result<&'a [Value; N], String> {
    let given = value.as_array().and_then(|items| items.as_slice().try_into().ok());
    given.ok_or_else(|| format!("takes [{usage}]"))
}

/// Null is an empty list.
fn list(value: &Value) -> Result<&[Value], String> {
    match value {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(&[]),
        _ => Err("needs a list".into()),
    }
}

fn fits(length: usize) -> Result<(), String> {
    (length <= LONGEST_RESULT).then_some(()).ok_or_else(|| "would pass the limit of 1 MiB".into())
}

#[cfg(test)]
mod tests;
