//! S26: a team reaches only what is its own.

use std::collections::BTreeSet;

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

/// The local cloud has one account, so this shows only which role and boundary are used.
#[test]
fn a_team_in_another_account_has_its_boundary_and_its_stacks_do_not_follow_a_move() {
    let mapping = |account: &str, boundary: Option<&str>| {
        let role = format!("arn:aws:iam::{account}:role/far");
        format!("Teams={}", json!({"far": {"role": role, "readRole": role, "boundary": boundary}}))
    };
    let boundary = "arn:aws:iam::222222222222:policy/theirs";
    let cloud = Cloud::installed(&["--parameter", &mapping("222222222222", Some(boundary))]);
    let install =
        |teams: String| cloud.run(&["install", "--bucket", BUCKET, "--yes", "--parameter", &teams]);
    assert_contains(install(mapping("333333333333", None)).exits(1).stderr, "needs `boundary`");
    let scene = Scene::without_region(&cloud, "far/app");
    let role = file([&scene
        .role("app")
        .field("assumeRolePolicy", trust(json!({"AWS": "222222222222"})).into())]);
    scene.upload(&role).ends(Done, StackState::Ready);
    assert_eq!(
        scene.aws("iam", "GetRole", json!({"RoleName": "app"}))["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"],
        boundary
    );
    assert_contains(
        cloud.gateway("calls", json!({"mentions": ["AssumeRole"]})),
        "222222222222:role/far",
    );

    install(mapping("333333333333", Some(boundary))).exits(0);
    scene
        .upload(&role)
        .ends(Rejected, StackState::Ready)
        .says("its team's role is now in 333333333333");
}

#[test]
fn a_team_has_its_own_roles_configs_companions_and_requests() {
    let team = |name: &str| json!({"role": format!("arn:aws:iam::123456789012:role/{name}"), "readRole": format!("arn:aws:iam::123456789012:role/{name}-read"), "providerConfigs": [name]});
    let teams = format!("Teams={}", json!({"red": team("red"), "blue": team("blue")}));
    let cloud = Cloud::installed(&[
        "--parameter",
        &teams,
        "--parameter",
        "FunctionBoundary=arn:aws:iam::aws:policy/PowerUserAccess",
    ]);
    let red = Scene::alone(&cloud, "red/app");
    let (blue, stray) = (red.sibling("blue/net"), red.sibling("green/app"));
    let assumed = || {
        let calls = cloud.gateway("calls", json!({}));
        let assuming = calls.items().iter().filter(|call| call["action"] == "AssumeRole");
        BTreeSet::from_iter(assuming.map(|call| {
            format!(
                "{} {}",
                call["caller"].text(),
                call["text"].text().split(":role/").nth(1).unwrap().split('&').next().unwrap()
            )
        }))
    };
    let naming = |config: &str| red.vpc("v").spec("providerConfigRef", json!({"name": config}));

    stray
        .upload(&file([&red.vpc("v")]))
        .ends(Rejected, StackState::Empty)
        .says("must start with one of blue/, red/");
    red.upload(&file([&naming("blue")]))
        .ends(Rejected, StackState::Empty)
        .says("may not name the provider config blue");
    red.upload(&file([&red.vpc("v"), &settings(json!({"uses": ["blue/net"]}))]))
        .ends(Rejected, StackState::Empty)
        .says("only those of its own team");
    assert_eq!(assumed(), BTreeSet::new());

    blue.deploy(&file([&naming("blue")]));
    assert!(
        assumed().contains("step blue")
            && assumed().contains("intake blue-read")
            && assumed().len() == 2,
        "{:?}",
        assumed()
    );
    red.upload(&file([&red.vpc("v").external(&blue.physical_id("vpc.ec2/v"))]))
        .ends(Rejected, StackState::Empty)
        .says("belongs to the stack blue/net");
    cloud.put("stacks/blue/boot.sh", "#!/bin/sh\n");
    let borrowing =
        red.file("a", json!({}), json!({"management": {"bootstrapScript": "../blue/boot.sh"}}));
    red.upload(&borrowing).ends(Rejected, StackState::Empty).says("must stay under stacks/red/");

    let values =
        settings(json!({"region": "cn-hangzhou", "parameters": {"Password": "Ordinary-0ne"}}));
    let template =
        include_str!("../../../events/examples/ack-cluster.yaml").to_owned() + &file([&values]);
    red.upload(&template)
        .ends(Rejected, StackState::Empty)
        .says("key goes in stackdrop/red=2Fapp/alibaba");

    let detail = json!({"stack": "blue/net", "requestId": "across"}).to_string();
    cloud.put_event(&json!({"EventBusName": "stackdrop", "Source": "stackdrop.request.red", "DetailType": "Pause Requested", "Detail": detail}));
    cloud.refusal("across");
    assert!(!blue.status().paused && blue.status().request("across").is_none());
    blue.cli("drift STACK").exits(0);
    assert_contains(
        cloud.gateway("calls", json!({"mentions": ["Drift Check Requested"]})),
        "stackdrop.request.blue",
    );
    blue.destroy();
    super::policies::assert_calls_are_allowed(&cloud);
}
