//! The filters that a script can call by name.

use serde_json::{Value, json};

use super::values::{TYPES, at, is_true, order, plus, rank};
use super::{Filter, Run, STEP, Step, Stop};
use crate::Fields;
use crate::functions::{from_number, number, plain, weight};
use crate::value::text;

fn lacking() -> Stop {
    Stop::Refused(
        "lacks a filter that its script calls; keep to plain ones such as select, map, keys and join"
            .into(),
    )
}

fn to_entries(input: &Value) -> Option<Value> {
    let entries = input.as_object()?.iter();
    Some(entries.map(|(key, value)| json!({"key": key, "value": value})).collect())
}

fn from_entries(entries: &[Value]) -> Option<Value> {
    let entry = |entry: &Value| Some((entry["key"].as_str()?.to_owned(), entry["value"].clone()));
    entries.iter().map(entry).collect::<Option<Fields>>().map(Value::from)
}

/// A filter with no argument and one result.
fn simple(name: &str) -> Option<fn(&Value) -> Option<Value>> {
    let filter: fn(&Value) -> Option<Value> = match name {
        "not" => |input| Some(Value::Bool(!is_true(input))),
        "type" => |input| Some(TYPES[rank(input)].into()),
        "tostring" => |input| Some(text(input).into()),
        "tojson" => |input| Some(input.to_string().into()),
        "tonumber" => |input| number(input).map(from_number),
        "abs" => |input| Some(from_number(input.as_f64()?.abs())),
        "floor" => |input| Some(from_number(input.as_f64()?.floor())),
        "ceil" => |input| Some(from_number(input.as_f64()?.ceil())),
        "round" => |input| Some(from_number(input.as_f64()?.round())),
        "ascii_downcase" => |input| Some(input.as_str()?.to_ascii_lowercase().into()),
        "ascii_upcase" => |input| Some(input.as_str()?.to_ascii_uppercase().into()),
        "first" => |input| at(input, &json!(0)).cloned(),
        "last" => |input| at(input, &json!(-1)).cloned(),
        "reverse" => |input| Some(input.as_array()?.iter().rev().cloned().collect()),
        "add" => |input| input.as_array()?.iter().try_fold(Value::Null, plus),
        "from_entries" => |input| from_entries(input.as_array()?),
        "keys" | "keys_unsorted" => |input| match input {
            Value::Array(items) => Some((0..items.len()).collect()),
            _ => Some(input.as_object()?.keys().cloned().collect()),
        },
        "length" => |input| match input {
            Value::Null => Some(json!(0)),
            Value::String(text) => Some(text.chars().count().into()),
            Value::Array(items) => Some(items.len().into()),
            Value::Object(map) => Some(map.len().into()),
            _ => Some(from_number(input.as_f64()?.abs())),
        },
        _ => return None,
    };
    Some(filter)
}

/// A filter of text whose argument is text.
fn of_text(name: &str) -> Option<fn(&str, &str) -> Value> {
    let filter: fn(&str, &str) -> Value = match name {
        "startswith" => |text, start| text.starts_with(start).into(),
        "endswith" => |text, end| text.ends_with(end).into(),
        "ltrimstr" => |text, start| text.strip_prefix(start).unwrap_or(text).into(),
        "rtrimstr" => |text, end| text.strip_suffix(end).unwrap_or(text).into(),
        _ => return None,
    };
    Some(filter)
}

