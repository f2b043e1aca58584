//! SQS: delays, visibility timeouts and dead letters. Events and notifications travel this way too.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use stackdrop_engine::Result;
use stackdrop_engine::intake::{Alarm, Arrival};
use stackdrop_engine::ports::{Message, Queue};
use stackdrop_model::StackName;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

const MOST_RECEIVES: u32 = 5;

/// A delay as SQS takes it.
pub fn whole_seconds(delay: Duration) -> Duration {
    Duration::from_secs((delay.as_millis().div_ceil(1000) as u64).min(900))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    Message(Message),
    Arrival(Arrival),
    Request { id: String, detail_type: &'static str, detail: Value },
    Alarm(Alarm),
    Check(StackName),
}

pub struct Delivery {
    pub work: Work,
    receipt: (Instant, u64),
}

#[derive(Default)]
struct State {
    /// By when each becomes visible, with how often it has been received.
    waiting: BTreeMap<(Instant, u64), (Work, u32)>,
    sent: u64,
    dead: Vec<Work>,
}

pub struct MemoryQueue {
    state: Mutex<State>,
    changed: Notify,
    visibility: fn(&Work) -> Duration,
}

impl MemoryQueue {
    pub fn new(visibility: fn(&Work) -> Duration) -> Self {
        Self { state: Mutex::default(), changed: Notify::new(), visibility }
    }

    pub fn push(&self, work: Work, delay: Duration) {
        let mut state = self.state.lock().unwrap();
        state.sent += 1;
        let place = (Instant::now() + delay, state.sent);
        state.waiting.insert(place, (work, 0));
        self.changed.notify_one();
    }

    /// Waits for a message. It comes again unless it is acknowledged in time.
    pub async fn receive(&self) -> Delivery {
        loop {
            match self.try_receive() {
                Ok(delivery) => return delivery,
                Err(Some(next)) => drop(timeout_at(next, self.changed.notified()).await),
                Err(None) => self.changed.notified().await,
            }
        }
    }

    /// The error says when to look again.
    fn try_receive(&self) -> Result<Delivery, Option<Instant>> {
        let mut state = self.state.lock().unwrap();
        let first = state.waiting.first_entry().ok_or(None)?;
        let (visible_at, number) = *first.key();
        if visible_at > Instant::now() {
            return Err(Some(visible_at));
        }
        let (work, receives) = first.remove();
        if receives == MOST_RECEIVES {
            state.dead.push(work);
            return Err(Some(visible_at));
        }
        let receipt = (Instant::now() + (self.visibility)(&work), number);
        state.waiting.insert(receipt, (work.clone(), receives + 1));
        Ok(Delivery { work, receipt })
    }

    pub fn acknowledge(&self, delivery: &Delivery) {
        self.state.lock().unwrap().waiting.remove(&delivery.receipt);
    }

    pub fn dead_letters(&self) -> Vec<Work> {
        self.state.lock().unwrap().dead.clone()
    }

    pub fn discard(&self, letter: &Work) {
        self.state.lock().unwrap().dead.retain(|dead| dead != letter);
    }

    pub fn is_empty(&self) -> bool {
        let state = self.state.lock().unwrap();
        state.waiting.is_empty() && state.dead.is_empty()
    }
}

#[async_trait]
impl Queue for MemoryQueue {
    async fn send(&self, messages: Vec<Message>, delay: Duration) -> Result<()> {
        let delay = whole_seconds(delay);
        messages.into_iter().for_each(|message| self.push(Work::Message(message), delay));
        Ok(())
    }
}
