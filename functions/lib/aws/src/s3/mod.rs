//! S3's kinds.

pub mod acl;
pub mod bucket;
pub mod encryption;
pub mod object;
pub mod ownership_controls;
pub mod place;
pub mod policy;
pub mod public_access_block;
pub mod setting;
pub mod shared_bucket;
pub mod versioning;
pub mod website;
