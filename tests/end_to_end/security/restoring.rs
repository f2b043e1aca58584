//! What the manual says of a table that is restored to an earlier time.

use std::collections::{BTreeSet, HashMap};

use aws_sdk_dynamodb::types::AttributeValue;
use serde_json::json;
use stackdrop_engine::table::DUE;

use crate::harness::*;

type Items = Vec<HashMap<String, AttributeValue>>;

/// The table, once no function has more to write.
fn at_rest(cloud: &Cloud) -> Items {
    eventually(|| {
        let items = cloud.items();
        let is_due = items.iter().any(|item| item["pk"] == AttributeValue::S(DUE.to_owned()));
        if is_due { Err("a stack is still due".to_owned()) } else { Ok(items) }
    })
}

fn restore(cloud: &Cloud, backup: Items) {
    let table = aws_sdk_dynamodb::Client::new(&cloud.config);
    for mut item in at_rest(cloud) {
        item.retain(|name, _| name == "pk" || name == "sk");
        block_on(table.delete_item().table_name("stackdrop").set_key(Some(item)).send()).unwrap();
    }
    for item in backup {
        block_on(table.put_item().table_name("stackdrop").set_item(Some(item)).send()).unwrap();
    }
}

#[test]
fn after_a_restore_changes_are_drift_and_what_was_made_since_can_be_adopted() {
    let cloud = Cloud::installed(&["--parameter", "DriftSchedule=rate(12 hours)"]);
    let scene = Scene::alone(&cloud, "restored");
    let changed = |stage: &str| scene.vpc("changed").field("tags", json!({"stage": stage}));
    let group = scene.manifest("ec2/SecurityGroup", "g", json!({"vpcIdRef": {"name": "changed"}}));
    let rule = scene.manifest(
        "ec2/SecurityGroupIngressRule",
        "https",
        json!({"securityGroupIdRef": {"name": "g"}, "ipProtocol": "tcp", "fromPort": 443, "toPort": 443, "cidrIpv4": "10.0.0.0/8"}),
    );
    let has_rule = || scene.things().values().any(|thing| thing["FromPort"] == 443);
    let earlier = file([&changed("one"), &group, &scene.vpc("deleted")]);
    scene.deploy(&earlier);
    let backup = at_rest(&cloud);
    scene.deploy(&file([&changed("two"), &group, &rule, &scene.vpc("made")]));
    let made = scene.physical_id("vpc.ec2/made");
    restore(&cloud, backup);

    let drift = scene.cli("drift STACK --json").exits(3).json();
    assert_eq!(
        BTreeSet::from_iter(drift["findings"].items().iter().map(|found| found["resource"].text())),
        BTreeSet::from(["securitygroup.ec2/g", "vpc.ec2/changed", "vpc.ec2/deleted"])
    );
    assert_eq!((scene.status().revision, has_rule()), (1, true));

    scene.repair();
    assert!(!has_rule());
    assert_eq!(scene.live_vpc(&made).tag("stackdrop:stack"), Some("restored"));

    let adopting = earlier + &file([&scene.vpc("made").external(&made)]);
    assert_eq!(scene.deploy(&adopting).revision, 2);
    assert_eq!(scene.physical_id("vpc.ec2/made"), made);
    scene.destroy();
}
