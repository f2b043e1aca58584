//! What a policy's statements give, and to whom. Whatever is in doubt counts as given.

use serde_json::Value;

use crate::StackName;
use crate::arn::Arn;
use crate::value::{UNKNOWN, items, text};

/// A condition on one of these can tie a statement to an account.
const ACCOUNT_KEYS: [&str; 6] = [
    "aws:principalaccount",
    "aws:principalarn",
    "aws:sourceaccount",
    "aws:sourcearn",
    "aws:sourceowner",
    "kms:calleraccount",
];
/// The starts of IAM's actions that give nobody anything. A service-linked role's policy is AWS's.
const HARMLESS_IN_IAM: [&str; 5] =
    ["get", "list", "generate", "simulate", "createservicelinkedrole"];
/// The starts of Secrets Manager's actions that neither give a value nor lead to one.
const HARMLESS_TO_SECRETS: [&str; 5] =
    ["describe", "list", "getrandompassword", "getresourcepolicy", "validate"];

/// One statement of a policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement(pub Value);

pub fn statements(document: &str) -> Result<Vec<Statement>, String> {
    let document: Value = serde_json::from_str(document)
        .map_err(|error| format!("its policy cannot be judged, since it is not JSON: {error}"))?;
    let statements = items(&document["Statement"]);
    if !document.is_object() || !statements.iter().all(Value::is_object) {
        return Err("its policy cannot be judged; give an object with a list of statements".into());
    }
    Ok(statements.iter().cloned().map(Statement).collect())
}

/// What a role's own policy gives that reaches past the stack.
pub fn powers(document: &str, stack: &StackName) -> Result<Vec<String>, String> {
    Ok(statements(document)?.iter().filter_map(|statement| statement.power(stack)).collect())
}

/// Whether nobody in the account could change a resource policy again. `control` is the action
/// that does so, and `must_allow` says that IAM's own policies count only if this one lets them.
pub fn locks_out(statements: &[Statement], control: &str, must_allow: bool, account: &str) -> bool {
    let mut about_control = statements.iter().filter(|statement| statement.covers(control));
    let is_denied = about_control.clone().any(|statement| {
        let is_for_all_of_us = statement.is_for_everyone()
            || statement.principals("AWS").iter().any(|name| name == account);
        // A bucket's policy is the bucket's own, and not any of its objects'.
        let is_of_objects = |name: &String| name.contains(":s3:::") && name.contains('/');
        let resources = statement.texts("Resource");
        let spares_it = !resources.is_empty() && resources.iter().all(is_of_objects);
        !statement.allows() && is_for_all_of_us && !spares_it && statement.0["Condition"].is_null()
    });
    let is_allowed = about_control.any(|statement| {
        let is_ours = |name: &String| is_own(account_of(name), account);
        statement.allows()
            && (statement.is_for_everyone() || statement.principals("AWS").iter().any(is_ours))
    });
    is_denied || (must_allow && !is_allowed)
}

/// An id, or an ARN's.
fn account_of(name: &str) -> &str {
    Arn::parse(name).map_or(name, |arn| arn.account)
}

/// A value that is not known yet is one of the stack's own resources.
fn is_own(other: &str, account: &str) -> bool {
    other == account || other == UNKNOWN
}

/// IAM's `?` is taken for `*`, which can only match more.
fn matches(pattern: &str, name: &str) -> bool {
    crate::diff::matches(&pattern.to_lowercase().replace('?', "*"), &name.to_lowercase())
}

/// What a pattern says before its first wildcard or variable.
fn fixed_start(pattern: &str) -> &str {
    pattern.split(['*', '?', '$']).next().unwrap_or_default()
}

impl Statement {
    pub fn allows(&self) -> bool {
        !text(&self.0["Effect"]).eq_ignore_ascii_case("deny")
    }

    fn texts(&self, part: &str) -> Vec<String> {
        items(&self.0[part]).iter().map(text).collect()
    }

    fn principals(&self, sort: &str) -> Vec<String> {
        items(&self.0["Principal"][sort]).iter().map(text).collect()
    }

    fn covers(&self, action: &str) -> bool {
        let any_matches = |part| self.texts(part).iter().any(|pattern| matches(pattern, action));
        any_matches("Action") || (!self.0["NotAction"].is_null() && !any_matches("NotAction"))
    }

