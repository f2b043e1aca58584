//! The command line. It is a convenience: S3 and EventBridge alone can do everything.

mod apply;
mod arguments;
mod demo;
mod differences;
mod export;
mod folders;
mod follow;
mod help;
mod install;
mod joining;
mod local_files;
mod plan;
mod progress;
mod read;
mod render;
mod report;
mod requests;
mod secrets;
mod session;
mod terminal;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::FromArgMatches;
use stackdrop_engine::intake::Command as Request;

use crate::arguments::{Arguments, Command, FileOptions, SecretCommand};
use crate::session::Session;

/// How a command ended. Bad usage, which is 2, is clap's to report.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Success = 0,
    Failure = 1,
    /// A plan has changes, or a check found drift.
    Found = 3,
}

pub async fn main() -> ExitCode {
    let arguments = Arguments::from_arg_matches(&help::command().get_matches())
        .unwrap_or_else(|error| error.exit());
    let exit = run(arguments.command).await.unwrap_or_else(|error| {
        terminal::warn(format!("error: {error:#}"));
        Exit::Failure
    });
    ExitCode::from(exit as u8)
}

async fn run(command: Command) -> Result<Exit> {
    let session = Session::connect;
    match command {
        Command::Demo { example } => demo::demo(example),
        Command::Local { port } => demo::local(port).await,
        Command::Install(options) => install::install(&options).await,
        Command::Uninstall { yes } => install::uninstall::uninstall(&session().await?, yes).await,
        Command::Validate { paths, settings, format } => {
            validate::validate(&paths, settings.as_ref(), format).await
        }
        Command::Plan { file, format, markdown } => {
            plan::plan_file(&session().await?, &file, format, markdown).await
        }
        Command::Apply { file, yes, adopt } => {
            apply::apply(&session().await?, &file, yes, adopt).await
        }
        Command::Export { path, stack, settings, out } => match (path, stack) {
            (Some(path), stack) => {
                let file =
                    FileOptions { path, stack, settings, region: None, parameter: Vec::new() };
                export::export_file(&session().await?, &file, &out).await
            }
            (None, stack) => {
                export::export_stack(&session().await?, &stack.unwrap_or_default(), &out).await
            }
        },
        Command::List { format } => read::list(&session().await?, format).await,
        Command::Status(query) => read::status(&session().await?, &query).await,
        Command::History { query, source } => {
            read::history(&session().await?, &query, source).await
        }
        Command::Outputs { query, reveal: None } => read::outputs(&session().await?, &query).await,
        Command::Outputs { query, reveal: Some(name) } => {
            secrets::reveal(&session().await?, &query.stack, &name).await
        }
        Command::Report { stack, out } => report::report(&session().await?, &stack, &out).await,
        Command::Schema => {
            terminal::say_json(&stackdrop_formats::json_schema(&local_files::CATALOG))
                .map(|()| Exit::Success)
        }
        Command::Completions { shell } => Ok(help::completions(shell)),
        Command::Approve { stack, hash } => {
            requests::approve(&session().await?, &stack, hash.as_deref()).await
        }
        Command::Cancel(target) => {
            requests::steer(&session().await?, Request::Cancel, &target).await
        }
        Command::Pause(target) => requests::steer(&session().await?, Request::Pause, &target).await,
        Command::Resume(target) => {
            requests::steer(&session().await?, Request::Resume, &target).await
        }
        Command::Retry { target, skip, yes } => {
            requests::retry(&session().await?, &target, skip, yes).await
        }
        Command::Rollback { target, to, plan: true, format } => {
            plan::plan_rollback(&session().await?, &target.stack, to, format).await
        }
        Command::Rollback { target, to, plan: false, format } => {
            requests::rollback(&session().await?, &target, to, format).await
        }
        Command::Drift { target, repair, format } => {
            requests::drift(&session().await?, &target, repair, format).await
        }
        Command::Destroy { target, data, yes } => {
            requests::end(&session().await?, Request::Destroy, &target, data.choice(), yes).await
        }
        Command::Forget { target, yes } => {
            requests::end(&session().await?, Request::Forget, &target, None, yes).await
        }
        Command::Secret(SecretCommand::Put { stack, name, file }) => {
            secrets::put(&session().await?, &stack, &name, &file).await
        }
    }
}
