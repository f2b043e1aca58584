//! What a stack and its request become when a run's last pass ends.

use std::time::Duration;

use stackdrop_model::diagnostic::shorten;
use stackdrop_model::pass::Phase;
use stackdrop_model::plan::Records;
use stackdrop_model::status::{Drift, DriftState, Leftover, Outcome, StackState};
use stackdrop_model::{Diagnostic, Timestamp};

use crate::head::{Head, Intent, MOST_LISTED, Run};
use crate::step::Failure;

impl Head {
    pub(super) fn end_run(
        &mut self,
        run: Run,
        records: &Records,
        mut failures: Vec<Failure>,
        now: Timestamp,
    ) {
        self.run = None;
        failures.sort_by_key(|failure| failure.blocked);
        let mut errors = if run.resumed { Vec::new() } else { run.halted_by.clone() };
        match run.phase {
            Phase::Forward => self.state = StackState::Failed,
            Phase::Undo
                if failures.is_empty()
                    && records.values().any(|record| {
                        record.stillborn
                            && record.handling.stays_if_failed
                            && record.made_by.as_ref() == Some(&run.id)
                    }) =>
            {
                self.state = StackState::Failed;
                self.note("what failed to be created stays to be looked at, with what it needs. A retry or a destroy removes it");
            }
            Phase::Undo if failures.is_empty() && run.follows_failure => {
                self.state = StackState::Failed;
                self.note(
                    "this run was undone, but what an earlier failed run left is still in place",
                );
            }
            Phase::Undo if failures.is_empty() => self.state = StackState::RolledBack,
            Phase::Undo => errors.extend(self.stick("undo", &failures)),
            Phase::Cleanup => errors.extend(self.end_cleanup(&run, records, &failures, now)),
        }
        if run.phase != Phase::Cleanup && run.makes_revision {
            self.watch = None;
        }

        let backoff = Duration::from_secs(30 << self.cleanup_tries.min(7));
        let retry = (!self.leftovers.is_empty()).then(|| now + backoff);
        let ghosts = records
            .values()
            .filter_map(|record| Some(record.ghost.as_ref()?.until.max(now + backoff)));
        self.cleanup_at = ghosts.chain(retry).min();

        if let Some(request) = &run.request {
            let result = if errors.is_empty() { Outcome::Done } else { Outcome::Failed };
            self.end_request(request, result, errors.into_iter().map(Diagnostic::new).collect());
        }
        if run.intent.is_some() {
            self.unfinished =
                (run.phase != Phase::Cleanup || self.state == StackState::Stuck).then_some(run);
        }
    }

    /// Returns the errors of the request.
    fn end_cleanup(
        &mut self,
        run: &Run,
        records: &Records,
        failures: &[Failure],
        now: Timestamp,
    ) -> Vec<String> {
        let leftover = |failure: &Failure| Leftover {
            id: failure.id.clone(),
            kind: failure.kind.clone(),
            physical_id: records.get(&failure.key).and_then(|record| record.physical_id.clone()),
            message: shorten(&failure.message, 500),
        };
        self.leftovers = failures.iter().take(MOST_LISTED).map(leftover).collect();
        self.cleanup_tries =
            if failures.is_empty() { 0 } else { self.cleanup_tries + u32::from(run.resumed) };
        match &run.intent {
            Some(Intent::Destroy(_) | Intent::Forget) if !failures.is_empty() => {
                return self.stick("destroy", failures);
            }
            Some(intent @ (Intent::Destroy(_) | Intent::Forget)) => {
                self.state = if *intent == Intent::Forget {
                    StackState::Empty
                } else {
                    StackState::Destroyed
                };
                // Kept data may still need a password, which a later destroy must find.
                if records.values().all(|record| record.ghost.is_some()) {
                    self.belongings.clear();
                }
                self.notes.retain(|note| !note.starts_with("destroy could not"));
            }
            Some(intent) => {
                self.state = StackState::Ready;
                // The plan read everything, and the run read back all that it changed.
                if *intent == Intent::Repair
                    && failures.is_empty()
                    && self.drift.findings.is_empty()
                {
                    self.drift = Drift {
                        state: DriftState::InSync,
                        checked_at: Some(now),
                        ..Drift::default()
                    };
                }
            }
            None => return failures.iter().map(Failure::to_string).collect(),
        }
        Vec::new()
    }

    fn stick(&mut self, work: &str, failures: &[Failure]) -> Vec<String> {
        self.state = StackState::Stuck;
        let blockers = failures.iter().filter(|failure| !failure.blocked);
        let errors: Vec<_> = blockers
            .map(|failure| format!("{work} could not finish: {failure}. To leave it as it is, retry with --skip {}", failure.id))
            .collect();
        errors.iter().for_each(|error| self.note(error));
        errors
    }
}
