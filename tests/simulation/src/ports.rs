//! The ports as the engine gets them: slow, faulty, and watched.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use stackdrop_engine::cloud::{Cloud, Created, Fault, FaultKind, Scope, Subject, Update};
use stackdrop_engine::ports::{
    Event, Events, Item, Key, Message, ObjectInfo, Objects, Precondition, Queue, Store, Write,
};
use stackdrop_engine::{Engine, Error, Ports, Result};
use stackdrop_model::value::to_json;
use stackdrop_model::{Catalog, Identity, Observed, Schema};
use tokio::time::sleep;

use crate::World;
use crate::faults::Effect;
use crate::files::JsonReader;
use crate::functions::INVOCATION;
use crate::memory::Work;
use crate::world::{State, at_once};

const READ_UNIT: usize = 4096;
const WRITE_UNIT: usize = 1024;

struct Faulty(Arc<World>);

fn units(item: &Option<Item>, size: usize) -> usize {
    item.as_ref().map_or(1, |item| item.body.len().div_ceil(size))
}

impl World {
    /// A function that has just started.
    pub fn engine(self: &Arc<Self>) -> Engine {
        let faulty = Arc::new(Faulty(self.clone()));
        Engine::new(Ports {
            store: faulty.clone(),
            objects: faulty.clone(),
            queue: faulty.clone(),
            events: faulty.clone(),
            clock: Arc::new(self.clock),
            cloud: faulty,
            reader: Arc::new(JsonReader),
            installation: "simulated".into(),
        })
    }

    /// Sends once, twice or late. Only the engine's own messages can be lost.
    pub fn post(&self, work: Work, delay: Duration) {
        let mut state = self.state();
        let is_lost =
            matches!(work, Work::Message(_)) && state.chance(|faults| faults.lost_message);
        for _ in 0..u8::from(!is_lost) + u8::from(state.chance(|faults| faults.doubled_message)) {
            let lateness = if state.chance(|faults| faults.late_message) {
                state.rng.u64(0..150_000)
            } else {
                state.rng.u64(10..60)
            };
            self.queue.push(work.clone(), delay + Duration::from_millis(lateness));
        }
    }
}

impl State {
    fn effect_on(&mut self, operation: &str) -> Option<Effect> {
        for scripted in self
            .faults
            .scripted
            .iter_mut()
            .filter(|scripted| scripted.times > 0 && operation.starts_with(&scripted.operation))
        {
            if scripted.skip == 0 {
                scripted.times -= 1;
                return Some(scripted.effect);
            }
            scripted.skip -= 1;
        }
        let (before, stall) = (self.rng.bool(), Duration::from_secs(self.rng.u64(41..150)));
        let is_cloud = operation.starts_with("cloud");
        let unknown = if before { Effect::Fail(FaultKind::Unknown) } else { Effect::LoseReply };
        if self.chance(|faults| faults.death) {
            Some(if before { Effect::DieBefore } else { Effect::DieAfter })
        } else if self.chance(|faults| faults.stall) {
            // Nothing can fence a call that is already on its way to the cloud; Lambda's timeout does.
            Some(if before && !is_cloud {
                Effect::StallBefore(stall)
            } else {
                Effect::StallAfter(stall)
            })
        } else if !is_cloud {
            self.chance(|faults| faults.outage).then_some(unknown)
        } else if self.chance(|faults| faults.throttle) {
            Some(Effect::Fail(FaultKind::Throttled))
        } else if operation.starts_with("cloud read") {
            None
        } else if self.chance(|faults| faults.refusal) {
            Some(Effect::Fail(FaultKind::Refused))
        } else {
            self.chance(|faults| faults.lost_reply).then_some(unknown)
        }
    }
}

async fn die() {
    INVOCATION.with(|invocation| invocation.killed.notify_one());
    std::future::pending().await
}

async fn stall(time: Duration) {
    INVOCATION.with(|invocation| invocation.stalled.store(true, Relaxed));
    sleep(time).await;
}

