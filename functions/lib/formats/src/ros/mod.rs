//! Alibaba Cloud's ROS templates, for ACK clusters and the networks that they stand in.

mod clusters;
mod data;
mod evaluator;
mod facts;
mod hints;
mod json_schema;
mod names;
mod parameters;
mod passwords;
mod patterns;
mod properties;
mod resources;

use std::collections::{BTreeMap, BTreeSet};

use stackdrop_engine::reader::{Input, ReadError};
use stackdrop_model::graph::{Belonging, Pins, Source};
use stackdrop_model::{Blueprint, Catalog, StackName};

use self::evaluator::Evaluator;
use self::facts::Facts;
pub use self::json_schema::json_schema;
use self::names::{Names, Nodes};
use self::patterns::Patterns;
use self::resources::Builder;
use crate::Formats;
use crate::field::{Field, Report, secret_name};
use crate::stack_file::NO_RESOURCES;
use crate::yaml::{Content, Node};

/// A template, and what the Settings document says for it.
pub struct Template<'a> {
    pub document: Field<'a>,
    pub region: Field<'a>,
    pub parameters: Field<'a>,
}

/// The name, among the stack's secrets, under which `apply` keeps a parameter's value.
pub fn parameter_secret(parameter: &str) -> String {
    format!("parameters/{}", StackName::from(parameter).escaped())
}

fn nodes<'a>(section: &Field<'a>) -> Nodes<'a> {
    section.entries().into_iter().filter_map(|(name, field)| Some((name, field.node()?))).collect()
}

/// A mapping by its two keys, since a node finds a key only by going through them all.
fn mapping(node: &Node) -> BTreeMap<&str, Nodes<'_>> {
    fn by_key(node: &Node) -> Nodes<'_> {
        let Content::Map(entries) = &node.content else { return Nodes::new() };
        entries.iter().map(|entry| (&*entry.key, &entry.value)).collect()
    }
    by_key(node).into_iter().map(|(key, row)| (key, by_key(row))).collect()
}

fn local<'a>(declared: &Field<'a>) -> Option<&'a Node> {
    let sort = declared.get("Type");
    if let Some(other) = sort.peek().filter(|sort| !matches!(*sort, "Macro" | "Eval")) {
        sort.refuse(format!(
            "stackdrop does not support {other}; a local may be a Macro or an Eval"
        ));
        return None;
    }
    let [value, ..] = declared.fields(["Value", "Type", "Description"]);
    value.required().node()
}

fn check_rule(evaluator: &mut Evaluator, rule: &Field) {
    let [condition, assertions] = rule.fields(["RuleCondition", "Assertions"]);
    let applies = condition.node().map_or(Some(true), |node| evaluator.truth(node));
    for assertion in assertions.required().items().iter().filter(|_| applies != Some(false)) {
        let [assert, description] = assertion.fields(["Assert", "AssertDescription"]);
        if assert.required().node().and_then(|node| evaluator.truth(node)) == Some(false)
            && applies.is_some()
        {
            let description = description.peek().or(description.get("en").peek());
            assertion.refuse(description.unwrap_or("the parameters' values break this rule"));
        }
    }
}

