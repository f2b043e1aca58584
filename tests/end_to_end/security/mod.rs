//! What a security team is told in SECURITY.md.

mod guards;
pub mod policies;
mod teams;
mod upgrades;
