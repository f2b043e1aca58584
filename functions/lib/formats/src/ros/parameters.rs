//! Parameters: their types, constraints and values. No message repeats a value.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stackdrop_model::functions::{from_number, number, plain};
use stackdrop_model::value::from_users_json;

use super::Template;
use super::data::{boolean, is_blank, is_unknown, literal, secret, unknown};
use super::facts::Facts;
use super::hints::Hints;
use super::patterns::Patterns;
use crate::field::{Field, secret_name};
use crate::yaml::{Content, Node};

/// These shape the console's form, and nothing that is made.
const FOR_THE_CONSOLE: &[&str] = &[
    "Label",
    "Description",
    "ConstraintDescription",
    "AssociationProperty",
    "AssociationPropertyMetadata",
    "Required",
    "Confirm",
    "ReadOnly",
    "TextArea",
    "Placeholder",
    "Metadata",
];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Text,
    Number,
    Boolean,
    Json,
    List,
}

const TYPES: [(&str, Type); 5] = [
    ("String", Type::Text),
    ("Number", Type::Number),
    ("Boolean", Type::Boolean),
    ("Json", Type::Json),
    ("CommaDelimitedList", Type::List),
];

impl Type {
    fn coerce(self, value: &Value) -> Result<Value, &'static str> {
        Ok(match (self, value) {
            (_, Value::Null) | (Self::Json | Self::List, Value::Array(_)) => value.clone(),
            (Self::Text, Value::Array(_) | Value::Object(_)) => return Err("expected text"),
            (Self::Text, _) => plain(value).into(),
            (Self::List, Value::Object(_)) => return Err("expected a list, or text with commas"),
            (Self::List, _) => plain(value).split(',').filter(|_| value != "").collect(),
            _ if value == "" => Value::Null,
            (Self::Number, _) => from_number(number(value).ok_or("expected a number")?),
            (Self::Boolean, _) => boolean(value).ok_or("expected true or false")?.into(),
            (Self::Json, Value::String(text)) => from_users_json(text).ok_or("expected JSON")?,
            (Self::Json, _) => value.clone(),
        })
    }
}

