//! Gathers what the planner needs, and asks it. Nothing here writes.

use std::collections::BTreeSet;
use std::sync::Arc;

use stackdrop_model::approval::{Circumstances, Wait, wait_for};
use stackdrop_model::graph::Source;
use stackdrop_model::plan::{Plan, Risk};
use stackdrop_model::planner::{Planner, Purpose};
use stackdrop_model::status::{Revision, StackState};
use stackdrop_model::value::to_json;
use stackdrop_model::{Blueprint, Condition, Diagnostic, RunId, Sighting, StackName};

use super::claims::Claims;
use crate::bounds::LARGEST_WATCH;
use crate::head::{Data, Head};
use crate::ports::{Key, Write};
use crate::reader::{Companions, Input, ReadError};
use crate::survey::Surveyed;
use crate::table::decode;
use crate::{Engine, Error, Result};

pub struct Preview {
    pub plan: Plan,
    pub wait: Wait,
    /// The writes that must land with its start.
    pub(crate) guards: Vec<Write>,
}

/// Something to plan without asking for it.
#[derive(Clone, Copy)]
pub enum Proposal<'a> {
    File {
        bytes: &'a [u8],
        companions: &'a dyn Companions,
    },
    /// By default, to the revision before the latest upload's.
    Rollback {
        to: Option<u32>,
    },
}

pub(super) enum Aim<'a> {
    File {
        source: &'a Source,
        bytes: &'a [u8],
        companions: &'a dyn Companions,
        new_secrets: Option<&'a str>,
    },
    Revision(u32),
    Current,
    Nothing(Option<Data>),
    Forgetting,
}

/// Why there is no plan.
pub(super) enum Setback {
    Rejected(Vec<Diagnostic>),
    /// Reads failed or lagged, for this reason.
    Later(String),
    Error(Error),
}

impl Setback {
    pub fn rejected(message: impl Into<String>) -> Self {
        Self::Rejected(vec![Diagnostic::new(message)])
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<ReadError> for Setback {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Invalid(errors) => Self::Rejected(errors),
            ReadError::Unavailable(why) => Self::Later(why),
        }
    }
}

impl Engine {
    /// Plans against the live state, and changes nothing.
    pub async fn preview(
        &self,
        stack: &StackName,
        proposal: Proposal<'_>,
    ) -> Result<Preview, ReadError> {
        let head = self.draft(stack).await?.head;
        if head.run.is_some() {
            return Err(ReadError::Unavailable("a run is in progress".into()));
        }
        let source = Source::default();
        let aim = match proposal {
            Proposal::File { bytes, companions } => {
                Aim::File { source: &source, bytes, companions, new_secrets: None }
            }
            Proposal::Rollback { to } => {
                Aim::Revision(to.unwrap_or_else(|| head.revision_before_latest_upload()))
            }
        };
        self.preview_aim(&head, &"preview".into(), aim).await.map_err(|setback| match setback {
            Setback::Rejected(errors) => ReadError::Invalid(errors),
            Setback::Later(why) => ReadError::Unavailable(why),
            Setback::Error(error) => error.into(),
        })
    }

