//! A stack's head: the one item that holds its state, its requests and its run.
//!
//! Every change is a conditional write of the whole item, so there is no lock to go stale.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stackdrop_model::diagnostic::shorten;
use stackdrop_model::graph::{Belonging, Source};
use stackdrop_model::pass::Phase;
use stackdrop_model::status::{
    Drift, Leftover, Outcome, RequestKind, RequestStatus, Revision, StackState,
};
use stackdrop_model::{Diagnostic, ResourceId, RunId, StackName, Timestamp};

use crate::ports::Event;

pub(crate) const MOST_LISTED: usize = 100;
const LONGEST_MESSAGE: usize = 700;

/// How long the sweep leaves a change to the invocation that made it.
const GRACE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Data {
    Delete,
    Keep,
}

/// What a queued request asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Intent {
    Upload(Source),
    Rollback { to: u32 },
    Check,
    Repair,
    Destroy(Option<Data>),
    Forget,
    Retry { skip: BTreeSet<ResourceId> },
}

impl Intent {
    pub fn kind(&self) -> RequestKind {
        match self {
            Self::Upload(_) => RequestKind::Upload,
            Self::Rollback { .. } => RequestKind::Rollback,
            Self::Check => RequestKind::Drift,
            Self::Repair => RequestKind::Repair,
            Self::Destroy(_) => RequestKind::Destroy,
            Self::Forget => RequestKind::Forget,
            Self::Retry { .. } => RequestKind::Retry,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub status: RequestStatus,
    /// `None` for a request that ends as it arrives.
    pub intent: Option<Intent>,
    /// The revision that must be current.
    pub from: Option<u32>,
    /// The hash of the plan that was approved.
    pub approved: Option<String>,
    /// When planning first had to be put off.
    pub deferred_since: Option<Timestamp>,
}

impl Request {
    pub fn new(id: &str, kind: RequestKind, at: Timestamp, intent: Option<Intent>) -> Self {
        Self {
            status: RequestStatus { id: id.to_owned(), kind, at, ..RequestStatus::default() },
            intent,
            ..Self::default()
        }
    }

    pub fn end(&mut self, result: Outcome, mut errors: Vec<Diagnostic>) {
        if errors.len() > MOST_LISTED {
            let more = errors.drain(MOST_LISTED..).len();
            errors.push(Diagnostic::new(format!("and {more} more errors")));
        }
        for error in &mut errors {
            error.message = shorten(&error.message, LONGEST_MESSAGE);
        }
        self.status.result = result;
        self.status.errors = errors;
        self.deferred_since = None;
        // Only an upload is ever taken up again, when its companion arrives.
        self.intent.take_if(|intent| result.is_final() && !matches!(intent, Intent::Upload(_)));
    }

    pub fn reject(&mut self, message: impl Into<String>) {
        self.end(Outcome::Rejected, vec![Diagnostic::new(message)]);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: RunId,
    /// `None` for an unprompted try at leftovers.
    pub request: Option<String>,
    pub intent: Option<Intent>,
    pub plan: Option<String>,
    /// The plan that was deployed when it began.
    #[serde(default)]
    pub replaces: Option<String>,
    pub makes_revision: bool,
    pub phase: Phase,
    pub pass: String,
    /// The pass repeats one that has already ended.
    pub resumed: bool,
    pub skip: BTreeSet<ResourceId>,
    pub deadline: Timestamp,
    pub undoes: bool,
    /// An earlier run had left its work in place, and undoing this one does not undo that.
    pub follows_failure: bool,
    /// Why the forward pass was halted. No step starts once this holds anything.
    pub halted_by: Vec<String>,
}

impl Run {
    pub fn is_halted(&self) -> bool {
        self.phase == Phase::Forward && !self.halted_by.is_empty()
    }
}

/// A plan for the status to show while no run does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownPlan {
    pub request: String,
    pub hash: String,
    pub blob: String,
    pub waits_because: Vec<String>,
    pub explicit: bool,
}

/// Alarms that roll back the latest upload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub alarms: Vec<String>,
    pub since: Timestamp,
    /// `None` until the run commits.
    pub until: Option<Timestamp>,
}

/// Something to tell the outside, stored with the change that it reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Announcement {
    Event(Event),
    Revision(Box<Revision>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub stack: StackName,
    pub state: StackState,
    pub revision: u32,
    pub paused: bool,
    pub source_key: Option<String>,
    /// The hash of the last plan to commit.
    pub deployed: Option<String>,
    pub latest_upload_revision: u32,
    pub follows_rollback: bool,
    /// Oldest first.
    pub requests: Vec<Request>,
    pub run: Option<Run>,
    /// The last run, if it did not end well. `retry` starts from it.
    pub unfinished: Option<Run>,
    /// The last run that had anything to do, and its first passes, for reports.
    #[serde(default)]
    pub last_passes: (RunId, Vec<String>),
    pub shown_plan: Option<ShownPlan>,
    /// The companions that the last upload looked for, and their versions, if it was rejected.
    pub sought: BTreeMap<String, Option<String>>,
    pub belongings: BTreeSet<Belonging>,
    /// The stacks that have ever referred to its resources.
    #[serde(default)]
    pub users: BTreeSet<StackName>,
    pub leftovers: Vec<Leftover>,
    /// When to try leftovers, or look for ghosts, again.
    pub cleanup_at: Option<Timestamp>,
    pub cleanup_tries: u32,
    /// Until then, a read may still show what the stack has deleted.
    pub deletes_settled_at: Timestamp,
    pub notes: Vec<String>,
    pub drift: Drift,
    /// A scheduled repair has been asked for since the findings last changed.
    pub repair_asked: bool,
    pub watch: Option<Watch>,
    /// Numbers announcements and passes.
    pub sequence: u64,
    pub outbox: Vec<(u64, Announcement)>,
    /// The status object may be behind.
    pub unpublished: bool,
}

impl Head {
    pub fn request_mut(&mut self, id: &str) -> Option<&mut Request> {
        self.requests.iter_mut().find(|request| request.status.id == id)
    }

