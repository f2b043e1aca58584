//! `plan` and `rollback --plan`. They run the planner here, and write nothing anywhere.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use stackdrop_engine::reader::ReadError;
use stackdrop_engine::{Preview, Proposal};
use stackdrop_model::record::SETTLING;
use stackdrop_model::status::PlanStatus;
use stackdrop_model::{Diagnostic, StackName};

use crate::arguments::{FileOptions, Format};
use crate::local_files::StackFile;
use crate::session::Session;
use crate::terminal::{say, say_json, warn};
use crate::{Exit, render};

pub async fn plan_file(session: &Session, options: &FileOptions, format: Format) -> Result<Exit> {
    let (stack, file) = StackFile::open(options)?;
    let proposal = Proposal::File { bytes: &file.bytes, companions: &file };
    show(session, &stack, proposal, format, |errors| file.report(errors)).await
}

pub async fn plan_rollback(
    session: &Session,
    stack: &StackName,
    to: Option<u32>,
    format: Format,
) -> Result<Exit> {
    session.status(stack).await?;
    let report =
        |errors: &[Diagnostic]| errors.iter().for_each(|error| warn(format!("error: {error}")));
    show(session, stack, Proposal::Rollback { to }, format, report).await
}

async fn show(
    session: &Session,
    stack: &StackName,
    proposal: Proposal<'_>,
    format: Format,
    report: impl Fn(&[Diagnostic]),
) -> Result<Exit> {
    let (engine, started) = (session.engine(), Instant::now());
    let Preview { plan, wait } = loop {
        match engine.preview(stack, proposal).await {
            Ok(preview) => break preview,
            Err(ReadError::Invalid(errors)) => {
                report(&errors);
                return Ok(Exit::Failure);
            }
            Err(ReadError::Unavailable(why)) if started.elapsed() > SETTLING * 3 / 2 => {
                bail!("no plan can be made yet: {why}")
            }
            Err(ReadError::Unavailable(why)) => warn(format!("Waiting: {why}")),
        }
        tokio::time::sleep(Duration::from_secs(10)).await;
    };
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
        say(render::plan(&plan));
    }
    Ok(if plan.changes.is_empty() { Exit::Success } else { Exit::Found })
}
