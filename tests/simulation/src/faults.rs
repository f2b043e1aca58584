//! What goes wrong, and how often.

use std::time::Duration;

use stackdrop_engine::cloud::FaultKind;

/// Each number is a chance, for each call, write or message.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The function dies just before or just after an operation.
    pub death: f64,
    /// The function freezes past its lease, and then goes on.
    pub stall: f64,
    /// The table, the bucket or the queue gives an error, having acted or not.
    pub outage: f64,
    pub lost_message: f64,
    pub doubled_message: f64,
    pub late_message: f64,
    /// The cloud acts, or does not, and no reply comes.
    pub lost_reply: f64,
    pub throttle: f64,
    pub refusal: f64,
    /// A read shows a resource as it was up to 45 seconds ago.
    pub stale_read: f64,
    /// A search by tag misses a new resource for longer than the settling time.
    pub long_hidden: f64,
    pub scripted: Vec<Scripted>,
}

impl Faults {
    /// Each kind of fault is off in half the seeds, so that no kind always masks another.
    pub fn random(rng: &mut fastrand::Rng) -> Self {
        let mut up_to = |most: f64| if rng.bool() { rng.f64() * most } else { 0.0 };
        Self {
            death: up_to(0.02),
            stall: up_to(0.01),
            outage: up_to(0.02),
            lost_message: up_to(0.1),
            doubled_message: up_to(0.3),
            late_message: up_to(0.2),
            lost_reply: up_to(0.25),
            throttle: up_to(0.2),
            refusal: up_to(0.08),
            stale_read: up_to(0.4),
            long_hidden: up_to(0.5),
            scripted: Vec::new(),
        }
    }
}

/// A fault that a scenario places by hand.
#[derive(Clone, Debug)]
pub struct Scripted {
    /// The start of the operations' names that it applies to, such as `cloud create test/Network`.
    pub operation: String,
    pub skip: u32,
    pub times: u32,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    DieBefore,
    DieAfter,
    StallBefore(Duration),
    StallAfter(Duration),
    /// Fails without acting.
    Fail(FaultKind),
    /// Acts, and then fails.
    LoseReply,
}
