//! Policy documents, compared by meaning.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stackdrop_model::value::text;

/// A policy's JSON text, in one spelling of the many that AWS treats alike and may give back.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Document")]
pub struct Policy(String);

/// The name tells readers that the field holds JSON.
#[derive(Deserialize)]
struct Document(String);

impl From<Document> for Policy {
    fn from(document: Document) -> Self {
        document.0.into()
    }
}

impl Policy {
    /// IAM returns documents URL-encoded.
    pub fn from_iam(encoded: &str) -> Self {
        percent_decode_str(encoded).decode_utf8_lossy().into_owned().into()
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

impl From<String> for Policy {
    /// Text that is not JSON is kept as it is, for AWS to judge.
    fn from(written: String) -> Self {
        let Ok(mut document @ Value::Object(_)) = serde_json::from_str(&written) else {
            return Self(written);
        };
        // SQS, S3 and KMS add this to a policy that has no version.
        if let Some(parts) = document
            .as_object_mut()
            .filter(|parts| parts.get("Version").is_some_and(|version| version == "2008-10-17"))
        {
            parts.remove("Version");
        }
        if let Some(statements) = document.get_mut("Statement") {
            *statements = set(statements.take(), statement).into();
        }
        Self(document.to_string())
    }
}

fn set(value: Value, tidy: impl Fn(Value) -> Value) -> Vec<Value> {
    let items = if let Value::Array(items) = value { items } else { vec![value] };
    let mut items: Vec<_> = items.into_iter().map(tidy).collect();
    items.sort_by_cached_key(Value::to_string);
    items.dedup();
    items
}

/// Sorts a list of text in place. A list of one becomes its item.
fn texts(value: &mut Value, tidy: fn(&str) -> &str) {
    let mut items = set(value.take(), |item| tidy(&text(&item)).into());
    *value = if items.len() == 1 { items.remove(0) } else { items.into() };
}

fn members(value: &mut Value) -> impl Iterator<Item = &mut Value> {
    value.as_object_mut().into_iter().flat_map(|map| map.values_mut())
}

fn statement(mut statement: Value) -> Value {
    let Some(parts) = statement.as_object_mut() else { return statement };
    parts.retain(|name, value| name != "Sid" || value != "");
    for (name, value) in parts {
        match name.as_str() {
            "Action" | "NotAction" | "Resource" | "NotResource" => texts(value, |text| text),
            "Principal" | "NotPrincipal" if *value == "*" => *value = json!({"AWS": "*"}),
            "Principal" | "NotPrincipal" => {
                members(value).for_each(|principals| texts(principals, account_of_root))
            }
            "Condition" => {
                members(value).flat_map(members).for_each(|values| texts(values, |text| text))
            }
            _ => {}
        }
    }
    statement
}

/// AWS rewrites an account id as the ARN of its root.
fn account_of_root(principal: &str) -> &str {
    let account = principal
        .strip_prefix("arn:")
        .and_then(|arn| arn.strip_suffix(":root")?.split_once(":iam::"));
    account.map_or(principal, |(_, account)| account)
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

    use super::*;

    fn policy(principals: Value, actions: Value, secure: Value) -> String {
        let first = json!({"Effect": "Allow", "Principal": {"AWS": principals}, "Action": actions, "Condition": {"Bool": {"aws:SecureTransport": secure}}});
        json!({"Version": "2012-10-17", "Statement": [first, {"Sid": "", "Effect": "Deny", "Action": ["a:b"]}]}).to_string()
    }

    /// S9
    #[test]
    fn a_policy_that_aws_has_rewritten_is_the_same_policy() {
        let declared = Policy::from(policy(
            json!(["012345678901", "arn:aws:iam::1:role/a"]),
            json!(["s3:Get"]),
            json!(true),
        ));
        let rewritten = policy(
            json!(["arn:aws:iam::1:role/a", "arn:aws:iam::012345678901:root"]),
            json!("s3:Get"),
            json!(["true"]),
        );
        let mut reordered: Value = serde_json::from_str(&rewritten).unwrap();
        reordered["Statement"].as_array_mut().unwrap().reverse();
        assert_eq!(
            Policy::from_iam(
                &utf8_percent_encode(&reordered.to_string(), NON_ALPHANUMERIC).to_string()
            ),
            declared
        );

        let widened = policy(
            json!(["012345678901", "arn:aws:iam::1:role/a", "2"]),
            json!("s3:Get"),
            json!(true),
        );
        assert_ne!(Policy::from(widened), declared);
    }
}
