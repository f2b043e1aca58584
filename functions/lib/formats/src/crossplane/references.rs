//! `Ref`, `Refs` and `Selector`: finding the resources that a field stands for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stackdrop_engine::reader::Offer;
use stackdrop_model::graph::Loan;
use stackdrop_model::manifest::Reference;
use stackdrop_model::names::fingerprint;
use stackdrop_model::value::{UNKNOWN, output};
use stackdrop_model::{Claim, ResourceId, StackName, Tags};

use super::builder::Builder;
use super::header::{Header, id_of, texts};
use crate::field::Field;

const MOST_LISTED: usize = 10;

/// A resource that can be referred to: this file's, or one of a stack that it uses.
pub struct Target<'a> {
    id: ResourceId,
    labels: Tags,
    external: Option<String>,
    lent: Option<&'a (StackName, Offer)>,
}

/// A kind, what the cloud calls a resource of it, and its region if it has one.
type CloudName = (&'static str, String, Option<String>);

/// Targets by the start of their ids, which holds their kind and namespace.
#[derive(Default)]
pub struct Index<'a> {
    targets: Vec<Target<'a>>,
    by_id: BTreeMap<ResourceId, Vec<usize>>,
    by_scope: BTreeMap<String, Vec<usize>>,
    by_label: BTreeMap<(String, String, String), Vec<usize>>,
    /// This file's resources.
    by_cloud_name: BTreeMap<CloudName, Vec<ResourceId>>,
}

fn scope_of(id: &ResourceId) -> String {
    id.as_str().rsplit_once('/').map(|(scope, _)| format!("{scope}/")).unwrap_or_default()
}

impl<'a> Index<'a> {
    pub fn new(headers: &[Header], offers: &'a [(StackName, Offer)]) -> Self {
        let (mut index, mut seen) = (Self::default(), BTreeSet::new());
        for header in headers {
            index.add(Target {
                id: header.id.clone(),
                labels: header.labels.clone(),
                external: header.external.clone(),
                lent: None,
            });
            let external =
                if let Claim::Id(id) = &header.handling.claim { Some(id.as_str()) } else { None };
            let names = [
                header.cloud_name().map(|(_, name)| name),
                external,
                header.for_provider.get("name").peek(),
            ];
            let region =
                header.for_provider.get("region").peek().filter(|_| !header.form.is_global());
            for name in BTreeSet::from_iter(names.into_iter().flatten()) {
                let name = name.trim_start_matches("alias/").to_owned();
                let key = (header.form.kind, name, region.map(str::to_owned));
                // Two manifests with one external id are one resource, and either will do.
                if seen.insert((key.clone(), external.unwrap_or(header.id.as_str()))) {
                    index.by_cloud_name.entry(key).or_default().push(header.id.clone());
                }
            }
        }
        for lent @ (_, offer) in offers {
            // A management service's resources have plain ids, which serve as their names.
            let Offer { record, labels } = offer;
            let is_manifest =
                record.id.as_str().starts_with(id_of(&record.kind, None, "").as_str());
            let id = if is_manifest {
                record.id.clone()
            } else {
                id_of(&record.kind, None, record.id.as_str())
            };
            index.add(Target { id, labels: labels.clone(), external: None, lent: Some(lent) });
        }
        index
    }

    fn add(&mut self, target: Target<'a>) {
        let (number, scope) = (self.targets.len(), scope_of(&target.id));
        for (key, value) in &target.labels {
            self.by_label
                .entry((scope.clone(), key.clone(), value.clone()))
                .or_default()
                .push(number);
        }
        self.by_scope.entry(scope).or_default().push(number);
        self.by_id.entry(target.id.clone()).or_default().push(number);
        self.targets.push(target);
    }

    /// The resource of this file that a value written out in full names. If several have that
    /// name, `field` is refused.
    pub fn named(
        &self,
        field: &Field,
        kind: &'static str,
        name: &str,
        region: &str,
    ) -> Option<&ResourceId> {
        let mut found = [Some(region.to_owned()), None]
            .into_iter()
            .filter_map(|region| self.by_cloud_name.get(&(kind, name.to_owned(), region)))
            .flatten();
        let first = found.next()?;
        if let Some(second) = found.next() {
            field.refuse(format!(
                "it is ambiguous: {first} and {second} are both called {name}. Use a Ref"
            ));
        }
        Some(first)
    }

