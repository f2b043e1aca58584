//! The simulation's faults, through the gateway, against the real executable and kinds.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

const CREATES: &str = "(ec2|iam|autoscaling|elasticloadbalancing):(Create|Allocate|Associate|Attach|Authorize|Import|Run|Put|Add).*|s3:PutObject";

/// How many things there are of each sort, against what one zone and a bastion should make.
#[track_caller]
fn assert_one_of_each(scene: &Scene) {
    let expected = [
        ("Vpcs", 1),
        ("Subnets", 2),
        ("InternetGateways", 1),
        ("Addresses", 1),
        ("NatGateways", 1),
        ("RouteTables", 3),
        ("SecurityGroups", 3),
        ("Volumes", 3),
        ("Instances", 2),
        ("KeyPairs", 1),
        ("LaunchTemplates", 1),
        ("AutoScalingGroups", 1),
        ("LoadBalancers", 1),
        ("TargetGroups", 1),
        ("Roles", 1),
    ];
    let things = scene.things();
    assert_eq!(
        expected
            .map(|(sort, _)| (sort, things.values().filter(|thing| thing["Sort"] == sort).count())),
        expected
    );
}

/// S2
#[test]
fn the_reply_of_every_create_is_lost_while_searches_lag() {
    let scene = Scene::new("lost-replies");
    scene.weather(json!({"hidden_for": 30}));
    scene.fault(CREATES, json!({"effect": "lose-reply", "once_each": true}));
    scene.deploy(&scene.with_everything());
    assert!(scene.lift_faults() >= 30);
    assert_one_of_each(&scene);
    scene.cli("drift STACK").exits(0);
    scene.destroy();
}

/// S1
#[test]
#[cfg(target_os = "linux")]
fn a_run_whose_functions_are_killed_goes_on_unaided() {
    let cloud = Cloud::installed(&[]);
    let scene = Scene::alone(&cloud, "killed");
    for action in ["ec2:CreateVpc", "ec2:CreateNatGateway"] {
        scene.fault(action, json!({"effect": "kill", "times": 1}));
    }
    let (_, calls) = scene.calls_during(|| scene.deploy(&scene.with_everything()));
    assert_eq!(scene.lift_faults(), 2);
    assert_one_of_each(&scene);
    let longest_pause = calls.windows(2).map(|pair| pair[1].at - pair[0].at).fold(0.0, f64::max);
    println!("the longest pause after a kill was {longest_pause:.0} s");
    scene.destroy();
}

#[test]
fn a_dead_letter_shows_in_its_stacks_status() {
    let scene = Scene::new("dead-letter");
    scene.upload("").ends(Rejected, StackState::Empty);
    scene.cloud.enqueue("DeadLetterQueue", "not even JSON");
    scene
        .cloud
        .enqueue("DeadLetterQueue", &json!({"advance": {"stack": "dead-letter"}}).to_string());
    scene.status_when(|status| status.notes.iter().any(|note| note.contains("dead-lettered")));
}

#[test]
fn of_twenty_quick_uploads_the_last_wins() {
    let scene = Scene::new("hasty");
    let uploads: Vec<_> = (1..=20)
        .map(|number| scene.start_upload(&scene.with(json!({"tags": {"Upload": number}}))))
        .collect();
    let status = scene.status_when(|status| {
        uploads.iter().all(|id| status.request(id).is_some_and(|request| request.result.is_final()))
    });
    assert_eq!(
        (status.request(&uploads[19]).unwrap().result, status.state),
        (Done, StackState::Ready)
    );
    assert!(
        status.requests.iter().all(|request| matches!(request.result, Done | Superseded)),
        "{:#?}",
        status.requests
    );
    assert_eq!(scene.all("Vpcs").only().tag("Upload"), Some("20"));
}

#[test]
fn fifty_stacks_uploaded_at_once_all_end_ready() {
    let cloud = Cloud::installed(&[]);
    let first = Scene::alone(&cloud, "crowd-0");
    let vpc = first.ec2("CreateVpc", json!({"CidrBlock": "172.20.0.0/16"}))["Vpc"]["VpcId"].clone();
    let subnet = first.ec2("CreateSubnet", json!({"VpcId": vpc, "CidrBlock": "172.20.0.0/20"}))["Subnet"]["SubnetId"].clone();
    let file = first.with(json!({"dedicatedVPC": null, "existingVPC": {"subnetID": subnet}}));
    let names: Vec<_> = (0..50).map(|number| format!("crowd-{number}")).collect();
    names.iter().for_each(|name| drop(cloud.put(&format!("stacks/{name}.yaml"), file.clone())));

    for name in &names {
        let status = eventually(|| {
            let status: Value = serde_json::from_str(
                &cloud.uploads().get(&format!("status/{name}.json")).ok_or("no status")?,
            )
            .unwrap();
            if matches!(status["requests"][0]["result"].text(), "waiting" | "running") {
                Err(status.to_string())
            } else {
                Ok(status)
            }
        });
        assert_eq!(status["state"], "ready", "{status:#}");
    }
    assert_eq!(first.aws("autoscaling", "DescribeAutoScalingGroups", json!({"MaxRecords": 100}))["AutoScalingGroups"].items().len(), 50);
    assert_eq!(
        first.ec2(
            "DescribeVolumes",
            json!({"Filters": [{"Name": "status", "Values": ["available"]}]})
        )["Volumes"]
            .items()
            .len(),
        50
    );
}
