//! Every cloud and account that stackdrop provisions in, as one.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use stackdrop_alibaba::AlibabaCloud;
use stackdrop_aws::AwsCloud;
use stackdrop_engine::cloud::{Cloud, Created, Fault, Scope, Subject, Update};
use stackdrop_engine::reader::{Export, Exported, Input, ReadError, Reader};
use stackdrop_formats::Formats;
use stackdrop_model::{Blueprint, Catalog, Diagnostic, Observed, StackName};

use crate::Teams;

/// Every kind of every cloud.
pub fn catalog() -> Catalog {
    [stackdrop_aws::catalog(), stackdrop_alibaba::catalog()]
        .iter()
        .flat_map(Catalog::schemas)
        .copied()
        .collect()
}

/// One role's view of AWS.
pub(crate) struct Account {
    pub aws: Arc<AwsCloud>,
    pub formats: Formats,
}

pub(crate) struct Clouds {
    pub own: Account,
    pub by_team: BTreeMap<String, Account>,
    pub teams: Teams,
    pub alibaba: Arc<AlibabaCloud>,
}

impl Clouds {
    /// With a mapping, a stack outside it has no role at all.
    fn account_of(&self, stack: &StackName) -> Result<&Account, String> {
        match self.teams.of(stack) {
            Some(team) => Ok(&self.by_team[team]),
            None if self.by_team.is_empty() => Ok(&self.own),
            None => {
                let prefixes = Vec::from_iter(self.by_team.keys().map(|team| format!("{team}/")));
                Err(format!(
                    "{stack} is in no team; a stack's name must start with one of {}",
                    prefixes.join(", ")
                ))
            }
        }
    }

    fn of(&self, scope: Scope) -> Result<&dyn Cloud, Fault> {
        let account = self.account_of(scope.stack).map_err(Fault::refused)?;
        Ok(match scope.kind {
            kind if self.alibaba.catalog().get(kind).is_ok() => self.alibaba.as_ref(),
            // Every team's secrets are kept with the installation.
            kind if kind.starts_with("secretsmanager/") => self.own.aws.as_ref(),
            _ => account.aws.as_ref(),
        })
    }
}

#[async_trait]
impl Reader for Clouds {
    fn is_companion(&self, bytes: &[u8]) -> bool {
        self.own.formats.is_companion(bytes)
    }

    fn account(&self, stack: &StackName) -> Result<String, String> {
        self.account_of(stack)?.formats.account(stack)
    }

    async fn read(&self, input: Input<'_>) -> Result<Blueprint, ReadError> {
        let account = self
            .account_of(input.stack)
            .map_err(|problem| ReadError::Invalid(vec![Diagnostic::new(problem)]))?;
        account.formats.read(input).await
    }

    fn export(&self, export: &Export) -> Result<Exported, String> {
        self.own.formats.export(export)
    }
}

#[async_trait]
impl Cloud for Clouds {
    fn catalog(&self) -> &Catalog {
        &self.own.formats.catalog
    }

    async fn read(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Vec<Observed>>, Fault> {
        self.of(scope)?.read(scope, subjects).await
    }

    async fn create(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<Created>, Fault> {
        self.of(scope)?.create(scope, subjects).await
    }

    async fn finish(&self, scope: Scope<'_>, subject: &Subject) -> Result<(), Fault> {
        self.of(scope)?.finish(scope, subject).await
    }

    async fn update(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
        update: &Update,
    ) -> Result<(), Fault> {
        self.of(scope)?.update(scope, subjects, update).await
    }

    async fn delete(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<String>, Fault> {
        self.of(scope)?.delete(scope, subjects).await
    }

    async fn contents(&self, scope: Scope<'_>, subject: &Subject) -> Result<Option<String>, Fault> {
        self.of(scope)?.contents(scope, subject).await
    }

    async fn users(&self, scope: Scope<'_>, subject: &Subject) -> Result<Vec<Vec<String>>, Fault> {
        self.of(scope)?.users(scope, subject).await
    }
}
