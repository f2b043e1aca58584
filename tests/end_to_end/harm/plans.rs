//! Plans, progress lines and statuses tell the whole truth.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType, Tag,
};
use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[track_caller]
fn printed_plan(scene: &Scene, file: &str) -> String {
    scene.write("stack.yaml", file);
    scene.cli("plan stack.yaml --stack STACK").exits(3).stdout
}

/// What follows `sign` on each line that starts with it.
fn marked<'a>(plan: &'a str, sign: &str) -> Vec<&'a str> {
    plan.lines().filter_map(|line| line.trim_start().strip_prefix(sign)).map(str::trim).collect()
}

fn with_policy(scene: &Scene, statements: Value) -> String {
    let document = json!({"Version": "2012-10-17", "Statement": statements}).to_string();
    let fields = json!({"roleRef": {"name": scene.stack}, "policy": document});
    file([&scene.role(&scene.stack), &scene.manifest("iam/RolePolicy", "p", fields)])
}

#[test]
fn a_deny_that_becomes_an_allow_shows_with_its_statement() {
    let scene = Scene::without_region(Cloud::shared(), "diffing-policy");
    let with_last = |effect: &str| {
        let statements =
            [("Allow", "s3:GetObject"), ("Deny", "s3:PutObject"), (effect, "sqs:PurgeQueue")].map(
                |(effect, action)| json!({"Effect": effect, "Action": action, "Resource": "*"}),
            );
        with_policy(&scene, json!(statements))
    };
    scene.deploy(&with_last("Deny"));
    let plan = printed_plan(&scene, &with_last("Allow"));
    assert!(marked(&plan, "- ").iter().any(|line| line.contains("Deny")), "{plan}");
    assert!(marked(&plan, "+ ").iter().any(|line| line.contains("Allow")), "{plan}");
    assert_contains(plan, "sqs:PurgeQueue");
    scene.just_destroy();
}

#[test]
fn a_new_policy_is_shown_whole() {
    let scene = Scene::without_region(Cloud::shared(), "showing-policy");
    let buckets = Vec::from_iter((10..50).map(|number| format!("arn:aws:s3:::bucket-{number}/*")));
    let statement = json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": buckets});
    let plan = printed_plan(&scene, &with_policy(&scene, json!([statement])));
    buckets.iter().for_each(|bucket| assert_contains(&plan, bucket));
}

#[test]
fn a_script_is_shown_whole_and_a_change_to_its_order_as_a_diff() {
    let scene = Scene::new("diffing-script");
    let running = |lines: [&str; 4]| {
        let host = json!({"ami": "ami-0123456789abcdef0", "instanceType": "t3.micro", "subnetIdRef": {"name": "s"}, "userData": lines.join("\n")});
        let host = scene.manifest("ec2/Instance", "host", host);
        file([&scene.vpc("v"), &scene.subnet("s", "v", 1), &host])
    };
    let [start, save, wipe, end] = ["#!/bin/sh", "save-the-disk", "wipe-the-disk", "report-done"];
    let plan = printed_plan(&scene, &running([start, save, wipe, end]));
    let places = [start, save, wipe, end].map(|line| plan.find(line));
    assert!(places[0].is_some() && places.is_sorted(), "{plan}");

    scene.deploy(&running([start, save, wipe, end]));
    let plan = printed_plan(&scene, &running([start, wipe, save, end]));
    let is_moved =
        |line: &&str| marked(&plan, "- ").contains(line) && marked(&plan, "+ ").contains(line);
    assert!([save, wipe].iter().any(is_moved), "{plan}");
    [start, end].iter().for_each(|context| assert_contains(&plan, context));
    scene.destroy();
}

#[test]
fn no_text_of_a_users_can_forge_a_line_of_the_plan() {
    let scene = Scene::new("forging-lines");
    scene.deploy(&file([&scene.vpc("v")]));
    let tags = json!({"a\n= keep vpc.ec2/forged (ec2/VPC)": "b", "c": "\r\u{1b}[2KNo changes."});
    let [changed, new] = ["v", "w"].map(|name| scene.vpc(name).field("tags", tags.clone()));
    let plan = printed_plan(&scene, &file([&changed, &new]));
    assert_contains(&plan, "vpc.ec2/forged");
    assert_eq!(marked(&plan, "= keep"), [""; 0], "{plan}");
    assert!(!plan.contains(|c: char| c.is_control() && c != '\n'), "{plan:?}");
    scene.destroy();
}

