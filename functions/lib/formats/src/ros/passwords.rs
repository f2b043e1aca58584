//! Finds what a template uses as a password, whether or not it says NoEcho.

use std::collections::BTreeSet;

use serde_json::Value;

use super::evaluator::{as_call, items};
use super::resources::Builder;
use super::{Template, nodes};
use crate::field::Field;
use crate::yaml::{Content, Entry, Node};

/// Alibaba Cloud takes no shorter password, and a shorter text turns up by chance.
const SHORTEST: usize = 8;

fn entries(node: &Node) -> &[Entry] {
    if let Content::Map(entries) = &node.content { entries } else { &[] }
}

fn children(node: &Node) -> impl Iterator<Item = &Node> {
    let items: &[Node] = if let Content::List(items) = &node.content { items } else { &[] };
    items.iter().chain(entries(node).iter().map(|entry| &entry.value))
}

fn text(node: &Node) -> &str {
    if let Content::Scalar(text) = &node.content { text } else { "" }
}

/// The names whose values an expression can give. What only chooses among them is left out.
fn sources(node: &Node, found: &mut Vec<String>) {
    let Some((function, argument)) = as_call(node) else {
        return children(node).for_each(|child| sources(child, found));
    };
    let passed: &[Node] = match (function.as_str(), items(&argument)) {
        ("Ref", [name]) => return found.push(text(name).to_owned()),
        ("Fn::Sub", all @ [written, variables @ ..]) => {
            let own = BTreeSet::from_iter(variables.iter().flat_map(entries).map(|own| &*own.key));
            let pieces = text(written).split("${").skip(1);
            let names = pieces.filter_map(|piece| Some(piece.split_once('}')?.0.trim()));
            found.extend(names.filter(|name| !own.contains(name)).map(str::to_owned));
            all
        }
        ("Fn::FindInMap", _) => &[],
        ("Fn::If" | "Fn::Select" | "Fn::GetJsonValue", [_, rest @ ..]) => rest,
        (_, all) => all,
    };
    passed.iter().for_each(|inner| sources(inner, found));
}

fn search(node: &Node, found: &mut Vec<String>) {
    if let Some(entry) = node.get("LoginPassword") {
        sources(&entry.value, found);
    }
    children(node).for_each(|child| search(child, found));
}

impl Template<'_> {
    /// The parameters and locals that a LoginPassword is taken from.
    pub(super) fn password_sources(&self) -> BTreeSet<String> {
        let [resources, locals] = ["Resources", "Locals"].map(|name| self.document.get(name));
        let (mut pending, mut found) = (Vec::new(), BTreeSet::new());
        for section in [resources.node(), locals.node()].into_iter().flatten() {
            search(section, &mut pending);
        }
        let locals = nodes(&locals);
        while let Some(name) = pending.pop() {
            let value = locals.get(name.as_str()).copied();
            if found.insert(name)
                && let Some(entry) = value.and_then(|local| local.get("Value"))
            {
                sources(&entry.value, &mut pending);
            }
        }
        found
    }
}

impl Builder<'_, '_> {
    /// A password that is written out, or is inside JSON, is plain text until it reaches its
    /// property. So the same text can go elsewhere unmarked, and is looked for here.
    pub fn check_passwords(&self, outputs: &[(&str, Field)]) {
        let passwords = self.evaluator.facts.passwords.iter();
        let passwords = Vec::from_iter(passwords.filter(|password| password.len() >= SHORTEST));
        if passwords.is_empty() {
            return;
        }
        let shows = |text: &str| passwords.iter().any(|password| text.contains(password.as_str()));
        let problem = "holds the text of a LoginPassword, and would be stored and shown; take it out, or make the password a parameter of its own";
        let graph = &self.blueprint.graph;
        for (id, resource) in &graph.resources {
            for (name, _) in resource.fields.iter().filter(|(_, value)| has_text(value, &shows)) {
                self.blame(id, name, &format!("its {name} {problem}"));
            }
        }
        for (name, field) in outputs {
            if graph.outputs.get(*name).is_some_and(|value| has_text(value, &shows)) {
                field.refuse(format!("it {problem}"));
            }
        }
    }
}

/// Looks at keys, and inside expressions, too.
fn has_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| has_text(item, test)),
        Value::Object(map) => map.iter().any(|(key, inner)| test(key) || has_text(inner, test)),
        _ => false,
    }
}
