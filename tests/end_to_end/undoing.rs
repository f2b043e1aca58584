//! A run that fails is undone.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

const CREATES: [&str; 23] = [
    "ec2:CreateVpc",
    "ec2:CreateSubnet",
    "ec2:CreateInternetGateway",
    "ec2:AllocateAddress",
    "ec2:CreateNatGateway",
    "ec2:CreateRouteTable",
    "ec2:CreateRoute",
    "ec2:AssociateRouteTable",
    "ec2:CreateSecurityGroup",
    "ec2:AuthorizeSecurityGroupIngress",
    "ec2:AuthorizeSecurityGroupEgress",
    "ec2:CreateVolume",
    "ec2:ImportKeyPair",
    "ec2:CreateLaunchTemplate",
    "ec2:RunInstances",
    "autoscaling:CreateAutoScalingGroup",
    "elasticloadbalancing:CreateLoadBalancer",
    "elasticloadbalancing:CreateTargetGroup",
    "elasticloadbalancing:CreateListener",
    "iam:CreateRole",
    "iam:PutRolePolicy",
    "iam:CreateInstanceProfile",
    "s3:PutObject",
];

/// The second call of each create that takes more than one.
const SECOND_CALLS: [&str; 4] = [
    "ec2:ModifyVpcAttribute",
    "ec2:AttachInternetGateway",
    "ec2:RevokeSecurityGroupEgress",
    "iam:AddRoleToInstanceProfile",
];

/// S4, and S19's lasting denial
#[test]
fn denying_any_create_leaves_the_account_as_it_was() {
    let denied: Vec<_> = CREATES.iter().chain(&SECOND_CALLS).collect();
    in_parallel(denied.chunks(7).enumerate(), |(number, actions)| {
        let scene = Scene::new(&format!("denied-{number}"));
        for action in actions {
            scene.fault(action, json!({"message": format!("You may not call {action}")}));
            let answer =
                scene.upload(&scene.with_everything()).ends(Failed, StackState::RolledBack);
            assert_eq!(
                answer
                    .says(&format!("UnauthorizedOperation: You may not call {action}"))
                    .status
                    .revision,
                0
            );
            assert!(
                (1..=4).contains(&scene.lift_faults()),
                "{action} is tried once for each resource"
            );
            scene.assert_nothing_is_left();
        }
    });
}

/// S4
#[test]
fn a_half_made_resource_is_finished_and_not_made_again() {
    let scene = Scene::new("half-made");
    for action in SECOND_CALLS {
        scene.fault(action, json!({"status": 500, "code": "InternalError", "times": 2}));
    }
    let (_, calls) = scene.calls_during(|| scene.deploy(&scene.with(json!({}))));
    assert_eq!(scene.lift_faults(), 8);
    for action in
        ["CreateVpc", "CreateInternetGateway", "CreateSecurityGroup", "CreateInstanceProfile"]
    {
        assert_eq!(calls.iter().filter(|call| call.action == action).count(), 1, "{action}");
    }
    scene.cli("drift STACK").exits(0);
}

/// S4
#[test]
fn what_has_our_name_but_not_our_tag_is_never_adopted() {
    let scene = Scene::new("name-taken");
    let vpc = scene.ec2("CreateVpc", json!({"CidrBlock": "172.20.0.0/16"}))["Vpc"]["VpcId"].clone();
    let subnet = scene.ec2("CreateSubnet", json!({"VpcId": vpc, "CidrBlock": "172.20.1.0/24"}))["Subnet"]["SubnetId"].clone();
    let file = scene.with(json!({"dedicatedVPC": null, "existingVPC": {"subnetID": subnet}}));
    let group = scene.ec2("CreateSecurityGroup", json!({"VpcId": vpc, "GroupName": format!("{}-management", scene.id), "Description": "theirs"}));
    let before = scene.picture();
    scene.upload(&file).ends(Failed, StackState::RolledBack).says("InvalidGroup.Duplicate");
    scene.assert_looks_like(&before);

    scene.ec2("DeleteSecurityGroup", json!({"GroupId": group["GroupId"]}));
    scene.ec2("CreateLaunchTemplate", json!({"LaunchTemplateName": format!("{}-host", scene.id), "LaunchTemplateData": {"InstanceType": "t3.nano"}}));
    let before = scene.picture();
    scene
        .request("Retry Requested", json!({}))
        .ends(Failed, StackState::RolledBack)
        .says("exists already, and this run did not make it");
    scene.assert_looks_like(&before);
}

fn mixed_update(scene: &Scene) -> [String; 2] {
    let bastion =
        |block: &str, key: Value| json!({"allowedSSHCIDRBlocks": [block], "rootVolume": key});
    let first = json!({"bastionHost": bastion("198.51.100.0/24", json!({})), "tags": {"Stage": "one", "Old": "yes"}});
    let second = json!({
        "bastionHost": bastion("203.0.113.0/24", json!({"kmsKeyARN": scene.kms_key})),
        "tags": {"Stage": "two"},
        "version": "aws-1.14.2-gke.0",
        "dataVolume": {"volumeType": "gp3"},
    });
    let settings = json!({"approval": "never"});
    [scene.file("ab", first, settings.clone()), scene.file("ac", second, settings)]
}

