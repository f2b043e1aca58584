//! The ports in memory, without faults. The contract suite holds them to AWS's behaviour.

mod bucket;
mod queue;
mod store;

pub use bucket::MemoryBucket;
pub use queue::{Delivery, MemoryQueue, Work, whole_seconds};
use stackdrop_engine::ports::Clock;
use stackdrop_model::Timestamp;
pub use store::MemoryStore;
use tokio::time::Instant;

/// Tokio's time, counted from a fixed date.
#[derive(Clone, Copy)]
pub struct TokioClock(Instant);

impl Default for TokioClock {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Clock for TokioClock {
    fn now(&self) -> Timestamp {
        Timestamp::constant(1_800_000_000, 0) + self.0.elapsed()
    }
}
