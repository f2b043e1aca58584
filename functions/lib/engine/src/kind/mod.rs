//! What a kind implements, in any cloud, and the helpers that kinds share.

mod erased;
mod provider;
mod redaction;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use stackdrop_model::access::Access;
pub use stackdrop_model::manifest::{Manifest, Naming};
pub use stackdrop_model::safeguard::{Safeguard, Safer, Stake};
pub use stackdrop_model::schema::{Data, Floating};
pub use stackdrop_model::value::UNKNOWN;
use stackdrop_model::value::to_fields;
pub use stackdrop_model::{Condition, Identity, Observed, Outputs, Pace, Schema, SecretRef, Tags};

pub use self::erased::{AnyKind, erase};
pub use self::provider::{Kinds, Provider};
pub use crate::cloud::{Created, Fault, FaultKind, Retag, Subject, Update};

/// The way into one region of a cloud.
#[async_trait]
pub trait Client: Send + Sync + 'static {
    type Error: From<Fault> + Into<Fault> + Send;

    /// A secret's value, so that it can be taken out of an error.
    async fn reveal(&self, secret: &SecretRef) -> Result<String, Fault>;
}

type Outcome<C, T = ()> = Result<T, <C as Client>::Error>;

/// One kind of resource. The implementing struct is its fields, without `tags`.
///
/// No method sleeps, retries or checks ownership, and each may be called again with the same input.
#[async_trait]
pub trait Kind<C: Client>: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SCHEMA: Schema;
    /// `update` is given changes to tags too, and `retag` is not called.
    const RETAGS_IN_UPDATE: bool = false;

    /// Gives equal meanings one spelling, where the fields' types do not.
    fn tidy(&mut self) {}

    /// Refuses fields that cannot go together. A value may still be [`UNKNOWN`].
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    /// What finds the resource without its id, for a kind that is not found by its tag.
    fn natural_key(&self) -> Option<String> {
        None
    }

    /// Returns at least every subject that exists. One that is gone is left out, and is no error.
    async fn read(client: &C, subjects: &[Subject<Self>]) -> Outcome<C, Vec<Live<Self>>>;

    /// One call that has an effect, which also sets the tags. `update` is then given the rest.
    async fn create(client: &C, subject: &Subject<Self>) -> Outcome<C, Created>;

    /// For a kind with `batch_by`, one call for all.
    async fn create_all(client: &C, subjects: &[Subject<Self>]) -> Outcome<C, Vec<Created>> {
        each(subjects, |subject| Self::create(client, subject)).await
    }

    /// What must follow a create although no field stands for it.
    async fn finish(_client: &C, _id: &str, _spec: &Self) -> Outcome<C> {
        Ok(())
    }

    /// Called only for fields that the schema lets change in place.
    async fn update(_client: &C, _id: &str, _spec: &Self, _update: &Update<Self>) -> Outcome<C> {
        Err(Fault::refused(format!("no field of {} changes in place", Self::SCHEMA.kind)).into())
    }

    async fn retag(_client: &C, _id: &str, _retag: &Retag) -> Outcome<C> {
        Err(Fault::refused(format!("{} has no tags", Self::SCHEMA.kind)).into())
    }

    /// For a kind with `retags_together`, one call for all.
    async fn retag_all(client: &C, ids: &[&str], retag: &Retag) -> Outcome<C> {
        each(ids, |id| Self::retag(client, id, retag)).await.map(drop)
    }

    /// For a store, why deleting it now would lose something beyond recovery.
    async fn contents(_client: &C, _subject: &Subject<Self>) -> Outcome<C, Option<String>> {
        Ok(Some("it cannot be shown to be empty".into()))
    }

    /// See [`crate::cloud::Cloud::users`].
    async fn users(_client: &C, _id: &str) -> Outcome<C, Vec<Vec<String>>> {
        Ok(Vec::new())
    }

    /// Lifts what would make a delete fail, for a resource that is being undone.
    async fn unprotect(_client: &C, _id: &str, _spec: &Self) -> Outcome<C> {
        Ok(())
    }

    async fn delete(_client: &C, _id: &str, _spec: &Self) -> Outcome<C> {
        Err(Fault::refused(format!("{} is shared, and is never deleted", Self::SCHEMA.kind)).into())
    }

    /// For a kind with `batch_by`, one call for all. Returns what they leave behind.
    async fn delete_all(client: &C, subjects: &[Subject<Self>]) -> Outcome<C, Vec<String>> {
        each(subjects, |subject| Self::delete(client, id_of(subject), &subject.spec)).await?;
        Ok(Vec::new())
    }
}

/// A resource as a read found it.
pub struct Live<K> {
    pub id: String,
    pub spec: K,
    pub tags: Tags,
    pub outputs: Outputs,
    pub condition: Condition,
    pub children: Vec<(&'static str, Observed)>,
    pub additions: Vec<(String, String)>,
    /// Fields that cannot be read yet.
    pub unseen: &'static [&'static str],
}

impl<K> Live<K> {
    pub fn new(id: Option<&str>, spec: K, tags: Tags) -> Self {
        Self {
            id: id.unwrap_or_default().to_owned(),
            spec,
            tags,
            outputs: Outputs::new(),
            condition: Condition::Ready,
            children: Vec::new(),
            additions: Vec::new(),
            unseen: &[],
        }
    }

    pub fn output(mut self, name: &str, value: Option<&str>) -> Self {
        self.outputs.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        self
    }

    pub fn into_child<C: Client>(self) -> (&'static str, Observed)
    where
        K: Kind<C>,
    {
        (K::SCHEMA.kind, self.into_observed())
    }

    fn into_observed<C: Client>(mut self) -> Observed
    where
        K: Kind<C>,
    {
        self.spec.tidy();
        let mut fields = to_fields(&self.spec);
        fields.retain(|name, _| !self.unseen.contains(&name.as_str()));
        Observed {
            physical_id: self.id,
            fields,
            tags: Some(self.tags).filter(|_| !self.unseen.contains(&"tags")),
            outputs: self.outputs,
            condition: self.condition,
            children: self.children,
            additions: self.additions,
        }
    }
}

pub fn pending_if(pending: bool) -> Condition {
    if pending { Condition::Pending("it is pending".into()) } else { Condition::Ready }
}

pub fn id_of<K>(subject: &Subject<K>) -> &str {
    subject.physical_id.as_deref().unwrap_or_default()
}

/// Whether a plan or a drift check is reading. A step has no use for children, so they are left out.
pub fn is_survey<K>(subjects: &[Subject<K>]) -> bool {
    subjects.iter().all(|subject| subject.since.is_none())
}

/// One call for each item, a few at a time, for APIs that take no list.
pub async fn each<I, T, E, F: Future<Output = Result<T, E>>>(
    items: impl IntoIterator<Item = I>,
    call: impl FnMut(I) -> F,
) -> Result<Vec<T>, E> {
    let calls: Vec<_> = items.into_iter().map(call).collect();
    stream::iter(calls).buffered(10).try_collect().await
}

/// Fails with the message unless the rule holds.
pub fn require(holds: bool, message: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| message.to_owned())
}
