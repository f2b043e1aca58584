//! What the command line does with a file before it is uploaded, with no cloud.

mod lines;
mod secrets;
mod values;

use stackdrop_engine::reader::Companions;
use stackdrop_model::{Catalog, Diagnostic};

pub use self::secrets::{Extracted, take_secrets};
pub use self::values::give_values;
use crate::field::{Field, Report};
use crate::stack_file::{Contents, Sort, StackFile};
use crate::{management, yaml};

/// Every error that can be found without the cloud. `is_deployed` leaves out those that the stack's
/// earlier revisions could settle.
pub async fn validate(
    bytes: &[u8],
    companions: &dyn Companions,
    catalog: &Catalog,
    is_deployed: bool,
) -> Result<Vec<Diagnostic>, stackdrop_engine::Error> {
    let report = Report::default();
    let documents = yaml::parse(bytes, &report);
    match documents
        .as_ref()
        .and_then(|documents| StackFile::sort(documents, &report))
        .map(|file| file.contents)
    {
        Some(Contents::Service(parsed)) => {
            drop(management::Attached::fetch(&parsed.0, &parsed.1, companions, &report).await?)
        }
        Some(Contents::Manifests(manifests)) => {
            drop(manifests.check(catalog, &report, is_deployed))
        }
        Some(Contents::Template(template)) => template.check(catalog, &report),
        None => {}
    }
    Ok(report.into_errors())
}

/// Whether a file is a whole stack, and so cannot be joined with manifests. `Err` if it is not YAML.
pub fn stands_alone(bytes: &[u8]) -> Result<bool, Vec<Diagnostic>> {
    let report = Report::default();
    let Some(documents) = yaml::parse(bytes, &report) else { return Err(report.into_errors()) };
    Ok(documents.iter().any(|document| {
        matches!(Sort::of(&Field::root(document, &report)), Sort::Service | Sort::Template)
    }))
}

/// The local files that a stack file names, by paths relative to it.
#[derive(Debug, Default, PartialEq)]
pub struct Attachments {
    /// These go to the bucket.
    pub companions: Vec<String>,
    /// These go to Secrets Manager, and never to the bucket.
    pub secrets: Vec<SecretFile>,
}

#[derive(Debug, PartialEq)]
pub struct SecretFile {
    pub path: String,
    /// Its name among the stack's secrets.
    pub name: String,
    pub region: String,
    pub kms_key: String,
}

pub fn attachments(bytes: &[u8]) -> Attachments {
    let report = Report::default();
    let documents = yaml::parse(bytes, &report).unwrap_or_default();
    match StackFile::sort(&documents, &report).map(|file| file.contents) {
        Some(Contents::Service(parsed)) => management::attachments(&parsed.0, &parsed.1),
        _ => Attachments::default(),
    }
}
