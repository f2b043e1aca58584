//! Requests that come as events on the bus.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stackdrop_model::diagnostic::{nearest, shorten};
use stackdrop_model::pass::Phase;
use stackdrop_model::status::{Outcome, RequestKind, StackState};
use stackdrop_model::value::to_fields;
use stackdrop_model::{ResourceId, StackName};

use crate::bounds::LARGEST_DETAIL;
use crate::draft::Draft;
use crate::head::{Data, Head, Intent, Request};
use crate::ports::Event;
use crate::{Engine, Result, until_written};

const MOST_WAITING: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Rollback,
    DriftCheck,
    Destroy,
    Retry,
    Cancel,
    Pause,
    Resume,
    Forget,
}

impl Command {
    pub const ALL: [Self; 8] = [
        Self::Rollback,
        Self::DriftCheck,
        Self::Destroy,
        Self::Retry,
        Self::Cancel,
        Self::Pause,
        Self::Resume,
        Self::Forget,
    ];

    /// The kind of request that an event of this type makes.
    pub(crate) fn kind_of(detail_type: &str) -> RequestKind {
        let known = Self::ALL.map(Self::describe).into_iter().find(|known| known.0 == detail_type);
        known.map_or(RequestKind::Unknown, |known| known.1)
    }

    pub fn detail_type(self) -> &'static str {
        self.describe().0
    }

    /// The detail type, the kind of request, and the field that only this command takes.
    fn describe(self) -> (&'static str, RequestKind, &'static str) {
        match self {
            Self::Rollback => ("Rollback Requested", RequestKind::Rollback, "to"),
            Self::DriftCheck => ("Drift Check Requested", RequestKind::Drift, "repair"),
            Self::Destroy => ("Destroy Requested", RequestKind::Destroy, "data"),
            Self::Retry => ("Retry Requested", RequestKind::Retry, "skip"),
            Self::Cancel => ("Cancel Requested", RequestKind::Cancel, ""),
            Self::Pause => ("Pause Requested", RequestKind::Pause, ""),
            Self::Resume => ("Resume Requested", RequestKind::Resume, ""),
            Self::Forget => ("Forget Requested", RequestKind::Forget, ""),
        }
    }
}

/// The detail of a request event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Detail {
    pub stack: StackName,
    pub request_id: Option<String>,
    pub from: Option<u32>,
    pub reason: Option<String>,
    pub to: Option<u32>,
    pub repair: Option<bool>,
    pub data: Option<Data>,
    pub skip: Option<BTreeSet<ResourceId>>,
}

impl Detail {
    /// Reads an event, refusing any field that its type does not take.
    pub fn parse(detail_type: &str, detail: &Value) -> Result<(Command, Self), String> {
        let known = Command::ALL.map(Command::detail_type);
        let Some(command) =
            Command::ALL.into_iter().find(|command| command.detail_type() == detail_type)
        else {
            let hint = nearest(detail_type, known).map_or_else(|| known.join(", "), str::to_owned);
            return Err(format!("unknown detail type `{detail_type}`; try {hint}"));
        };
        if detail.to_string().len() > LARGEST_DETAIL {
            return Err("the detail passes the limit of 4 KiB; shorten its `reason`, or `skip` fewer resources at a time".into());
        }
        let mut detail = detail.clone();
        if let Some(skip) = detail.get_mut("skip").filter(|skip| skip.is_string()) {
            *skip = vec![skip.take()].into();
        }
        let detail = Self::deserialize(detail)
            .map_err(|error| format!("the detail is not valid: {error}"))?;
        let fields = to_fields(&detail);
        let misplaced = Command::ALL.map(|other| other.describe().2).into_iter().find(|field| {
            *field != command.describe().2
                && fields.get(*field).is_some_and(|value| !value.is_null())
        });
        match misplaced {
            Some(field) => Err(format!("{detail_type} does not take `{field}`")),
            None => Ok((command, detail)),
        }
    }
}

impl Engine {
    /// Takes a request event. Whatever is wrong with it is reported in the stack's status.
    pub async fn request(&self, event_id: &str, detail_type: &str, detail: &Value) -> Result<()> {
        match self.take_request(event_id, detail_type, detail).await? {
            Some(stack) => self.advance(&stack).await,
            None => Ok(()),
        }
    }

    /// Whether an event from a team's source is for one of its stacks. Any other is refused on the bus,
    /// and leaves no mark on the stack that it names.
    pub async fn admits(&self, team: Option<&str>, event_id: &str, detail: &Value) -> Result<bool> {
        let stack = detail["stack"].as_str().unwrap_or_default();
        let Some(team) = team.filter(|team| !stack.starts_with(&format!("{team}/"))) else {
            return Ok(true);
        };
        let request_id = request_id(event_id, detail);
        let message = format!("the team {team} can send requests only for stacks under {team}/");
        self.ports
            .events
            .publish(vec![Event::RequestRefused { request_id, message }])
            .await
            .map(|()| false)
    }

