//! The access that a graph gives which a person must approve.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stackdrop_model::arn::Arn;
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
    let made = made_names(graph);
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
            if let Some(reason) =
                declared.pointer(pointer).and_then(|value| foreign(value, graph, &made))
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

/// The kind and name of whatever the stack makes. What is paused may never have been made.
fn made_names(graph: &Graph) -> BTreeSet<(&str, &str)> {
    graph
        .resources
        .values()
        .filter(|resource| !is_adopted(resource) && !resource.handling.paused)
        .filter_map(|resource| {
            Some((resource.kind.as_str(), resource.fields.get("name")?.as_str()?))
        })
        .collect()
}

/// The kind and name that one of IAM's ARNs gives.
fn iam_name(arn: &str) -> Option<(&str, &str)> {
    let (sort, path) = Arn::parse(arn)?.resource.split_once('/')?;
    let kind = match sort {
        "role" => "iam/Role",
        "policy" => "iam/Policy",
        "instance-profile" => "iam/InstanceProfile",
        _ => return None,
    };
    Some((kind, path.rsplit('/').next()?))
}

/// Names what a value stands for, unless the stack makes it or it is a harmless policy of AWS's.
fn foreign(value: &Value, graph: &Graph, made: &BTreeSet<(&str, &str)>) -> Option<String> {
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
    let is_made = iam_name(&name).is_some_and(|named| made.contains(&named));
    (!is_made).then(|| format!("{name}, which the stack did not make"))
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stackdrop_model::value::to_fields;

    use super::*;

    #[test]
    fn only_a_policy_that_the_stack_makes_excuses_its_arn() {
        let waits = |kind: &str, paused: bool| {
            let resource = |kind: &str, fields: Value| Resource {
                kind: kind.into(),
                fields: to_fields(fields),
                ..Resource::default()
            };
            let mut namesake = resource(kind, json!({"name": "ops"}));
            namesake.handling.paused = paused;
            let fields = json!({"policyArn": "arn:aws:iam::123456789012:policy/team/ops"});
            let mut graph = Graph::default();
            graph.resources.insert("namesake".into(), namesake);
            graph.resources.insert("attached".into(), resource("iam/RolePolicyAttachment", fields));
            !risks(&graph, &StackName::from("prod"), &Home::default()).is_empty()
        };
        assert!(!waits("iam/Policy", false));
        assert!(waits("iam/Policy", true));
        assert!(waits("iam/Role", false));
    }
}
