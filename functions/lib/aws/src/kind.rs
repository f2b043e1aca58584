//! What a kind implements, and the adapter from its typed fields to the engine's JSON.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use stackdrop_engine::cloud::{Created, Fault, FaultKind, Retag, Subject, Update};
use stackdrop_model::Fields;
use stackdrop_model::record::TOKEN_TAG;
use stackdrop_model::value::to_fields;
pub use stackdrop_model::{Condition, Identity, Observed, Outputs, Pace, Schema, Tags};

pub use crate::clients::Aws;
pub use crate::error::{AwsError, OrAbsent, Result, given};

/// One kind of resource. The implementing struct is its fields, without `tags`.
///
/// No method sleeps, retries or checks ownership, and each may be called again with the same input.
#[async_trait]
pub trait Kind: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SCHEMA: Schema;

    /// Gives equal meanings one spelling, where the fields' types do not.
    fn tidy(&mut self) {}

    /// What finds the resource without its id, for a kind that is not found by its tag.
    fn natural_key(&self) -> Option<String> {
        None
    }

    /// Returns at least every subject that exists. One that is gone is left out, and is no error.
    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>>;

    /// One call that has an effect, which also sets the tags. `update` is then given the rest.
    async fn create(aws: &Aws, subject: &Subject<Self>) -> Result<Created>;

    /// For a kind with `batch_by`, one call for all.
    async fn create_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Created>> {
        each(subjects, |subject| Self::create(aws, subject)).await
    }

    /// What must follow a create although no field stands for it.
    async fn finish(_aws: &Aws, _id: &str, _spec: &Self) -> Result {
        Ok(())
    }

    /// Called only for fields that the schema lets change in place.
    async fn update(_aws: &Aws, _id: &str, _spec: &Self, _update: &Update<Self>) -> Result {
        Err(Fault::refused(format!("no field of {} changes in place", Self::SCHEMA.kind)).into())
    }

    async fn retag(_aws: &Aws, _id: &str, _retag: &Retag) -> Result {
        Err(Fault::refused(format!("{} has no tags", Self::SCHEMA.kind)).into())
    }

    async fn delete(_aws: &Aws, _id: &str, _spec: &Self) -> Result {
        Err(Fault::refused(format!("{} is shared, and is never deleted", Self::SCHEMA.kind)).into())
    }

    /// For a kind with `batch_by`, one call for all.
    async fn delete_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result {
        each(subjects, |subject| Self::delete(aws, id_of(subject), &subject.spec)).await.map(drop)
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
    /// Fields that cannot be read yet.
    pub unseen: &'static [&'static str],
}

impl<K: Kind> Live<K> {
    pub fn new(id: Option<&str>, spec: K, tags: Tags) -> Self {
        Self {
            id: owned(id),
            spec,
            tags,
            outputs: Outputs::new(),
            condition: Condition::Ready,
            children: Vec::new(),
            unseen: &[],
        }
    }

    pub fn output(mut self, name: &str, value: Option<&str>) -> Self {
        self.outputs.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        self
    }

    pub fn into_child(self) -> (&'static str, Observed) {
        (K::SCHEMA.kind, self.into_observed())
    }

    fn into_observed(mut self) -> Observed {
        self.spec.tidy();
        let mut fields = to_fields(&self.spec);
        fields.retain(|name, _| !self.unseen.contains(&name.as_str()));
        Observed {
            physical_id: self.id,
            fields,
            tags: self.tags,
            tags_unseen: self.unseen.contains(&"tags"),
            outputs: self.outputs,
            condition: self.condition,
            children: self.children,
        }
    }
}

pub fn created(id: Option<&str>) -> Result<Created> {
    Ok(Created { physical_id: given(id)?.to_owned(), outputs: Outputs::new() })
}

pub fn pending_if(pending: bool) -> Condition {
    if pending { Condition::Pending("it is pending".into()) } else { Condition::Ready }
}

pub fn id_of<K>(subject: &Subject<K>) -> &str {
    subject.physical_id.as_deref().unwrap_or_default()
}

/// The SDKs make every member optional, even those that AWS always sends.
pub fn owned(text: Option<&str>) -> String {
    text.unwrap_or_default().to_owned()
}

/// For optional text, where AWS may send an empty string for none.
pub fn nonempty(text: Option<&str>) -> Option<String> {
    text.filter(|text| !text.is_empty()).map(str::to_owned)
}

/// One of the SDK's enums, as a field's text.
pub fn word(choice: Option<&impl ToString>) -> Option<String> {
    choice.map(ToString::to_string)
}

/// A field's text, as one of the SDK's enums.
pub fn choice<E: for<'a> From<&'a str>>(word: &Option<String>) -> Option<E> {
    word.as_deref().map(E::from)
}

/// Whether a plan or a drift check is reading. A step has no use for children, so they are left out.
pub fn is_survey<K>(subjects: &[Subject<K>]) -> bool {
    subjects.iter().all(|subject| subject.since.is_none())
}

