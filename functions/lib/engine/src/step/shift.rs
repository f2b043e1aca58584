//! The work done under one lease: rounds of read, decide, store the intent, call.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use stackdrop_model::names::fingerprint;
use stackdrop_model::pass::{Goal, Milestone, Pass, Phase, Step};
use stackdrop_model::plan::Records;
use stackdrop_model::record::SETTLING;
use stackdrop_model::{Record, Timestamp};

use super::calls::{Batch, batches};
use super::item::{StepItem, TaskState};
use super::job::{Context, Job, Next};
use super::{EARLINESS, LEASE, WORKING_TIME, waiting};
use crate::cloud::{Fault, Scope};
use crate::head::Head;
use crate::ports::{Key, LONGEST_DELAY, StepId, Write};
use crate::table::{Versioned, decode};
use crate::{Engine, Result};

pub(super) struct Shift<'a> {
    engine: &'a Engine,
    id: &'a StepId,
    step: &'a Step,
    context: Context<'a>,
    leased_at: Timestamp,
    version: u64,
    pub item: StepItem,
    jobs: Vec<Job<'a>>,
    /// The jobs that are waiting, and for how long.
    parked: BTreeMap<usize, Duration>,
}

impl<'a> Shift<'a> {
    pub fn new(
        engine: &'a Engine,
        id: &'a StepId,
        pass: &'a Pass,
        item: Versioned<StepItem>,
        now: Timestamp,
    ) -> Result<Self> {
        let step = &pass.steps[id.number];
        let started_at = item.value.started_at.unwrap_or(now);
        let context = Context {
            stack: &id.stack,
            pass,
            schema: engine.schema(&step.kind)?,
            region: &step.region,
            started_at,
            working_since: started_at + Duration::from_secs(item.value.queued_seconds),
            slack_seconds: step.slack_seconds,
            deletes_settled_at: Timestamp::default(),
            hurried: false,
        };
        Ok(Self {
            engine,
            id,
            step,
            context,
            leased_at: now,
            version: item.version,
            item: item.value,
            jobs: Vec::new(),
            parked: BTreeMap::new(),
        })
    }

    /// Stores the step and its changed records in one write, which fails if the lease has passed on.
    pub async fn save(&mut self) -> Result<()> {
        let mut writes = Vec::new();
        for (job, progress) in self.jobs.iter_mut().zip(&mut self.item.tasks) {
            progress.clone_from(&job.progress);
            if job.record != job.stored {
                let key = Key::record(&self.id.stack, &job.task.key);
                writes.push(job.record.as_ref().map_or_else(
                    || Write::delete(key.clone()),
                    |record| Write::put(key.clone(), record),
                ));
                job.stored.clone_from(&job.record);
            }
            writes.extend(
                job.ghost
                    .take()
                    .map(|ghost| Write::put(Key::record(&self.id.stack, &ghost.key), &ghost)),
            );
        }
        let now = self.engine.now();
        let reached = |milestone| self.item.has_reached(milestone).then_some(now);
        (self.item.existed_at, self.item.ended_at) =
            (self.item.existed_at.or(reached(Milestone::Exists)), reached(Milestone::Finished));
        writes.push(self.item.write(self.id, self.version, now));
        self.engine.ports.store.write(writes).await?;
        self.version += 1;
        Ok(())
    }

    pub async fn release(mut self, wait: Option<Duration>) -> Result<StepItem> {
        self.item.lease_until = None;
        self.item.wake_at = wait.map(|wait| self.engine.now() + wait);
        self.save().await?;
        Ok(self.item)
    }

    /// Returns how long until the step should be looked at again, or `None` if never.
    pub async fn run(&mut self) -> Result<Option<Duration>> {
        if !self.load().await? {
            return Ok(None);
        }
        loop {
            let open = (0..self.jobs.len()).filter(|index| {
                !self.jobs[*index].progress.is_over() && !self.parked.contains_key(index)
            });
            let open: Vec<_> = open.collect();
            let halts = self.context.pass.phase == Phase::Forward
                && self.jobs.iter().any(|job| matches!(job.progress.state, TaskState::Failed(_)));
            if halts {
                return Ok(None);
            }
            if open.is_empty() {
                return Ok(self.parked.values().min().copied());
            }
            if self.is_late() {
                return Ok(Some(Duration::ZERO));
            }
            let batches = self.decide(open).await;
            if let Some(wait) = self.wait_for_turn(&batches).await? {
                return Ok(Some(wait));
            }
            self.call(batches).await?;
        }
    }

    fn is_late(&self) -> bool {
        self.engine.now() > self.leased_at + WORKING_TIME
    }

