//! Evaluates a template's expressions, as far as that can be done before anything is made.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stackdrop_model::Position;
use stackdrop_model::diagnostic::suggestion;
use stackdrop_model::functions::{Function, Meter, plain, weight};
use stackdrop_model::value::{self, is_reserved};

use super::data::{as_secret, holds, is_blank, is_later, is_unknown, literal, tree, unknown};
use super::facts::Facts;
use super::names::Names;
use crate::field::Report;
use crate::yaml::{Content, Node};

/// Locals can multiply a small template, so all that is computed is weighed.
const MOST_WORK: usize = 48 * 1024 * 1024;
/// A script that waits for an output cannot be weighed yet, so there may be only so many.
const WAITING_SCRIPT: usize = MOST_WORK / 1000;
const DEEPEST: usize = 100;
pub const MASK: &str = "******";
/// The functions that need more than their arguments' values.
const SPECIAL: [&str; 10] = [
    "Ref",
    "Fn::And",
    "Fn::FindInMap",
    "Fn::GetAZs",
    "Fn::GetAtt",
    "Fn::If",
    "Fn::MatchPattern",
    "Fn::Not",
    "Fn::Or",
    "Fn::Sub",
];

pub type Outcome = Result<Value, String>;

pub struct Evaluator<'a, 'f> {
    pub names: Names<'a>,
    pub facts: &'a mut Facts<'f>,
    pub report: &'a Report,
    /// The copy in hand, of a resource that has a Count.
    pub index: Option<usize>,
    /// A secret has gone into a function, which was given stars in its place.
    pub has_masked: bool,
    /// The conditions, locals and resources being worked out.
    open: Vec<String>,
    conditions: BTreeMap<String, Option<bool>>,
    depth: usize,
    work: usize,
}

