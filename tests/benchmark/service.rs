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

fn zoned(scene: &Scene, zones: &str, stage: &str) -> String {
    let bastion = json!({"allowedSSHCIDRBlocks": ["198.51.100.0/24"]});
    scene.file(zones, json!({"tags": {"Stage": stage}, "bastionHost": bastion}), Value::Null)
}

fn roll_back(scene: &Scene) {
    scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready);
}

pub fn life() {
    let (scene, other) = (Scene::new("benchmark"), Scene::new("compared"));
    let file = |scene: &Scene, stage: &str| zoned(scene, "abc", stage);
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

    let (work, floor) = ("Drop a zone", Some(waits["nat gone"]));
    export(&other, &zoned(&other, "ab", "two"));
    together(
        || ours(&scene, work, floor, || drop(scene.deploy(&zoned(&scene, "ab", "two")))),
        || theirs(&other, terraform, work, floor, &[APPLY]),
    );
    let (work, floor) = ("Roll that back", Some(waits["nat ready"]));
    export(&other, &file(&other, "two"));
    together(
        || ours(&scene, work, floor, || roll_back(&scene)),
        || theirs(&other, terraform, work, floor, &[APPLY]),
    );
    let floor = Some(longest(&["group gone", "instance gone", "nat gone", "balancer gone"]));
    together(
        || ours(&scene, "Destroy", floor, || drop(scene.just_destroy())),
        || theirs(&other, terraform, "Destroy", floor, &[DESTROY]),
    );

    report(&scene, "destroy");

    // The routes to the NAT gateways are the last creates. Terraform's undo is a destroy.
    for scene in [&scene, &other] {
        scene.fault("ec2:CreateRoute", json!({"containing": "NatGatewayId"}));
    }
    let (work, floor) =
        ("Fail the last create, and undo", floor.map(|gone| waits["nat ready"] + gone));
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

/// A month of scheduled checks of ten such stacks, and of sweeps, from what a few of each use.
pub fn idle() {
    const MINUTES: f64 = 30.0 * 24.0 * 60.0;
    const OTHER_PRICES: [(&str, f64); 2] = [("s3 writes", 5e-6), ("s3 reads", 0.4e-6)];
    let cloud = Cloud::installed(&["--parameter", "DriftSchedule=rate(12 hours)"]);
    let scene = Scene::alone(&cloud, "idle");
    scene.deploy(&zoned(&scene, "abc", "one"));
    as_in_aws(&scene);
    let due = json!({
        "EventBusName": "stackdrop",
        "Source": "stackdrop.schedule",
        "DetailType": "Drift Check Due",
        "Detail": json!({"stack": scene.stack}).to_string(),
    });
    let checks = Usage::of(&cloud, || {
        for _ in 0..10 {
            let before = scene.status().drift.checked_at;
            cloud.put_event(&due);
            scene.status_when(|status| status.drift.checked_at > before);
        }
        // An invocation is counted when it has ended.
        std::thread::sleep(Duration::from_secs(1));
    });
    let sweeps = Usage::of(&cloud, || std::thread::sleep(Duration::from_secs(65)));
    println!("| A month of | Lambda, SQS and DynamoDB | S3 |\n|---|---|---|");
    let times = MINUTES / sweeps.used("invocations");
    for (what, usage, times) in [("Checks", checks, MINUTES / 15.0), ("Sweeps", sweeps, times)] {
        let [bill, other] = [&PRICES[..], &OTHER_PRICES].map(|prices| usage.at(prices) * times);
        println!("| {what} | ${bill:.2} | ${other:.2} |");
    }
}
