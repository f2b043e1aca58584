//! Plans, statuses and histories as text.

use serde_json::Value;
use stackdrop_model::Timestamp;
use stackdrop_model::diagnostic::shorten;
use stackdrop_model::plan::{Action, Change};
use stackdrop_model::status::{Drift, Outcome, PlanStatus, Revision, StackState, Status};
use stackdrop_model::value::text;

use crate::differences::difference;
use crate::terminal::{escaped, table};

/// GitHub takes 65,536 characters, and there are two fences.
const LONGEST_IN_A_COMMENT: usize = 30_000;

fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("{title}:\n{body}") }
}

fn bullets(title: &str, items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    section(
        title,
        items
            .into_iter()
            .map(|item| format!("  - {}", escaped(&item.to_string())))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

fn verb(action: Action) -> (&'static str, &'static str) {
    match action {
        Action::Create => ("+", "create"),
        Action::Adopt => ("@", "adopt"),
        Action::Update => ("~", "update"),
        Action::Replace => ("±", "replace"),
        Action::Delete => ("-", "delete"),
        Action::Move => (">", "move"),
        Action::Keep => ("=", "keep"),
        Action::Forget => ("x", "forget"),
    }
}

fn change(change: &Change) -> String {
    let (sign, verb) = verb(change.action);
    let physical_id = change.physical_id.as_ref().map(|id| format!(" {id}")).unwrap_or_default();
    let mut lines = vec![format!("{sign} {verb} {} ({}{physical_id})", change.id, change.kind)];
    lines.extend(change.because.iter().map(|why| format!("because {why}")));
    lines.iter_mut().for_each(|line| *line = escaped(line));
    lines.extend(change.fields.iter().map(|field| difference(change.action, field)));
    lines.extend(
        change
            .undo_cannot_restore
            .iter()
            .map(|what| format!("undo cannot restore {}", escaped(what))),
    );
    lines.join("\n    ")
}

fn counts(plan: &PlanStatus) -> String {
    let actions = [
        Action::Create,
        Action::Adopt,
        Action::Update,
        Action::Replace,
        Action::Delete,
        Action::Move,
        Action::Keep,
        Action::Forget,
    ];
    let count = |action| {
        (plan.changes.iter().filter(|change| change.action == action).count(), verb(action).1)
    };
    let counts: Vec<_> = actions
        .map(count)
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verb)| format!("{count} to {verb}"))
        .collect();
    if counts.is_empty() { "No changes.".into() } else { format!("Plan: {}.", counts.join(", ")) }
}

fn remarks(plan: &PlanStatus) -> String {
    paragraphs([
        bullets("Notes", &plan.notes),
        bullets("It needs approval because", &plan.waits_because),
    ])
}

pub fn plan(plan: &PlanStatus) -> String {
    paragraphs([
        plan.changes.iter().map(change).collect::<Vec<_>>().join("\n"),
        counts(plan),
        remarks(plan),
    ])
}

/// For a pull request's comment. Whatever a user wrote is inside a fence that it cannot close.
pub fn markdown(plan: &PlanStatus) -> String {
    let fenced = |language: &str, text: String| {
        let mut shortened = shorten(&text, LONGEST_IN_A_COMMENT);
        if shortened != text {
            shortened +=
                "\n! This plan is too long for a comment. Read the rest with `stackdrop plan`.";
        }
        let text = shortened;
        let fence =
            "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        if text.is_empty() { text } else { format!("{fence}{language}\n{text}\n{fence}") }
    };
    // GitHub colours a line that starts with +, - or !.
    let marked =
        |text: String| text.strip_prefix(['~', '±']).map(|rest| format!("!{rest}")).unwrap_or(text);
    let changes = plan.changes.iter().map(change).map(marked).collect::<Vec<_>>().join("\n");
    paragraphs([
        format!("**{}**", counts(plan)),
        fenced("", remarks(plan)),
        fenced("diff", changes),
    ])
}

/// Completes "the request was".
pub fn fate(result: Outcome) -> &'static str {
    match result {
        Outcome::Rejected => "rejected, and nothing was touched",
        Outcome::Superseded => "superseded by a later request",
        _ => "not carried out",
    }
}

