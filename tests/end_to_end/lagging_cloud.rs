//! A cloud whose reads and permissions lag its writes.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

/// S15
#[test]
fn a_new_instance_profile_is_waited_for_with_no_fixed_sleep() {
    in_parallel([0, 8, 35, 120], |hidden| {
        let scene = Scene::new(&format!("profile-{hidden}"));
        scene.weather(json!({"seconds": {"profile usable": hidden}}));
        let (_, calls) = scene.calls_during(|| scene.deploy(&scene.with(json!({}))));
        let tries: Vec<_> =
            calls.iter().filter(|call| call.action == "CreateAutoScalingGroup").collect();
        let made_at = calls.iter().find(|call| call.action == "CreateInstanceProfile").unwrap().at;
        let (last, earlier) = tries.split_last().unwrap();
        assert_eq!(last.error, None);
        assert!(
            earlier.iter().all(|call| call.error.as_deref() == Some("ValidationError")
                && call.at < made_at + f64::from(hidden) + 5.0),
            "{tries:?}"
        );
        assert!(hidden < 35 || !earlier.is_empty());
    });
}

/// S16
#[test]
fn reads_that_go_found_missing_found_recreate_nothing() {
    let scene = Scene::new("flicker");
    scene.weather(json!({"missed_reads": [2, 4]}));
    let file = scene.with(json!({}));
    let (resources, calls) = scene.calls_during(|| scene.deploy(&file).resources);
    for (action, count) in [
        ("CreateVpc", 1),
        ("CreateSubnet", 2),
        ("AllocateAddress", 1),
        ("CreateNatGateway", 1),
        ("CreateVolume", 1),
    ] {
        assert_eq!(calls.iter().filter(|call| call.action == action).count(), count, "{action}");
    }
    let again = scene.without_mutating(|| scene.upload(&file)).ends(Done, StackState::Ready);
    assert_eq!(again.status.resources, resources);
}

/// S16
#[test]
fn an_undo_that_is_told_not_found_of_a_new_resource_tries_again() {
    let scene = Scene::new("not-found");
    scene.weather(json!({"missed_reads": [2]}));
    scene.fault("ec2:CreateNatGateway", json!({}));
    for (action, code) in [
        ("ec2:DeleteVpc", "InvalidVpcID.NotFound"),
        ("ec2:DeleteSubnet", "InvalidSubnetID.NotFound"),
    ] {
        scene.fault(action, json!({"status": 400, "code": code, "times": 2}));
    }
    scene.upload(&scene.with(Value::Null)).ends(Failed, StackState::RolledBack);
    assert_eq!(scene.lift_faults(), 5);
    scene.assert_nothing_is_left();
}
