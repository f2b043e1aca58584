//! `in-sync` and `ready` are said only of what is.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use stackdrop_model::status::{DriftState, Outcome::*, ResourceState, StackState};

use super::live::await_instance;
use super::parts::IMAGE;
use crate::harness::*;

/// A check must have findings on these resources, and on no other.
#[track_caller]
fn assert_drifted<const N: usize>(scene: &Scene, ids: [&str; N]) {
    let drift = scene.check();
    let found = drift.findings.iter().map(|finding| finding.resource.to_string()).collect();
    assert_eq!((drift.state, found), (DriftState::Drifted, set(ids)), "{drift:#?}");
}

#[test]
fn a_policy_added_and_a_public_access_block_removed_are_drift_of_a_bucket_that_declares_neither() {
    let scene = Scene::new("loosened");
    let (shared, unblocked) = ("loosened-shared", "loosened-unblocked");
    scene.deploy(&file(
        &[shared, unblocked].map(|name| scene.manifest("s3/Bucket", name, json!({}))),
    ));
    scene.assert_in_sync();

    let s3 = scene.cloud.bucket(scene.region, shared).s3;
    let statement = json!({"Effect": "Allow", "Principal": {"AWS": "999999999999"}, "Action": "s3:GetObject", "Resource": format!("arn:aws:s3:::{shared}/*")});
    block_on(s3.put_bucket_policy().bucket(shared).policy(policy(statement)).send()).unwrap();
    block_on(s3.delete_public_access_block().bucket(unblocked).send()).unwrap();
    assert_drifted(&scene, ["bucket.s3/loosened-shared", "bucket.s3/loosened-unblocked"]);

    scene.repair();
    let absent = block_on(s3.get_bucket_policy().bucket(shared).send()).unwrap_err();
    assert_eq!(absent.into_service_error().meta().code(), Some("NoSuchBucketPolicy"));
    let block = block_on(s3.get_public_access_block().bucket(unblocked).send()).unwrap();
    let block = block.public_access_block_configuration.unwrap();
    assert_eq!(
        [
            block.block_public_acls,
            block.block_public_policy,
            block.ignore_public_acls,
            block.restrict_public_buckets
        ],
        [Some(true); 4]
    );
    scene.assert_in_sync();
    scene.destroy_manifests();
}

fn user_data(scene: &Scene, instance: &str) -> String {
    let asked = json!({"InstanceId": instance, "Attribute": "userData"});
    let encoded = scene.ec2("DescribeInstanceAttribute", asked)["UserData"]["Value"].clone();
    String::from_utf8(BASE64_STANDARD.decode(encoded.text()).unwrap()).unwrap()
}

#[test]
fn user_data_that_was_changed_by_hand_is_drift() {
    let scene = Scene::new("rescripted");
    let host = json!({"ami": IMAGE, "instanceType": "t3.micro", "subnetIdRef": {"name": "s"}, "userData": "echo declared"});
    let host = scene.manifest("ec2/Instance", "host", host);
    scene.deploy(&file([&scene.vpc("v"), &scene.subnet("s", "v", 1), &host]));
    scene.assert_in_sync();

    let id = scene.physical_id("instance.ec2/host");
    scene.ec2("StopInstances", json!({"InstanceIds": [id]}));
    await_instance(&scene, &id, "stopped");
    let script = BASE64_STANDARD.encode("echo by hand");
    scene.ec2(
        "ModifyInstanceAttribute",
        json!({"InstanceId": id, "Attribute": "userData", "Value": script}),
    );
    scene.ec2("StartInstances", json!({"InstanceIds": [id]}));
    await_instance(&scene, &id, "running");
    assert_eq!(user_data(&scene, &id), "echo by hand");

    assert_drifted(&scene, ["instance.ec2/host"]);
    assert_contains(&scene.status().drift.findings[0].field, "userData");
    scene.destroy();
}

