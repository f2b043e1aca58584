//! What no file may do, whatever its format. What waits for approval is judged from the plan.

mod teams;

use serde_json::Value;
use stackdrop_model::{Blueprint, Claim, Resource};

pub use self::teams::Confined;
use crate::field::Report;
use crate::lookup::Home;

/// Starts the name of everything that the installation is made of.
const RESERVED: &str = "stackdrop";

pub fn apply(blueprint: &mut Blueprint, home: &Home, report: &Report) {
    let mut errors = Vec::new();
    for (id, resource) in &mut blueprint.graph.resources {
        if resource.handling.is_read_only() {
            continue;
        }
        if let Some(name) = reserved_name(resource, home)
            .map(str::to_owned)
            .or_else(|| own_dead_letter_queue(resource))
        {
            errors.push((id.clone(), "", format!("{name} is stackdrop's own, or has a name that is kept for it; choose one that does not start with `{RESERVED}-`")));
        }
        if resource.kind == "iam/Role"
            && let Err(problem) = bound(resource, home)
        {
            errors.push((id.clone(), "permissionsBoundary", problem));
        }
    }
    errors.iter().for_each(|(id, field, problem)| report.add(blueprint.blame(id, field, problem)));
    blueprint.account.clone_from(&home.account);
}

fn reserved_name<'a>(resource: &'a Resource, home: &Home) -> Option<&'a str> {
    let fields: &[&str] = match resource.kind.as_str() {
        "iam/Role" | "iam/Policy" | "sqs/Queue" | "dynamodb/Table" => &["name"],
        "iam/InstanceProfile" | "iam/RolePolicy" => &["role"],
        "iam/RolePolicyAttachment" => &["role", "policyArn"],
        kind if kind.starts_with("s3/Bucket") => &["bucket"],
        _ => return None,
    };
    let external = if let Claim::Id(external) = &resource.handling.claim {
        Some(external.as_str())
    } else {
        None
    };
    let is_reserved = |name: &&str| {
        // A queue's URL and an ARN end in the name, and IAM's names have no case.
        let name = name.rsplit('/').next().unwrap_or_default().to_lowercase();
        match resource.kind.split('/').next() {
            Some("s3") => {
                name == home.bucket
                    || ["code", "bootstrap"]
                        .iter()
                        .any(|own| name.starts_with(&format!("{RESERVED}-{own}-")))
            }
            Some("dynamodb") => name == RESERVED,
            _ => name.starts_with(&format!("{RESERVED}-")),
        }
    };
    fields
        .iter()
        .filter_map(|field| resource.fields.get(*field)?.as_str())
        .chain(external)
        .find(is_reserved)
}

/// SQS would move any message there, and ours are for stackdrop's own messages alone.
fn own_dead_letter_queue(resource: &Resource) -> Option<String> {
    let policy: Value = resource.fields.get("redrivePolicy")?.as_str()?.parse().ok()?;
    let names = policy.as_object()?.values().filter_map(|arn| arn.as_str()?.rsplit(':').next());
    names.map(str::to_owned).find(|name| name.starts_with(&format!("{RESERVED}-")))
}

/// A role that is adopted keeps the boundary that it has, unless its file names one.
fn bound(role: &mut Resource, home: &Home) -> Result<(), String> {
    match role.fields.get("permissionsBoundary").filter(|named| !named.is_null()) {
        Some(named) if home.boundaries.iter().all(|allowed| named != allowed) => Err(format!(
            "its permissionsBoundary, {}, is not one that this installation allows. Add the ARN to the install parameter AllowedBoundaries, or remove the field",
            named.as_str().unwrap_or("a policy of this file")
        )),
        None if matches!(role.handling.claim, Claim::Own | Claim::Free(_)) => {
            role.fields
                .insert("permissionsBoundary".into(), home.boundaries.first().cloned().into());
            Ok(())
        }
        _ => Ok(()),
    }
}
