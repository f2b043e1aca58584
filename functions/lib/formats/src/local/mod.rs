//! What the command line does with a file before it is uploaded, with no cloud.

mod lines;
mod secrets;
mod values;

use stackdrop_engine::reader::Companions;
use stackdrop_model::{Catalog, Diagnostic};

pub use self::secrets::Extracted;
use crate::field::{Field, Report};
use crate::management;
use crate::stack_file::{Contents, Sort, StackFile};
use crate::yaml::{self, Node};

/// A file that has been parsed, which is most of the work of any question about it.
pub struct Parsed {
    /// `None` if it is not YAML.
    documents: Option<Vec<Node>>,
    errors: Vec<Diagnostic>,
}

impl Parsed {
    pub fn new(bytes: &[u8]) -> Self {
        let report = Report::default();
        Self { documents: yaml::parse(bytes, &report), errors: report.into_errors() }
    }

    /// Why it is not YAML. Empty if it is.
    pub fn syntax_errors(&self) -> &[Diagnostic] {
        if self.documents.is_none() { &self.errors } else { &[] }
    }

    /// Whether it is a whole stack, and so cannot be joined with manifests.
    pub fn stands_alone(&self) -> bool {
        let report = Report::default();
        self.roots(&report).any(|root| matches!(Sort::of(&root), Sort::Service | Sort::Template))
    }

    /// Every error that the file shows by itself. `is_deployed` leaves out those that the stack's
    /// earlier revisions could settle.
    pub fn errors(&self, catalog: &Catalog, is_deployed: bool) -> Vec<Diagnostic> {
        let report = self.report();
        match self.contents(&report) {
            Some(Contents::Manifests(manifests)) => {
                drop(manifests.check(catalog, &report, is_deployed))
            }
            Some(Contents::Template(template)) => template.check(catalog, &report),
            Some(Contents::Service(_)) | None => {}
        }
        report.into_errors()
    }

    pub async fn errors_in_companions(
        &self,
        companions: &dyn Companions,
    ) -> Result<Vec<Diagnostic>, stackdrop_engine::Error> {
        let report = Report::default();
        if let Some(Contents::Service(parsed)) = self.contents(&Report::default()) {
            management::Attached::fetch(&parsed.0, &parsed.1, companions, &report).await?;
        }
        Ok(report.into_errors())
    }

    pub fn attachments(&self) -> Attachments {
        match self.contents(&Report::default()) {
            Some(Contents::Service(parsed)) => management::attachments(&parsed.0, &parsed.1),
            _ => Attachments::default(),
        }
    }

    /// A report that holds what parsing found.
    fn report(&self) -> Report {
        let report = Report::default();
        self.errors.iter().for_each(|error| report.add(error.clone()));
        report
    }

    fn roots<'a>(&'a self, report: &'a Report) -> impl Iterator<Item = Field<'a>> {
        self.documents.iter().flatten().map(|document| Field::root(document, report))
    }

    fn contents<'a>(&'a self, report: &'a Report) -> Option<Contents<'a>> {
        Some(StackFile::sort(self.documents.as_ref()?, report)?.contents)
    }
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