impl Template<'_> {
    /// Reports every error that needs no cloud. A template with no Settings is checked as far as it can be.
    pub fn check(&self, catalog: &Catalog, report: &Report) {
        let (stack, source, pins) = (StackName::from("stack"), Source::default(), Pins::new());
        let is_bare = !self.region.is_present() && !self.parameters.is_present();
        self.build(catalog, &mut Facts::new(&stack, &source, &pins, report), is_bare);
    }

    /// `None` when `report` holds errors.
    pub async fn read(
        &self,
        formats: &Formats,
        input: &Input<'_>,
        report: &Report,
    ) -> Result<Option<Blueprint>, ReadError> {
        let mut facts = Facts::new(input.stack, input.source, input.pins, report);
        loop {
            let mut blueprint = self.build(&formats.catalog, &mut facts, false);
            if !report.is_clean() {
                return Ok(None);
            }
            if !facts.answer(formats).await? {
                blueprint.pins = facts.pins;
                blueprint.belongings = self.belongings(input.stack, &formats.lookup.home().region);
                return Ok(Some(blueprint));
            }
        }
    }

    /// The secrets in which `apply` keeps parameters' values.
    fn belongings(&self, stack: &StackName, home: &str) -> Vec<Belonging> {
        let kept = self.parameters.entries().into_iter().filter_map(|(name, value)| {
            Some(parameter_secret(name))
                .filter(|short| value.peek().and_then(secret_name) == Some(short))
        });
        kept.map(|short| Belonging {
            physical_id: stack.secret(&short),
            id: short.into(),
            kind: "secretsmanager/Secret".into(),
            region: home.into(),
        })
        .collect()
    }

    fn region(&self, facts: &mut Facts, is_bare: bool) -> Option<String> {
        if !self.region.is_present() && !is_bare {
            self.document.refuse("a template needs a region; give it with `--region`, or as spec.region in a Settings document");
        }
        let is_region = |text: &str| {
            text.contains('-')
                && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        };
        let region = self.region.matching("a region such as cn-hangzhou", is_region)?;
        // This tries the key too, before anything is made.
        facts.zones(&region, region.at);
        Some(region.value)
    }

    fn build(&self, catalog: &Catalog, facts: &mut Facts, is_bare: bool) -> Blueprint {
        let report = self.document.report;
        let [version, mappings, conditions, locals, rules, resources, outputs, ..] =
            self.document.fields([
                "ROSTemplateFormatVersion",
                "Mappings",
                "Conditions",
                "Locals",
                "Rules",
                "Resources",
                "Outputs",
                "Parameters",
                "Description",
                "Metadata",
            ]);
        version.required().one_of(&[("2015-09-01", ())]);
        let declared = resources.entries();
        let patterns = Patterns::default();
        let names = Names {
            region: self.region(facts, is_bare),
            parameters: self.parameter_values(facts, &patterns, is_bare),
            patterns,
            mappings: nodes(&mappings)
                .into_iter()
                .map(|(name, node)| (name, mapping(node)))
                .collect(),
            conditions: nodes(&conditions),
            locals: locals
                .entries()
                .into_iter()
                .map(|(name, field)| (name, local(&field)))
                .collect(),
            resources: declared.iter().cloned().collect(),
            types: declared.iter().map(|(name, field)| (*name, field.get("Type").peek())).collect(),
            ..Names::default()
        };
        for (_, field) in declared.iter().filter(|(name, _)| {
            names.parameters.contains_key(*name) || names.locals.contains_key(name)
        }) {
            field.refuse("a parameter or a local has this name too; rename one of them");
        }
        let mut evaluator = Evaluator::new(names, facts, report);
        for (name, field) in conditions.entries() {
            evaluator.condition(name).map_err(|problem| field.refuse(problem)).ok();
        }
        for (name, rule) in rules.entries() {
            evaluator
                .within(format!("Rules.{name}"), |evaluator| check_rule(evaluator, &rule))
                .ok();
        }
        let documents = [self.document.node(), self.parameters.node()];
        let mut builder = Builder {
            evaluator,
            catalog,
            documents,
            blueprint: Blueprint::default(),
            partial: BTreeSet::new(),
            is_full: false,
        };
        declared.iter().for_each(|(name, field)| builder.add_declared(name, field, is_bare));
        let outputs = outputs.entries();
        outputs.iter().for_each(|(name, field)| builder.add_output(name, field));
        builder.check_passwords(&outputs);
        builder.complete_clusters(if self.region.is_present() { &self.region } else { &resources });
        builder.check_graph();
        if builder.blueprint.graph.resources.is_empty()
            && report.is_clean()
            && (!is_bare || declared.is_empty())
        {
            report.error(resources.at, NO_RESOURCES);
        }
        builder.blueprint
    }
}
