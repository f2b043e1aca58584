//! One wake of one step: take the lease, do what can be done now, hand on.

mod calls;
mod converge;
mod fan_in;
mod goal;
mod item;
mod job;
mod pacing;
mod remove;
mod shift;
mod waiting;

use std::collections::BTreeSet;
use std::time::Duration;

use stackdrop_model::pass::{Milestone, Pass, Phase};
use stackdrop_model::status::StackState;
use tracing::Instrument;

pub(crate) use self::item::Failure;
pub use self::item::{Progress, StepItem, TaskState};
use self::shift::Shift;
use crate::head::Head;
use crate::ports::{Key, Message, StepId};
use crate::table::Versioned;
use crate::{Engine, Error, Result};

/// Longer than the step function's timeout, so a holder is dead before anyone takes over.
pub const LEASE: Duration = Duration::from_secs(40);
/// No call starts later than this into a lease.
pub const WORKING_TIME: Duration = Duration::from_secs(15);
const MOST_TAKEOVERS: u32 = 8;
/// Clocks differ, so a message this early is still the step's own.
const EARLINESS: Duration = Duration::from_millis(500);

impl Head {
    fn is_running(&self, step: &StepId) -> bool {
        self.run.as_ref().is_some_and(|run| run.pass == step.pass && !run.is_halted())
    }

    fn is_hurried(&self) -> bool {
        let is_in_the_way = self.first_waiting().is_some() && self.state != StackState::Destroying;
        self.run.as_ref().is_some_and(|run| {
            run.phase == Phase::Cleanup && (run.request.is_none() || is_in_the_way)
        })
    }
}

impl Engine {
    pub(crate) async fn work(&self, id: &StepId) -> Result<()> {
        let Some(item) = self.step_of_current_pass(id).await? else { return Ok(()) };
        let pass = self.blob::<Pass>(&id.stack, &id.pass).await?;
        if id.number >= pass.steps.len() {
            return Ok(());
        }
        // The caller's span outlives this call, and so names the run in a failure too.
        tracing::Span::current().record("run", pass.run.as_str());
        let span = tracing::info_span!("step", step = id.number);
        match self.work_on(id, &pass, item).instrument(span).await {
            // Another holder has the step, and answers for it.
            Err(Error::Conflict) => Ok(()),
            outcome => outcome,
        }
    }

    async fn step_of_current_pass(&self, id: &StepId) -> Result<Option<Versioned<StepItem>>> {
        let items = self.ports.store.get(&[Key::head(&id.stack), Key::step(id)]).await?;
        let is_running = Versioned::<Head>::from_item(items[0].as_ref())?.value.is_running(id);
        is_running.then(|| Versioned::from_item(items[1].as_ref())).transpose()
    }

    async fn work_on(&self, id: &StepId, pass: &Pass, mut item: Versioned<StepItem>) -> Result<()> {
        let (step, now) = (&pass.steps[id.number], self.now());
        if item.value.has_reached(Milestone::Finished) {
            // Its last holder may have died before telling anyone.
            return self.hand_on(id, pass, &item.value, true).await;
        }
        if item.value.is_held(now) || item.value.wake_at.is_some_and(|at| now + EARLINESS < at) {
            return Ok(());
        }
        if item.version == 0 {
            let Some(failed) = self.failures_before(id, pass).await? else { return Ok(()) };
            item.value.tasks =
                step.tasks.iter().map(|task| progress_after(&failed, &task.after)).collect();
            item.value.started_at = Some(now);
        }
        let taken_over = item.value.lease_until.is_some();
        let existed = item.value.has_reached(Milestone::Exists) && !taken_over;
        item.value.takeovers = if taken_over { item.value.takeovers + 1 } else { 0 };
        item.value.lease_until = Some(now + LEASE);
        item.value.wake_at = None;

        let mut shift = Shift::new(self, id, pass, item, now)?;
        shift.save().await?;
        if shift.item.takeovers > MOST_TAKEOVERS {
            shift.item.fail_the_rest(
                step,
                "the step function kept dying on it; find the cause in its logs, then retry",
            );
        }
        let wait = shift.run().await?;
        let item = shift.release(wait).await?;
        if let Some(wait) = wait {
            self.ports.queue.send(vec![Message::Step(id.clone())], wait).await?;
        }
        self.hand_on(id, pass, &item, !existed).await
    }

    /// Wakes whatever this step was the last to hold up, and ends the pass if it is over.
    async fn hand_on(
        &self,
        id: &StepId,
        pass: &Pass,
        item: &StepItem,
        newly_exists: bool,
    ) -> Result<()> {
        let step = &pass.steps[id.number];
        if pass.phase == Phase::Forward && item.failures(step).next().is_some() {
            return self.advance_run(&id.stack).await;
        }
        let finished = item.has_reached(Milestone::Finished);
        let exists = newly_exists && item.has_reached(Milestone::Exists);
        let reached = |milestone| if milestone == Milestone::Exists { exists } else { finished };
        self.wake_followers(id, pass, reached).await?;
        if finished && self.all_finished(id, pass).await? {
            return self.advance_run(&id.stack).await;
        }
        // A mere poll shows what others' writes skipped, ever more rarely as it goes on.
        let age = waiting::between(item.started_at.unwrap_or_default(), self.now());
        let quiet = if finished || exists { Duration::ZERO } else { age * 3 / 4 };
        self.publish_progress(&id.stack, pass.task_count, quiet).await
    }

    /// Fails a step whose message is dead. Returns what it was for, if it still mattered.
    pub(crate) async fn abandon(&self, id: &StepId) -> Result<Option<String>> {
        let Some(Versioned { value: mut item, version }) = self.step_of_current_pass(id).await?
        else {
            return Ok(None);
        };
        let pass = self.blob::<Pass>(&id.stack, &id.pass).await?;
        let Some(step) = pass.steps.get(id.number) else { return Ok(None) };
        // The table must bear the letter out: a step that is going on, or has yet to start, needs no burial.
        if item.is_overdue(self.now()) && self.failures_before(id, &pass).await?.is_some() {
            item.fail_the_rest(step, "its message kept failing and was dead-lettered; find the error in the step function's logs, then retry");
            self.ports.store.write(vec![item.write(id, version, self.now())]).await?;
        }
        Ok(step.tasks.first().map(|task| task.id.to_string()))
    }
}

fn progress_after(
    failed: &BTreeSet<stackdrop_model::RecordKey>,
    after: &BTreeSet<stackdrop_model::RecordKey>,
) -> Progress {
    let state = if failed.is_disjoint(after) { TaskState::Working } else { TaskState::Blocked };
    Progress { state, ..Progress::default() }
}
