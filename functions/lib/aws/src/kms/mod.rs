//! KMS's kinds.

pub mod alias;
pub mod key;
