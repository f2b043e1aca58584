//! S3's kinds.

pub mod object;
pub mod shared_bucket;
