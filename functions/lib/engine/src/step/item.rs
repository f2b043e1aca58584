//! A step's item: its lease, and how far each of its tasks has come.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stackdrop_model::pass::{Milestone, Step};
use stackdrop_model::{RecordKey, ResourceId, Timestamp};

use crate::ports::{Key, StepId, Write};

/// How late a step's own message may be before the sweep sends another.
const LATENESS: Duration = Duration::from_secs(10);
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TaskState {
    #[default]
    Working,
    /// Every call is made, and the cloud is not yet done.
    Exists,
    Done,
    Failed(String),
    /// Not tried, since a task that it waits for failed.
    Blocked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub state: TaskState,
    /// When the present run of faults began, and how many there have been.
    pub faults: Option<(Timestamp, u32)>,
    /// When the last update or delete was accepted, and how many have been.
    pub accepted: Option<(Timestamp, u32)>,
    /// An earlier create may yet turn up.
    pub doubted: bool,
    pub waiting_for: Option<String>,
    pub note: Option<String>,
}

impl Progress {
    pub fn is_over(&self) -> bool {
        !matches!(self.state, TaskState::Working | TaskState::Exists)
    }
}

/// A step with no item has not started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepItem {
    pub lease_until: Option<Timestamp>,
    /// How many leases in a row ran out with their holder gone.
    pub takeovers: u32,
    pub started_at: Option<Timestamp>,
    /// When it reached each milestone, for reports.
    pub existed_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub wake_at: Option<Timestamp>,
    /// When the calls that it has reserved under the rate limit may be made.
    pub turn_at: Option<Timestamp>,
    /// How long it has waited for turns. That counts against none of its bounds.
    #[serde(default)]
    pub queued_seconds: u64,
    /// In the order of the step's tasks.
    pub tasks: Vec<Progress>,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub key: RecordKey,
    pub id: ResourceId,
    pub kind: String,
    pub message: String,
    pub blocked: bool,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}): {}", self.id, self.kind, self.message)
    }
}

impl StepItem {
    pub fn has_reached(&self, milestone: Milestone) -> bool {
        let reached = |task: &Progress| {
            task.is_over() || (milestone == Milestone::Exists && task.state == TaskState::Exists)
        };
        !self.tasks.is_empty() && self.tasks.iter().all(reached)
    }

    pub fn is_held(&self, now: Timestamp) -> bool {
        self.lease_until.is_some_and(|until| now < until)
    }

    pub(crate) fn is_overdue(&self, now: Timestamp) -> bool {
        !self.has_reached(Milestone::Finished)
            && !self.is_held(now)
            && self.wake_at.is_none_or(|at| at + LATENESS < now)
    }

    pub(crate) fn failures<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = Failure> + 'a {
        step.tasks.iter().zip(&self.tasks).filter_map(|(task, progress)| {
            let (message, blocked) = match &progress.state {
                TaskState::Failed(message) => (message.clone(), false),
                TaskState::Blocked => ("it waits for a resource that failed".into(), true),
                _ => return None,
            };
            Some(Failure {
                key: task.key.clone(),
                id: task.id.clone(),
                kind: step.kind.clone(),
                message,
                blocked,
            })
        })
    }

    /// Names the tasks in hand, and what each waits for.
    pub(crate) fn unfinished<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = String> + 'a {
        let open = step.tasks.iter().zip(&self.tasks).filter(|(_, progress)| !progress.is_over());
        open.map(|(task, progress)| match &progress.waiting_for {
            Some(reason) => format!("{} ({reason})", task.id),
            None => task.id.to_string(),
        })
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = &String> {
        self.tasks.iter().filter_map(|task| task.note.as_ref())
    }

    pub(crate) fn fail_the_rest(&mut self, step: &Step, message: &str) {
        self.tasks.resize_with(step.tasks.len(), Progress::default);
        for task in self.tasks.iter_mut().filter(|task| !task.is_over()) {
            task.state = TaskState::Failed(message.to_owned());
        }
        self.lease_until = None;
    }

    pub(crate) fn write(&self, id: &StepId, version: u64, now: Timestamp) -> Write {
        Write { expires: Some(now + KEPT_FOR), ..Write::replace(Key::step(id), self, version) }
    }
}
