//! Secrets Manager's kinds.

pub mod secret;
