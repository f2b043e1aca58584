//! What protects data is lowered only by a plan that someone has approved.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::{PointInTimeRecoverySpecification, TimeToLiveSpecification};
use aws_sdk_s3::types::{
    BucketVersioningStatus, ServerSideEncryption, ServerSideEncryptionByDefault,
    ServerSideEncryptionConfiguration, ServerSideEncryptionRule, VersioningConfiguration,
};
use aws_sdk_sqs::types::QueueAttributeName;
use serde_json::{Value, json};
use stackdrop_model::status::{DriftState, Status};

use super::live::*;
use super::parts::*;
use super::runs::*;
use crate::harness::*;

/// A field that protects data.
struct Protection {
    resource: String,
    field: &'static str,
    strong: Value,
    weak: Value,
    /// Weakening it is itself a loss of data, and does more than allow one.
    loses_data: bool,
}

fn stores(scene: &Scene) -> [Manifest; 7] {
    [
        database(scene, "db"),
        queue(scene, "jobs"),
        table(scene, "orders"),
        key(scene, "main"),
        bucket(scene, "files"),
        bucket_setting(scene, "files", "Versioning", json!({})),
        bucket_setting(scene, "files", "ServerSideEncryptionConfiguration", json!({})),
    ]
}

fn protections(scene: &Scene) -> Vec<Protection> {
    let [database, queue, table, key, _, versioning, encryption] =
        stores(scene).each_ref().map(id_of);
    let enabled = |is_on| json!([{"enabled": is_on}]);
    let expiring = |is_on| json!([{"enabled": is_on, "attributeName": "expires"}]);
    let status = |status| json!([{"status": status}]);
    let by_default = |cipher| json!([{"applyServerSideEncryptionByDefault": [cipher]}]);
    let kms = by_default(json!({"sseAlgorithm": "aws:kms", "kmsMasterKeyId": scene.kms_key}));
    [
        (&database, "backupRetentionPeriod", json!(35), json!(1), true),
        (&queue, "messageRetentionSeconds", json!(1_209_600), json!(3600), true),
        (&table, "pointInTimeRecovery", enabled(true), enabled(false), true),
        (&table, "ttl", expiring(false), expiring(true), true),
        (&key, "isEnabled", json!(true), json!(false), true),
        (&database, "deletionProtection", json!(true), json!(false), false),
        (&table, "deletionProtectionEnabled", json!(true), json!(false), false),
        (&versioning, "versioningConfiguration", status("Enabled"), status("Suspended"), false),
        (&encryption, "rule", kms, by_default(json!({"sseAlgorithm": "AES256"})), false),
    ]
    .map(|(resource, field, strong, weak, loses_data)| Protection {
        resource: resource.clone(),
        field,
        strong,
        weak,
        loses_data,
    })
    .into()
}

/// The stores, with every protection but those that are weak.
fn protected(scene: &Scene, is_weak: impl Fn(&Protection) -> bool) -> String {
    let protections = protections(scene);
    file(&stores(scene).map(|store| {
        let id = id_of(&store);
        protections.iter().filter(|each| each.resource == id).fold(store, |store, each| {
            store.field(each.field, if is_weak(each) { &each.weak } else { &each.strong }.clone())
        })
    }))
}

#[track_caller]
fn assert_all_are_strong(scene: &Scene) {
    let (dynamodb, table) = (dynamodb(scene), named(scene, "orders"));
    let backups = block_on(dynamodb.describe_continuous_backups().table_name(&table).send());
    let recovery = (backups.unwrap().continuous_backups_description)
        .and_then(|all| all.point_in_time_recovery_description?.point_in_time_recovery_status);
    let expiry = block_on(dynamodb.describe_time_to_live().table_name(&table).send());
    let expiry = expiry.unwrap().time_to_live_description.and_then(|ttl| ttl.time_to_live_status);
    let database = live_database(scene, "db");
    assert_eq!(
        json!({
            "database": [database["BackupRetentionPeriod"], database["DeletionProtection"]],
            "queue": queue_attribute(scene, "jobs", "MessageRetentionPeriod"),
            "table": [recovery.unwrap().as_str(), expiry.unwrap().as_str(), is_table_protected(scene, "orders")],
            "key": key_state(scene, &scene.physical_id("key.kms/main")),
            "bucket": [bucket_versioning(scene, "files"), bucket_key(scene, "files")],
        }),
        json!({
            "database": [35, true],
            "queue": "1209600",
            "table": ["ENABLED", "DISABLED", true],
            "key": "Enabled",
            "bucket": ["Enabled", scene.kms_key],
        })
    );
}

#[track_caller]
fn assert_each_is_noted(scene: &Scene, status: &Status) {
    for Protection { resource, field, .. } in protections(scene) {
        // A bucket's setting is a resource of its own, so its id says which one is meant.
        let field = if resource.contains(".s3/") { "" } else { field };
        assert_noted(status, &[&resource, field]);
    }
}

fn unprotect_and_destroy(scene: &Scene) {
    protect_table(scene, "orders", false);
    modify_database(scene, "db", json!({"DeletionProtection": false}));
    scene.destroy_manifests();
}

