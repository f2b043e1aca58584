//! A replacement under the same name or range takes nothing else with it.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use super::live::*;
use super::parts::*;
use crate::harness::*;

const GROUP: &str = "securitygroup.ec2/web";

fn https_rule(scene: &Scene) -> Manifest {
    let fields = json!({"securityGroupIdRef": {"name": "web"}, "ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": "10.0.0.0/8"});
    scene.manifest("ec2/SecurityGroupIngressRule", "https", fields)
}

fn guarded_host(scene: &Scene, description: &str) -> String {
    let host = host(scene).field("vpcSecurityGroupIdRefs", json!([{"name": "web"}]));
    with_network(scene, [&security_group(scene, description), &https_rule(scene), &host])
}

/// The VPC has this one group besides its default, and the host runs behind it. Returns its id.
#[track_caller]
fn assert_guards(scene: &Scene, description: &str, host: &str) -> String {
    let live = instance(scene, host);
    assert_eq!(live["State"]["Name"], "running");
    assert_eq!(scene.physical_id(HOST), host);
    let all = find(scene, "SecurityGroups", "vpc-id", &scene.physical_id(VPC));
    let made =
        Value::from_iter(all.items().iter().filter(|each| each["GroupName"] != "default").cloned());
    let group = made.only();
    assert_eq!(group["GroupName"], named(scene, "web"));
    assert_eq!(group["Description"], description);
    assert_eq!(group["GroupId"], scene.physical_id(GROUP));
    assert_eq!(group["IpPermissions"].only()["FromPort"], 443);
    assert_eq!(live["SecurityGroups"].only()["GroupId"], group["GroupId"]);
    group["GroupId"].text().to_owned()
}

