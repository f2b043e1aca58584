//! The emulators do not check what a role may do, so these hold the template's policies to the calls.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::*;
use crate::installing::template;

static TEMPLATE: LazyLock<Value> = LazyLock::new(template);

/// IAM's name for a call, where that is not the gateway's.
const RENAMED: [(&str, &str); 18] = [
    ("HeadBucket", "ListBucket"),
    ("HeadObject", "GetObject"),
    ("GetBucketVersions", "ListBucketVersions"),
    ("GetBucketPrefix", "ListBucketVersions"),
    ("GetBucketEncryption", "GetEncryptionConfiguration"),
    ("PutBucketEncryption", "PutEncryptionConfiguration"),
    ("DeleteBucketEncryption", "PutEncryptionConfiguration"),
    ("DeleteBucketTagging", "PutBucketTagging"),
    ("GetBucketObject-lock", "GetBucketObjectLockConfiguration"),
    ("DeleteBucketOwnershipControls", "PutBucketOwnershipControls"),
    ("SendMessageBatch", "SendMessage"),
    ("TransactWriteItems", "PutItem"),
    ("GetObjectLockConfiguration", "GetBucketObjectLockConfiguration"),
    ("GetPublicAccessBlock", "GetBucketPublicAccessBlock"),
    ("PutPublicAccessBlock", "PutBucketPublicAccessBlock"),
    ("ListObjectVersions", "ListBucketVersions"),
    ("DeleteObject", "DeleteObject"),
    ("DeleteBucket", "DeleteBucket"),
];
/// Nothing calls these. AWS asks for them when it acts for one of our calls.
const IMPLIED: [&str; 15] = [
    "cognito-idp:DescribeUserPoolClient",
    "ec2:DescribeAccountAttributes",
    "ec2:GetSecurityGroupsForVpc",
    "iam:PassRole",
    "kms:CreateGrant",
    "kms:Decrypt",
    "kms:GenerateDataKey",
    "kms:GenerateDataKeyWithoutPlaintext",
    "kms:ReEncryptFrom",
    "kms:ReEncryptTo",
    "rds:CreateDBSnapshot",
    "s3:DeleteObjectVersion",
    "s3:PutBucketObjectLockConfiguration",
    "s3:TagResource",
    "sts:AssumeRole",
];
const CHANGING: [&str; 3] = ["ChangeAccessPolicy", "ChangeComputePolicy", "ChangeDataPolicy"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn statements(name: &str) -> &'static [Value] {
    TEMPLATE["Resources"][name]["Properties"]["PolicyDocument"]["Statement"].items()
}

fn actions(statements: &[Value]) -> BTreeSet<String> {
    let unconditional = statements
        .iter()
        .map(|statement| statement.get("Fn::If").map_or(statement, |choice| &choice[1]));
    unconditional
        .flat_map(|statement| list(&statement["Action"]))
        .map(|action| action.text().to_owned())
        .collect()
}

fn policies_of(handler: &str) -> &'static [Value] {
    let mut resources = TEMPLATE["Resources"].as_object().unwrap().values();
    resources.find(|resource| resource["Properties"]["Handler"] == handler).unwrap()["Properties"]["Policies"].items()
}

/// Every call that a function has made on this cloud so far is one that its own role allows.
#[track_caller]
pub fn assert_calls_are_allowed(cloud: &Cloud) {
    let calls = cloud.gateway("calls", json!({}));
    let made = calls.items().iter().filter(|call| {
        call["caller"] != "" && !["cs", "vpc", "ecs"].contains(&call["service"].text())
    });
    let made = BTreeSet::from_iter(
        made.map(|call| ["caller", "service", "action"].map(|part| call[part].text())),
    );
    assert!(made.iter().any(|[caller, ..]| *caller == "step"));
    let refused = made.iter().filter(|[caller, service, action]| {
        let action =
            RENAMED.iter().find(|(call, _)| call == action).map_or(*action, |(_, name)| name);
        let allows = |policy: &'static Value| {
            actions(policy["Ref"].as_str().map_or(policy["Statement"].items(), statements))
                .contains(&format!("{service}:{action}"))
        };
        !policies_of(caller).iter().any(allows)
    });
    assert_eq!(Vec::from_iter(refused), Vec::<&[&str; 3]>::new());
}

fn source_under(folder: &Path) -> String {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            if path.is_dir() { source_under(&path) } else { std::fs::read_to_string(path).unwrap() }
        })
        .collect()
}