#[test]
fn when_what_was_observed_is_managed_each_before_is_what_the_cloud_has() {
    let scene = Scene::new("observed-then-managed");
    let key = KeySchemaElement::builder().attribute_name("pk").key_type(KeyType::Hash);
    let attribute =
        AttributeDefinition::builder().attribute_name("pk").attribute_type(ScalarAttributeType::S);
    let creation = aws_sdk_dynamodb::Client::new(&scene.cloud.config_in(scene.region))
        .create_table()
        .table_name(&scene.stack)
        .billing_mode(BillingMode::PayPerRequest)
        .key_schema(key.build().unwrap())
        .attribute_definitions(attribute.build().unwrap())
        .tags(Tag::builder().key("team").value("old").build().unwrap());
    block_on(creation.send()).unwrap();
    let table = |fields| scene.manifest("dynamodb/Table", "t", fields).external(&scene.stack);
    scene.deploy(&file([&table(json!({})).spec("managementPolicies", json!(["Observe"]))]));

    let fields = json!({"hashKey": "pk", "attribute": [{"name": "pk", "type": "S"}], "tags": {"team": "new"}});
    let managed = file([&table(fields)]);
    scene.write("stack.yaml", &managed);
    let plan = scene.cli("plan stack.yaml --stack STACK --json").exits(3).json();
    let mut differences = plan["changes"].only()["fields"].items().to_vec();
    // The change of policy is the file's, and not the cloud's.
    differences.retain(|found| !found["field"].text().contains("anagement"));
    assert_eq!(differences, [json!({"field": "tags.team", "before": "old", "after": "new"})]);
    scene.deploy(&managed);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

/// Runs a command that leaves a resource in place, and must say so in `word`.
#[track_caller]
fn assert_told_as(scene: &Scene, line: &str, physical_id: &str, word: &str) {
    let Output { stdout, stderr, .. } = scene.cli(line).exits(0);
    let lines = stdout.lines().chain(stderr.lines());
    let told = Vec::from_iter(lines.filter(|line| line.contains(physical_id)));
    let says = |word: &str| told.iter().any(|line| line.split(' ').any(|each| each == word));
    assert!(says(word) && !says("deleting") && !says("removed"), "{told:#?}");
    assert!(!scene.live_vpc(physical_id).is_null());
}

#[test]
fn what_is_orphaned_is_told_as_released() {
    let scene = Scene::new("telling-orphans");
    let staying = scene.vpc("v");
    scene.deploy(&file([&staying, &scene.vpc("left").spec("deletionPolicy", json!("Orphan"))]));
    let id = scene.physical_id("vpc.ec2/left");
    scene.write("stack.yaml", &file([&staying]));
    assert_told_as(&scene, "apply stack.yaml --stack STACK --yes", &id, "released");
    scene.ec2("DeleteVpc", json!({"VpcId": id}));
    scene.destroy();
}

#[test]
fn what_is_forgotten_is_told_as_released() {
    let scene = Scene::new("telling-forgotten");
    scene.deploy(&file([&scene.vpc("v")]));
    let id = scene.physical_id("vpc.ec2/v");
    assert_told_as(&scene, "forget STACK --yes", &id, "released");
    scene.ec2("DeleteVpc", json!({"VpcId": id}));
}

#[test]
fn what_is_renamed_is_told_as_moved() {
    let scene = Scene::new("telling-renames");
    scene.deploy(&file([&scene.vpc("old")]));
    let id = scene.physical_id("vpc.ec2/old");
    let renaming = settings(json!({"moved": {"vpc.ec2/old": "vpc.ec2/new"}}));
    scene.write("stack.yaml", &file([&scene.vpc("new"), &renaming]));
    assert_told_as(&scene, "apply stack.yaml --stack STACK --yes", &id, "moved");
    scene.destroy();
}

/// A template with one network. `edit` is given a call that fails, since no network's id is JSON.
fn failing_template(scene: &Scene, edit: impl FnOnce(&mut Value, Value)) -> String {
    let mut template = json!({
        "ROSTemplateFormatVersion": "2015-09-01",
        "Resources": {"Vpc": {"Type": "ALIYUN::ECS::VPC", "Properties": {"CidrBlock": "10.0.0.0/8"}}},
        "Outputs": {"Sound": {"Value": {"Ref": "Vpc"}}},
    });
    edit(&mut template, json!({"Fn::GetJsonValue": ["key", {"Ref": "Vpc"}]}));
    file([&Manifest(template), &settings(json!({"region": format!("cn-{}", scene.stack)}))])
}

#[test]
fn a_function_that_fails_in_an_output_is_noted_with_its_error() {
    let scene = Scene::without_region(Cloud::shared(), "failing-output");
    let status = scene.deploy(&failing_template(&scene, |template, call| {
        template["Outputs"]["Broken"]["Value"] = call;
    }));
    assert_eq!(status.outputs["Sound"], scene.physical_id("Vpc"));
    let explains = |note: &String| note.contains("Broken") && note.contains("Fn::GetJsonValue");
    assert!(status.notes.iter().any(explains), "{:#?}", status.notes);
    scene.just_destroy();
}

#[test]
fn a_function_that_fails_in_a_property_stops_the_upload_with_its_error() {
    let scene = Scene::without_region(Cloud::shared(), "failing-property");
    let failing = failing_template(&scene, |template, call| {
        let properties = json!({"VpcId": {"Ref": "Vpc"}, "Description": call});
        template["Resources"]["Group"] =
            json!({"Type": "ALIYUN::ECS::SecurityGroup", "Properties": properties});
    });
    scene.upload(&failing).ends(Failed, StackState::RolledBack).says("Fn::GetJsonValue");

    // Once the network exists, the call can be made when planning.
    scene.deploy(&failing_template(&scene, |_, _| ()));
    let answer = scene.upload(&failing).says("Fn::GetJsonValue");
    assert!(matches!(answer.request.result, Rejected | Failed), "{:#?}", answer.request);
    scene.just_destroy();
}
