//! A group's tags, each of which says whether instances get it too.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::{AutoScalingGroup, Tag};
use stackdrop_model::record::TOKEN_TAG;

use super::group::describe;
use crate::kind::*;

fn tag(group: &str, key: &str) -> aws_sdk_autoscaling::types::builders::TagBuilder {
    Tag::builder().resource_type("auto-scaling-group").resource_id(group).key(key)
}

pub fn list(group: &str, tags: &Tags, unpropagated: &BTreeSet<String>) -> Vec<Tag> {
    let propagates = |key: &String| key != TOKEN_TAG && !unpropagated.contains(key);
    tags.iter()
        .map(|(key, value)| {
            tag(group, key).value(value).propagate_at_launch(propagates(key)).build()
        })
        .collect()
}

pub fn of(group: &AutoScalingGroup) -> Tags {
    group.tags().iter().map(|tag| (owned(tag.key()), owned(tag.value()))).collect()
}

pub fn unpropagated(group: &AutoScalingGroup) -> BTreeSet<String> {
    let kept_back = group.tags().iter().filter(|tag| tag.propagate_at_launch == Some(false));
    kept_back.map(|tag| owned(tag.key())).filter(|key| key != TOKEN_TAG).collect()
}

async fn set(aws: &Aws, tags: Vec<Tag>) -> Result {
    if !tags.is_empty() {
        aws.autoscaling().create_or_update_tags().set_tags(Some(tags)).send().await?;
    }
    Ok(())
}

pub async fn set_propagation(aws: &Aws, name: &str, unpropagated: &BTreeSet<String>) -> Result {
    let groups = describe(aws, &[name.to_owned()]).await?;
    let mut tags = groups.first().map(of).unwrap_or_default();
    tags.retain(|key, _| !key.starts_with("aws:"));
    set(aws, list(name, &tags, unpropagated)).await
}

pub async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
    if !retag.remove.is_empty() {
        let keys = retag.remove.iter().map(|key| tag(name, key).build());
        aws.autoscaling().delete_tags().set_tags(Some(keys.collect())).send().await?;
    }
    let groups = describe(aws, &[name.to_owned()]).await?;
    set(aws, list(name, &retag.set, &groups.first().map(unpropagated).unwrap_or_default())).await
}
