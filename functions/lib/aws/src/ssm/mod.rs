//! Systems Manager's kinds.

pub mod parameter;
