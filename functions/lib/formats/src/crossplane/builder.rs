//! Turns a file's manifests into resources.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stackdrop_model::graph::{MOST_REFERENCES, MOST_RESOURCES, Object, too_many_references};
use stackdrop_model::manifest::Naming;
use stackdrop_model::names::fingerprint;
use stackdrop_model::schema::{GLOBAL, check_size, covers, pick};
use stackdrop_model::value::{references, with_unknowns};
use stackdrop_model::{
    Blueprint, Claim, Diagnostic, Fields, Identity, Position, Resource, ResourceId, Verb,
};

use super::facts::{Answer, Facts, Question};
use super::header::Header;
use super::references::Index;
use super::sorting::{Sort, Sorter, is_managed};
use super::values::{Reading, merge, missing};
use super::{Context, dialects, ordering};
use crate::field::{Field, Located};
use crate::management::is_region;

/// A load balancer's is the shortest limit, at 32.
const LONGEST_STEM: usize = 23;

pub struct Builder<'a> {
    pub(super) context: Context<'a>,
    pub index: Index<'a>,
    pub facts: &'a mut Facts,
    pub blueprint: Blueprint,
    /// The parts of the manifest in hand.
    parts: Vec<ResourceId>,
    /// A manifest, a subnet that it names, and the VPC which that must be in.
    pub same_vpc: Vec<(ResourceId, ResourceId, Value)>,
    /// How many have been followed so far. Selectors can multiply them, so they are counted as they come.
    pub references: usize,
}

fn too_many() -> Diagnostic {
    Diagnostic::new(format!("a stack may hold at most {MOST_RESOURCES} resources"))
}

impl<'a> Builder<'a> {
    pub(super) fn build(
        context: Context<'a>,
        documents: &[Field],
        facts: &'a mut Facts,
    ) -> Blueprint {
        if documents.iter().filter(|document| is_managed(document)).nth(MOST_RESOURCES).is_some() {
            context.report.add(too_many());
            return Blueprint::default();
        }
        let (mut sorter, mut generated) = (Sorter::new(context.catalog), BTreeMap::new());
        let (mut headers, mut others) = (Vec::new(), Vec::new());
        for document in documents {
            match sorter.sort(document) {
                Some(Sort::Managed { form, namespaced }) => headers.extend(Header::read(
                    document,
                    form,
                    namespaced,
                    context.stack,
                    &mut generated,
                )),
                Some(Sort::PassedOver(kind)) => others.push((kind, document)),
                None => {}
            }
        }
        let index = Index::new(&headers, context.offers.unwrap_or_default());
        let mut builder = Self {
            context,
            index,
            facts,
            blueprint: Blueprint::default(),
            parts: Vec::new(),
            same_vpc: Vec::new(),
            references: 0,
        };
        if headers.is_empty() && context.report.is_clean() {
            context.report.error(Position { line: 1, column: 1 }, crate::stack_file::NO_RESOURCES);
        }
        builder.pass_over(&others, &headers);
        for header in &headers {
            builder.add(header);
            if builder.is_overfull() {
                context.report.add(too_many());
                return builder.blueprint;
            }
            if builder.references > MOST_REFERENCES {
                context.report.error(header.document.at, too_many_references());
                return builder.blueprint;
            }
        }
        ordering::add_implied_edges(&mut builder.blueprint.graph);
        if context.report.is_clean() {
            builder.check_graph();
        }
        builder.blueprint
    }

    /// A manifest may stand for many resources, and the limit counts each.
    pub fn is_overfull(&self) -> bool {
        self.blueprint.graph.resources.len() > MOST_RESOURCES
    }

