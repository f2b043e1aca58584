//! EC2's kinds, and the filters and tags that they share.

/// Every item of a paginated Describe call, for each of some filters.
macro_rules! describe {
    ($aws:expr, $call:ident, $filters:expr) => {
        describe!($aws, $call.filters, $filters)
    };
    ($aws:expr, $call:ident.$setter:ident, $filters:expr) => {
        $crate::kind::each($filters, |filter| async move {
            Ok($aws
                .ec2()
                .$call()
                .$setter(filter)
                .into_paginator()
                .items()
                .send()
                .try_collect()
                .await?)
        })
        .await?
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
    };
}

mod blockers;
pub mod ebs_volume;
pub mod eip;
pub mod instance;
pub mod internet_gateway;
pub mod key_pair;
mod launch_options;
pub mod launch_template;
pub mod nat_gateway;
pub mod network_interface;
pub mod route;
pub mod route_table;
pub mod route_table_association;
pub mod security_group;
pub mod security_group_rule;
pub mod subnet;
pub mod vpc;

use std::collections::BTreeSet;

use aws_sdk_ec2::types::{AttributeBooleanValue, Filter, ResourceType, Tag, TagSpecification};

use crate::kind::{Aws, Result, Retag, Subject, Tags, owned};

const MOST_FILTER_VALUES: usize = 200;

pub fn filter<'a>(name: &str, values: impl IntoIterator<Item = &'a str>) -> Filter {
    Filter::builder()
        .name(name)
        .set_values(Some(values.into_iter().map(str::to_owned).collect()))
        .build()
}

/// As many filters as it takes to hold the values, each for a call of its own. Unlike a list of
/// ids, a filter does not fail the call when one is missing.
pub fn filters<'a>(name: &str, values: impl IntoIterator<Item = &'a str>) -> Vec<Filter> {
    let values = Vec::from_iter(BTreeSet::from_iter(values));
    values.chunks(MOST_FILTER_VALUES).map(|values| filter(name, values.iter().copied())).collect()
}

/// Finds subjects by id, and those that have none by their ownership tag.
pub fn by_id_or_token<K>(id_filter: &str, subjects: &[Subject<K>]) -> Vec<Filter> {
    let mut found =
        filters(id_filter, subjects.iter().filter_map(|subject| subject.physical_id.as_deref()));
    let unknown = subjects.iter().filter(|subject| subject.physical_id.is_none());
    let tag = unknown.clone().next().map(Subject::search_tag).unwrap_or_default();
    found.extend(filters(&format!("tag:{tag}"), unknown.map(|subject| subject.token.as_str())));
    found
}

pub fn flag(value: bool) -> AttributeBooleanValue {
    AttributeBooleanValue::builder().value(value).build()
}

pub fn read_tags(tags: &[Tag]) -> Tags {
    tags.iter().map(|tag| (owned(tag.key()), owned(tag.value()))).collect()
}

pub fn tag_list(tags: &Tags) -> Vec<Tag> {
    tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect()
}

pub fn tagged(resource: ResourceType, tags: &Tags) -> TagSpecification {
    TagSpecification::builder().resource_type(resource).set_tags(Some(tag_list(tags))).build()
}

pub async fn retag(aws: &Aws, ids: &[&str], retag: &Retag) -> Result {
    let ids = || Some(ids.iter().map(|id| (*id).to_owned()).collect());
    if !retag.remove.is_empty() {
        let keys = retag.remove.iter().map(|key| Tag::builder().key(key).build()).collect();
        aws.ec2().delete_tags().set_resources(ids()).set_tags(Some(keys)).send().await?;
    }
    if !retag.set.is_empty() {
        aws.ec2()
            .create_tags()
            .set_resources(ids())
            .set_tags(Some(tag_list(&retag.set)))
            .send()
            .await?;
    }
    Ok(())
}
