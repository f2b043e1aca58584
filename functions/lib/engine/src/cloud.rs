//! What the engine asks of a cloud. No method waits, retries or checks ownership.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use stackdrop_model::diff::Difference;
use stackdrop_model::record::TOKEN_TAG;
use stackdrop_model::schema::covers;
use stackdrop_model::{
    Catalog, Fields, Observed, Outputs, SecretRef, StackName, Tags, Timestamp, value,
};

/// What a failed call means for the next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Trying again cannot help.
    Refused,
    Throttled,
    /// Something that the call depends on has yet to propagate or to finish changing.
    NotYet,
    NotFound,
    /// The name, or the like, is taken.
    Taken,
    /// Something else still depends on the resource.
    InUse,
    /// The call may or may not have taken effect.
    Unknown,
}

/// A failed call, in the cloud's own words.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub code: String,
    pub message: String,
}

impl Fault {
    pub fn new(kind: FaultKind, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind, code: code.into(), message: message.into() }
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Refused, "", message)
    }

    pub fn not_yet(message: impl Into<String>) -> Self {
        Self::new(FaultKind::NotYet, "", message)
    }

    /// The same fault, with every spelling of a secret taken out of the cloud's words.
    pub fn without(mut self, secret: &str) -> Self {
        self.message = redact(&self.message, secret);
        self
    }

    /// What to do once it has outlasted our patience. A refusal of our own says that itself.
    pub(crate) fn advice(&self) -> Option<&'static str> {
        Some(match self.kind {
            FaultKind::Refused if self.code.is_empty() => return None,
            FaultKind::Refused => {
                "Correct the file, or the account's permissions or quota, then retry"
            }
            FaultKind::Throttled => "Retry when the account is less busy",
            FaultKind::NotYet | FaultKind::NotFound => {
                "Check that it and all that it names exist and are ready, then retry"
            }
            FaultKind::Taken => "Remove what is in the way, or choose another name or range",
            FaultKind::InUse => "Remove what still uses it, then retry",
            FaultKind::Unknown => "Check the cloud's health, then retry",
        })
    }
}

/// A cloud may quote what it was sent as it is, as JSON or as a URL has it.
pub(crate) fn redact(text: &str, secret: &str) -> String {
    let quoted = value::to_json(&secret);
    let in_a_form: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let in_a_path = in_a_form.replace('+', "%20").replace('*', "%2A").replace("%7E", "~");
    let spellings = [secret, &quoted[1..quoted.len() - 1], &in_a_form, &in_a_path];
    let spellings = spellings.into_iter().filter(|spelling| !spelling.is_empty());
    spellings.fold(text.to_owned(), |text, spelling| text.replace(spelling, "(secret)"))
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code.as_str() {
            "" => formatter.write_str(&self.message),
            code => write!(formatter, "{code}: {}", self.message),
        }
    }
}

impl std::error::Error for Fault {}

/// One stack's resources of one kind in one region.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    pub stack: &'a StackName,
    pub kind: &'a str,
    pub region: &'a str,
}

/// The resource that a call is about.
#[derive(Clone, Debug, Default)]
pub struct Subject<Spec = Fields> {
    /// Without one, a read searches: by `token`, by name, or inside the parent.
    pub physical_id: Option<String>,
    /// The client token, and the value of the ownership tag.
    pub token: String,
    pub spec: Spec,
    /// To be set at creation, ownership tags included.
    pub tags: Tags,
    /// When the step began, for a read that a step makes. Earlier failures are not this step's.
    pub since: Option<Timestamp>,
    /// This step made it, so whatever its create did not set has the cloud's default.
    pub is_new: bool,
    /// It is deleted by the undo of the run that made it, so its own protection does not count.
    pub is_undone: bool,
    /// If so, the physical ids of all that the run made.
    pub made_with: Arc<BTreeSet<String>>,
    /// It existed before the stack took it over.
    pub is_adopted: bool,
    /// The tag to search for `token` in, if not the ownership tag.
    pub search_tag: Option<&'static str>,
}

impl<Spec> Subject<Spec> {
    pub fn search_tag(&self) -> &'static str {
        self.search_tag.unwrap_or(TOKEN_TAG)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Created {
    pub physical_id: String,
    pub outputs: Outputs,
}

/// What an update must change. It may repeat one that has already taken effect.
#[derive(Clone, Debug, Default)]
pub struct Update<Spec = Fields> {
    pub live: Spec,
    /// The outputs as they were just read.
    pub outputs: Outputs,
    pub differences: Vec<Difference>,
}

/// Tags to set, and keys to remove.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Retag {
    pub set: Tags,
    pub remove: Vec<String>,
}

impl<Spec> Update<Spec> {
    pub fn touches(&self, paths: &[&str]) -> bool {
        self.differences.iter().any(|difference| covers(paths, &difference.field))
    }

    pub fn only_retags(&self) -> bool {
        self.differences.iter().all(|difference| difference.root() == "tags")
    }

    /// The changes within a field that is a map of tags.
    pub fn retag(&self, field: &str) -> Retag {
        Retag::from_differences(&self.differences, field)
    }
}

impl Retag {
    pub fn from_differences(differences: &[Difference], field: &str) -> Self {
        let mut retag = Self::default();
        for difference in differences {
            let Some(key) =
                difference.field.strip_prefix(field).and_then(|rest| rest.strip_prefix('.'))
            else {
                continue;
            };
            if difference.after.is_null() {
                retag.remove.push(key.to_owned());
            } else {
                retag.set.insert(key.to_owned(), value::text(&difference.after));
            }
        }
        retag
    }
}

#[async_trait]
pub trait Cloud: Send + Sync {
    fn catalog(&self) -> &Catalog;

    /// For each subject, whatever answers to it. Changes nothing.
    async fn read(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Vec<Observed>>, Fault>;

    /// Makes the subjects, which share a batch key if there are several, with one effective call.
    /// What that call cannot set is left to `finish` and `update`.
    async fn create(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<Created>, Fault>;

    /// The calls after a create that no field stands for. Repeated until it succeeds.
    async fn finish(&self, scope: Scope<'_>, subject: &Subject) -> Result<(), Fault>;

    /// Changes tags and the fields that can change in place. Several subjects share a change to
    /// their tags, and have no other.
    async fn update(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
        update: &Update,
    ) -> Result<(), Fault>;

    /// Starts to delete the subjects, which share a batch key if there are several. Returns what
    /// they leave behind, such as a snapshot, in words that follow "leaves".
    async fn delete(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<String>, Fault>;

    /// For a store, why deleting it now would lose something beyond recovery. Changes nothing.
    async fn contents(&self, scope: Scope<'_>, subject: &Subject) -> Result<Option<String>, Fault>;

    /// What would stop its delete, each by the physical ids, or their ends, that it may be known by.
    async fn users(&self, _: Scope<'_>, _: &Subject) -> Result<Vec<Vec<String>>, Fault> {
        Ok(Vec::new())
    }
}

/// The installation's secrets, for a cloud that has no store of its own for them.
#[async_trait]
pub trait Vault: Send + Sync {
    async fn reveal(&self, secret: &SecretRef) -> Result<String, Fault>;

    /// The tags of a secret, if it exists.
    async fn tags_of(&self, name: &str) -> Result<Option<Tags>, Fault>;

    async fn create(&self, name: &str, value: &str, tags: &Tags) -> Result<(), Fault>;

    /// Deletes it at once, so it is only for a secret that can be made again.
    async fn erase(&self, name: &str) -> Result<(), Fault>;
}
