//! Readers that turn users' files into one graph, and a writer that turns it into Terraform files.
//! Each reader reports every error at once, with positions.

mod crossplane;
mod field;
mod guards;
mod json_schema;
pub mod local;
pub mod lookup;
mod management;
mod new_secrets;
mod ros;
mod settings;
mod stack_file;
mod terraform;
mod yaml;

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use stackdrop_engine::reader::{Export, Exported, Input, ReadError, Reader};
use stackdrop_model::{Blueprint, Catalog, StackName};

pub use crate::crossplane::supported;
use crate::field::Report;
pub use crate::json_schema::json_schema;
use crate::lookup::{AlibabaLookup, Lookup};
use crate::stack_file::{Contents, StackFile};
pub use crate::yaml::{decode, text_at};

/// Reads every format.
pub struct Formats {
    pub catalog: Catalog,
    pub lookup: Arc<dyn Lookup>,
    pub alibaba: Arc<dyn AlibabaLookup>,
    /// The secrets to which `apply` would give a new value, which a preview takes as given.
    pub promised: BTreeSet<String>,
}

#[async_trait]
impl Reader for Formats {
    fn is_companion(&self, bytes: &[u8]) -> bool {
        is_companion(bytes)
    }

    fn account(&self, _: &StackName) -> Result<String, String> {
        Ok(self.lookup.home().account.clone())
    }

    fn export(&self, export: &Export) -> Result<Exported, String> {
        terraform::write(export, &self.catalog, &self.lookup.home().region)
    }

    async fn read(&self, input: Input<'_>) -> Result<Blueprint, ReadError> {
        let (report, home) = (Report::default(), self.lookup.home());
        let companions = &guards::Confined { input: &input, team: home.team.as_ref() };
        let input = Input { companions, ..input };
        let documents = yaml::parse(input.bytes, &report);
        let blueprint = match documents
            .as_ref()
            .and_then(|documents| StackFile::sort(documents, &report))
        {
            Some(StackFile { contents, settings }) => {
                let read = match contents {
                    Contents::Service(parsed) => {
                        management::read(&parsed.0, &parsed.1, &input, self, &report).await?
                    }
                    Contents::Manifests(manifests) => manifests.read(self, &input, &report).await?,
                    Contents::Template(template) => template.read(self, &input, &report).await?,
                };
                read.and_then(|mut blueprint| {
                    guards::apply(&mut blueprint, home, &report);
                    report.is_clean().then_some(Blueprint { settings, ..blueprint })
                })
            }
            None => None,
        };
        let mut blueprint = blueprint.ok_or_else(|| ReadError::Invalid(report.into_errors()))?;
        self.take_new_secrets(&mut blueprint, &input).await?;
        Ok(blueprint)
    }
}

impl Formats {
    /// The current version of one of the installation's secrets.
    async fn secret_version(&self, name: &str) -> lookup::Found<String> {
        let version = self
            .lookup
            .own_secret(&self.lookup.home().region, name)
            .await?
            .map(|secret| secret.current);
        Ok(version.or(self.promised.contains(name).then(|| new_secrets::UNSTORED.into())))
    }
}

/// Whether a file is well-formed JSON with neither `apiVersion` nor `Resources`.
pub fn is_companion(bytes: &[u8]) -> bool {
    let parsed = yaml::decode(bytes)
        .ok()
        .and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    parsed.is_some_and(|json| json.get("apiVersion").is_none() && json.get("Resources").is_none())
}
