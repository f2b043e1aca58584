//! A cluster's life, and its secrets.

use std::process::Command;

use serde_json::{Value, json};
use stackdrop_model::status::{DriftState, Outcome::*, StackState};

use super::{Ack, EXAMPLE};
use crate::harness::*;

const WITH_WORKERS: &str = "      SecurityGroupId: !Ref Group
      WorkerInstanceTypes: [ecs.g7.large]
      NumOfNodes: !Ref Nodes
      LoginPassword: Literal-canary7";

fn with_the_sdk(script: &str, arguments: &[&str], input: &str) -> String {
    let mut command = Command::new(stackdrop_local::alibaba_sdk().unwrap().program("python"));
    Cloud::shared()
        .point(&mut command)
        .arg("-B")
        .arg(format!("tests/alibaba_sdk/{script}"))
        .args(arguments);
    Output::of(&mut command, input).exits(0).stdout
}

/// Less the SDK's two habits, and with JSON inside text parsed.
fn comparable(value: &Value) -> Value {
    match value {
        Value::String(text) if text == "True" || text == "False" => text.to_lowercase().into(),
        Value::String(text) if text.starts_with('[') => serde_json::from_str(text).unwrap(),
        Value::Array(items) => items.iter().map(comparable).collect(),
        Value::Object(map) => Value::Object(
            map.iter()
                .map(|(key, inner)| (key.clone(), comparable(inner)))
                .filter(|(_, inner)| *inner != json!([]))
                .collect(),
        ),
        other => other.clone(),
    }
}

pub fn assert_the_sdk_sends_the_same(ack: &Ack) {
    let mut ours = ack.sent("");
    ours.sort_by_key(Value::to_string);
    ours.dedup();
    let theirs: Vec<Value> =
        serde_json::from_str(&with_the_sdk("rebuild.py", &[], &json!(ours).to_string())).unwrap();
    assert!(ours.len() > 5 && ours.len() == theirs.len());
    ours.iter()
        .zip(&theirs)
        .for_each(|(ours, theirs)| assert_eq!(comparable(ours), comparable(theirs)));
}

#[test]
fn alibabas_own_sdk_can_drive_the_stand_in() {
    assert!(!with_the_sdk("drive.py", &[Cloud::shared().endpoint()], "").is_empty());
}

#[test]
fn a_template_is_created_scaled_found_drifted_rolled_back_and_destroyed() {
    let ack = Ack::new("whole-life");
    let status = ack.deploy(&ack.template(EXAMPLE, json!({})));
    let cluster = ack.physical_id("Cluster");
    assert_eq!(status.outputs["ClusterId"], cluster);
    ack.assert_in_sync();

    let renamed = EXAMPLE
        .replace("      Name: !Ref ALIYUN::StackName", "      Name: renamed")
        .replace("Value: platform", "Value: shop");
    ack.deploy(&ack.template(&renamed, json!({"Nodes": 5})));
    assert_eq!(
        (&ack.pool()["status"]["total_nodes"], &ack.clusters()[0]["name"]),
        (&json!(5), &json!("renamed"))
    );

    let pool = format!("/clusters/{cluster}/nodepools/{}", ack.physical_id("Pool"));
    ack.cs("ModifyClusterNodePool", &pool, json!({"scaling_group": {"desired_size": 9}}));
    ack.cs("TagResources", "/tags", json!({"region_id": ack.region, "resource_type": "CLUSTER", "resource_ids": [cluster], "tags": [{"key": "team", "value": "other"}]}));
    let drift = ack.check();
    assert_eq!(drift.state, DriftState::Drifted);
    assert_eq!(
        Vec::from_iter(
            drift
                .findings
                .iter()
                .map(|found| format!("{} {} {}", found.resource, found.field, found.actual))
        ),
        ["Cluster tags.team other", "Pool Count 9"]
    );

    ack.request("Rollback Requested", json!({})).ends(Done, StackState::Ready);
    assert_eq!(
        (&ack.pool()["status"]["total_nodes"], &ack.clusters()[0]["name"]),
        (&json!(2), &json!("whole-life"))
    );
    assert_eq!((ack.physical_id("Cluster"), ack.sent("CreateCluster").len()), (cluster, 1));
    ack.assert_in_sync();
    ack.destroy();
    assert_the_sdk_sends_the_same(&ack);
}

