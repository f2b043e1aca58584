//! What the names in a template stand for: parameters, locals, resources and their attributes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use stackdrop_model::functions::integer;
use stackdrop_model::names::fingerprint;
use stackdrop_model::value::{output, parsed};
use stackdrop_model::{Position, SecretRef};

use super::clusters::{CLUSTER, kubeconfig_secret};
use super::data::{is_unknown, secret, unknown};
use super::evaluator::{Evaluator, Outcome};
use super::facts::Question;
use super::hints::Hints;
use super::patterns::Patterns;
use crate::field::Field;
use crate::yaml::Node;

pub const MOST_RESOURCES: usize = 300;

/// Each type and its attributes, of which the first is its id.
pub const TYPES: [(&str, &[&str]); 6] = [
    ("ALIYUN::CS::ClusterNodePool", &["NodePoolId"]),
    (
        CLUSTER,
        &[
            "ClusterId",
            "TaskId",
            "WorkerRamRoleName",
            "Nodes",
            "DefaultUserKubeConfig",
            "PrivateUserKubConfig",
        ],
    ),
    ("ALIYUN::ECS::SecurityGroup", &["SecurityGroupId", "SecurityGroupName"]),
    ("ALIYUN::ECS::VPC", &["VpcId", "VpcName", "VRouterId", "RouteTableId"]),
    ("ALIYUN::ECS::VSwitch", &["VSwitchId", "VSwitchName", "CidrBlock"]),
    ("ALIYUN::ROS::Sleep", &[]),
];

/// How many of a declared resource there are.
#[derive(Clone, Copy, PartialEq)]
pub enum Copies {
    /// Its condition is false.
    Absent,
    One,
    Counted(usize),
    Untold,
}

impl Copies {
    pub fn ids(self, name: &str) -> Vec<String> {
        match self {
            Self::Absent => Vec::new(),
            Self::One | Self::Untold => vec![name.to_owned()],
            Self::Counted(count) => (0..count).map(|index| format!("{name}[{index}]")).collect(),
        }
    }
}

pub type Nodes<'a> = BTreeMap<&'a str, &'a Node>;

#[derive(Default)]
pub struct Names<'a> {
    pub region: Option<String>,
    pub patterns: Patterns,
    pub parameters: BTreeMap<String, Value>,
    pub hints: Hints,
    pub mappings: BTreeMap<&'a str, BTreeMap<&'a str, Nodes<'a>>>,
    pub conditions: Nodes<'a>,
    /// `None` for one that was refused.
    pub locals: BTreeMap<&'a str, Option<&'a Node>>,
    pub resources: BTreeMap<&'a str, Field<'a>>,
    pub types: BTreeMap<&'a str, Option<&'a str>>,
    pub copies: BTreeMap<String, Copies>,
    /// Each resource's id, and an attribute of it that is read.
    pub attributes_read: BTreeSet<(String, String)>,
}

impl Evaluator<'_, '_> {
    pub fn reference(&mut self, name: &str, at: Position) -> Outcome {
        if let Some(value) = self.names.parameters.get(name) {
            return Ok(value.clone());
        }
        if let Some(&local) = self.names.locals.get(name) {
            return self.within(format!("Locals.{name}"), |this| {
                local.map_or_else(unknown, |node| this.evaluate(node))
            });
        }
        let stack = self.facts.stack;
        Ok(match name {
            // Templates name clusters after the stack, and those take only these characters.
            "ALIYUN::StackName" => {
                stack.as_str().replace(|c: char| !c.is_alphanumeric(), "-").into()
            }
            "ALIYUN::StackId" => {
                let hash = fingerprint(stack, 32);
                [&hash[..8], &hash[8..12], &hash[12..16], &hash[16..20], &hash[20..]]
                    .join("-")
                    .into()
            }
            "ALIYUN::Region" => self.names.region.clone().map_or_else(unknown, Value::from),
            "ALIYUN::AccountId" | "ALIYUN::TenantId" => self
                .facts
                .ask(Question::Account, at)
                .map_or_else(unknown, |account| account.concat().into()),
            // Blank means the account's default group.
            "ALIYUN::NoValue" | "ALIYUN::ResourceGroupId" => Value::Null,
            "ALIYUN::Index" => match self
                .index
                .ok_or("ALIYUN::Index is only for the properties of a resource that has a Count")?
            {
                usize::MAX => unknown(),
                index => index.into(),
            },
            _ => self.attribute(name, None)?,
        })
    }

