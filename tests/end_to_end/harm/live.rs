//! What the cloud has, and what an application or a person does to it, without the product's code.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::AttributeValue;
use aws_sdk_s3::error::ProvideErrorMetadata;
use aws_sdk_sqs::types::QueueAttributeName;
use serde_json::{Value, json};

use super::parts::{IMAGE, named};
use crate::harness::*;

pub fn s3(scene: &Scene) -> aws_sdk_s3::Client {
    aws_sdk_s3::Client::new(&scene.cloud.config_in(scene.region))
}

pub fn sqs(scene: &Scene) -> aws_sdk_sqs::Client {
    aws_sdk_sqs::Client::new(&scene.cloud.config_in(scene.region))
}

pub fn dynamodb(scene: &Scene) -> aws_sdk_dynamodb::Client {
    aws_sdk_dynamodb::Client::new(&scene.cloud.config_in(scene.region))
}

/// EC2's things of one sort that match one filter.
pub fn find(scene: &Scene, sort: &str, filter: &str, value: &str) -> Value {
    let filters = json!({"Filters": [{"Name": filter, "Values": [value]}]});
    scene.ec2(&format!("Describe{sort}"), filters)[sort].clone()
}

pub fn instance(scene: &Scene, id: &str) -> Value {
    scene.ec2("DescribeInstances", json!({"InstanceIds": [id]}))["Reservations"][0]["Instances"][0]
        .clone()
}

pub fn instance_state(scene: &Scene, id: &str) -> String {
    instance(scene, id)["State"]["Name"].text().to_owned()
}

#[track_caller]
pub fn await_instance(scene: &Scene, id: &str, wanted: &str) {
    eventually(|| {
        let state = instance_state(scene, id);
        (state == wanted).then_some(()).ok_or(format!("{id} is {state}"))
    });
}

pub fn root_volume(scene: &Scene, host: &str) -> String {
    instance(scene, host)["BlockDeviceMappings"][0]["Ebs"]["VolumeId"].text().to_owned()
}

pub fn has_volume(scene: &Scene, id: &str) -> bool {
    !find(scene, "Volumes", "volume-id", id).items().is_empty()
}

pub fn attach(scene: &Scene, volume: &str, host: &str) {
    scene
        .ec2("AttachVolume", json!({"VolumeId": volume, "InstanceId": host, "Device": "/dev/sdf"}));
}

/// A host that belongs to no stack, in the first zone of the default VPC.
pub fn launch_by_hand(scene: &Scene) -> String {
    let launch = json!({
        "ImageId": IMAGE, "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1,
        "Placement": {"AvailabilityZone": scene.zone('a')},
    });
    let id = scene.ec2("RunInstances", launch)["Instances"][0]["InstanceId"].text().to_owned();
    await_instance(scene, &id, "running");
    id
}

pub fn terminate(scene: &Scene, id: &str) {
    scene.ec2("TerminateInstances", json!({"InstanceIds": [id]}));
    await_instance(scene, id, "terminated");
}

/// Changes a field that stackdrop can put back only by making a new instance.
pub fn optimise_for_ebs(scene: &Scene, id: &str) {
    scene.ec2("StopInstances", json!({"InstanceIds": [id]}));
    await_instance(scene, id, "stopped");
    scene
        .ec2("ModifyInstanceAttribute", json!({"InstanceId": id, "EbsOptimized": {"Value": true}}));
    scene.ec2("StartInstances", json!({"InstanceIds": [id]}));
    await_instance(scene, id, "running");
}

pub fn set_tag(scene: &Scene, id: &str, key: &str, value: &str) {
    scene.ec2("CreateTags", json!({"Resources": [id], "Tags": [{"Key": key, "Value": value}]}));
}

/// The group that `parts::scaling_group` declares.
pub fn fleet(scene: &Scene) -> Value {
    let names = json!({"AutoScalingGroupNames": [named(scene, "fleet")]});
    scene.aws("autoscaling", "DescribeAutoScalingGroups", names)["AutoScalingGroups"].only().clone()
}

pub fn fleet_members(scene: &Scene) -> BTreeSet<String> {
    fleet(scene)["Instances"].items().iter().map(|each| each["InstanceId"].text().into()).collect()
}

/// Null if it is gone. Here and below, `name` is what the manifest's function was given.
pub fn live_database(scene: &Scene, name: &str) -> Value {
    let all = scene.aws("rds", "DescribeDBInstances", json!({}));
    let is_it = |each: &&Value| each["DBInstanceIdentifier"] == named(scene, name);
    all["DBInstances"].items().iter().find(is_it).cloned().unwrap_or_default()
}

pub fn modify_database(scene: &Scene, name: &str, mut change: Value) {
    change["DBInstanceIdentifier"] = named(scene, name).into();
    change["ApplyImmediately"] = true.into();
    scene.aws("rds", "ModifyDBInstance", change);
}

