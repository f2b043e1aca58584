//! The real engine over an in-memory store, bucket, queue, clock and cloud.
//!
//! Everything runs on one thread in paused time, and every choice comes from one seed, so a run can
//! be replayed exactly.
#![allow(clippy::unwrap_used, reason = "a simulation fails by panicking")]

pub mod cloud;
pub mod contract;
pub mod faults;
pub mod files;
pub mod functions;
mod history;
mod invariants;
pub mod memory;
mod ports;
pub mod sabotage;
mod user;
mod world;

pub use history::run_seed;
pub use user::User;
pub use world::{World, simulate};