    /// A stack is made with one role: its team's, or else the installation's own.
    fn pass_over(&mut self, others: &[(String, &Field)], headers: &[Header]) {
        let config_of = |header: &Header| {
            header.provider_config.as_ref().map_or("default".to_owned(), |name| name.value.clone())
        };
        let first = headers.first().map(config_of).unwrap_or_default();
        if let Some(team) = self.context.team {
            let is_foreign =
                |name: &&Located| name.value != "default" && !team.provider_configs.contains(name);
            for name in headers
                .iter()
                .filter_map(|header| header.provider_config.as_ref())
                .filter(is_foreign)
            {
                name.refuse(
                    self.context.report,
                    format!(
                        "the team {} may not name the provider config {}; it has [{}]",
                        team.name,
                        name.value,
                        team.provider_configs.join(", ")
                    ),
                );
            }
        } else if let Some(header) = headers.iter().find(|header| config_of(header) != first) {
            let problem = format!(
                "this names the provider config {}, and an earlier manifest {first}. A stack is made with one role, so split the file",
                config_of(header)
            );
            self.context.report.error(
                header.provider_config.as_ref().map_or(header.document.at, |name| name.at),
                problem,
            );
        }
        for (kind, document) in others {
            let name = document.get("metadata").get("name").peek().unwrap_or_default();
            self.blueprint.notes.push(
                format!("{kind} {name} is passed over: it sets up Kubernetes or Crossplane")
                    .replace("  ", " "),
            );
            let is_aws = document
                .get("apiVersion")
                .peek()
                .is_some_and(|version| version.starts_with("aws."));
            let (spec, is_used) =
                (document.get("spec"), is_aws && name == first && self.context.team.is_none());
            let credentials = spec.get("credentials");
            let roles = [
                spec.get("assumeRoleChain"),
                spec.get("assumeRole"),
                spec.get("assumeRoleARN"),
                credentials.get("webIdentity"),
                credentials.get("upbound"),
            ];
            for role in roles.iter().filter(|role| is_used && role.is_set()) {
                role.refuse("this makes Crossplane act as another role, perhaps in another account, and stackdrop would use its own. Map this stack's prefix to that role with the install parameter Teams, or remove this field");
            }
        }
    }

    fn add(&mut self, header: &Header) {
        let (id, form) = (&header.id, &header.form);
        if let Some(first) =
            self.blueprint.origins.insert(id.to_string(), header.document.get("kind").at)
        {
            let places = [first, header.document.get("kind").at];
            return places
                .into_iter()
                .for_each(|at| self.context.report.error(at, format!("{id} is declared twice")));
        }
        let region = self.region(header);
        let mut reading =
            Reading { builder: self, header, region: region.clone(), after: BTreeSet::new() };
        let mut fields = reading.block(&header.for_provider, &form.members, "");
        let initial = reading.block(&header.init_provider, &form.members, "");
        let after = reading.after;
        let mut handling = header.handling.clone();
        handling.initial.extend(merge(&mut fields, initial, "", &header.init_provider));

        // What exists is found by its name or id alone, unless it is found inside a parent.
        let is_inside = form.schema.is_none_or(|schema| schema.parent.is_some());
        let exists = !is_inside
            && (matches!(handling.claim, Claim::Id(_)) || !handling.allows(Verb::Create));
        for path in
            missing(&fields, &form.members, "").iter().filter(|path| !exists || *path == "region")
        {
            if header.for_provider.is_present() {
                header.for_provider.refuse(format!("{path} is required"));
            }
        }
        fields.remove("region");
        self.name(header, &mut fields);
        let resource = Resource {
            kind: form.kind.to_owned(),
            region,
            fields,
            after,
            handling,
            ..Resource::default()
        };
        let said = if form.schema.is_some() { Fields::new() } else { resource.fields.clone() };
        let said = dialects::expand(self, header, resource).unwrap_or(said);
        self.add_connection_secrets(header);
        let parts = std::mem::take(&mut self.parts);
        self.blueprint.graph.objects.insert(
            id.clone(),
            Object {
                kind: form.kind.to_owned(),
                labels: header.labels.clone(),
                parts,
                fields: said,
            },
        );
    }

    fn region(&mut self, header: &Header) -> String {
        let field = header.for_provider.get("region");
        let region = field
            .is_set()
            .then(|| field.matching("a region such as us-east-1", is_region))
            .flatten();
        match region.filter(|_| !header.form.is_global()) {
            Some(region) => {
                let absent =
                    format!("{} is not a region that this account has enabled", region.value);
                self.require(&field, Question::Region(region.value.clone()), &absent);
                region.value
            }
            None => GLOBAL.to_owned(),
        }
    }

    fn name(&mut self, header: &Header, fields: &mut Fields) {
        if let Some((field, name)) = header.cloud_name() {
            fields.entry(field).or_insert(name.into());
        } else if let (Naming::AssignedAndNamed(field), None) =
            (header.form.manifest.naming, &header.external)
        {
            let suffix =
                if fields.get("fifoQueue") == Some(&Value::Bool(true)) { ".fifo" } else { "" };
            if !fields.contains_key(field) {
                let made_up = format!("{}{suffix}", self.unique_name(header, &header.name));
                fields.insert(
                    field.into(),
                    self.former_name(header, field).unwrap_or(made_up).into(),
                );
            }
        }
    }

