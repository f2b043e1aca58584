//! Upgrades, uninstalling, and the stored format.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::AttributeValue;
use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

const FIXTURES: &str = "tests/fixtures";

#[test]
fn an_upgrade_keeps_a_run_in_flight_and_uninstall_keeps_the_state() {
    let cloud = Cloud::installed(&[]);
    let scene = Scene::alone(&cloud, "lasting");
    scene.deploy(&file([&scene.vpc("v")]));
    scene.fault("ec2:CreateSubnet", json!({"status": 503, "code": "RequestLimitExceeded"}));
    let upload = scene.start_upload(&file([&scene.vpc("v"), &scene.subnet("s", "v", 1)]));
    scene.status_when(|status| status.state == StackState::Applying);
    cloud
        .run(&[
            "install",
            "--bucket",
            BUCKET,
            "--yes",
            "--parameter",
            "AllowedBoundaries=arn:aws:iam::aws:policy/ReadOnlyAccess",
        ])
        .exits(0);
    scene.lift_faults();
    assert_eq!(scene.answer(&upload).ends(Done, StackState::Ready).status.revision, 2);

    assert_contains(
        cloud.run(&["uninstall", "--yes"]).exits(1).stderr,
        "these stacks still exist: lasting",
    );
    scene.destroy();
    assert_contains(cloud.run(&["uninstall"]).exits(1).stderr, "pass --yes");
    cloud.run(&["uninstall", "--yes"]).exits(0);
    assert_contains(cloud.run(&["list"]).exits(1).stderr, "is not installed");
    assert_eq!(scene.status().revision, 3);
    assert!(!cloud.items().is_empty());
}

/// As JSON, and without their expiry.
fn lasting_items(cloud: &Cloud) -> Vec<Value> {
    let plain = |value: &AttributeValue| {
        value.as_s().map_or_else(
            |_| json!(value.as_n().unwrap().parse::<u64>().unwrap()),
            |text| json!(text),
        )
    };
    cloud
        .items()
        .into_iter()
        .map(|item| {
            Value::Object(
                item.iter()
                    .filter(|(name, _)| *name != "expires")
                    .map(|(name, value)| (name.clone(), plain(value)))
                    .collect(),
            )
        })
        .collect()
}

/// Makes the dump for a new format: `UPDATE_FIXTURE=1 cargo test --test end_to_end stored`.
fn dump() {
    let cloud = Cloud::installed(&[]);
    let service = Scene::alone(&cloud, "service");
    service.deploy(&service.with(json!({})));
    let manifests = service.sibling("manifests");
    for stage in ["one", "two"] {
        manifests.deploy(&file([
            &service.vpc("v").field("tags", json!({"stage": stage})),
            &service.role("stored"),
        ]));
    }
    manifests.upload(&file([&service.vpc("v")]));
    cloud
        .run(&[
            "apply",
            "events/examples/ack-cluster.yaml",
            "--stack",
            "cluster",
            "--region",
            "cn-hangzhou",
            "--parameter",
            "Password=Stored-0ne",
        ])
        .exits(0);
    let keys = BTreeSet::from_iter(
        ["status/", "revisions/"].into_iter().flat_map(|prefix| cloud.uploads().versions(prefix)),
    );
    let objects = BTreeMap::from_iter(keys.iter().map(|key| (key, cloud.uploads().get(key))));
    let dump = json!({"items": lasting_items(&cloud), "objects": objects});
    std::fs::write(
        format!("{FIXTURES}/format-{}.json", stackdrop_engine::table::FORMAT),
        format!("{dump:#}\n"),
    )
    .unwrap();
}

/// Whether all that `old` says, `new` says too.
fn is_within(old: &Value, new: &Value) -> bool {
    match old {
        Value::Object(fields) => fields.iter().all(|(name, value)| is_within(value, &new[name])),
        Value::Array(items) => {
            items.len() == new.items().len()
                && items.iter().zip(new.items()).all(|(old, new)| is_within(old, new))
        }
        scalar => scalar == new,
    }
}

#[test]
fn every_stored_format_opens_whole() {
    if std::env::var_os("UPDATE_FIXTURE").is_some() {
        dump();
    }
    for format in 1..=stackdrop_engine::table::FORMAT {
        let dump: Value = serde_json::from_slice(
            &std::fs::read(format!("{FIXTURES}/format-{format}.json")).unwrap(),
        )
        .unwrap();
        let cloud = Cloud::installed(&["--parameter", "DriftSchedule=rate(12 hours)"]);
        dump["objects"]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, text)| drop(cloud.put(key, text.text())));
        let table = aws_sdk_dynamodb::Client::new(&cloud.config);
        for item in dump["items"].items() {
            let typed = |value: &Value| {
                value.as_str().map_or_else(
                    || AttributeValue::N(value.to_string()),
                    |text| AttributeValue::S(text.into()),
                )
            };
            let item = item
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| (name.clone(), typed(value)))
                .collect();
            block_on(table.put_item().table_name("stackdrop").set_item(Some(item)).send()).unwrap();
        }
        for stack in ["service", "manifests", "cluster"] {
            let scene = Scene::without_region(&cloud, stack);
            let stored: Value =
                serde_json::from_str(dump["objects"][format!("status/{stack}.json")].text())
                    .unwrap();
            // Any request has the status written again, from the table and the plans.
            let mut status = json!(
                scene.request("Resume Requested", json!({})).ends(Done, StackState::Ready).status
            );
            status["requests"].as_array_mut().unwrap().remove(0);
            assert!(is_within(&stored, &status), "{stored:#}\n{status:#}");
            assert_eq!(
                json!(scene.cli("history STACK --json").exits(0).json().items().len()),
                stored["revision"]
            );
        }
        Scene::without_region(&cloud, "service").cli("export --stack STACK --out .").exits(0);
    }
}
