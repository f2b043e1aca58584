//! A resource is the same one however its id is spelt, and wherever it is written out.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use super::live::*;
use super::parts::*;
use super::runs::*;
use crate::harness::*;

#[test]
fn another_stacks_key_cannot_be_adopted_by_its_arn() {
    let owner = Scene::new("key-holder");
    let other = owner.sibling("key-claimant");
    owner.deploy(&file([&key(&owner, "main")]));
    let id = owner.physical_id("key.kms/main");
    let arn = owner.aws("kms", "DescribeKey", json!({"KeyId": id}))["KeyMetadata"]["Arn"].clone();
    other
        .upload(&file([&key(&other, "main").external(arn.text())]))
        .ends(Rejected, StackState::Empty)
        .says("belongs to the stack key-holder");
    owner.assert_in_sync();
    owner.destroy();
}

#[test]
fn another_stacks_queue_cannot_be_adopted_by_another_spelling_of_its_url() {
    let owner = Scene::new("url-holder");
    let other = owner.sibling("url-claimant");
    let jobs = queue(&owner, "jobs");
    owner.deploy(&file([&jobs]));
    let url = owner.physical_id(&id_of(&jobs));
    let hosts = if url.contains("localhost") {
        ["localhost", "127.0.0.1"]
    } else {
        ["127.0.0.1", "localhost"]
    };
    let respelt = url.replace(hosts[0], hosts[1]);
    assert_ne!(respelt, url);
    other
        .upload(&file([&jobs.external(&respelt)]))
        .ends(Rejected, StackState::Empty)
        .says("belongs to the stack url-holder");
    owner.assert_in_sync();
    owner.destroy_manifests();
}

#[test]
fn a_destroy_leaves_a_bucket_that_another_stack_has_made_again() {
    let first = Scene::new("first-tenant");
    let second = first.sibling("second-tenant");
    let name = named(&first, "files");
    let deny = json!({"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObjectVersion", "Resource": format!("arn:aws:s3:::{name}/*")});
    let manifests = file([
        &bucket(&first, "files"),
        &versioning(&first, "files", "Enabled"),
        &bucket_setting(&first, "files", "Policy", json!({"policy": policy(deny)})),
    ]);
    first.deploy(&manifests);
    block_on(s3(&first).delete_bucket().bucket(&name).send()).unwrap();
    second.deploy(&manifests);

    first.just_destroy();
    assert!(has_bucket(&first, "files"));
    assert_eq!(bucket_versioning(&first, "files"), "Enabled");
    assert_contains(bucket_policy(&first, "files"), "s3:DeleteObjectVersion");
    second.assert_in_sync();
    second.destroy();
    assert!(!has_bucket(&first, "files"));
}

fn making_it_again_waits(scene: &Scene, vpc: &Manifest, give_up: impl FnOnce()) {
    let manifests = file([vpc, &settings(json!({"approval": "never"}))]);
    scene.deploy(&manifests);
    let id = scene.physical_id(VPC);
    give_up();
    assert_eq!(reception(scene, &manifests, &id), Reception::NeedsExplicitApproval);
    assert_eq!(scene.all("Vpcs").only()["VpcId"], id);

    scene.ec2("DeleteVpc", json!({"VpcId": id}));
    let deletable = vpc.clone().spec("deletionPolicy", json!("Delete"));
    scene
        .upload(&file([&deletable, &settings(json!({"approval": "never"}))]))
        .ends(Done, StackState::Ready);
    scene.destroy();
}

#[test]
fn a_create_waits_while_the_forgotten_resource_of_the_same_id_exists() {
    let scene = Scene::new("twin-of-forgotten");
    making_it_again_waits(&scene, &scene.vpc("net"), || {
        scene.cli("forget STACK --yes").exits(0);
    });
}

#[test]
fn a_create_waits_while_the_orphaned_resource_of_the_same_id_exists() {
    let scene = Scene::new("twin-of-orphan");
    making_it_again_waits(
        &scene,
        &scene.vpc("net").spec("deletionPolicy", json!("Orphan")),
        || {
            let address = scene.manifest("ec2/EIP", "other", json!({}));
            scene.deploy(&file([&address, &settings(json!({"approval": "never"}))]));
        },
    );
}

