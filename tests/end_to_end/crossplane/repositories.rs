//! Folders of manifests, as real repositories keep them.

use serde_json::json;

use crate::harness::*;

const EXAMPLE: &str = "events/examples/shop";
const PASSWORD: &str = "example-Passw0rd";

/// Copies the example into the scene's folder, in the scene's region.
fn copy_example(scene: &Scene) {
    for entry in std::fs::read_dir(EXAMPLE).unwrap().map(Result::unwrap) {
        let text =
            std::fs::read_to_string(entry.path()).unwrap().replace("us-east-1", scene.region);
        std::fs::create_dir_all(scene.folder.path().join("shop")).unwrap();
        scene.write(&format!("shop/{}", entry.file_name().display()), &text);
    }
}

#[test]
fn a_folder_reaches_ready_in_one_command_and_its_secret_is_never_uploaded() {
    let scene = Scene::new("shop");
    copy_example(&scene);
    scene.write("prod.yaml", &file([&settings(json!({"approval": "always", "drift": "repair"}))]));
    let output = scene.cli("apply shop --settings prod.yaml --yes").exits(0);
    assert_contains(&output.stdout, "shop is ready at revision 1");
    assert_contains(&output.stdout, "ProviderConfig shop is passed over");
    scene.assert_in_sync();
    assert!(!scene.cloud.uploads().get("stacks/shop.yaml").unwrap().contains(PASSWORD));
    let details = scene.cli("outputs shop --reveal shop/database").exits(0).json();
    assert_eq!((&details["password"], &details["username"]), (&json!(PASSWORD), &json!("shop")));
    scene.cloud.assert_kept_secret(PASSWORD);
    scene.cli("plan shop --settings prod.yaml").exits(0);
    scene.destroy();
}

#[test]
fn after_export_and_forget_terraform_imports_a_folders_stack() {
    let cloud = Cloud::installed(&[]);
    let scene = Scene::alone(&cloud, "shop");
    copy_example(&scene);
    scene.cli("apply shop").exits(0);
    let terraform = crate::exporting::assert_terraform_takes_over(&scene);
    assert!(!std::fs::read_to_string(terraform.folder.join("main.tf")).unwrap().contains(PASSWORD));
}

#[test]
fn errors_name_the_original_file_and_line() {
    let scene = Scene::new("misspelt");
    copy_example(&scene);
    let text = std::fs::read_to_string(scene.folder.path().join("shop/server.yaml")).unwrap();
    scene.write("shop/server.yaml", &text.replace("instanceType", "instanceTyp"));
    let line = text.lines().position(|line| line.contains("instanceType")).unwrap() + 1;
    for command in ["validate shop", "plan shop --stack STACK", "apply shop --stack STACK"] {
        assert_contains(
            scene.cli(command).exits(1).stderr,
            &format!("shop/server.yaml:{line}:5: spec.forProvider.instanceTyp"),
        );
    }
}

#[test]
fn what_is_not_run_gets_a_precise_refusal() {
    let scene = Scene::new("not-run");
    let object = |version: &str, kind: &str| {
        Manifest(
            json!({"apiVersion": version, "kind": kind, "metadata": {"name": "default"}, "spec": {}}),
        )
    };
    let assuming = object("aws.upbound.io/v1beta1", "ProviderConfig")
        .spec("assumeRoleChain", json!([{"roleARN": "arn:aws:iam::999999999999:role/x"}]));
    for (manifest, message) in [
        (
            object("database.aws.crossplane.io/v1beta1", "RDSInstance"),
            "Its equivalent is Instance of rds.aws.upbound.io",
        ),
        (object("apiextensions.crossplane.io/v1", "Composition"), "crossplane render"),
        (object("platform.example.org/v1alpha1", "Network"), "crossplane render"),
        (assuming, "another role"),
    ] {
        let output = scene.cloud.run_in(
            scene.folder.path(),
            &["validate", "-"],
            &file([&scene.vpc("v"), &manifest]),
        );
        assert_contains(output.exits(1).stderr, message);
    }
}
