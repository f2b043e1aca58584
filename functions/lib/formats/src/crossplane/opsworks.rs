//! `opsworks/Stack`. AWS has shut OpsWorks down, so a Stack becomes what does its jobs today.

use serde::Deserialize;
use serde_json::{Value, json};
use stackdrop_model::manifest::{Manifest, Naming};
use stackdrop_model::shape::Member;
use stackdrop_model::value::{join, json_text, references, tags_of, text};
use stackdrop_model::{Claim, Fields, Resource, SecretRef, Shape};

use super::builder::Builder;
use super::dialects::part;
use super::facts::Question;
use super::forms::Form;
use super::header::Header;

pub const KIND: &str = "opsworks/Stack";
/// What OpsWorks put on everything in a stack.
const MEMBER_TAG: &str = "opsworks:stack";
const COLOR_TAG: &str = "opsworks:color";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is read")]
struct Stack {
    name: String,
    service_role_arn: String,
    default_instance_profile_arn: String,
    vpc_id: Option<String>,
    default_subnet_id: Option<String>,
    default_availability_zone: Option<String>,
    default_ssh_key_name: Option<String>,
    default_os: Option<String>,
    default_root_device_type: Option<String>,
    agent_version: Option<String>,
    berkshelf_version: Option<String>,
    manage_berkshelf: bool,
    color: Option<String>,
    configuration_manager_name: Option<String>,
    configuration_manager_version: Option<String>,
    hostname_theme: Option<String>,
    use_custom_cookbooks: bool,
    use_opsworks_security_groups: bool,
    custom_cookbooks_source: Option<Cookbooks>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its shape is read")]
struct Cookbooks {
    r#type: String,
    url: String,
    revision: Option<String>,
    username: Option<String>,
    password: Option<SecretRef>,
    ssh_key: Option<SecretRef>,
}

pub fn form() -> Form {
    let manifest = Manifest::new(2, Naming::Assigned).referring(&[
        ("defaultInstanceProfileArn", "iam/InstanceProfile", "arn"),
        ("defaultSshKeyName", "ec2/KeyPair", "id"),
        ("defaultSubnetId", "ec2/Subnet", "id"),
        ("serviceRoleArn", "iam/Role", "arn"),
        ("vpcId", "ec2/VPC", "id"),
    ]);
    let mut form = Form::new(KIND, manifest, Shape::of::<Stack>(), true);
    form.members.push(Member {
        name: "customJson".into(),
        shape: Shape::Document,
        required: false,
    });
    form
}

/// Terraform's, which the provider applied.
fn defaults() -> Value {
    json!({
        "berkshelfVersion": "3.2.0", "manageBerkshelf": false, "configurationManagerName": "Chef",
        "configurationManagerVersion": "11.10", "defaultOs": "Ubuntu 12.04 LTS", "defaultRootDeviceType": "instance-store",
        "hostnameTheme": "Layer_Dependent", "useCustomCookbooks": false, "useOpsworksSecurityGroups": true,
    })
}

/// Returns the Stack's fields, with their defaults.
pub fn expand(builder: &mut Builder, header: &Header, mut stack: Resource) -> Fields {
    let mut fields = stackdrop_model::value::to_fields(defaults());
    fields.append(&mut stack.fields);
    check_placement(builder, header, &stack.region, &fields);
    if header.external.is_some() {
        builder.blueprint.notes.push(format!(
            "{}: its external name is passed over, since that OpsWorks stack no longer exists",
            header.id
        ));
        stack.handling.claim = Claim::Free(header.name.clone());
    }
    let given = |name: &str| fields.get(name).cloned().unwrap_or_default();
    let mut tags = tags_of(&fields);
    tags.insert(MEMBER_TAG.into(), text(&given("name")));
    let mut group_tags = tags.clone();
    // A tag cannot hold the brackets and commas of `rgb(1, 2, 3)`.
    let color = fields.get("color").map(|color| {
        text(color)
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    });
    group_tags.extend(color.map(|color| (COLOR_TAG.into(), color)));

    let query = json!({"ResourceTypeFilters": ["AWS::AllSupported"], "TagFilters": [{"Key": MEMBER_TAG, "Values": [given("name")]}]});
    let group = format!("opsworks-{}", builder.unique_name(header, &text(&given("name"))));
    let name = builder.unique_name(header, &header.name);
    let subnet = fields.get("defaultSubnetId").map(|subnet| json!([{"subnetId": subnet}]));
    let template = json!({
        "name": format!("opsworks-{name}"),
        "iamInstanceProfile": {"arn": given("defaultInstanceProfileArn")},
        "keyName": given("defaultSshKeyName"),
        "networkInterfaces": subnet,
        "placement": fields.get("defaultAvailabilityZone").map(|zone| json!({"availabilityZone": zone})),
        "tagSpecifications": (["instance", "volume"].map(|kind| json!({"resourceType": kind, "tags": tags}))),
        "tags": tags,
    });
    let parameter = json!({"name": format!("/stackdrop/opsworks/{name}"), "value": settings(&fields), "tags": tags});
    for (label, kind, fields) in [
        (
            "group",
            "resourcegroups/Group",
            json!({"name": group, "resourceQuery": {"query": query.to_string()}, "tags": group_tags}),
        ),
        ("template", "ec2/LaunchTemplate", template),
        ("settings", "ssm/Parameter", parameter),
    ] {
        builder.add_part(header, label, part(&stack, kind, fields));
    }
    builder.blueprint.notes.push(format!("{}: AWS has shut OpsWorks down, so this Stack is a resource group, a launch template and an SSM parameter", header.id));
    fields.insert("region".into(), stack.region.into());
    fields
}

/// Every field as one JSON document. Users' text is written out here, so that none of it can be
/// taken for a reference.
fn settings(fields: &Fields) -> Value {
    let written = |name: &str, value: &Value| match name {
        _ if name != "customCookbooksSource" && !references(value).is_empty() => {
            json_text(value.clone())
        }
        "customJson" => literal(&serde_json::from_str(&text(value)).unwrap_or_default()),
        "customCookbooksSource" => {
            let by_name = |(key, value): (&String, &Value)| match value.pointer("/stored/name") {
                Some(secret) => (format!("{key}Secret"), secret.clone()),
                None => (key.clone(), value.clone()),
            };
            literal(&Fields::from_iter(value.as_object().into_iter().flatten().map(by_name)).into())
        }
        _ => literal(value),
    };
    let entries = fields.iter().enumerate().flat_map(|(index, (name, value))| {
        [json!(format!("{}\"{name}\":", if index == 0 { "{" } else { "," })), written(name, value)]
    });
    join(entries.chain([json!("}")]))
}

/// Systems Manager refuses `{{`, which compact JSON has only inside its strings.
fn literal(value: &Value) -> Value {
    value.to_string().replace("{{", "{\\u007b").replace("\\u007b{", "\\u007b\\u007b").into()
}

fn check_placement(builder: &mut Builder, header: &Header, region: &str, fields: &Fields) {
    let field = |name| {
        Some(header.for_provider.get(name))
            .filter(|field| field.is_set())
            .unwrap_or(header.for_provider.clone())
    };
    let (vpc, subnet) = (fields.get("vpcId"), fields.get("defaultSubnetId"));
    if vpc.is_some() && fields.contains_key("defaultAvailabilityZone") {
        field("defaultAvailabilityZone").refuse("give vpcId or defaultAvailabilityZone, not both");
    }
    let Some(subnet) = subnet else { return };
    let Some(vpc) = vpc else {
        return field("defaultSubnetId").refuse("defaultSubnetId needs vpcId");
    };
    match subnet.as_str() {
        Some(stackdrop_model::value::UNKNOWN) => {}
        Some(id) => {
            let question = Question::Subnet { region: region.to_owned(), id: id.to_owned() };
            let actual = builder.require(
                &field("defaultSubnetId"),
                question,
                &format!("there is no subnet {id} in {region}"),
            );
            let declared = builder.physical_id(vpc);
            if let Some(actual) = actual.filter(|actual| Some(actual) != declared.as_ref()) {
                field("defaultSubnetId")
                    .refuse(format!("the subnet is in {actual}, which is not the Stack's vpcId"));
            }
        }
        None => {
            builder.same_vpc.push((header.id.clone(), references(subnet).remove(0), vpc.clone()))
        }
    }
}
