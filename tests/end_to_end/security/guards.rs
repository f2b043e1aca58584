//! What no file may do, and what waits for approval whatever its Settings say.

use serde_json::json;
use stackdrop_model::status::{DriftState, Outcome::*, StackState};

use crate::harness::*;

#[test]
fn every_role_has_an_allowed_boundary() {
    let scene = Scene::new("bounded");
    let boundary = || {
        scene.aws("iam", "GetRole", json!({"RoleName": "bounded"}))["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"].clone()
    };
    let naming = |name: &str| {
        file([&scene
            .role("bounded")
            .field("permissionsBoundary", json!(format!("arn:aws:iam::aws:policy/{name}")))])
    };
    scene
        .upload(&naming("AdministratorAccess"))
        .ends(Rejected, StackState::Empty)
        .says("the install parameter AllowedBoundaries");
    scene.deploy(&naming("ReadOnlyAccess"));
    assert_contains(boundary(), "ReadOnlyAccess");
    scene.deploy(&file([&scene.role("bounded")]));
    assert_contains(boundary(), ":policy/stackdrop-");
    scene.aws("iam", "DeleteRolePermissionsBoundary", json!({"RoleName": "bounded"}));
    assert_eq!(scene.check().state, DriftState::Drifted);
    scene.destroy_manifests();
}

#[test]
fn no_file_touches_what_stackdrop_is_made_of() {
    let scene = Scene::without_region(Cloud::shared(), "meddling");
    for manifest in [
        scene.role("own").external("Stackdrop-StepFunctionRole-1"),
        scene.manifest("iam/RolePolicyAttachment", "a", json!({"role": "stackdrop-IntakeFunctionRole-1", "policyArn": "arn:aws:iam::aws:policy/ReadOnlyAccess"})),
        scene.manifest("s3/BucketVersioning", "v", json!({"bucket": BUCKET, "versioningConfiguration": {"status": "Suspended"}})),
        scene.manifest("dynamodb/Table", "t", json!({"hashKey": "pk", "billingMode": "PAY_PER_REQUEST", "attribute": [{"name": "pk", "type": "S"}]})).external("stackdrop"),
        scene.manifest("sqs/Queue", "q", json!({})).external("https://sqs.us-east-1.amazonaws.com/123456789012/stackdrop-StepQueue-1"),
    ] {
        let answer = scene.upload(&file([&manifest])).ends(Rejected, StackState::Empty);
        assert!(["is stackdrop's own", "there is no role"].iter().any(|refusal| answer.errors().contains(refusal)), "{}", answer.errors());
    }
}

#[test]
fn risky_access_waits_and_says_why() {
    let scene = Scene::new("risky");
    scene.aws("iam", "CreateRole", json!({"RoleName": "theirs", "AssumeRolePolicyDocument": trust(json!({"Service": "ec2.amazonaws.com"}))}));
    let (role, bucket) = (json!({"name": "risky"}), json!({"name": "risky-files"}));
    let own = [
        scene.role("risky"),
        scene.manifest("s3/Bucket", "risky-files", json!({})),
        settings(json!({"approval": "never"})),
    ];
    let trusting =
        |principal| scene.role("risky-too").field("assumeRolePolicy", trust(principal).into());
    let inline = |document: String| {
        scene.manifest("iam/RolePolicy", "p", json!({"roleRef": role, "policy": document}))
    };
    let open = policy(
        json!({"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::risky-files/*"}),
    );
    let cases = [
        (trusting(json!({"AWS": "arn:aws:iam::999999999999:root"})), "trusts the account 999999999999"),
        (trusting(json!({"AWS": "*"})), "trusts everyone"),
        (trusting(json!({"Federated": "accounts.google.com"})), "trusts users of accounts.google.com"),
        (inline(allowing("*", "*")), "gives admin access"),
        (inline(policy(json!({"Effect": "Allow", "NotAction": "s3:*", "Resource": "*"}))), "gives admin access"),
        (inline(allowing("iam:PassRole", "*")), "gives iam:PassRole"),
        (inline(allowing("IAM:Put*", "*")), "which can lead to admin access"),
        (inline(allowing("secretsmanager:Get*", "arn:aws:secretsmanager:*:*:secret:stackdrop/risky*")), "gives other stacks' secrets"),
        (scene.manifest("iam/RolePolicyAttachment", "a", json!({"roleRef": role, "policyArn": "arn:aws:iam::aws:policy/AdministratorAccess"})), "an admin policy"),
        (scene.manifest("s3/BucketPolicy", "b", json!({"bucketRef": bucket, "policy": open})), "gives access to everyone"),
        (scene.manifest("s3/BucketACL", "b", json!({"bucketRef": bucket, "acl": "public-read"})), "opens its bucket"),
        (scene.manifest("s3/BucketPublicAccessBlock", "b", json!({"bucketRef": bucket, "blockPublicAcls": false})), "lets its bucket be public"),
        (scene.manifest("iam/InstanceProfile", "risky", json!({"role": "theirs"})), "passes theirs, which the stack did not make"),
        (scene.manifest("iam/RolePolicy", "p", json!({"role": "theirs", "policy": allowing("s3:GetObject", "*")})), "edits theirs"),
        (scene.manifest("iam/RolePolicyAttachment", "a", json!({"roleRef": role, "policyArn": "arn:aws:iam::123456789012:policy/risky"})), "policy/risky, which the stack did not make"),
        (scene.manifest("ec2/Instance", "i", json!({"launchTemplate": {"name": "theirs"}})), "passes any role of theirs"),
        (scene.role("taken").external("theirs"), "is taken over or edited"),
    ];
    for (manifest, reason) in &cases {
        let waiting = scene
            .without_mutating(|| scene.upload(&file(own.iter().chain([manifest]))))
            .ends(AwaitingApproval, StackState::Empty)
            .says(reason);
        assert!(waiting.status.plan.unwrap().needs_explicit_approval);
    }

    let harmless = [
        trusting(json!({"AWS": "123456789012"})),
        inline(allowing(
            "secretsmanager:GetSecretValue",
            "arn:aws:secretsmanager:*:*:secret:stackdrop/risky/*",
        )),
    ];
    scene.upload(&file(own.iter().chain(&harmless))).ends(Done, StackState::Ready);
    // What has been approved does not wait again.
    scene.deploy(&file(own.iter().chain([&cases[0].0])));
    scene
        .upload(&file(own.iter().chain([&cases[0].0, &scene.vpc("more")])))
        .ends(Done, StackState::Ready);
    scene.aws("iam", "DeleteRole", json!({"RoleName": "theirs"}));
    scene.destroy_manifests();
}

#[test]
fn s22_a_stack_cannot_name_anothers_secret_and_a_rejected_file_leaks_none() {
    let outer = Scene::without_region(Cloud::shared(), "nested");
    outer.sibling("nested/prod").put_secret("login/password", "Nested-canary7");
    let database = |fields| file([&outer.manifest("rds/Instance", "db", fields)]);
    for namespace in ["prod", "../nested=2Fprod"] {
        let reference = json!({"namespace": namespace, "name": "login", "key": "password"});
        outer
            .upload(&database(
                json!({"instanceClass": "db.t3.micro", "passwordSecretRef": reference}),
            ))
            .ends(Rejected, StackState::Empty);
    }
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"password": "Nested-canary7"}});
    for text in [
        secret.to_string(),
        database(json!({"password": "Nested-canary7"})),
        database(json!({"passwordSecretRef": "Nested-canary7"})),
    ] {
        outer.upload(&text).ends(Rejected, StackState::Empty);
    }
    outer.cloud.assert_kept_secret("Nested-canary7");
}
