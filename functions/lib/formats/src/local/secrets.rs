//! Takes Kubernetes Secrets out of a file, so that they are never uploaded.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use stackdrop_model::{Catalog, Diagnostic};

use super::Parsed;
use super::lines::without_documents;
use crate::crossplane::is_secret;
use crate::field::{Field, Report};
use crate::stack_file::Contents;
use crate::yaml;

/// A file, less its secrets.
pub struct Extracted {
    /// Whatever was taken out is left blank, so that every other line keeps its number.
    pub bytes: Vec<u8>,
    pub parsed: Parsed,
    /// The values that resources refer to, by their names among the stack's secrets.
    pub values: BTreeMap<String, String>,
    pub errors: Vec<Diagnostic>,
}

impl Extracted {
    pub fn without_secrets(bytes: Vec<u8>, catalog: &Catalog) -> Self {
        let (whole, report) = (Parsed::new(&bytes), Report::default());
        let secrets = Vec::from_iter(whole.roots(&report).filter(is_secret));
        let text = (!secrets.is_empty()).then(|| yaml::decode(&bytes).ok()).flatten();
        let Some(text) = text else {
            let errors = whole.syntax_errors().to_vec();
            return Self { bytes, parsed: whole, values: BTreeMap::new(), errors };
        };
        let bytes = without_documents(&text, secrets.iter().map(|secret| secret.at)).into_bytes();
        let parsed = Parsed::new(&bytes);
        let unreported = Report::default();
        let wanted = match parsed.contents(&unreported) {
            Some(Contents::Manifests(manifests)) => manifests.check(catalog, &unreported, true),
            _ => Vec::new(),
        };
        let wanted = BTreeSet::from_iter(wanted);
        let values = secrets.iter().flat_map(|secret| values_of(secret, &wanted)).collect();
        Self { bytes, parsed, values, errors: report.into_errors() }
    }
}

/// No message repeats a value.
fn values_of(secret: &Field, wanted: &BTreeSet<String>) -> Vec<(String, String)> {
    let metadata = secret.get("metadata");
    let [namespace, name] = ["namespace", "name"].map(|key| metadata.get(key).peek());
    let mut values = Vec::new();
    // As in Kubernetes, `stringData` wins.
    for (section, is_encoded) in [("data", true), ("stringData", false)] {
        for (key, field) in secret.get(section).entries() {
            let name =
                format!("{}/{}/{key}", namespace.unwrap_or("default"), name.unwrap_or_default());
            let Some(written) = field.peek().filter(|_| wanted.contains(&name)) else { continue };
            let decoded = || {
                String::from_utf8(
                    BASE64_STANDARD.decode(written.split_whitespace().collect::<String>()).ok()?,
                )
                .ok()
            };
            match if is_encoded { decoded() } else { Some(written.to_owned()) } {
                Some(value) => values.push((name, value)),
                None => field
                    .refuse("expected text encoded as base64; plain text goes under stringData"),
            }
        }
    }
    values
}
