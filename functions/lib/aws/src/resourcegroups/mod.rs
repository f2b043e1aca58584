//! Resource Groups' kinds.

pub mod group;
