//! Joins without a counter. A step writes its milestone and then reads its fellows', so of two
//! that finish together at least one sees both.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::try_join_all;
use stackdrop_model::pass::{Milestone, Pass};
use stackdrop_model::{RecordKey, StackName};

use super::StepItem;
use crate::ports::{Key, Message, StepId};
use crate::table::Versioned;
use crate::{Engine, Result};

const SIBLINGS_A_SECOND: u64 = 10;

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
        let free = followers.iter().zip(free).filter(|(_, free)| *free);
        self.wake(&id.stack, &id.pass, pass, free.map(|(&number, _)| number).collect()).await
    }

    /// Steps of one kind contend for one pacing item, so they are woken a few to the second.
    pub(crate) async fn wake(
        &self,
        stack: &StackName,
        hash: &str,
        pass: &Pass,
        numbers: Vec<usize>,
    ) -> Result<()> {
        let (mut woken, mut by_delay) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for number in numbers {
            let step = &pass.steps[number];
            let earlier = woken.entry((&step.kind, &step.region)).or_insert(0);
            let id = StepId { stack: stack.clone(), pass: hash.to_owned(), number };
            by_delay.entry(*earlier / SIBLINGS_A_SECOND).or_default().push(Message::Step(id));
            *earlier += 1;
        }
        let send =
            |(seconds, messages)| self.ports.queue.send(messages, Duration::from_secs(seconds));
        try_join_all(by_delay.into_iter().map(send)).await.map(drop)
    }

    pub(super) async fn all_finished(&self, id: &StepId, pass: &Pass) -> Result<bool> {
        let others = (id.number + 1..pass.steps.len()).chain(0..id.number);
        self.all_have_reached(id, others.map(|number| (number, Milestone::Finished))).await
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
        let mut others = [later, earlier].concat();
        others.retain(|edge| edge.0 != id.number);
        self.all_have_reached(id, others.into_iter()).await
    }

    async fn all_have_reached(
        &self,
        id: &StepId,
        mut edges: impl Iterator<Item = Edge>,
    ) -> Result<bool> {
        let mut size = 2;
        loop {
            let chunk = Vec::from_iter(edges.by_ref().take(size));
            if chunk.is_empty() {
                return Ok(true);
            }
            let items = self.step_items(id, &chunk).await?;
            if !chunk.iter().zip(items).all(|(edge, item)| item.has_reached(edge.1)) {
                return Ok(false);
            }
            size *= 4;
        }
    }

    async fn step_items(&self, id: &StepId, edges: &[Edge]) -> Result<Vec<StepItem>> {
        let keys: Vec<_> =
            edges.iter().map(|&(number, _)| Key::step(&StepId { number, ..id.clone() })).collect();
        let items = self.ports.store.get(&keys).await?;
        items.iter().map(|item| Ok(Versioned::from_item(item.as_ref())?.value)).collect()
    }
}
