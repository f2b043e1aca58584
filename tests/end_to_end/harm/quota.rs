//! A security group takes 60 rules, so the old ones go first where old and new do not fit.

use serde_json::{Value, json};

use super::live::find;
use super::parts::security_group;
use crate::harness::*;

const GROUP: &str = "securitygroup.ec2/web";
const BLOCKS: usize = 35;

fn blocks() -> impl Iterator<Item = String> {
    (0..BLOCKS).map(|number| format!("10.1.{number}.0/24"))
}

fn open_on(scene: &Scene, port: u16) -> String {
    let rule = json!({
        "type": "ingress", "securityGroupIdRef": {"name": "web"}, "protocol": "tcp",
        "fromPort": port, "toPort": port, "cidrBlocks": Vec::from_iter(blocks()),
    });
    let rule = scene.manifest("ec2/SecurityGroupRule", "offices", rule);
    file([&scene.vpc("net"), &security_group(scene, "offices"), &rule])
}

fn port_of_each_rule(scene: &Scene) -> Vec<Value> {
    let rules = find(scene, "SecurityGroupRules", "group-id", &scene.physical_id(GROUP));
    rules.items().iter().map(|rule| rule["FromPort"].clone()).collect()
}

#[test]
fn an_upload_changes_the_port_of_more_than_half_of_a_groups_quota() {
    let scene = Scene::new("quota-upload");
    scene.deploy(&open_on(&scene, 443));
    scene.deploy(&open_on(&scene, 8443));
    assert_eq!(port_of_each_rule(&scene), [8443; BLOCKS]);
    scene.assert_in_sync();
    scene.destroy();
}

#[test]
fn a_repair_changes_the_port_of_more_than_half_of_a_groups_quota() {
    let scene = Scene::new("quota-repair");
    scene.deploy(&open_on(&scene, 443));
    let group = scene.physical_id(GROUP);
    let ranges = Value::from_iter(blocks().map(|block| json!({"CidrIp": block})));
    for (action, port) in [("Revoke", 443), ("Authorize", 8443)] {
        let rule =
            json!({"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": ranges});
        let change = json!({"GroupId": group, "IpPermissions": [rule]});
        scene.ec2(&format!("{action}SecurityGroupIngress"), change);
    }
    scene.repair();
    assert_eq!(port_of_each_rule(&scene), [443; BLOCKS]);
    scene.destroy();
}