    async fn take_request(
        &self,
        event_id: &str,
        detail_type: &str,
        detail: &Value,
    ) -> Result<Option<StackName>> {
        let id = &request_id(event_id, detail);
        let stack = detail["stack"]
            .as_str()
            .map(StackName::from)
            .ok_or_else(|| "the detail has no `stack`".to_owned());
        let stack = match stack.and_then(|stack| stack.check().map(|()| stack)) {
            Ok(stack) => stack,
            Err(message) => {
                self.ports
                    .events
                    .publish(vec![Event::RequestRefused { request_id: id.clone(), message }])
                    .await?;
                return Ok(None);
            }
        };
        let parsed = Detail::parse(detail_type, detail);
        until_written(|| async {
            let mut draft = self.draft(&stack).await?;
            if self.is_taken(&stack, id).await? {
                return Ok(());
            }
            let mut request = Request::new(id, Command::kind_of(detail_type), self.now(), None);
            let accepted = match &parsed {
                Ok((command, detail)) => {
                    self.accept(&mut draft, &mut request, *command, detail).await?
                }
                Err(problem) => Err(problem.clone()),
            };
            if let Err(problem) = accepted {
                request.reject(problem);
            }
            draft.add(request);
            self.save(draft).await
        })
        .await?;
        Ok(Some(stack))
    }

    /// Acts on the request or fills in its intent. A refusal leaves the head as it was.
    pub(super) async fn accept(
        &self,
        draft: &mut Draft,
        request: &mut Request,
        command: Command,
        detail: &Detail,
    ) -> Result<Result<(), String>> {
        request.status.reason = detail.reason.as_deref().map(|reason| shorten(reason, 300));
        request.from = detail.from;
        let head = &mut draft.head;
        if let Err(problem) = admissible(head, request, command) {
            return Ok(Err(problem));
        }
        request.intent = match command {
            Command::Rollback => {
                let to = detail.to.unwrap_or_else(|| head.revision_before_latest_upload());
                if let Err(problem) = self.revision_to_restore(head, to).await? {
                    return Ok(Err(problem));
                }
                head.halt(format!("cancelled by the rollback {}", request.status.id));
                head.supersede(|other| {
                    matches!(other.intent, Some(Intent::Upload(_) | Intent::Rollback { .. }))
                        || other.status.result == Outcome::AwaitingApproval
                });
                head.watch = None;
                draft.stop_seeking();
                Some(Intent::Rollback { to })
            }
            Command::DriftCheck if detail.repair == Some(true) => Some(Intent::Repair),
            Command::DriftCheck => Some(Intent::Check),
            Command::Destroy => Some(Intent::Destroy(detail.data)),
            Command::Forget => Some(Intent::Forget),
            Command::Retry => Some(Intent::Retry { skip: detail.skip.clone().unwrap_or_default() }),
            Command::Cancel => {
                let halted = head.halt(format!("cancelled by the request {}", request.status.id));
                if head.supersede(|_| true) == 0 && !halted {
                    return Ok(Err("there is nothing to cancel: no request waits, and no run is short of its commit".into()));
                }
                None
            }
            Command::Pause | Command::Resume => {
                head.paused = command == Command::Pause;
                None
            }
        };
        match &request.intent {
            Some(intent) => request.status.kind = intent.kind(),
            None => request.end(Outcome::Done, Vec::new()),
        }
        Ok(Ok(()))
    }
}

pub(crate) fn request_id(event_id: &str, detail: &Value) -> String {
    shorten(detail["requestId"].as_str().filter(|id| !id.is_empty()).unwrap_or(event_id), 200)
}

fn admissible(head: &Head, request: &Request, command: Command) -> Result<(), String> {
    if head.source_key.is_none() {
        return Err(format!("there is no stack {}; upload stacks/{0}.yaml to make it", head.stack));
    }
    let waiting =
        head.requests.iter().filter(|request| request.status.result == Outcome::Waiting).count();
    if waiting >= MOST_WAITING
        && !matches!(command, Command::Cancel | Command::Pause | Command::Resume)
    {
        return Err(format!(
            "{waiting} requests are waiting already; send this one later, or cancel them"
        ));
    }
    head.check_from(request)
}

impl Head {
    pub(crate) fn check_from(&self, request: &Request) -> Result<(), String> {
        match request.from {
            Some(from) if from != self.revision => Err(format!(
                "`from` is {from}, but the current revision is {}; look at the history, and send it again if it still applies",
                self.revision
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn revision_before_latest_upload(&self) -> u32 {
        let uploading = self.run.as_ref().is_some_and(|run| {
            run.phase != Phase::Cleanup && matches!(run.intent, Some(Intent::Upload(_)))
        });
        let left_in_place = self.state == StackState::Failed;
        if uploading || left_in_place {
            self.revision
        } else {
            self.latest_upload_revision.saturating_sub(1)
        }
    }
}