    fn is_for_everyone(&self) -> bool {
        self.0["Principal"].is_string()
            || !self.0["NotPrincipal"].is_null()
            || self.principals("AWS").iter().any(|name| name == "*")
    }

    /// Each condition on an account: its operator, and the accounts that it names.
    fn account_conditions(&self) -> Vec<(&str, Vec<String>)> {
        let mut found = Vec::new();
        for (operator, tests) in self.0["Condition"].as_object().into_iter().flatten() {
            for (key, values) in tests.as_object().into_iter().flatten() {
                if ACCOUNT_KEYS.contains(&key.to_lowercase().as_str()) {
                    let account = |value| account_of(&text(value)).to_owned();
                    found.push((operator.as_str(), items(values).iter().map(account).collect()));
                }
            }
        }
        found
    }

    fn is_held_to(&self, account: &str) -> bool {
        self.account_conditions().iter().any(|(operator, named)| {
            ["StringEquals", "StringLike", "ArnEquals", "ArnLike"].contains(operator)
                && !named.is_empty()
                && named.iter().all(|other| is_own(other, account))
        })
    }

    /// The other accounts for which a service may act under this statement.
    fn served_accounts(&self, account: &str) -> Vec<String> {
        let mut found = Vec::new();
        if self.0["Condition"].to_string().to_lowercase().contains("aws:sourceorg") {
            found.push("a service that acts for a whole organisation".to_owned());
        }
        for (operator, named) in self.account_conditions() {
            if operator.contains("Not") {
                found.push("a service that acts for other accounts".to_owned());
                continue;
            }
            // A bucket's ARN has no account, and `*` says no more than having no condition.
            let is_another =
                |other: &&String| !is_own(other, account) && !["", "*"].contains(&other.as_str());
            let others = named.iter().filter(is_another);
            found
                .extend(others.map(|other| format!("a service that acts for the account {other}")));
        }
        found
    }

    /// Those outside the account whom a statement of a trust or resource policy lets in.
    pub fn outsiders(&self, account: &str) -> Vec<String> {
        let mut found = Vec::new();
        if !self.allows() {
            return found;
        }
        let is_held = self.is_held_to(account);
        if self.is_for_everyone() && !is_held {
            found.push("everyone".to_owned());
        }
        if !self.principals("Service").is_empty() && !is_held {
            found.extend(self.served_accounts(account));
        }
        for name in self.principals("AWS") {
            if name != "*" && !is_own(account_of(&name), account) {
                found.push(format!("the account {}", account_of(&name)));
            }
        }
        found.extend(self.principals("Federated").iter().map(|name| format!("users of {name}")));
        found.extend(self.principals("CanonicalUser").iter().map(|id| format!("the S3 user {id}")));
        found
    }

    /// The statement, for those of its principals that are not outsiders. `None` if none is left.
    pub fn without_outsiders(&self, account: &str) -> Option<Self> {
        if self.outsiders(account).is_empty() {
            return Some(self.clone());
        }
        let mut own = self.principals("AWS");
        own.retain(|name| is_own(account_of(name), account));
        let mut narrowed = self.0.clone();
        narrowed["Principal"] = serde_json::json!({"AWS": own});
        (!own.is_empty()).then_some(Self(narrowed))
    }

    /// The first of its actions that may be one of a service's, other than the harmless ones.
    fn action_in(&self, service: &str, harmless: &[&str]) -> Option<String> {
        self.texts("Action").into_iter().find(|pattern| {
            let Some((of, action)) = pattern.split_once(':') else {
                // With no colon, only a wildcard can stand for one.
                return format!("{service}:").starts_with(&fixed_start(pattern).to_lowercase());
            };
            let start = fixed_start(action).to_lowercase();
            matches(of, service) && !harmless.iter().any(|verb| start.starts_with(verb))
        })
    }

    /// What a statement of a role's own policy gives that reaches past the stack.
    pub fn power(&self, stack: &StackName) -> Option<String> {
        if !self.allows() {
            return None;
        }
        let is_everything = |action: &String| action == "*" || action == "*:*";
        if self.texts("Action").iter().any(is_everything) || !self.0["NotAction"].is_null() {
            return Some("admin access".into());
        }
        let assumes = self.covers("sts:AssumeRole").then(|| "sts:AssumeRole".to_owned());
        if let Some(action) = self.action_in("iam", &HARMLESS_IN_IAM).or(assumes) {
            return Some(format!("{action}, which can lead to admin access"));
        }
        let reaches = !self.0["NotResource"].is_null()
            || self.texts("Resource").iter().any(|name| may_be_anothers_secret(name, stack));
        let action = self.action_in("secretsmanager", &HARMLESS_TO_SECRETS);
        action.filter(|_| reaches).map(|action| format!("other stacks' secrets, by {action}"))
    }
}

