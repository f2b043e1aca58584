//! IAM's kinds.

pub mod instance_profile;
pub mod policy;
pub mod role;
pub mod role_policy;
pub mod role_policy_attachment;
pub mod service_linked_role;

use aws_sdk_iam::types::Tag;

use crate::kind::{Pace, Result, Tags};

/// IAM publishes no figure, and throttles writes well below EC2's rate.
const WRITES: Pace = Pace::shared("iam", 15, 5.0);

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    tags.iter()
        .map(|(key, value)| Ok(Tag::builder().key(key).value(value).build()?))
        .collect::<Result<_>>()
        .map(Some)
}

fn read_tags(tags: &[Tag]) -> Tags {
    tags.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect()
}

fn default_path(path: &mut Option<String>) {
    path.get_or_insert_with(|| "/".into());
}
