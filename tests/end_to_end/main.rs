//! The real executable, installed from the real template, on the local cloud.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[cfg(target_os = "linux")]
mod booting;
mod conformance;
mod contract;
mod crashing;
mod creating;
mod destroying;
mod drift;
mod harness;
mod installing;
mod lagging_cloud;
mod refusing;
mod rolling_back;
mod undoing;
mod updating;
