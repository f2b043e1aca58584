//! Lists the risky grants of one deployment.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use serde_json::Value;

use super::outcome::Outcome;
use super::{Access, ManagedPolicies, is_managed};
use crate::plan::Deployment;
use crate::planner::Planner;
use crate::policy::{self, Statement};
use crate::value::{all_at, references, text, to_json, with_unknowns};
use crate::written::Addresses;
use crate::{
    Diagnostic, Fields, Record, RecordKey, Resource, ResourceId, Schema, Sighting, StackName, Verb,
    diff,
};

/// RDS listens on no lower port.
const LOWEST_DATABASE_PORT: i64 = 1150;
/// A group, its template, that one's profile, and its role.
const LONGEST_CHAIN: usize = 4;

/// What an approval is of. It holds no resource's id, so that a rename keeps it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Grant {
    holder: String,
    /// The holder's parent: the role that gets a policy, or the bucket that is opened.
    target: String,
    about: String,
}

/// A grant of one resource: what it is about, and the words that follow the resource's id.
type Finding = (String, String);

/// What a field names.
enum Named<'a> {
    /// A resource that the stack makes.
    Own(&'a ResourceId),
    /// Anything else, with what tells it apart and what to call it.
    Foreign { identity: String, name: String },
}

pub(super) struct Judge<'a> {
    planner: &'a Planner<'a>,
    stack: &'a StackName,
    deployment: &'a Deployment,
    policies: &'a ManagedPolicies,
    addresses: Addresses,
    outcome: Outcome<'a>,
    /// The roles that have been given a power, by `lineage`.
    powerful: BTreeSet<String>,
    /// The firewall groups that let the internet in, likewise.
    open: BTreeSet<String>,
}

impl<'a> Judge<'a> {
    pub fn new(
        planner: &'a Planner,
        stack: &'a StackName,
        deployment: &'a Deployment,
        policies: &'a ManagedPolicies,
    ) -> Self {
        let Deployment { blueprint, bindings, .. } = deployment;
        let addresses = Addresses::new(planner.catalog, blueprint, bindings, planner.records);
        let (mut powerful, mut open) = (BTreeSet::new(), BTreeSet::new());
        let judge = Self {
            planner,
            stack,
            deployment,
            policies,
            addresses,
            outcome: Outcome::new(planner, deployment),
            powerful: BTreeSet::new(),
            open: BTreeSet::new(),
        };
        let declared =
            judge.guarded().map(|(_, resource, schema)| (judge.parent(resource, schema), resource));
        let left =
            judge.outcome.left_inside.iter().map(|(parent, child)| (judge.lineage(parent), child));
        for (parent, resource) in declared.chain(left) {
            for rule in judge.rules(&resource.kind) {
                // A policy that cannot be judged may give anything.
                if !judge.powers(rule, resource).is_ok_and(|powers| powers.is_empty()) {
                    powerful.insert(parent.clone());
                }
                if lets_everyone_in(rule, &resource.fields) {
                    open.insert(parent.clone());
                }
            }
        }
        Self { powerful, open, ..judge }
    }

    /// Each grant with its reason, and why any resource could not be judged.
    pub fn grants(&self) -> (BTreeMap<Grant, String>, Vec<Diagnostic>) {
        let (mut grants, mut errors) = (BTreeMap::new(), Vec::new());
        // What the stack made answers for its grants even while it is paused.
        let is_ours = |id, resource: &Resource| {
            let verbs = [Verb::Create, Verb::Update, Verb::Delete];
            verbs.into_iter().any(|verb| resource.handling.allows(verb))
                || self.record(id).is_some_and(|record| !record.adopted)
        };
        for (id, resource, schema) in
            self.guarded().filter(|(id, resource, _)| is_ours(*id, resource))
        {
            for rule in schema.access {
                match self.judge(rule, id, resource, schema) {
                    Ok(findings) => grants.extend(findings.into_iter().map(|(about, reason)| {
                        let (holder, target) = (self.lineage(id), self.parent(resource, schema));
                        (Grant { holder, target, about }, format!("{id} {reason}"))
                    })),
                    Err(problem) => errors.push(self.deployment.blueprint.blame(id, "", &problem)),
                }
            }
        }
        (grants, errors)
    }

    /// The records whose present version passes a role that needed approval, and that keep their versions.
    pub fn versions_that_pass_roles(&self) -> Vec<RecordKey> {
        let mut found = Vec::new();
        for (id, resource, schema) in self.guarded() {
            if schema.access.iter().any(|rule| matches!(rule, Access::KeepsVersions))
                && !self.passed_by(id, resource, LONGEST_CHAIN).is_empty()
            {
                found.extend(self.record(id).map(|record| record.key.clone()));
            }
        }
        found
    }

