//! The simulation passes, can fail, and stands on ports that keep their contract.

use async_trait::async_trait;
use stackdrop_engine::ports::Message;
use stackdrop_simulation::contract::{self, Inbox, VISIBILITY};
use stackdrop_simulation::memory::{MemoryBucket, MemoryQueue, MemoryStore, Work};
use stackdrop_simulation::run_seed;
use stackdrop_simulation::sabotage::Sabotage;

use super::*;

/// `cargo simulate 2000` runs many more, optimised.
#[test]
fn random_histories_keep_every_invariant() {
    for seed in 0..50 {
        assert_eq!(run_seed(seed, None, false), Ok(()), "replay it with: cargo simulate 1 {seed}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let run = || {
        let mut seen = None;
        let outcome = simulate(7, async |world| {
            world.state().faults = stackdrop_simulation::faults::Faults {
                death: 0.02,
                lost_reply: 0.3,
                doubled_message: 0.3,
                ..Default::default()
            };
            let mut user = User::new(world, "stack");
            user.deploy(&service()).await;
            seen = Some((user.status(), world.state().operations.clone(), world.now()));
        });
        (outcome, seen.unwrap())
    };
    assert_eq!(run(), run());
}

/// Looks for a seed that passes whole, and breaks the named invariant once the safeguard is gone.
fn is_missed(safeguard: Sabotage, invariant: &str) {
    let breaks = |seed: &u64| {
        run_seed(*seed, Some(safeguard), false)
            .is_err_and(|violation| violation.contains(invariant))
    };
    let seed = (0..2000).find(breaks).unwrap_or_else(|| panic!("no seed misses {safeguard:?}"));
    assert_eq!(run_seed(seed, None, false), Ok(()));
    println!("without {safeguard:?}, seed {seed} fails");
}

#[test]
fn the_intent_record_is_missed() {
    is_missed(Sabotage::IntentRecord, "has no record");
}

#[test]
fn the_lease_condition_is_missed() {
    is_missed(Sabotage::LeaseCondition, "has no record");
}

#[test]
fn the_stable_token_is_missed() {
    is_missed(Sabotage::StableToken, "a second resource");
}

#[test]
fn the_settling_time_is_missed() {
    is_missed(Sabotage::SettlingTime, "a second resource");
}

#[test]
fn the_sweep_is_missed() {
    is_missed(Sabotage::Sweep, "does not end unaided");
}

#[test]
fn deferred_deletes_are_missed() {
    is_missed(Sabotage::DeferredDeletes, "while the current revision uses it");
}

#[test]
fn the_status_condition_is_missed() {
    is_missed(Sabotage::StatusCondition, "the status went backwards");
}

struct Receiver(MemoryQueue);

#[async_trait]
impl Inbox for Receiver {
    async fn take(&self, acknowledge: bool) -> Option<Message> {
        let delivery = tokio::time::timeout(Duration::from_secs(1), self.0.receive()).await.ok()?;
        if acknowledge {
            self.0.acknowledge(&delivery);
        }
        let Work::Message(message) = delivery.work else { panic!("only messages were sent") };
        Some(message)
    }
}

#[tokio::test(start_paused = true)]
async fn the_memory_ports_keep_the_contract() {
    contract::store(&MemoryStore::default()).await;
    contract::objects(&MemoryBucket::default()).await;
    let receiver = Receiver(MemoryQueue::new(|_| VISIBILITY));
    contract::queue(&receiver.0, &receiver).await;
}
