//! The forms of AWS's names and ids.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;
use stackdrop_model::Tags;
use stackdrop_model::arn::Arn;

use crate::field::{Field, Located};

/// AWS allows 50, and we add a name and two marks of ownership.
const MOST_TAGS: usize = 47;

/// Whether text is made of ASCII letters, digits and `extra`.
pub fn is_made_of(text: &str, extra: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

pub fn is_lower_name(text: &str, extra: &str) -> bool {
    is_made_of(text, extra) && !text.contains(|c: char| c.is_ascii_uppercase())
}

pub fn is_region(text: &str) -> bool {
    is_lower_name(text, "-")
        && text.split('-').count() >= 3
        && text.ends_with(|c: char| c.is_ascii_digit())
}

/// The region and the resource of an ARN of one of `services`.
pub fn arn<'a>(text: &'a str, services: &[&str]) -> Option<(&'a str, &'a str)> {
    let Arn { service, region, account, resource } = Arn::parse(text)?;
    let has_account = account == "aws" || account.parse::<u64>().is_ok();
    (services.contains(&service) && has_account && !resource.is_empty())
        .then_some((region, resource))
}

pub fn id(field: &Field, prefix: &str) -> Option<Located> {
    let is_id = |text: &str| text.strip_prefix(prefix).is_some_and(|rest| is_lower_name(rest, ""));
    field.unbracketed().matching(&format!("an id such as {prefix}0123456789abcdef0"), is_id)
}

pub fn ids(field: &Field, prefix: &str) -> Vec<Located> {
    field.items().iter().filter_map(|item| id(item, prefix)).collect()
}

/// A key's ARN, id or alias. An ARN must be in `region`, if that is known.
pub fn kms_key(field: &Field, region: &str) -> Option<Located> {
    let is_key = |text: &str| {
        let is_bare_id = is_lower_name(text, "-") && text.len() == 36;
        let resource = arn(text, &["kms"]).map_or(text, |(_, resource)| resource);
        is_bare_id
            || ["key/", "alias/"].iter().any(|prefix| {
                resource.strip_prefix(prefix).is_some_and(|name| is_made_of(name, "/_-"))
            })
    };
    let key = field.matching("a KMS key's ARN, or an alias such as alias/my-key", is_key)?;
    match arn(&key, &["kms"]) {
        Some((elsewhere, _)) if !region.is_empty() && elsewhere != region => {
            key.refuse(
                field.report,
                format!("the key is in {elsewhere}, but the service is in {region}"),
            );
            None
        }
        _ => Some(key),
    }
}

pub fn block(text: &str) -> Result<Ipv4Net, String> {
    let block: Ipv4Net =
        text.parse().map_err(|_| "expected an IPv4 CIDR block such as 10.0.0.0/16")?;
    if block == block.trunc() {
        Ok(block)
    } else {
        Err(format!("expected a block that starts at its first address, {}", block.trunc()))
    }
}

/// The block of a VPC or a subnet.
pub fn network_block(field: &Field) -> Option<Located<Ipv4Net>> {
    field.parsed(|text| {
        block(text).and_then(|block| {
            (16..=28)
                .contains(&block.prefix_len())
                .then_some(block)
                .ok_or_else(|| "expected a block from /16 to /28".into())
        })
    })
}

/// Tags that every service in the stack accepts. IAM and load balancers are the strictest.
pub fn tags(field: &Field) -> Tags {
    let allowed = |text: &str| text.chars().all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c));
    let mut seen = BTreeSet::new();
    let mut tags = Tags::new();
    for (key, entry) in field.entries() {
        let lower = key.to_lowercase();
        if key.is_empty() || key.chars().count() > 128 || !allowed(key) {
            entry.refuse("a tag's key takes 1 to 128 letters, digits, spaces and _ . : / = + - @");
        } else if lower.starts_with("aws:") || lower.starts_with("stackdrop:") {
            entry.refuse("keys that start with aws: or stackdrop: are reserved");
        } else if !seen.insert(lower) {
            entry.refuse("another key differs from this one only in case, which IAM refuses");
        }
        let Some(value) = entry.verbatim() else { continue };
        let expected = "expected at most 256 letters, digits, spaces and _ . : / = + - @";
        crate::field::parse_text(&value, field.report, |_| {
            (allowed(&value) && value.chars().count() <= 256)
                .then_some(())
                .ok_or_else(|| expected.into())
        });
        tags.insert(key.to_owned(), value.value);
    }
    if tags.len() > MOST_TAGS {
        field.refuse(format!(
            "there are {} tags, and at most {MOST_TAGS} fit beside stackdrop's own",
            tags.len()
        ));
    }
    tags
}