/// Those that outlive the database.
pub fn database_snapshots(scene: &Scene, name: &str) -> Value {
    let all = scene.aws("rds", "DescribeDBSnapshots", json!({"SnapshotType": "manual"}));
    let is_its = |each: &&Value| each["DBInstanceIdentifier"] == named(scene, name);
    all["DBSnapshots"].items().iter().filter(is_its).cloned().collect()
}

pub fn delete_database_snapshots(scene: &Scene, name: &str) {
    for snapshot in database_snapshots(scene, name).items() {
        let id = json!({"DBSnapshotIdentifier": snapshot["DBSnapshotIdentifier"]});
        scene.aws("rds", "DeleteDBSnapshot", id);
    }
}

pub fn key_state(scene: &Scene, id: &str) -> String {
    scene.aws("kms", "DescribeKey", json!({"KeyId": id}))["KeyMetadata"]["KeyState"].text().into()
}

pub fn has_bucket(scene: &Scene, name: &str) -> bool {
    block_on(s3(scene).head_bucket().bucket(named(scene, name)).send()).is_ok()
}

pub fn put_object(scene: &Scene, name: &str) {
    let call = s3(scene).put_object().bucket(named(scene, name)).key("report");
    block_on(call.body(b"figures".to_vec().into()).send()).unwrap();
}

pub fn has_object(scene: &Scene, name: &str) -> bool {
    !scene.cloud.bucket(scene.region, &named(scene, name)).versions("report").is_empty()
}

pub fn empty_bucket(scene: &Scene, name: &str) {
    let (s3, bucket) = (s3(scene), named(scene, name));
    for version in block_on(s3.list_object_versions().bucket(&bucket).send()).unwrap().versions() {
        let call = s3.delete_object().bucket(&bucket).key(version.key().unwrap());
        block_on(call.set_version_id(version.version_id.clone()).send()).unwrap();
    }
}

pub fn bucket_versioning(scene: &Scene, name: &str) -> Value {
    let reply = block_on(s3(scene).get_bucket_versioning().bucket(named(scene, name)).send());
    json!(reply.unwrap().status().map(|status| status.as_str()))
}

/// The key that new objects are encrypted with, or null.
pub fn bucket_key(scene: &Scene, name: &str) -> Value {
    let reply = block_on(s3(scene).get_bucket_encryption().bucket(named(scene, name)).send()).ok();
    let rule = reply.and_then(|reply| reply.server_side_encryption_configuration?.rules.pop());
    json!(rule.and_then(|rule| rule.apply_server_side_encryption_by_default?.kms_master_key_id))
}

/// Empty if it has none.
pub fn bucket_policy(scene: &Scene, name: &str) -> String {
    match block_on(s3(scene).get_bucket_policy().bucket(named(scene, name)).send()) {
        Err(error) if error.code() == Some("NoSuchBucketPolicy") => String::new(),
        reply => reply.unwrap().policy.unwrap(),
    }
}

pub fn live_table(scene: &Scene, name: &str) -> Option<aws_sdk_dynamodb::types::TableDescription> {
    match block_on(dynamodb(scene).describe_table().table_name(named(scene, name)).send()) {
        Err(error) if error.code() == Some("ResourceNotFoundException") => None,
        reply => reply.unwrap().table,
    }
}

pub fn is_table_protected(scene: &Scene, name: &str) -> bool {
    live_table(scene, name).is_some_and(|table| table.deletion_protection_enabled == Some(true))
}

pub fn protect_table(scene: &Scene, name: &str, is_on: bool) {
    let call = dynamodb(scene).update_table().table_name(named(scene, name));
    block_on(call.deletion_protection_enabled(is_on).send()).unwrap();
}

pub fn put_item(scene: &Scene, name: &str) {
    let call = dynamodb(scene).put_item().table_name(named(scene, name));
    block_on(call.item("id", AttributeValue::S("order".into())).send()).unwrap();
}

pub fn has_item(scene: &Scene, name: &str) -> bool {
    let scan = dynamodb(scene).scan().table_name(named(scene, name));
    live_table(scene, name).is_some() && block_on(scan.send()).unwrap().count == 1
}

pub fn queue_url(scene: &Scene, name: &str) -> Option<String> {
    match block_on(sqs(scene).get_queue_url().queue_name(named(scene, name)).send()) {
        Err(error) if error.as_service_error().is_some() => None,
        reply => reply.unwrap().queue_url,
    }
}

/// `None` if the queue is gone, too.
pub fn queue_attribute(scene: &Scene, name: &str, attribute: &str) -> Option<String> {
    let call = sqs(scene).get_queue_attributes().queue_url(queue_url(scene, name)?);
    let reply = block_on(call.attribute_names(QueueAttributeName::All).send()).unwrap();
    reply.attributes?.remove(&attribute.into())
}

pub fn send_message(scene: &Scene, name: &str) {
    let call = sqs(scene).send_message().set_queue_url(queue_url(scene, name));
    block_on(call.message_body("job").send()).unwrap();
}

pub fn has_message(scene: &Scene, name: &str) -> bool {
    queue_attribute(scene, name, "ApproximateNumberOfMessages").is_some_and(|count| count == "1")
}
