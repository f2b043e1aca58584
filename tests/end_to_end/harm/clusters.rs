//! An ACK cluster's log projects outlive it.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

const EXAMPLE: &str = include_str!("../../../events/examples/ack-cluster.yaml");

fn region(scene: &Scene) -> String {
    format!("cn-{}", scene.stack)
}

fn template(scene: &Scene, delete_options: Value) -> String {
    let parameters = json!({"Password": "Ordinary-0ne"});
    let settings = settings(json!({"region": region(scene), "parameters": parameters}));
    let with_options = format!("      DeleteOptions: {delete_options}\n      Tags:");
    format!("{}\n{}", EXAMPLE.replace("      Tags:", &with_options), file([&settings]))
}

/// What the cluster's delete did with the application's logs, and with the control plane's.
fn fate_of_logs(scene: &Scene) -> [String; 2] {
    let sent = scene.cloud.gateway("alibaba-requests", json!({"region": region(scene)}));
    let delete = sent.items().iter().rfind(|each| each["action"] == "DeleteCluster").unwrap();
    let options = delete["query"]["delete_options"].as_str().unwrap_or("[]");
    let options: Value = serde_json::from_str(options).unwrap();
    ["SLS_Data", "SLS_ControlPlane"].map(|logs| {
        let option = options.items().iter().find(|option| option["resource_type"] == logs);
        // ACK retains the logs that a request does not mention.
        option.map_or("retain", |option| option["delete_mode"].text()).to_owned()
    })
}

#[test]
fn a_deleted_cluster_leaves_its_logs_unless_its_template_or_an_undo_says_otherwise() {
    let scene = Scene::without_region(Cloud::shared(), "logs-outlive");
    scene.fault("cs:CreateClusterNodePool", json!({"mentions": [region(&scene)]}));
    scene.upload(&template(&scene, json!([]))).ends(Failed, StackState::RolledBack);
    assert_eq!(fate_of_logs(&scene), ["delete", "delete"]);
    scene.lift_faults();

    let only_data = json!([{"ResourceType": "SLS_Data", "DeleteMode": "delete"}]);
    for (options, fate) in [(json!([]), ["retain", "retain"]), (only_data, ["delete", "retain"])] {
        scene.deploy(&template(&scene, options));
        scene.just_destroy();
        assert_eq!(fate_of_logs(&scene), fate);
    }
}

#[test]
fn a_kept_cluster_gets_its_pool_back_from_a_rollback() {
    let scene = Scene::without_region(Cloud::shared(), "pool-restored");
    scene.write("ack.yaml", EXAMPLE);
    let start = format!("apply ack.yaml --stack STACK --region {}", region(&scene));
    scene.cli(&format!("{start} --parameter Password=Ordinary-0ne")).exits(0);
    let cluster = scene.physical_id("Cluster");
    scene.cli("destroy STACK --keep-data --yes").exits(0);
    assert_contains(scene.cli("rollback STACK").exits(1).stderr, "name the one to go back to");
    scene.cli("rollback STACK --to 1").exits(0);
    assert_eq!(scene.physical_id("Cluster"), cluster);
    scene.assert_in_sync();
    scene.just_destroy();
}

#[test]
fn a_template_is_rejected_while_its_forgotten_cluster_has_the_name() {
    let scene = Scene::without_region(Cloud::shared(), "cluster-forgotten");
    let template = template(&scene, json!([]));
    scene.deploy(&template);
    let cluster = scene.physical_id("Cluster");
    scene.cli("forget STACK --yes").exits(0);
    assert_eq!(scene.upload(&template).says(&cluster).request.result, Rejected);
}