impl Faulty {
    /// Does `act` after some latency, with whatever fault is drawn for it.
    async fn operate<T, E>(
        &self,
        name: &str,
        error: fn(FaultKind) -> E,
        act: impl FnOnce(&World) -> Result<T, E>,
    ) -> Result<T, E> {
        let (effect, latency) = {
            let mut state = self.0.state();
            match state.operations.get_mut(name) {
                Some(count) => *count += 1,
                None => drop(state.operations.insert(name.to_owned(), 1)),
            }
            let latency = if name.starts_with("cloud") {
                state.rng.u64(50..150)
            } else {
                state.rng.u64(2..20)
            };
            (state.effect_on(name), Duration::from_millis(latency))
        };
        effect.inspect(|effect| self.0.trace(|| format!("FAULT {effect:?} on {name}")));
        sleep(latency).await;
        match effect {
            Some(Effect::DieBefore) => die().await,
            Some(Effect::StallBefore(time)) => stall(time).await,
            Some(Effect::Fail(kind)) => return Err(error(kind)),
            _ => {}
        }
        let outcome = act(&self.0);
        match effect {
            Some(Effect::DieAfter) => die().await,
            Some(Effect::StallAfter(time)) => stall(time).await,
            Some(Effect::LoseReply) => return Err(error(FaultKind::Unknown)),
            _ => {}
        }
        outcome
    }

    async fn backend<T>(&self, name: &str, act: impl FnOnce(&World) -> Result<T>) -> Result<T> {
        self.operate(name, |_| Error::Unavailable("an injected outage".into()), act).await
    }

    async fn cloud<T>(
        &self,
        verb: &str,
        scope: Scope<'_>,
        act: impl FnOnce(&World, &Schema) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let act = |world: &World| {
            let schema = world.catalog.get(scope.kind).unwrap();
            if verb != "read" {
                world.state().cloud.admit(schema, verb, scope.region, world.now())?;
            }
            act(world, schema)
        };
        self.operate(
            &format!("cloud {verb} {}", scope.kind),
            |kind| Fault::new(kind, format!("{kind:?}"), "an injected fault"),
            act,
        )
        .await
    }
}

#[async_trait]
impl Store for Faulty {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>> {
        let items = self.backend("store get", |world| Ok(at_once(world.store.get(keys)))).await?;
        self.0.state().capacity_units +=
            items.iter().map(|item| units(item, READ_UNIT)).sum::<usize>();
        Ok(items)
    }

    async fn query(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>> {
        let query = |world: &World| Ok(at_once(world.store.query(partition, prefix)));
        let items = self.backend("store query", query).await?;
        let bytes: usize = items.iter().map(|(_, item)| item.body.len()).sum();
        self.0.state().capacity_units += bytes.div_ceil(READ_UNIT).max(1);
        Ok(items)
    }

    async fn write(&self, writes: Vec<Write>) -> Result<()> {
        let cost: usize = writes.iter().map(|write| units(&write.item, WRITE_UNIT)).sum();
        // A transaction costs double.
        self.0.state().capacity_units += cost * writes.len().min(2);
        self.backend("store write", |world| world.write_and_check(world.sabotage_writes(writes)))
            .await
    }
}

#[async_trait]
impl Objects for Faulty {
    async fn head(&self, key: &str, version: Option<&str>) -> Result<Option<ObjectInfo>> {
        self.backend("bucket head", |world| Ok(at_once(world.bucket.head(key, version)))).await
    }

    async fn get(&self, key: &str, version: Option<&str>) -> Result<Option<Vec<u8>>> {
        self.backend("bucket get", |world| Ok(at_once(world.bucket.get(key, version)))).await
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, only_if: Precondition) -> Result<String> {
        self.backend("bucket put", |world| {
            let (bytes, only_if) = world.sabotage_put(key, bytes, only_if);
            world.put_and_check(key, bytes, only_if)
        })
        .await
    }
}

#[async_trait]
impl Queue for Faulty {
    async fn send(&self, messages: Vec<Message>, delay: Duration) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        let delay = crate::memory::whole_seconds(delay);
        self.backend("queue send", |world| {
            messages.into_iter().for_each(|message| world.post(Work::Message(message), delay));
            Ok(())
        })
        .await
    }
}

