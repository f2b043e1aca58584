//! `validate`, which needs no cloud.

use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn validate_names_the_file_line_and_column() {
    let folder = tempfile::tempdir().unwrap();
    let example = std::fs::read_to_string("events/examples/management-service.yaml").unwrap();
    std::fs::write(folder.path().join("bad.yaml"), example.replace("sizeGiB", "sizeGB")).unwrap();
    let validate = |arguments: &[&str]| {
        stackdrop(&[&["validate"], arguments].concat()).current_dir(folder.path()).output().unwrap()
    };

    assert_eq!(
        validate(&[concat!(env!("CARGO_MANIFEST_DIR"), "/events/examples")]).status.code(),
        Some(0)
    );
    assert_eq!(validate(&[]).status.code(), Some(2));
    let failed = validate(&["bad.yaml", "absent.yaml"]);
    assert_eq!(failed.status.code(), Some(1));
    assert_contains(
        String::from_utf8_lossy(&failed.stderr),
        "bad.yaml:26:5: spec.dataVolume.sizeGB: unknown field; did you mean `sizeGiB`?\nabsent.yaml: No such file",
    );
    let report: Value = serde_json::from_slice(&validate(&["bad.yaml", "--json"]).stdout).unwrap();
    assert_eq!(report.only()["errors"].only()["line"], 26);
}

#[test]
fn a_stack_past_the_limit_of_resources_is_told_the_limit() {
    let vpc = |number: u32| {
        let spec = json!({"forProvider": {"region": "us-east-1", "cidrBlock": "10.0.0.0/16"}});
        Manifest(
            json!({"apiVersion": "ec2.aws.upbound.io/v1beta1", "kind": "VPC", "metadata": {"name": format!("v{number}")}, "spec": spec}),
        )
    };
    let too_many = file(&Vec::from_iter((0..=5000).map(vpc)));
    let refused = Output::of(&mut stackdrop(&["validate", "-"]), &too_many).exits(1);
    assert_contains(refused.stderr, "at most 5000 resources");
}
