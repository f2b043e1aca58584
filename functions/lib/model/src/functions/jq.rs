//! `Fn::Jq`, with only those parts of jq that must end, and that see nothing but their input.

use jaq_core::data::JustLut;
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::Val;
use serde_json::Value;

use super::{Outcome, arguments, fits, plain};
use crate::value::from_users_json;

const DEFINITIONS: &str = "abs add all any arrays booleans del empty error false first from_entries \
    in inside isarray isboolean isempty isnumber isobject isstring iterables join keys last map map_values max max_by min min_by not \
    null nulls numbers objects scalars select split strings tonumber tostring totype true type unique unique_by values with_entries to_entries";
const UNBOUNDED: [&str; 6] = ["def", "reduce", "foreach", "range", "halt", "label"];
const LONGEST_SCRIPT: usize = 512;
/// Each of these can double what is held.
const MOST_COMBINERS: usize = 8;

fn is_bounded(script: &str) -> bool {
    let mut words = script.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
    let combiners: usize =
        [",", "+", "\\(", "$", "..", "json"].iter().map(|sign| script.matches(sign).count()).sum();
    script.len() <= LONGEST_SCRIPT
        && combiners <= MOST_COMBINERS
        && !script.contains('*')
        && !words.any(|word| UNBOUNDED.contains(&word))
}

pub fn jq(value: &Value) -> Outcome {
    let [method, script, input] = arguments(value, "First or All, script, JSON")?;
    let (method, script) = (plain(method), plain(script));
    if !matches!(method.as_str(), "First" | "All") {
        return Err("takes First or All as its method".into());
    }
    if !is_bounded(&script) {
        return Err(format!(
            "takes a script of at most {LONGEST_SCRIPT} characters that picks from its input, with no loops, definitions or `*`"
        ));
    }
    let input = if input.is_string() { plain(input) } else { input.to_string() };
    let input = jaq_json::read::parse_single(input.as_bytes()).map_err(|_| "needs JSON")?;

    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let definitions = definitions
        .filter(|definition| DEFINITIONS.split_whitespace().any(|name| name == definition.name));
    // `split` with two arguments takes a regular expression.
    let definitions =
        definitions.filter(|definition| definition.args.len() < 2 || definition.name != "split");
    let natives = jaq_core::funs().chain(jaq_std::base_funs()).chain(jaq_json::funs());
    let arena = Arena::default();
    let modules = Loader::new(definitions).load(&arena, File { code: &script, path: () });
    let filter = Compiler::default()
        .with_funs(natives)
        .compile(modules.map_err(|_| "cannot parse its script; try the script with jq")?);
    let filter = filter.map_err(|_| "lacks a filter that its script calls; keep to plain ones such as select, map, keys and join")?;

    let (mut results, mut length) = (Vec::new(), 0);
    for result in filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), input)) {
        let text = result
            .map_err(|_| "failed on its input; try the script with jq on the same JSON")?
            .to_string();
        length += text.len();
        fits(length)?;
        let result = from_users_json(&text).ok_or("gave something that is not JSON")?;
        if method == "First" {
            return Ok(result);
        }
        results.push(result);
    }
    Ok(if method == "First" { Value::Null } else { results.into() })
}