#[test]
fn the_policies_allow_no_action_that_the_kinds_do_not_call() {
    let source = source_under(Path::new("functions/lib/aws/src"));
    let words = BTreeSet::from_iter(
        source
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| *word == word.to_lowercase())
            .map(|word| word.replace('_', "")),
    );
    let is_called = |action: &str| {
        let name = action.split_once(':').unwrap().1;
        let calls = RENAMED
            .iter()
            .filter(|(_, renamed)| *renamed == name)
            .map(|(call, _)| *call)
            .chain([name]);
        IMPLIED.contains(&action)
            || calls.into_iter().any(|call| words.contains(&call.to_lowercase()))
    };
    for policy in CHANGING.iter().chain(&["ReadCloudPolicy"]) {
        assert_eq!(
            Vec::from_iter(
                actions(statements(policy)).into_iter().filter(|action| !is_called(action))
            ),
            Vec::<String>::new()
        );
        assert!(
            json!(statements(policy)).to_string().len() < 6000,
            "IAM takes 6,144 characters in {policy}"
        );
    }
}

#[test]
fn only_the_step_function_changes_the_cloud_and_it_cannot_change_stackdrop() {
    for handler in ["intake", "rollback", "drift", "sweep"] {
        assert!(
            policies_of(handler)
                .iter()
                .all(|policy| CHANGING.iter().all(|changing| policy["Ref"] != *changing))
        );
    }
    let is_read = |action: &String| {
        action == "sts:AssumeRole"
            || [":Describe", ":Get", ":List"].iter().any(|verb| action.contains(verb))
    };
    assert!(actions(statements("ReadCloudPolicy")).iter().all(is_read));

    let granting = |action: &str| {
        let found = CHANGING
            .iter()
            .flat_map(|policy| statements(policy))
            .filter(|statement| list(&statement["Action"]).contains(&action.into()));
        Value::from_iter(found.cloned())
    };
    assert_eq!(granting("iam:DeleteRolePermissionsBoundary"), json!([]));
    for action in ["iam:CreateRole", "iam:PutRolePermissionsBoundary"] {
        assert_contains(
            &granting(action).only()["Condition"]["StringEquals"]["iam:PermissionsBoundary"],
            "${BoundaryPolicy},${AllowedBoundaries}",
        );
    }
    let own = [
        ("iam:PutRolePolicy", "role/stackdrop-*"),
        ("iam:PassRole", "role/stackdrop-*"),
        ("iam:CreatePolicyVersion", "policy/stackdrop-*"),
        ("s3:PutBucketPolicy", ":::${BucketName}"),
        ("dynamodb:DeleteTable", "table/stackdrop"),
        ("sqs:SetQueueAttributes", "}:stackdrop-*"),
    ];
    let denied = &statements("BoundaryPolicy")[1];
    assert_eq!((&denied["Effect"], &denied["Action"]), (&json!("Deny"), &json!("*")));
    assert_contains(&denied["Resource"], "function:stackdrop-*");
    for (action, resource) in own {
        assert_contains(&granting(action).only()["NotResource"], resource);
        assert_contains(&denied["Resource"], resource);
    }
    assert_contains(&TEMPLATE["Globals"]["Function"]["PermissionsBoundary"], "FunctionBoundary");
}

#[test]
fn each_prefix_has_its_own_writers() {
    let written = |policy| {
        Value::from_iter(
            statements(policy)
                .iter()
                .filter(|statement| statement["Action"] == "s3:PutObject")
                .map(|statement| statement["Resource"].clone()),
        )
        .to_string()
    };
    let prefixes = ["stacks/", "approvals/", "status/", "revisions/", "exports/"];
    let among =
        |text: String| Vec::from_iter(prefixes.into_iter().filter(|prefix| text.contains(prefix)));
    assert_eq!(
        ["UploadPolicy", "ApprovePolicy", "StatePolicy"].map(|policy| among(written(policy))),
        [&prefixes[..1], &prefixes[1..2], &prefixes[2..]]
    );
    let [tls, state, uploads] = statements("BucketPolicy") else { panic!() };
    assert_eq!(tls["Condition"], json!({"Bool": {"aws:SecureTransport": "false"}}));
    assert_eq!(
        [state, uploads].map(|denial| among(denial["Resource"].to_string())),
        [&prefixes[2..], &prefixes[..2]]
    );
}
