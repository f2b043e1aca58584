//! References between stacks.

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

fn app(scene: &Scene, network: &Scene, number: u8) -> String {
    file([&scene.subnet("s", "shared", number), &settings(json!({"uses": [network.stack]}))])
}

#[test]
fn one_network_serves_two_apps_and_cannot_be_taken_from_under_them() {
    let network = Scene::new("lender");
    let apps = ["borrower-a", "borrower-b"].map(|name| network.sibling(name));
    network.deploy(&file([&network.vpc("shared")]));
    for (number, scene) in (1..).zip(&apps) {
        scene.deploy(&app(scene, &network, number));
        let subnet =
            scene.ec2("DescribeSubnets", json!({"SubnetIds": [scene.physical_id("subnet.ec2/s")]}));
        assert_eq!(subnet["Subnets"][0]["VpcId"], network.physical_id("vpc.ec2/shared"));
    }
    network.without_mutating(|| {
        let replaced = file([&network.vpc("shared").field("cidrBlock", json!("10.9.0.0/16"))]);
        for answer in [
            network.request("Destroy Requested", json!({})),
            network.upload(&replaced),
            network.upload(&file([&network.vpc("other")])),
        ] {
            network
                .approve_if_waiting(answer)
                .ends(Rejected, StackState::Ready)
                .says("these stacks use it: borrower-a, borrower-b");
        }
    });
    network.deploy(&file([&network.vpc("shared").field("tags", json!({"still": "editable"}))]));
    apps.iter().for_each(|scene| drop(scene.just_destroy()));
    network.destroy();
}

#[test]
fn when_a_destroy_and_a_new_user_race_exactly_one_wins() {
    let home = Scene::new("raced");
    for round in 0..6 {
        let [network, user] =
            ["network", "user"].map(|name| home.sibling(&format!("raced-{name}-{round}")));
        network.deploy(&file([&network.vpc("shared")]));
        let waiting = network.request("Destroy Requested", json!({}));
        let approve = || {
            drop(network.cloud.put(
                &format!(
                    "approvals/{}/{}",
                    network.stack,
                    waiting.status.plan.as_ref().unwrap().hash
                ),
                "",
            ))
        };
        if round % 2 == 0 {
            approve();
        }
        let upload = user.start_upload(&app(&user, &network, 1));
        if round % 2 == 1 {
            approve();
        }
        let destroyed = network.status_when(|status| {
            status.request(&waiting.request.id).is_some_and(|request| request.result.is_final())
        });
        match (destroyed.state, user.answer(&upload).request.result) {
            (StackState::Destroyed, Rejected) => {}
            (StackState::Ready, Done) => {
                [user, network].iter().for_each(|scene| drop(scene.just_destroy()))
            }
            other => panic!("round {round}: {other:?}"),
        }
    }
    home.assert_nothing_is_left();
}
