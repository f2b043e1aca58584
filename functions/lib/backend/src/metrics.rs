//! CloudWatch metrics, as log lines in its embedded format. Only trouble is counted, so a quiet month costs nothing.

use serde_json::{Value, json};
use stackdrop_engine::ports::Event;
use stackdrop_model::Timestamp;
use stackdrop_model::status::StackState;

pub fn line_for(event: &Event, now: Timestamp) -> Option<Value> {
    let (stack, name) = match event {
        Event::StateChanged { stack, state: StackState::Stuck, .. } => (stack, "StuckStacks"),
        Event::StateChanged {
            stack, state: StackState::Failed | StackState::RolledBack, ..
        } => (stack, "FailedRuns"),
        Event::DriftDetected { stack, .. } => (stack, "DriftedStacks"),
        _ => return None,
    };
    let metrics = json!([{"Namespace": "stackdrop", "Dimensions": [[]], "Metrics": [{"Name": name, "Unit": "Count"}]}]);
    Some(
        json!({"_aws": {"Timestamp": now.as_millisecond(), "CloudWatchMetrics": metrics}, "stack": stack, name: 1}),
    )
}