    pub fn zones(&mut self, region: &str, at: Position) -> Value {
        let region = Some(region.to_owned())
            .filter(|region| !region.is_empty())
            .or(self.names.region.clone());
        region.and_then(|region| self.facts.zones(&region, at)).map_or_else(unknown, Value::from)
    }

    pub fn copies(&mut self, name: &str) -> Result<Copies, String> {
        if let Some(copies) = self.names.copies.get(name) {
            return Ok(*copies);
        }
        let names = &self.names;
        let known = names
            .resources
            .keys()
            .chain(names.locals.keys())
            .copied()
            .chain(names.parameters.keys().map(String::as_str));
        let declared = names
            .resources
            .get(name)
            .cloned()
            .ok_or_else(|| names.hints.no_such("parameter or resource", name, known))?;
        let [condition, count] = ["Condition", "Count"].map(|key| declared.get(key));
        let index = self.index.take();
        let copies = self.within(format!("Resources.{name}"), |this| {
            if condition.node().and_then(|node| this.truth(node)) == Some(false) {
                return Copies::Absent;
            }
            let Some(value) = count.node().map(|node| this.evaluate(node)).filter(|value| !value.is_null()) else { return Copies::One };
            let number = integer(&value).and_then(|number| usize::try_from(number).ok()).filter(|number| *number <= MOST_RESOURCES);
            if number.is_none() && !is_unknown(&value) {
                count.refuse(format!("expected a whole number from 0 to {MOST_RESOURCES}, known before anything is made"));
            }
            number.map_or(Copies::Untold, Copies::Counted)
        });
        self.index = index;
        self.names.copies.insert(name.into(), copies.clone()?);
        copies
    }

    /// The ids that `A` or `A[1]` stands for.
    pub fn targets<'n>(&mut self, name: &'n str) -> Result<(&'n str, Copies, Vec<String>), String> {
        let Some((whole, rest)) =
            name.split_once('[').filter(|_| !self.names.resources.contains_key(name))
        else {
            let copies = self.copies(name)?;
            return Ok((name, copies, copies.ids(name)));
        };
        let index = rest.strip_suffix(']').and_then(|digits| {
            digits.parse::<usize>().ok().filter(|index| index.to_string() == digits)
        });
        match self.copies(whole)? {
            copies @ (Copies::Absent | Copies::Untold) => Ok((whole, copies, copies.ids(whole))),
            Copies::Counted(count) if index.is_some_and(|index| index < count) => {
                Ok((whole, Copies::One, vec![name.to_owned()]))
            }
            _ => Err(format!(
                "{whole} has no copy {name}; copies need a Count, and are numbered from 0"
            )),
        }
    }

    /// Without `attribute`, the resource's id.
    pub fn attribute(&mut self, resource: &str, attribute: Option<&str>) -> Outcome {
        let (declared, copies, ids) = self.targets(resource)?;
        let kind = self.names.types[declared];
        let Some((kind, attributes)) = TYPES.into_iter().find(|(known, _)| Some(*known) == kind)
        else {
            return Ok(unknown());
        };
        if let Some(attribute) = attribute.filter(|attribute| !attributes.contains(attribute)) {
            return Err(format!(
                "stackdrop has no attribute {attribute} for {kind}; it has [{}]",
                attributes.join(", ")
            ));
        }
        let mut values = Vec::new();
        for id in ids {
            values.push(
                match attribute.filter(|attribute| attributes.first() != Some(attribute)) {
                    None => output(&id, "id"),
                    Some("Nodes") => parsed(output(&id, "Nodes")),
                    Some(name @ ("DefaultUserKubeConfig" | "PrivateUserKubConfig")) => {
                        let name =
                            kubeconfig_secret(self.facts.stack, &id, name.starts_with("Private"));
                        secret(&SecretRef::Stored { name, version: None })
                    }
                    Some(name) => output(&id, name),
                },
            );
            self.names
                .attributes_read
                .extend(attribute.map(|attribute| (id, attribute.to_owned())));
        }
        Ok(match copies {
            Copies::Untold => unknown(),
            Copies::Counted(_) => values.into(),
            Copies::Absent | Copies::One => values.pop().unwrap_or_default(),
        })
    }
}
