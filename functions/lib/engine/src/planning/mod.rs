//! Turns a request into a run, a plan that waits, or a refusal.

mod checks;
mod claims;
mod preview;
mod upload;

use std::collections::BTreeMap;
use std::time::Duration;

use stackdrop_model::names::fingerprint;
use stackdrop_model::plan::Plan;
use stackdrop_model::status::{Outcome, StackState};
use stackdrop_model::{Diagnostic, RunId};

use self::preview::{Aim, Setback};
pub use self::preview::{Preview, Proposal};
use self::upload::BucketCompanions;
use crate::advance::Moved;
use crate::draft::Draft;
use crate::head::{Intent, Request, ShownPlan};
use crate::ports::{Key, Write};
use crate::table::companion_partition;
use crate::{Engine, Error, Result};

/// How long a request may be put off while reads fail or lag.
const PATIENCE: Duration = Duration::from_secs(300);

impl Engine {
    pub(crate) async fn plan_request(
        &self,
        mut draft: Draft,
        request: &Request,
        intent: &Intent,
    ) -> Result<Moved> {
        let id = &request.status.id;
        let run = RunId::from(fingerprint(&(&draft.head.stack, id, request.status.at), 16));
        let mut sought = BTreeMap::new();
        let previewed = match intent {
            Intent::Upload(source) => {
                let companions = BucketCompanions::new(self, source);
                let previewed = self.preview_upload(&draft.head, &run, source, &companions).await;
                sought = companions.into_sought();
                previewed
            }
            Intent::Rollback { to } => {
                self.preview_aim(&draft.head, &run, Aim::Revision(*to)).await
            }
            Intent::Repair => self.preview_aim(&draft.head, &run, Aim::Current).await,
            Intent::Destroy(data) => self.preview_aim(&draft.head, &run, Aim::Nothing(*data)).await,
            Intent::Forget => self.preview_aim(&draft.head, &run, Aim::Forgetting).await,
            Intent::Check | Intent::Retry { .. } => {
                Err(Setback::Error(Error::Corrupt(format!("{id} needs no plan"))))
            }
        };
        let Preview { plan, wait, guards } = match previewed {
            Ok(preview) => preview,
            Err(Setback::Error(error)) => return Err(error),
            Err(Setback::Later(why)) => return self.defer(draft, request, &why).await,
            Err(Setback::Rejected(errors)) => {
                if request.status.kind == intent.kind() {
                    let stack = &draft.head.stack;
                    draft.writes.extend(
                        sought
                            .keys()
                            .map(|key| Write::put(Key::new(companion_partition(key), stack), &())),
                    );
                    draft.head.sought.extend(sought);
                }
                draft.head.end_request(id, Outcome::Rejected, errors);
                return self.moved(draft).await;
            }
        };

        let hash = plan_hash(id, draft.head.revision, &plan);
        let plan_only = plan.deployment.blueprint.plan_only;
        if !plan_only && (wait.reasons.is_empty() || request.approved.as_ref() == Some(&hash)) {
            draft.writes.extend(guards);
            self.start(&mut draft, run, id, intent, plan).await?;
            return self.moved(draft).await;
        }
        if plan_only && let Err(problem) = self.publish_export(&draft.head.stack, &plan).await? {
            return self.refuse(draft, request, problem).await;
        }
        let head = &mut draft.head;
        let blob = self.put_blob(&head.stack, plan).await?;
        head.supersede(|other| other.status.result == Outcome::AwaitingApproval);
        let mut shown = ShownPlan {
            request: id.clone(),
            hash,
            blob,
            waits_because: Vec::new(),
            explicit: false,
        };
        if plan_only {
            head.end_request(id, Outcome::Done, Vec::new());
            head.state = StackState::Planned;
        } else if let Some(request) = head.request_mut(id) {
            request.end(Outcome::AwaitingApproval, Vec::new());
            request.approved = None;
            request.status.approved_by = None;
            shown =
                ShownPlan { waits_because: listed(wait.reasons), explicit: wait.explicit, ..shown };
        }
        head.shown_plan = Some(shown);
        self.moved(draft).await
    }

    /// Puts a request off for a moment, or rejects it once that has gone on too long.
    pub(crate) async fn defer(
        &self,
        mut draft: Draft,
        request: &Request,
        why: &str,
    ) -> Result<Moved> {
        let (stack, id, now) = (draft.head.stack.clone(), &request.status.id, self.now());
        if request.deferred_since.is_some_and(|since| now > since + PATIENCE) {
            let error = Diagnostic::new(format!(
                "the cloud could not be read for 5 minutes ({why}); send the request again"
            ));
            draft.head.end_request(id, Outcome::Rejected, vec![error]);
            return self.moved(draft).await;
        }
        tracing::info!(%stack, request = id, why, "planning is put off");
        if let Some(request) =
            draft.head.request_mut(id).filter(|request| request.deferred_since.is_none())
        {
            request.deferred_since = Some(now);
            self.save(draft).await?;
        }
        let waited = request
            .deferred_since
            .map_or(Duration::ZERO, |since| now.duration_since(since).unsigned_abs());
        self.advance_later(&stack, waited.clamp(Duration::from_secs(2), Duration::from_secs(15)))
            .await
    }
}

/// What an approval is of: this request, from this revision, making these changes.
fn plan_hash(request: &str, revision: u32, plan: &Plan) -> String {
    fingerprint(&(request, revision, &plan.changes, &plan.deployment.blueprint), 20)
}

fn listed(mut reasons: Vec<String>) -> Vec<String> {
    if reasons.len() > crate::head::MOST_LISTED {
        let more = reasons.drain(crate::head::MOST_LISTED..).len();
        reasons.push(format!("and {more} more reasons"));
    }
    reasons
}
