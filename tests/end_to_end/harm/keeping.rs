//! Data that stays keeps what protects it, and data that cannot go stops a plan before it starts.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState, Status};

use super::live::*;
use super::parts::*;
use super::runs::*;
use crate::harness::*;

const OUTSIDER: &str = "210987654321";

/// A policy that denies, allows our own account, and allows an outsider, in statements so named.
fn shared_policy(denied: &str, allowed: &str, resource: &str) -> Value {
    let service = allowed.split(':').next().unwrap();
    let root = |account| json!({"AWS": format!("arn:aws:iam::{account}:root")});
    let statements = json!([
        {"Sid": "Denial", "Effect": "Deny", "Principal": "*", "Action": denied, "Resource": resource},
        {"Sid": "Ourselves", "Effect": "Allow", "Principal": root("123456789012"), "Action": format!("{service}:*"), "Resource": resource},
        {"Sid": "Outsider", "Effect": "Allow", "Principal": root(OUTSIDER), "Action": allowed, "Resource": resource},
    ]);
    json!({"Version": "2012-10-17", "Statement": statements}).to_string().into()
}

fn statements_of(policy: &str) -> BTreeSet<String> {
    let policy: Value = serde_json::from_str(policy).unwrap_or_default();
    policy["Statement"].items().iter().map(|each| each["Sid"].text().to_owned()).collect()
}

fn shared_stores(scene: &Scene) -> String {
    let objects = format!("arn:aws:s3:::{}/*", named(scene, "files"));
    let of_bucket = shared_policy("s3:DeleteObjectVersion", "s3:GetObject", &objects);
    let blocked = json!({"blockPublicAcls": true, "blockPublicPolicy": true, "ignorePublicAcls": true, "restrictPublicBuckets": true});
    let kms = json!({"sseAlgorithm": "aws:kms", "kmsMasterKeyIdRef": {"name": "files"}});
    file([
        &bucket(scene, "files"),
        &versioning(scene, "files", "Enabled"),
        &encryption(scene, "files", kms),
        &bucket_setting(scene, "files", "PublicAccessBlock", blocked),
        &bucket_setting(scene, "files", "Policy", json!({"policy": of_bucket})),
        &key(scene, "files").field("policy", shared_policy("kms:CreateGrant", "kms:Decrypt", "*")),
        &queue(scene, "jobs")
            .field("policy", shared_policy("sqs:PurgeQueue", "sqs:SendMessage", "*")),
    ])
}

fn what_protects(scene: &Scene, key: &str) -> Value {
    let block = s3(scene).get_public_access_block().bucket(named(scene, "files"));
    let block =
        block_on(block.send()).ok().and_then(|reply| reply.public_access_block_configuration);
    let key_policy =
        scene.aws("kms", "GetKeyPolicy", json!({"KeyId": key, "PolicyName": "default"}));
    json!({
        "versioning": bucket_versioning(scene, "files"),
        "is encrypted with the key": bucket_key(scene, "files").to_string().contains(key),
        "key": key_state(scene, key),
        "blocks public policies": block.and_then(|block| block.block_public_policy),
        "bucket's policy": statements_of(&bucket_policy(scene, "files")),
        "key's policy": statements_of(key_policy["Policy"].text()),
        "queue's policy": statements_of(&queue_attribute(scene, "jobs", "Policy").unwrap_or_default()),
    })
}

fn protected_with(statements: &[&str]) -> Value {
    json!({
        "versioning": "Enabled",
        "is encrypted with the key": true,
        "key": "Enabled",
        "blocks public policies": true,
        "bucket's policy": statements,
        "key's policy": statements,
        "queue's policy": statements,
    })
}

fn kept_stores_stay_protected(stack: &str, keep: fn(&Scene) -> Status) {
    let scene = Scene::new(stack);
    let first = file([&marker(&scene, "one")]);
    let second = first.clone() + &shared_stores(&scene);
    scene.deploy(&first);
    scene.deploy(&second);
    let key = scene.physical_id("key.kms/files");
    let as_declared = protected_with(&["Denial", "Ourselves", "Outsider"]);
    assert_eq!(what_protects(&scene, &key), as_declared);

    let status = keep(&scene);
    assert_eq!(what_protects(&scene, &key), protected_with(&["Denial", "Ourselves"]));
    assert_kept(&status, &id_of(&bucket(&scene, "files")));

    scene.deploy(&second);
    assert_eq!(what_protects(&scene, &key), as_declared);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

#[test]
fn what_a_rollback_keeps_stays_protected_and_is_closed_to_outsiders() {
    kept_stores_stay_protected("closed-by-rollback", roll_back);
}

#[test]
fn what_a_destroy_keeps_stays_protected_and_is_closed_to_outsiders() {
    kept_stores_stay_protected("closed-by-destroy", destroy_keeping_data);
}

/// Both a destroy and an upload of only `rest` are rejected with all of `words`, and nothing goes.
#[track_caller]
fn assert_cannot_be_deleted(scene: &Scene, rest: &str, words: &[String]) {
    scene.without_mutating(|| {
        let destroy = scene.request("Destroy Requested", json!({"data": "delete"}));
        let destroy = destroy.ends(Rejected, StackState::Ready).errors();
        let upload = scene.upload(rest).ends(Rejected, StackState::Ready).errors();
        for word in words {
            assert_contains(&destroy, word);
            assert_contains(&upload, word);
        }
    });
    scene.assert_in_sync();
}

#[test]
fn deleting_a_bucket_with_objects_is_rejected_before_anything_goes() {
    let scene = Scene::new("full-bucket");
    let (files, rest) = (bucket(&scene, "files"), file([&marker(&scene, "one")]));
    let versioned = versioning(&scene, "files", "Enabled");
    scene.deploy(&(file([&files, &versioned, &queue(&scene, "jobs")]) + &rest));
    put_object(&scene, "files");
    assert_cannot_be_deleted(&scene, &rest, &[id_of(&files), "not empty".into()]);
    assert!(has_object(&scene, "files"));

    empty_bucket(&scene, "files");
    scene.destroy_manifests();
}

#[test]
fn deleting_what_has_deletion_protection_is_rejected_before_anything_goes() {
    let scene = Scene::new("undeletable");
    let with_protection = |is_on: bool| {
        [
            table(&scene, "orders").field("deletionProtectionEnabled", json!(is_on)),
            database(&scene, "db").field("deletionProtection", json!(is_on)),
            host(&scene).field("disableApiTermination", json!(is_on)),
            balancer(&scene, "front").field("enableDeletionProtection", json!(is_on)),
        ]
    };
    scene.deploy(&with_network(&scene, &with_protection(true)));
    let ids = with_protection(true).each_ref().map(id_of);
    assert_cannot_be_deleted(&scene, &with_network(&scene, []), &ids);

    scene.deploy(&with_network(&scene, &with_protection(false)));
    scene.destroy_manifests();
}