#[test]
fn an_attachment_by_written_arn_follows_its_replaced_policy() {
    let scene = Scene::new("written-arn");
    let (name, role) = (named(&scene, "read"), named(&scene, "reader"));
    let arn = format!("arn:aws:iam::123456789012:policy/{name}");
    let attachment = json!({"roleRef": {"name": role}, "policyArn": arn});
    let attachment = scene.manifest("iam/RolePolicyAttachment", "by-arn", attachment);
    let described = |text: &str| {
        let document = allowing("s3:GetObject", "arn:aws:s3:::reports/*");
        let policy = json!({"description": text, "policy": document});
        file([&scene.manifest("iam/Policy", &name, policy), &scene.role(&role)])
    };
    scene.deploy(&described("reads reports"));
    scene.deploy(&(described("reads reports") + &file([&attachment])));

    let waiting = scene
        .upload(&(described("Reads reports") + &file([&attachment])))
        .ends(AwaitingApproval, StackState::Ready);
    let planned = &waiting.status.plan.as_ref().unwrap().changes;
    assert!(planned.iter().any(|change| change.id.as_str() == id_of(&attachment)), "{planned:#?}");
    scene.approve(&waiting).ends(Done, StackState::Ready);
    let live = scene.aws("iam", "GetPolicy", json!({"PolicyArn": arn}))["Policy"].clone();
    assert_eq!(
        (live["Description"].text(), &live["AttachmentCount"]),
        ("Reads reports", &json!(1))
    );
    scene.assert_in_sync();
    scene.destroy_manifests();
}

#[test]
fn a_queue_waits_for_the_dead_letter_queue_whose_arn_it_writes_out() {
    let scene = Scene::new("written-redrive");
    let arn = format!("arn:aws:sqs:{}:123456789012:{}", scene.region, named(&scene, "dead"));
    let redrive = json!({"deadLetterTargetArn": arn, "maxReceiveCount": 5}).to_string();
    // Waiting for its key makes the dead-letter queue the later of the two, unless there is an edge.
    let dead = queue(&scene, "dead").field("kmsMasterKeyIdRef", json!({"name": "dead"}));
    let work = queue(&scene, "work").field("redrivePolicy", json!(redrive));
    let since = now();
    scene.deploy(&file([&key(&scene, "dead"), &dead, &work]));

    let calls = scene.cloud.gateway("calls", json!({"since": since, "mentions": [scene.region]}));
    let creates = calls.items().iter().filter(|call| call["action"] == "CreateQueue");
    let names_the_other = Vec::from_iter(creates.map(|call| call["text"].text().contains(&arn)));
    assert_eq!(names_the_other, [false, true]);
    assert_contains(queue_attribute(&scene, "work", "RedrivePolicy").unwrap(), &arn);
    scene.destroy_manifests();
}

#[test]
fn what_another_resource_names_by_a_written_id_is_neither_deleted_nor_replaced() {
    let scene = Scene::new("written-id");
    scene.deploy(&file([&scene.vpc("net")]));
    let id = scene.physical_id(VPC);
    let routes = scene.manifest("ec2/RouteTable", "routes", json!({"vpcId": id}));
    scene.deploy(&file([&scene.vpc("net"), &routes]));

    let renumbered = scene.vpc("net").field("cidrBlock", json!("10.1.0.0/16"));
    for manifests in [file([&routes]), file([&renumbered, &routes])] {
        scene
            .without_mutating(|| scene.upload(&manifests))
            .ends(Rejected, StackState::Ready)
            .says(&id_of(&routes));
    }
    let (_, calls) = scene.calls_during(|| scene.destroy());
    let deletes = calls.iter().filter(|call| call.action.starts_with("Delete"));
    assert_eq!(Vec::from_iter(deletes.map(|call| &call.action)), ["DeleteRouteTable", "DeleteVpc"]);
}

#[test]
fn a_renamed_manifest_keeps_the_name_that_was_made_up_for_it() {
    let scene = Scene::new("renaming-unnamed");
    let queue = |name: &str| scene.manifest("sqs/Queue", name, json!({}));
    scene.deploy(&file([&queue("old")]));
    let url = scene.physical_id("queue.sqs/old");
    let moved = settings(json!({"moved": {"queue.sqs/old": "queue.sqs/new"}}));
    for renamed in [moved, settings(json!({}))].map(|settings| file([&queue("new"), &settings])) {
        scene.upload(&renamed).ends(Done, StackState::Ready);
        assert_eq!(scene.physical_id("queue.sqs/new"), url);
    }
    scene.destroy_manifests();
}

#[test]
fn a_forgotten_management_service_is_not_built_a_second_time() {
    // What is forgotten stays, so it needs a cloud of its own.
    let cloud = Cloud::installed(&[]);
    let scene = Scene::alone(&cloud, "service-forgotten");
    let service = scene.file("a", json!({}), json!({}));
    scene.deploy(&service);
    scene.cli("forget STACK --yes").exits(0);
    let answer = scene.without_mutating(|| scene.upload(&service));
    assert_eq!(answer.says("since the stack let go of it").request.result, Rejected);
}
