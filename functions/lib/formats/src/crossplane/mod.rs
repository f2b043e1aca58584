//! Crossplane's managed resources: the manifests of provider-upjet-aws, as one graph.

mod builder;
mod connection;
mod dialects;
mod facts;
mod forms;
mod header;
mod json_schema;
mod opsworks;
mod ordering;
mod policies;
mod references;
mod sorting;
mod supported;
mod values;

use std::collections::BTreeMap;

use stackdrop_engine::reader::{Input, Offer, ReadError};
use stackdrop_model::graph::Pins;
use stackdrop_model::{Blueprint, Catalog, Record, ResourceId, StackName};

use self::builder::Builder;
use self::facts::Facts;
pub use self::json_schema::json_schema;
pub use self::sorting::{is_secret, items_of};
pub use self::supported::supported;
use crate::Formats;
use crate::field::{Field, Located, Report};
use crate::lookup::Team;

/// A file's manifests, and the stacks that they may refer to.
pub struct Manifests<'a> {
    pub documents: Vec<Field<'a>>,
    pub uses: Vec<Located>,
    pub moved: BTreeMap<ResourceId, ResourceId>,
}

/// What a reading has to go on.
#[derive(Clone, Copy)]
struct Context<'a> {
    catalog: &'a Catalog,
    stack: &'a StackName,
    /// `None` where the stack's earlier bindings cannot be known, and may settle a selector.
    pins: Option<&'a Pins>,
    /// `None` where other stacks cannot be seen, and may hold a target.
    offers: Option<&'a [(StackName, Offer)]>,
    team: Option<&'a Team>,
    generated: &'a BTreeMap<&'a str, &'a ResourceId>,
    /// The record of each resource that this upload renames, by its new id.
    renamed: &'a BTreeMap<&'a ResourceId, &'a Record>,
    report: &'a Report,
}

impl Manifests<'_> {
    /// Reports every error that needs no cloud, and returns the names of the secrets referred to.
    pub fn check(&self, catalog: &Catalog, report: &Report, may_be_bound: bool) -> Vec<String> {
        let (stack, pins) = (&StackName::from("stack"), Pins::new());
        let offers = self.uses.is_empty().then_some(&[][..]);
        let context = Context {
            catalog,
            stack,
            pins: Some(&pins).filter(|_| !may_be_bound),
            offers,
            team: None,
            generated: &BTreeMap::new(),
            renamed: &BTreeMap::new(),
            report,
        };
        let mut facts = Facts::default();
        Builder::build(context, &self.documents, &mut facts);
        let prefix = stack.secret("");
        facts.secrets().filter_map(|name| name.strip_prefix(&prefix)).map(str::to_owned).collect()
    }

    /// `None` when `report` holds errors.
    pub async fn read(
        &self,
        formats: &Formats,
        input: &Input<'_>,
        report: &Report,
    ) -> Result<Option<Blueprint>, ReadError> {
        let (mut offers, team) = (Vec::new(), formats.lookup.home().team.as_ref());
        for name in &self.uses {
            let lender = StackName::from(name.as_str());
            if let Some(team) = team.filter(|team| !name.starts_with(&format!("{}/", team.name))) {
                name.refuse(
                    report,
                    format!("a stack can use only those of its own team, under {}/", team.name),
                );
                continue;
            }
            match input.neighbours.offers(&lender).await? {
                _ if lender == *input.stack => name.refuse(report, "a stack cannot use itself"),
                Some(theirs) => {
                    offers.extend(theirs.into_iter().map(|offer| (lender.clone(), offer)))
                }
                None => name.refuse(
                    report,
                    format!("there is no stack {lender} with a revision in force; apply it first"),
                ),
            }
        }
        let context = Context {
            catalog: &formats.catalog,
            stack: input.stack,
            pins: Some(input.pins),
            offers: Some(&offers),
            team,
            generated: &connection::generated(input.records),
            renamed: &input
                .records
                .values()
                .filter_map(|record| Some((self.moved.get(&record.id)?, record)))
                .collect(),
            report,
        };
        let mut facts = Facts::default();
        let mut blueprint = Builder::build(context, &self.documents, &mut facts);
        // The first reading only collects its questions.
        if report.is_clean() && facts.answer(formats).await? {
            blueprint = Builder::build(context, &self.documents, &mut facts);
        }
        Ok(report.is_clean().then_some(blueprint))
    }
}
