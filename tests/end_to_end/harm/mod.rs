//! No harm is done that nobody saw and approved.

mod approvals;
mod clusters;
mod data;
mod drift;
mod guards;
mod hosts;
mod identity;
mod keeping;
mod limits;
mod live;
mod managed_policies;
mod parts;
mod plans;
mod protection;
mod quota;
mod replacing;
mod runs;
mod secrets;
mod undoing;
mod uploads;