pub fn headline(status: &Status) -> String {
    format!(
        "{} is {} at revision {}{}.",
        status.stack,
        status.state,
        status.revision,
        if status.paused { ", and paused" } else { "" }
    )
}

pub fn outputs(status: &Status, indent: &str) -> String {
    let joined = |value: &Value| {
        value.as_array().map_or_else(
            || text(value),
            |items| items.iter().map(text).collect::<Vec<_>>().join(", "),
        )
    };
    let plain = status.outputs.iter().map(|(name, value)| (name, joined(value)));
    let secret = status
        .secret_outputs
        .keys()
        .map(|name| (name, "(secret; `outputs --reveal` shows it)".to_owned()));
    table(plain.chain(secret).map(|(name, value)| [format!("{indent}{name}"), value]))
}

/// What a person wants to know once a request has ended.
pub fn summary(status: &Status) -> String {
    let planned = status.plan.as_ref().filter(|_| status.state == StackState::Planned);
    let leftovers = status.leftovers.iter().map(|left| {
        format!(
            "{} ({}): {}",
            left.id,
            left.physical_id.as_deref().unwrap_or(&left.kind),
            left.message
        )
    });
    paragraphs([
        headline(status),
        section("Outputs", outputs(status, "  ")),
        bullets("Left over, to be tried again", leftovers),
        planned.map_or_else(|| bullets("Notes", &status.notes), plan),
    ])
}

pub fn drift(drift: &Drift) -> String {
    let checked = drift.checked_at.map(|at| format!(" (checked {})", time(at))).unwrap_or_default();
    let findings = drift.findings.iter().map(|found| {
        format!(
            "\n  {}: {}\n    expected: {}\n    actual:   {}",
            escaped(found.resource.as_str()),
            escaped(&found.field),
            escaped(&found.expected),
            escaped(&found.actual)
        )
    });
    let errors = drift.errors.iter().map(|error| format!("\n  could not read {}", escaped(error)));
    format!("Drift: {}{checked}{}", drift.state, findings.chain(errors).collect::<String>())
}

pub fn status(status: &Status) -> String {
    let resources = status.resources.iter().map(|resource| {
        [
            format!("  {}", resource.id),
            resource.kind.clone(),
            resource.state.to_string(),
            resource.physical_id.clone().unwrap_or_default(),
        ]
    });
    let requests = status.requests.iter().take(5).map(|request| {
        let errors: String = request
            .errors
            .iter()
            .map(|error| format!("\n      {}", escaped(&error.to_string())))
            .collect();
        format!(
            "  {}  {:8}  {}  {}{errors}",
            time(request.at),
            request.kind,
            request.result,
            escaped(&request.id)
        )
    });
    let waiting = status.plan.iter().filter(|plan| !plan.waits_because.is_empty());
    paragraphs(
        [
            summary(status),
            section("Resources", table(resources)),
            drift(&status.drift),
            section("Recent requests", requests.collect::<Vec<_>>().join("\n")),
        ]
        .into_iter()
        .chain(
            waiting.map(|waiting| format!("The plan {} waits:\n{}", waiting.hash, plan(waiting))),
        ),
    )
}

pub fn revision(revision: &Revision) -> [String; 6] {
    [
        revision.revision.to_string(),
        time(revision.at),
        revision.restores.map_or_else(
            || revision.trigger.to_string(),
            |restored| format!("rollback to {restored}"),
        ),
        revision.by.clone().unwrap_or_else(|| "-".into()),
        revision
            .source
            .as_ref()
            .map_or_else(|| "-".into(), |source| format!("{} @ {}", source.key, source.version)),
        revision.reason.clone().unwrap_or_default(),
    ]
}

pub fn history(revisions: &[Revision]) -> String {
    table(
        [["REVISION", "TIME", "TRIGGER", "BY", "SOURCE", "REASON"].map(String::from)]
            .into_iter()
            .chain(revisions.iter().map(revision)),
    )
}
