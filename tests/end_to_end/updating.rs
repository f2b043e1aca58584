//! A new upload changes only what differs, and waits when it should.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

fn host(scene: &Scene) -> Value {
    scene.all("AutoScalingGroups").only()["Instances"].only()["InstanceId"].clone()
}

#[test]
fn zones_are_added_and_reordered_and_the_bastion_comes_changes_and_goes() {
    let scene = Scene::new("growing");
    scene.deploy(&scene.file("b", json!({}), Value::Null));
    let (volume, instance) = (scene.physical_id("data-volume"), host(&scene));

    let (_, calls) = scene.mutations_during(|| {
        scene.upload(&scene.file("ba", json!({}), Value::Null)).ends(Done, StackState::Ready)
    });
    assert_eq!(
        calls,
        set([
            "AllocateAddress",
            "AssociateRouteTable",
            "CreateNatGateway",
            "CreateRoute",
            "CreateRouteTable",
            "CreateSubnet"
        ])
    );
    let reordered = scene
        .without_mutating(|| scene.upload(&scene.file("ab", json!({}), Value::Null)))
        .ends(Done, StackState::Ready);
    assert_eq!(reordered.status.revision, 2);
    let without_bastion = scene.picture();

    let with_bastion = |block: &str, disk: &str| {
        scene.file("ab", json!({"bastionHost": {"allowedSSHCIDRBlocks": [block], "rootVolume": {"volumeType": disk}}}), Value::Null)
    };
    let added = scene.upload(&with_bastion("198.51.100.0/24", "gp2")).ends(Done, StackState::Ready);
    assert!(added.status.outputs.contains_key("bastionAddress"));
    let bastion = scene.physical_id("bastion");

    let waiting = scene
        .without_mutating(|| scene.upload(&with_bastion("203.0.113.0/24", "gp3")))
        .says("it deletes bastion-in-22-198.51.100.0/24");
    let (_, calls) =
        scene.mutations_during(|| scene.approve(&waiting).ends(Done, StackState::Ready));
    assert_eq!(
        calls,
        set(["AuthorizeSecurityGroupIngress", "ModifyVolume", "RevokeSecurityGroupIngress"])
    );
    assert_eq!(scene.physical_id("bastion"), bastion);

    assert!(
        !scene
            .deploy(&scene.file("ab", json!({}), Value::Null))
            .outputs
            .contains_key("bastionAddress")
    );
    scene.assert_looks_like(&without_bastion);
    assert_eq!((scene.physical_id("data-volume"), host(&scene)), (volume, instance));
    scene
        .upload(&scene.file("a", json!({}), Value::Null))
        .ends(Rejected, StackState::Ready)
        .says("data-volume: availabilityZone cannot change");
}

#[test]
fn a_new_template_rolls_the_host_and_a_new_tag_does_not() {
    let scene = Scene::new("rolling");
    scene.deploy(&scene.with(json!({"tags": {"Stage": "one", "Old": "yes"}})));
    let (volume, first_host) = (scene.physical_id("data-volume"), host(&scene));

    let tags = json!({"tags": {"Stage": "two"}});
    scene.upload(&scene.with(tags.clone())).ends(Done, StackState::Ready);
    assert_eq!(host(&scene), first_host);
    for thing in scene.things().values().filter(|thing| thing.tag("Name").is_some()) {
        assert_eq!((thing.tag("Stage"), thing.tag("Old")), (Some("two"), None), "{thing}");
    }

    scene
        .upload(&scene.file("a", tags, json!({"management": {"instanceType": "t3.large"}})))
        .ends(Done, StackState::Ready);
    assert_ne!(host(&scene), first_host);
    assert_eq!(scene.things()[host(&scene).text()]["InstanceType"], "t3.large");
    assert_eq!(scene.physical_id("data-volume"), volume);
}

#[test]
fn a_network_that_moves_is_replaced_and_the_data_stays() {
    let scene = Scene::new("renumbered");
    scene.deploy(&scene.with(json!({})));
    let (volume, before) = (scene.physical_id("data-volume"), scene.picture());
    let network = |vpc: &str, private: &str, public: &str| {
        let zones = [scene.zone('a')];
        scene.with(json!({"dedicatedVPC": {"vpcCIDRBlock": vpc, "availabilityZones": zones, "privateSubnetCIDRBlocks": [private], "publicSubnetCIDRBlocks": [public]}}))
    };

    // Both new blocks overlap the old, so the old subnets and all that is in them must go first.
    let widened = network("10.0.0.0/16", "10.0.0.0/23", "10.0.100.0/23");
    let waiting = scene.upload(&widened).says("it replaces host");
    assert!(
        waiting
            .status
            .plan
            .as_ref()
            .unwrap()
            .changes
            .iter()
            .any(|change| change.kind == "ec2/Subnet" && change.undo_cannot_restore.is_some())
    );
    scene.fault("autoscaling:CreateAutoScalingGroup", json!({"times": 1}));
    scene.approve(&waiting).ends(Failed, StackState::RolledBack);
    scene.assert_looks_like(&before);

    for (file, block) in [
        (widened, "10.0.0.0/23"),
        (network("10.9.0.0/16", "10.9.1.0/24", "10.9.2.0/24"), "10.9.1.0/24"),
    ] {
        assert_eq!(scene.deploy(&file).leftovers, []);
        let things = scene.things();
        assert_eq!(things[things[host(&scene).text()]["SubnetId"].text()]["CidrBlock"], block);
        assert_eq!(
            (scene.all("Subnets").items().len(), scene.physical_id("data-volume")),
            (2, volume.clone())
        );
    }
    scene.cli("drift STACK").exits(0);
    scene.destroy();
}

