//! One task in a worker's hands. Its decisions are pure: they change only the job.

use std::time::Duration;

use stackdrop_model::diagnostic::shorten;
use stackdrop_model::pass::{Goal, Pass, Phase, Task};
use stackdrop_model::record::{Ghost, STACK_TAG, TOKEN_TAG};
use stackdrop_model::schema::Data;
use stackdrop_model::value::tags_of;
use stackdrop_model::{Fields, Identity, Record, Schema, StackName, Timestamp};

use super::item::{Progress, TaskState};
use super::waiting;
use crate::cloud::{Fault, Subject, Update};

/// How long a create that seemed not to happen is still looked for.
const HAUNTING: Duration = Duration::from_secs(600);

/// What all the jobs of a step share.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub stack: &'a StackName,
    pub pass: &'a Pass,
    pub schema: &'a Schema,
    pub region: &'a str,
    pub started_at: Timestamp,
    /// Its start, put back by the time that it has spent waiting under the rate limit.
    pub working_since: Timestamp,
    pub slack_seconds: u32,
    /// From then on, no read shows what the stack deleted before this step.
    pub deletes_settled_at: Timestamp,
    /// A delete that is held up should soon become a leftover, so that requests need not wait for it.
    pub hurried: bool,
}

pub(super) enum Call {
    Create,
    Finish,
    Update(Update),
    Delete,
}

pub(super) enum Next {
    Call(Call),
    Wait(Duration),
    Over,
}

pub(super) struct Job<'a> {
    pub context: Context<'a>,
    pub task: &'a Task,
    pub progress: Progress,
    /// `None` once it is dropped.
    pub record: Option<Record>,
    /// The record as the table has it.
    pub stored: Option<Record>,
    /// A ghost that has yet to be stored.
    pub ghost: Option<Record>,
    /// The target's fields, resolved and canonical.
    pub declared: Fields,
    /// The token for a resource that this pass makes.
    pub fresh_token: String,
    /// It goes inside something that this run has made, and nothing has been tried yet.
    pub has_empty_parent: bool,
}

impl Job<'_> {
    pub fn subject(&self, record: &Record, spec: Fields) -> Subject {
        let Context { stack, schema, started_at, pass, .. } = self.context;
        let mut tags = tags_of(&spec);
        if schema.identity != Identity::Shared {
            tags.insert(STACK_TAG.into(), stack.to_string());
        }
        // Children are made many to a call, so they cannot each have a tag of their own.
        if !matches!(schema.identity, Identity::Shared | Identity::Child) {
            tags.insert(TOKEN_TAG.into(), record.token.clone());
        }
        let is_updated = record.attempted.is_some() || self.progress.accepted.is_some();
        let is_new = record.token == self.fresh_token && !is_updated;
        let is_undone = pass.phase == Phase::Undo && record.made_by.as_ref() == Some(&pass.run);
        let is_a_store = is_undone && schema.data == Data::Store;
        let made_with = if is_a_store { pass.made.clone().into() } else { Default::default() };
        Subject {
            spec,
            tags,
            since: Some(started_at),
            is_new,
            is_undone,
            made_with,
            ..record.into()
        }
    }

    pub fn end(&mut self, state: TaskState) -> Next {
        self.progress.state = state;
        self.progress.waiting_for = None;
        Next::Over
    }

    pub fn fail(&mut self, message: &str) -> Next {
        tracing::warn!(resource = %self.task.id, cause = message, "failed");
        self.end(TaskState::Failed(shorten(message, 600)))
    }

    /// Waits for the cloud, which usually takes `usual_seconds`, up to a bound.
    pub fn poll(&mut self, reason: &str, usual_seconds: u32, now: Timestamp) -> Next {
        let elapsed = waiting::between(self.context.working_since, now);
        let patience = match &self.task.goal {
            Goal::Present(target) => target.handling.patience_minutes,
            _ => None,
        };
        let longest = patience.map(|minutes| Duration::from_secs(u64::from(minutes) * 60));
        if elapsed > longest.unwrap_or(waiting::longest_wait(usual_seconds)) {
            let minutes = elapsed.as_secs() / 60;
            return self.fail(&format!(
                "gave up after {minutes} minutes: {reason}. Look at the resource, then retry"
            ));
        }
        self.progress.waiting_for = Some(shorten(reason, 200));
        let last_call = self.progress.accepted.map(|(at, _)| at).unwrap_or_default();
        Next::Wait(waiting::next_poll(
            waiting::between(last_call.max(self.context.working_since), now),
            usual_seconds,
            self.context.slack_seconds,
        ))
    }

    /// Waits until a read can be believed, looking now and then in case the answer comes sooner.
    pub fn await_settling(&mut self, until: Timestamp, now: Timestamp) -> Next {
        self.progress.waiting_for = Some("the cloud's reads to catch up".into());
        let elapsed = waiting::between(self.context.started_at, now)
            .clamp(Duration::from_secs(1), Duration::from_secs(10));
        Next::Wait(elapsed.min(waiting::between(now, until)))
    }

    pub fn suffer(&mut self, fault: &Fault, now: Timestamp) -> Next {
        let (since, count) =
            self.progress.faults.map_or((now, 1), |(since, count)| (since, count + 1));
        self.progress.faults = Some((since, count));
        let may_be_our_own = self.progress.doubted
            || matches!(self.context.schema.identity, Identity::Child | Identity::Shared);
        let lasted = waiting::between(since, now);
        if lasted >= waiting::patience(fault.kind, may_be_our_own, self.context.hurried) {
            let mut message = shorten(&fault.to_string(), 400);
            if count > 1 {
                message += &format!(" (after {count} tries in {} s)", lasted.as_secs());
            }
            return self.fail(&match fault.advice() {
                Some(advice) => format!("{}. {advice}", message.trim_end_matches('.')),
                None => message,
            });
        }
        tracing::info!(resource = %self.task.id, %fault, "will try again");
        self.progress.waiting_for = Some(shorten(&fault.to_string(), 200));
        Next::Wait(waiting::backoff(fault.kind, count, self.context.slack_seconds))
    }

    /// Gives up on a create whose result is unknown, leaving a ghost to look for it later.
    pub fn leave_ghost(&mut self, record: &Record, now: Timestamp) {
        self.ghost = Some(Record {
            key: format!("{}~{}", record.key, record.token).into(),
            create_sent: None,
            ghost: Some(Ghost { of: record.key.clone(), until: now + HAUNTING }),
            ..record.clone()
        });
    }
}
