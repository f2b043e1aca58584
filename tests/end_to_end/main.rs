//! The real executable, installed from the real template, on the local cloud.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[cfg(target_os = "linux")]
mod booting;
mod by_hand;
mod companions;
mod conformance;
mod contract;
mod corpus;
mod crashing;
mod creating;
mod crossplane;
mod destroying;
mod drift;
mod exporting;
mod harm;
mod harness;
mod installing;
mod lagging_cloud;
#[cfg(unix)]
mod manual;
mod operating;
mod planned;
mod properties;
mod reader_edges;
mod refusing;
mod rolling_back;
mod ros;
mod security;
mod showing;
mod template;
mod undoing;
mod updating;
mod validating;
