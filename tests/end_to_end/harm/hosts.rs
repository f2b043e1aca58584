//! A running host is not terminated, started or scaled away unless its file asks for that.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use stackdrop_model::status::{DriftState, Outcome::*, ResourceState, StackState, Status};

use super::live::*;
use super::parts::*;
use super::runs::*;
use crate::harness::*;

#[test]
fn an_upload_that_replaces_or_removes_an_instance_waits_and_names_its_disks() {
    let scene = Scene::new("disks-named");
    let newer = host(&scene).field("ami", json!(NEWER_IMAGE));
    scene.deploy(&with_network(&scene, [&host(&scene)]));
    let first = scene.physical_id(HOST);
    for file in [with_network(&scene, []), with_network(&scene, [&newer])] {
        assert_eq!(reception(&scene, &file, "disks"), Reception::WaitsByDefault);
    }
    assert_eq!(instance_state(&scene, &first), "running");

    let never = settings(json!({"approval": "never"}));
    scene.write("newer.yaml", &with_network(&scene, [&newer, &never]));
    scene.cli("apply newer.yaml --stack STACK --yes").exits(0);
    let second = scene.physical_id(HOST);
    assert_eq!(instance(&scene, &second)["ImageId"], NEWER_IMAGE);
    scene.upload(&with_network(&scene, [&never])).ends(Done, StackState::Ready);
    [first, second].iter().for_each(|id| await_instance(&scene, id, "terminated"));
    scene.destroy();
}

#[test]
fn an_instance_that_only_follows_its_subnet_needs_explicit_approval() {
    let scene = Scene::new("subnet-follower");
    let in_block = |number| {
        let never = settings(json!({"approval": "never"}));
        file([&scene.vpc("net"), &scene.subnet("a", "net", number), &host(&scene), &never])
    };
    scene.deploy(&in_block(0));
    let id = scene.physical_id(HOST);
    assert_eq!(reception(&scene, &in_block(2), HOST), Reception::NeedsExplicitApproval);
    assert_eq!(instance_state(&scene, &id), "running");

    scene.deploy(&in_block(2));
    let moved = instance(&scene, &scene.physical_id(HOST));
    assert_eq!(moved["SubnetId"], scene.physical_id("subnet.ec2/a"));
    scene.destroy();
}

fn going_back_leaves_the_instance(stack: &str, go_back: fn(&Scene) -> Status) {
    let scene = Scene::new(stack);
    let revision = |image: &str, stage: &str| {
        let host = host(&scene).field("ami", json!(image)).field("tags", json!({"Stage": stage}));
        with_network(&scene, [&host, &watching(&scene, json!({"approval": "always"}))])
    };
    scene.deploy(&revision(IMAGE, "one"));
    scene.deploy(&revision(NEWER_IMAGE, "two"));
    let id = scene.physical_id(HOST);

    let status = go_back(&scene);
    let live = instance(&scene, &id);
    assert_eq!(live["State"]["Name"], "running");
    assert_eq!((live["ImageId"].text(), live.tag("Stage")), (NEWER_IMAGE, Some("one")));
    assert_eq!(scene.physical_id(HOST), id);
    assert_noted(&status, &[HOST, "ami"]);
    scene.assert_in_sync();

    scene.deploy(&revision(IMAGE, "one"));
    assert_eq!(instance(&scene, &scene.physical_id(HOST))["ImageId"], IMAGE);
    scene.destroy();
}

#[test]
fn a_rollback_leaves_an_instance_on_its_newer_image() {
    going_back_leaves_the_instance("image-after-rollback", roll_back);
}

#[test]
fn an_alarm_leaves_an_instance_on_its_newer_image() {
    going_back_leaves_the_instance("image-after-alarm", roll_back_by_alarm);
}

#[test]
fn a_repair_leaves_an_instance_whose_fixed_field_was_changed_by_hand() {
    let scene = Scene::new("fixed-field-drift");
    let host =
        host(&scene).field("ebsOptimized", json!(false)).field("tags", json!({"Stage": "one"}));
    scene.deploy(&with_network(&scene, [&host, &settings(json!({"approval": "always"}))]));
    let id = scene.physical_id(HOST);
    optimise_for_ebs(&scene, &id);
    set_tag(&scene, &id, "Stage", "by-hand");

    let status = repair(&scene);
    let live = instance(&scene, &id);
    assert_eq!(live["State"]["Name"], "running");
    assert_eq!((&live["EbsOptimized"], live.tag("Stage")), (&json!(true), Some("one")));
    assert_noted(&status, &[HOST, "ebsOptimized"]);
    assert_eq!(status.drift.state, DriftState::Drifted);
    scene.destroy();
}

fn user_data(scene: &Scene, id: &str) -> String {
    let asked = json!({"InstanceId": id, "Attribute": "userData"});
    let reply = scene.ec2("DescribeInstanceAttribute", asked);
    String::from_utf8(BASE64_STANDARD.decode(reply["UserData"]["Value"].text()).unwrap()).unwrap()
}

#[test]
fn new_user_data_replaces_an_instance_only_if_its_manifest_says_so() {
    let scene = Scene::new("new-user-data");
    let running = |script: &str, replaces: Value| {
        let host = host(&scene).field("userData", json!(script));
        with_network(&scene, [&host.field("userDataReplaceOnChange", replaces)])
    };
    scene.deploy(&running("echo one", json!(false)));
    let id = scene.physical_id(HOST);
    for (script, replaces) in [("echo two", json!(false)), ("echo three", Value::Null)] {
        let (_, made) = scene.mutations_during(|| scene.deploy(&running(script, replaces)));
        assert_eq!(scene.physical_id(HOST), id);
        assert!(made.is_superset(&set(["StopInstances", "StartInstances"])), "{made:?}");
        assert_eq!([instance_state(&scene, &id), user_data(&scene, &id)], ["running", script]);
    }
    scene.assert_in_sync();

    scene.deploy(&running("echo four", json!(true)));
    assert_ne!(scene.physical_id(HOST), id);
    assert_eq!(user_data(&scene, &scene.physical_id(HOST)), "echo four");
    scene.destroy();
}

