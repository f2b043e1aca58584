//! What went wrong for others.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, ResourceState, StackState};

use super::{Ack, EXAMPLE};
use crate::harness::*;

fn with_property(property: &str) -> String {
    EXAMPLE.replace("      Tags:", &format!("      {property}\n      Tags:"))
}

#[test]
fn a_version_that_is_no_longer_offered_is_rejected_before_anything_is_made() {
    let ack = Ack::new("outdated");
    ack.upload(&ack.template(EXAMPLE, json!({"Version": "1.28.3-aliyun.1"})))
        .ends(Rejected, StackState::Empty)
        .says("the offered versions are")
        .says("1.34.1-aliyun.1");
    assert!(ack.sent("").iter().all(|request| request["action"].text().starts_with("Describe")));
}

#[test]
fn a_role_that_was_never_authorised_is_not_retried() {
    let ack = Ack::new("unauthorised");
    ack.weather(json!({"unauthorised_roles": true}));
    ack.upload(&ack.template(EXAMPLE, json!({})))
        .ends(Failed, StackState::RolledBack)
        .says("EntityNotExist.Role");
    assert_eq!(ack.sent("CreateCluster").len(), 1);
    ack.assert_empty();
}

#[test]
fn a_failed_cluster_stops_the_run_and_stays_until_a_retry() {
    let ack = Ack::new("stillborn");
    ack.weather(json!({"cluster_failure": "No stock of that instance type"}));
    let status = ack
        .upload(&ack.template(EXAMPLE, json!({})))
        .ends(Failed, StackState::Failed)
        .says("No stock of that instance type")
        .status;
    let failed =
        status.resources.iter().find(|resource| resource.id.as_str() == "Cluster").unwrap();
    assert_eq!(
        (failed.state, json!(failed.physical_id)),
        (ResourceState::Failed, ack.clusters()[0]["cluster_id"].clone())
    );
    assert_eq!(ack.rpc("vpc", "DescribeVpcs", json!({}))["Vpcs"]["Vpc"].items().len(), 1);

    ack.weather(json!({}));
    ack.approve_if_waiting(ack.request("Retry Requested", json!({}))).ends(Done, StackState::Ready);
    assert_eq!(Value::from(ack.clusters()).only()["state"], "running");
    ack.destroy();
}

#[test]
fn a_failed_cluster_goes_with_destroy_or_at_once_if_rollback_is_enabled() {
    let ack = Ack::new("swept");
    ack.weather(json!({"cluster_failure": "Quota exceeded"}));
    ack.upload(&ack.template(&with_property("DisableRollback: false"), json!({})))
        .ends(Failed, StackState::RolledBack);
    ack.assert_empty();
    ack.upload(&ack.template(EXAMPLE, json!({}))).ends(Failed, StackState::Failed);
    ack.destroy();
}

#[test]
fn what_is_already_missing_counts_as_deleted_and_a_new_vpc_without_nat_gets_a_note() {
    let ack = Ack::new("vanished");
    let status = ack.deploy(&ack.template(&with_property("SnatEntry: false"), json!({})));
    assert_contains(status.notes.join("\n"), "Cluster: SnatEntry is false and its VPC is new");
    let waiting = ack.request("Destroy Requested", json!({"data": "delete"}));
    ack.cs("DeleteCluster", &format!("/clusters/{}", ack.physical_id("Cluster")), Value::Null);
    eventually(|| ack.clusters().is_empty().then_some(()).ok_or_else(String::new));
    ack.approve_if_waiting(ack.approve(&waiting)).ends(Done, StackState::Destroyed);
    ack.assert_empty();
}

#[test]
fn a_stacks_own_key_comes_first_and_a_bad_one_is_explained() {
    let cases = [
        ("garbled", "Key-canary7", "must be {\"accessKeyId\""),
        (
            "unknown",
            r#"{"accessKeyId": "a", "accessKeySecret": "Key-canary7"}"#,
            "InvalidAccessKeyId",
        ),
    ];
    for (stack, key, message) in cases {
        let ack = Ack::new(stack);
        ack.put_secret("alibaba", key);
        ack.upload(&ack.template(EXAMPLE, json!({})))
            .ends(Rejected, StackState::Empty)
            .says(message);
    }
    Cloud::shared().assert_kept_secret("Key-canary7");
}
