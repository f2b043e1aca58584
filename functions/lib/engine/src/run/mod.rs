//! A run's life: forward, then either the commit and clean-up, or undo.

mod drive;
mod ending;
mod keeping;

use std::collections::BTreeSet;
use std::time::Duration;

use stackdrop_model::pass::{Passes, Phase};
use stackdrop_model::plan::{Plan, Records};
use stackdrop_model::status::{Drift, DriftState, Outcome, Revision, StackState};
use stackdrop_model::{ResourceId, RunId, Settings};

use crate::blobs::blob_key;
use crate::draft::Draft;
use crate::head::{Announcement, Intent, MOST_LISTED, Run, Watch};
use crate::ports::{Key, Write};
use crate::{Engine, Error, Result};

const MOST_REPORTED: usize = 6;

fn minutes(count: u32) -> Duration {
    Duration::from_secs(u64::from(count) * 60)
}

impl Engine {
    pub(crate) async fn start(
        &self,
        draft: &mut Draft,
        id: RunId,
        request: &str,
        intent: &Intent,
        plan: Plan,
    ) -> Result<()> {
        let (head, now) = (&mut draft.head, self.now());
        let deployed = self.plan_or_empty(&head.stack, head.deployed.as_ref()).await?;
        let (old, new) = (&deployed.deployment.blueprint, &plan.deployment.blueprint);
        let settings = new.settings();
        let makes_revision = match intent {
            Intent::Repair => false,
            Intent::Upload(_) => {
                !plan.changes.is_empty()
                    || old.source.is_none()
                    || old.settings != new.settings
                    || old.graph.outputs != new.graph.outputs
                    || old.graph.objects != new.graph.objects
            }
            _ => true,
        };
        if makes_revision {
            let watched = matches!(intent, Intent::Upload(_)) && !settings.alarms.is_empty();
            head.watch =
                watched.then(|| Watch { alarms: settings.alarms.clone(), since: now, until: None });
        }
        let follows_failure = head.holds_failed_work();
        head.state = match intent {
            Intent::Rollback { .. } => StackState::RollingBack,
            Intent::Destroy(_) | Intent::Forget => StackState::Destroying,
            _ => StackState::Applying,
        };
        head.belongings.extend(new.belongings.iter().cloned());
        head.notes.clear();
        plan.notes.iter().for_each(|note| head.note(note));
        head.unfinished = None;
        head.end_request(request, Outcome::Running, Vec::new());
        head.shown_plan.take_if(|shown| shown.waits_because.is_empty());
        // A resource's own bound must be able to run out first, unless the Settings say otherwise.
        let patience =
            new.graph.resources.values().filter_map(|resource| resource.handling.patience_minutes);
        let extra = patience
            .max()
            .filter(|_| settings.timeout_minutes == Settings::default().timeout_minutes);
        let run = Run {
            id,
            request: Some(request.to_owned()),
            intent: Some(intent.clone()),
            plan: Some(self.put_blob(&head.stack, plan).await?),
            replaces: head.deployed.clone(),
            makes_revision,
            phase: Phase::Forward,
            pass: String::new(),
            resumed: false,
            skip: BTreeSet::new(),
            deadline: now + minutes(settings.timeout_minutes + extra.unwrap_or(0)),
            undoes: settings.rollback_on_failure,
            follows_failure,
            halted_by: Vec::new(),
        };
        self.enter(draft, run).await
    }

    /// Makes another undo pass for a stuck run, or another clean-up pass for leftovers and ghosts.
    pub(crate) async fn resume(
        &self,
        draft: &mut Draft,
        phase: Phase,
        request: Option<&String>,
        skip: BTreeSet<ResourceId>,
    ) -> Result<()> {
        let head = &mut draft.head;
        let stuck = head
            .unfinished
            .clone()
            .filter(|run| head.state == StackState::Stuck && run.phase == phase);
        if let Some(request) = request {
            head.end_request(request, Outcome::Running, Vec::new());
            head.notes.clear();
            if stuck.is_some() {
                head.state = if phase == Phase::Undo {
                    StackState::RollingBack
                } else {
                    StackState::Destroying
                };
            }
        }
        // A failed run's work may stand on leftovers, so they wait for the next plan. Ghosts do not.
        let spares_leftovers = head.holds_failed_work();
        let run = stuck.unwrap_or_else(|| Run {
            id: format!("cleanup-{}", head.sequence).into(),
            request: None,
            intent: None,
            plan: head.deployed.clone().filter(|_| !spares_leftovers),
            replaces: None,
            makes_revision: false,
            phase,
            pass: String::new(),
            resumed: true,
            skip: BTreeSet::new(),
            deadline: self.now(),
            undoes: false,
            follows_failure: false,
            halted_by: Vec::new(),
        });
        let skip = run.skip.union(&skip).cloned().collect();
        let run = Run { request: request.cloned(), resumed: true, skip, ..run };
        if phase == Phase::Undo {
            self.keep_stores_in_use(draft, &run).await?;
        }
        self.enter(draft, run).await
    }

