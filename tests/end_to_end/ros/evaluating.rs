//! The template language, from a file to its outputs.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use super::Ack;
use crate::harness::*;

const TEMPLATE: &str = include_str!("evaluating.yaml");

#[test]
fn every_section_has_its_effect() {
    let ack = Ack::new("evaluated");
    ack.upload(&ack.template(TEMPLATE, json!({"Stage": "prod", "Copies": 5})))
        .ends(Rejected, StackState::Empty)
        .says("prod needs two or three copies");
    let status =
        ack.deploy(&ack.template(TEMPLATE, json!({"Stage": "prod", "Copies": "3", "Loud": "YES"})));
    assert_eq!(
        Vec::from_iter(status.resources.iter().map(|resource| resource.id.as_str())),
        ["Naps[0]", "Naps[1]", "Naps[2]", "Vpc"]
    );
    assert_eq!(
        json!(status.outputs),
        json!({"Naps": 3, "Name": "evaluated-prod", "Start": "vpc", "Text": "${Kept} 40 1.10 cn-evaluated 1234567890123456", "Names": ["a", " b"], "Skipped": [null, null], "Both": "both"})
    );
    ack.assert_in_sync();
    ack.just_destroy();
    assert_eq!(
        ack.rpc("vpc", "DescribeVpcs", json!({}))["Vpcs"]["Vpc"].only()["CidrBlock"],
        "10.0.0.0/8"
    );
}