    pub fn first_waiting(&self) -> Option<&Request> {
        self.requests.iter().find(|request| request.status.result == Outcome::Waiting)
    }

    /// Whether a run has left the cloud somewhere between two revisions.
    pub(crate) fn holds_failed_work(&self) -> bool {
        matches!(self.state, StackState::Failed | StackState::Stuck)
    }

    pub(crate) fn end_request(&mut self, id: &str, result: Outcome, errors: Vec<Diagnostic>) {
        if let Some(request) = self.request_mut(id) {
            request.end(result, errors);
        }
        self.shown_plan.take_if(|shown| shown.request == id);
    }

    /// Ends the requests that have not started and that `outdated` picks. Returns how many.
    pub(crate) fn supersede(&mut self, outdated: impl Fn(&Request) -> bool) -> usize {
        let unstarted = |request: &&Request| {
            matches!(request.status.result, Outcome::Waiting | Outcome::AwaitingApproval)
        };
        let ids: Vec<_> = self
            .requests
            .iter()
            .filter(unstarted)
            .filter(|request| outdated(request))
            .map(|request| request.status.id.clone())
            .collect();
        ids.iter().for_each(|id| self.end_request(id, Outcome::Superseded, Vec::new()));
        ids.len()
    }

    /// Stops a run that has not committed. Returns whether there is one.
    pub(crate) fn halt(&mut self, why: String) -> bool {
        let Some(run) = self.run.as_mut().filter(|run| run.phase == Phase::Forward) else {
            return false;
        };
        if run.halted_by.is_empty() {
            run.halted_by.push(why);
        }
        run.undoes = true;
        true
    }

    pub(crate) fn note(&mut self, note: &str) {
        let note = shorten(note, LONGEST_MESSAGE);
        if !self.notes.contains(&note) && self.notes.len() < MOST_LISTED {
            self.notes.push(note);
        }
    }

    pub(crate) fn announce(&mut self, announcement: impl FnOnce(u64) -> Announcement) {
        self.sequence += 1;
        self.outbox.push((self.sequence, announcement(self.sequence)));
    }

    /// When the sweep should next look at this stack.
    pub(crate) fn due(&self, now: Timestamp) -> Option<Timestamp> {
        let busy = self.unpublished || self.run.is_some() || self.first_waiting().is_some();
        busy.then(|| now + GRACE).or(self.cleanup_at)
    }
}