    pub fn external_of(&self, id: &ResourceId) -> Option<String> {
        self.targets[*self.by_id.get(id)?.first()?].external.clone()
    }

    fn matching(&self, scope: &str, labels: &Tags) -> Vec<usize> {
        let having = |(key, value): (&String, &String)| {
            self.by_label.get(&(scope.to_owned(), key.clone(), value.clone()))
        };
        let fewest = labels.iter().map(having).min_by_key(|found| found.map_or(0, Vec::len));
        let candidates = fewest.unwrap_or(self.by_scope.get(scope)).into_iter().flatten().copied();
        candidates
            .filter(|&number| {
                labels
                    .iter()
                    .all(|(key, value)| self.targets[number].labels.get(key) == Some(value))
            })
            .collect()
    }

    fn name(&self, number: usize) -> String {
        let Target { id, lent, .. } = &self.targets[number];
        let name = id.as_str().rsplit('/').next().unwrap_or_default();
        lent.map_or_else(|| name.to_owned(), |(stack, _)| format!("{name} (in the stack {stack})"))
    }

    /// The targets to which `name` gives these names.
    fn by_names(&self, scope: &str, names: &BTreeSet<&str>) -> Vec<usize> {
        let id = |name: &&str| {
            let own = name.split(" (in the stack ").next().unwrap_or_default();
            ResourceId::from(format!("{scope}{own}"))
        };
        let found = names.iter().filter_map(|name| self.by_id.get(&id(name))).flatten().copied();
        let found = found.filter(|&number| names.contains(self.name(number).as_str()));
        BTreeSet::from_iter(found).into_iter().collect()
    }

    fn list(&self, numbers: &[usize]) -> String {
        let mut names: Vec<_> =
            numbers.iter().take(MOST_LISTED).map(|&number| self.name(number)).collect();
        names.extend(
            (numbers.len() > MOST_LISTED)
                .then(|| format!("and {} more", numbers.len() - MOST_LISTED)),
        );
        names.join(", ")
    }

    fn candidates(&self, kind: &str, scope: &str) -> String {
        match self.by_scope.get(scope) {
            Some(numbers) => format!("The candidates are {}", self.list(numbers)),
            None => format!(
                "There is no {kind} to choose from. Add one, write the value itself, or name its stack in the Settings' `uses`"
            ),
        }
    }
}

/// A `Ref`'s or a `Selector`'s `policy`.
#[derive(Clone, Copy)]
pub struct Policy {
    pub always: bool,
    optional: bool,
}

impl Policy {
    pub fn of(field: &Field) -> Self {
        let [resolve, resolution] = field.get("policy").fields(["resolve", "resolution"]);
        let is = |field: &Field, words| {
            field.is_set() && field.one_of(words).is_some_and(|chosen| chosen.value)
        };
        Self {
            always: is(&resolve, &[("IfNotPresent", false), ("Always", true)]),
            optional: is(&resolution, &[("Required", false), ("Optional", true)]),
        }
    }
}