fn may_be_anothers_secret(resource: &str, stack: &StackName) -> bool {
    if let Some((_, name)) = resource.split_once(":secret:") {
        // What comes before the first wildcard must already tell the secret from another stack's.
        let start = fixed_start(name);
        return !start.starts_with(&stack.secret(""))
            && (start.starts_with("stackdrop/") || "stackdrop/".starts_with(start));
    }
    let is_its_service = |service: &str| "secretsmanager".starts_with(fixed_start(service));
    fixed_start(resource) != resource && resource.split(':').nth(2).is_none_or(is_its_service)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const OURS: &str = "123456789012";

    fn power(action: &str, resource: &str) -> Option<String> {
        Statement(json!({"Effect": "Allow", "Action": action, "Resource": resource}))
            .power(&"prod".into())
    }

    #[test]
    fn any_pattern_that_could_write_iam_is_a_power() {
        for action in
            ["iam:CreateUser", "IAM:tag*", "iam:*Role", "iam:G*", "i?m:Put*", "ia*", "*:Delete*"]
        {
            assert!(power(action, "*").is_some(), "{action}");
        }
        for action in ["iam:Get*", "iam:ListRoles", "iam:CreateServiceLinkedRole", "s3:*", "ec2*"] {
            assert_eq!(power(action, "*"), None, "{action}");
        }
    }

    #[test]
    fn a_secret_is_anothers_unless_its_fixed_start_says_otherwise() {
        let secret = |name| format!("arn:aws:secretsmanager:*:*:secret:{name}");
        let others = ["stackdrop/prod*", "stack*", "${aws:username}", "stackdrop/pro?/key"];
        for resource in others.map(secret).into_iter().chain(["arn:aws:secrets*".into()]) {
            assert!(power("secretsmanager:PutResourcePolicy", &resource).is_some(), "{resource}");
        }
        for resource in ["stackdrop/prod/*", "app/*"].map(secret) {
            assert_eq!(power("secretsmanager:*", &resource), None, "{resource}");
        }
        assert_eq!(power("secretsmanager:ListSecrets", "*"), None);
    }

    #[test]
    fn a_service_is_an_outsider_only_if_it_acts_for_one() {
        let is_outsider = |condition| {
            let principal = json!({"Service": "sns.amazonaws.com"});
            !Statement(json!({"Principal": principal, "Condition": condition}))
                .outsiders(OURS)
                .is_empty()
        };
        assert!(is_outsider(json!({"ArnLike": {"aws:SourceArn": "arn:aws:sns:*:999999999999:*"}})));
        assert!(is_outsider(json!({"StringNotEquals": {"aws:SourceAccount": OURS}})));
        assert!(is_outsider(json!({"StringEquals": {"aws:SourceOrgID": "o-1"}})));
        assert!(!is_outsider(json!({"StringEquals": {"aws:SourceAccount": OURS}})));
        assert!(!is_outsider(json!({"ArnLike": {"aws:SourceArn": "arn:aws:s3:::logs"}})));
        assert!(!is_outsider(Value::Null));
    }

    #[test]
    fn only_a_denial_on_the_bucket_itself_locks_everyone_out() {
        let locks = |principal: &str, resource: &str| {
            let denial = json!({"Effect": "Deny", "Action": "s3:*", "Principal": {"AWS": principal}, "Resource": resource});
            locks_out(&[Statement(denial)], "s3:PutBucketPolicy", false, OURS)
        };
        assert!(locks("*", "arn:aws:s3:::files") && locks(OURS, "arn:aws:s3:::files"));
        assert!(
            !locks("*", "arn:aws:s3:::files/frozen/*")
                && !locks("999999999999", "arn:aws:s3:::files")
        );
    }

    #[test]
    fn a_policy_that_cannot_be_read_is_not_taken_for_an_empty_one() {
        for document in [r#"{"Statement": [{"Sid": "\ud800"}]}"#, r#"{"Statement": [[]]}"#, "[]"] {
            assert!(statements(document).is_err(), "{document}");
        }
    }
}