/// S25
#[test]
fn plan_shows_each_field_and_changes_nothing() {
    let scene = Scene::new("planned");
    scene.write("planned.yaml", &scene.with(json!({})));
    let first = scene.without_mutating(|| scene.cli("plan planned.yaml").exits(3));
    assert_contains(&first.stdout, "+ create vpc (ec2/VPC)\n");
    assert_contains(&first.stdout, "\n    cidrBlock: 10.0.0.0/16");
    assert_contains(&first.stdout, "vpcId: (known after apply)");
    assert_eq!(scene.cloud.uploads().versions("status/planned"), Vec::<String>::new());
    scene.cli("apply planned.yaml").exits(0);
    assert_contains(scene.cli("plan planned.yaml").exits(0).stdout, "No changes.");

    scene.write(
        "planned.yaml",
        &scene.with(json!({"dataVolume": {"sizeGiB": 50}, "iam": {"path": "/moved/"}})),
    );
    let plan = scene.without_mutating(|| scene.cli("plan planned.yaml").exits(3)).stdout;
    for part in [
        "size: 32 -> 50",
        "undo cannot restore size, which cannot shrink again",
        "± replace host-role",
        "because name cannot change in place",
        "path: / -> /moved/",
    ] {
        assert_contains(&plan, part);
    }
    let json = scene.cli("plan planned.yaml --json").exits(3).json();
    assert!(json["changes"].items().iter().any(|change| change["fields"] == json!([{"field": "size", "before": 32, "after": 50}])), "{json}");

    assert_contains(
        scene.without_mutating(|| scene.cli("apply planned.yaml --yes").exits(1)).stdout,
        "its change to data-volume cannot be undone",
    );
    scene.cli("approve STACK").exits(0);
    assert_eq!(scene.things()[&scene.physical_id("data-volume")]["Size"], 50);

    let back = scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready).status;
    assert_contains(back.notes.join("\n"), "data-volume: size stays 50");
    scene.cli("drift STACK").exits(0);
}

/// S25
#[test]
fn an_approval_is_for_one_plan_and_a_paused_stack_waits() {
    let scene = Scene::new("approvals");
    let tagged = |stage: &str| scene.with(json!({"tags": {"Stage": stage}}));
    scene.write("approvals.yaml", &tagged("one"));
    scene.write(
        "always.yaml",
        "apiVersion: stackdrop/v1\nkind: Settings\nspec: {approval: always}\n",
    );
    assert_contains(
        scene.cli("apply approvals.yaml --settings always.yaml").exits(1).stdout,
        "approval: always",
    );
    scene.cli("apply approvals.yaml --settings always.yaml --yes").exits(0);

    let older = scene.upload(&tagged("two")).says("approval: always");
    let newer = scene.upload(&tagged("three")).ends(AwaitingApproval, StackState::Ready);
    assert_eq!(newer.status.request(&older.request.id).unwrap().result, Superseded);
    scene.ec2("CreateTags", json!({"Resources": [scene.physical_id("vpc")], "Tags": [{"Key": "Stage", "Value": "by hand"}]}));
    let replanned = scene.without_mutating(|| {
        scene.cloud.put(&format!("approvals/approvals/{}", older.status.plan.unwrap().hash), "");
        scene
            .approve(&newer)
            .ends(AwaitingApproval, StackState::Ready)
            .says("overwrites a hand-made change to vpc")
    });
    assert!(scene.approve(&replanned).ends(Done, StackState::Ready).request.approved_by.is_some());
    assert_eq!(scene.all("Vpcs").only().tag("Stage"), Some("three"));

    scene.cli("pause STACK").exits(0);
    scene.write("approvals.yaml", &tagged("four"));
    assert_contains(scene.cli("apply approvals.yaml --yes").exits(1).stdout, "the stack is paused");
    scene.request("Cancel Requested", json!({})).ends(Done, StackState::Ready);
    scene.request("Resume Requested", json!({})).ends(Done, StackState::Ready);
    scene.cli("apply approvals.yaml").exits(0);
}
