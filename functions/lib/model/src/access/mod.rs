//! The guards: the access that a plan gives which a person must approve.
//!
//! Both the revision in force and the plan are judged, resource by resource. What only the plan
//! gives waits. So no approval is stored, and none can be forged or moved.

mod grants;
mod outcome;

use std::collections::{BTreeMap, BTreeSet};

use self::grants::Judge;
use self::outcome::Outcome;
use crate::plan::Deployment;
use crate::planner::Planner;
use crate::schema::Paths;
use crate::value::all_at;
use crate::{Diagnostic, Fields, StackName};

/// A way in which a kind's fields give access. Each text is a field's path.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    /// It carries permissions, so it may not be taken over unasked.
    Identity,
    /// A policy that says who may become it.
    Trusts(&'static str),
    /// A policy that says who may use it, or its parent.
    Admits {
        field: &'static str,
        /// The action that changes the policy.
        control: &'static str,
        /// Nobody has that action unless the policy gives it.
        must_allow: bool,
    },
    /// A policy that says what it, or its parent, may do.
    Permits(&'static str),
    /// Names a resource of this kind, whose policy its parent gets.
    Attaches { field: &'static str, kind: &'static str },
    /// Names an identity whose permissions it changes.
    Edits(&'static str),
    /// Names a role that it runs with, or something that holds one.
    Passes(&'static str),
    /// Names data that it starts with a copy of.
    Copies(&'static str),
    /// Address ranges that it lets into its parent, and the field with the highest port.
    LetsIn { ranges: Paths, port: &'static str },
    /// Its earlier versions can still be launched, with whatever role they passed.
    KeepsVersions,
    /// While the flag is set, whatever its firewall groups let in can reach it from the internet.
    Public { flag: &'static str, groups: &'static str },
    /// Says what else in its fields opens it, or its parent, to outsiders.
    Exposes(fn(&Fields) -> Option<&'static str>),
}

/// The cloud's own policies, by ARN, as they were read. One that is not here cannot be judged.
pub type ManagedPolicies = BTreeMap<String, String>;

/// The kind and ARN of each of the cloud's own policies that a deployment leaves attached.
pub fn managed_policies(
    planner: &Planner,
    planned: &Deployment,
) -> BTreeSet<(&'static str, String)> {
    let mut found = BTreeSet::new();
    let outcome = Outcome::new(planner, planned);
    for resource in outcome
        .resources
        .values()
        .map(AsRef::as_ref)
        .chain(outcome.left_inside.iter().map(|(_, child)| child))
    {
        let rules = planner.catalog.get(&resource.kind).map_or(&[][..], |schema| schema.access);
        for rule in rules {
            if let Access::Attaches { field, kind } = rule {
                let arns =
                    all_at(&resource.fields, field).into_iter().filter_map(|arn| arn.as_str());
                found.extend(arns.filter(|arn| is_managed(arn)).map(|arn| (*kind, arn.to_owned())));
            }
        }
    }
    found
}

/// The text of the policy that a resource of an attachable kind holds.
pub fn document_in(schema: &crate::Schema, fields: &Fields) -> Option<String> {
    schema.access.iter().find_map(|rule| match rule {
        Access::Permits(field) => Some(fields.get(*field)?.as_str()?.to_owned()),
        _ => None,
    })
}

fn is_managed(arn: &str) -> bool {
    crate::arn::Arn::parse(arn).is_some_and(|arn| arn.account == "aws")
}

/// Why `planned` must wait: each grant that it has and the revision in force lacks.
pub fn new_grants(
    planner: &Planner,
    stack: &StackName,
    planned: &mut Deployment,
    policies: &ManagedPolicies,
) -> Result<Vec<String>, Vec<Diagnostic>> {
    let in_force = Judge::new(planner, stack, planner.current, policies);
    planned.passed_roles.extend(in_force.versions_that_pass_roles());
    let (grants, errors) = Judge::new(planner, stack, planned, policies).grants();
    if !errors.is_empty() {
        return Err(errors);
    }
    if grants.is_empty() {
        return Ok(Vec::new());
    }
    let (approved, _) = in_force.grants();
    let new = grants.into_iter().filter(|(grant, _)| !approved.contains_key(grant));
    Ok(BTreeSet::from_iter(new.map(|(_, reason)| reason)).into_iter().collect())
}
