//! What a report shows beyond the status: the graph, each revision's changes, and the last run's times.

use futures::{StreamExt, TryStreamExt, stream};
use stackdrop_model::pass::{Milestone, Pass, Phase};
use stackdrop_model::plan::Change;
use stackdrop_model::status::Revision;
use stackdrop_model::{Graph, ResourceId, StackName, Timestamp};

use crate::step::StepItem;
use crate::table::{REVISION_PREFIX, decode, stack_partition};
use crate::{Engine, Result};

const MOST_REVISIONS: usize = 30;

/// One step of a run.
pub struct Span {
    pub phase: Phase,
    pub kind: String,
    pub ids: Vec<ResourceId>,
    pub started: Timestamp,
    /// `None` if it was cut short, or is still going.
    pub ended: Option<Timestamp>,
    pub has_failed: bool,
    /// Had it been quicker, so would the run.
    pub is_critical: bool,
}

pub struct Dossier {
    pub graph: Graph,
    /// The latest, newest first.
    pub revisions: Vec<(Revision, Vec<Change>)>,
    pub last_run: Vec<Span>,
}

impl Engine {
    pub async fn dossier(&self, stack: &StackName) -> Result<Dossier> {
        let head = self.draft(stack).await?.head;
        let shown =
            head.deployed.as_ref().or(head.unfinished.as_ref().and_then(|run| run.plan.as_ref()));
        let graph = self.plan_or_empty(stack, shown).await?.deployment.blueprint.graph.clone();
        let items = self.ports.store.query(&stack_partition(stack), REVISION_PREFIX).await?;
        let revision = |body: String| async move {
            let (revision, hash): (Revision, String) = decode(body)?;
            self.plan_or_empty(stack, Some(&hash))
                .await
                .map(|plan| (revision, plan.changes.clone()))
        };
        let bodies = items.into_iter().rev().take(MOST_REVISIONS).map(|(_, item)| item.body);
        let revisions = stream::iter(bodies).map(revision).buffered(8).try_collect().await?;
        let mut last_run = Vec::new();
        for hash in &head.last_passes.1 {
            let (pass, items) = self.pass_and_items(stack, hash).await?;
            last_run
                .extend(spans(&pass, &Vec::from_iter(items.into_iter().map(|item| item.value))));
        }
        Ok(Dossier { graph, revisions, last_run })
    }
}

fn spans(pass: &Pass, items: &[StepItem]) -> Vec<Span> {
    let reached = |&(number, milestone): &(usize, Milestone)| match milestone {
        Milestone::Exists => items[number].existed_at,
        Milestone::Finished => items[number].ended_at,
    };
    // From the step that ended last, back through whichever each was last to wait for.
    let last = (0..items.len()).max_by_key(|&number| items[number].ended_at);
    let path = Vec::from_iter(std::iter::successors(last, |&number| {
        pass.steps[number].after.iter().max_by_key(|edge| reached(edge)).map(|edge| edge.0)
    }));
    let started = pass.steps.iter().zip(items).enumerate().filter_map(|(number, (step, item))| {
        Some(Span {
            phase: pass.phase,
            kind: step.kind.clone(),
            ids: step.tasks.iter().map(|task| task.id.clone()).collect(),
            started: item.started_at?,
            ended: item.ended_at,
            has_failed: item.failures(step).next().is_some(),
            is_critical: path.contains(&number),
        })
    });
    let mut spans = Vec::from_iter(started);
    spans.sort_by_key(|span| span.started);
    spans
}