struct Parameter<'a> {
    sort: Type,
    patterns: &'a Patterns,
    default: Field<'a>,
    allowed: Field<'a>,
    pattern: Field<'a>,
    lengths: [Field<'a>; 2],
    bounds: [Field<'a>; 2],
}

impl<'a> Parameter<'a> {
    fn read(field: Field<'a>, patterns: &'a Patterns) -> Option<Self> {
        let [sort, default, allowed, pattern, shortest, longest, least, most, _] =
            field.without(FOR_THE_CONSOLE).fields([
                "Type",
                "Default",
                "AllowedValues",
                "AllowedPattern",
                "MinLength",
                "MaxLength",
                "MinValue",
                "MaxValue",
                "NoEcho",
            ]);
        let sort = sort.required().one_of(&TYPES)?.value;
        Some(Self {
            sort,
            patterns,
            default,
            allowed,
            pattern,
            lengths: [shortest, longest],
            bounds: [least, most],
        })
    }

    fn value(&self, field: &Field, node: &Node) -> Value {
        let written = match (&node.content, self.sort) {
            (Content::Scalar(text), Type::Text | Type::List) if node.tag.is_none() => {
                text.as_ref().into()
            }
            _ => literal(node, field.report),
        };
        if is_unknown(&written) || written.as_str().and_then(secret_name).is_some() {
            return written;
        }
        let checked = self
            .sort
            .coerce(&written)
            .map_err(str::to_owned)
            .and_then(|value| self.check(&value).map(|()| value));
        checked.unwrap_or_else(|problem| {
            field.refuse(problem);
            unknown()
        })
    }

    fn check(&self, value: &Value) -> Result<(), String> {
        if value.is_null() {
            return Ok(());
        }
        let allowed = Vec::from_iter(
            self.allowed
                .items()
                .iter()
                .filter_map(Field::node)
                .map(|node| literal(node, self.allowed.report)),
        );
        let coerced = allowed.iter().filter_map(|one| self.sort.coerce(one).ok());
        let listed =
            BTreeSet::from_iter(coerced.map(|one| plain(&one)).chain(allowed.iter().map(plain)));
        let is_listed = |given: &Value| listed.contains(&plain(given));
        let is_allowed =
            is_listed(value) || value.as_array().is_some_and(|items| items.iter().all(is_listed));
        if self.allowed.is_set() && !is_allowed {
            return Err(format!(
                "expected one of {}",
                Vec::from_iter(allowed.iter().map(plain)).join(", ")
            ));
        }
        if let Some((pattern, text)) = self.pattern.peek().zip(value.as_str())
            && !self.patterns.matches(pattern, text)?
        {
            return Err(format!("it does not match the pattern {pattern}"));
        }
        let length = match value {
            Value::String(text) => Some(text.chars().count()),
            Value::Array(items) => Some(items.len()),
            other => other.as_object().map(|map| map.len()),
        };
        within("its length", length.map(|length| length as f64), &self.lengths)?;
        within("it", value.as_f64(), &self.bounds)
    }
}

fn within(what: &str, actual: Option<f64>, limits: &[Field; 2]) -> Result<(), String> {
    let parse = |text: &str| number(&text.into()).ok_or_else(|| "expected a number".to_owned());
    let [least, most] = limits.each_ref().map(|limit| {
        limit.is_set().then(|| limit.parsed(parse)).flatten().map(|limit| limit.value)
    });
    match (actual, least, most) {
        (Some(actual), Some(least), _) if actual < least => {
            Err(format!("{what} must be at least {least}"))
        }
        (Some(actual), _, Some(most)) if actual > most => {
            Err(format!("{what} must be at most {most}"))
        }
        _ => Ok(()),
    }
}

impl Template<'_> {
    /// Those that say NoEcho, and those that a password is taken from.
    pub fn secret_parameters(&self) -> BTreeSet<String> {
        let passwords = self.password_sources();
        let hides = |field: &Field| {
            field.get("NoEcho").peek().is_some_and(|text| boolean(&text.into()) != Some(false))
        };
        let declared = self.document.get("Parameters").entries().into_iter();
        declared
            .filter(|(name, field)| hides(field) || passwords.contains(*name))
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    /// With `is_bare`, a value that is missing or blank is one that the user has yet to give.
    pub(super) fn parameter_values(
        &self,
        facts: &mut Facts,
        patterns: &Patterns,
        is_bare: bool,
    ) -> BTreeMap<String, Value> {
        let (declared, secrets) =
            (self.document.get("Parameters").entries(), self.secret_parameters());
        let given = BTreeMap::from_iter(self.parameters.entries());
        let names = BTreeSet::from_iter(declared.iter().map(|(name, _)| *name));
        let hints = Hints::default();
        for (name, field) in given.iter().filter(|(name, _)| !names.contains(*name)) {
            let problem = "the template has no such parameter".to_owned();
            field.refuse(hints.after(problem, name, names.iter().copied()));
        }
        let mut value_of = |name: &str, field: Field| {
            let parameter = Parameter::read(field.clone(), patterns)?;
            let read =
                |field: &Field| field.node().map(|node| (parameter.value(field, node), node.at));
            let default = read(&parameter.default);
            let chosen = given.get(name).and_then(read).or(default);
            if chosen.is_none() && !is_bare {
                field.refuse(format!("it has no value and no default; give it with `--parameter {name}=…`, or under spec.parameters in a Settings document"));
            }
            let (value, at) = chosen.filter(|(value, _)| !is_bare || !is_blank(value))?;
            let is_secret =
                secrets.contains(name) || value.as_str().and_then(secret_name).is_some();
            Some(if is_secret && !is_blank(&value) && !is_unknown(&value) {
                secret(&facts.secret(&plain(&value), (at, None), name))
            } else {
                value
            })
        };
        declared
            .into_iter()
            .map(|(name, field)| (name.to_owned(), value_of(name, field).unwrap_or_else(unknown)))
            .collect()
    }
}
