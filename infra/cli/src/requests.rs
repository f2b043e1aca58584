//! The commands that send an event, or write an approval, and follow what comes of it.

use anyhow::{Result, bail};
use stackdrop_backend::Bus;
use stackdrop_engine::head::Data;
use stackdrop_engine::intake::{Command, Detail};
use stackdrop_model::status::{DriftState, Status};
use stackdrop_model::{ResourceId, StackName};

use crate::arguments::{Format, Target};
use crate::follow::{Consent, Following};
use crate::session::Session;
use crate::terminal::{say, say_json};
use crate::{Exit, render};

const ASK: Consent = Consent::Ordinary { yes: false };

/// The status in which the request is done, if it ever is.
async fn send(
    session: &Session,
    command: Command,
    target: &Target,
    detail: Detail,
    consent: Consent<'_>,
) -> Result<Option<Status>> {
    let (stack, request) = (&target.stack, &uuid::Uuid::new_v4().to_string());
    let before = session.status(stack).await?;
    session.announce(stack);
    let detail = Detail {
        stack: stack.clone(),
        request_id: Some(request.clone()),
        from: target.from,
        reason: target.reason.clone(),
        ..detail
    };
    Bus::new(&session.config, &session.installation.bus)
        .request(session.installation.teams.of(stack), command, &detail)
        .await?;
    Following { session, stack, request, consent, file: None }.until_done(&before).await
}

fn summarise(status: Option<Status>) -> Exit {
    status.map_or(Exit::Failure, |status| {
        say(render::summary(&status));
        Exit::Success
    })
}

pub async fn steer(session: &Session, command: Command, target: &Target) -> Result<Exit> {
    send(session, command, target, Detail::default(), ASK).await.map(summarise)
}

pub async fn retry(
    session: &Session,
    target: &Target,
    skip: Vec<ResourceId>,
    yes: bool,
) -> Result<Exit> {
    let detail = Detail { skip: Some(skip.into_iter().collect()), ..Detail::default() };
    send(session, Command::Retry, target, detail, Consent::Ordinary { yes }).await.map(summarise)
}

pub async fn rollback(
    session: &Session,
    target: &Target,
    to: Option<u32>,
    format: Format,
) -> Result<Exit> {
    match send(session, Command::Rollback, target, Detail { to, ..Detail::default() }, ASK).await? {
        Some(status) if format.json => say_json(&status).map(|()| Exit::Success),
        status => Ok(summarise(status)),
    }
}

/// Destroys or forgets.
pub async fn end(
    session: &Session,
    command: Command,
    target: &Target,
    data: Option<Data>,
    yes: bool,
) -> Result<Exit> {
    send(session, command, target, Detail { data, ..Detail::default() }, Consent::Explicit { yes })
        .await
        .map(summarise)
}

pub async fn drift(
    session: &Session,
    target: &Target,
    repair: bool,
    format: Format,
) -> Result<Exit> {
    let detail = Detail { repair: Some(repair), ..Detail::default() };
    let Some(status) = send(session, Command::DriftCheck, target, detail, ASK).await? else {
        return Ok(Exit::Failure);
    };
    if format.json {
        say_json(&status.drift)?;
    } else {
        say(render::drift(&status.drift));
    }
    Ok(match status.drift.state {
        DriftState::InSync => Exit::Success,
        DriftState::Drifted => Exit::Found,
        DriftState::Unknown | DriftState::NotChecked => Exit::Failure,
    })
}

pub async fn approve(session: &Session, stack: &StackName, hash: Option<&str>) -> Result<Exit> {
    let status = session.status(stack).await?;
    let Some(plan) = status.plan.as_ref().filter(|plan| !plan.waits_because.is_empty()) else {
        bail!(
            "no plan of {stack} waits for approval; `stackdrop status '{stack}'` shows its requests"
        );
    };
    if hash.is_some_and(|hash| hash != plan.hash) {
        bail!(
            "the plan that waits now is {}; look at it with `stackdrop status '{stack}'`",
            plan.hash
        );
    }
    session.announce(stack);
    say(render::plan(plan));
    session.upload(&stack.approval_key(&plan.hash), Vec::new()).await?;
    Following {
        session,
        stack,
        request: &plan.request,
        consent: Consent::Given(&plan.hash),
        file: None,
    }
    .to_the_end(&status)
    .await
}
