//! What a security team is told in SECURITY.md.

mod enforced;
mod guards;
pub mod policies;
mod restoring;
mod seldom;
mod teams;
mod upgrades;
