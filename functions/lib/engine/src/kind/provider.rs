//! A cloud made of kinds.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use stackdrop_model::{Catalog, Observed};

use super::{AnyKind, Client};
use crate::cloud::{Cloud, Created, Fault, Scope, Subject, Update};

pub struct Kinds<C> {
    by_name: BTreeMap<&'static str, Box<dyn AnyKind<C>>>,
    pub catalog: Catalog,
}

impl<C> FromIterator<Box<dyn AnyKind<C>>> for Kinds<C> {
    fn from_iter<I: IntoIterator<Item = Box<dyn AnyKind<C>>>>(kinds: I) -> Self {
        let by_name: BTreeMap<_, _> =
            kinds.into_iter().map(|kind| (kind.schema().kind, kind)).collect();
        Self { catalog: by_name.values().map(|kind| kind.schema()).collect(), by_name }
    }
}

impl<C> Kinds<C> {
    fn get(&self, scope: Scope) -> Result<&dyn AnyKind<C>, Fault> {
        let kind = self.by_name.get(scope.kind).map(Box::as_ref);
        kind.ok_or_else(|| Fault::refused(format!("there is no kind {}", scope.kind)))
    }
}

pub trait Provider: Send + Sync {
    type Client: Client;

    fn kinds(&self) -> &Kinds<Self::Client>;

    /// A client that writes must not try a call again by itself.
    fn client(&self, scope: Scope, writes: bool) -> Arc<Self::Client>;
}

#[async_trait]
impl<P: Provider> Cloud for P {
    fn catalog(&self) -> &Catalog {
        &self.kinds().catalog
    }

    async fn read(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Vec<Observed>>, Fault> {
        self.kinds().get(scope)?.read(&self.client(scope, false), subjects).await
    }

    async fn create(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<Created>, Fault> {
        self.kinds().get(scope)?.create(&self.client(scope, true), subjects).await
    }

    async fn finish(&self, scope: Scope<'_>, subject: &Subject) -> Result<(), Fault> {
        self.kinds().get(scope)?.finish(&self.client(scope, true), subject).await
    }

    async fn update(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
        update: &Update,
    ) -> Result<(), Fault> {
        self.kinds().get(scope)?.update(&self.client(scope, true), subjects, update).await
    }

    async fn delete(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<String>, Fault> {
        self.kinds().get(scope)?.delete(&self.client(scope, true), subjects).await
    }

    async fn contents(&self, scope: Scope<'_>, subject: &Subject) -> Result<Option<String>, Fault> {
        self.kinds().get(scope)?.contents(&self.client(scope, false), subject).await
    }

    async fn users(&self, scope: Scope<'_>, subject: &Subject) -> Result<Vec<Vec<String>>, Fault> {
        self.kinds().get(scope)?.users(&self.client(scope, false), subject).await
    }
}