#[test]
fn a_stopped_instance_stays_stopped_through_a_new_type_and_new_user_data() {
    let scene = Scene::new("stays-stopped");
    let small = host(&scene).field("userData", json!("echo one"));
    scene.deploy(&with_network(&scene, [&small]));
    let id = scene.physical_id(HOST);
    scene.ec2("StopInstances", json!({"InstanceIds": [id]}));
    await_instance(&scene, &id, "stopped");

    let large = small.field("instanceType", json!("t3.large"));
    for host in [large.clone(), large.field("userData", json!("echo two"))] {
        let (_, made) = scene.mutations_during(|| scene.deploy(&with_network(&scene, [&host])));
        assert_eq!(instance_state(&scene, &id), "stopped");
        assert!(!made.contains("StartInstances"), "{made:?}");
    }
    assert_eq!(instance(&scene, &id)["InstanceType"], "t3.large");
    assert_eq!(user_data(&scene, &id), "echo two");
    scene.destroy();
}

#[test]
fn a_groups_size_is_no_drift_and_is_sent_only_when_the_file_changes_it() {
    let scene = Scene::new("scaled-out");
    let sized = |capacity, cooldown: u32| {
        let group = scaling_group(&scene, capacity).field("defaultCooldown", json!(cooldown));
        with_network(&scene, [&launch_template(&scene, IMAGE), &group])
    };
    let by_hand = |action, mut change: Value| {
        change["AutoScalingGroupName"] = named(&scene, "fleet").into();
        scene.aws("autoscaling", action, change)
    };
    scene.deploy(&sized(1, 100));
    by_hand("SetDesiredCapacity", json!({"DesiredCapacity": 3}));
    let members = fleet_members(&scene);
    assert_eq!(members.len(), 3);
    scene.assert_in_sync();

    scene.upload(&sized(1, 200)).ends(Done, StackState::Ready);
    assert_eq!(fleet_members(&scene), members);
    by_hand("UpdateAutoScalingGroup", json!({"DefaultCooldown": 50}));
    scene.repair();
    assert_eq!(fleet(&scene)["DefaultCooldown"], 200);
    assert_eq!(fleet_members(&scene), members);

    scene.deploy(&sized(2, 200));
    assert_eq!(fleet(&scene)["DesiredCapacity"], 2);
    scene.destroy_manifests();
}

#[test]
fn a_new_image_under_the_latest_version_refreshes_the_group() {
    let scene = Scene::new("latest-image");
    let group = scaling_group(&scene, 2).field("instanceRefresh", json!({"strategy": "Rolling"}));
    let with_image = |image| with_network(&scene, [&launch_template(&scene, image), &group]);
    let images = || {
        let members = fleet_members(&scene);
        Value::from_iter(members.iter().map(|id| instance(&scene, id)["ImageId"].clone()))
    };
    scene.deploy(&with_image(IMAGE));
    scene.write("newer.yaml", &with_image(NEWER_IMAGE));
    let plan = scene.cli("plan newer.yaml --stack STACK").exits(3).stdout;

    scene.deploy(&with_image(NEWER_IMAGE));
    assert_eq!(images(), json!([NEWER_IMAGE, NEWER_IMAGE]));
    assert_contains(plan, &format!("update {}", id_of(&group)));
    scene.assert_in_sync();
    scene.without_mutating(|| scene.deploy(&with_image(NEWER_IMAGE)));
    scene.destroy_manifests();
}

#[test]
fn a_plan_says_that_a_host_is_stopped() {
    let scene = Scene::new("stop-announced");
    scene.deploy(&with_network(&scene, [&host(&scene)]));
    let larger = host(&scene).field("instanceType", json!("t3.small"));
    scene.write("larger.yaml", &with_network(&scene, [&larger]));
    assert_contains(scene.cli("plan larger.yaml --stack STACK").exits(3).stdout, "it is stopped");
    scene.destroy();
}

#[test]
fn a_rollback_after_a_failed_replacement_goes_back_to_the_first_host_and_keeps_the_second() {
    let scene = Scene::new("half-replaced");
    let leaving = settings(json!({"rollbackOnFailure": false}));
    scene.deploy(&with_network(&scene, [&host(&scene), &leaving]));
    let first = scene.physical_id(HOST);
    let moved = host(&scene).field("subnetIdRef", json!({"name": "b"}));
    let address = scene.manifest("ec2/EIP", "e", json!({"instanceRef": {"name": "host"}}));
    scene.fault("ec2:AllocateAddress", json!({}));
    let asked = scene.upload(&with_network(&scene, [&moved, &address, &leaving]));
    scene.approve_if_waiting(asked).ends(Failed, StackState::Failed);
    scene.lift_faults();

    let hosts = roll_back(&scene).resources.into_iter().filter(|each| each.id.as_str() == HOST);
    let mut states =
        Vec::from_iter(hosts.map(|each| (each.physical_id.unwrap() == first, each.state)));
    states.sort_by_key(|(is_first, _)| *is_first);
    assert_eq!(states, [(false, ResourceState::Kept), (true, ResourceState::Ready)]);
    scene.destroy();
}
