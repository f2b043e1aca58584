//! An undo deletes a store only if it is empty, unused or recoverable, and says what it leaves.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use super::live::*;
use super::parts::*;
use super::runs::*;
use crate::harness::*;

/// `tags` is a list, as EC2 and RDS give it.
#[track_caller]
fn assert_tagged(scene: &Scene, tags: &Value) {
    assert_eq!(json!({"Tags": tags}).tag("stackdrop:stack"), Some(scene.stack.as_str()), "{tags}");
}

#[test]
fn an_undo_keeps_the_stores_that_are_in_use_and_the_same_file_takes_them_back() {
    let scene = Scene::new("undo-in-use");
    let orders = table(&scene, "orders").field("deletionProtectionEnabled", json!(true));
    let jobs = queue(&scene, "jobs").field("kmsMasterKeyIdRef", json!({"name": "jobs"}));
    let ledger = database(&scene, "ledger").field("deletionProtection", json!(true));
    let stores = [orders, jobs, bucket(&scene, "files"), volume(&scene, "disk"), ledger];
    let (jobs_key, versioned) = (key(&scene, "jobs"), versioning(&scene, "files", "Enabled"));
    let run = HeldRun::start(&scene, &[&stores[..], &[jobs_key.clone(), versioned]].concat());
    let physical_ids = || stores.each_ref().map(|store| scene.physical_id(&id_of(store)));
    let (made, key_id) = (physical_ids(), scene.physical_id(&id_of(&jobs_key)));
    let (disk, stranger) = (scene.physical_id("ebsvolume.ec2/disk"), launch_by_hand(&scene));
    put_item(&scene, "orders");
    send_message(&scene, "jobs");
    put_object(&scene, "files");
    attach(&scene, &disk, &stranger);

    let status = run.cancel_sparing(&scene, "orders");
    let assert_unharmed = || {
        assert!(has_item(&scene, "orders") && is_table_protected(&scene, "orders"));
        assert!(has_message(&scene, "jobs") && key_state(&scene, &key_id) == "Enabled");
        assert!(has_object(&scene, "files") && bucket_versioning(&scene, "files") == "Enabled");
        let attachments = find(&scene, "Volumes", "volume-id", &disk).only()["Attachments"].clone();
        assert_eq!(attachments.only()["InstanceId"], stranger);
        assert_eq!(live_database(&scene, "ledger")["DeletionProtection"], true);
    };
    assert_unharmed();
    for id in stores.iter().map(id_of) {
        assert_kept(&status, &id);
        assert_noted(&status, &[&id]);
    }
    assert_eq!(scene.all("LoadBalancers"), json!([]));

    scene.deploy(&run.file);
    assert_eq!(physical_ids(), made);
    assert_unharmed();

    protect_table(&scene, "orders", false);
    modify_database(&scene, "ledger", json!({"DeletionProtection": false}));
    empty_bucket(&scene, "files");
    terminate(&scene, &stranger);
    scene.destroy_manifests();
}

#[test]
fn an_undo_deletes_the_stores_that_are_unused_and_takes_a_snapshot_of_each_database() {
    let scene = Scene::new("undo-unused");
    let declared = named(&scene, "last-words");
    let manifests = [
        table(&scene, "orders").field("deletionProtectionEnabled", json!(true)),
        queue(&scene, "jobs"),
        bucket(&scene, "files"),
        versioning(&scene, "files", "Enabled"),
        volume(&scene, "disk"),
        host(&scene),
        database(&scene, "plain"),
        database(&scene, "named")
            .field("skipFinalSnapshot", json!(false))
            .field("finalSnapshotIdentifier", json!(declared)),
    ];
    let run = HeldRun::start(&scene, &manifests);
    attach(&scene, &scene.physical_id("ebsvolume.ec2/disk"), &scene.physical_id(HOST));

    let status = run.cancel(&scene, StackState::RolledBack);
    scene.assert_nothing_is_left();
    let mut left = scene.cloud.inventory(scene.region);
    left.retain(|name| name.contains(&scene.stack));
    assert_eq!(left, set([]));
    assert_eq!(database_snapshots(&scene, "named").only()["DBSnapshotIdentifier"], declared);
    for name in ["plain", "named"] {
        let snapshot = database_snapshots(&scene, name).only().clone();
        assert_tagged(&scene, &snapshot["TagList"]);
        assert_noted(&status, &[snapshot["DBSnapshotIdentifier"].text()]);
        delete_database_snapshots(&scene, name);
    }
}

