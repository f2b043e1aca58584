//! The adapter from a kind's typed fields to the engine's JSON.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use async_trait::async_trait;
use serde_json::Value;
use stackdrop_model::value::to_fields;
use stackdrop_model::{Fields, Identity, Observed, Schema, Shape};

use super::redaction::{checked, redacted};
use super::{Client, Condition, Data, FaultKind, Kind, id_of, is_survey};
use crate::cloud::{Created, Fault, Subject, Update};

type Result<T = (), E = Fault> = std::result::Result<T, E>;

/// A [`Kind`] whose fields are JSON.
#[async_trait]
pub trait AnyKind<C>: Send + Sync {
    fn schema(&self) -> Schema;
    async fn read(&self, client: &C, subjects: &[Subject]) -> Result<Vec<Vec<Observed>>>;
    async fn create(&self, client: &C, subjects: &[Subject]) -> Result<Vec<Created>>;
    async fn finish(&self, client: &C, subject: &Subject) -> Result;
    async fn update(&self, client: &C, subjects: &[Subject], update: &Update) -> Result;
    async fn delete(&self, client: &C, subjects: &[Subject]) -> Result<Vec<String>>;
    async fn contents(&self, client: &C, subject: &Subject) -> Result<Option<String>>;
    async fn users(&self, client: &C, subject: &Subject) -> Result<Vec<Vec<String>>>;
}

pub fn erase<C: Client, K: Kind<C>>() -> Box<dyn AnyKind<C>> {
    Box::new(Erased::<K>(PhantomData))
}

struct Erased<K>(PhantomData<K>);

/// So that a null means "not set" for lists and defaults too.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn decode<C: Client, K: Kind<C>>(mut fields: Fields) -> Result<K, String> {
    fields.remove("tags");
    let mut value = fields.into();
    drop_nulls(&mut value);
    let mut spec: K = serde_json::from_value(value).map_err(|error| error.to_string())?;
    spec.tidy();
    Ok(spec)
}

fn normalize<C: Client, K: Kind<C>>(fields: Fields) -> Result<Fields, String> {
    let spec = decode::<C, K>(fields)?;
    spec.check().map(|()| to_fields(spec))
}

fn spec<C: Client, K: Kind<C>>(fields: &Fields) -> Result<K> {
    decode(fields.clone()).map_err(Fault::refused)
}

fn typed<C: Client, K: Kind<C>>(subjects: &[Subject]) -> Result<Vec<Subject<K>>> {
    let typed = |subject: &Subject| {
        Ok(Subject {
            physical_id: subject.physical_id.clone(),
            token: subject.token.clone(),
            spec: spec(&subject.spec)?,
            tags: subject.tags.clone(),
            since: subject.since,
            is_new: subject.is_new,
            is_undone: subject.is_undone,
            made_with: subject.made_with.clone(),
            is_adopted: subject.is_adopted,
            search_tag: subject.search_tag,
        })
    };
    subjects.iter().map(typed).collect()
}

#[async_trait]
impl<C: Client, K: Kind<C>> AnyKind<C> for Erased<K> {
    fn schema(&self) -> Schema {
        Schema { normalize: normalize::<C, K>, shape: Shape::of::<K>, ..K::SCHEMA }
    }

    async fn read(&self, client: &C, untyped: &[Subject]) -> Result<Vec<Vec<Observed>>> {
        let subjects = typed::<C, K>(untyped)?;
        let search_tag = subjects.iter().find_map(|subject| subject.search_tag);
        let search_tag = search_tag.unwrap_or(Subject::<()>::default().search_tag());
        let mut by_id = BTreeMap::new();
        let mut by_search: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for mut live in K::read(client, &subjects).await.map_err(Into::into)? {
            // A task can fail long after its call, and quote it then. Only a step shows the reason.
            if let Condition::Failed(reason) = &mut live.condition
                && !is_survey(&subjects)
            {
                *reason = redacted(client, untyped, reason).await;
            }
            let key = live.spec.natural_key().or_else(|| live.tags.get(search_tag).cloned());
            let id = live.id.clone();
            if by_id.insert(id.clone(), live.into_observed()).is_none() {
                key.into_iter().for_each(|key| by_search.entry(key).or_default().push(id.clone()));
            }
        }
        let answers = |subject: &Subject<K>| {
            let key = subject.spec.natural_key().unwrap_or_else(|| subject.token.clone());
            match subject.physical_id.as_ref().map(|id| by_id.get(id)) {
                Some(Some(observed)) => vec![observed.clone()],
                // A child that was removed and added again is the same child, with a new id.
                Some(None) if K::SCHEMA.identity != Identity::Child => Vec::new(),
                _ => {
                    by_search.get(&key).into_iter().flatten().map(|id| by_id[id].clone()).collect()
                }
            }
        };
        Ok(subjects.iter().map(answers).collect())
    }

    async fn create(&self, client: &C, subjects: &[Subject]) -> Result<Vec<Created>> {
        let outcome = K::create_all(client, &typed(subjects)?).await.map_err(Into::into);
        checked(client, subjects, outcome).await
    }

    async fn finish(&self, client: &C, subject: &Subject) -> Result {
        K::finish(client, id_of(subject), &spec(&subject.spec)?).await.map_err(Into::into)
    }

    async fn update(&self, client: &C, subjects: &[Subject], update: &Update) -> Result {
        if update.touches(&["tags"]) && !K::RETAGS_IN_UPDATE {
            let ids = Vec::from_iter(subjects.iter().map(id_of));
            K::retag_all(client, &ids, &update.retag("tags")).await.map_err(Into::into)?;
        }
        if !K::RETAGS_IN_UPDATE && update.only_retags() {
            return Ok(());
        }
        let subject = &subjects[0];
        let update = Update {
            live: spec(&update.live)?,
            outputs: update.outputs.clone(),
            differences: update.differences.clone(),
        };
        let outcome = K::update(client, id_of(subject), &spec(&subject.spec)?, &update)
            .await
            .map_err(Into::into);
        checked(client, subjects, outcome).await
    }

    async fn delete(&self, client: &C, subjects: &[Subject]) -> Result<Vec<String>> {
        let subjects = typed::<C, K>(subjects)?;
        for subject in subjects.iter().filter(|subject| subject.is_undone) {
            // It was empty when the undo began, and the run's hosts may have written to it since.
            if K::SCHEMA.data == Data::Store
                && let Some(why) = K::contents(client, subject).await.map_err(Into::into)?
            {
                return Err(Fault::refused(format!("{why}, so it is not deleted")));
            }
            K::unprotect(client, id_of(subject), &subject.spec).await.map_err(Into::into)?;
        }
        K::delete_all(client, &subjects).await.map_err(Into::into)
    }

    async fn users(&self, client: &C, subject: &Subject) -> Result<Vec<Vec<String>>> {
        K::users(client, id_of(subject)).await.map_err(Into::into)
    }

    async fn contents(&self, client: &C, subject: &Subject) -> Result<Option<String>> {
        let subjects = typed::<C, K>(std::slice::from_ref(subject))?;
        match K::contents(client, &subjects[0]).await.map_err(Into::into) {
            Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
            outcome => outcome,
        }
    }
}
