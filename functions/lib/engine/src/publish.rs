//! Tells the outside what the table says: the status object, history objects and events.

use std::collections::BTreeMap;
use std::time::Duration;

use stackdrop_model::pass::Phase;
use stackdrop_model::plan::{Action, Plan, Records};
use stackdrop_model::status::{Drift, PlanStatus, Status};
use stackdrop_model::value::{Unresolved, resolve};
use stackdrop_model::{RecordKey, ResourceId, StackName};

use crate::head::{Announcement, Head};
use crate::ports::{ObjectInfo, Precondition};
use crate::resource_status::View;
use crate::{Engine, Error, Result, until_written};

/// What each record's task is waiting for.
type Waits = BTreeMap<RecordKey, String>;

fn pretty(document: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec_pretty(document).map_err(|error| Error::Corrupt(error.to_string()))
}

impl Engine {
    /// Publishes whatever is owed, and only then tells the sweep that nothing is.
    pub(crate) async fn settle(&self, stack: &StackName) -> Result<()> {
        let mut announced = 0;
        for _ in 0..5 {
            let mut draft = self.draft(stack).await?;
            if !draft.head.unpublished {
                break;
            }
            let mut events = Vec::new();
            for (sequence, announcement) in draft.head.outbox.drain(..) {
                match announcement {
                    _ if sequence <= announced => continue,
                    Announcement::Event(event) => events.push(event),
                    Announcement::Revision(revision) => {
                        self.ports
                            .objects
                            .put(
                                &stack.history_key(revision.revision),
                                pretty(&revision)?,
                                Precondition::None,
                            )
                            .await?;
                    }
                }
                announced = sequence;
            }
            // Whoever acts on an event should find the status at least as new.
            self.publish_status(stack).await?;
            self.ports.events.publish(events).await?;
            draft.head.unpublished = false;
            match self.write_head(draft).await {
                Err(Error::Conflict) => {}
                outcome => return outcome,
            }
        }
        Ok(())
    }

    pub(crate) async fn publish_status(&self, stack: &StackName) -> Result<()> {
        until_written(|| async {
            let published = self.ports.objects.head(&stack.status_key(), None).await?;
            self.replace_status(stack, published).await
        })
        .await
    }

    /// Shows a run's progress, unless that was done within `quiet`. A larger stack is shown less often.
    pub(crate) async fn publish_progress(
        &self,
        stack: &StackName,
        tasks: usize,
        quiet: Duration,
    ) -> Result<()> {
        let interval = quiet.max(Duration::from_secs(2 + tasks as u64 / 50));
        let published = self.ports.objects.head(&stack.status_key(), None).await?;
        if published.as_ref().is_some_and(|published| self.now() < published.modified + interval) {
            return Ok(());
        }
        match self.replace_status(stack, published).await {
            Err(Error::Conflict) => Ok(()),
            outcome => outcome,
        }
    }

    async fn replace_status(&self, stack: &StackName, published: Option<ObjectInfo>) -> Result<()> {
        let head = self.draft(stack).await?.head;
        let records = self.records(stack).await?;
        self.put_status(head, &records, published).await
    }

    /// `head` and `records` must have been current after `published` was, so that a write that wins
    /// is never the older one.
    pub(crate) async fn put_status(
        &self,
        head: Head,
        records: &Records,
        published: Option<ObjectInfo>,
    ) -> Result<()> {
        let only_if =
            published.map_or(Precondition::Absent, |published| Precondition::Etag(published.etag));
        let key = head.stack.status_key();
        let status = pretty(&self.status(head, records).await?)?;
        self.ports.objects.put(&key, status, only_if).await.map(drop)
    }

    async fn waits(&self, head: &Head) -> Result<Waits> {
        let Some(run) = &head.run else { return Ok(Waits::new()) };
        let (pass, items) = self.pass_and_items(&head.stack, &run.pass).await?;
        let tasks = pass
            .steps
            .iter()
            .zip(&items)
            .flat_map(|(step, item)| step.tasks.iter().zip(&item.value.tasks));
        Ok(tasks
            .filter_map(|(task, progress)| Some((task.key.clone(), progress.waiting_for.clone()?)))
            .collect())
    }

    /// What the deployed plan let go of, and what an undo hands back.
    async fn released(&self, head: &Head, deployed: &Plan) -> Result<Vec<String>> {
        let undo = head.run.iter().chain(&head.unfinished).find(|run| run.phase == Phase::Undo);
        let undone =
            self.plan_or_empty(&head.stack, undo.and_then(|run| run.plan.as_ref())).await?;
        let forgotten = deployed.changes.iter().filter(|change| change.action == Action::Forget);
        let ids = forgotten.map(|change| &change.physical_id);
        Ok(ids
            .chain(undone.adopted.values().map(|record| &record.physical_id))
            .flatten()
            .cloned()
            .collect())
    }

    async fn status(&self, head: Head, records: &Records) -> Result<Status> {
        let stack = &head.stack;
        let deployed = self.plan_or_empty(stack, head.deployed.as_ref()).await?;
        let applying = head.run.as_ref().filter(|run| run.phase == Phase::Forward);
        let in_view = match applying {
            Some(run) => self.plan_or_empty(stack, run.plan.as_ref()).await?,
            None => deployed.clone(),
        };
        let waits = self.waits(&head).await?;
        let mut notes = in_view.deployment.blueprint.notes.clone();
        let mut plan = None;
        if let Some(shown) = &head.shown_plan {
            let stored = self.plan_or_empty(stack, Some(&shown.blob)).await?;
            let blueprint = &stored.deployment.blueprint;
            if blueprint.plan_only {
                notes.clone_from(&blueprint.notes);
            }
            plan = Some(PlanStatus {
                hash: shown.hash.clone(),
                request: shown.request.clone(),
                waits_because: shown.waits_because.clone(),
                needs_explicit_approval: shown.explicit,
                changes: stored.changes.clone(),
                notes: blueprint.notes.iter().chain(&stored.notes).cloned().collect(),
            });
        }
        let (released, holds_failed_work) =
            (self.released(&head, &deployed).await?, head.holds_failed_work());
        notes.extend(head.notes);

        let deployment = &deployed.deployment;
        let output =
            |id: &ResourceId, name: &str| records.get(deployment.bindings.get(id)?)?.output(name);
        let mut outputs = BTreeMap::new();
        for (name, value) in &deployment.blueprint.graph.outputs {
            match resolve(value, &output) {
                Ok(value) => drop(outputs.insert(name.clone(), value)),
                Err(Unresolved::Failed(why)) => {
                    notes.push(format!("the output {name} has no value: {why}"))
                }
                Err(Unresolved::Missing(..)) => {}
            }
        }
        // The last check was of a revision that the cloud no longer follows.
        let drift = if holds_failed_work { Drift::default() } else { head.drift };
        Ok(Status {
            resources: View {
                deployment: &in_view.deployment,
                records,
                waits: &waits,
                drift: &drift,
                applying: applying.is_some(),
            }
            .resources(),
            secret_outputs: deployment.blueprint.secret_outputs.clone(),
            outputs,
            released,
            requests: head.requests.into_iter().rev().map(|request| request.status).collect(),
            stack: head.stack,
            state: head.state,
            revision: head.revision,
            paused: head.paused,
            source: head.source_key,
            plan,
            leftovers: head.leftovers,
            notes,
            drift,
        })
    }
}