#[test]
fn an_upgrade_waits_for_approval_and_what_needs_a_new_cluster_is_rejected() {
    let ack = Ack::new("upgraded");
    ack.deploy(&ack.template(EXAMPLE, json!({"Version": "1.33"})));
    let waiting = ack
        .upload(&ack.template(EXAMPLE, json!({"Version": "1.34"})))
        .says("its change to Cluster cannot be undone");
    assert!(waiting.status.plan.as_ref().unwrap().needs_explicit_approval);
    ack.approve(&waiting).ends(Done, StackState::Ready);
    assert_eq!(ack.clusters()[0]["current_version"], "1.34.1-aliyun.1");
    ack.assert_in_sync();

    let moved = EXAMPLE.replace("      Tags:", "      ServiceCidr: 172.21.0.0/20\n      Tags:");
    ack.upload(&ack.template(&moved, json!({"Version": "1.34"})))
        .ends(Rejected, StackState::Ready)
        .says("ServiceCidr");
    ack.upload(&ack.template(EXAMPLE, json!({"Version": "1.33"})))
        .ends(Rejected, StackState::Ready)
        .says("KubernetesVersion");

    ack.cs(
        "UpgradeCluster",
        &format!("/api/v2/clusters/{}/upgrade", ack.physical_id("Cluster")),
        json!({"next_version": "1.35.1-aliyun.1"}),
    );
    eventually(|| (ack.clusters()[0]["state"] == "running").then_some(()).ok_or_else(String::new));
    ack.cs(
        "ModifyCluster",
        &format!("/api/v2/clusters/{}", ack.physical_id("Cluster")),
        json!({"cluster_name": "by-hand"}),
    );
    eventually(|| (ack.clusters()[0]["state"] == "running").then_some(()).ok_or_else(String::new));
    assert_eq!(
        Vec::from_iter(ack.check().findings.into_iter().map(|found| found.field)),
        ["KubernetesVersion", "Name"]
    );
    ack.destroy();
}

#[test]
fn pools_can_be_listed_in_the_cluster_as_json_text_with_a_password_inside() {
    let ack = Ack::new("listed");
    let properties = "      CloudMonitorFlags: true\n      NodePools: [{ScalingGroup: !MergeMap [!Ref Group2, {VSwitchIds: !Ref Switches}], Count: 1}]\n      Tags:";
    let template = EXAMPLE
        .replace("      Tags:", properties)
        .replace("Parameters:", "Parameters:\n  Group2: {Type: Json}");
    let group = json!({"InstanceTypes": ["ecs.g7.large"], "LoginPassword": "Inside-canary7", "Platform": "AliyunLinux"});
    let status = ack.deploy(&ack.template(&template, json!({"Group2": group.to_string()})));
    assert_contains(status.notes.join("\n"), "no workers of its own for CloudMonitorFlags");
    assert_contains(
        ack.cloud.gateway("passwords", json!({"cluster": ack.physical_id("Cluster")})),
        "Inside-canary7",
    );
    assert!(ack.physical_id("Cluster/pool-0").starts_with("np"));
    ack.cloud.assert_kept_secret("Inside-canary7");
    ack.destroy();
}

#[test]
fn a_lost_reply_gives_one_cluster() {
    let ack = Ack::new("unanswered");
    for action in ["cs:CreateCluster", "cs:CreateClusterNodePool", "vpc:CreateVpc"] {
        ack.fault(action, json!({"effect": "lose-reply", "times": 1}));
    }
    ack.deploy(&ack.template(EXAMPLE, json!({})));
    assert_eq!((ack.lift_faults(), ack.clusters().len()), (3, 1));
    assert_eq!(ack.pool()["status"]["total_nodes"], 2);
    ack.destroy();
}

#[test]
fn s22_passwords_and_the_kubeconfig_are_kept_secret() {
    let ack = Ack::new("secretive");
    let outputs = "  Echo:\n    Value: !Ref Password\n  Login:\n    Value: !Sub root:${Password}\n  First:\n    Value: !Jq [First, '.[0].InstanceId', !GetAtt Cluster.Nodes]\n";
    ack.write(
        "ack.yaml",
        &(EXAMPLE.replace("      SecurityGroupId: !Ref Group", WITH_WORKERS) + outputs),
    );
    let apply = |rest: &str| {
        ack.cli(&format!(
            "apply ack.yaml --stack STACK --region {} --parameter Password={rest}",
            ack.region
        ))
    };
    let refused = apply("Sh0rt-").exits(1).stderr;
    assert!(
        refused.contains("its length must be at least 8") && !refused.contains("Sh0rt-"),
        "{refused}"
    );
    apply("Param-canary7").exits(0);
    assert!(!ack.cloud.uploads().get("stacks/secretive.yaml").unwrap().contains("Param-canary7"));
    assert_eq!(
        ack.cloud.gateway("passwords", json!({"cluster": ack.physical_id("Cluster")})),
        json!(["Literal-canary7", "Param-canary7"])
    );
    assert_eq!(ack.status().outputs["Login"], "root:******");
    assert!(ack.status().outputs["First"].text().starts_with("i-"));
    assert_eq!(ack.cli("outputs STACK --reveal Echo").exits(0).stdout, "Param-canary7\n");

    apply("Param-canary7 --parameter Nodes=4").exits(0);
    assert_eq!(ack.clusters()[0]["size"], 8);
    let kubeconfig = ack.cli("outputs STACK --reveal").exits(0).stdout;
    let key =
        kubeconfig.lines().find_map(|line| line.trim().strip_prefix("client-key-data: ")).unwrap();
    ["Literal-canary7", "Param-canary7", key]
        .iter()
        .for_each(|secret| ack.cloud.assert_kept_secret(secret));
    ack.destroy();
    assert_eq!(
        ["Cluster/kubeconfig", "parameters/Password"]
            .map(|name| ack.cloud.secret(&format!("stackdrop/secretive/{name}"))),
        [None, None]
    );
    crate::security::policies::assert_calls_are_allowed(ack.cloud);
    assert_the_sdk_sends_the_same(&ack);
}