    pub(super) async fn preview_aim(
        &self,
        head: &Head,
        run: &RunId,
        aim: Aim<'_>,
    ) -> Result<Preview, Setback> {
        let stack = &head.stack;
        let (deployed, mut records) = futures::try_join!(
            self.plan_or_empty(stack, head.deployed.as_ref()),
            self.records(stack)
        )?;
        let current = &deployed.deployment;
        let in_force = Some(&current.blueprint).filter(|blueprint| blueprint.source.is_some());
        let nothing = || Blueprint {
            pins: current.blueprint.pins.clone(),
            account: current.blueprint.account.clone(),
            ..Blueprint::default()
        };

        if !matches!(aim, Aim::Forgetting) {
            let (account, was) = (
                self.ports.reader.account(stack).map_err(Setback::rejected)?,
                &current.blueprint.account,
            );
            // From another account, all that the stack has would look deleted.
            if !records.is_empty() && !was.is_empty() && *was != account {
                return Err(Setback::rejected(format!(
                    "the stack's resources are in the account {was}, but its team's role is now in {account}; put the mapping back, or forget the stack"
                )));
            }
        }
        let restored;
        let (purpose, mut target) = match aim {
            Aim::File { source, bytes, companions, new_secrets } => {
                // With nothing left of the stack, nothing depends on an old lookup.
                let pins = if records.is_empty() {
                    Default::default()
                } else {
                    current.blueprint.pins.clone()
                };
                let read = self
                    .ports
                    .reader
                    .read(Input {
                        stack,
                        bytes,
                        pins: &pins,
                        source,
                        companions,
                        neighbours: self,
                        records: &records,
                        new_secrets,
                    })
                    .await?;
                if read.plan_only && records.values().any(|record| record.ghost.is_none()) {
                    return Err(Setback::rejected(
                        "this file asks for a plan only, but the stack has resources; destroy or forget it first",
                    ));
                }
                if to_json(&read.settings().alarms).len() > LARGEST_WATCH {
                    return Err(Setback::rejected(
                        "the alarms in rollbackOnAlarms pass the limit of 16 KiB; watch a composite alarm instead",
                    ));
                }
                (Purpose::Upload, Blueprint { source: Some(source.clone()), ..read })
            }
            Aim::Revision(number) => {
                restored =
                    self.revision_to_restore(head, number).await?.map_err(Setback::rejected)?;
                (
                    Purpose::Rollback(&restored.deployment.bindings),
                    restored.deployment.blueprint.clone(),
                )
            }
            Aim::Current => {
                head.check_comparable().map_err(Setback::rejected)?;
                (Purpose::Repair, current.blueprint.clone())
            }
            Aim::Nothing(data) => {
                (Purpose::Destroy { keep_data: data == Some(Data::Keep) }, nothing())
            }
            Aim::Forgetting => (Purpose::Forget, nothing()),
        };

        if purpose != Purpose::Upload {
            self.stale_loans(&target).await?.into_iter().for_each(|loan| loan.renew(&mut target));
        }

        let destroys = matches!(purpose, Purpose::Destroy { .. });
        let belongings = if destroys { head.belongings.clone() } else { BTreeSet::new() };
        let Surveyed { mut survey, doubt, is_contested } =
            self.survey(head, &records, current, &belongings).await?;
        // What is only being deleted need not be readable, since each step reads it again. But a
        // child's step cannot tell whose parent it is in.
        let matters = purpose != Purpose::Forget && (!destroys || is_contested);
        if let Some(doubt) = doubt.filter(|_| matters) {
            return Err(Setback::Later(doubt));
        }
        let catalog = self.ports.cloud.catalog();
        for record in records.values_mut().filter(|record| record.stillborn) {
            // One that only ran out of time may have come up since, and been put to use.
            record.stillborn = !matches!(survey.sightings.get(&record.key), Some(Sighting::Found(live)) if !matches!(live.condition, Condition::Failed(_)));
        }
        let planner =
            Planner { catalog, purpose, run, current, records: &records, survey: &survey };
        let bindings = planner.bindings(&target).map_err(Setback::rejected)?;
        self.find_forgotten(stack, (current, &target), &bindings, &mut survey).await?;
        Claims {
            engine: self,
            head,
            run,
            target: &target,
            bindings,
            forgotten: &current.forgotten,
            records: &mut records,
            survey: &mut survey,
        }
        .settle()
        .await?;
        if !survey.adopted.is_empty() {
            survey.strays = self.strays(stack, &records, &survey).await?;
        }
        let planner =
            Planner { catalog, purpose, run, current, records: &records, survey: &survey };
        let mut plan = planner.plan(&target).map_err(Setback::Rejected)?;
        let guards =
            self.check_with_neighbours(head, &plan, &records).await?.map_err(Setback::Rejected)?;

        let data: Vec<_> = plan
            .changes
            .iter()
            .filter(|change| change.risks.contains(&Risk::DeletesData))
            .map(|change| change.id.as_str())
            .collect();
        if matches!(aim, Aim::Nothing(None)) && !data.is_empty() {
            return Err(Setback::rejected(format!(
                "{} holds data. Say what becomes of it: --delete-data or --keep-data, or in an event \"data\": \"delete\" or \"keep\"",
                data.join(", ")
            )));
        }
        self.check_empty(stack, &planner, &plan).await?;
        self.check_holders(stack, &planner, &plan).await?;
        let grants = self.judge(stack, &planner, &mut plan).await?;
        let circumstances = Circumstances {
            purpose,
            grants: &grants,
            current: in_force,
            paused: head.paused,
            follows_rollback: head.follows_rollback,
        };
        Ok(Preview { wait: wait_for(&plan, circumstances), plan, guards })
    }

    /// The plan that made a revision, or why a rollback cannot go there.
    pub(crate) async fn revision_to_restore(
        &self,
        head: &Head,
        number: u32,
    ) -> Result<Result<Arc<Plan>, String>> {
        let Some(item) = self.item(Key::revision(&head.stack, number)).await? else {
            return Ok(Err(match (number, head.revision) {
                (0, 2..) => "there is no earlier revision than the latest upload's; name the one to go back to with `to`".to_owned(),
                (0, _) | (_, 0) => "there is no earlier revision to go back to; upload a file, or destroy the stack".to_owned(),
                (_, last) => {
                    format!("there is no revision {number}; this stack has revisions 1 to {last}")
                }
            }));
        };
        let (revision, plan): (Revision, String) = decode(&item.body)?;
        if revision.source.is_none() {
            return Ok(Err(format!(
                "revision {number} is a {}, and has nothing to go back to; name another with `to`",
                revision.trigger
            )));
        }
        Ok(Ok(self.blob(&head.stack, &plan).await?))
    }
}

impl Head {
    /// Refuses a stack that has no revision which it ought to match.
    pub(crate) fn check_comparable(&self) -> Result<(), String> {
        match self.state {
            StackState::Ready | StackState::RolledBack if self.revision > 0 => Ok(()),
            state => Err(format!(
                "the stack is {state}, so there is no revision in force to compare it with; wait for any run, or else retry or upload its file"
            )),
        }
    }
}
