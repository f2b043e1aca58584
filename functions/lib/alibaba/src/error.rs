//! Sorts Alibaba Cloud's errors by what they mean for the next call.

use serde_json::Value;
use stackdrop_engine::cloud::{Fault, FaultKind};
use stackdrop_model::diagnostic::shorten;

/// A wrong route, zone or region is a 404 too, so only these say that a resource is gone.
const GONE: [&str; 6] = [
    "errorclusternotfound",
    "errornodepoolnotfound",
    "invalidvpcid.notfound",
    "invalidvswitchid.notfound",
    "invalidsecuritygroupid.notfound",
    "invalidsecuritygroupruleid.notfound",
];

pub fn from_reply(status: u16, is_throttled: bool, body: &str) -> Fault {
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    let field = |name: &str| {
        reply[name].as_str().or(reply[name.to_lowercase()].as_str()).map(str::to_owned)
    };
    let code = field("Code").unwrap_or_else(|| format!("HTTP {status}"));
    let kind = if is_throttled { FaultKind::Throttled } else { classify(status, &code) };
    Fault::new(kind, code, field("Message").unwrap_or_else(|| shorten(body, 300)))
}

fn classify(status: u16, code: &str) -> FaultKind {
    let has = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    if status == 429 || has(&["Throttling"]) {
        FaultKind::Throttled
    } else if status >= 500 || has(&["ServiceUnavailable"]) {
        FaultKind::Unknown
    } else if GONE.contains(&code.to_lowercase().as_str()) {
        FaultKind::NotFound
    } else if has(&[
        "IncorrectVpcStatus",
        "IncorrectVSwitchStatus",
        "IncorrectStatus",
        "Conflict",
        "IdempotentTokenProcessing",
    ]) {
        FaultKind::NotYet
    // A cluster that is busy with one change can be so for minutes.
    } else if has(&["DependencyViolation", "ClusterState", "ClusterStatus", "NodePoolStatus"]) {
        FaultKind::InUse
    } else if has(&["AlreadyExist", "Overlapped"]) {
        FaultKind::Taken
    } else {
        FaultKind::Refused
    }
}

/// Lets a call's "there is no such thing" be an answer.
pub fn or_absent<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_sorted_by_what_to_do_next() {
        for (status, body, kind) in [
            (404, r#"{"code": "ErrorClusterNotFound"}"#, FaultKind::NotFound),
            (404, r#"{"Code": "InvalidVswitchID.NotFound"}"#, FaultKind::NotFound),
            (404, r#"{"Code": "InvalidAction.NotFound"}"#, FaultKind::Refused),
            (400, r#"{"code": "EntityNotExist.Role"}"#, FaultKind::Refused),
            (400, r#"{"Code": "Throttling.User"}"#, FaultKind::Throttled),
            (400, r#"{"Code": "DependencyViolation.VSwitch"}"#, FaultKind::InUse),
            (400, r#"{"code": "ClusterNameAlreadyExist"}"#, FaultKind::Taken),
            (502, "<html>", FaultKind::Unknown),
        ] {
            assert_eq!(from_reply(status, false, body).kind, kind, "{body}");
        }
    }
}