    fn guarded(&self) -> impl Iterator<Item = (&'a ResourceId, &Resource, &'a Schema)> {
        let catalog = self.planner.catalog;
        let resources = self.outcome.resources.iter();
        resources.filter_map(|(id, resource)| {
            Some((*id, resource.as_ref(), catalog.get(&resource.kind).ok()?))
        })
    }

    fn rules(&self, kind: &str) -> &'static [Access] {
        self.planner.catalog.get(kind).map_or(&[], |schema| schema.access)
    }

    fn judge(
        &self,
        rule: &Access,
        id: &ResourceId,
        resource: &Resource,
        schema: &Schema,
    ) -> Result<Vec<Finding>, String> {
        let account = &self.deployment.blueprint.account;
        let fields = || schema.canonical(with_unknowns(&resource.fields));
        let is_adopted = self.record(id).is_some_and(|record| record.adopted);
        let mut found = Vec::new();
        match *rule {
            Access::Identity if is_adopted => {
                let reason = "is taken over or edited, and the stack did not make it";
                found.push((to_json(&fields()?), reason.to_owned()));
            }
            Access::Trusts(field) => {
                let is_powerful = self.powerful.contains(&self.lineage(id));
                for statement in statements(&fields()?, field)? {
                    let mut trusted = statement.outsiders(account);
                    if trusted.is_empty() && is_powerful && statement.allows() {
                        trusted.push(format!(
                            "{}, and has risky permissions",
                            statement.0["Principal"]
                        ));
                    }
                    found.extend(
                        trusted.iter().map(|who| about(&statement, format!("trusts {who}"))),
                    );
                }
            }
            Access::Admits { field, control, must_allow } => {
                let fields = fields()?;
                let statements = statements(&fields, field)?;
                for statement in &statements {
                    let outsiders = statement.outsiders(account).into_iter();
                    found.extend(
                        outsiders.map(|who| about(statement, format!("gives access to {who}"))),
                    );
                }
                let document = diff::get(&fields, field);
                if !document.is_null()
                    && policy::locks_out(&statements, control, must_allow, account)
                {
                    let reason = format!("locks everyone out: nobody would have {control}");
                    found.push((text(document), reason));
                }
            }
            Access::Permits(_) | Access::Attaches { .. } => found = self.powers(rule, resource)?,
            Access::Edits(field) => {
                for (_, name) in self.foreign(&resource.fields, field) {
                    found.push((to_json(&fields()?), format!("edits {name}, {NOT_MADE}")));
                }
            }
            Access::Passes(field) => found = self.passed(id, resource, field, LONGEST_CHAIN),
            // What was adopted made its copy long ago.
            Access::Copies(field) if !is_adopted => {
                for (identity, name) in self.foreign(&resource.fields, field) {
                    found.push((identity, format!("copies the data of {name}, {NOT_MADE}")));
                }
            }
            Access::Public { flag, groups } if diff::get(&resource.fields, flag) == true => {
                found = self.exposed_through(&self.values(id, resource, groups));
            }
            // What stands behind another's group cannot be judged.
            Access::LetsIn { .. } if !is_adopted && lets_everyone_in(rule, &resource.fields) => {
                for (_, name) in self.foreign(&resource.fields, schema.parent.unwrap_or_default()) {
                    let reason = format!(
                        "lets the internet reach any public database in {name}, {NOT_MADE}"
                    );
                    found.push((to_json(&fields()?), reason));
                }
            }
            Access::Exposes(exposure) => {
                let fields = fields()?;
                found.extend(exposure(&fields).map(|reason| (to_json(&fields), reason.to_owned())));
            }
            Access::Identity
            | Access::Copies(_)
            | Access::Public { .. }
            | Access::LetsIn { .. }
            | Access::KeepsVersions => {}
        }
        Ok(found)
    }

    /// What a policy that a resource holds or attaches gives past the stack.
    fn powers(&self, rule: &Access, resource: &Resource) -> Result<Vec<Finding>, String> {
        let mut found = Vec::new();
        match *rule {
            Access::Permits(field) => {
                let schema = self.planner.catalog.get(&resource.kind)?;
                let fields = schema.canonical(with_unknowns(&resource.fields))?;
                for statement in statements(&fields, field)? {
                    let power = statement.power(self.stack);
                    found.extend(power.map(|power| about(&statement, format!("gives {power}"))));
                }
            }
            Access::Attaches { field, .. } => {
                for value in all_at(&resource.fields, field) {
                    found.extend(self.attached(value)?);
                }
            }
            _ => {}
        }
        Ok(found)
    }

    fn attached(&self, value: &Value) -> Result<Vec<Finding>, String> {
        Ok(match self.named(value) {
            Named::Own(id) => {
                let Some(policy) = self.outcome.resources.get(id) else { return Ok(Vec::new()) };
                let mut found = Vec::new();
                for rule in self.rules(&policy.kind) {
                    for (about, reason) in self.powers(rule, policy)? {
                        found.push((about, format!("attaches {id}, which {reason}")));
                    }
                }
                found
            }
            Named::Foreign { identity, name } if is_managed(&name) => {
                let powers = self.policies.get(&name).map(|text| policy::powers(text, self.stack));
                let reason = match powers {
                    Some(Ok(powers)) => {
                        powers.first().map(|power| format!("an admin policy: it gives {power}"))
                    }
                    _ => Some("which could not be read and so cannot be judged".to_owned()),
                };
                Vec::from_iter(
                    reason.map(|reason| (identity, format!("attaches {name}, {reason}"))),
                )
            }
            Named::Foreign { identity, name } => {
                vec![(identity, format!("attaches {name}, {NOT_MADE}"))]
            }
        })
    }

    /// Follows a field through the stack's own resources, to the roles that it ends at.
    fn passed(
        &self,
        id: &ResourceId,
        resource: &Resource,
        field: &str,
        depth: usize,
    ) -> Vec<Finding> {
        let mut found = Vec::new();
        for value in self.values(id, resource, field) {
            match self.named(value) {
                Named::Foreign { identity, name } => {
                    let what = self.what_is_passed(resource, field);
                    found.push((identity, format!("passes {what}{name}, {NOT_MADE}")));
                }
                Named::Own(next) if self.powerful.contains(&self.lineage(next)) => {
                    found.push((
                        self.lineage(next),
                        format!("passes {next}, which has risky permissions"),
                    ));
                }
                Named::Own(next) if depth > 0 => {
                    let Some(holder) = self.outcome.resources.get(next) else { continue };
                    let passed = self.passed_by(next, holder, depth - 1);
                    let once_did = self
                        .record(next)
                        .is_some_and(|record| self.deployment.passed_roles.contains(&record.key));
                    let block = field.rsplit_once('.').map_or(field, |(block, _)| block);
                    let version = diff::get(&resource.fields, &format!("{block}.version"));
                    if passed.is_empty() && once_did && version != "$Latest" {
                        let reason = format!(
                            "may launch an earlier version of {next}, which passed a role that needed approval"
                        );
                        found.push((format!("{} {version}", self.lineage(next)), reason));
                    }
                    found.extend(passed);
                }
                Named::Own(_) => {}
            }
        }
        found
    }

    fn passed_by(&self, id: &ResourceId, holder: &Resource, depth: usize) -> Vec<Finding> {
        let fields = self.passing_fields(&holder.kind).into_iter();
        fields.flat_map(|field| self.passed(id, holder, field, depth)).collect()
    }

    fn passing_fields(&self, kind: &str) -> Vec<&'static str> {
        let field =
            |rule: &Access| if let Access::Passes(field) = rule { Some(*field) } else { None };
        self.rules(kind).iter().filter_map(field).collect()
    }

    /// A field names either a role itself, or something that may hold one.
    fn what_is_passed(&self, resource: &Resource, field: &str) -> &'static str {
        let manifest =
            self.planner.catalog.get(&resource.kind).ok().and_then(|schema| schema.manifest);
        let references = manifest.map_or(&[][..], |manifest| manifest.references);
        let target = references.iter().find(|(path, ..)| *path == field);
        let is_a_role = target.is_some_and(|(_, kind, _)| self.passing_fields(kind).is_empty());
        if is_a_role { "" } else { "any role of " }
    }

    fn exposed_through(&self, groups: &[&Value]) -> Vec<Finding> {
        let mut found = Vec::new();
        if groups.is_empty() {
            let reason = "is public, behind the default group, whose rules cannot be judged";
            found.push((String::new(), reason.to_owned()));
        }
        for group in groups {
            match self.named(group) {
                Named::Own(id) if self.open.contains(&self.lineage(id)) => {
                    found.push((
                        self.lineage(id),
                        format!("is public, and {id} lets the internet in"),
                    ));
                }
                Named::Own(_) => {}
                Named::Foreign { identity, name } => {
                    found.push((identity, format!("is public, behind {name}, {NOT_MADE}")));
                }
            }
        }
        found
    }

    /// What a field declares. Where an adopted resource's says nothing, what the cloud has.
    fn values<'v>(&'v self, id: &ResourceId, resource: &'v Resource, path: &str) -> Vec<&'v Value> {
        let declared = all_at(&resource.fields, path);
        let adopted = self.record(id).filter(|record| record.adopted && declared.is_empty());
        match adopted.map(|record| self.planner.sighting(&record.key)) {
            Some(Sighting::Found(live)) => all_at(&live.fields, path),
            _ => declared,
        }
    }

    /// The identity and name of whatever a field names that the stack does not make.
    fn foreign(&self, fields: &Fields, path: &str) -> Vec<(String, String)> {
        let foreign = |value| match self.named(value) {
            Named::Foreign { identity, name } => Some((identity, name)),
            Named::Own(_) => None,
        };
        all_at(fields, path).into_iter().filter_map(foreign).collect()
    }

    fn named(&self, value: &Value) -> Named<'a> {
        let written = || self.addresses.find(value.as_str()?).cloned();
        let id = references(value).pop().or_else(written);
        let resources = &self.deployment.blueprint.graph.resources;
        let Some((id, resource)) = id.and_then(|id| resources.get_key_value(&id)) else {
            return Named::Foreign { identity: text(value), name: text(value) };
        };
        // The record says who made it. A file's annotations and policies can be changed at will.
        let is_made = self.record(id).map_or(!resource.handling.paused, |record| !record.adopted);
        if is_made {
            Named::Own(id)
        } else {
            Named::Foreign { identity: self.lineage(id), name: id.to_string() }
        }
    }

    fn record(&self, id: &ResourceId) -> Option<&'a Record> {
        self.planner.records.get(self.deployment.bindings.get(id)?)
    }

    /// The key of its record, or for a replacement that of the record which it replaces.
    fn lineage(&self, id: &ResourceId) -> String {
        let predecessor = self.planner.current.bindings.get(id).filter(|key| {
            // One that has been renamed lives on, and takes its approvals with it.
            self.deployment.doomed.contains(*key)
        });
        let key = self.record(id).map(|record| &record.key).or(predecessor);
        key.or(self.deployment.bindings.get(id)).map(ToString::to_string).unwrap_or_default()
    }

    fn parent(&self, resource: &Resource, schema: &Schema) -> String {
        let parent = schema.parent.and_then(|field| resource.fields.get(field));
        match parent.map(|value| self.named(value)) {
            Some(Named::Own(id)) => self.lineage(id),
            Some(Named::Foreign { identity, .. }) => identity,
            None => String::new(),
        }
    }
}

