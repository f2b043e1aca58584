//! Destroy and forget: always approved, and never careless with data.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[test]
fn destroy_needs_an_approval_and_a_word_on_data() {
    let scene = Scene::new("doomed");
    let file = scene.file("a", json!({}), json!({"approval": "never"}));
    scene.deploy(&file);
    let volume = scene.physical_id("data-volume");
    scene.without_mutating(|| {
        scene
            .request("Destroy Requested", json!({}))
            .ends(Rejected, StackState::Ready)
            .says("data-volume holds data");
        assert_contains(
            scene.cli("destroy STACK --yes").exits(1).stderr,
            "--delete-data or --keep-data",
        );
        assert_contains(
            scene.cli("destroy STACK --delete-data").exits(1).stderr,
            "stackdrop approve",
        );
        assert_contains(
            scene.cli("approve STACK --hash other").exits(1).stderr,
            "the plan that waits now is",
        );
        scene
            .request("Destroy Requested", json!({"data": "keep"}))
            .ends(AwaitingApproval, StackState::Ready)
            .says("it destroys the stack");
    });
    scene.cli("approve STACK").exits(0);
    assert_eq!(
        Vec::from_iter(
            scene.things().into_keys().filter(|id| id.starts_with("vpc") || *id == volume)
        ),
        [volume.as_str()]
    );
    let status = serde_json::to_value(scene.status()).unwrap();
    assert_eq!(
        (&status["state"], &status["resources"].only()["state"]),
        (&Value::from("destroyed"), &json!("kept"))
    );

    scene.deploy(&file);
    assert_eq!(
        scene.physical_id("data-volume"),
        volume,
        "a revision that names kept data takes it back"
    );
    scene.cli("destroy STACK --delete-data --yes").exits(0);
    scene.assert_nothing_is_left();

    let remade = scene
        .request("Rollback Requested", json!({"to": 1}))
        .ends(AwaitingApproval, StackState::Destroyed)
        .says("it makes data-volume again, empty");
    assert!(remade.status.plan.unwrap().needs_explicit_approval);
}

/// S18
#[test]
fn a_foreign_blocker_is_named_left_alone_and_waited_out() {
    let scene = Scene::new("blocked");
    scene
        .deploy(&scene.with(json!({"bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}})));
    let (group, subnet) = (
        scene.physical_id("management-group"),
        scene.physical_id(&format!("private-subnet-{}", scene.zone('a'))),
    );
    let interface = scene.ec2("CreateNetworkInterface", json!({"SubnetId": subnet, "Groups": [group]}))["NetworkInterface"]["NetworkInterfaceId"].clone();
    let waiting = scene.request("Destroy Requested", json!({"data": "delete"}));
    scene.cloud.put(&format!("approvals/blocked/{}", waiting.status.plan.unwrap().hash), "");

    let status = scene.status_when(|status| {
        status.resources.iter().any(|resource| {
            resource.waiting_for.as_ref().is_some_and(|why| why.contains(interface.text()))
        })
    });
    assert_eq!(status.state, StackState::Destroying);
    scene.ec2("DeleteNetworkInterface", json!({"NetworkInterfaceId": interface}));
    scene.answer(&waiting.request.id).ends(Done, StackState::Destroyed);
    scene.assert_nothing_is_left();
}

#[test]
fn forget_gives_up_ownership_and_deletes_nothing() {
    let scene = Scene::new("forgotten");
    scene.deploy(&scene.with(json!({})));
    scene.without_mutating(|| {
        scene
            .request("Forget Requested", json!({}))
            .ends(AwaitingApproval, StackState::Ready)
            .says("it forgets the stack");
        scene.cli("forget STACK --yes").exits(0);
    });
    assert_eq!((scene.status().state, scene.status().resources), (StackState::Empty, Vec::new()));
}
