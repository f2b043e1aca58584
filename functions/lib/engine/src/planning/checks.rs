//! The reads that only some plans need: of what was forgotten, of what is to be deleted, and of the
//! cloud's own policies. Nothing here writes.

use futures::{StreamExt, TryStreamExt, stream};
use stackdrop_model::access::{self, ManagedPolicies};
use stackdrop_model::plan::{Action, Bindings, Deployment, Plan};
use stackdrop_model::planner::{Planner, Survey};
use stackdrop_model::value::with_unknowns;
use stackdrop_model::{Blueprint, Condition, Diagnostic, Identity, Observed, Record, StackName};

use super::preview::Setback;
use crate::Engine;
use crate::cloud::{Fault, FaultKind, Scope, Subject};

const READS_AT_ONCE: usize = 10;

/// `None` if the read was refused. Any other fault may pass, so the plan is put off.
fn unless_refused<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Setback> {
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(fault) if fault.kind == FaultKind::Refused => Ok(None),
        Err(fault) => Err(Setback::Later(fault.to_string())),
    }
}

async fn all<T>(reads: Vec<impl Future<Output = Result<T, Setback>>>) -> Result<Vec<T>, Setback> {
    stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
}

/// Rejects the plan with the problems that `looks` find, if they find any.
async fn reject_if_any(
    looks: Vec<impl Future<Output = Result<Option<Diagnostic>, Setback>>>,
) -> Result<(), Setback> {
    let problems = Vec::from_iter(all(looks).await?.into_iter().flatten());
    if problems.is_empty() { Ok(()) } else { Err(Setback::Rejected(problems)) }
}

impl Engine {
    async fn read_by_id(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Observed>, Setback> {
        let found = unless_refused(self.ports.cloud.read(scope, subjects).await)?;
        Ok(found.into_iter().flatten().flatten().collect())
    }

    /// Notes each resource that the stack let go of, that is still there, and that `target` would make a second time.
    pub(super) async fn find_forgotten(
        &self,
        stack: &StackName,
        (current, target): (&Deployment, &Blueprint),
        bindings: &Bindings,
        survey: &mut Survey,
    ) -> Result<(), Setback> {
        let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (id, physical_id) in
            current.forgotten.iter().filter(|(id, _)| !bindings.contains_key(*id))
        {
            let Some(resource) = target.graph.resources.get(id) else { continue };
            let schema = self.schema(&resource.kind)?;
            // Any other is refused for its name, or is the same resource.
            if !matches!(schema.identity, Identity::Tag | Identity::Token) || schema.resets {
                continue;
            }
            let Ok(spec) = schema.canonical(with_unknowns(&resource.fields)) else { continue };
            let subject =
                Subject { physical_id: Some(physical_id.clone()), spec, ..Subject::default() };
            groups.entry((schema.kind, resource.region.as_str())).or_default().push((id, subject));
        }
        for ((kind, region), group) in groups {
            let subjects = Vec::from_iter(group.iter().map(|(_, subject)| subject.clone()));
            let found = self.read_by_id(Scope { stack, kind, region }, &subjects).await?;
            for live in found.iter().filter(|live| live.condition != Condition::Deleting) {
                let is_its = |(_, subject): &&(_, Subject)| {
                    subject.physical_id.as_ref() == Some(&live.physical_id)
                };
                if let Some((id, _)) = group.iter().find(is_its) {
                    let twin = format!(
                        "{} was made for it, and is still there since the stack let go of it",
                        live.physical_id
                    );
                    survey.lookalikes.insert((*id).clone(), twin);
                }
            }
        }
        Ok(())
    }

    /// Refuses a plan that would delete the rest, and only then meet a store that the cloud will not delete.
    pub(super) async fn check_empty(
        &self,
        stack: &StackName,
        planner: &Planner<'_>,
        plan: &Plan,
    ) -> Result<(), Setback> {
        let deployment = &plan.deployment;
        let must_be_empty = |record: &&Record| {
            let is_planned = |change: &stackdrop_model::plan::Change| {
                change.action == Action::Delete && change.id == record.id
            };
            self.schema(&record.kind).is_ok_and(|schema| schema.deleted_only_if_empty)
                && planner.survey.has_found(&record.key)
                && plan.changes.iter().any(is_planned)
        };
        let going = deployment
            .doomed
            .difference(&deployment.released)
            .filter_map(|key| planner.records.get(key));
        let looks = going.filter(must_be_empty).map(|record| async move {
            let scope = Scope { stack, kind: &record.kind, region: &record.region };
            let why = unless_refused(self.ports.cloud.contents(scope, &record.into()).await)?.flatten();
            Ok(why.map(|why| {
                let problem = format!("{why}, and stackdrop never empties one. Empty it first, or keep it: with --keep-data, or with `deletionPolicy: Orphan`");
                deployment.blueprint.blame(&record.id, "", &problem)
            }))
        });
        reject_if_any(looks.collect()).await
    }

    /// Refuses to empty a resource for its replacement, if a user that the plan cannot move would then stop its delete.
    pub(super) async fn check_holders(
        &self,
        stack: &StackName,
        planner: &Planner<'_>,
        plan: &Plan,
    ) -> Result<(), Setback> {
        if plan.delete_first.is_empty() {
            return Ok(());
        }
        // A rule or a listener of ours may be inside a parent that is not.
        let ours = Vec::from_iter(planner.records.values().flat_map(|record| {
            let parent =
                planner.catalog.get(&record.kind).ok().and_then(|schema| record.parent_id(schema));
            record.physical_id.as_deref().into_iter().chain(parent)
        }));
        let is_ours =
            |ids: &Vec<String>| ids.iter().any(|id| ours.iter().any(|own| own.ends_with(id)));
        let is_there = |record: &&Record| {
            record.physical_id.is_some() && planner.survey.has_found(&record.key)
        };
        let going = plan.delete_first.iter().filter_map(|key| planner.records.get(key));
        let looks = going.filter(is_there).map(|record| async move {
            let scope = Scope { stack, kind: &record.kind, region: &record.region };
            let users = unless_refused(self.ports.cloud.users(scope, &record.into()).await)?;
            let other = users.into_iter().flatten().find(|ids| !is_ours(ids));
            Ok(other.and_then(|ids| ids.into_iter().next()).map(|other| {
                let problem = format!("it must be deleted before its replacement can be made, but {other} uses it, and the stack cannot move that. Give the new one another name, or move {other} first");
                plan.deployment.blueprint.blame(&record.id, "", &problem)
            }))
        });
        reject_if_any(looks.collect()).await
    }

    /// Why the guards would have a plan wait.
    pub(super) async fn judge(
        &self,
        stack: &StackName,
        planner: &Planner<'_>,
        plan: &mut Plan,
    ) -> Result<Vec<String>, Setback> {
        if plan.changes.is_empty() {
            return Ok(Vec::new());
        }
        let named = access::managed_policies(planner, &plan.deployment);
        let reads = named.into_iter().map(|(kind, arn)| async move {
            let scope = Scope { stack, kind, region: stackdrop_model::schema::GLOBAL };
            let subject = Subject { physical_id: Some(arn.clone()), ..Subject::default() };
            let found = self.read_by_id(scope, &[subject]).await?.pop();
            let document =
                found.and_then(|found| access::document_in(self.schema(kind).ok()?, &found.fields));
            Ok(document.map(|document| (arn, document)))
        });
        let policies =
            ManagedPolicies::from_iter(all(reads.collect()).await?.into_iter().flatten());
        access::new_grants(planner, stack, &mut plan.deployment, &policies)
            .map_err(Setback::Rejected)
    }
}