#[test]
fn a_named_security_group_is_replaced_under_its_instance_and_database() {
    let scene = Scene::new("regrouped");
    let subnets = json!({"subnetIdRefs": [{"name": "a"}, {"name": "b"}]});
    let subnets = scene.manifest("rds/SubnetGroup", &named(&scene, "subnets"), subnets);
    let database = database(&scene, "db")
        .field("dbSubnetGroupNameRef", json!({"name": named(&scene, "subnets")}))
        .field("vpcSecurityGroupIdRefs", json!([{"name": "web"}]));
    let described = |text| guarded_host(&scene, text) + &file([&subnets, &database]);
    scene.deploy(&described("web servers"));
    let (host, before) = (scene.physical_id(HOST), live_database(&scene, "db"));

    scene.deploy(&described("Web servers"));
    let group = assert_guards(&scene, "Web servers", &host);
    let after = live_database(&scene, "db");
    assert_eq!(after["DbiResourceId"], before["DbiResourceId"]);
    assert_eq!(after["VpcSecurityGroups"].only()["VpcSecurityGroupId"], group);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

#[test]
fn a_group_whose_replacement_fails_part_way_is_put_back_with_its_instance_alive() {
    let scene = Scene::new("half-swapped");
    scene.deploy(&guarded_host(&scene, "web servers"));
    let host = scene.physical_id(HOST);
    let own_name = format!("GroupName={}&", named(&scene, "web"));
    // The stand-in is not made; the new group is not made; the host cannot leave the stand-in.
    let failures = [
        ("ec2:CreateSecurityGroup", json!({"times": 1})),
        ("ec2:CreateSecurityGroup", json!({"times": 1, "containing": own_name})),
        ("ec2:Modify(Instance|NetworkInterface)Attribute", json!({"times": 1, "skip": 1})),
    ];
    for (action, fault) in failures {
        scene.fault(action, fault);
        scene
            .approve_if_waiting(scene.upload(&guarded_host(&scene, "Web servers")))
            .ends(Failed, StackState::RolledBack);
        assert_eq!(scene.lift_faults(), 1);
        assert_guards(&scene, "web servers", &host);
    }
    scene.assert_in_sync();
    scene.destroy();
}

#[test]
fn a_named_target_group_is_replaced_under_its_listener_and_scaling_group() {
    let scene = Scene::new("retargeted");
    let forward = json!([{"type": "forward", "targetGroupArnRef": {"name": "web"}}]);
    let listener = json!({"loadBalancerArnRef": {"name": "front"}, "port": 80, "protocol": "HTTP", "defaultAction": forward});
    let listener = scene.manifest("elbv2/LBListener", "http", listener);
    let group = scaling_group(&scene, 1)
        .field("trafficSource", json!([{"type": "elbv2", "identifierRef": {"name": "web"}}]));
    let on_port = |port: u16| {
        let targets = json!({"name": named(&scene, "web"), "vpcIdRef": {"name": "net"}, "port": port, "protocol": "HTTP"});
        let targets = scene.manifest("elbv2/LBTargetGroup", "web", targets);
        let (front, template) = (balancer(&scene, "front"), launch_template(&scene, IMAGE));
        with_network(&scene, [&targets, &front, &listener, &template, &group])
    };
    let live_listener = || scene.all("LoadBalancers").only()["Listeners"].only().clone();
    scene.deploy(&on_port(80));
    let (members, before) = (fleet_members(&scene), live_listener());

    let (_, made) = scene.mutations_during(|| scene.deploy(&on_port(8080)));
    assert!(made.is_disjoint(&set(["DeleteListener", "DeleteAutoScalingGroup"])), "{made:?}");
    let (targets, after) = (scene.all("TargetGroups").only().clone(), live_listener());
    assert_eq!(targets["TargetGroupName"], named(&scene, "web"));
    assert_eq!(targets["Port"], 8080);
    assert_eq!(after["ListenerArn"], before["ListenerArn"]);
    assert_eq!(after["DefaultActions"].only()["TargetGroupArn"], targets["TargetGroupArn"]);
    assert_eq!(*fleet(&scene)["TargetGroupARNs"].only(), targets["TargetGroupArn"]);
    assert_eq!(fleet_members(&scene), members);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

#[test]
fn a_role_and_then_its_profile_are_replaced_under_their_instance() {
    let scene = Scene::new("repathed");
    let name = named(&scene, "app");
    let at_paths = |role_path: &str, profile_path: &str| {
        let role = scene.role(&name).field("path", json!(role_path));
        let profile = json!({"path": profile_path, "roleRef": {"name": name}});
        let profile = scene.manifest("iam/InstanceProfile", &name, profile);
        let host = host(&scene).field("iamInstanceProfileRef", json!({"name": name}));
        with_network(&scene, [&role, &profile, &host])
    };
    let profile = || {
        let asked = json!({"InstanceProfileName": name});
        scene.aws("iam", "GetInstanceProfile", asked)["InstanceProfile"].clone()
    };
    let everything_in_iam = || {
        let names = scene.cloud.inventory(scene.region).into_iter();
        Vec::from_iter(names.filter(|each| each.contains(":iam:") && each.contains(&scene.stack)))
    };
    scene.deploy(&at_paths("/", "/"));
    let (host, first) = (scene.physical_id(HOST), profile());

    scene.deploy(&at_paths("/moved/", "/"));
    assert_eq!(profile()["InstanceProfileId"], first["InstanceProfileId"]);
    assert_eq!(profile()["Roles"].only()["Path"], "/moved/");
    assert_eq!(instance_state(&scene, &host), "running");

    scene.deploy(&at_paths("/moved/", "/moved/"));
    let (live, last) = (instance(&scene, &host), profile());
    assert_eq!(live["State"]["Name"], "running");
    assert_eq!(
        (last["Path"].text(), &live["IamInstanceProfile"]["Arn"]),
        ("/moved/", &last["Arn"])
    );
    assert_eq!(everything_in_iam(), [last["Arn"].text(), last["Roles"].only()["Arn"].text()]);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

/// The network and a group in these of its subnets. The one that is `halved` overlaps its old self.
fn fleet_in(scene: &Scene, subnets: &[&str], halved: Option<&str>) -> String {
    let mut manifests = network(scene);
    for subnet in manifests.iter_mut().filter(|each| each.0["metadata"]["name"].as_str() == halved)
    {
        let block = &mut subnet.0["spec"]["forProvider"]["cidrBlock"];
        *block = block.text().replace("/24", "/25").into();
    }
    let subnets = subnets.iter().map(|name| json!({"name": name})).collect();
    let group = scaling_group(scene, 1).field("vpcZoneIdentifierRefs", subnets);
    file(&manifests) + &file([&launch_template(scene, IMAGE), &group])
}

#[test]
fn a_subnet_is_detached_from_its_scaling_group_while_an_overlapping_one_replaces_it() {
    let scene = Scene::new("resubnetted");
    let subnet_id = |name| scene.physical_id(&format!("subnet.ec2/{name}"));
    scene.deploy(&fleet_in(&scene, &["a", "b"], None));
    let member = instance(&scene, fleet_members(&scene).first().unwrap());
    let occupied = if member["SubnetId"] == subnet_id("a") { "a" } else { "b" };

    let (_, made) =
        scene.mutations_during(|| scene.deploy(&fleet_in(&scene, &["a", "b"], Some(occupied))));
    assert!(!made.contains("DeleteAutoScalingGroup"), "{made:?}");
    let subnet = find(&scene, "Subnets", "subnet-id", &subnet_id(occupied));
    assert_contains(&subnet.only()["CidrBlock"], "/25");
    assert_eq!(
        BTreeSet::from_iter(fleet(&scene)["VPCZoneIdentifier"].text().split(',').map(String::from)),
        ["a", "b"].map(subnet_id).into()
    );
    assert_eq!(fleet_members(&scene).len(), 1);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

#[test]
fn a_scaling_groups_only_subnet_is_not_replaced_by_an_overlapping_one() {
    let scene = Scene::new("only-subnet");
    scene.deploy(&fleet_in(&scene, &["a"], None));
    scene.without_mutating(|| {
        scene
            .upload(&fleet_in(&scene, &["a"], Some("a")))
            .ends(Rejected, StackState::Ready)
            .says("subnet.ec2/a")
    });
    scene.destroy_manifests();
}

/// Plans here, where a planner that never ends can be stopped, as one in a function cannot.
#[track_caller]
fn assert_planning_ends(scene: &Scene, file: &str) {
    scene.write("planned.yaml", file);
    let mut command = stackdrop(&["plan", "planned.yaml", "--stack", &scene.stack]);
    command.current_dir(scene.folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut planner = scene.cloud.point(&mut command).spawn().unwrap();
    let started = Instant::now();
    while planner.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(90) {
        std::thread::sleep(Duration::from_millis(250));
    }
    let has_ended = planner.try_wait().unwrap().is_some();
    planner.kill().unwrap();
    planner.wait().unwrap();
    assert!(has_ended, "planning did not end");
}

#[test]
fn a_group_that_holds_an_orphaned_rule_is_not_deleted_to_make_room() {
    let scene = Scene::new("orphan-inside");
    let described = |text| file([&scene.vpc("net"), &security_group(&scene, text)]);
    let rule = https_rule(&scene).spec("deletionPolicy", json!("Orphan"));
    scene.deploy(&(described("web servers") + &file([&rule])));
    scene.deploy(&described("web servers"));
    let group = scene.physical_id(GROUP);
    let left = find(&scene, "SecurityGroupRules", "group-id", &group).only().clone();

    assert_planning_ends(&scene, &described("Web servers"));
    let errors = scene
        .without_mutating(|| scene.upload(&described("Web servers")))
        .ends(Rejected, StackState::Ready)
        .errors();
    let names = [&id_of(&rule), left["SecurityGroupRuleId"].text()];
    assert!(names.iter().any(|name| errors.contains(name)), "none of {names:?} in {errors}");
    scene.destroy();
}

#[test]
fn a_group_that_another_stacks_host_uses_is_not_emptied_for_its_replacement() {
    let scene = Scene::new("group-shared");
    scene.deploy(&guarded_host(&scene, "web servers"));
    let other = scene.sibling("group-borrowed");
    let fields = json!({"ami": IMAGE, "instanceType": "t3.micro", "subnetId": scene.physical_id("subnet.ec2/a"), "vpcSecurityGroupIds": [scene.physical_id(GROUP)]});
    other.deploy(&file([&other.manifest("ec2/Instance", "guest", fields)]));

    let refused = scene.without_mutating(|| scene.upload(&guarded_host(&scene, "Web servers")));
    refused.ends(Rejected, StackState::Ready).says(&other.physical_id("instance.ec2/guest"));
    other.just_destroy();
    scene.destroy();
}