    fn scope(&self) -> Scope<'a> {
        Scope { stack: &self.id.stack, kind: &self.step.kind, region: &self.step.region }
    }

    /// Reads the records, and the head once more. Returns whether the pass is still running.
    async fn load(&mut self) -> Result<bool> {
        let mut wanted = BTreeSet::new();
        for task in &self.step.tasks {
            wanted.insert(&task.key);
            if let Goal::Present(target) = &task.goal {
                wanted.extend(target.inputs.values());
            }
        }
        let stack = &self.id.stack;
        let keys: Vec<_> =
            wanted.iter().map(|key| Key::record(stack, key)).chain([Key::head(stack)]).collect();
        let mut items = self.engine.ports.store.get(&keys).await?;
        let head = Versioned::<Head>::from_item(items.pop().flatten().as_ref())?.value;
        if !head.is_running(self.id) {
            return Ok(false);
        }
        self.context.hurried = head.is_hurried();
        self.context.deletes_settled_at = if self.context.pass.deletes {
            self.context.started_at + SETTLING
        } else {
            head.deletes_settled_at
        };
        let records = items
            .iter()
            .flatten()
            .map(|item| decode(&item.body).map(|record: Record| (record.key.clone(), record)));
        let records = records.collect::<Result<Records>>()?;

        for (task, progress) in self.step.tasks.iter().zip(&self.item.tasks) {
            let stored = records.get(&task.key).cloned();
            let mut job = Job {
                context: self.context,
                task,
                progress: progress.clone(),
                record: stored.clone(),
                stored,
                ghost: None,
                has_empty_parent: false,
                declared: Default::default(),
                fresh_token: fingerprint(
                    &(&self.engine.ports.installation, stack, &self.id.pass, &task.key),
                    32,
                ),
            };
            if !job.progress.is_over() {
                job.prepare(&records);
            }
            self.jobs.push(job);
        }
        Ok(true)
    }

    async fn decide(&mut self, open: Vec<usize>) -> Vec<Batch> {
        let reading: Vec<_> =
            open.iter().copied().filter(|&index| self.jobs[index].needs_read()).collect();
        let subjects: Vec<_> = reading
            .iter()
            .filter_map(|&index| {
                let job = &self.jobs[index];
                job.record.as_ref().map(|record| job.subject(record, record.applied.clone()))
            })
            .collect();
        let read = if subjects.is_empty() {
            Ok(Vec::new())
        } else {
            self.engine.ports.cloud.read(self.scope(), &subjects).await
        };
        let mut found: BTreeMap<_, Result<_, Fault>> = match read {
            Ok(found) => reading.into_iter().zip(found.into_iter().map(Ok)).collect(),
            Err(fault) => reading.into_iter().map(|index| (index, Err(fault.clone()))).collect(),
        };

        let (now, mut calls) = (self.engine.now(), Vec::new());
        for index in open {
            let job = &mut self.jobs[index];
            let next = match found.remove(&index).unwrap_or(Ok(Vec::new())) {
                Ok(found) => job.decide(found, now),
                Err(fault) => job.suffer(&fault, now),
            };
            match next {
                Next::Call(call) => calls.push((index, call)),
                Next::Wait(wait) => drop(self.parked.insert(index, wait)),
                Next::Over => {}
            }
        }
        batches(&self.jobs, calls)
    }

    async fn wait_for_turn(&mut self, batches: &[Batch]) -> Result<Option<Duration>> {
        let Some(first) = batches.first() else { return Ok(None) };
        let turn = match self.item.turn_at.take() {
            Some(turn) => turn,
            None => {
                let (schema, region) = (self.context.schema, &self.step.region);
                let turn = self
                    .engine
                    .reserve(&self.id.stack, schema, region, first.verb(), batches.len())
                    .await?;
                self.excuse(waiting::between(self.engine.now(), turn));
                turn
            }
        };
        let wait = waiting::between(self.engine.now(), turn);
        self.item.turn_at = (wait > EARLINESS).then_some(turn);
        Ok(self.item.turn_at.map(|_| wait.min(LONGEST_DELAY)))
    }

    /// A wait for our own turn is not the cloud's slowness, and must not use up our patience.
    fn excuse(&mut self, wait: Duration) {
        self.item.queued_seconds += wait.as_secs();
        for (since, _) in self.jobs.iter_mut().filter_map(|job| job.progress.faults.as_mut()) {
            *since += wait;
        }
    }

    async fn call(&mut self, batches: Vec<Batch>) -> Result<()> {
        if batches.is_empty() {
            return Ok(());
        }
        let (now, latest) = (self.engine.now(), self.leased_at + LEASE);
        batches.iter().for_each(|batch| batch.intend(&mut self.jobs, now, latest));
        self.save().await?;
        if self.is_late() {
            batches.iter().for_each(|batch| batch.withdraw(&mut self.jobs));
            return Ok(());
        }
        let (cloud, scope) = (self.engine.ports.cloud.as_ref(), self.scope());
        let replies = join_all(batches.iter().map(|batch| batch.send(cloud, scope))).await;
        let now = self.engine.now();
        for (batch, reply) in batches.iter().zip(&replies) {
            for (position, &index) in batch.jobs.iter().enumerate() {
                if let Some(Next::Wait(wait)) =
                    batch.record(&mut self.jobs[index], position, reply, now)
                {
                    self.parked.insert(index, wait);
                }
            }
        }
        Ok(())
    }
}
