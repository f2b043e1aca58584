//! One simulated account, with everything in it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use futures::FutureExt;
use stackdrop_engine::ports::{Clock, Event, Store};
use stackdrop_engine::table::DUE;
use stackdrop_model::{Catalog, Timestamp};

use crate::cloud::{FakeCloud, kinds};
use crate::faults::{Effect, Faults, Scripted};
use crate::functions;
use crate::invariants::Witness;
use crate::memory::{MemoryBucket, MemoryQueue, MemoryStore, TokioClock};
use crate::sabotage::Sabotage;

/// Far beyond every bound in the engine.
const LONGEST_UNREST: Duration = Duration::from_secs(4 * 3600);

pub struct World {
    pub store: MemoryStore,
    pub bucket: MemoryBucket,
    pub queue: MemoryQueue,
    pub catalog: Catalog,
    pub clock: TokioClock,
    state: Mutex<State>,
}

pub struct State {
    pub rng: Rng,
    pub cloud: FakeCloud,
    pub faults: Faults,
    pub sabotage: Option<Sabotage>,
    pub tracing: bool,
    pub events: Vec<Event>,
    /// How often each operation has been tried.
    pub operations: BTreeMap<String, u32>,
    /// The table's traffic, as DynamoDB counts it.
    pub capacity_units: usize,
    /// Leaves out the simulation's own quadratic work: searches for leaks, and random cold starts.
    pub is_timed: bool,
    pub dead_letters: u32,
    pub(crate) invocations: u32,
    pub(crate) witness: Witness,
    /// The first invariant to have been broken.
    pub violation: Option<String>,
}

impl State {
    pub fn chance(&mut self, of: impl Fn(&Faults) -> f64) -> bool {
        let chance = of(&self.faults);
        chance > 0.0 && self.rng.f64() < chance
    }

    /// How many operations' names start with this.
    pub fn count(&self, operation: &str) -> u32 {
        self.operations
            .iter()
            .filter(|(name, _)| name.starts_with(operation))
            .map(|(_, count)| count)
            .sum()
    }
}

/// Runs `scenario` in a new world. The error is the first invariant that was broken.
pub fn simulate(seed: u64, scenario: impl AsyncFnOnce(&Arc<World>)) -> Result<(), String> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let state = State {
            rng: Rng::with_seed(seed),
            cloud: FakeCloud::default(),
            faults: Faults::default(),
            sabotage: None,
            tracing: false,
            events: Vec::new(),
            operations: BTreeMap::new(),
            capacity_units: 0,
            is_timed: false,
            dead_letters: 0,
            invocations: 0,
            witness: Witness::default(),
            violation: None,
        };
        let world = Arc::new(World {
            store: MemoryStore::default(),
            bucket: MemoryBucket::default(),
            queue: MemoryQueue::new(functions::visibility),
            catalog: kinds::catalog(),
            clock: TokioClock::default(),
            state: Mutex::new(state),
        });
        functions::start(&world);
        scenario(&world).await;
        world.state().violation.take().map_or(Ok(()), Err)
    })
}

/// The result of an in-memory port's call, which never waits.
pub(crate) fn at_once<T>(call: impl Future<Output = stackdrop_engine::Result<T>>) -> T {
    call.now_or_never().unwrap().unwrap()
}

impl World {
    /// There is one thread, so waiting for the lock could only hang.
    #[track_caller]
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.try_lock().unwrap()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn trace<T: Display>(&self, line: impl FnOnce() -> T) {
        if self.state().tracing {
            println!("{} {}", self.now().strftime("%H:%M:%S%.3f"), line());
        }
    }

    pub fn violate(&self, invariant: String) {
        self.trace(|| format!("VIOLATION {invariant}"));
        self.state().violation.get_or_insert(invariant);
    }

    pub fn script(&self, operation: &str, skip: u32, times: u32, effect: Effect) {
        self.state().faults.scripted.push(Scripted {
            operation: operation.into(),
            skip,
            times,
            effect,
        });
    }

    pub fn stop_faults(&self) {
        self.state().faults = Faults::default();
    }

    /// Waits until nothing is running, queued or due.
    pub async fn come_to_rest(&self) {
        let started = self.now();
        while self.state().violation.is_none() {
            if self.queue.is_empty()
                && self.state().invocations == 0
                && at_once(self.store.query(DUE, "")).is_empty()
            {
                return;
            }
            if self.now() > started + LONGEST_UNREST {
                return self.violate("work does not end unaided".into());
            }
            tokio::time::sleep(Duration::from_secs(20)).await;
        }
    }
}
