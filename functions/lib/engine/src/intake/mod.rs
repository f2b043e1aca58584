//! Turns what arrives from outside into requests on a stack's head.

mod alarms;
mod objects;
mod requests;

pub use alarms::Alarm;
pub use objects::Arrival;
pub(crate) use requests::request_id;
pub use requests::{Command, Detail};