impl Run<'_> {
    pub(super) fn call(
        &mut self,
        name: &str,
        given: &[Filter],
        input: &Value,
        out: &mut Vec<Value>,
    ) -> Step {
        let result: Value = match (name, given) {
            ("empty", []) => return Ok(()),
            ("error", [] | [_]) => return Err(Stop::Failed),
            ("null", []) => Value::Null,
            ("true" | "false", []) => (name == "true").into(),
            ("select", [test]) => {
                return self.each(test, input, |run, truth| match is_true(&truth) {
                    true => run.give(input.clone(), out),
                    false => Ok(()),
                });
            }
            (
                "values" | "nulls" | "booleans" | "numbers" | "strings" | "arrays" | "objects",
                [],
            ) => {
                let is_kept = match name {
                    "values" => !input.is_null(),
                    _ => name.starts_with(TYPES[rank(input)]),
                };
                return if is_kept { self.give(input.clone(), out) } else { Ok(()) };
            }
            ("first" | "last", [filter]) => {
                let mut results = self.all(filter, input)?.into_iter();
                out.extend(if name == "first" { results.next() } else { results.next_back() });
                return Ok(());
            }
            ("map", [filter]) => self.mapped(filter, input)?.into(),
            ("any" | "all", [] | [_]) => {
                let truths = self.mapped(given.first().unwrap_or(&Filter::Id), input)?;
                let count = truths.iter().filter(|truth| is_true(truth)).count();
                Value::Bool(if name == "any" { count > 0 } else { count == truths.len() })
            }
            ("with_entries", [filter]) => {
                let entries = self.entries(input)?;
                from_entries(&self.mapped(filter, &entries)?).ok_or(Stop::Failed)?
            }
            ("to_entries", []) => self.entries(input)?,
            ("sort" | "unique" | "min" | "max", []) => self.sorted(name, &Filter::Id, input)?,
            ("sort_by" | "unique_by" | "min_by" | "max_by" | "group_by", [key]) => {
                self.sorted(name.trim_end_matches("_by"), key, input)?
            }
            ("fromjson", []) => {
                let written = input.as_str().ok_or(Stop::Failed)?;
                self.meter.spend_on_json(written).map_err(Stop::Refused)?;
                serde_json::from_str(written).map_err(|_| Stop::Failed)?
            }
            (_, []) => {
                let filter = simple(name).ok_or_else(lacking)?;
                self.spend(weight(input))?;
                filter(input).ok_or(Stop::Failed)?
            }
            (_, [argument]) => {
                return self.each(argument, input, |run, argument| {
                    run.spend(weight(input))?;
                    let result = run.with_argument(name, input, &argument)?;
                    run.give(result, out)
                });
            }
            _ => return Err(lacking()),
        };
        self.give(result, out)
    }

    fn with_argument(&mut self, name: &str, input: &Value, argument: &Value) -> Step<Value> {
        let texts = input.as_str().zip(argument.as_str()).ok_or(Stop::Failed);
        Ok(match name {
            "has" => Value::Bool(match argument.as_u64() {
                Some(index) => input.get(index as usize).is_some(),
                None => input.get(argument.as_str().ok_or(Stop::Failed)?).is_some(),
            }),
            "contains" => self.contains(input, argument)?.into(),
            "join" => {
                let (items, separator) = (self.members(input)?, plain(argument));
                self.spend(items.len().saturating_mul(separator.len()))?;
                Vec::from_iter(items.into_iter().map(plain)).join(&separator).into()
            }
            "split" => {
                let (text, separator) = texts?;
                self.spend(text.matches(separator).count() * STEP)?;
                let keeps_empty = !separator.is_empty() && !text.is_empty();
                text.split(separator).filter(|piece| keeps_empty || !piece.is_empty()).collect()
            }
            _ => {
                let filter = of_text(name).ok_or_else(lacking)?;
                let (text, affix) = texts?;
                filter(text, affix)
            }
        })
    }

    fn entries(&mut self, input: &Value) -> Step<Value> {
        // Each becomes a map, which weighs far more than the entry did.
        let count = self.members(input)?.len();
        self.spend(weight(input) + count * weight(&json!({})))?;
        to_entries(input).ok_or(Stop::Failed)
    }

    fn mapped(&mut self, filter: &Filter, input: &Value) -> Step<Vec<Value>> {
        let mut results = Vec::new();
        for member in self.members(input)? {
            self.run(filter, member, &mut results)?;
        }
        Ok(results)
    }

    fn sorted(&mut self, name: &str, key: &Filter, input: &Value) -> Step<Value> {
        let mut keyed: Vec<(Value, &Value)> = Vec::new();
        for member in self.members(input)? {
            keyed.push((self.all(key, member)?.into(), member));
        }
        keyed.sort_by(|one, other| order(&one.0, &other.0));
        let item = |pair: &(Value, &Value)| Value::clone(pair.1);
        let groups = keyed.chunk_by(|one, other| order(&one.0, &other.0).is_eq());
        Ok(match name {
            "min" => keyed.first().map(item).unwrap_or_default(),
            "max" => keyed.last().map(item).unwrap_or_default(),
            "unique" => groups.map(|group| item(&group[0])).collect(),
            "group" => groups.map(|group| group.iter().map(item).collect::<Value>()).collect(),
            _ => keyed.iter().map(item).collect(),
        })
    }

    fn contains(&mut self, whole: &Value, part: &Value) -> Step<bool> {
        self.spend(weight(whole) + weight(part))?;
        match (whole, part) {
            (Value::String(whole), Value::String(part)) => Ok(whole.contains(part.as_str())),
            (Value::Array(items), Value::Array(parts)) => {
                for part in parts {
                    let mut is_found = false;
                    for item in items {
                        is_found |= self.contains(item, part)?;
                    }
                    if !is_found {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Value::Object(map), Value::Object(parts)) => {
                for (key, part) in parts {
                    let Some(inner) = map.get(key) else { return Ok(false) };
                    if !self.contains(inner, part)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            _ => Ok(order(whole, part).is_eq()),
        }
    }
}
