//! Holds a run to the plan that was shown for it: every effect answers to one of its lines.

use serde_json::json;
use stackdrop_model::plan::{Action, Change};
use stackdrop_model::status::{PlanStatus, Status};
use stackdrop_model::{Record, diff};

use crate::harness::*;

pub fn deploy_as_planned(scene: &Scene, file: &str) -> Status {
    scene.write("planned.yaml", file);
    as_planned(scene, "plan planned.yaml --stack STACK --json", || scene.deploy(file))
}

/// Whether it writes to the installation's own table, bucket, queues or bus.
fn is_bookkeeping(call: &Call) -> bool {
    ["PutItem", "DeleteItem", "TransactWriteItems", "SendMessage", "SendMessageBatch", "PutEvents"]
        .contains(&call.action.as_str())
        || (call.service == "s3" && call.text.starts_with(&format!("/{BUCKET}/")))
}

/// Whether a call holds one of a record's ids, and not only a longer one that starts with it.
fn is_about(call: &Call, record: &Record) -> bool {
    let is_in_a_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let mut ids = record.physical_id.iter().chain(record.outputs.get("identifier"));
    ids.any(|id| {
        call.text.match_indices(id.as_str()).any(|(at, _)| {
            !call.text[..at].ends_with(is_in_a_name)
                && !call.text[at + id.len()..].starts_with(is_in_a_name)
        })
    })
}

/// `command` prints the plan, and `work` carries it out.
pub fn as_planned<T>(scene: &Scene, command: &str, work: impl FnOnce() -> T) -> T {
    let printed = scene.cli(command);
    assert_ne!(printed.code, 1, "{command}: {}", printed.stderr);
    let plan: PlanStatus = serde_json::from_value(printed.json()).unwrap();
    let (before, since) = (scene.records(), now());
    let outcome = work();
    let after = scene.records();
    let line = |record: &Record| -> Option<&Change> {
        plan.changes.iter().find(|change| change.id == record.id)
    };

    let catalog = stackdrop_aws::catalog();
    for record in before.iter().chain(&after) {
        let [old, new] =
            [&before, &after].map(|records| records.iter().find(|it| it.key == record.key));
        let Some((old, new)) = old.zip(new) else {
            assert!(line(record).is_some(), "no line makes or deletes {}", record.describe());
            continue;
        };
        for found in diff::between(catalog.get(&record.kind).unwrap(), &old.applied, &new.applied) {
            let mut shown = line(record).into_iter().flat_map(|change| &change.fields);
            let is_shown = shown.any(|shown| shown.root() == found.root());
            // A size that has grown already is recorded, and not sent.
            let was_so =
                *diff::get(&old.seen, &found.field) == found.after && !found.after.is_null();
            assert!(is_shown || was_so, "no line changes {} of {}", found.field, record.id);
        }
    }

    // Other tests' calls are told apart by the ids in them. A child's calls name only its parent.
    let planned =
        Vec::from_iter(before.iter().chain(&after).filter(|record| line(record).is_some()));
    let is_planned = |record: &Record| {
        line(record)
            .is_some_and(|change| change.action != Action::Keep || !change.fields.is_empty())
            || planned.iter().any(|other| other.links.needs.contains(&record.key))
    };
    let calls: Vec<Call> =
        serde_json::from_value(scene.cloud.gateway("calls", json!({"since": since}))).unwrap();
    for call in
        calls.iter().filter(|call| call.caller == "step" && call.mutates && !is_bookkeeping(call))
    {
        let is_ours = |record: &&Record| {
            is_about(call, record)
                && (record.kind.starts_with("ec2/") || call.text.contains(&scene.stack))
        };
        let named = Vec::from_iter(before.iter().chain(&after).filter(is_ours));
        assert!(
            named.is_empty() || named.into_iter().any(is_planned),
            "no line answers for {call:?}"
        );
    }
    outcome
}