/// S6
#[test]
fn failing_each_step_of_a_mixed_update_restores_the_earlier_state() {
    let actions = [
        "ec2:CreateSubnet",
        "ec2:AllocateAddress",
        "ec2:CreateNatGateway",
        "ec2:CreateRouteTable",
        "ec2:CreateRoute",
        "ec2:AssociateRouteTable",
        "ec2:AuthorizeSecurityGroupIngress",
        "ec2:RunInstances",
        "ec2:ModifyVolume",
        "ec2:CreateLaunchTemplateVersion",
        "ec2:CreateTags",
        "ec2:DeleteTags",
        "s3:PutObject",
        "iam:PutRolePolicy",
        "iam:TagRole",
        "elasticloadbalancing:AddTags",
        "autoscaling:UpdateAutoScalingGroup",
        "autoscaling:StartInstanceRefresh",
    ];
    in_parallel(actions.chunks(6).enumerate(), |(number, actions)| {
        let scene = Scene::new(&format!("mixed-{number}"));
        let [first, second] = mixed_update(&scene);
        let resources = scene.deploy(&first).resources;
        let before = scene.picture();
        for action in actions {
            scene.fault(action, json!({"times": 1}));
            let status = scene
                .upload(&second)
                .ends(Failed, StackState::RolledBack)
                .says("UnauthorizedOperation")
                .status;
            assert_eq!(
                (scene.lift_faults(), status.revision, &status.resources),
                (1, 1, &resources),
                "{action}"
            );
            scene.assert_looks_like(&before);
        }
    });
}

#[test]
fn a_delete_that_fails_after_the_commit_is_a_leftover_and_goes_once_it_can() {
    let scene = Scene::new("leftover");
    let [first, second] = mixed_update(&scene);
    scene.deploy(&first);
    let address = scene.physical_id(&format!("nat-address-{}", scene.zone('b')));
    scene.fault("ec2:ReleaseAddress", json!({}));
    let status = scene.deploy(&second);
    let [leftover] = &status.leftovers[..] else { panic!("{:#?}", status.leftovers) };
    assert_eq!((status.revision, leftover.physical_id.as_ref()), (2, Some(&address)));
    assert_contains(&leftover.message, "UnauthorizedOperation");

    scene.lift_faults();
    let status = scene.status_when(|status| status.leftovers.is_empty());
    assert_eq!(
        (status.state, status.revision, scene.things().get(&address)),
        (StackState::Ready, 2, None)
    );
}

/// S5
#[test]
fn a_stuck_undo_names_its_blocker_and_has_three_ways_out() {
    let scene = Scene::new("stuck");
    let first = scene.with(json!({"tags": {"Stage": "one"}}));
    let second = scene.with(json!({"tags": {"Stage": "two"}, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}}));
    scene.deploy(&first);
    let before = scene.picture();
    let stick = || {
        scene.fault("ec2:RunInstances", json!({}));
        scene.fault("ec2:DeleteSecurityGroup", json!({}));
        scene
            .upload(&second)
            .ends(Failed, StackState::Stuck)
            .says("bastion (ec2/Instance)")
            .says("undo could not finish: bastion-group")
            .says("--skip bastion-group");
        assert_eq!(
            scene.all("Vpcs").only().tag("Stage"),
            Some("one"),
            "independent undo steps finish"
        );
    };

    stick();
    scene.cli("retry STACK").exits(1);
    scene.lift_faults();
    assert_contains(scene.cli("retry STACK").exits(0).stdout, "stuck is rolled-back at revision 1");
    scene.assert_looks_like(&before);

    stick();
    scene.lift_faults();
    scene.deploy(&first);
    scene.assert_looks_like(&before);

    stick();
    let group = scene.physical_id("bastion-group");
    let status = scene
        .request("Retry Requested", json!({"skip": ["bastion-group"]}))
        .ends(Done, StackState::RolledBack)
        .status;
    assert_contains(status.notes.join("\n"), &format!("{group}) was left in the cloud"));
    assert!(scene.things().contains_key(&group));
}

#[test]
fn without_rollback_on_failure_the_work_stays_and_a_retry_finishes_it() {
    let scene = Scene::new("left-in-place");
    scene.fault("autoscaling:CreateAutoScalingGroup", json!({}));
    scene
        .upload(&scene.file("a", json!({}), json!({"rollbackOnFailure": false})))
        .ends(Failed, StackState::Failed);
    let vpc = scene.physical_id("vpc");
    scene.lift_faults();
    let status = scene.request("Retry Requested", json!({})).ends(Done, StackState::Ready).status;
    assert_eq!((status.revision, scene.all("Vpcs").only()["VpcId"].text()), (1, vpc.as_str()));
    scene.destroy();
}

#[test]
fn a_run_that_is_cancelled_is_undone() {
    let scene = Scene::new("cancelled");
    scene.weather(json!({"seconds": {"balancer ready": 3600}}));
    let upload = scene.start_upload(&scene.with(json!({})));
    scene.status_when(|status| {
        status
            .resources
            .iter()
            .any(|resource| resource.id.as_str() == "endpoint" && resource.physical_id.is_some())
    });
    scene.cli("cancel STACK").exits(0);
    scene.answer(&upload).ends(Failed, StackState::RolledBack).says("cancelled by the request");
    scene.assert_nothing_is_left();
}