#[async_trait]
impl Events for Faulty {
    async fn publish(&self, events: Vec<Event>) -> Result<()> {
        let publish = |world: &World| {
            for event in events {
                match event {
                    Event::CheckDue { stack } => world.post(Work::Check(stack), Duration::ZERO),
                    event => world.state().events.push(event),
                }
            }
            Ok(())
        };
        self.backend("bus publish", publish).await
    }
}

#[async_trait]
impl Cloud for Faulty {
    fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    async fn read(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
    ) -> Result<Vec<Vec<Observed>>, Fault> {
        self.cloud("read", scope, |world, schema| {
            let mut state = world.state();
            let lag = Duration::from_millis(if state.chance(|faults| faults.stale_read) {
                state.rng.u64(0..45_000)
            } else {
                0
            });
            let found: Vec<_> = subjects
                .iter()
                .map(|subject| state.cloud.read(schema, subject, world.now() - lag))
                .collect();
            drop(state);
            world.trace(|| {
                format!(
                    "  read {} with lag {lag:?}: {:?}",
                    scope.kind,
                    found
                        .iter()
                        .flatten()
                        .map(|found| (&found.physical_id, to_json(&found.fields)))
                        .collect::<Vec<_>>()
                )
            });
            Ok(found)
        })
        .await
    }

    async fn create(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<Created>, Fault> {
        self.cloud("create", scope, |world, schema| {
            let (asked, subjects) = (subjects, world.sabotage_tokens(subjects));
            let mut state = world.state();
            let hides = matches!(schema.identity, Identity::Tag | Identity::Token)
                && state.chance(|faults| faults.long_hidden);
            let unlisted_for = Duration::from_secs(if hides { state.rng.u64(60..400) } else { 0 });
            let known = state.cloud.things.len();
            let created = state.cloud.create(schema, &subjects, unlisted_for, world.now());
            drop(state);
            world.trace(|| {
                format!(
                    "CREATE {} {} unlisted for {unlisted_for:?}: {created:?}",
                    scope.kind,
                    to_json(&subjects[0].spec)
                )
            });
            world.check_creates(known);
            if created.is_ok() {
                asked.iter().for_each(|subject| world.check_planned(scope, subject, &[]));
            }
            created
        })
        .await
    }

    async fn finish(&self, _: Scope<'_>, _: &Subject) -> Result<(), Fault> {
        Ok(())
    }

    async fn update(
        &self,
        scope: Scope<'_>,
        subjects: &[Subject],
        update: &Update,
    ) -> Result<(), Fault> {
        self.cloud("update", scope, |world, schema| {
            subjects.iter().try_for_each(|subject| {
                world.check_touch(subject.physical_id.as_deref().unwrap());
                world.check_planned(scope, subject, &update.differences);
                let updated = world.state().cloud.update(schema, subject, update, world.now());
                world.trace(|| {
                    let differences = to_json(&update.differences);
                    format!("UPDATE {:?} {differences}: {updated:?}", subject.physical_id)
                });
                updated
            })
        })
        .await
    }

    async fn delete(&self, scope: Scope<'_>, subjects: &[Subject]) -> Result<Vec<String>, Fault> {
        self.cloud("delete", scope, |world, schema| {
            let ids: Vec<_> =
                subjects.iter().map(|subject| subject.physical_id.as_deref().unwrap()).collect();
            let mut undone = subjects.iter().filter(|subject| subject.is_undone);
            if let Some(why) = undone.find_map(|subject| contents(world, subject)) {
                return Err(Fault::refused(why));
            }
            ids.iter().for_each(|id| world.check_delete(id));
            subjects.iter().for_each(|subject| world.check_planned(scope, subject, &[]));
            let deleted = world.state().cloud.delete(schema, &ids, world.now());
            world.trace(|| format!("DELETE {ids:?}: {deleted:?}"));
            deleted.map(|()| Vec::new())
        })
        .await
    }

    async fn contents(&self, scope: Scope<'_>, subject: &Subject) -> Result<Option<String>, Fault> {
        self.cloud("read", scope, |world, _| Ok(contents(world, subject))).await
    }
}

fn contents(world: &World, subject: &Subject) -> Option<String> {
    let id = subject.physical_id.as_deref()?;
    world.state().cloud.find(id)?.is_written_to.then(|| "it has been written to".to_owned())
}
