//! Refs and Selectors, and the files that cannot be resolved.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[test]
fn what_cannot_be_resolved_is_rejected_with_its_line_and_the_candidates() {
    let scene = Scene::new("unresolved");
    let (red, blue) =
        (scene.vpc("red").label("tier", "web"), scene.vpc("blue").label("tier", "web"));
    let selecting = scene.manifest(
        "ec2/RouteTable",
        "t",
        json!({"vpcIdSelector": {"matchLabels": {"tier": "web"}}}),
    );
    let replica = |name, source| {
        scene.manifest(
            "rds/Instance",
            name,
            json!({"instanceClass": "db.t3.micro", "replicateSourceDbRef": {"name": source}}),
        )
    };
    let cases = [
        (
            file([&red, &blue, &scene.subnet("s", "green", 1)]),
            "green",
            "there is no ec2/VPC named green. The candidates are",
        ),
        (file([&red, &blue, &selecting]), "vpcIdSelector", "it is ambiguous: it matches"),
        (
            file([&red, &scene.manifest("ec2/Subnit", "s", json!({}))]),
            "Subnit",
            "Did you mean `Subnet`?",
        ),
        (
            file([&replica("one", "two"), &replica("two", "one")]),
            "Instance",
            "form a cycle: instance.rds/one -> instance.rds/two -> instance.rds/one",
        ),
        (
            file([&red.clone().field("ipv4IpamPoolId", json!("p"))]),
            "ipv4IpamPoolId",
            "does not support this field of ec2/VPC",
        ),
    ];
    for (index, (text, marker, message)) in cases.iter().enumerate() {
        let answer = scene
            .without_mutating(|| scene.upload(text))
            .ends(Rejected, StackState::Empty)
            .says(message);
        let line = answer.request.errors[0].at.unwrap().line as usize;
        assert_contains(text.lines().nth(line - 1).unwrap(), marker);
        assert!(
            index > 1 || ["red", "blue"].iter().all(|name| answer.errors().contains(name)),
            "{}",
            answer.errors()
        );
    }
}

#[test]
fn a_selector_keeps_its_choice_unless_it_says_always() {
    let scene = Scene::new("sticky");
    let table = |policy| {
        scene.manifest(
            "ec2/RouteTable",
            "t",
            json!({"vpcIdSelector": {"matchLabels": {"tier": "web"}, "policy": policy}}),
        )
    };
    let vpc_of_table = || {
        scene.ec2(
            "DescribeRouteTables",
            json!({"RouteTableIds": [scene.physical_id("routetable.ec2/t")]}),
        )["RouteTables"][0]["VpcId"]
            .clone()
    };
    scene.deploy(&file([
        &scene.vpc("red").label("tier", "web"),
        &scene.vpc("blue"),
        &table(json!({})),
    ]));
    let (red, blue) = (scene.vpc("red"), scene.vpc("blue").label("tier", "web"));
    let status = scene.without_mutating(|| scene.deploy(&file([&red, &blue, &table(json!({}))])));
    assert_contains(status.notes.join("\n"), "keeps what it first chose");
    assert_eq!(vpc_of_table(), scene.physical_id("vpc.ec2/red"));
    scene.deploy(&file([&red, &blue, &table(json!({"resolve": "Always"}))]));
    assert_eq!(vpc_of_table(), scene.physical_id("vpc.ec2/blue"));
    scene.destroy();
}

#[test]
fn a_list_of_namespaced_kinds_runs_and_writes_its_connection_details() {
    let scene = Scene::new("namespaced");
    let mut queue = scene
        .manifest("sqs/Queue", "jobs", json!({"name": "namespaced-jobs"}))
        .spec("writeConnectionSecretToRef", json!({"name": "jobs"}))
        .0;
    (queue["apiVersion"], queue["metadata"]["namespace"]) =
        (json!("sqs.aws.m.upbound.io/v1beta1"), json!("shop"));
    let mut bucket = scene
        .manifest("s3/Bucket", "", json!({}))
        .spec("publishConnectionDetailsTo", json!({"name": "files"}))
        .0;
    bucket["metadata"] = json!({"generateName": "namespaced-"});
    let text = json!({"apiVersion": "v1", "kind": "List", "items": [queue, bucket]}).to_string();
    scene.deploy(&text);
    assert_eq!(
        scene.cli("outputs STACK --reveal shop/jobs").exits(0).json()["url"],
        scene.physical_id("queue.sqs/shop/jobs")
    );
    assert_contains(
        scene.cli("outputs STACK --reveal files").exits(0).json()["arn"].text(),
        "arn:aws:s3:::namespaced-",
    );
    assert_eq!(
        scene.without_mutating(|| scene.deploy(&format!("{text}\n"))).revision,
        1,
        "a generated name stays"
    );
    scene.destroy_manifests();
}

#[test]
fn s2_a_key_whose_create_goes_unanswered_is_made_once() {
    let scene = Scene::new("lost-key");
    let keys = || scene.aws("kms", "ListKeys", json!({}))["Keys"].items().len();
    let before = keys();
    scene.weather(json!({"hidden_for": 30}));
    scene.fault("kms:CreateKey", json!({"effect": "lose-reply", "times": 1}));
    scene.deploy(&file([&scene.manifest("kms/Key", "k", json!({"deletionWindowInDays": 7}))]));
    scene.weather(json!({}));
    assert_eq!((scene.lift_faults(), keys()), (1, before + 1));
    scene.destroy();
}
