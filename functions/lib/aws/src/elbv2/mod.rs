//! Elastic Load Balancing's kinds, and the tag calls that they share.

mod action;
pub mod listener;
pub mod load_balancer;
pub mod target_group;

use std::collections::BTreeMap;

use aws_sdk_elasticloadbalancingv2::types::Tag;

use crate::attributes::Attributes;
use crate::kind::*;

const WRITES: Pace = Pace::shared("elbv2", 20, 3.0);

fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    Some(tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect())
}

/// Describe calls leave tags out.
async fn with_tags<K>(aws: &Aws, mut found: Vec<Live<K>>) -> Result<Vec<Live<K>>> {
    let arns: Vec<_> = found.iter().map(|live| live.id.clone()).collect();
    let replies = each(arns.chunks(20), |arns| async {
        Ok(aws.elb().describe_tags().set_resource_arns(Some(arns.to_vec())).send().await?)
    })
    .await?;
    let tags: BTreeMap<_, _> = replies
        .iter()
        .flat_map(|reply| reply.tag_descriptions())
        .map(|item| (item.resource_arn(), item.tags()))
        .collect();
    for live in &mut found {
        let listed = tags.get(&Some(live.id.as_str())).copied().unwrap_or_default();
        live.tags = listed.iter().map(|tag| (owned(tag.key()), owned(tag.value()))).collect();
    }
    Ok(found)
}

async fn retag(aws: &Aws, arn: &str, retag: &Retag) -> Result {
    if !retag.remove.is_empty() {
        aws.elb()
            .remove_tags()
            .resource_arns(arn)
            .set_tag_keys(Some(retag.remove.clone()))
            .send()
            .await?;
    }
    if !retag.set.is_empty() {
        aws.elb().add_tags().resource_arns(arn).set_tags(tag_list(&retag.set)).send().await?;
    }
    Ok(())
}

/// The listed balancers or target groups that a subject answers to, each with its subject.
/// All are listed because asking by name fails the whole call if one is missing.
fn with_subjects<'a, T, K: Kind<Aws>>(
    listed: &'a [T],
    subjects: &'a [Subject<K>],
    arn_and_name: fn(&T) -> (Option<&str>, Option<&str>),
) -> Vec<(&'a T, &'a Subject<K>)> {
    let ours = listed.iter().filter_map(|item| {
        let (arn, name) = arn_and_name(item);
        let subject = subjects.iter().find(|subject| {
            subject.physical_id.as_deref() == arn || subject.spec.natural_key().as_deref() == name
        })?;
        Some((item, subject))
    });
    ours.collect()
}

/// Whether the call that reads the attributes can be saved.
fn has_default_attributes<K: Serialize>(subject: &Subject<K>, attributes: &Attributes) -> bool {
    subject.is_new && attributes.declared(&subject.spec).is_empty()
}

fn check_name(name: &Option<String>) -> Result<(), String> {
    let is_valid = |name: &String| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_plain
            && name.len() <= 32
            && name.trim_matches('-') == name
            && !name.starts_with("internal-")
    };
    require(
        name.iter().all(is_valid),
        "name takes up to 32 letters, digits and inner hyphens, and cannot start with internal-",
    )
}