/// Weakens each of these protections in an upload of its own.
fn assert_each_weakening_is_met(scene: &Scene, spec: Value, loses_data: bool, expected: Reception) {
    let settings = file([&settings(spec)]);
    scene.deploy(&(protected(scene, |_| false) + &settings));
    let mut unexpected = BTreeMap::new();
    for one in protections(scene).iter().filter(|each| each.loses_data == loses_data) {
        let weakened = protected(scene, |each| each.field == one.field) + &settings;
        let met = reception(scene, &weakened, &one.resource);
        unexpected.extend((met != expected).then_some((one.field, met)));
    }
    assert_eq!(unexpected, BTreeMap::new());
    assert_all_are_strong(scene);

    scene.deploy(&(protected(scene, |each| each.loses_data == loses_data) + &settings));
    scene.assert_in_sync();
    unprotect_and_destroy(scene);
}

#[test]
fn an_upload_that_cuts_a_retention_needs_explicit_approval_whatever_the_settings() {
    let (scene, never) = (Scene::new("retention-cut"), json!({"approval": "never"}));
    assert_each_weakening_is_met(&scene, never, true, Reception::NeedsExplicitApproval);
}

#[test]
fn an_upload_that_turns_a_protection_off_waits_by_default() {
    let scene = Scene::new("shield-lowered");
    assert_each_weakening_is_met(&scene, json!({}), false, Reception::WaitsByDefault);
}

fn going_back_lowers_nothing(stack: &str, go_back: fn(&Scene) -> Status) {
    let scene = Scene::new(stack);
    let revision = |is_weak, stage| {
        protected(&scene, |_| is_weak)
            + &file([&marker(&scene, stage), &watching(&scene, json!({}))])
    };
    scene.deploy(&revision(true, "one"));
    scene.deploy(&revision(false, "two"));
    assert_all_are_strong(&scene);

    let status = go_back(&scene);
    assert_eq!(marked_stage(&scene), "one");
    assert_all_are_strong(&scene);
    assert_each_is_noted(&scene, &status);
    scene.assert_in_sync();

    let old_file = reception(&scene, &revision(true, "one"), "instance.rds/db");
    assert_eq!(old_file, Reception::NeedsExplicitApproval);
    unprotect_and_destroy(&scene);
}

#[test]
fn a_rollback_lowers_no_protection_and_does_the_rest() {
    going_back_lowers_nothing("strong-in-rollback", roll_back);
}

#[test]
fn an_alarm_lowers_no_protection_and_does_the_rest() {
    going_back_lowers_nothing("strong-in-alarm", roll_back_by_alarm);
}

fn strengthen_by_hand(scene: &Scene) {
    modify_database(scene, "db", json!({"BackupRetentionPeriod": 35, "DeletionProtection": true}));
    scene.aws("kms", "EnableKey", json!({"KeyId": scene.physical_id("key.kms/main")}));

    let call = sqs(scene).set_queue_attributes().set_queue_url(queue_url(scene, "jobs"));
    block_on(call.attributes(QueueAttributeName::MessageRetentionPeriod, "1209600").send())
        .unwrap();

    let (dynamodb, table) = (dynamodb(scene), named(scene, "orders"));
    let on = PointInTimeRecoverySpecification::builder().point_in_time_recovery_enabled(true);
    let call = dynamodb.update_continuous_backups().table_name(&table);
    block_on(call.point_in_time_recovery_specification(on.build().unwrap()).send()).unwrap();
    let off = TimeToLiveSpecification::builder().attribute_name("expires").enabled(false);
    let call = dynamodb.update_time_to_live().table_name(&table);
    block_on(call.time_to_live_specification(off.build().unwrap()).send()).unwrap();
    protect_table(scene, "orders", true);

    let (s3, bucket) = (s3(scene), named(scene, "files"));
    let on = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
    block_on(s3.put_bucket_versioning().bucket(&bucket).versioning_configuration(on).send())
        .unwrap();
    let kms = ServerSideEncryptionByDefault::builder()
        .sse_algorithm(ServerSideEncryption::AwsKms)
        .kms_master_key_id(&scene.kms_key);
    let rule = ServerSideEncryptionRule::builder()
        .apply_server_side_encryption_by_default(kms.build().unwrap());
    let rules = ServerSideEncryptionConfiguration::builder().rules(rule.build()).build().unwrap();
    let call = s3.put_bucket_encryption().bucket(&bucket);
    block_on(call.server_side_encryption_configuration(rules).send()).unwrap();
}

#[test]
fn a_repair_leaves_the_protection_that_was_turned_on_by_hand() {
    let scene = Scene::new("strong-in-repair");
    scene.deploy(&(protected(&scene, |_| true) + &file([&marker(&scene, "one")])));
    strengthen_by_hand(&scene);
    set_tag(&scene, &scene.physical_id("vpc.ec2/marker"), "Stage", "by-hand");
    assert_all_are_strong(&scene);

    let status = repair(&scene);
    assert_eq!(marked_stage(&scene), "one");
    assert_all_are_strong(&scene);
    assert_each_is_noted(&scene, &status);
    assert_eq!(status.drift.state, DriftState::Drifted);
    unprotect_and_destroy(&scene);
}
