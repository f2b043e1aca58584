//! Lambda: invocations with the template's timeouts, which may die, and the sweep's schedule.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use stackdrop_engine::ports::Message;
use stackdrop_engine::{Engine, Error, Result};
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::World;
use crate::memory::Work;
use crate::sabotage::Sabotage;

/// The step function's and the intake function's, in seconds. A test holds the template to them.
pub const TIMEOUTS: [u64; 2] = [30, 90];
pub const VISIBILITY_TIMEOUTS: [u64; 2] = [45, 100];

fn of_function(seconds: [u64; 2], work: &Work) -> Duration {
    Duration::from_secs(seconds[usize::from(!matches!(work, Work::Message(Message::Step(_))))])
}

pub fn visibility(work: &Work) -> Duration {
    of_function(VISIBILITY_TIMEOUTS, work)
}

#[derive(Default)]
pub struct Invocation {
    pub killed: Notify,
    /// It has frozen, and its timeout with it.
    pub stalled: AtomicBool,
}

tokio::task_local! {
    pub static INVOCATION: Arc<Invocation>;
}

pub fn start(world: &Arc<World>) {
    let warm = Arc::new(world.engine());
    tokio::spawn(poll_queue(world.clone(), warm.clone()));
    tokio::spawn(sweep_each_minute(world.clone(), warm));
}

/// Returns whether it succeeded.
async fn invoke(
    world: &World,
    timeout: Duration,
    handler: impl Future<Output = Result<()>>,
) -> bool {
    let invocation = Arc::new(Invocation::default());
    let times_out = async {
        sleep(timeout).await;
        if invocation.stalled.load(Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    world.state().invocations += 1;
    let outcome = tokio::select! {
        biased;
        () = invocation.killed.notified() => Err(Error::Unavailable("killed".into())),
        () = times_out => Err(Error::Unavailable("timed out".into())),
        outcome = INVOCATION.scope(invocation.clone(), handler) => outcome,
    };
    world.state().invocations -= 1;
    match &outcome {
        Err(Error::Corrupt(why)) => {
            world.violate(format!("the engine found its own state unusable: {why}"))
        }
        Err(error) => world.trace(|| format!("an invocation fails: {error}")),
        Ok(()) => {}
    }
    outcome.is_ok()
}

async fn poll_queue(world: Arc<World>, warm: Arc<Engine>) {
    loop {
        let delivery = world.queue.receive().await;
        let is_cold = {
            let mut state = world.state();
            state.sabotage.is_some() || (state.rng.f64() < 0.05 && !state.is_timed)
        };
        let (world, engine) =
            (world.clone(), if is_cold { Arc::new(world.engine()) } else { warm.clone() });
        let invocation = tokio::spawn({
            let world = world.clone();
            async move {
                if invoke(
                    &world,
                    of_function(TIMEOUTS, &delivery.work),
                    Box::pin(handle(&engine, &delivery.work)),
                )
                .await
                {
                    world.queue.acknowledge(&delivery);
                }
            }
        });
        tokio::spawn(async move {
            if let Err(panic) = invocation.await {
                world.violate(format!("an invocation panicked: {panic}"));
            }
        });
    }
}

async fn handle(engine: &Engine, work: &Work) -> Result<()> {
    match work {
        Work::Message(message) => engine.receive(message).await,
        Work::Arrival(arrival) => engine.object_arrived(arrival).await,
        Work::Request { id, detail_type, detail } => engine.request(id, detail_type, detail).await,
        Work::Alarm(alarm) => engine.alarm(alarm).await,
        Work::Check(stack) => engine.check_on_schedule(stack).await,
    }
}

async fn sweep_each_minute(world: Arc<World>, engine: Arc<Engine>) {
    loop {
        sleep(Duration::from_secs(60)).await;
        invoke(&world, Duration::from_secs(50), Box::pin(sweep(&world, &engine))).await;
    }
}

async fn sweep(world: &World, engine: &Engine) -> Result<()> {
    if world.state().sabotage != Some(Sabotage::Sweep) {
        engine.sweep().await?;
    }
    for letter in world.queue.dead_letters() {
        world.trace(|| format!("dead letter {letter:?}"));
        match &letter {
            Work::Message(message) => engine.bury(message).await?,
            Work::Arrival(arrival) => engine.bury_arrival(arrival).await?,
            Work::Request { id, detail_type, detail } => {
                engine.bury_request(id, detail_type, detail).await?
            }
            Work::Alarm(alarm) => engine.bury_alarm(alarm).await?,
            Work::Check(_) => {}
        }
        world.queue.discard(&letter);
        world.state().dead_letters += 1;
    }
    Ok(())
}
