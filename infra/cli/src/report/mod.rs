//! `report`: one page of HTML, which loads nothing and runs nothing.

mod graph;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use stackdrop_engine::dossier::{Dossier, Span};
use stackdrop_model::pass::Phase;
use stackdrop_model::status::{PlanStatus, ResourceState, Status};
use stackdrop_model::{StackName, Timestamp};

use crate::session::Session;
use crate::terminal::say;
use crate::{Exit, render};

/// A longer list starts folded away.
const MOST_UNFOLDED: usize = 40;

fn escape(text: impl ToString) -> String {
    text.to_string()
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn folded(summary: &str, is_open: bool, body: String) -> String {
    format!(
        "<details{}><summary>{}</summary>{body}</details>",
        if is_open { " open" } else { "" },
        escape(summary)
    )
}

fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: String = rows
        .into_iter()
        .map(|row| {
            format!("<tr>{}</tr>", row.map(|cell| format!("<td>{}</td>", escape(cell))).concat())
        })
        .collect();
    format!(
        "<table><tr>{}</tr>{rows}</table>",
        heading.map(|name| format!("<th>{name}</th>")).concat()
    )
}

pub async fn report(session: &Session, stack: &StackName, out: &Path) -> Result<Exit> {
    let status = session.status(stack).await?;
    let dossier = session.engine().await.dossier(stack).await?;
    std::fs::write(out, page(&status, &dossier))
        .with_context(|| format!("writing {}", out.display()))?;
    say(format!("Wrote {}.", out.display()));
    Ok(Exit::Success)
}

fn page(status: &Status, Dossier { graph, revisions, last_run }: &Dossier) -> String {
    let unready = status
        .resources
        .iter()
        .filter(|resource| resource.state != ResourceState::Ready)
        .map(|resource| &resource.id);
    let troubled = BTreeSet::from_iter(
        unready.chain(status.drift.findings.iter().map(|finding| &finding.resource)),
    );
    let rows = status.resources.iter().map(|resource| {
        [
            resource.id.to_string(),
            resource.kind.clone(),
            resource.state.to_string(),
            resource.physical_id.clone().unwrap_or_default(),
        ]
    });
    let resources = folded(
        &format!("All {} resources", status.resources.len()),
        false,
        table(["Id", "Kind", "State", "Physical id"], rows),
    );
    let history = revisions.iter().enumerate().map(|(index, (revision, changes))| {
        let summary =
            format!("{} · {} changes", render::revision(revision)[..4].join(" · "), changes.len());
        let plan = render::plan(&PlanStatus { changes: changes.clone(), ..PlanStatus::default() });
        folded(
            &summary,
            index == 0 && plan.lines().count() <= MOST_UNFOLDED,
            format!("<pre>{}</pre>", escape(plan)),
        )
    });
    let (stack, state) = (escape(&status.stack), status.state);
    format!(
        r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{stack}</title>
<style>{}</style>
<h1>{stack} <span class="state {state}">{state}</span></h1><p class="muted">Revision {}</p>
<h2>Resources</h2>{}{resources}
<h2>The last run</h2>{}
<h2>Drift</h2><pre>{}</pre>
<h2>Revisions</h2>{}
</html>
"#,
        include_str!("page.css"),
        status.revision,
        graph::draw(graph, &troubled),
        timeline(last_run),
        escape(render::drift(&status.drift)),
        history.collect::<String>()
    )
}

fn timeline(spans: &[Span]) -> String {
    let Some((start, end)) = spans
        .iter()
        .map(|span| span.started)
        .min()
        .zip(spans.iter().map(|span| span.ended.unwrap_or(span.started)).max())
    else {
        return r#"<p class="muted">No run has changed anything in the last 30 days.</p>"#.into();
    };
    let seconds = |from: Timestamp, to: Timestamp| to.duration_since(from).as_secs_f64();
    let total = seconds(start, end).max(0.001);
    let row = |span: &Span| {
        let phase = match span.phase {
            Phase::Forward => "",
            Phase::Undo => "undo: ",
            Phase::Cleanup => "delete: ",
        };
        let name = if let [only] = &span.ids[..] {
            only.to_string()
        } else {
            format!("{} × {}", span.ids.len(), span.kind)
        };
        let (offset, length) = (
            seconds(start, span.started),
            seconds(span.started, span.ended.unwrap_or(span.started)),
        );
        let class = if span.has_failed {
            "failed"
        } else if span.is_critical {
            "critical"
        } else {
            ""
        };
        let bar = format!(
            r#"<div class="bar" style="margin-left:{:.1}%;width:{:.1}%"></div>"#,
            99.0 * offset / total,
            99.0 * length / total
        );
        format!(
            r#"<tr class="{class}"><td>{phase}{}</td><td>{bar}</td><td>{length:.1} s</td></tr>"#,
            escape(name)
        )
    };
    let rows = |all: bool| {
        format!(
            r#"<table class="timeline">{}</table>"#,
            spans
                .iter()
                .filter(|span| all || span.is_critical || span.has_failed)
                .map(row)
                .collect::<String>()
        )
    };
    let body = if spans.len() <= MOST_UNFOLDED {
        rows(true)
    } else {
        rows(false) + &folded(&format!("All {} steps", spans.len()), false, rows(true))
    };
    format!(
        r#"<p class="muted">It took {total:.1} s. The critical path is in bold and orange.</p>{body}"#
    )
}