impl Builder<'_> {
    fn scope(header: &Header, kind: &str, namespace: &Field) -> String {
        let written = namespace.is_set().then(|| namespace.verbatim()).flatten();
        if header.namespace.is_none() && written.is_some() {
            namespace.refuse("only a namespaced kind refers to a namespace");
        }
        id_of(
            kind,
            header.namespace.as_deref().map(|own| written.as_deref().map_or(own, String::as_str)),
            "",
        )
        .to_string()
    }

    /// Stands in for a reference that has been refused, or that cannot be judged here.
    fn unresolved(&self, field: &Field, problem: Option<String>) -> Vec<Value> {
        problem.into_iter().for_each(|problem| field.refuse(problem));
        vec![UNKNOWN.into()]
    }

    /// The values of a `Ref` or of `Refs`. One optional target that is missing empties them all.
    pub fn follow(
        &mut self,
        header: &Header,
        refs: &Field,
        (_, kind, name): Reference,
    ) -> Vec<Value> {
        let mut values = Vec::new();
        for item in refs.items() {
            let [target, namespace, _] = item.fields(["name", "namespace", "policy"]);
            let (scope, policy) = (Self::scope(header, kind, &namespace), Policy::of(&item));
            let Some(written) = target.clone().required().verbatim() else {
                return self.unresolved(&item, None);
            };
            let found = self
                .index
                .by_id
                .get(&format!("{scope}{}", written.value).into())
                .cloned()
                .unwrap_or_default();
            match found[..] {
                // This file's own comes first, and hides another stack's.
                [only, ..] if found.len() == 1 || self.index.targets[only].lent.is_none() => {
                    values.push(self.value_of(&target, only, name))
                }
                [] if self.context.offers.is_none() => {
                    values.extend(self.unresolved(&target, None))
                }
                [] if policy.optional => return Vec::new(),
                [] => {
                    let problem = format!(
                        "there is no {kind} named {}. {}",
                        written.value,
                        self.index.candidates(kind, &scope)
                    );
                    values.extend(self.unresolved(&target, Some(problem)));
                }
                _ => values.extend(self.unresolved(
                    &target,
                    Some(format!("it is ambiguous: {}", self.index.list(&found))),
                )),
            }
        }
        values
    }

    /// The values of a `Selector`. As in Crossplane, what it once chose it keeps, unless its policy
    /// says `Always`. The whole file counts as one controller.
    pub fn select(
        &mut self,
        header: &Header,
        selector: &Field,
        (_, kind, name): Reference,
        many: bool,
    ) -> Vec<Value> {
        let [labels, controller, namespace, _] =
            selector.fields(["matchLabels", "matchControllerRef", "namespace", "policy"]);
        let (scope, policy, labels) =
            (Self::scope(header, kind, &namespace), Policy::of(selector), texts(&labels));
        let mut found = self.index.matching(&scope, &labels);
        if controller.is_set() && controller.boolean() == Some(true) {
            found.retain(|&number| self.index.targets[number].lent.is_none());
        }
        let pin = format!("{} {} {}", header.id, selector.path, fingerprint(&labels, 8));
        if let Some(pinned) =
            self.context.pins.and_then(|pins| pins.get(&pin)).filter(|_| !policy.always)
        {
            // As in Crossplane, a choice outlasts the labels that it was made by.
            let names = BTreeSet::from_iter(pinned.lines());
            let is_chosen = |number: &usize| names.contains(self.index.name(*number).as_str());
            let (mut chosen, others): (Vec<_>, Vec<_>) = found.iter().copied().partition(is_chosen);
            if chosen.len() < names.len() {
                chosen = self.index.by_names(&scope, &names);
            }
            if !chosen.is_empty() && !others.is_empty() {
                let (id, path, others) = (&header.id, &selector.path, self.index.list(&others));
                self.blueprint.notes.push(format!("{id}: {path} keeps what it first chose, and not {others}. `policy: {{resolve: Always}}` chooses again"));
            }
            if !chosen.is_empty() {
                found = chosen;
            }
        }
        if found.is_empty() && self.context.offers.is_some() && !policy.optional {
            let problem = format!("it matches no {kind}. {}", self.index.candidates(kind, &scope));
            return self.unresolved(selector, Some(problem));
        }
        if found.is_empty() && self.context.offers.is_none() {
            return self.unresolved(selector, None);
        }
        if found.len() > 1 && !many {
            let problem = format!(
                "it is ambiguous: it matches {}. Add a label, or use a Ref",
                self.index.list(&found)
            );
            return self.unresolved(selector, self.context.pins.map(|_| problem));
        }
        self.blueprint.pins.insert(
            pin,
            Vec::from_iter(found.iter().map(|&number| self.index.name(number))).join("\n"),
        );
        found.into_iter().map(|number| self.value_of(selector, number, name)).collect()
    }

    /// An edge to a resource of this file, or the present value of another stack's.
    fn value_of(&mut self, field: &Field, number: usize, name: &str) -> Value {
        self.references += 1;
        let target = &self.index.targets[number];
        let Some((stack, Offer { record, .. })) = target.lent else {
            return output(target.id.as_str(), name);
        };
        self.blueprint.borrowed.entry(stack.clone()).or_default().insert(record.key.clone());
        self.blueprint.loans.extend(record.output(name).map(|value| Loan {
            stack: stack.clone(),
            key: record.key.clone(),
            output: name.to_owned(),
            value,
        }));
        record.output(name).map_or_else(
            || {
                self.unresolved(field, Some(format!("{} has no {name}", record.describe())))
                    .remove(0)
            },
            Value::from,
        )
    }
}