    /// Stores the pass for the run's phase. A phase with nothing to do is passed at once.
    async fn enter(&self, draft: &mut Draft, mut run: Run) -> Result<()> {
        let stack = draft.head.stack.clone();
        let (plan, records) = futures::try_join!(
            self.plan_or_empty(&stack, run.plan.as_ref()),
            self.records(&stack)
        )?;
        loop {
            draft.head.sequence += 1;
            let passes = self.passes(&run, &plan, &records, draft.head.sequence);
            let pass = match run.phase {
                Phase::Forward => passes.forward(),
                Phase::Cleanup => passes.cleanup(run.resumed),
                Phase::Undo => {
                    let earlier = self.plan_or_empty(&stack, draft.head.deployed.as_ref()).await?;
                    passes.undo(&earlier.deployment)
                }
            };
            let pass = pass.map_err(Error::Corrupt)?;
            if !pass.steps.is_empty() {
                run.pass = self.put_blob(&stack, pass).await?;
                let last = &mut draft.head.last_passes;
                if run.request.is_some() && last.0 != run.id {
                    *last = (run.id.clone(), Vec::new());
                }
                last.1.extend(
                    (last.0 == run.id && last.1.len() < MOST_REPORTED).then(|| run.pass.clone()),
                );
                draft.head.run = Some(run);
                return Ok(());
            }
            if run.phase != Phase::Forward {
                draft.head.end_run(run, &records, Vec::new(), self.now());
                return Ok(());
            }
            self.commit(draft, &mut run, &plan);
        }
    }

    fn passes<'a>(
        &'a self,
        run: &'a Run,
        plan: &'a Plan,
        records: &'a Records,
        attempt: u64,
    ) -> Passes<'a> {
        Passes {
            catalog: self.ports.cloud.catalog(),
            run: &run.id,
            attempt,
            plan,
            records,
            skip: &run.skip,
        }
    }

    /// The point of no return. It is part of one write of the head.
    fn commit(&self, draft: &mut Draft, run: &mut Run, plan: &Plan) {
        let (head, now, blueprint) = (&mut draft.head, self.now(), &plan.deployment.blueprint);
        run.phase = Phase::Cleanup;
        head.deployed.clone_from(&run.plan);
        head.cleanup_tries = 0;
        if run.makes_revision || head.drift.findings.len() + head.drift.errors.len() > 0 {
            head.drift = Drift::default();
        }
        // The schedule must not ask again and again for what a repair has just left as it is.
        head.repair_asked = !plan.remaining_drift.is_empty();
        if head.repair_asked {
            let findings = plan.remaining_drift.iter().take(MOST_LISTED).cloned().collect();
            head.drift = Drift {
                state: DriftState::Drifted,
                checked_at: Some(now),
                findings,
                errors: Vec::new(),
            };
        }
        let (Some(intent), Some(hash)) = (&run.intent, &run.plan) else { return };
        match intent {
            Intent::Repair => {}
            Intent::Rollback { .. } => head.follows_rollback = true,
            Intent::Upload(_) => head.follows_rollback &= !run.makes_revision,
            _ => head.follows_rollback = false,
        }
        if !run.makes_revision {
            return;
        }
        head.revision += 1;
        if matches!(intent, Intent::Upload(_)) {
            head.latest_upload_revision = head.revision;
        }
        if let Some(watch) = &mut head.watch {
            watch.until = Some(now + minutes(blueprint.settings().watch_minutes));
        }
        let request = run
            .request
            .as_ref()
            .and_then(|id| head.request_mut(id))
            .map(|request| request.status.clone())
            .unwrap_or_default();
        let revision = Revision {
            revision: head.revision,
            trigger: intent.kind(),
            request: request.id,
            at: now,
            by: request.by,
            approved_by: request.approved_by,
            reason: request.reason,
            restores: if let Intent::Rollback { to } = intent { Some(*to) } else { None },
            source: blueprint.source.clone(),
            companions: blueprint.companions.clone(),
            plan: blob_key(&head.stack, hash),
        };
        draft
            .writes
            .push(Write::put(Key::revision(&head.stack, head.revision), &(&revision, hash)));
        head.announce(|_| Announcement::Revision(Box::new(revision)));
    }
}
