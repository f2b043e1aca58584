//! The files that a stack's file names: companions go to the bucket, and keys to Secrets Manager.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[test]
fn a_companion_that_comes_late_retries_the_upload() {
    let scene = Scene::new("late/companion");
    let lacking = scene
        .upload(&scene.with(json!({"proxy": "proxy.json"})))
        .ends(Rejected, StackState::Empty)
        .says("stacks/late/proxy.json is not in the bucket");
    scene.cloud.put("stacks/late/proxy.json", "{broken");
    scene.status_when(|status| {
        status.requests[0]
            .errors
            .iter()
            .any(|error| error.message.contains("the JSON is not valid"))
    });
    scene.cloud.put("stacks/late/proxy.json", r#"{"httpsProxy": "https://proxy.example.com"}"#);
    let status =
        scene.status_when(|status| status.request(&lacking.request.id).unwrap().result == Done);
    assert_eq!(status.state, StackState::Ready);
}

#[test]
fn apply_sends_key_files_to_secrets_manager_and_destroy_removes_them() {
    let scene = Scene::new("with-keys");
    let keys = json!({"managementService": "key.json", "connectAgent": "absent.json", "node": "{{resolve:secretsmanager:node}}"});
    scene.write(
        "with-keys.yaml",
        &scene.with(json!({"googleCloud": {"projectID": "p", "serviceAccountKeys": keys}})),
    );
    scene.write("key.json", r#"{"private_key": "canary-management"}"#);
    assert_contains(
        scene.cli("apply with-keys.yaml").exits(1).stderr,
        "there is no secret stackdrop/with-keys/node",
    );
    scene.put_secret("node", "canary-node\n");

    let applied = scene.cli("apply with-keys.yaml").exits(0);
    assert_contains(&applied.stderr, "Account 123456789012, region us-east-1, stack with-keys");
    assert_contains(&applied.stdout, "with-keys is ready at revision 1");
    assert_contains(&applied.stdout, "the host has no connectAgent key");
    let secret = |region: &str, name: &str| {
        scene.cloud.secret_in(region, &format!("stackdrop/with-keys/{name}"))
    };
    assert_eq!(
        secret(scene.region, "service-account-keys/managementService").as_deref(),
        Some(r#"{"private_key": "canary-management"}"#)
    );
    assert_eq!(secret("us-east-1", "node").as_deref(), Some("canary-node"));
    for key in ["stacks/with-keys", "stacks/key"]
        .iter()
        .flat_map(|prefix| scene.cloud.uploads().versions(prefix))
    {
        assert!(!scene.cloud.uploads().get(&key).unwrap().contains("canary"), "{key}");
    }
    scene.cloud.assert_kept_secret("canary-management");
    scene.cloud.assert_kept_secret("canary-node");

    assert_eq!(
        scene.cli("status STACK --json").exits(0).json(),
        serde_json::to_value(scene.status()).unwrap()
    );
    assert_eq!(
        scene.cli("outputs STACK --json").exits(0).json()["vpcID"],
        scene.physical_id("vpc")
    );
    assert!(
        scene
            .cli("list --json")
            .exits(0)
            .json()
            .items()
            .iter()
            .any(|entry| entry["stack"] == "with-keys" && entry["state"] == "ready")
    );
    assert_contains(scene.cli("status nowhere").exits(1).stderr, "there is no stack nowhere");

    scene.destroy();
    assert_eq!(secret(scene.region, "service-account-keys/managementService"), None);
}
