//! What is too large is refused at once, and leaves the stack as able as it was.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

const KIB: usize = 1024;

fn validate(scene: &Scene, file: &str) -> Output {
    scene.write("stack.yaml", file);
    scene.cli("validate stack.yaml")
}

#[track_caller]
fn assert_refused(scene: &Scene, file: &str) {
    validate(scene, file).exits(1);
    scene.upload(file).ends(Rejected, StackState::Empty);
}

#[test]
fn a_request_with_too_much_detail_is_rejected_and_the_stack_takes_the_next() {
    let scene = Scene::without_region(Cloud::shared(), "verbose-requests");
    scene.deploy(&file([&scene.role(&scene.stack)]));
    let check =
        |bytes| scene.request("Drift Check Requested", json!({"reason": "x".repeat(bytes)}));
    check(3 * KIB).ends(Done, StackState::Ready);
    check(4 * KIB).ends(Rejected, StackState::Ready);

    let ids = Vec::from_iter((0..2000).map(|number| format!("{number:0100}")));
    for _ in 0..3 {
        scene.request("Retry Requested", json!({"skip": ids})).ends(Rejected, StackState::Ready);
    }
    scene.assert_in_sync();
    scene.just_destroy();
}

#[test]
fn more_user_data_than_ec2_takes_is_refused() {
    let scene = Scene::without_region(Cloud::shared(), "long-script");
    let running = |bytes: usize| {
        let script = "x".repeat(bytes);
        let encoded = json!(BASE64_STANDARD.encode(&script));
        let host = json!({"ami": "ami-0123456789abcdef0", "instanceType": "t3.micro"});
        let host = scene.manifest("ec2/Instance", "host", host);
        [
            host.clone().field("userData", script.into()),
            host.field("userDataBase64", encoded.clone()),
            scene.manifest("ec2/LaunchTemplate", "t", json!({"userData": encoded})),
        ]
        .map(|manifest| file([&manifest]))
    };
    for file in running(16 * KIB) {
        validate(&scene, &file).exits(0);
    }
    for file in [16 * KIB + 1, 450 * KIB].into_iter().flat_map(running) {
        assert_refused(&scene, &file);
    }
}

#[test]
fn a_resource_whose_fields_would_not_fit_its_record_is_refused() {
    let scene = Scene::without_region(Cloud::shared(), "long-fields");
    let described = |bytes: usize| {
        let statement = json!({"Sid": "x".repeat(bytes), "Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"});
        file([&scene.manifest("iam/Policy", &scene.stack, json!({"policy": policy(statement)}))])
    };
    validate(&scene, &described(4 * KIB)).exits(0);
    assert_refused(&scene, &described(64 * KIB));
}

#[test]
fn a_stack_with_too_many_references_is_refused_by_the_limits_name() {
    let scene = Scene::without_region(Cloud::shared(), "many-references");
    // Each group's selector matches every subnet.
    let selecting = |count: u8| {
        let pair = |number: u8| {
            let name = format!("n{number}");
            let fields = json!({"subnetIdSelector": {"matchLabels": {"tier": "data"}}});
            let subnet = scene.subnet(&name, "v", number).label("tier", "data");
            file([&subnet, &scene.manifest("rds/SubnetGroup", &name, fields)])
        };
        file([&scene.vpc("v")]) + &String::from_iter((0..count).map(pair))
    };
    validate(&scene, &selecting(220)).exits(0);
    let refused = validate(&scene, &selecting(225)).exits(1);
    assert_contains(refused.stdout + &refused.stderr, "50000");
}
