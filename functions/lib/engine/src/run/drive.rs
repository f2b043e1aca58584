//! Looks over every step of the current pass: wakes the overdue, and sees when the pass has ended.

use std::sync::Arc;
use std::time::Duration;

use stackdrop_model::StackName;
use stackdrop_model::pass::{Milestone, Pass, Phase};
use stackdrop_model::record::SETTLING;
use stackdrop_model::status::StackState;

use crate::advance::Moved;
use crate::draft::Draft;
use crate::head::{MOST_LISTED, Run};
use crate::ports::StepId;
use crate::step::{Failure, StepItem};
use crate::table::{Versioned, pass_partition};
use crate::{Engine, Result};

impl Engine {
    /// A pass, and the item of each of its steps.
    pub(crate) async fn pass_and_items(
        &self,
        stack: &StackName,
        hash: &str,
    ) -> Result<(Arc<Pass>, Vec<Versioned<StepItem>>)> {
        let partition = pass_partition(stack, hash);
        let (pass, stored) = futures::try_join!(
            self.blob::<Pass>(stack, hash),
            self.ports.store.query(&partition, "")
        )?;
        let mut items = vec![Versioned::<StepItem>::default(); pass.steps.len()];
        for (number, item) in &stored {
            if let Some(slot) = number.parse().ok().and_then(|number: usize| items.get_mut(number))
            {
                *slot = Versioned::from_item(Some(item))?;
            }
        }
        Ok((pass, items))
    }

    pub(crate) async fn drive(&self, mut draft: Draft, run: &Run) -> Result<Moved> {
        let stack = draft.head.stack.clone();
        let (pass, items) = self.pass_and_items(&stack, &run.pass).await?;
        let step_id = |number| StepId { stack: stack.clone(), pass: run.pass.clone(), number };
        let failures: Vec<Failure> = pass
            .steps
            .iter()
            .zip(&items)
            .flat_map(|(step, item)| item.value.failures(step))
            .collect();
        let finished = items.iter().all(|item| item.value.has_reached(Milestone::Finished));
        let now = self.now();

        if run.phase == Phase::Forward && !run.is_halted() {
            let mut causes: Vec<_> = failures
                .iter()
                .filter(|failure| !failure.blocked)
                .map(Failure::to_string)
                .take(MOST_LISTED / 10)
                .collect();
            if causes.is_empty() && !finished && now > run.deadline {
                let unfinished = pass
                    .steps
                    .iter()
                    .zip(&items)
                    .filter(|(_, item)| item.version > 0)
                    .flat_map(|(step, item)| item.value.unfinished(step));
                let names: Vec<_> = unfinished.take(10).collect();
                causes.push(format!(
                    "the run passed `timeoutMinutes` while it waited for {}; raise it and retry",
                    names.join(", ")
                ));
            }
            if !causes.is_empty() {
                draft.head.run = Some(Run { halted_by: causes, ..run.clone() });
                return self.moved(draft).await;
            }
        }

        if run.is_halted() {
            // A worker takes its lease and then reads the head, and we have written the head and
            // then read the leases. So either it stops, or we see it here.
            if items.iter().any(|item| item.value.is_held(now)) {
                return self.advance_later(&stack, Duration::from_secs(1)).await;
            }
            for (number, item) in
                items.iter().enumerate().filter(|(_, item)| item.value.lease_until.is_some())
            {
                let fenced = StepItem { lease_until: None, ..item.value.clone() };
                self.ports
                    .store
                    .write(vec![fenced.write(&step_id(number), item.version, now)])
                    .await?;
            }
        } else if !finished {
            let order = pass
                .first
                .iter()
                .copied()
                .chain((0..items.len()).filter(|&number| !pass.steps[number].after.is_empty()));
            let overdue = order.filter(|&number| {
                let may_start = pass.steps[number]
                    .after
                    .iter()
                    .all(|&(earlier, milestone)| items[earlier].value.has_reached(milestone));
                may_start && items[number].value.is_overdue(now)
            });
            self.wake(&stack, &run.pass, &pass, overdue.collect()).await?;
            return Ok(Moved::No);
        }

        items.iter().flat_map(|item| item.value.notes()).for_each(|note| draft.head.note(note));
        if pass.deletes {
            draft.head.deletes_settled_at = now + SETTLING;
        }
        let mut run = run.clone();
        if run.is_halted() && run.undoes {
            draft.head.state = StackState::RollingBack;
            run.phase = Phase::Undo;
            self.keep_stores_in_use(&mut draft, &run).await?;
            self.enter(&mut draft, run).await?;
        } else if run.phase == Phase::Undo
            && !failures.is_empty()
            && self.keep_stores_in_use(&mut draft, &run).await?
        {
            // A store came into use during the undo, and held up the rest. Each new pass keeps more.
            self.enter(&mut draft, run).await?;
        } else if run.phase == Phase::Forward && !run.is_halted() {
            let plan = self.plan_or_empty(&stack, run.plan.as_ref()).await?;
            self.commit(&mut draft, &mut run, &plan);
            self.enter(&mut draft, run).await?;
        } else {
            draft.head.end_run(run, &self.records(&stack).await?, failures, now);
        }
        self.moved(draft).await
    }
}