/// [`each`], less the calls that found nothing.
pub async fn each_found<I, T, F: Future<Output = Result<Option<T>>>>(
    items: impl IntoIterator<Item = I>,
    call: impl FnMut(I) -> F,
) -> Result<Vec<T>> {
    Ok(each(items, call).await?.into_iter().flatten().collect())
}

/// One call for each item, a few at a time, for APIs that take no list.
pub async fn each<I, T, F: Future<Output = Result<T>>>(
    items: impl IntoIterator<Item = I>,
    call: impl FnMut(I) -> F,
) -> Result<Vec<T>> {
    let calls: Vec<_> = items.into_iter().map(call).collect();
    stream::iter(calls).buffered(10).try_collect().await
}

/// A [`Kind`] whose fields are JSON.
#[async_trait]
pub trait AnyKind: Send + Sync {
    fn schema(&self) -> Schema;
    async fn read(&self, aws: &Aws, subjects: &[Subject]) -> Result<Vec<Vec<Observed>>>;
    async fn create(&self, aws: &Aws, subjects: &[Subject]) -> Result<Vec<Created>>;
    async fn finish(&self, aws: &Aws, subject: &Subject) -> Result;
    async fn update(&self, aws: &Aws, subject: &Subject, update: &Update) -> Result;
    async fn delete(&self, aws: &Aws, subjects: &[Subject]) -> Result;
}

pub fn erase<K: Kind>() -> Box<dyn AnyKind> {
    Box::new(Erased::<K>(PhantomData))
}

struct Erased<K>(PhantomData<K>);

fn decode<K: Kind>(mut fields: Fields) -> std::result::Result<K, String> {
    fields.remove("tags");
    // So that a null means "not set" for lists and defaults too.
    fields.retain(|_, value| !value.is_null());
    let mut spec: K = serde_json::from_value(fields.into()).map_err(|error| error.to_string())?;
    spec.tidy();
    Ok(spec)
}

fn spec<K: Kind>(fields: &Fields) -> Result<K> {
    Ok(decode(fields.clone()).map_err(Fault::refused)?)
}

fn typed<K: Kind>(subjects: &[Subject]) -> Result<Vec<Subject<K>>> {
    let typed = |subject: &Subject| {
        let Subject { physical_id, token, spec: fields, tags, since } = subject.clone();
        Ok(Subject { physical_id, token, spec: spec(&fields)?, tags, since })
    };
    subjects.iter().map(typed).collect()
}

#[async_trait]
impl<K: Kind> AnyKind for Erased<K> {
    fn schema(&self) -> Schema {
        Schema { normalize: |fields| decode::<K>(fields).map(to_fields), ..K::SCHEMA }
    }

    async fn read(&self, aws: &Aws, subjects: &[Subject]) -> Result<Vec<Vec<Observed>>> {
        let subjects = typed::<K>(subjects)?;
        let mut by_id = BTreeMap::new();
        let mut by_search: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for live in K::read(aws, &subjects).await? {
            let key = live.spec.natural_key().or_else(|| live.tags.get(TOKEN_TAG).cloned());
            let id = live.id.clone();
            if by_id.insert(id.clone(), live.into_observed()).is_none() {
                by_search.entry(key.unwrap_or_default()).or_default().push(id);
            }
        }
        let answers = |subject: &Subject<K>| {
            let searched = || {
                by_search
                    .get(&subject.spec.natural_key().unwrap_or_else(|| subject.token.clone()))
                    .into_iter()
                    .flatten()
            };
            match subject.physical_id.as_ref().map(|id| by_id.get(id)) {
                Some(Some(observed)) => vec![observed.clone()],
                // A child that was removed and added again is the same child, with a new id.
                Some(None) if K::SCHEMA.identity != Identity::Child => Vec::new(),
                _ => searched().map(|id| by_id[id].clone()).collect(),
            }
        };
        Ok(subjects.iter().map(answers).collect())
    }

    async fn create(&self, aws: &Aws, subjects: &[Subject]) -> Result<Vec<Created>> {
        K::create_all(aws, &typed(subjects)?).await
    }

    async fn finish(&self, aws: &Aws, subject: &Subject) -> Result {
        K::finish(aws, id_of(subject), &spec(&subject.spec)?).await
    }

    async fn update(&self, aws: &Aws, subject: &Subject, update: &Update) -> Result {
        if update.touches(&["tags"]) {
            K::retag(aws, id_of(subject), &update.retag("tags")).await?;
        }
        if update.differences.iter().all(|difference| difference.root() == "tags") {
            return Ok(());
        }
        let update = Update {
            live: spec(&update.live)?,
            outputs: update.outputs.clone(),
            differences: update.differences.clone(),
        };
        K::update(aws, id_of(subject), &spec(&subject.spec)?, &update).await
    }

    async fn delete(&self, aws: &Aws, subjects: &[Subject]) -> Result {
        K::delete_all(aws, &typed(subjects)?).await
    }
}
