//! The template, `install`, `demo`, and the commands that need no cloud.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use stackdrop_engine::step::{LEASE, WORKING_TIME};
use stackdrop_simulation::functions::{TIMEOUTS, VISIBILITY_TIMEOUTS};

use crate::harness::*;

const TEMPLATE: &str = "infra/template.yaml";

/// The template as JSON, as cfn-lint reads it.
pub fn template() -> Value {
    let script = "import json, sys; from cfnlint.decode import cfn_yaml; print(json.dumps(cfn_yaml.load(sys.argv[1])))";
    Output::of(python(script).arg(TEMPLATE), "").exits(0).json()
}

#[test]
fn the_template_is_clean_under_cfn_lint() {
    let output = Command::new(stackdrop_local::moto().unwrap().program("cfn-lint"))
        .arg(TEMPLATE)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

/// What the emulators would not miss.
#[test]
fn the_template_has_what_aws_needs() {
    let template = template();
    let of = |name: &str| &template["Resources"][name]["Properties"];
    assert_eq!(of("Bucket")["VersioningConfiguration"]["Status"], "Enabled");
    assert_eq!(
        Vec::from_iter(
            of("Bucket")["PublicAccessBlockConfiguration"].as_object().unwrap().values()
        ),
        [true; 4].each_ref()
    );
    assert!(of("Bucket")["BucketEncryption"].is_object());
    assert_eq!(of("Table")["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"], true);
    assert_eq!(
        of("IntakeQueuePolicy")["PolicyDocument"]["Statement"].only()["Principal"]["Service"],
        "s3.amazonaws.com"
    );
    assert_eq!(template["Resources"]["Bucket"]["DependsOn"], "IntakeQueuePolicy");
    assert_eq!(template["Parameters"]["DriftSchedule"]["Default"], "rate(15 minutes)");
    assert_eq!(
        of("SweepFunction")["Events"]["Schedule"]["Properties"]["Schedule"],
        "rate(1 minute)"
    );
    assert_eq!(
        of("DeadLetterAlarm")["Dimensions"].only()["Value"],
        json!({"Fn::GetAtt": ["DeadLetterQueue", "QueueName"]})
    );

    for (index, name) in ["Step", "Intake"].into_iter().enumerate() {
        let (function, queue) = (of(&format!("{name}Function")), of(&format!("{name}Queue")));
        assert_eq!(function["RecursiveLoop"], "Allow");
        assert_eq!(
            function["Events"]["Queue"]["Properties"]["FunctionResponseTypes"],
            json!(["ReportBatchItemFailures"])
        );
        assert_eq!(
            queue["RedrivePolicy"],
            json!({"deadLetterTargetArn": {"Fn::GetAtt": ["DeadLetterQueue", "Arn"]}, "maxReceiveCount": 5})
        );
        assert_eq!(
            json!([function["Timeout"], queue["VisibilityTimeout"]]),
            json!([TIMEOUTS[index], VISIBILITY_TIMEOUTS[index]]),
            "the simulation uses these"
        );
    }
    assert!(
        [WORKING_TIME.as_secs(), TIMEOUTS[0], LEASE.as_secs(), VISIBILITY_TIMEOUTS[0]]
            .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn install_asks_first_and_can_be_run_again() {
    let cloud = Cloud::empty();
    assert_contains(
        cloud.run(&["list"]).exits(1).stderr,
        "stackdrop is not installed in us-east-1",
    );
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--dry-run"]).exits(0).stdout,
        "Install stackdrop in account 123456789012, region us-east-1",
    );
    assert_contains(cloud.run(&["install", "--bucket", BUCKET]).exits(1).stderr, "pass --yes");
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--parameter", "Drift=1"]).exits(1).stderr,
        "those are DriftSchedule",
    );
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--function-zip", TEMPLATE]).exits(1).stderr,
        "an executable named bootstrap",
    );
    assert!(cloud.gateway("calls", json!({})).items().iter().all(|call| call["mutates"] == false));

    cloud
        .run(&[
            "install",
            "--bucket",
            BUCKET,
            "--yes",
            "--parameter",
            "DriftSchedule=rate(2 hours)",
        ])
        .exits(0);
    let scene = Scene::alone(&cloud, "kept");
    scene.deploy(&scene.with(json!({})));
    cloud.run(&["install", "--bucket", BUCKET, "--yes"]).exits(0);
    cloud
        .run(&["install", "--bucket", BUCKET, "--yes", "--parameter", "LogRetentionDays=7"])
        .exits(0);
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--dry-run"]).exits(0).stdout,
        "rate(2 hours)",
    );
    assert_contains(
        cloud.run(&["install", "--bucket", "another", "--yes"]).exits(1).stderr,
        "pass --bucket uploads",
    );
    scene.cli("drift STACK").exits(0);
    scene.just_destroy();
    crate::security::policies::assert_calls_are_allowed(&cloud);
}

#[test]
fn each_demo_ends_ready() {
    for arguments in [&["demo"][..], &["demo", "crossplane"], &["demo", "ack"]] {
        let output = stackdrop(arguments).current_dir(std::env::temp_dir()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_contains(String::from_utf8_lossy(&output.stdout), "demo is ready at revision 1.");
    }
}

#[test]
fn local_prints_a_loopback_endpoint_that_ends_with_it() {
    let mut local =
        stackdrop(&["local"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(local.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = lines
        .find_map(|line| Some(line.strip_prefix("export AWS_ENDPOINT_URL=http://")?.to_owned()))
        .unwrap();
    assert!(address.starts_with("127.0.0.1:") && std::net::TcpStream::connect(&address).is_ok());
    local.kill().unwrap();
    local.wait().unwrap();
    eventually(|| {
        std::net::TcpStream::connect(&address).err().ok_or_else(|| "it still listens".into())
    });
}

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
