//! `plan` and `rollback --plan`. They run the planner here, and write nothing anywhere.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use stackdrop_backend::Duty;
use stackdrop_engine::reader::ReadError;
use stackdrop_engine::{Preview, Proposal};
use stackdrop_model::StackName;
use stackdrop_model::record::SETTLING;
use stackdrop_model::status::PlanStatus;

use crate::arguments::{FileOptions, Format};
use crate::local_files::StackFile;
use crate::secrets::{self, Standing};
use crate::session::Session;
use crate::terminal::{say, say_json, warn};
use crate::{Exit, render};

pub async fn plan_file(
    session: &Session,
    options: &FileOptions,
    format: Format,
    markdown: bool,
) -> Result<Exit> {
    let (stack, file, _) = StackFile::open(options)?;
    show(
        preview(session, &stack, Aim::File(&file)).await?,
        format,
        if markdown { render::markdown } else { render::plan },
    )
}

pub async fn plan_rollback(
    session: &Session,
    stack: &StackName,
    to: Option<u32>,
    format: Format,
) -> Result<Exit> {
    session.status(stack).await?;
    show(preview(session, stack, Aim::Rollback(to)).await?, format, render::plan)
}

#[derive(Clone, Copy)]
pub enum Aim<'a> {
    File(&'a StackFile),
    Export(&'a StackFile),
    Rollback(Option<u32>),
}

/// `None`, with the errors printed, if it would be rejected.
pub async fn preview(
    session: &Session,
    stack: &StackName,
    aim: Aim<'_>,
) -> Result<Option<Preview>> {
    if let Aim::File(file) | Aim::Export(file) = aim
        && !file.early_errors.is_empty()
    {
        file.report(&file.early_errors);
        return Ok(None);
    }
    let mut promised = BTreeSet::new();
    let proposal = match aim {
        Aim::File(file) | Aim::Export(file) => {
            for secret in secrets::given_with(session, stack, file)? {
                if secret.standing(session).await? != Standing::Same {
                    promised.insert(secret.name);
                }
            }
            Proposal::File { bytes: &file.bytes, companions: file }
        }
        Aim::Rollback(to) => Proposal::Rollback { to },
    };
    let duty = Duty { changes: false, exports: matches!(aim, Aim::Export(_)), promised };
    let (engine, started) =
        (session.installation.engine(&session.config, duty).await, Instant::now());
    loop {
        match (engine.preview(stack, proposal).await, aim) {
            (Ok(preview), _) => return Ok(Some(preview)),
            (Err(ReadError::Invalid(errors)), Aim::File(file) | Aim::Export(file)) => {
                break file.report(&errors);
            }
            (Err(ReadError::Invalid(errors)), _) => {
                break errors.iter().for_each(|error| warn(format!("error: {error}")));
            }
            (Err(ReadError::Unavailable(why)), _) if started.elapsed() > SETTLING * 3 / 2 => {
                bail!("no plan can be made yet: {why}")
            }
            (Err(ReadError::Unavailable(why)), _) => warn(format!("Waiting: {why}")),
        }
        tokio::time::sleep(Duration::from_secs(10)).await;
    }
    Ok(None)
}

fn show(
    preview: Option<Preview>,
    format: Format,
    as_text: fn(&PlanStatus) -> String,
) -> Result<Exit> {
    let Some(Preview { plan, wait, .. }) = preview else { return Ok(Exit::Failure) };
    let plan = PlanStatus {
        notes: [plan.deployment.blueprint.notes, plan.notes].concat(),
        changes: plan.changes,
        waits_because: wait.reasons,
        needs_explicit_approval: wait.explicit,
        ..PlanStatus::default()
    };
    if format.json {
        say_json(&plan)?;
    } else {
        say(as_text(&plan));
    }
    Ok(if plan.changes.is_empty() { Exit::Success } else { Exit::Found })
}
