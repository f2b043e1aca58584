//! Moves a stack on: finishes its run's bookkeeping, takes its next request, retries its leftovers.

use std::collections::BTreeSet;
use std::time::Duration;

use stackdrop_model::graph::Source;
use stackdrop_model::pass::Phase;
use stackdrop_model::status::{Outcome, RequestKind, StackState};
use stackdrop_model::{ResourceId, StackName};

use tracing::Instrument;

use crate::draft::Draft;
use crate::head::{Intent, Request};
use crate::ports::Message;
use crate::{Engine, Error, Result};

/// More than this is left to another message, so that one invocation stays short.
const MOST_MOVES: usize = 12;

/// Whether looking again at once could find more to do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moved {
    Yes,
    No,
}

impl Engine {
    pub(crate) async fn advance(&self, stack: &StackName) -> Result<()> {
        self.keep_moving(stack, true).instrument(tracing::info_span!("advance", %stack)).await
    }

    /// For the step function, which plans nothing.
    pub(crate) async fn advance_run(&self, stack: &StackName) -> Result<()> {
        self.keep_moving(stack, false).await
    }

    pub(crate) async fn advance_later(&self, stack: &StackName, delay: Duration) -> Result<Moved> {
        self.ports.queue.send(vec![Message::Advance { stack: stack.clone() }], delay).await?;
        Ok(Moved::No)
    }

    async fn keep_moving(&self, stack: &StackName, may_plan: bool) -> Result<()> {
        for _ in 0..MOST_MOVES {
            let draft = self.draft(stack).await?;
            match self.next_move(draft, may_plan).await {
                Ok(Moved::Yes) | Err(Error::Conflict) => {}
                Ok(Moved::No) => return self.settle(stack).await,
                Err(error) => return Err(error),
            }
        }
        self.advance_later(stack, Duration::ZERO).await?;
        self.settle(stack).await
    }

    async fn next_move(&self, mut draft: Draft, may_plan: bool) -> Result<Moved> {
        if let Some(run) = draft.head.run.clone() {
            return self.drive(draft, &run).await;
        }
        if let Some(request) = draft.head.first_waiting().cloned() {
            if !may_plan {
                return self.advance_later(&draft.head.stack, Duration::ZERO).await;
            }
            return self.take_up(draft, &request).await;
        }
        if self.companion_changed(&draft).await? {
            draft.stop_seeking();
            // A later upload to another key was refused for that, and lacks nothing.
            let own_key = draft.head.source_key.clone();
            let lacking = |request: &&mut Request| {
                let is_own = |source: &Source| Some(&source.key) == own_key.as_ref();
                matches!(&request.intent, Some(Intent::Upload(source)) if is_own(source))
                    && request.status.kind == RequestKind::Upload
                    && request.status.result == Outcome::Rejected
            };
            if let Some(request) = draft.head.requests.iter_mut().rfind(lacking) {
                request.end(Outcome::Waiting, Vec::new());
            }
        } else if draft.head.cleanup_at.is_some_and(|at| at <= self.now()) {
            self.resume(&mut draft, Phase::Cleanup, None, BTreeSet::new()).await?;
        } else {
            return Ok(Moved::No);
        }
        self.moved(draft).await
    }

    pub(crate) async fn moved(&self, draft: Draft) -> Result<Moved> {
        self.save(draft).await.map(|()| Moved::Yes)
    }

    async fn companion_changed(&self, draft: &Draft) -> Result<bool> {
        for (key, seen) in &draft.head.sought {
            if self
                .ports
                .objects
                .head(key, None)
                .await?
                .is_some_and(|object| Some(&object.version) != seen.as_ref())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn take_up(&self, draft: Draft, request: &Request) -> Result<Moved> {
        if let Err(problem) = draft.head.check_from(request) {
            return self.refuse(draft, request, problem).await;
        }
        match &request.intent {
            Some(Intent::Check) => self.check_on_request(draft, request).await,
            Some(Intent::Retry { skip }) => self.retry(draft, request, skip).await,
            Some(intent) => self.plan_request(draft, request, intent).await,
            None => Err(Error::Corrupt(format!(
                "the request {} waits with no intent",
                request.status.id
            ))),
        }
    }

    pub(crate) async fn refuse(
        &self,
        mut draft: Draft,
        request: &Request,
        problem: String,
    ) -> Result<Moved> {
        draft.head.end_request(
            &request.status.id,
            Outcome::Rejected,
            vec![stackdrop_model::Diagnostic::new(problem)],
        );
        self.moved(draft).await
    }

    /// Goes on with a stuck undo or with leftovers, or else plans the failed request again.
    async fn retry(
        &self,
        mut draft: Draft,
        request: &Request,
        skip: &BTreeSet<ResourceId>,
    ) -> Result<Moved> {
        let head = &mut draft.head;
        let stuck_in = head
            .unfinished
            .as_ref()
            .filter(|_| head.state == StackState::Stuck)
            .map(|run| run.phase);
        let failed = head.unfinished.as_ref().and_then(|run| run.intent.clone());
        let phase = match (stuck_in, failed) {
            (Some(phase), _) => phase,
            (None, Some(intent)) if skip.is_empty() => {
                if let Some(request) = head.request_mut(&request.status.id) {
                    request.intent = Some(intent);
                }
                return self.moved(draft).await;
            }
            _ if !head.leftovers.is_empty() => Phase::Cleanup,
            (None, Some(_)) => {
                let problem = "`skip` is for a stuck stack or a leftover; upload a file without the resource instead";
                return self.refuse(draft, request, problem.into()).await;
            }
            (None, None) => {
                return self
                    .refuse(
                        draft,
                        request,
                        "there is nothing to retry; to change the stack, upload its file".into(),
                    )
                    .await;
            }
        };
        let records = self.records(&head.stack).await?;
        let deployed = self.plan_or_empty(&head.stack, head.deployed.as_ref()).await?;
        let known: BTreeSet<_> = records
            .values()
            .map(|record| &record.id)
            .chain(deployed.deployment.bindings.keys())
            .collect();
        if let Some(unknown) = skip.iter().find(|id| !known.contains(id)) {
            return self
                .refuse(
                    draft,
                    request,
                    format!("there is no resource {unknown} to skip; the status lists the ids"),
                )
                .await;
        }
        self.resume(&mut draft, phase, Some(&request.status.id), skip.clone()).await?;
        self.moved(draft).await
    }
}
