//! RDS's kinds, and the tag calls that they share.

pub mod instance;
pub mod subnet_group;

use aws_sdk_rds::types::Tag;

use crate::kind::{Aws, Pace, Result, Retag, Tags, owned};

const WRITES: Pace = Pace::shared("rds", 10, 2.0);

fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    Some(tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect())
}

fn read_tags(tags: &[Tag]) -> Tags {
    tags.iter().map(|tag| (owned(tag.key()), owned(tag.value()))).collect()
}

async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
    if !retag.remove.is_empty() {
        aws.rds()
            .remove_tags_from_resource()
            .resource_name(arn)
            .set_tag_keys(Some(retag.remove.clone()))
            .send()
            .await?;
    }
    if !retag.set.is_empty() {
        aws.rds()
            .add_tags_to_resource()
            .resource_name(arn)
            .set_tags(tag_list(&retag.set))
            .send()
            .await?;
    }
    Ok(())
}
