//! The OpsWorks Stack, which becomes a resource group, a launch template and a parameter.

use serde_json::{Value, json};
use stackdrop_model::status::{DriftState, Outcome::*, StackState};

use crate::harness::*;

/// What Stacks select, under the labels that the spec's examples use.
fn surroundings(scene: &Scene) -> String {
    let label = |manifest: Manifest, name| manifest.label("testing.upbound.io/example-name", name);
    let profile = scene.manifest(
        "iam/InstanceProfile",
        &scene.stack,
        json!({"roleRef": {"name": scene.stack}}),
    );
    file([
        &label(scene.vpc("v"), "vpclink"),
        &label(scene.subnet("s", "v", 0), "subnet"),
        &scene.role(&scene.stack),
        &label(profile, "test_profile"),
    ])
}

#[test]
fn a_stack_with_every_field_is_updated_checked_rolled_back_and_destroyed() {
    let scene = Scene::new("ops");
    scene.put_secret("ops/git/password", "Cookb00k-canary");
    scene.ec2("ImportKeyPair", json!({"KeyName": "ops", "PublicKeyMaterial": PUBLIC_KEY}));
    let at = |version: &str| {
        let source = json!([{"type": "git", "url": "https://git.example/books", "revision": "main", "username": "deploy", "passwordSecretRef": {"namespace": "ops", "name": "git", "key": "password"}}]);
        let fields = json!({
            "name": "shop", "color": "rgb(1, 2, 3)", "tags": {"version": version}, "agentVersion": "LATEST", "berkshelfVersion": "3.2.0",
            "configurationManagerName": "Chef", "configurationManagerVersion": "12", "customCookbooksSource": source,
            "customJson": json!({"version": version}).to_string(),  "defaultInstanceProfileArnRef": {"name": "ops"},
            "defaultOs": "Ubuntu 12.04 LTS", "defaultRootDeviceType": "ebs", "defaultSshKeyName": "ops", "defaultSubnetIdRef": {"name": "s"},
            "hostnameTheme": "Fruits", "manageBerkshelf": true, "serviceRoleArnRef": {"name": "ops"}, "useCustomCookbooks": true,
            "useOpsworksSecurityGroups": false, "vpcIdRef": {"name": "v"},
        });
        surroundings(&scene) + &file([&scene.manifest("opsworks/Stack", "shop", fields)])
    };
    let status = scene.deploy(&at("1"));
    assert_eq!(
        status.notes.iter().filter(|note| note.contains("AWS has shut OpsWorks down")).count(),
        1
    );
    let name = scene.physical_id("stack.opsworks/shop/settings");
    let stored = || {
        scene.aws("ssm", "GetParameter", json!({"Name": name}))["Parameter"]["Value"]
            .text()
            .to_owned()
    };
    let first = stored();
    for part in [
        "Fruits",
        "3.2.0",
        "Ubuntu 12.04 LTS",
        "https://git.example/books",
        "stackdrop/ops/ops/git/password",
        ":role/ops",
    ] {
        assert_contains(&first, part);
    }
    assert!(!first.contains("Cookb00k-canary"));
    let template = json!({"LaunchTemplateId": scene.physical_id("stack.opsworks/shop/template"), "Versions": ["$Latest"]});
    let data: Value = scene.ec2("DescribeLaunchTemplateVersions", template)["LaunchTemplateVersions"][0]["LaunchTemplateData"].clone();
    assert_eq!((&data["KeyName"], &data["ImageId"]), (&json!("ops"), &Value::Null));
    assert_contains(&data, &scene.physical_id("subnet.ec2/s"));
    assert_contains(&data, "instance-profile/ops");

    scene.deploy(&at("2"));
    assert_ne!(stored(), first);
    scene.aws(
        "ssm",
        "PutParameter",
        json!({"Name": name, "Value": "{}", "Type": "String", "Overwrite": true}),
    );
    assert_eq!(scene.check().state, DriftState::Drifted);
    scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready);
    assert_eq!(stored(), first);
    scene.assert_in_sync();
    scene.ec2("DeleteKeyPair", json!({"KeyName": "ops"}));
    scene.destroy();
}

/// The spec's page has lost its indentation, and each of its examples nests the same way.
fn indented(example: &str) -> String {
    let mut lines = Vec::new();
    let mut in_fields = false;
    for line in example.lines().take_while(|line| *line != "main" && !line.starts_with('©')) {
        let key = line.split(':').next().unwrap();
        let depth = match key {
            "apiVersion" | "kind" | "metadata" | "spec" => 0,
            "annotations" | "labels" | "forProvider" => 1,
            "name" => 1 + usize::from(in_fields),
            "matchLabels" => 3,
            _ if key.contains("upbound.io/") => {
                if in_fields {
                    4
                } else {
                    2
                }
            }
            _ if in_fields && key.chars().all(char::is_alphabetic) => 2,
            _ => 3,
        };
        in_fields |= key == "spec";
        lines.push(format!("{}{line}\n", "  ".repeat(depth)));
    }
    lines.concat()
}

#[test]
#[ignore = "needs STACKDROP_REFERENCES"]
fn each_of_the_specs_examples_works_once_what_it_selects_is_supplied() {
    let spec = std::fs::read_to_string(references().join("specs/opsworks-stack.txt")).unwrap();
    let examples = Vec::from_iter(
        spec.split("\nmain\napiVersion").skip(1).map(|rest| indented(&format!("apiVersion{rest}"))),
    );
    assert!(examples.len() >= 15, "{}", examples.len());
    let scene = Scene::at_home("ops-spec");
    for example in examples {
        scene.deploy(&format!("{}---\n{example}", surroundings(&scene)));
        scene.assert_in_sync();
    }
    scene.destroy_manifests();
}
