//! A three-zone management service with a bastion.

use std::time::Duration;

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;
use crate::measure::*;

/// Work that is nearly all waiting is done side by side. Terraform starts later, so that the two
/// are not starting up at once.
fn together(first: impl FnOnce() + Send, second: impl FnOnce()) {
    std::thread::scope(|scope| {
        scope.spawn(first);
        std::thread::sleep(Duration::from_secs(15));
        second();
    });
}

pub fn life() {
    let (scene, other) = (Scene::new("benchmark"), Scene::new("compared"));
    let file = |scene: &Scene, stage: &str| {
        scene.file("abc", json!({"tags": {"Stage": stage}, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}}), Value::Null)
    };
    let terraform = &Terraform::init(other.cloud, export(&other, &file(&other, "one")));
    let (waits, _) = (as_in_aws(&scene), as_in_aws(&other));
    let longest = |names: &[&str]| names.iter().map(|name| waits[*name]).fold(0.0, f64::max);
    heading();

    let floor = Some(longest(&["balancer ready", "nat ready", "group ready"]));
    together(
        || ours(&scene, "Create", floor, || drop(scene.deploy(&file(&scene, "one")))),
        || theirs(&other, terraform, "Create", floor, &[APPLY]),
    );
    report(&scene, "service");
    ours(&scene, "Check for drift", None, || scene.assert_in_sync());
    theirs(&other, terraform, "Check for drift", None, &[CHECK]);
    ours(&scene, "Change one tag", None, || drop(scene.deploy(&file(&scene, "two"))));
    report(&scene, "tag");
    export(&other, &file(&other, "two"));
    theirs(&other, terraform, "Change one tag", None, &[APPLY]);
    ours(&scene, "Roll that back", None, || {
        drop(scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready))
    });
    export(&other, &file(&other, "one"));
    theirs(&other, terraform, "Roll that back", None, &[APPLY]);
    let floor = Some(longest(&["group gone", "instance gone", "nat gone", "balancer gone"]));
    together(
        || ours(&scene, "Destroy", floor, || drop(scene.just_destroy())),
        || theirs(&other, terraform, "Destroy", floor, &[DESTROY]),
    );

    report(&scene, "destroy");

    // The host's group is the last thing to be asked for. Terraform's undo is a destroy.
    [&scene, &other].iter().for_each(|scene| {
        scene.fault("autoscaling:CreateAutoScalingGroup", json!({"code": "AccessDenied"}))
    });
    let (work, floor) = (
        "Fail the last create, and undo",
        Some(longest(&["instance gone", "nat gone", "balancer gone"])),
    );
    together(
        || {
            ours(&scene, work, floor, || {
                drop(scene.upload(&file(&scene, "one")).ends(Failed, StackState::RolledBack))
            })
        },
        || theirs(&other, terraform, work, floor, &[(APPLY.0, 1), DESTROY]),
    );
    report(&scene, "undo");
}
