//! An undo deletes a store only if that loses nothing. Any other is kept, as a rollback would keep it.

use futures::{StreamExt, stream};
use stackdrop_model::keeping::kept_with;
use stackdrop_model::pass::made_by;
use stackdrop_model::plan::Plan;
use stackdrop_model::schema::Data;
use stackdrop_model::{Record, StackName};

use crate::cloud::{FaultKind, Scope, Subject};
use crate::draft::Draft;
use crate::head::Run;
use crate::{Engine, Result};

const MOST_LOOKS: usize = 3;

impl Engine {
    /// Adds the run's stores that are in use to what the deployed plan keeps. Returns whether there were any.
    pub(super) async fn keep_stores_in_use(&self, draft: &mut Draft, run: &Run) -> Result<bool> {
        let head = &mut draft.head;
        let (deployed, records) = futures::try_join!(
            self.plan_or_empty(&head.stack, head.deployed.as_ref()),
            self.records(&head.stack)
        )?;
        let earlier = &deployed.deployment;
        let is_leaving = |record: &&Record| {
            record.made_by.as_ref() == Some(&run.id)
                && !record.adopted
                && record.ghost.is_none()
                && !run.skip.contains(&record.id)
                && !earlier.kept.contains(&record.key)
                && earlier.bindings.get(&record.id) != Some(&record.key)
        };
        let leaving = Vec::from_iter(records.values().filter(is_leaving));
        // Even one whose create failed is asked: it may only have run out of time.
        let is_a_store = |record: &&Record| {
            record.physical_id.is_some()
                && self.schema(&record.kind).is_ok_and(|schema| schema.data == Data::Store)
        };
        let made_with = std::sync::Arc::new(made_by(&run.id, &records));
        let looks = leaving.iter().copied().filter(is_a_store).map(|record| {
            let subject =
                Subject { is_undone: true, made_with: made_with.clone(), ..record.into() };
            self.why_in_use(&head.stack, record, subject)
        });
        let in_use: Vec<_> = stream::iter(Vec::from_iter(looks)).buffered(10).collect().await;
        let in_use = Vec::from_iter(in_use.into_iter().flatten());
        if in_use.is_empty() {
            return Ok(false);
        }
        for (record, why) in &in_use {
            head.note(&format!(
                "{} is kept, since {why}. An upload that names it takes it back, and a destroy can delete it",
                record.describe()
            ));
        }
        let stores = in_use.into_iter().map(|(record, _)| record).collect();
        let mut kept = kept_with(self.ports.cloud.catalog(), stores, &leaving, &records);
        kept.retain(|key| leaving.iter().any(|record| record.key == *key));
        let mut plan = Plan::clone(&deployed);
        plan.deployment.kept.extend(kept);
        let undone = self.plan_or_empty(&head.stack, run.plan.as_ref()).await?;
        plan.deployment.blueprint.account.clone_from(&undone.deployment.blueprint.account);
        head.deployed = Some(self.put_blob(&head.stack, plan).await?);
        Ok(true)
    }

    async fn why_in_use<'a>(
        &self,
        stack: &StackName,
        record: &'a Record,
        subject: Subject,
    ) -> Option<(&'a Record, String)> {
        let scope = Scope { stack, kind: &record.kind, region: &record.region };
        let mut outcome = self.ports.cloud.contents(scope, &subject).await;
        for _ in 1..MOST_LOOKS {
            if outcome.as_ref().is_err_and(|fault| fault.kind != FaultKind::Refused) {
                outcome = self.ports.cloud.contents(scope, &subject).await;
            }
        }
        let why = outcome
            .unwrap_or_else(|fault| Some(format!("it could not be shown to be empty ({fault})")));
        why.map(|why| (record, why))
    }
}