#[test]
fn user_data_that_is_declared_for_an_adopted_instance_is_sent() {
    let scene = Scene::new("adopted-script");
    let network = file([&scene.vpc("v"), &scene.subnet("s", "v", 1)]);
    scene.deploy(&network);
    let launch = json!({
        "ImageId": IMAGE, "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1,
        "SubnetId": scene.physical_id("subnet.ec2/s"), "UserData": BASE64_STANDARD.encode("echo old"),
    });
    let launched = scene.ec2("RunInstances", launch);
    let id = launched["Instances"][0]["InstanceId"].text();
    await_instance(&scene, id, "running");

    let fields = json!({"subnetIdRef": {"name": "s"}, "userData": "echo declared"});
    scene
        .deploy(&(network + &file([&scene.manifest("ec2/Instance", "host", fields).external(id)])));
    assert_eq!(user_data(&scene, &scene.physical_id("instance.ec2/host")), "echo declared");
    scene.assert_in_sync();
    scene.destroy();
}

#[test]
fn a_listener_rule_that_was_added_by_hand_is_reported_and_left() {
    let scene = Scene::new("rerouted");
    scene.weather(json!({"seconds": {"balancer ready": 0}}));
    let balancer = json!({"internal": true, "subnetRefs": [{"name": "a"}, {"name": "b"}]});
    let action = json!({"type": "fixed-response", "fixedResponse": {"contentType": "text/plain", "statusCode": "404"}});
    let listener = json!({"loadBalancerArnRef": {"name": "lb"}, "port": 80, "protocol": "HTTP", "defaultAction": [action]});
    scene.deploy(&file(&[
        scene.vpc("v"),
        scene.subnet("a", "v", 0),
        scene.subnet("b", "v", 1),
        scene.manifest("elbv2/LB", "lb", balancer),
        scene.manifest("elbv2/LBListener", "web", listener),
    ]));
    scene.assert_in_sync();

    let balancing = |action: &str, params: Value| scene.aws("elasticloadbalancing", action, params);
    let arn = scene.physical_id("lblistener.elbv2/web");
    let redirect = json!({"Type": "redirect", "RedirectConfig": {"Host": "elsewhere.example.com", "StatusCode": "HTTP_302"}});
    let on_login = json!({"Field": "path-pattern", "Values": ["/login"]});
    balancing(
        "CreateRule",
        json!({"ListenerArn": arn, "Priority": 1, "Conditions": [on_login], "Actions": [redirect]}),
    );
    assert_drifted(&scene, ["lblistener.elbv2/web"]);

    scene.repair();
    assert_eq!(scene.status().drift.state, DriftState::Drifted);
    assert_eq!(balancing("DescribeRules", json!({"ListenerArn": arn}))["Rules"].items().len(), 2);
    scene.destroy();
}

fn grouped(scene: &Scene) -> [Manifest; 2] {
    [scene.vpc("v"), scene.manifest("ec2/SecurityGroup", "g", json!({"vpcIdRef": {"name": "v"}}))]
}

#[test]
fn a_deleted_resource_is_missing_and_once_it_is_made_again_its_users_have_drifted() {
    let owner = Scene::new("remade-owner");
    let user = owner.sibling("remade-user");
    let group = "securitygroup.ec2/g";
    owner.deploy(&file(&grouped(&owner)));
    let template = json!({"vpcSecurityGroupIdRefs": [{"name": "g"}]});
    let template = user.manifest("ec2/LaunchTemplate", "t", template);
    user.deploy(&file([&template, &settings(json!({"uses": [owner.stack]}))]));
    let state = || {
        let mut resources = owner.status().resources.into_iter();
        resources.find(|resource| resource.id.as_str() == group).unwrap().state
    };

    owner.ec2("DeleteSecurityGroup", json!({"GroupId": owner.physical_id(group)}));
    assert_drifted(&owner, [group]);
    let when_deleted = state();
    owner.repair();
    assert_eq!(
        (when_deleted, state(), user.check().state),
        (ResourceState::Missing, ResourceState::Ready, DriftState::Drifted)
    );

    user.repair();
    let id = user.physical_id("launchtemplate.ec2/t");
    let latest = json!({"LaunchTemplateId": id, "Versions": ["$Latest"]});
    let versions = user.ec2("DescribeLaunchTemplateVersions", latest);
    assert_eq!(
        versions["LaunchTemplateVersions"].only()["LaunchTemplateData"]["SecurityGroupIds"],
        json!([owner.physical_id(group)])
    );
    user.assert_in_sync();
    user.just_destroy();
    owner.destroy();
}