const NOT_MADE: &str = "which the stack did not make";

fn about(statement: &Statement, reason: String) -> Finding {
    (format!("{} {reason}", statement.0), reason)
}

fn statements(fields: &Fields, field: &str) -> Result<Vec<Statement>, String> {
    match diff::get(fields, field).as_str() {
        None | Some("") => Ok(Vec::new()),
        Some(document) => policy::statements(document),
    }
}

/// Whether a rule opens a port that a database could have to a part of the internet.
fn lets_everyone_in(rule: &Access, fields: &Fields) -> bool {
    let Access::LetsIn { ranges, port } = rule else { return false };
    let is_low = diff::get(fields, port)
        .as_i64()
        .is_some_and(|port| (1..LOWEST_DATABASE_PORT).contains(&port));
    let mut ranges = ranges.iter().flat_map(|path| all_at(fields, path)).filter_map(Value::as_str);
    // What is not a range, such as a prefix list, cannot be judged.
    let is_wide = |range: &str| range.parse().map_or(true, is_more_than_one_network);
    (!is_low || fields.values().any(|value| value == "-1" || value == "all")) && ranges.any(is_wide)
}

/// An organisation's public range is a /16 at most, or in IPv6 a /32.
fn is_more_than_one_network(range: IpNet) -> bool {
    let private =
        ["10.0.0.0/8", "172.16.0.0/12", "100.64.0.0/10", "fc00::/7"].map(str::parse::<IpNet>);
    let widest = if range.addr().is_ipv4() { 16 } else { 32 };
    range.prefix_len() < widest && !private.iter().flatten().any(|private| private.contains(&range))
}
