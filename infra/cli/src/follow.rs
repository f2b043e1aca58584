//! Watches one request in the status until it ends, approving its plan if the user allows.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use stackdrop_model::StackName;
use stackdrop_model::status::{Outcome, PlanStatus, RequestStatus, Status};

use crate::local_files::StackFile;
use crate::progress::Progress;
use crate::session::Session;
use crate::terminal::{confirm, say, warn};
use crate::{Exit, render};

/// S3's notifications can take over a minute.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

/// Which plans this command may approve. Without `yes`, it asks a person if one is there.
#[derive(Clone, Copy)]
pub enum Consent<'a> {
    /// Any but those that need explicit approval.
    Ordinary { yes: bool },
    /// Any, since the command's own flags say what is to happen.
    Explicit { yes: bool },
    /// The plan with this hash has been approved.
    Given(&'a str),
}

pub struct Following<'a> {
    pub session: &'a Session,
    pub stack: &'a StackName,
    pub request: &'a str,
    pub consent: Consent<'a>,
    /// The file that errors' positions are in.
    pub file: Option<&'a StackFile>,
}

impl Following<'_> {
    pub async fn to_the_end(&self, before: &Status) -> Result<Exit> {
        let Some(status) = self.until_done(before).await? else { return Ok(Exit::Failure) };
        say(render::summary(&status));
        Ok(Exit::Success)
    }

    /// The status in which the request is done. `None`, with the reason printed, if it never will be.
    pub async fn until_done(&self, before: &Status) -> Result<Option<Status>> {
        let started = Instant::now();
        let mut progress = Progress::new(before);
        self.explain_interruption();
        let mut approved =
            if let Consent::Given(hash) = self.consent { Some(hash.to_owned()) } else { None };
        loop {
            let status: Status =
                self.session.document(&self.stack.status_key()).await?.unwrap_or_default();
            progress.show(&status, self.request);
            if status.request(self.request).is_some_and(|request| {
                !matches!(request.result, Outcome::Waiting | Outcome::Running)
            }) {
                progress.hide();
            }
            let plan = status.plan.as_ref().filter(|plan| {
                plan.request == self.request && Some(&plan.hash) != approved.as_ref()
            });
            match (status.request(self.request), plan) {
                (Some(request), _) if request.result == Outcome::Done => return Ok(Some(status)),
                (Some(request), _) if request.result.is_final() => {
                    self.explain(request, &status);
                    return Ok(None);
                }
                (Some(request), Some(plan)) if request.result == Outcome::AwaitingApproval => {
                    if !self.decide(plan, approved.is_some())? {
                        warn(format!(
                            "It waits. To go ahead: stackdrop approve '{}' --hash {}",
                            self.stack, plan.hash
                        ));
                        return Ok(None);
                    }
                    self.session.upload(&self.stack.approval_key(&plan.hash), Vec::new()).await?;
                    approved = Some(plan.hash.clone());
                }
                (None, _) if started.elapsed() > LONGEST_SILENCE => {
                    bail!(
                        "the request has not shown in the status after 5 minutes; see the functions' logs in CloudWatch"
                    )
                }
                _ => {}
            }
            tokio::time::sleep(
                (started.elapsed() / 20).clamp(Duration::from_millis(100), Duration::from_secs(1)),
            )
            .await;
        }
    }

    /// It has a task of its own, so that it works at a prompt too.
    fn explain_interruption(&self) {
        let stack = self.stack.clone();
        tokio::spawn(async move {
            if tokio::signal::ctrl_c().await.is_ok() {
                warn(format!(
                    "\nStopped watching. The run goes on. To stop and undo it: stackdrop cancel '{stack}'"
                ));
                std::process::exit(Exit::Failure as i32);
            }
        });
    }

    fn decide(&self, plan: &PlanStatus, approved_another: bool) -> Result<bool> {
        if approved_another {
            warn("The plan changed after it was approved.");
        }
        say(render::plan(plan));
        match self.consent {
            Consent::Ordinary { .. } if plan.needs_explicit_approval => Ok(false),
            Consent::Ordinary { yes: true } | Consent::Explicit { yes: true } => Ok(true),
            _ => confirm("Approve this plan?"),
        }
    }

    fn explain(&self, request: &RequestStatus, status: &Status) {
        match self.file.filter(|_| request.result == Outcome::Rejected) {
            Some(file) => file.report(&request.errors),
            None => request.errors.iter().for_each(|error| warn(format!("error: {error}"))),
        }
        warn(format!(
            "The {} was {}. {}",
            request.kind,
            render::fate(request.result),
            render::headline(status)
        ));
    }
}
