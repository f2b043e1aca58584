//! What an operator is given: alarms that watch what the functions emit, and logs that can be searched.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;
use crate::template::template;

/// Waits for a function to log a line of JSON that passes the test.
#[track_caller]
fn logged(cloud: &Cloud, test: impl Fn(&Value) -> bool) -> Value {
    eventually(|| {
        let log = cloud.gateway("log", json!({}));
        let mut lines =
            log.text().lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.find(&test).ok_or_else(|| "no such line in the log".to_owned())
    })
}

/// The properties of an alarm, which must go off at the first count.
fn alarm(name: &str) -> Value {
    let alarm = template()["Resources"][name]["Properties"].clone();
    assert_eq!(
        json!([
            alarm["Statistic"],
            alarm["ComparisonOperator"],
            alarm["Threshold"],
            alarm["EvaluationPeriods"]
        ]),
        json!(["Sum", "GreaterThanThreshold", 0, 1])
    );
    alarm
}

#[test]
fn the_stuck_alarm_watches_the_metric_that_a_stuck_stack_emits() {
    let scene = Scene::new("counted-stuck");
    scene.deploy(&file([&scene.vpc("v")]));
    scene.fault("ec2:DeleteVpc", json!({}));
    scene.approve(&scene.request("Destroy Requested", json!({}))).ends(Failed, StackState::Stuck);

    let line = logged(scene.cloud, |line| line["stack"] == scene.stack && line["_aws"].is_object());
    let (alarm, emitted) = (alarm("StuckAlarm"), line["_aws"]["CloudWatchMetrics"].only());
    assert_eq!(emitted["Namespace"], alarm["Namespace"]);
    assert_eq!(emitted["Metrics"].only()["Name"], alarm["MetricName"]);
    assert_eq!(line[alarm["MetricName"].text()], 1);
    // With a dimension on one side only, CloudWatch would take them for two metrics.
    assert_eq!(json!([emitted["Dimensions"], alarm["Dimensions"]]), json!([[[]], null]));

    scene.lift_faults();
    scene.send("Retry Requested", json!({}));
    scene.status_when(|status| status.state == StackState::Destroyed);
}

#[test]
fn the_dead_letter_alarm_counts_what_the_sweep_receives() {
    let alarm = alarm("DeadLetterAlarm");
    assert_eq!(
        json!([alarm["Namespace"], alarm["MetricName"]]),
        json!(["AWS/SQS", "NumberOfMessagesReceived"])
    );
    assert_eq!(
        *alarm["Dimensions"].only(),
        json!({"Name": "QueueName", "Value": {"Fn::GetAtt": ["DeadLetterQueue", "QueueName"]}})
    );
    // `install` has run the sweep once.
    let calls =
        Cloud::shared().gateway("calls", json!({"mentions": ["stackdrop-DeadLetterQueue"]}));
    assert!(
        calls
            .items()
            .iter()
            .any(|call| call["caller"] == "sweep" && call["action"] == "ReceiveMessage")
    );
}

#[test]
fn a_steps_log_line_names_its_stack_run_and_resource() {
    let scene = Scene::new("logged");
    scene.deploy(&file([&scene.vpc("v")]));
    let made = scene.physical_id("vpc.ec2/v");
    let line = logged(scene.cloud, |line| line["physical_id"] == made);
    assert_eq!(json!([line["stack"], line["resource"]]), json!(["logged", "vpc.ec2/v"]));
    assert!(line["run"].is_string(), "{line}");
    let ready = logged(scene.cloud, |line| line["stack"] == "logged" && line["state"] == "ready");
    assert_eq!((&ready["run"], ready.get("resource")), (&line["run"], Some(&Value::Null)));

    let hostile = "x\n{\"level\":\"forged\"}";
    scene.fault("ec2:CreateSubnet", json!({"message": hostile}));
    scene.upload(&file([&scene.vpc("v"), &scene.subnet("s", "v", 1)]));
    let failed = logged(scene.cloud, |line| line["stack"] == "logged" && line["level"] == "WARN");
    assert_eq!(failed["resource"], "subnet.ec2/s");
    assert_contains(failed["cause"].text(), "x\n{\"level\":\"forged\"}");
    assert_contains(failed["cause"].text(), "permissions or quota, then retry");
    scene.destroy();
}
