//! The Terraform files, judged by Terraform.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::conformance::{SAMPLES, put_secrets, version};
use crate::harness::*;

const AWKWARD: &str = "a ${b} $${c} %{d} \"e\" \\n f$";

/// Exports a live stack and forgets it. Terraform must then import all of it, and make or destroy nothing.
#[track_caller]
pub fn assert_terraform_takes_over<'a>(scene: &Scene<'a>) -> Terraform<'a> {
    scene.cli("export --stack STACK --out live").exits(0);
    scene.without_mutating(|| scene.cli("forget STACK --yes").exits(0));
    let terraform = Terraform::init(scene.cloud, scene.folder.path().join("live"));
    terraform.run(&["fmt", "-check", "-diff"]);
    let changes = terraform.plan();
    assert!(changes.len() > 5);
    for entry in changes {
        let change = &entry["change"];
        let stays = change["actions"] == json!(["no-op"]) || change["actions"] == json!(["update"]);
        assert!(
            stays && change["importing"].is_object(),
            "{}: {} {}",
            entry["address"],
            change["actions"],
            change["replace_paths"]
        );
    }
    terraform
}

#[test]
fn a_service_that_is_invoked_manually_is_exported_and_terraform_applies_it() {
    let scene = Scene::at_home("manual");
    scene.cloud.put("stacks/manual.sh", "#!/bin/sh\necho ${HOME}\n");
    let file = |terraform| {
        let spec = json!({"terraform": terraform, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}});
        scene.file(
            "a",
            spec,
            json!({"management": {"sshPublicKey": PUBLIC_KEY, "bootstrapScript": "manual.sh"}}),
        )
    };
    let exported =
        |name: &str| scene.cloud.uploads().get(&format!("exports/manual/{name}")).unwrap();
    let planning = file(json!({"invokeManually": "Yes", "stateGCSBucket": "team-state"}));
    let status =
        scene.without_mutating(|| scene.upload(&planning)).ends(Done, StackState::Planned).status;
    assert!(status.plan.unwrap().changes.iter().any(|change| change.id.as_str() == "vpc"));
    assert_eq!(status.resources, []);
    assert_contains(exported("versions.tf"), "backend \"gcs\" {\n    bucket = \"team-state\"");

    scene.upload(&file(json!({"invokeManually": "Yes"}))).ends(Done, StackState::Planned);
    std::fs::create_dir(scene.folder.path().join("files")).unwrap();
    for key in scene.cloud.uploads().versions("exports/manual/") {
        let name = key.strip_prefix("exports/manual/").unwrap();
        scene.write(name, &exported(name));
    }
    let terraform = Terraform::init(scene.cloud, scene.folder.path().to_owned());
    terraform.run(&["fmt", "-check", "-diff"]);
    terraform.run(&["apply", "-auto-approve"]);
    assert_contains(terraform.run(&["output", "-raw", "sshTunnelCommand"]), ".elb.");
    let template =
        json!({"LaunchTemplateName": format!("{}-host", scene.id), "Versions": ["$Latest"]});
    let script = scene.ec2("DescribeLaunchTemplateVersions", template)["LaunchTemplateVersions"][0]
        ["LaunchTemplateData"]["UserData"]
        .clone();
    let script = String::from_utf8(
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, script.text()).unwrap(),
    )
    .unwrap();
    let (_, body) = include_str!("../../functions/lib/formats/src/management/boot.sh")
        .split_once('\n')
        .unwrap();
    assert!(script.ends_with(&format!(
        "VOLUME_ID={}\n{body}",
        terraform.run(&["output", "-raw", "dataVolumeID"])
    )));
    terraform.run(&["destroy", "-auto-approve"]);
}

#[test]
fn a_live_service_is_handed_over() {
    let cloud = Cloud::installed(&[]);
    let scene = Scene::alone(&cloud, "leaving");
    scene.deploy(&scene.with_everything());
    assert_terraform_takes_over(&scene);
}

#[test]
fn users_text_stays_text() {
    let scene = Scene::new("quoted");
    let script = format!("#!/bin/sh\necho {AWKWARD}\n\tEOF\n");
    let policy = allowing("s3:GetObject", "arn:aws:s3:::a/${aws:username}/*");
    scene.write(
        "quoted.yaml",
        &file([
            &scene
                .vpc("for")
                .field("tags", json!({AWKWARD: AWKWARD, "for": "two\nlines", "é": "tab\there"})),
            &scene.manifest(
                "ec2/Instance",
                "1st",
                json!({"ami": "ami-1", "instanceType": "t3.micro", "userData": script}),
            ),
            &scene.manifest("iam/Policy", "quoted", json!({"policy": policy})),
        ]),
    );
    scene.without_mutating(|| scene.cli("export quoted.yaml --out new").exits(0));
    scene.write("new/main.tf", "edited");
    assert_contains(
        scene.cli("export quoted.yaml --out new").exits(1).stderr,
        "exists and differs",
    );
    scene.cli("export quoted.yaml --out other").exits(0);
    let planned = Terraform::init(scene.cloud, scene.folder.path().join("other")).plan();
    let after = |sort: &str| {
        planned.iter().find(|entry| entry["type"] == sort).unwrap()["change"]["after"].clone()
    };
    assert_eq!(
        after("aws_vpc")["tags"],
        json!({AWKWARD: AWKWARD, "for": "two\nlines", "é": "tab\there"})
    );
    assert_eq!(after("aws_instance")["user_data"], script);
    assert_contains(after("aws_iam_policy")["policy"].text(), "a/${aws:username}/*");
}

#[test]
fn every_kind_and_field_of_the_samples_is_valid_terraform() {
    let scene = Scene::new("validated");
    put_secrets(&scene);
    let mut modules = String::new();
    for (name, sample) in SAMPLES {
        scene.write(
            "sample.yaml",
            &scene.manifests(&version(sample, 2)).replace("KEY_ARN", &scene.kms_key),
        );
        scene.cli(&format!("export sample.yaml --stack STACK --out {name}")).exits(0);
        let variables =
            std::fs::read_to_string(scene.folder.path().join(name).join("variables.tf")).unwrap();
        let names = variables
            .lines()
            .filter_map(|line| line.strip_prefix("variable \"")?.split('"').next());
        modules += &format!(
            "module \"{name}\" {{\nsource = \"./{name}\"\n{}}}\n",
            names.map(|name| format!("{name} = \"example-1\"\n")).collect::<String>()
        );
    }
    scene.write("main.tf", &(modules + "provider \"aws\" {}\n"));
    Terraform::init(scene.cloud, scene.folder.path().to_owned()).run(&["validate"]);
}
