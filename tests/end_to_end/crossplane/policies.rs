//! `managementPolicies`, `deletionPolicy`, `initProvider` and pausing.

use serde_json::{Value, json};
use stackdrop_model::status::{DriftState, Outcome::*, StackState, Status};

use crate::harness::*;

const VALID: [&str; 15] = [
    "*", "", "O", "OC", "OU", "OD", "OL", "OCU", "OCD", "OCL", "OUL", "OCUD", "OCUL", "OCDL",
    "OCUDL",
];

fn policies(letters: &str) -> Value {
    let word = |letter| {
        ["*", "Observe", "Create", "Update", "Delete", "LateInitialize"]
            .into_iter()
            .find(|word| word.starts_with(letter))
    };
    json!(Vec::from_iter(letters.chars().map(word)))
}

fn condition(status: &Status, id: &str, name: &str) -> String {
    let resource = status.resources.iter().find(|resource| resource.id.as_str() == id).unwrap();
    let condition = resource.conditions.iter().find(|condition| condition.r#type == name).unwrap();
    format!("{} {}", condition.status, condition.reason)
}

#[test]
fn every_valid_set_behaves_as_in_crossplane_with_either_deletion_policy() {
    let scene = Scene::new("policies");
    let allows = |set: &str, letter| set == "*" || set.contains(letter);
    let cases = Vec::from_iter(VALID.into_iter().flat_map(|set| {
        ["Delete", "Orphan"].map(|deletion| {
            let name = format!("{}-{deletion}", set.replace('*', "all") + "set").to_lowercase();
            // What may not be created must exist already.
            let existing = (!allows(set, 'C')).then(|| scene.vpc_by_hand(json!({"stage": "one"})));
            (set, deletion, name, existing)
        })
    }));
    let at = |stage: &str| {
        file(&Vec::from_iter(cases.iter().map(|(set, deletion, name, existing)| {
            let vpc = scene
                .vpc(name)
                .field("tags", json!({"stage": stage}))
                .spec("managementPolicies", policies(set))
                .spec("deletionPolicy", json!(deletion));
            existing.iter().fold(vpc, |vpc, id| vpc.external(id))
        })))
    };
    scene.deploy(&at("one"));
    let status = scene.deploy(&at("two"));
    scene.assert_in_sync();
    let ids = Vec::from_iter(cases.iter().map(|(.., name, existing)| {
        existing.clone().unwrap_or_else(|| scene.physical_id(&format!("vpc.ec2/{name}")))
    }));
    for ((set, _, name, _), id) in cases.iter().zip(&ids) {
        assert_eq!(
            scene.live_vpc(id).tag("stage"),
            Some(if allows(set, 'U') { "two" } else { "one" }),
            "{name}"
        );
        assert_eq!(
            condition(&status, &format!("vpc.ec2/{name}"), "Synced"),
            if set.is_empty() { "False ReconcilePaused" } else { "True ReconcileSuccess" }
        );
    }
    scene.just_destroy();
    for ((set, deletion, name, _), id) in cases.iter().zip(&ids) {
        let is_deleted = if *set == "*" { *deletion == "Delete" } else { set.contains('D') };
        assert_eq!(scene.live_vpc(id).is_null(), is_deleted, "{name}");
        if !is_deleted {
            scene.ec2("DeleteVpc", json!({"VpcId": id}));
        }
    }
}

#[test]
fn other_sets_are_rejected_and_what_is_only_observed_must_exist() {
    let scene = Scene::new("bad-policies");
    scene.without_mutating(|| {
        for set in ["OUD", "ODL", "OUDL", "CUD", "*O"] {
            scene
                .upload(&file([&scene.vpc("a").spec("managementPolicies", policies(set))]))
                .ends(Rejected, StackState::Empty)
                .says("managementPolicies");
        }
        let absent = scene
            .vpc("a")
            .spec("managementPolicies", policies("O"))
            .external("vpc-0123456789abcdef0");
        scene
            .upload(&file([&absent]))
            .ends(Rejected, StackState::Empty)
            .says("vpc-0123456789abcdef0");
    });
}

#[test]
fn what_only_init_provider_gives_is_set_once_and_then_left_alone() {
    let scene = Scene::new("initial");
    let vpc = scene
        .vpc("a")
        .field("tags", json!({"kept": "ours"}))
        .spec("initProvider", json!({"tags": {"kept": "loses", "once": "first"}}));
    let status = scene.deploy(&file([&vpc]));
    let id = scene.physical_id("vpc.ec2/a");
    assert_eq!(
        ["kept", "once"].map(|key| scene.live_vpc(&id).tag(key).map(str::to_owned)),
        ["ours", "first"].map(|value| Some(value.to_owned()))
    );
    assert_eq!(condition(&status, "vpc.ec2/a", "Ready"), "True Available");
    let at_provider = status.resources[0].at_provider.as_ref().unwrap();
    assert_eq!(
        (&at_provider["id"], &at_provider["cidrBlock"]),
        (&json!(id), &json!("10.0.0.0/16"))
    );

    scene.ec2(
        "CreateTags",
        json!({"Resources": [id], "Tags": [{"Key": "once", "Value": "theirs"}]}),
    );
    scene.assert_in_sync();
    scene.deploy(&file([&vpc.field("tags", json!({"kept": "changed"}))]));
    assert_eq!(scene.live_vpc(&id).tag("once"), Some("theirs"));
    scene.destroy();
}

#[test]
fn a_paused_resource_is_not_touched_until_it_is_resumed() {
    let scene = Scene::new("paused-one");
    let at = |stage: &str, paused: &str| {
        file([&scene.vpc("a").field("tags", json!({"stage": stage})).annotated("paused", paused)])
    };
    scene.deploy(&at("one", "false"));
    let status = scene.without_mutating(|| scene.deploy(&at("two", "true")));
    assert_eq!(condition(&status, "vpc.ec2/a", "Synced"), "False ReconcilePaused");
    assert_eq!(scene.check().state, DriftState::InSync);
    scene.deploy(&at("two", "false"));
    assert_eq!(scene.live_vpc(&scene.physical_id("vpc.ec2/a")).tag("stage"), Some("two"));
    scene.destroy();
}
