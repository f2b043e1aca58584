//! What a security team is told in SECURITY.md.

mod guards;
pub mod policies;
mod restoring;
mod teams;
mod upgrades;
