//! The commands that only read the bucket.

use std::io::Write;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::json;
use stackdrop_engine::ports::Objects;
use stackdrop_model::status::{Revision, Status};

use crate::arguments::{Format, Query};
use crate::session::Session;
use crate::terminal::{say, say_json, table};
use crate::{Exit, render};

fn print(
    format: Format,
    value: &impl serde::Serialize,
    text: impl FnOnce() -> String,
) -> Result<Exit> {
    if format.json {
        say_json(value)?;
    } else {
        say(text());
    }
    Ok(Exit::Success)
}

async fn documents<T: DeserializeOwned>(session: &Session, keys: Vec<String>) -> Result<Vec<T>> {
    let found: Vec<_> =
        stream::iter(&keys).map(|key| session.document(key)).buffered(32).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

pub async fn statuses(session: &Session) -> Result<Vec<Status>> {
    let mut statuses: Vec<Status> =
        documents(session, session.bucket.keys("status/").await?).await?;
    // The others hold only the refusal of a request for a stack that does not exist.
    statuses.retain(|status| status.source.is_some());
    Ok(statuses)
}

pub async fn list(session: &Session, format: Format) -> Result<Exit> {
    let statuses = statuses(session).await?;
    let entry = |status: &Status| json!({"stack": status.stack, "state": status.state, "revision": status.revision, "paused": status.paused, "drift": status.drift.state});
    print(format, &statuses.iter().map(entry).collect::<Vec<_>>(), || {
        let row = |status: &Status| {
            [
                status.stack.to_string(),
                status.state.to_string(),
                status.revision.to_string(),
                status.drift.state.to_string(),
            ]
        };
        table(
            [["STACK", "STATE", "REVISION", "DRIFT"].map(String::from)]
                .into_iter()
                .chain(statuses.iter().map(row)),
        )
    })
}

pub async fn status(session: &Session, query: &Query) -> Result<Exit> {
    let status = session.status(&query.stack).await?;
    print(query.format, &status, || render::status(&status))
}

pub async fn outputs(session: &Session, query: &Query) -> Result<Exit> {
    let status = session.status(&query.stack).await?;
    print(query.format, &status.outputs, || render::outputs(&status, ""))
}

pub async fn history(
    session: &Session,
    Query { stack, format }: &Query,
    source_of: Option<u32>,
) -> Result<Exit> {
    let current = session.status(stack).await?.revision;
    let Some(number) = source_of else {
        let revisions: Vec<Revision> =
            documents(session, (1..=current).map(|number| stack.history_key(number)).collect())
                .await?;
        return print(*format, &revisions, || render::history(&revisions));
    };
    let revision: Revision =
        session.document(&stack.history_key(number)).await?.with_context(|| {
            format!("{stack} has no revision {number}; `stackdrop history` lists them")
        })?;
    let source = revision
        .source
        .with_context(|| format!("revision {number} is a {}, and has no file", revision.trigger))?;
    let bytes = session.bucket.get(&source.key, Some(&source.version)).await?;
    std::io::stdout().write_all(
        &bytes.with_context(|| format!("that version of {} has been deleted", source.key))?,
    )?;
    Ok(Exit::Success)
}
