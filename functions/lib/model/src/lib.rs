//! Values, schemas, graphs, diffs and plans. Nothing here does I/O or reads a clock.

pub mod access;
pub mod approval;
pub mod arn;
pub mod diagnostic;
pub mod diff;
pub mod functions;
pub mod graph;
pub mod handling;
pub mod keeping;
pub mod manifest;
pub mod names;
pub mod pass;
pub mod plan;
pub mod planner;
pub mod policy;
pub mod record;
pub mod safeguard;
pub mod schema;
pub mod secret;
pub mod settings;
pub mod shape;
pub mod status;
pub mod value;
pub mod written;

pub use diagnostic::{Diagnostic, Position};
pub use graph::{Blueprint, Graph, Resource};
pub use handling::{Claim, Handling, Verb};
pub use jiff::Timestamp;
pub use names::{RecordKey, ResourceId, RunId, StackName, digest};
pub use record::{Condition, Observed, Record, Sighting};
pub use schema::{Catalog, Identity, Pace, Schema};
pub use secret::SecretRef;
pub use settings::Settings;
pub use shape::Shape;
pub use value::{Fields, Outputs, Tags};
