//! The kinds whose manifests differ from their resources: in a field's form, or by standing for several.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};
use stackdrop_model::manifest::{Manifest, Naming};
use stackdrop_model::value::{output, references, text, to_fields};
use stackdrop_model::{Claim, Fields, Handling, Resource, Shape, Verb};

use super::builder::Builder;
use super::forms::{Form, optional};
use super::header::Header;
use super::opsworks;

pub const RULES: &str = "ec2/SecurityGroupRule";
const GROUP: &str = "autoscaling/AutoscalingGroup";
const DATABASE: &str = "rds/Instance";
const ROLE: &str = "iam/Role";
const TEMPLATE: &str = "ec2/LaunchTemplate";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is read")]
struct Rules {
    r#type: String,
    security_group_id: String,
    protocol: String,
    from_port: i32,
    to_port: i32,
    description: Option<String>,
    cidr_blocks: Vec<String>,
    ipv6_cidr_blocks: Vec<String>,
    prefix_list_ids: Vec<String>,
    source_security_group_id: Option<String>,
    #[serde(rename = "self")]
    itself: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is read")]
struct GroupTag {
    key: String,
    value: Option<String>,
    propagate_at_launch: bool,
}

pub fn rules_form() -> Form {
    let manifest = Manifest::new(1, Naming::Assigned).referring(&[
        ("cidrBlocks", "ec2/VPC", "cidrBlock"),
        ("ipv6CidrBlocks", "ec2/VPC", "ipv6CidrBlock"),
        ("securityGroupId", "ec2/SecurityGroup", "id"),
        ("sourceSecurityGroupId", "ec2/SecurityGroup", "id"),
    ]);
    Form::new(RULES, manifest, Shape::of::<Rules>(), false)
}

pub fn adjust(form: &mut Form) {
    let list = |item| Shape::List(Box::new(item));
    let (hidden, added): (&[&str], _) = match form.kind {
        GROUP => (
            &["unpropagatedTags", "tags"],
            vec![
                optional("tag", list(Shape::of::<GroupTag>())),
                optional("tags", list(Shape::of::<GroupTag>())),
            ],
        ),
        DATABASE => (
            &[],
            vec![optional("autoGeneratePassword", Shape::Boolean), optional("name", Shape::Text)],
        ),
        TEMPLATE => (&["userDataBase64"], Vec::new()),
        ROLE => {
            form.references.push(("managedPolicyArns", "iam/Policy", "arn"));
            let inline = [("name", Shape::Text), ("policy", Shape::Document)];
            let inline = inline.map(|(name, shape)| stackdrop_model::shape::Member {
                required: true,
                ..optional(name, shape)
            });
            (
                &[],
                vec![
                    optional("inlinePolicy", list(Shape::Block(inline.into()))),
                    optional("managedPolicyArns", list(Shape::Text)),
                ],
            )
        }
        _ => return,
    };
    form.members.retain(|member| !hidden.contains(&member.name.as_str()));
    form.members.extend(added);
}

/// Adds the manifest's resources. Returns what its status should show, if not what it says.
pub fn expand(builder: &mut Builder, header: &Header, mut resource: Resource) -> Option<Fields> {
    match header.form.kind {
        opsworks::KIND => {
            freeze(builder, header, &mut resource);
            return Some(opsworks::expand(builder, header, resource));
        }
        RULES => {
            freeze(builder, header, &mut resource);
            split_rules(builder, header, &resource);
            return None;
        }
        GROUP => merge_tags(&mut resource),
        ROLE => split_policies(builder, header, &mut resource),
        TEMPLATE => rename(&mut resource, "userData", "userDataBase64"),
        DATABASE => {
            resource.fields.remove("autoGeneratePassword");
            // The first version of the kind calls the database's name so.
            rename(&mut resource, "name", "dbName");
        }
        _ => {}
    }
    builder.add_whole(header, resource);
    None
}

fn rename(resource: &mut Resource, old: &str, new: &str) {
    if let Some(value) = resource.fields.remove(old) {
        resource.fields.insert(new.into(), value);
    }
    if resource.handling.initial.contains(old) {
        resource.handling.initial.insert(new.into());
    }
}

fn take_list(resource: &mut Resource, name: &str) -> Vec<Value> {
    match resource.fields.remove(name) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}

/// A part cannot leave some of its manifest's fields to others, so those keep their first values.
fn freeze(builder: &mut Builder, header: &Header, resource: &mut Resource) {
    for path in std::mem::take(&mut resource.handling.initial) {
        let (pin, pointer) =
            (format!("{} initial {path}", header.id), format!("/{}", path.replacen('.', "/", 1)));
        let mut fields = Value::from(std::mem::take(&mut resource.fields));
        if let Some(value) = fields.pointer_mut(&pointer) {
            let first =
                builder.context.pins.and_then(|pins| serde_json::from_str(pins.get(&pin)?).ok());
            *value = first.unwrap_or(value.take());
            builder.blueprint.pins.insert(pin, value.to_string());
        }
        resource.fields = to_fields(fields);
    }
}

/// One of the resources that `whole` stands for, handled as it is.
pub fn part(whole: &Resource, kind: &str, fields: Value) -> Resource {
    let claim = match &whole.handling.claim {
        Claim::Id(_) => Claim::Named,
        other => other.clone(),
    };
    let handling = Handling { claim, initial: BTreeSet::new(), ..whole.handling.clone() };
    Resource {
        kind: kind.into(),
        region: whole.region.clone(),
        fields: to_fields(fields),
        after: whole.after.clone(),
        handling,
        ..Resource::default()
    }
}

/// A value as it is, and a reference by its target.
fn label(value: &Value) -> String {
    references(value).first().map_or_else(|| text(value), ToString::to_string)
}

fn merge_tags(group: &mut Resource) {
    let tags = [take_list(group, "tag"), take_list(group, "tags")].concat();
    let value = |tag: &Value| tag["value"].as_str().unwrap_or_default().into();
    group.fields.insert(
        "tags".into(),
        Fields::from_iter(tags.iter().map(|tag| (text(&tag["key"]), value(tag)))).into(),
    );
    let kept_back =
        tags.iter().filter(|tag| tag["propagateAtLaunch"] != true).map(|tag| tag["key"].clone());
    group.fields.insert("unpropagatedTags".into(), kept_back.collect());
    if group.handling.initial.contains("tag") {
        group.handling.initial.extend(["tags", "unpropagatedTags"].map(String::from));
    }
}

/// A role's own policies become resources like any standalone ones, so neither sort is drift to the other.
fn split_policies(builder: &mut Builder, header: &Header, role: &mut Resource) {
    let name = output(header.id.as_str(), "id");
    for (field, kind) in
        [("inlinePolicy", "iam/RolePolicy"), ("managedPolicyArns", "iam/RolePolicyAttachment")]
    {
        for item in take_list(role, field) {
            if builder.is_overfull() {
                break;
            }
            let (label, fields) = match item.get("policy") {
                Some(policy) => (
                    format!("inline/{}", text(&item["name"])),
                    json!({"role": name, "name": item["name"], "policy": policy}),
                ),
                None => {
                    (format!("attached/{}", label(&item)), json!({"role": name, "policyArn": item}))
                }
            };
            let mut part = part(role, kind, fields);
            part.handling
                .forbidden
                .extend(role.handling.initial.contains(field).then_some(Verb::Update));
            builder.add_part(header, &label, part);
        }
    }
    // The edges that the ARNs gave belong to the attachments alone.
    role.after.clear();
}

/// EC2 keeps a rule for each peer, and so do we.
fn split_rules(builder: &mut Builder, header: &Header, rules: &Resource) {
    let given = |name: &str| rules.fields.get(name).cloned().unwrap_or_default();
    let kind = match given("type").as_str() {
        Some("ingress") => "ec2/SecurityGroupIngressRule",
        Some("egress") => "ec2/SecurityGroupEgressRule",
        Some(_) => return header.for_provider.get("type").refuse("expected ingress or egress"),
        None => return,
    };
    let lists = [
        ("cidrBlocks", "cidrIpv4"),
        ("ipv6CidrBlocks", "cidrIpv6"),
        ("prefixListIds", "prefixListId"),
    ];
    let listed = lists.iter().flat_map(|(list, field)| {
        given(list).as_array().cloned().into_iter().flatten().map(|peer| (*field, peer))
    });
    let groups = [
        given("sourceSecurityGroupId"),
        if given("self") == true { given("securityGroupId") } else { Value::Null },
    ];
    let peers: Vec<_> = listed
        .chain(
            groups
                .into_iter()
                .filter(|group| !group.is_null())
                .map(|group| ("referencedSecurityGroupId", group)),
        )
        .collect();
    if peers.is_empty() && lists.iter().all(|(list, _)| !header.for_provider.get(list).is_set()) {
        header.for_provider.refuse(
            "give cidrBlocks, ipv6CidrBlocks, prefixListIds, sourceSecurityGroupId or `self: true`",
        );
    }
    for (field, peer) in peers {
        if builder.is_overfull() {
            break;
        }
        let fields = json!({
            "securityGroupId": given("securityGroupId"), "ipProtocol": given("protocol"), "fromPort": given("fromPort"),
            "toPort": given("toPort"), "description": given("description"), field: peer,
        });
        let version = if field == "cidrIpv6" && !peer.is_string() { "/ipv6" } else { "" };
        builder.add_part(header, &format!("{}{version}", label(&peer)), part(rules, kind, fields));
    }
}
