//! The access that a graph gives which a person must approve.

use std::collections::BTreeMap;

use serde_json::Value;
use stackdrop_model::names::fingerprint;
use stackdrop_model::value::{references, text, with_unknowns};
use stackdrop_model::{Claim, Graph, Resource, StackName, Verb};

use super::documents::{grants, outsiders, power};
use crate::lookup::Home;

/// The kind, the field, and what it does with the role that the field leads to.
const ROLE_FIELDS: [(&str, &str, &str); 15] = [
    ("iam/RolePolicy", "/role", "edits"),
    ("iam/RolePolicyAttachment", "/role", "edits"),
    ("iam/InstanceProfile", "/role", "passes"),
    ("ec2/Instance", "/iamInstanceProfile", "passes the role of"),
    ("ec2/Instance", "/launchTemplate/id", "passes any role of"),
    ("ec2/Instance", "/launchTemplate/name", "passes any role of"),
    ("ec2/LaunchTemplate", "/iamInstanceProfile/arn", "passes the role of"),
    ("ec2/LaunchTemplate", "/iamInstanceProfile/name", "passes the role of"),
    (GROUP, "/launchConfiguration", "passes any role of"),
    (GROUP, "/launchTemplate/id", "passes any role of"),
    (GROUP, "/launchTemplate/name", "passes any role of"),
    (
        GROUP,
        "/mixedInstancesPolicy/launchTemplate/launchTemplateSpecification/launchTemplateId",
        "passes any role of",
    ),
    (
        GROUP,
        "/mixedInstancesPolicy/launchTemplate/launchTemplateSpecification/launchTemplateName",
        "passes any role of",
    ),
    ("rds/Instance", "/monitoringRoleArn", "passes"),
    ("iam/RolePolicyAttachment", "/policyArn", "attaches"),
];
const GROUP: &str = "autoscaling/AutoscalingGroup";
/// The ends of the names of AWS's own policies that give admin access, or everyone's secrets.
const ADMIN_POLICIES: [&str; 5] = [
    "/PowerUserAccess",
    "/IAMFullAccess",
    "/SecretsManagerReadWrite",
    "/SystemAdministrator",
    "/AWSOrganizationsFullAccess",
];

fn is_adopted(resource: &Resource) -> bool {
    matches!(resource.handling.claim, Claim::Id(_) | Claim::Named)
}

/// Each reason, under a key that changes when what it is about does.
pub fn risks(graph: &Graph, stack: &StackName, home: &Home) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    let writes = |resource: &Resource| {
        [Verb::Create, Verb::Update, Verb::Delete]
            .iter()
            .any(|verb| resource.handling.allows(*verb))
    };
    for (id, resource) in graph.resources.iter().filter(|(_, resource)| writes(resource)) {
        let mut add = |about: &Value, reason: String| {
            found.insert(fingerprint(&(id, about, &reason), 16), format!("{id} {reason}"))
        };
        let (kind, fields) = (resource.kind.as_str(), Value::from(with_unknowns(&resource.fields)));
        for statement in ["policy", "assumeRolePolicy"]
            .iter()
            .filter_map(|name| fields[name].as_str())
            .flat_map(grants)
        {
            let verb = if kind == "iam/Role" { "trusts" } else { "gives access to" };
            outsiders(&statement, &home.account)
                .iter()
                .for_each(|who| drop(add(&statement, format!("{verb} {who}"))));
            if let Some(power) =
                power(&statement, stack).filter(|_| matches!(kind, "iam/Policy" | "iam/RolePolicy"))
            {
                add(&statement, format!("gives {power}"));
            }
        }
        if is_adopted(resource) && matches!(kind, "iam/Role" | "iam/Policy" | "iam/InstanceProfile")
        {
            add(&fields, "is taken over or edited, and the stack did not make it".into());
        }
        let declared = Value::from(resource.fields.clone());
        for (_, pointer, verb) in ROLE_FIELDS.iter().filter(|(own, ..)| *own == kind) {
            if let Some(reason) = declared.pointer(pointer).and_then(|value| foreign(value, graph))
            {
                add(
                    if *verb == "edits" { &fields } else { &Value::Null },
                    format!("{verb} {reason}"),
                );
            }
        }
        if let Some(reason) = exposure(kind, &fields) {
            add(&fields, reason.into());
        }
    }
    found
}

/// Names what a value stands for, unless the stack makes it or it is a harmless policy of AWS's.
fn foreign(value: &Value, graph: &Graph) -> Option<String> {
    let name = match references(value).pop() {
        Some(id) => {
            graph.resources.get(&id).filter(|target| is_adopted(target)).map(|_| id.to_string())?
        }
        None => value.as_str()?.to_owned(),
    };
    if name.contains(":iam::aws:policy/") {
        let is_admin = name.contains("/AdministratorAccess")
            || ADMIN_POLICIES.iter().any(|end| name.ends_with(end));
        return is_admin.then(|| format!("{name}, an admin policy"));
    }
    let is_made = |resource: &Resource| {
        resource.kind.starts_with("iam/")
            && !is_adopted(resource)
            && resource.fields.get("name").and_then(Value::as_str) == name.rsplit('/').next()
    };
    (!name.starts_with("arn:") || !graph.resources.values().any(is_made))
        .then(|| format!("{name}, which the stack did not make"))
}

fn exposure(kind: &str, fields: &Value) -> Option<&'static str> {
    match kind {
        "s3/BucketACL" => {
            let (canned, policy) = (text(&fields["acl"]), &fields["accessControlPolicy"]);
            let is_outsider = |grantee: &Value| match grantee["uri"].as_str() {
                Some(group) => !group.ends_with("/LogDelivery"),
                None => grantee["id"] != policy["owner"]["id"],
            };
            let grants = policy["grant"]
                .as_array()
                .is_some_and(|grants| grants.iter().any(|grant| is_outsider(&grant["grantee"])));
            (grants || canned.starts_with("public-") || canned == "authenticated-read")
                .then_some("opens its bucket to others")
        }
        "s3/BucketPublicAccessBlock" => {
            ["blockPublicAcls", "blockPublicPolicy", "ignorePublicAcls", "restrictPublicBuckets"]
                .iter()
                .any(|guard| fields[guard] != true)
                .then_some("lets its bucket be public")
        }
        _ => None,
    }
}
