//! `Fn::Jq`, with only those parts of jq that pick from their input.
//!
//! jaq parses the script, but cannot be stopped once it runs one. So it is run here, where every
//! step and every value that is made is paid for from the call's meter.

mod filters;
mod values;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern, Term};
use jaq_core::path::{Opt, Part};
use serde_json::{Value, json};

use self::values::{at, combine, is_true, slice};
use super::{Meter, Outcome, arguments, fits, from_number, integer, plain, weight};
use crate::value::{from_users_json, text};

const LONGEST_SCRIPT: usize = 512;
const STEP: usize = 32;
/// A script may do this much, and `GROWTH` times its input's weight more.
const LEAST_ALLOWANCE: usize = 256 * 1024;
const GROWTH: usize = 128;

type Filter<'s> = Term<&'s str>;
type Step<T = ()> = Result<T, Stop>;

enum Stop {
    /// An error of jq's, which `?` and `//` pass over.
    Failed,
    Refused(String),
}

fn unsupported() -> Stop {
    Stop::Refused(
        "takes a script that picks from its input, with no loops, definitions or assignments"
            .into(),
    )
}

fn forgiven(ended: Step) -> Step {
    if matches!(ended, Err(Stop::Failed)) { Ok(()) } else { ended }
}

pub fn jq(value: &Value, meter: &mut Meter) -> Outcome {
    let [method, script, input] = arguments(value, "First or All, script, JSON")?;
    let (method, script) = (plain(method), plain(script));
    if !matches!(method.as_str(), "First" | "All") {
        return Err("takes First or All as its method".into());
    }
    if script.len() > LONGEST_SCRIPT {
        return Err(format!("takes a script of at most {LONGEST_SCRIPT} characters"));
    }
    meter.spend(script.len() * STEP)?;
    let filter: Filter = jaq_core::load::parse(script.as_str(), |parser| parser.term())
        .ok_or("cannot parse its script; try the script with jq")?;
    let input = text(input);
    meter.spend_on_json(&input)?;
    let input: Value = serde_json::from_str(&input).map_err(|_| "needs JSON")?;
    meter.allow_only(LEAST_ALLOWANCE + GROWTH * weight(&input));

    let mut results = Vec::new();
    let ended = Run { meter, variables: Vec::new() }.run(&filter, &input, &mut results);
    let result: Value = match ended {
        Err(Stop::Refused(problem)) => return Err(problem),
        Err(Stop::Failed) if method == "All" || results.is_empty() => {
            return Err("failed on its input; try the script with jq on the same JSON".into());
        }
        _ if method == "First" => results.into_iter().next().unwrap_or_default(),
        _ => results.into(),
    };
    let written = result.to_string();
    fits(written.len())?;
    from_users_json(&written).ok_or_else(|| "gave something that is not JSON".into())
}

struct Run<'m> {
    meter: &'m mut Meter,
    variables: Vec<(String, Value)>,
}

