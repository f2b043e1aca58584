//! The install parameter `Teams`: which role and provider configs each key prefix has.

use std::collections::BTreeMap;

use serde::Deserialize;
use stackdrop_model::StackName;
use stackdrop_model::arn::Arn;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Team {
    /// For the step function.
    pub role: String,
    /// For plans and checks, which change nothing.
    pub read_role: String,
    /// The boundary of the roles that its stacks make. It must be in the account that they are in.
    pub boundary: Option<String>,
    #[serde(default)]
    pub provider_configs: Vec<String>,
}

/// With none, every stack uses the installation's own roles.
#[derive(Clone, Debug, Default)]
pub struct Teams(pub BTreeMap<String, Team>);

fn account_of(role: &str) -> Option<&str> {
    match Arn::parse(role)? {
        Arn { service: "iam", region: "", account, resource }
            if resource.starts_with("role/") && !resource.contains([',', '*']) =>
        {
            Some(account)
        }
        _ => None,
    }
}

impl Team {
    pub fn account(&self) -> &str {
        account_of(&self.role).unwrap_or_default()
    }
}

impl Teams {
    pub fn parse(text: &str, account: &str) -> Result<Self, String> {
        let teams: BTreeMap<String, Team> =
            serde_json::from_str(text).map_err(|error| format!("Teams is not valid: {error}"))?;
        for (name, team) in &teams {
            let problem = if name.is_empty()
                || name.len() > 40
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            {
                "a team's name takes up to 40 letters, digits, - and _"
            } else if account_of(&team.role).is_none()
                || account_of(&team.role) != account_of(&team.read_role)
            {
                "role and readRole must be the ARNs of roles in one account"
            } else if team.account() != account && team.boundary.is_none() {
                "a team in another account needs `boundary`, the ARN of a policy there"
            } else {
                continue;
            };
            return Err(format!("Teams.{name}: {problem}"));
        }
        Ok(Self(teams))
    }

    /// The team whose prefix a stack is under.
    pub fn of<'a>(&self, stack: &'a StackName) -> Option<&'a str> {
        stack
            .as_str()
            .split_once('/')
            .map(|(team, _)| team)
            .filter(|team| self.0.contains_key(*team))
    }
}
