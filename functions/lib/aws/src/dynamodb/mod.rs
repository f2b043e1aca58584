//! DynamoDB's kinds.

mod indexes;
pub mod table;