impl Run<'_> {
    fn spend(&mut self, work: usize) -> Step {
        self.meter.spend(work).map_err(Stop::Refused)
    }

    fn give(&mut self, value: Value, out: &mut Vec<Value>) -> Step {
        self.spend(weight(&value))?;
        out.push(value);
        Ok(())
    }

    fn all(&mut self, filter: &Filter, input: &Value) -> Step<Vec<Value>> {
        let mut results = Vec::new();
        self.run(filter, input, &mut results)?;
        Ok(results)
    }

    /// Hands on each result, including those that come before an error.
    fn each(
        &mut self,
        filter: &Filter,
        input: &Value,
        mut next: impl FnMut(&mut Self, Value) -> Step,
    ) -> Step {
        let mut results = Vec::new();
        let ended = self.run(filter, input, &mut results);
        if !matches!(ended, Err(Stop::Refused(_))) {
            for result in results {
                next(self, result)?;
            }
        }
        ended
    }

    fn run(&mut self, filter: &Filter, input: &Value, out: &mut Vec<Value>) -> Step {
        self.spend(STEP)?;
        match filter {
            Term::Id => self.give(input.clone(), out),
            Term::Num(digits) => {
                self.give(from_number(digits.parse().map_err(|_| Stop::Failed)?), out)
            }
            Term::Str(None, parts) => self.interpolate(parts, input, out),
            Term::Arr(None) => self.give(json!([]), out),
            Term::Arr(Some(items)) => {
                let items = self.all(items, input)?;
                out.push(items.into());
                Ok(())
            }
            Term::Obj(entries) => self.object(entries, input, out),
            Term::Neg(inner) => self.each(inner, input, |run, value| {
                run.give(from_number(-value.as_f64().ok_or(Stop::Failed)?), out)
            }),
            Term::BinOp(left, sign, right) => self.binary(left, sign, right, input, out),
            Term::TryCatch(inner, None) => forgiven(self.run(inner, input, out)),
            Term::IfThenElse(branches, otherwise) => {
                self.choose(branches, otherwise.as_deref(), input, out)
            }
            Term::Call(name, given) => self.call(name, given, input, out),
            Term::Var(name) => {
                let bound = self.variables.iter().rfind(|(own, _)| own.as_str() == *name);
                let value = bound.ok_or(Stop::Failed)?.1.clone();
                self.give(value, out)
            }
            // The input is not copied just to be looked into.
            Term::Path(head, path) if matches!(**head, Term::Id) => {
                self.follow(input, &path.0, input, out)
            }
            Term::Path(head, path) => {
                self.each(head, input, |run, value| run.follow(&value, &path.0, input, out))
            }
            _ => Err(unsupported()),
        }
    }

    fn binary(
        &mut self,
        left: &Filter,
        sign: &BinaryOp<&str>,
        right: &Filter,
        input: &Value,
        out: &mut Vec<Value>,
    ) -> Step {
        match sign {
            BinaryOp::Pipe(None) => {
                self.each(left, input, |run, value| run.run(right, &value, out))
            }
            BinaryOp::Pipe(Some(Pattern::Var(name))) => self.each(left, input, |run, value| {
                run.variables.push(((*name).to_owned(), value));
                let ended = run.run(right, input, out);
                run.variables.pop();
                ended
            }),
            BinaryOp::Comma => {
                self.run(left, input, out)?;
                self.run(right, input, out)
            }
            BinaryOp::Alt => {
                let mut found = Vec::new();
                forgiven(self.run(left, input, &mut found))?;
                found.retain(is_true);
                if found.is_empty() {
                    return self.run(right, input, out);
                }
                out.append(&mut found);
                Ok(())
            }
            BinaryOp::And | BinaryOp::Or => self.each(left, input, |run, one| {
                if is_true(&one) == matches!(sign, BinaryOp::Or) {
                    return run.give(is_true(&one).into(), out);
                }
                run.each(right, input, |run, other| run.give(is_true(&other).into(), out))
            }),
            BinaryOp::Math(_) | BinaryOp::Cmp(_) => self.each(right, input, |run, other| {
                run.each(left, input, |run, one| {
                    run.spend(weight(&other))?;
                    run.give(combine(one, sign, &other).ok_or(Stop::Failed)?, out)
                })
            }),
            _ => Err(unsupported()),
        }
    }

    fn choose(
        &mut self,
        branches: &[(Filter, Filter)],
        otherwise: Option<&Filter>,
        input: &Value,
        out: &mut Vec<Value>,
    ) -> Step {
        let Some(((condition, then), rest)) = branches.split_first() else {
            return self.run(otherwise.unwrap_or(&Term::Id), input, out);
        };
        self.each(condition, input, |run, truth| match is_true(&truth) {
            true => run.run(then, input, out),
            false => run.choose(rest, otherwise, input, out),
        })
    }

    fn interpolate(
        &mut self,
        parts: &[StrPart<&str, Filter>],
        input: &Value,
        out: &mut Vec<Value>,
    ) -> Step {
        let mut texts = vec![String::new()];
        for part in parts {
            let ends: Vec<String> = match part {
                StrPart::Str(written) => vec![(*written).to_owned()],
                StrPart::Char(escaped) => vec![escaped.to_string()],
                StrPart::Term(inner) => self.all(inner, input)?.iter().map(text).collect(),
            };
            for start in std::mem::take(&mut texts) {
                for end in &ends {
                    self.spend(STEP + start.len() + end.len())?;
                    texts.push(format!("{start}{end}"));
                }
            }
        }
        out.extend(texts.into_iter().map(Value::from));
        Ok(())
    }

    fn object(
        &mut self,
        entries: &[(Filter, Option<Filter>)],
        input: &Value,
        out: &mut Vec<Value>,
    ) -> Step {
        let mut maps = Vec::new();
        self.give(json!({}), &mut maps)?;
        for (key, value) in entries {
            let mut longer = Vec::new();
            self.each(key, input, |run, name| {
                let (name, values) = match (key, value) {
                    (Term::Var(variable), None) => (json!(variable.strip_prefix('$')), vec![name]),
                    (_, Some(value)) => (name, run.all(value, input)?),
                    (_, None) => {
                        let value = at(input, &name).ok_or(Stop::Failed)?.clone();
                        (name, vec![value])
                    }
                };
                run.spend(values.iter().map(weight).sum())?;
                let name = name.as_str().ok_or(Stop::Failed)?;
                for value in &values {
                    for map in &maps {
                        let mut map = map.clone();
                        map[name] = value.clone();
                        run.give(map, &mut longer)?;
                    }
                }
                Ok(())
            })?;
            maps = longer;
        }
        out.append(&mut maps);
        Ok(())
    }

    fn members<'v>(&mut self, value: &'v Value) -> Step<Vec<&'v Value>> {
        let members: Vec<&Value> = match value {
            Value::Array(items) => items.iter().collect(),
            Value::Object(map) => map.values().collect(),
            _ => return Err(Stop::Failed),
        };
        self.spend(members.len() * STEP)?;
        Ok(members)
    }

    fn bound(&mut self, filter: Option<&Filter>, input: &Value) -> Step<Option<i64>> {
        let Some(filter) = filter else { return Ok(None) };
        Ok(self.all(filter, input)?.first().and_then(integer))
    }

    /// Takes a path from `value`. Its keys are worked out from `input`.
    fn follow(
        &mut self,
        value: &Value,
        parts: &[(Part<Filter>, Opt)],
        input: &Value,
        out: &mut Vec<Value>,
    ) -> Step {
        let Some(((part, need), rest)) = parts.split_first() else {
            return self.give(value.clone(), out);
        };
        let unfit = || if matches!(need, Opt::Optional) { Ok(()) } else { Err(Stop::Failed) };
        match part {
            Part::Index(key) => self.each(key, input, |run, key| match at(value, &key) {
                Some(inner) => run.follow(inner, rest, input, out),
                None => unfit(),
            }),
            Part::Range(None, None) if !value.is_array() && !value.is_object() => unfit(),
            Part::Range(None, None) => {
                let members = self.members(value)?;
                members.into_iter().try_for_each(|inner| self.follow(inner, rest, input, out))
            }
            Part::Range(start, end) => {
                let start = self.bound(start.as_ref(), input)?;
                let end = self.bound(end.as_ref(), input)?;
                self.spend(weight(value))?;
                match slice(value, start, end) {
                    Some(inner) => self.follow(&inner, rest, input, out),
                    None => unfit(),
                }
            }
        }
    }
}
