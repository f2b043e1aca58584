//! The safety net: wakes what is overdue, and answers for messages that keep failing.

use std::time::Duration;

use serde_json::Value;
use stackdrop_model::diagnostic::shorten;
use stackdrop_model::status::Outcome;
use stackdrop_model::{Diagnostic, StackName, Timestamp};

use crate::head::Request;
use crate::intake::{Alarm, Arrival, Command, request_id};
use crate::ports::Message;
use crate::table::{DUE, decode};
use crate::{Engine, Result, until_written};

/// A request that has waited less than this is not what a dead letter died of.
const SUSPECT_AFTER: Duration = Duration::from_secs(120);

impl Engine {
    pub async fn sweep(&self) -> Result<()> {
        let mut overdue = Vec::new();
        for (stack, item) in self.ports.store.query(DUE, "").await? {
            if decode::<Timestamp>(&item.body)? <= self.now() {
                overdue.push(Message::Advance { stack: stack.into() });
            }
        }
        self.ports.queue.send(overdue, Duration::ZERO).await
    }

    /// Ends the work that a dead message stood for, without running what kept failing.
    pub async fn bury(&self, message: &Message) -> Result<()> {
        let (stack, what) = match message {
            Message::Step(step) => (&step.stack, until_written(|| self.abandon(step)).await?),
            Message::Advance { stack } => (stack, Some("moving the stack on".to_owned())),
        };
        let Some(what) = what else { return Ok(()) };
        self.report_dead_letter(stack, &what, matches!(message, Message::Advance { .. })).await
    }

    /// Records the upload or approval that a dead notification was about.
    pub async fn bury_arrival(&self, arrival: &Arrival) -> Result<()> {
        for stack in self.take_object(arrival).await? {
            self.report_dead_letter(&stack, &format!("taking {}", arrival.key), true).await?;
        }
        Ok(())
    }

    /// Shows a dead request as rejected. It is not carried out, since nothing says who put it on the queue.
    pub async fn bury_request(
        &self,
        event_id: &str,
        detail_type: &str,
        detail: &Value,
    ) -> Result<()> {
        let stack = StackName::from(detail["stack"].as_str().unwrap_or_default());
        if stack.check().is_err() {
            return Ok(());
        }
        let id = request_id(event_id, detail);
        until_written(|| async {
            let mut draft = self.draft(&stack).await?;
            let is_shown = draft.head.request_mut(&id).is_some();
            if draft.is_new() || is_shown || self.is_taken(&stack, &id).await? {
                return Ok(());
            }
            let mut request = Request::new(&id, Command::kind_of(detail_type), self.now(), None);
            request.reject("its event kept failing and was dead-lettered; the functions' logs give the error. Send it again under a new id");
            draft.add(request);
            self.save(draft).await
        })
        .await?;
        self.report_dead_letter(&stack, &format!("the event {}", shorten(event_id, 200)), false)
            .await
    }

    /// Tells the stacks that watch an alarm that it may have gone off, and leaves the rollback to a person.
    pub async fn bury_alarm(&self, alarm: &Alarm) -> Result<()> {
        for stack in self.stacks_watching(alarm).await? {
            let what = format!("the alarm {}, which has rolled nothing back,", alarm.name);
            self.report_dead_letter(&stack, &what, false).await?;
        }
        Ok(())
    }

    async fn report_dead_letter(
        &self,
        stack: &StackName,
        what: &str,
        may_be_planning: bool,
    ) -> Result<()> {
        let note = format!(
            "the message for {what} kept failing and was dead-lettered; the functions' logs give the error"
        );
        until_written(|| async {
            let mut draft = self.draft(stack).await?;
            if draft.is_new() {
                return Ok(());
            }
            let head = &mut draft.head;
            head.note(&note);
            let suspect = head.first_waiting().filter(|request| {
                may_be_planning
                    && head.run.is_none()
                    && request.status.at + SUSPECT_AFTER < self.now()
            });
            if let Some(id) = suspect.map(|request| request.status.id.clone()) {
                head.end_request(
                    &id,
                    Outcome::Rejected,
                    vec![Diagnostic::new(format!("{note}. Send the request again"))],
                );
            }
            self.save(draft).await
        })
        .await?;
        self.settle(stack).await?;
        self.advance_later(stack, Duration::ZERO).await.map(drop)
    }
}
