//! The emulators do not check what a role may do, so these hold the template's policies to the calls.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::*;
use crate::template::template;

static TEMPLATE: LazyLock<Value> = LazyLock::new(template);

/// IAM's name for a call, where that is not the gateway's.
const RENAMED: [(&str, &str); 12] = [
    ("DeleteBucketEncryption", "PutEncryptionConfiguration"),
    ("DeleteBucketOwnershipControls", "PutBucketOwnershipControls"),
    ("DeleteBucketTagging", "PutBucketTagging"),
    ("GetBucketEncryption", "GetEncryptionConfiguration"),
    ("GetBucketObject-lock", "GetBucketObjectLockConfiguration"),
    ("GetBucketPrefix", "ListBucketVersions"),
    ("GetBucketVersions", "ListBucketVersions"),
    ("HeadBucket", "ListBucket"),
    ("HeadObject", "GetObject"),
    ("PutBucketEncryption", "PutEncryptionConfiguration"),
    ("SendMessageBatch", "SendMessage"),
    ("TransactWriteItems", "PutItem"),
];
/// Nothing calls these. AWS asks for them when it acts for one of our calls.
const IMPLIED: [&str; 16] = [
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
    "secretsmanager:TagResource",
    "sts:AssumeRole",
];
const CHANGING: [&str; 3] = ["ChangeAccessPolicy", "ChangeComputePolicy", "ChangeDataPolicy"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn statements(name: &str) -> &'static [Value] {
    TEMPLATE["Resources"][name]["Properties"]["PolicyDocument"]["Statement"].items()
}

/// Those that the statements allow.
fn actions(statements: &[Value]) -> BTreeSet<String> {
    let unconditional = statements
        .iter()
        .map(|statement| statement.get("Fn::If").map_or(statement, |choice| &choice[1]));
    unconditional
        .filter(|statement| statement["Effect"] == "Allow")
        .flat_map(|statement| list(&statement["Action"]))
        .map(|action| action.text().to_owned())
        .collect()
}

fn policies_of(handler: &str) -> &'static [Value] {
    let mut resources = TEMPLATE["Resources"].as_object().unwrap().values();
    resources.find(|resource| resource["Properties"]["Handler"] == handler).unwrap()["Properties"]["Policies"].items()
}

/// Every call that a function has made on this cloud so far is one that its own role allows. Returns their actions.
#[track_caller]
pub fn assert_calls_are_allowed(cloud: &Cloud) -> BTreeSet<String> {
    let calls = cloud.gateway("calls", json!({}));
    let made = calls.items().iter().filter(|call| {
        call["caller"] != "" && !["cs", "vpc", "ecs"].contains(&call["service"].text())
    });
    let made = BTreeSet::from_iter(
        made.map(|call| ["caller", "service", "action"].map(|part| call[part].text())),
    );
    assert!(made.iter().any(|[caller, ..]| *caller == "step"));
    let action_of = |[_, service, call]: &[&str; 3]| {
        format!(
            "{service}:{}",
            RENAMED.iter().find(|(known, _)| known == call).map_or(*call, |(_, name)| name)
        )
    };
    let refused = made.iter().filter(|call| {
        let allows = |policy: &'static Value| {
            actions(policy["Ref"].as_str().map_or(policy["Statement"].items(), statements))
                .contains(&action_of(call))
        };
        !policies_of(call[0]).iter().any(allows)
    });
    assert_eq!(Vec::from_iter(refused), Vec::<&[&str; 3]>::new());
    made.iter().map(action_of).collect()
}

#[test]
fn the_policies_allow_the_calls_of_every_kinds_life_and_no_other_action() {
    let scene = Scene::new("permitted");
    scene.deploy(&scene.with_everything());
    scene.deploy(&scene.with(json!({"tags": {"a": "b"}, "dataVolume": {"volumeType": "gp3"}})));
    scene.destroy();
    drop(scene);
    in_parallel(super::seldom::CASES, |case| case());
    in_parallel(&crate::conformance::LIVES, |life| *LazyLock::force(life));
    let called = assert_calls_are_allowed(Cloud::shared());
    let policies = [&CHANGING[..], &["ReadCloudPolicy"]].concat();
    let mut spare =
        BTreeSet::from_iter(policies.iter().flat_map(|policy| actions(statements(policy))));
    spare.retain(|action| !called.contains(action) && !IMPLIED.contains(&action.as_str()));
    assert_eq!(spare, BTreeSet::new());
    for policy in policies {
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
        ["dynamodb:Scan", "sts:AssumeRole"].contains(&action.as_str())
            || [":Describe", ":Get", ":List"].iter().any(|verb| action.contains(verb))
    };
    assert!(actions(statements("ReadCloudPolicy")).iter().all(is_read));
    for statement in statements("StatePolicy").iter().filter(|each| each["Effect"] != "Deny") {
        let is_own = |resource: &Value| {
            ["Table", "Queue", "Bus", "${BucketName}"]
                .iter()
                .any(|own| resource.to_string().contains(own))
        };
        assert!(list(&statement["Resource"]).iter().all(is_own), "{statement}");
    }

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
    let denied = &statements("BoundaryPolicy")[2];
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
    let [tls, state, uploads, ..] = statements("BucketPolicy") else { panic!() };
    for denial in statements("BucketPolicy") {
        assert_eq!(json!([denial["Effect"], denial["Principal"]]), json!(["Deny", "*"]));
    }
    assert_eq!(tls["Action"], "s3:*");
    assert_eq!(tls["Condition"], json!({"Bool": {"aws:SecureTransport": "false"}}));
    assert_eq!(
        [state, uploads].map(|denial| among(denial["Resource"].to_string())),
        [&prefixes[2..], &prefixes[..2]]
    );
}

/// The keys that the statements within a value test.
fn condition_keys(value: &Value) -> Vec<&String> {
    let operators = value["Condition"].as_object().into_iter().flat_map(|map| map.values());
    let own = operators.filter_map(Value::as_object).flat_map(|tests| tests.keys());
    let within = value.as_object().into_iter().flat_map(|map| map.values()).chain(value.items());
    own.chain(within.flat_map(condition_keys)).collect()
}

#[test]
fn every_condition_that_no_emulator_judges_is_owned_up_to() {
    let mut keys = BTreeSet::from_iter(condition_keys(&TEMPLATE["Resources"]));
    assert!(keys.len() > 5, "{keys:?}");
    keys.retain(|key| !include_str!("../../../SECURITY.md").contains(&format!("`{key}`")));
    assert!(keys.is_empty(), "name these in SECURITY.md: {keys:?}");
}
