//! Runs, steps, undo and drift, over traits for the store, the queue, the clock and the cloud.
//!
//! # Guarantees
//! - Any call may be repeated, run beside another, or die at any await.
//! - An intent is stored before each effect, so whatever we make can be found again.
//! - Nothing sleeps: a wait is a delayed message, and the sweep replaces one that is lost.
//!
//! # Assumptions
//! - The store's reads are consistent and its writes atomic.
//! - A lease outlasts the invocation that holds it.

mod advance;
mod blobs;
mod bounds;
pub mod cloud;
pub mod dossier;
mod draft;
mod drift;
mod export;
pub mod head;
pub mod intake;
pub mod kind;
mod loans;
mod migration;
mod neighbours;
mod planning;
pub mod ports;
mod publish;
pub mod reader;
mod resource_status;
mod run;
pub mod step;
mod survey;
mod sweep;
pub mod table;

use std::sync::Arc;

pub use planning::{Preview, Proposal};
use ports::{Clock, Events, Message, Objects, Queue, Store};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A conditional write lost. Read again and decide again.
    #[error("another invocation changed it first")]
    Conflict,
    #[error("{0}")]
    Unavailable(String),
    #[error("stored state cannot be used: {0}")]
    Corrupt(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything outside the engine.
#[derive(Clone)]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub objects: Arc<dyn Objects>,
    pub queue: Arc<dyn Queue>,
    pub events: Arc<dyn Events>,
    pub clock: Arc<dyn Clock>,
    pub cloud: Arc<dyn cloud::Cloud>,
    pub reader: Arc<dyn reader::Reader>,
    /// Sets this installation's ownership tokens apart from any other's.
    pub installation: String,
}

pub struct Engine {
    ports: Ports,
    blobs: blobs::Cache,
}

impl Engine {
    pub fn new(ports: Ports) -> Self {
        Self { ports, blobs: blobs::Cache::default() }
    }

    /// Acts on one of our own messages.
    pub async fn receive(&self, message: &Message) -> Result<()> {
        match message {
            Message::Advance { stack } => self.advance(stack).await,
            Message::Step(step) => self.work(step).await,
        }
    }

    fn now(&self) -> stackdrop_model::Timestamp {
        self.ports.clock.now()
    }
}

/// Repeats a read-decide-write until its write wins.
async fn until_written<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    for _ in 0..30 {
        match attempt().await {
            Err(Error::Conflict) => {}
            outcome => return outcome,
        }
    }
    Err(Error::Conflict)
}