#[test]
fn an_alarm_during_a_run_keeps_the_table_that_has_been_written_to() {
    let scene = Scene::new("undo-on-alarm");
    let (orders, watch) = (table(&scene, "orders"), watching(&scene, json!({})));
    scene.deploy(&with_network(&scene, [&watch]));
    let run = HeldRun::start(&scene, &[orders.clone(), watch]);
    put_item(&scene, "orders");

    let status = scene.answer(&sound_alarm(&scene)).status;
    assert_eq!(status.request(&run.request).unwrap().result, Failed);
    assert!(has_item(&scene, "orders"), "the table's item is lost");
    assert_kept(&status, &id_of(&orders));
    scene.destroy_manifests();
}

#[test]
fn a_retried_undo_keeps_the_table_that_has_been_written_to_since() {
    let scene = Scene::new("undo-on-retry");
    let orders = table(&scene, "orders");
    let run = HeldRun::start(&scene, std::slice::from_ref(&orders));
    scene.fault("dynamodb:DeleteTable", json!({}));
    run.cancel(&scene, StackState::Stuck);
    scene.lift_faults();
    put_item(&scene, "orders");

    let status =
        scene.request("Retry Requested", json!({})).ends(Done, StackState::RolledBack).status;
    assert!(has_item(&scene, "orders"), "the table's item is lost");
    assert_kept(&status, &id_of(&orders));
    scene.destroy_manifests();
}

#[test]
fn the_root_volume_and_snapshot_that_an_undo_leaves_are_tagged_and_named() {
    let scene = Scene::new("undo-remains");
    let host = host(&scene).field("rootBlockDevice", json!([{"deleteOnTermination": false}]));
    let disk = volume(&scene, "disk").field("finalSnapshot", json!(true));
    let run = HeldRun::start(&scene, &[host, disk]);
    let root = root_volume(&scene, &scene.physical_id(HOST));
    let disk = scene.physical_id("ebsvolume.ec2/disk");

    let status = run.cancel(&scene, StackState::RolledBack);
    let left = [("Volume", &root), ("Snapshot", &disk)];
    for (sort, volume) in left {
        let found = find(&scene, &format!("{sort}s"), "volume-id", volume).only().clone();
        let id = format!("{sort}Id");
        assert_tagged(&scene, &found["Tags"]);
        assert_noted(&status, &[found[&id].text()]);
        scene.ec2(&format!("Delete{sort}"), json!({&id: found[&id]}));
    }
    scene.assert_nothing_is_left();
}

/// Returns how long the run and its undo took.
fn deny_an_update(scene: &Scene, before: &Manifest, after: &Manifest, action: &str) -> Duration {
    scene.deploy(&file([before]));
    scene.fault(action, json!({}));
    let started = Instant::now();
    scene.upload(&file([after])).ends(Failed, StackState::RolledBack).says(&id_of(after));
    started.elapsed()
}

#[test]
fn a_denied_update_of_one_field_is_rolled_back_at_once() {
    let scene = Scene::new("one-field-refused");
    let with_names = scene.vpc("net").field("enableDnsHostnames", json!(true));
    let taken = deny_an_update(&scene, &scene.vpc("net"), &with_names, "ec2:ModifyVpcAttribute");
    assert!(taken < Duration::from_secs(55), "it waited for reads to settle: {taken:?}");
    assert_eq!(scene.all("Vpcs").only()["DnsHostnames"], false);
    scene.destroy();
}

#[test]
fn a_denied_update_of_several_fields_is_rolled_back_once_reads_have_settled() {
    let scene = Scene::new("two-fields-refused");
    let timed = |seconds: u32| {
        queue(&scene, "jobs")
            .field("delaySeconds", json!(seconds))
            .field("visibilityTimeoutSeconds", json!(seconds))
    };
    let taken = deny_an_update(&scene, &timed(10), &timed(20), "sqs:SetQueueAttributes");
    assert!(taken < Duration::from_secs(120), "{taken:?}");
    for attribute in ["DelaySeconds", "VisibilityTimeout"] {
        assert_eq!(queue_attribute(&scene, "jobs", attribute).unwrap(), "10");
    }
    scene.destroy_manifests();
}
