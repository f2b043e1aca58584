//! Every cloud that stackdrop provisions in, as one.

use std::sync::Arc;

use async_trait::async_trait;
use stackdrop_engine::cloud::{Cloud, Created, Fault, Scope, Subject, Update};
use stackdrop_model::{Catalog, Observed};

/// Every kind of every cloud.
pub fn catalog() -> Catalog {
    [stackdrop_aws::catalog(), stackdrop_alibaba::catalog()]
        .iter()
        .flat_map(Catalog::schemas)
        .copied()
        .collect()
}

pub(crate) struct Clouds {
    pub aws: Arc<dyn Cloud>,
    pub alibaba: Arc<dyn Cloud>,
    pub catalog: Catalog,
}

impl Clouds {
    fn of(&self, scope: Scope) -> &dyn Cloud {
        if self.alibaba.catalog().get(scope.kind).is_ok() {
            self.alibaba.as_ref()
        } else {
            self.aws.as_ref()
        }
    }
}

#[async_trait]
impl Cloud for Clouds {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    async fn read(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Vec<Observed>>, Fault> {
        self.of(scope).read(scope, subjects).await
    }

    async fn create(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<Created>, Fault> {
        self.of(scope).create(scope, subjects).await
    }

    async fn finish(&self, scope: Scope<'_>, subject: &Subject) -> Result<(), Fault> {
        self.of(scope).finish(scope, subject).await
    }

    async fn update(
        &self,
        scope: Scope<'_>,
        subject: &Subject,
        update: &Update,
    ) -> Result<(), Fault> {
        self.of(scope).update(scope, subject, update).await
    }

    async fn delete(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<(), Fault> {
        self.of(scope).delete(scope, subjects).await
    }
}
