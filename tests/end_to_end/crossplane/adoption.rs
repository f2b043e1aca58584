//! Taking over what exists.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[test]
fn neither_undo_nor_rollback_deletes_what_was_adopted() {
    let scene = Scene::new("adopting");
    let id = scene.vpc_by_hand(json!({"theirs": "kept"}));
    let (own, adopted) = (
        scene.vpc("own"),
        scene.vpc("old").external(&id).field("tags", json!({"theirs": "kept", "new": "tag"})),
    );
    scene.deploy(&file([&own]));
    let both = file([&own, &adopted, &scene.subnet("s", "old", 1)]);
    scene.write("both.yaml", &both);
    assert_contains(
        scene.cli("plan both.yaml --stack STACK").exits(3).stdout,
        &format!("@ adopt vpc.ec2/old (ec2/VPC {id})"),
    );

    scene.fault("ec2:CreateSubnet", json!({}));
    scene.approve_if_waiting(scene.upload(&both)).ends(Failed, StackState::RolledBack);
    assert_eq!(scene.live_vpc(&id)["Tags"], json!([{"Key": "theirs", "Value": "kept"}]));
    scene.lift_faults();

    scene.deploy(&both);
    assert_eq!(scene.live_vpc(&id).tag("new"), Some("tag"));
    scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready);
    assert_eq!(scene.live_vpc(&id).tag("theirs"), Some("kept"));
    scene.just_destroy();
    if !scene.live_vpc(&id).is_null() {
        scene.ec2("DeleteVpc", json!({"VpcId": id}));
    }
    scene.assert_nothing_is_left();
}

#[test]
fn what_another_stack_owns_can_be_observed_and_not_adopted() {
    let owner = Scene::new("owning");
    let other = owner.sibling("coveting");
    owner.deploy(&file([&owner.vpc("v")]));
    let theirs = other.vpc("v").external(&owner.physical_id("vpc.ec2/v"));
    other.without_mutating(|| {
        other
            .upload(&file([&theirs]))
            .ends(Rejected, StackState::Empty)
            .says("belongs to the stack owning");
        other.deploy(&file([&theirs
            .field("tags", json!({"never": "written"}))
            .spec("managementPolicies", json!(["Observe"]))]));
        other.repair();
        other.just_destroy();
    });
    owner.assert_in_sync();
    owner.destroy();
}

#[test]
fn a_name_that_is_taken_is_refused_with_the_annotation_to_add() {
    let scene = Scene::new("taken");
    let config = scene.cloud.config_in(scene.region);
    let location = stackdrop_aws::bucket_location(scene.region);
    block_on(
        aws_sdk_s3::Client::new(&config)
            .create_bucket()
            .bucket("taken-files")
            .set_create_bucket_configuration(location)
            .send(),
    )
    .unwrap();
    let bucket = scene.manifest("s3/Bucket", "taken-files", json!({}));
    scene
        .upload(&file([&bucket]))
        .ends(Rejected, StackState::Empty)
        .says("`crossplane.io/external-name: taken-files`");
    scene.deploy(&file([&bucket.external("taken-files")]));
    scene.destroy_manifests();
}

#[test]
fn what_kubectl_prints_is_adopted_with_no_create_or_delete() {
    let scene = Scene::new("migrated");
    let marks = |kind: &str, name: &str| json!({"crossplane-kind": format!("{kind}.ec2.aws.upbound.io"), "crossplane-name": name, "crossplane-providerconfig": "default"});
    let vpc = scene.vpc_by_hand(marks("vpc", "main"));
    let zone = scene.zone('b');
    let subnet = scene.ec2(
        "CreateSubnet",
        json!({"VpcId": vpc, "CidrBlock": "10.0.1.0/24", "AvailabilityZone": zone}),
    )["Subnet"]
        .clone();
    let group = scene.ec2(
        "CreateSecurityGroup",
        json!({"VpcId": vpc, "GroupName": "web", "Description": "Managed by Terraform"}),
    )["GroupId"]
        .clone();
    let permission = json!([{"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "IpRanges": [{"CidrIp": "10.0.0.0/8"}]}]);
    scene.ec2(
        "AuthorizeSecurityGroupIngress",
        json!({"GroupId": group, "IpPermissions": permission}),
    );
    let in_vpc = json!({"name": "main"});
    let manifests = [
        scene.manifest("ec2/VPC", "main", json!({"cidrBlock": "10.0.0.0/16", "enableDnsSupport": true, "instanceTenancy": "default", "tags": marks("vpc", "main")})).external(&vpc),
        scene.manifest("ec2/Subnet", "a", json!({"availabilityZone": zone, "cidrBlock": "10.0.1.0/24", "privateDnsHostnameTypeOnLaunch": "ip-name", "vpcId": vpc, "vpcIdRef": in_vpc})).external(subnet["SubnetId"].text()),
        scene.manifest("ec2/SecurityGroup", "web", json!({"name": "web", "description": "Managed by Terraform", "vpcId": vpc, "vpcIdRef": in_vpc})).external(group.text()),
        scene.manifest("ec2/SecurityGroupRule", "http", json!({"type": "ingress", "protocol": "tcp", "fromPort": 80, "toPort": 80, "cidrBlocks": ["10.0.0.0/8"], "securityGroupId": group})).external("sgrule-1234567890"),
    ];
    let printed = manifests.map(|manifest| {
        let mut item = manifest.annotated("external-create-succeeded", "2026-01-02T03:04:05Z").spec("deletionPolicy", json!("Delete")).spec("initProvider", json!({}))
            .spec("managementPolicies", json!(["*"])).spec("providerConfigRef", json!({"name": "default"})).0;
        let kept = json!({"creationTimestamp": "2026-01-02T03:04:00Z", "finalizers": ["finalizer.managedresource.crossplane.io"], "generation": 3, "resourceVersion": "81", "uid": "0b6c"});
        item["metadata"].as_object_mut().unwrap().extend(kept.as_object().unwrap().clone());
        item["status"] = json!({"atProvider": {"id": "x"}, "conditions": [{"type": "Ready", "status": "True"}]});
        item
    });
    scene.write("managed.yaml", &format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": printed})));

    scene.write("plain.yaml", &file([&scene.vpc("main")]));
    assert_contains(
        scene.cli("apply plain.yaml --stack STACK --adopt").exits(1).stderr,
        "--adopt forbids making it",
    );
    let waiting = scene
        .upload(&file([&scene.vpc("main")]))
        .says(&vpc)
        .says("it creates vpc.ec2/main, although");
    assert_eq!(waiting.request.result, AwaitingApproval);

    let (_, mutations) =
        scene.mutations_during(|| scene.cli("apply managed.yaml --stack STACK --adopt").exits(0));
    assert!(mutations.iter().all(|action| action == "CreateTags"), "{mutations:?}");
    scene.assert_in_sync();
    scene.destroy();
}
