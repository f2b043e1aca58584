//! The functions of ROS that need nothing but their arguments.
//!
//! A reader calls them at once where it can. A call on another resource's output is kept in the
//! graph, and made when that output is known. No error repeats an argument.

mod arithmetic;
mod collections;
mod jq;
mod texts;

use serde_json::Value;

use crate::value::text;

/// No result is longer than this, in bytes.
pub const LONGEST_RESULT: usize = 1024 * 1024;

type Outcome = Result<Value, String>;

pub struct Function {
    pub name: &'static str,
    /// How many levels of its argument it looks at. What lies deeper is only moved about.
    pub sight: usize,
    run: fn(&Value) -> Outcome,
}

const ALL: usize = usize::MAX;

const FUNCTIONS: &[Function] = &[
    Function { name: "Fn::Add", sight: 2, run: collections::add },
    Function { name: "Fn::Any", sight: 2, run: collections::any },
    Function { name: "Fn::Avg", sight: ALL, run: arithmetic::average },
    Function { name: "Fn::Base64", sight: ALL, run: texts::encode },
    Function { name: "Fn::Base64Decode", sight: ALL, run: texts::decode },
    Function { name: "Fn::Base64Encode", sight: ALL, run: texts::encode },
    Function { name: "Fn::Calculate", sight: ALL, run: arithmetic::calculate },
    Function { name: "Fn::Contains", sight: ALL, run: collections::contains },
    Function { name: "Fn::EachMemberIn", sight: ALL, run: collections::each_member_in },
    Function { name: "Fn::Equals", sight: ALL, run: collections::equals },
    Function { name: "Fn::GetJsonValue", sight: 2, run: collections::json_value },
    Function { name: "Fn::Index", sight: ALL, run: collections::index },
    Function { name: "Fn::Join", sight: ALL, run: texts::join },
    Function { name: "Fn::Jq", sight: ALL, run: jq::jq },
    Function { name: "Fn::Length", sight: 1, run: collections::length },
    Function { name: "Fn::ListMerge", sight: 2, run: collections::list_merge },
    Function { name: "Fn::Max", sight: ALL, run: arithmetic::largest },
    Function { name: "Fn::MergeMap", sight: 2, run: collections::merge_map },
    Function { name: "Fn::MergeMapToList", sight: 3, run: collections::merge_map_to_list },
    Function { name: "Fn::Min", sight: ALL, run: arithmetic::smallest },
    Function { name: "Fn::Replace", sight: ALL, run: texts::replace },
    Function { name: "Fn::Select", sight: 2, run: collections::select },
    Function { name: "Fn::SelectMapList", sight: 3, run: collections::select_map_list },
    Function { name: "Fn::Split", sight: ALL, run: texts::split },
    Function { name: "Fn::Str", sight: ALL, run: |value| Ok(plain(value).into()) },
    Function { name: "Fn::TransformNamespace", sight: 2, run: texts::transform_namespace },
];

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        FUNCTIONS.iter().map(|function| function.name)
    }

    pub fn call(&self, argument: &Value) -> Outcome {
        (self.run)(argument).map_err(|problem| format!("{} {problem}", self.name))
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
