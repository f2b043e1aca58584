//! Auto Scaling's kinds.

pub mod group;
mod launches;
mod policies;
mod tags;