/// Brings a stack that was in sync to `state`, in which it cannot be compared with any revision.
fn assert_not_checked_when(state: StackState) {
    let scene = Scene::new(&format!("unchecked-when-{state}"));
    let [vpc, group] = grouped(&scene);
    let undoing = settings(json!({"rollbackOnFailure": state == StackState::Stuck}));
    scene.deploy(&file([&vpc, &undoing]));
    scene.assert_in_sync();

    let rule = json!({"securityGroupIdRef": {"name": "g"}, "ipProtocol": "tcp", "fromPort": 22, "toPort": 22, "cidrIpv4": "10.0.0.0/8"});
    let rule = scene.manifest("ec2/SecurityGroupIngressRule", "r", rule);
    scene.fault("ec2:(AuthorizeSecurityGroupIngress|DeleteSecurityGroup)", json!({}));
    let status = scene.upload(&file([&vpc, &group, &rule, &undoing])).ends(Failed, state).status;
    assert_eq!(status.drift.state, DriftState::NotChecked);
    scene.lift_faults();
    scene.destroy();
}

#[test]
fn a_failed_stack_says_that_it_is_not_checked() {
    assert_not_checked_when(StackState::Failed);
}

#[test]
fn a_stuck_stack_says_that_it_is_not_checked() {
    assert_not_checked_when(StackState::Stuck);
}

#[test]
fn a_profile_or_an_outsider_that_was_added_by_hand_is_drift_where_the_manifest_gives_none() {
    let scene = Scene::new("empowered");
    let host = json!({"ami": IMAGE, "instanceType": "t3.micro", "subnetIdRef": {"name": "s"}});
    scene.deploy(&file(&[
        scene.vpc("v"),
        scene.subnet("s", "v", 1),
        scene.manifest("ec2/Instance", "host", host),
        scene.manifest("iam/InstanceProfile", &scene.stack, json!({})),
        scene.manifest("kms/Key", "k", json!({})),
    ]));
    scene.assert_in_sync();

    let profile = json!({"InstanceId": scene.physical_id("instance.ec2/host"), "IamInstanceProfile": {"Name": scene.stack}});
    scene.ec2("AssociateIamInstanceProfile", profile);
    let both = json!({"AWS": ["arn:aws:iam::123456789012:root", "arn:aws:iam::999999999999:root"]});
    let shared =
        policy(json!({"Effect": "Allow", "Principal": both, "Action": "kms:*", "Resource": "*"}));
    let key = scene.physical_id("key.kms/k");
    scene.aws(
        "kms",
        "PutKeyPolicy",
        json!({"KeyId": key, "PolicyName": "default", "Policy": shared}),
    );
    assert_drifted(&scene, ["instance.ec2/host", "key.kms/k"]);
    scene.just_destroy();
}

#[test]
fn a_deny_that_was_added_by_hand_is_reported_and_left() {
    let scene = Scene::new("denied-by-hand");
    scene.deploy(&file([&scene.manifest("s3/Bucket", &scene.stack, json!({}))]));
    let s3 = scene.cloud.bucket(scene.region, &scene.stack).s3;
    let denial = json!({"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject", "Resource": "arn:aws:s3:::denied-by-hand/*"});
    block_on(s3.put_bucket_policy().bucket(&scene.stack).policy(policy(denial)).send()).unwrap();
    scene.repair();
    assert_eq!(scene.status().drift.state, DriftState::Drifted);
    let left = block_on(s3.get_bucket_policy().bucket(&scene.stack).send()).unwrap();
    assert_contains(left.policy.unwrap(), "s3:DeleteObject");
    scene.destroy_manifests();
}