    /// A made-up name comes from the manifest's, so one that has been renamed keeps the name that it had.
    fn former_name(&mut self, header: &Header, field: &str) -> Option<String> {
        let pin = format!("{} name", header.id);
        let recorded = self
            .context
            .renamed
            .get(&header.id)
            .and_then(|record| record.applied.get(field)?.as_str());
        let name = recorded.or_else(|| Some(self.context.pins?.get(&pin)?))?.to_owned();
        self.blueprint.pins.insert(pin, name.clone());
        Some(name)
    }

    /// A name that every service takes, and that no other stack or manifest is given.
    pub fn unique_name(&self, header: &Header, stem: &str) -> String {
        let words =
            stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = Vec::from_iter(words).join("-").to_lowercase();
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic())
            || ["sg-", "internal-"].iter().any(|reserved| format!("{stem}-").starts_with(reserved))
        {
            stem.insert(0, 'x');
        }
        stem.truncate(LONGEST_STEM);
        format!(
            "{}-{}",
            stem.trim_end_matches('-'),
            fingerprint(&(self.context.stack, &header.id), 8)
        )
    }

    pub fn add_whole(&mut self, header: &Header, resource: Resource) {
        self.blueprint.graph.resources.insert(header.id.clone(), resource);
    }

    /// Adds one of the resources that a manifest stands for.
    pub fn add_part(&mut self, header: &Header, name: &str, resource: Resource) -> ResourceId {
        let id = ResourceId::from(format!("{}/{name}", header.id));
        self.blueprint.origins.insert(id.to_string(), header.document.get("kind").at);
        if self.blueprint.graph.resources.insert(id.clone(), resource).is_none() {
            self.parts.push(id.clone());
        }
        id
    }

    /// The id that a value stands for, if that is known before anything is made.
    pub fn physical_id(&self, value: &Value) -> Option<String> {
        value
            .as_str()
            .map(str::to_owned)
            .or_else(|| self.index.external_of(references(value).first()?))
    }

    pub fn first_part(&self) -> Option<&ResourceId> {
        self.parts.first()
    }

    /// The answer to a question, once it has been put. Anything but a yes is reported.
    pub fn require(&mut self, field: &Field, question: Question, absent: &str) -> Option<String> {
        match self.facts.ask(question) {
            Answer::Yes(answer) => return Some(answer),
            Answer::No => field.refuse(absent),
            Answer::Refused(why) => field.refuse(format!("it could not be checked: {why}")),
            Answer::NotAsked => {}
        }
        None
    }

    fn check_graph(&self) {
        let (graph, report) = (&self.blueprint.graph, self.context.report);
        let blame =
            |id, field, problem: String| report.add(self.blueprint.blame(id, field, &problem));
        if let Err(problem) = graph.check_limits() {
            return report.add(Diagnostic::new(problem));
        }
        if let Err(disorder) = graph.order() {
            return blame(&disorder.id, "", disorder.message);
        }
        for (id, subnet, vpc) in &self.same_vpc {
            let Some(actual) =
                graph.resources.get(subnet).and_then(|subnet| subnet.fields.get("vpcId"))
            else {
                continue;
            };
            if actual != vpc
                && self
                    .physical_id(actual)
                    .is_none_or(|actual| Some(actual) != self.physical_id(vpc))
            {
                blame(
                    id,
                    "vpcId",
                    format!("its subnet, {subnet}, is in another VPC than its vpcId"),
                );
            }
        }
        let mut names = BTreeMap::new();
        for (id, resource) in &graph.resources {
            let Ok(schema) = self.context.catalog.get(&resource.kind) else { continue };
            let canonical = schema.canonical(with_unknowns(&resource.fields));
            match canonical.and_then(|fields| check_size(&fields).map(|()| fields)) {
                Err(problem) => blame(id, "", problem),
                Ok(fields)
                    if schema.identity == Identity::Name
                        && schema.unique.iter().all(|field| !fields[*field].is_null()) =>
                {
                    if let Some(other) = names
                        .insert((schema.kind, &resource.region, pick(&fields, schema.unique)), id)
                    {
                        blame(id, "", format!("{other} has the same name in AWS"));
                    }
                }
                Ok(_) => {}
            }
            for (other, field) in resource.dependencies() {
                let (there, field) = (
                    &graph.resources[&other].region,
                    field.filter(|field| !covers(schema.loose, field)),
                );
                if let Some(field) = field.filter(|_| {
                    *there != resource.region
                        && ![there, &resource.region].contains(&&GLOBAL.to_owned())
                }) {
                    blame(
                        id,
                        field,
                        format!(
                            "it is in {}, but its {field} is {other}, in {there}",
                            resource.region
                        ),
                    );
                }
            }
        }
    }
}
