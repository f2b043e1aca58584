//! What runs is the upload that was meant, and all of it.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[test]
fn a_secret_after_an_end_marker_takes_no_other_document_out_of_the_upload() {
    let scene = Scene::without_region(Cloud::shared(), "end-marker");
    let [before, after] = ["end-marker-a", "end-marker-b"].map(|name| file([&scene.role(name)]));
    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: Ended-canary8}\n";
    scene.deploy(&format!("{before}{after}"));
    for text in
        [format!("{before}...\n{secret}{after}"), format!("{secret}...\n{}{after}", &before[4..])]
    {
        scene.write("stack.yaml", &text);
        scene.cli("plan stack.yaml --stack STACK").exits(0);
        scene.cli("apply stack.yaml --stack STACK").exits(0);
        assert!(!scene.cloud.uploads().get("stacks/end-marker.yaml").unwrap().contains("canary"));
    }
    assert_eq!(scene.status().resources.len(), 2);
    scene.just_destroy();
}

#[test]
fn a_late_companion_retries_the_upload_that_lacked_it_and_not_one_refused_since() {
    let scene = Scene::new("tardy/companion");
    let asking = |spec| scene.file("a", spec, json!({"approval": "always"}));
    let lacking =
        scene.upload(&asking(json!({"proxy": "proxy.json"}))).ends(Rejected, StackState::Empty);
    let misplaced = scene
        .answer(&scene.cloud.put("stacks/tardy/companion.yml", asking(json!({}))))
        .ends(Rejected, StackState::Empty);

    scene.cloud.put("stacks/tardy/proxy.json", r#"{"httpsProxy": "https://proxy.example.com"}"#);
    let status = scene.status_when(|status| status.plan.is_some());
    let results = [lacking, misplaced].map(|sent| status.request(&sent.request.id).unwrap().result);
    assert_eq!(results, [AwaitingApproval, Rejected]);
    scene.request("Cancel Requested", json!({})).ends(Done, StackState::Empty);
}