/// A function's name and argument, in its long form or with a short tag.
pub fn as_call(node: &Node) -> Option<(String, Node)> {
    match (node.tag.as_deref().map(|tag| tag.trim_start_matches('!')), &node.content) {
        (Some(tag), _) => {
            let name = if matches!(tag, "Ref" | "Condition") {
                tag.to_owned()
            } else {
                format!("Fn::{tag}")
            };
            Some((name, Node { tag: None, ..node.clone() }))
        }
        (None, Content::Map(entries)) => match &entries[..] {
            [only] if matches!(&*only.key, "Ref" | "Condition") || only.key.starts_with("Fn::") => {
                Some((only.key.to_string(), only.value.clone()))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The arguments of a function that the evaluator runs itself.
fn usage(function: &str) -> &'static str {
    match function {
        "Fn::FindInMap" => "[mapping, key, key]",
        "Fn::GetAZs" => "one region, or empty text for the template's own",
        "Fn::GetAtt" => "[resource, attribute]",
        "Fn::MatchPattern" => "[pattern, text]",
        "Fn::Sub" => "text, or [text, map of variables]",
        _ => "one name",
    }
}

pub fn items(node: &Node) -> &[Node] {
    if let Content::List(items) = &node.content { items } else { std::slice::from_ref(node) }
}

impl<'a, 'f> Evaluator<'a, 'f> {
    pub fn new(names: Names<'a>, facts: &'a mut Facts<'f>, report: &'a Report) -> Self {
        Self {
            names,
            facts,
            report,
            index: None,
            has_masked: false,
            open: Vec::new(),
            conditions: BTreeMap::new(),
            depth: 0,
            work: 0,
        }
    }

    pub fn evaluate(&mut self, node: &Node) -> Value {
        if self.is_spent() {
            return unknown();
        }
        self.depth += 1;
        let outcome = match as_call(node) {
            _ if self.depth > DEEPEST => Err(format!(
                "expressions nest deeper than the limit of {DEEPEST}; simplify this one"
            )),
            Some((name, argument)) => self
                .call(&name, &argument, node.at)
                .and_then(|value| self.charge(weight(&value)).map(|()| value)),
            None => {
                let own =
                    if let Content::Scalar(text) = &node.content { 32 + text.len() } else { 600 };
                self.charge(own).map(|()| tree(node, self.report, |child| self.evaluate(child)))
            }
        };
        self.depth -= 1;
        outcome.unwrap_or_else(|problem| {
            self.report.error(node.at, problem);
            unknown()
        })
    }

    /// The limit has been reported, and nothing more is worked out.
    pub fn is_spent(&self) -> bool {
        self.work > MOST_WORK
    }

    pub fn charge(&mut self, work: usize) -> Result<(), String> {
        let was_within = self.work <= MOST_WORK;
        self.work += work;
        (self.work <= MOST_WORK || !was_within).then_some(()).ok_or_else(|| {
            "with its functions expanded, the template passes the limit of 48 MiB; repeat large locals less, or split the template".into()
        })
    }

    /// Works out something named, which must not need itself.
    pub fn within<T>(
        &mut self,
        name: String,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, String> {
        if let Some(start) = self.open.iter().position(|open| *open == name) {
            return Err(format!(
                "these form a cycle: {} -> {name}; remove one of those references",
                self.open[start..].join(" -> ")
            ));
        }
        if self.open.len() > DEEPEST {
            return Err(format!("names refer to names deeper than the limit of {DEEPEST}"));
        }
        self.open.push(name);
        let result = work(self);
        self.open.pop();
        Ok(result)
    }

    /// A condition, or the name of one. `None` if it cannot be told.
    pub fn truth(&mut self, node: &Node) -> Option<bool> {
        let outcome = match self.evaluate(node) {
            Value::Bool(truth) => Ok(Some(truth)),
            Value::String(name) => self.condition(&name),
            value if is_unknown(&value) => Ok(None),
            value if is_later(&value) => {
                Err("a condition cannot depend on a resource; use a parameter instead".into())
            }
            _ => Err("expected a condition, or the name of one".into()),
        };
        outcome.unwrap_or_else(|problem| {
            self.report.error(node.at, problem);
            None
        })
    }

    pub fn condition(&mut self, name: &str) -> Result<Option<bool>, String> {
        if let Some(known) = self.conditions.get(name) {
            return Ok(*known);
        }
        let node = *self.names.conditions.get(name).ok_or_else(|| {
            self.names.hints.no_such("condition", name, self.names.conditions.keys().copied())
        })?;
        let truth = self.within(format!("Conditions.{name}"), |this| this.truth(node))?;
        self.conditions.insert(name.into(), truth);
        Ok(truth)
    }

    fn call(&mut self, name: &str, argument: &Node, at: Position) -> Outcome {
        let known = |truth: Option<bool>| truth.map_or_else(unknown, Value::from);
        match (name, items(argument)) {
            ("Fn::If", [condition, yes, no]) => Ok(match self.truth(condition) {
                Some(truth) => self.evaluate(if truth { yes } else { no }),
                None => {
                    // For their errors, and what they need looked up.
                    self.evaluate(yes);
                    self.evaluate(no);
                    unknown()
                }
            }),
            ("Fn::If", _) => Err("Fn::If takes [condition, value if true, value if false]".into()),
            ("Fn::Not", [operand]) => Ok(known(self.truth(operand).map(|truth| !truth))),
            ("Condition", [operand]) => Ok(known(self.truth(operand))),
            ("Fn::Not" | "Condition", _) => Err(format!("{name} takes one condition")),
            ("Fn::And" | "Fn::Or", operands) => {
                let (truths, decisive) = (
                    Vec::from_iter(operands.iter().map(|operand| self.truth(operand))),
                    name == "Fn::Or",
                );
                Ok(known(if truths.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    (!truths.contains(&None)).then_some(!decisive)
                }))
            }
            _ if !SPECIAL.contains(&name) && Function::named(name).is_none() => {
                let hint = suggestion(name, SPECIAL.into_iter().chain(Function::names()));
                Err(format!("stackdrop has no function {name}{hint}"))
            }
            _ => {
                let argument = self.evaluate(argument);
                self.apply(name, argument, at)
            }
        }
    }

    fn apply(&mut self, name: &str, argument: Value, at: Position) -> Outcome {
        let given = argument.as_array().map_or(std::slice::from_ref(&argument), Vec::as_slice);
        match (name, given) {
            ("Fn::Sub", [Value::String(text)]) => return self.substitute(text, &Value::Null, at),
            ("Fn::Sub", [Value::String(text), variables]) => {
                return self.substitute(text, variables, at);
            }
            // A secret is never blank, and that is all that may be told of it.
            ("Fn::Equals", [one, other] | [other, one])
                if as_secret(one).is_some() && is_blank(other) =>
            {
                return Ok(false.into());
            }
            _ => {}
        }
        let function = Function::named(name);
        let sight = function.map_or(usize::MAX, |function| function.sight);
        if holds(&argument, sight, &is_unknown) {
            return Ok(unknown());
        }
        let is_put_off = holds(&argument, sight, &is_later);
        if let Some(function) = function {
            let argument = self.masked(argument, if is_put_off { usize::MAX } else { sight })?;
            return match is_put_off {
                true if holds(&argument, usize::MAX, &is_unknown) => Ok(unknown()),
                true => {
                    self.charge(if name == "Fn::Jq" { WAITING_SCRIPT } else { 0 })?;
                    Ok(value::call(function, argument))
                }
                false => {
                    let mut meter = Meter::default();
                    let outcome = function.call_on(&argument, &mut meter);
                    self.charge(meter.spent()).and(outcome)
                }
            };
        }
        if holds(&argument, sight, &is_reserved) {
            return Err(format!(
                "{name} needs values that are known before anything is made, and not secret"
            ));
        }
        match (name, Vec::from_iter(given.iter().map(plain)).as_slice()) {
            ("Ref", [target]) => self.reference(target, at),
            ("Fn::GetAtt", [resource, attribute]) => self.attribute(resource, Some(attribute)),
            ("Fn::GetAtt", [both]) if both.contains('.') => self.variable(both, at),
            ("Fn::GetAZs", [region]) => Ok(self.zones(region, at)),
            ("Fn::MatchPattern", [pattern, text]) => {
                self.names.patterns.matches(pattern, text).map(Value::from)
            }
            ("Fn::FindInMap", [map, outer, inner]) => {
                let Names { mappings, hints, .. } = &self.names;
                let mapping = mappings
                    .get(map.as_str())
                    .ok_or_else(|| hints.no_such("mapping", map, mappings.keys().copied()))?;
                let entry = mapping.get(outer.as_str()).and_then(|row| row.get(inner.as_str()));
                let node = entry.ok_or_else(|| {
                    format!("the mapping {map} has nothing under {outer}, {inner}; add that entry, or correct the keys")
                })?;
                Ok(literal(node, self.report))
            }
            _ => Err(format!("{name} takes {}", usage(name))),
        }
    }

    fn masked(&mut self, mut value: Value, levels: usize) -> Outcome {
        fn mask(value: &mut Value) {
            match value {
                _ if as_secret(value).is_some() => *value = MASK.into(),
                Value::Array(items) => items.iter_mut().for_each(mask),
                Value::Object(map) => map.values_mut().for_each(mask),
                _ => {}
            }
        }
        if holds(&value, levels, &|inner| as_secret(inner).is_some()) {
            if self
                .open
                .iter()
                .any(|open| open.starts_with("Conditions.") || open.starts_with("Rules."))
            {
                return Err("a secret can be compared only with empty text".into());
            }
            self.has_masked = true;
            mask(&mut value);
        }
        Ok(value)
    }

    /// `Name` or `Resource.Attribute`.
    fn variable(&mut self, name: &str, at: Position) -> Outcome {
        match name.split_once('.').filter(|_| !self.names.parameters.contains_key(name)) {
            Some((resource, attribute)) => self.attribute(resource, Some(attribute)),
            None => self.reference(name, at),
        }
    }

    fn substitute(&mut self, text: &str, variables: &Value, at: Position) -> Outcome {
        if is_reserved(variables) {
            return Ok(unknown());
        }
        let mut pieces = text.split("${");
        let mut parts = vec![json!(pieces.next())];
        for piece in pieces {
            match (piece.strip_prefix('!'), piece.split_once('}')) {
                (None, Some((name, rest))) => {
                    let value = variables
                        .get(name.trim())
                        .cloned()
                        .map_or_else(|| self.variable(name.trim(), at), Ok)?;
                    self.charge(weight(&value))?;
                    parts.extend([value, rest.into()]);
                }
                (escaped, _) => parts.push(format!("${{{}", escaped.unwrap_or(piece)).into()),
            }
            if self.is_spent() {
                return Ok(unknown());
            }
        }
        parts.retain(|part| part != "");
        match &parts[..] {
            [whole] if as_secret(whole).is_some() => Ok(whole.clone()),
            _ => self.apply("Fn::Join", json!(["", parts]), at),
        }
    }
}
