//! Takes Kubernetes Secrets out of a file, so that they are never uploaded.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use stackdrop_model::{Catalog, Diagnostic};

use super::lines::without_documents;
use crate::crossplane::is_secret;
use crate::field::{Field, Report};
use crate::stack_file::{Contents, StackFile};
use crate::yaml;

#[derive(Default)]
pub struct Extracted {
    /// The file with each Secret's lines left blank, so that every other line keeps its number.
    pub bytes: Vec<u8>,
    /// The values that resources refer to, by their names among the stack's secrets.
    pub values: BTreeMap<String, String>,
    pub errors: Vec<Diagnostic>,
}

pub fn take_secrets(bytes: Vec<u8>, catalog: &Catalog) -> Extracted {
    // Most files have none, and need not be parsed an extra time.
    if !yaml::decode(&bytes).is_ok_and(|text| text.contains("Secret") || text.contains('\\')) {
        return Extracted { bytes, ..Extracted::default() };
    }
    let report = Report::default();
    let documents = yaml::parse(&bytes, &Report::default()).unwrap_or_default();
    let secrets: Vec<_> =
        documents.iter().map(|document| Field::root(document, &report)).filter(is_secret).collect();
    let Some(text) = yaml::decode(&bytes).ok().filter(|_| !secrets.is_empty()) else {
        return Extracted { bytes, ..Extracted::default() };
    };
    let bytes = without_documents(&text, secrets.iter().map(|secret| secret.at)).into_bytes();
    let wanted = referred_to(&bytes, catalog);
    let values = secrets.iter().flat_map(|secret| values_of(secret, &wanted)).collect();
    Extracted { bytes, values, errors: report.into_errors() }
}

fn referred_to(bytes: &[u8], catalog: &Catalog) -> Vec<String> {
    let report = Report::default();
    let documents = yaml::parse(bytes, &report).unwrap_or_default();
    match StackFile::sort(&documents, &report).map(|file| file.contents) {
        Some(Contents::Manifests(manifests)) => manifests.check(catalog, &report, true),
        _ => Vec::new(),
    }
}

/// No message repeats a value.
fn values_of(secret: &Field, wanted: &[String]) -> Vec<(String, String)> {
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
