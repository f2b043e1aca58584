//! `infra/template.yaml`, read as CloudFormation reads it.

use std::process::Command;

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
