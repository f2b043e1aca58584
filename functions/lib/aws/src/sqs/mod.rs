//! SQS's kinds.

pub mod queue;
