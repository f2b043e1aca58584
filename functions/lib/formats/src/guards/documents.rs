//! What a policy's statements give, and to whom.

use serde_json::Value;
use stackdrop_model::StackName;
use stackdrop_model::arn::Arn;
use stackdrop_model::diff::matches;
use stackdrop_model::value::{UNKNOWN, text};

/// Each of these can be turned into any other permission.
const POWERFUL: [&str; 18] = [
    "iam:AddUserToGroup",
    "iam:AttachGroupPolicy",
    "iam:AttachRolePolicy",
    "iam:AttachUserPolicy",
    "iam:CreateAccessKey",
    "iam:CreateLoginProfile",
    "iam:CreatePolicyVersion",
    "iam:CreateRole",
    "iam:DeleteRolePermissionsBoundary",
    "iam:PutGroupPolicy",
    "iam:PutRolePermissionsBoundary",
    "iam:PutRolePolicy",
    "iam:PutUserPolicy",
    "iam:SetDefaultPolicyVersion",
    "iam:UpdateAssumeRolePolicy",
    "iam:UpdateLoginProfile",
    "iam:PassRole",
    "sts:AssumeRole",
];
/// A condition on one of these can hold a statement to one account.
const ACCOUNT_KEYS: [&str; 6] = [
    "aws:principalaccount",
    "aws:principalarn",
    "aws:sourceaccount",
    "aws:sourcearn",
    "aws:sourceowner",
    "kms:calleraccount",
];

fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// The statements that allow something.
pub fn grants(document: &str) -> Vec<Value> {
    let document: Value = serde_json::from_str(document).unwrap_or_default();
    list(&document["Statement"])
        .iter()
        .filter(|statement| !text(&statement["Effect"]).eq_ignore_ascii_case("deny"))
        .cloned()
        .collect()
}

/// An id, or an ARN's.
fn account_of(name: &str) -> &str {
    Arn::parse(name).map_or(name, |arn| arn.account)
}

fn is_held_to(statement: &Value, account: &str) -> bool {
    let operators = ["StringEquals", "StringLike", "ArnEquals", "ArnLike"].into_iter();
    let mut conditions =
        operators.filter_map(|operator| statement["Condition"][operator].as_object()).flatten();
    conditions.any(|(key, values)| {
        ACCOUNT_KEYS.contains(&key.to_lowercase().as_str())
            && list(values).iter().all(|value| account_of(&text(value)) == account)
    })
}

/// Those outside the account whom a statement of a trust or resource policy lets in.
pub fn outsiders(statement: &Value, account: &str) -> Vec<String> {
    let principal = &statement["Principal"];
    let named = |sort: &str| Vec::from_iter(list(&principal[sort]).iter().map(text));
    let accounts = named("AWS");
    let is_open = principal.is_string()
        || !statement["NotPrincipal"].is_null()
        || accounts.iter().any(|name| name == "*");
    let mut found =
        Vec::from_iter((is_open && !is_held_to(statement, account)).then(|| "everyone".to_owned()));
    let others = accounts
        .iter()
        .map(|name| account_of(name))
        .filter(|other| !["*", UNKNOWN, account].contains(other));
    found.extend(others.map(|other| format!("the account {other}")));
    found.extend(named("Federated").iter().map(|provider| format!("users of {provider}")));
    found.extend(named("CanonicalUser").iter().map(|user| format!("the S3 user {user}")));
    found
}

/// What a statement of a role's own policy gives that reaches past the stack.
pub fn power(statement: &Value, stack: &StackName) -> Option<String> {
    let allows = |action: &str| {
        list(&statement["Action"]).iter().any(|pattern| {
            matches(&text(pattern).to_lowercase().replace('?', "*"), &action.to_lowercase())
        })
    };
    if list(&statement["Action"]).iter().any(|action| action == "*" || action == "*:*")
        || !statement["NotAction"].is_null()
    {
        return Some("admin access".into());
    }
    if let Some(action) = POWERFUL.into_iter().find(|action| allows(action)) {
        return Some(format!("{action}, which can lead to admin access"));
    }
    // What comes before the first wildcard must already tell the secret from another stack's.
    let may_be_anothers = |resource: &Value| {
        let resource = text(resource);
        let name = resource
            .split_once(":secret:")
            .map(|(_, name)| name.split(['*', '?', '$']).next().unwrap_or_default().to_owned());
        match name {
            Some(name) => {
                !name.starts_with(&stack.secret(""))
                    && (name.starts_with("stackdrop/") || "stackdrop/".starts_with(&name))
            }
            None => {
                resource.contains('*')
                    && resource
                        .split(':')
                        .nth(2)
                        .is_none_or(|service| matches(service, "secretsmanager"))
            }
        }
    };
    let reaches = !statement["NotResource"].is_null()
        || list(&statement["Resource"]).iter().any(may_be_anothers);
    (allows("secretsmanager:GetSecretValue") && reaches).then(|| "other stacks' secrets".into())
}
