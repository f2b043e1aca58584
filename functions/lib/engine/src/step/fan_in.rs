//! Joins without a counter. A step writes its milestone and then reads its fellows', so of two
//! that finish together at least one sees both.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use stackdrop_model::RecordKey;
use stackdrop_model::pass::{Milestone, Pass};

use super::StepItem;
use crate::ports::{Key, Message, StepId};
use crate::table::Versioned;
use crate::{Engine, Result};

type Edge = (usize, Milestone);

impl Engine {
    pub(super) async fn wake_followers(
        &self,
        id: &StepId,
        pass: &Pass,
        reached: impl Fn(Milestone) -> bool,
    ) -> Result<()> {
        let released = |&&follower: &&usize| {
            pass.steps[follower]
                .after
                .iter()
                .any(|&(earlier, milestone)| earlier == id.number && reached(milestone))
        };
        let followers: Vec<usize> =
            pass.steps[id.number].next.iter().filter(released).copied().collect();
        let free = try_join_all(
            followers
                .iter()
                .map(|&follower| self.others_have_reached(id, &pass.steps[follower].after)),
        )
        .await?;
        let messages = followers
            .iter()
            .zip(free)
            .filter(|(_, free)| *free)
            .map(|(&number, _)| Message::Step(StepId { number, ..id.clone() }));
        self.ports.queue.send(messages.collect(), Duration::ZERO).await
    }

    pub(super) async fn all_finished(&self, id: &StepId, pass: &Pass) -> Result<bool> {
        let edges: Vec<_> =
            (0..pass.steps.len()).map(|number| (number, Milestone::Finished)).collect();
        self.others_have_reached(id, &edges).await
    }

    /// The tasks that failed in the steps which this one waits for. `None` if it may not start yet.
    pub(super) async fn failures_before(
        &self,
        id: &StepId,
        pass: &Pass,
    ) -> Result<Option<BTreeSet<RecordKey>>> {
        let edges = &pass.steps[id.number].after;
        let mut failed = BTreeSet::new();
        for (&(earlier, milestone), item) in edges.iter().zip(self.step_items(id, edges).await?) {
            if !item.has_reached(milestone) {
                return Ok(None);
            }
            failed.extend(item.failures(&pass.steps[earlier]).map(|failure| failure.key));
        }
        Ok(Some(failed))
    }

    /// Starts with the steps just after this one, which are the likeliest to be unfinished, and
    /// stops at the first that is. So a join of n steps costs about n reads in all, not n squared.
    async fn others_have_reached(&self, id: &StepId, edges: &[Edge]) -> Result<bool> {
        let (earlier, later) = edges.split_at(edges.partition_point(|edge| edge.0 < id.number));
        let others: Vec<_> =
            later.iter().chain(earlier).filter(|edge| edge.0 != id.number).copied().collect();
        let (mut rest, mut size) = (others.as_slice(), 2);
        while !rest.is_empty() {
            let (chunk, tail) = rest.split_at(size.min(rest.len()));
            let items = self.step_items(id, chunk).await?;
            if !chunk.iter().zip(items).all(|(edge, item)| item.has_reached(edge.1)) {
                return Ok(false);
            }
            (rest, size) = (tail, size * 4);
        }
        Ok(true)
    }

    async fn step_items(&self, id: &StepId, edges: &[Edge]) -> Result<Vec<StepItem>> {
        let keys: Vec<_> =
            edges.iter().map(|&(number, _)| Key::step(&StepId { number, ..id.clone() })).collect();
        let items = self.ports.store.get(&keys).await?;
        items.iter().map(|item| Ok(Versioned::from_item(item.as_ref())?.value)).collect()
    }
}
