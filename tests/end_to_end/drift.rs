//! Hand-made changes are found, shown and repaired.

use serde_json::{Value, json};
use stackdrop_model::status::DriftState;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

fn open_ssh(scene: &Scene) {
    let permission = json!({"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]});
    scene.ec2(
        "AuthorizeSecurityGroupIngress",
        json!({"GroupId": scene.physical_id("management-group"), "IpPermissions": [permission]}),
    );
}

/// S13, S17
#[test]
fn the_installed_schedule_finds_and_repairs_a_hand_added_rule_in_a_fresh_account() {
    let cloud = Cloud::installed(&["--parameter", "DriftSchedule=rate(1 minute)"]);
    let reported = Scene::alone(&cloud, "reported");
    let (repaired, unchecked) = (reported.neighbour("repaired"), reported.neighbour("unchecked"));
    let service_roles = || {
        reported.aws("iam", "ListRoles", json!({"PathPrefix": "/aws-service-role/"}))["Roles"]
            .clone()
    };
    assert_eq!(service_roles(), json!([]));
    for action in ["iam:CreateServiceLinkedRole", "s3:CreateBucket"] {
        cloud.gateway("fault", json!({"name": action, "action": action, "times": 1}));
        let file = reported
            .with(json!({"bootstrapS3Bucket": (action == "s3:CreateBucket").then_some("denied")}));
        reported.upload(&file).ends(Failed, StackState::RolledBack).says("UnauthorizedOperation");
        reported.assert_nothing_is_left();
    }
    reported.deploy(&reported.with(json!({})));
    let calls = cloud.gateway("calls", json!({}));
    let place_of =
        |action: &str| calls.items().iter().rposition(|call| call["action"] == action).unwrap();
    assert!(place_of("CreateServiceLinkedRole") < place_of("CreateAutoScalingGroup"));

    in_parallel([(&repaired, "repair"), (&unchecked, "off")], |(scene, policy)| {
        drop(scene.deploy(&scene.file("a", json!({}), json!({"drift": policy}))))
    });
    [&reported, &repaired, &unchecked].into_iter().for_each(open_ssh);
    let drift = reported.status_when(|status| status.drift.state == DriftState::Drifted).drift;
    let [finding] = &drift.findings[..] else { panic!("{drift:#?}") };
    assert_eq!(
        (finding.resource.as_str(), finding.expected.as_str()),
        ("management-group", "(none)")
    );
    assert_contains(&finding.actual, r#""cidrIpv4":"0.0.0.0/0","fromPort":22"#);

    let status = repaired.status_when(|status| {
        status.requests[0].by.as_deref() == Some("schedule") && status.requests[0].result == Done
    });
    assert_eq!((status.drift.state, status.revision), (DriftState::InSync, 1));
    assert_eq!(unchecked.status().drift.state, DriftState::NotChecked);
    reported.cli("drift STACK").exits(3);
    assert_eq!(reported.events("Drift Detected").len(), 1, "the same findings are published once");

    reported.cli("destroy STACK --delete-data --yes").exits(0);
    assert_eq!(service_roles().only()["RoleName"], "AWSServiceRoleForAutoScaling");
}

/// S10, S19
#[test]
fn a_hundred_checks_of_an_untouched_stack_find_nothing() {
    let scene = Scene::new("untouched");
    let spec = json!({"tags": {"Team": "a"}, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}});
    let file = scene.file("a", spec, json!({"ignoreTags": ["backup-*"]}));
    scene.deploy(&file);
    let tag = |key: &str| {
        scene.ec2(
            "CreateTags",
            json!({"Resources": [scene.physical_id("vpc")], "Tags": [{"Key": key, "Value": "b"}]}),
        )
    };
    tag("aws:cloudformation:stack-name");
    tag("backup-plan");
    scene.without_mutating(|| {
        for _ in 0..100 {
            let drift = scene
                .request("Drift Check Requested", json!({}))
                .ends(Done, StackState::Ready)
                .status
                .drift;
            assert_eq!((drift.state, drift.findings), (DriftState::InSync, Vec::new()));
        }
        scene.deploy(&file);
    });
    assert_eq!(scene.events("Drift Detected"), Vec::<Value>::new());

    tag("Team");
    let findings = scene.cli("drift STACK --json").exits(3).json()["findings"].clone();
    assert_eq!(
        findings,
        json!([{"resource": "vpc", "field": "tags.Team", "expected": "a", "actual": "b"}])
    );
    assert_eq!(
        eventually(|| scene.events("Drift Detected").pop().ok_or_else(|| "no event".into()))["findings"],
        findings
    );
}

/// S13
#[test]
fn what_cannot_be_read_is_unknown() {
    let scene = Scene::new("unreadable");
    scene.deploy(&scene.with(json!({})));
    for fault in [json!({}), json!({"status": 503, "code": "RequestLimitExceeded"})] {
        scene.fault("ec2:DescribeVpcs", fault.clone());
        let drift = scene
            .without_mutating(|| scene.request("Drift Check Requested", json!({})))
            .status
            .drift;
        assert_eq!((drift.state, drift.findings), (DriftState::Unknown, Vec::new()));
        assert_contains(
            &drift.errors[0],
            fault["code"].as_str().unwrap_or("UnauthorizedOperation"),
        );
        scene.lift_faults();
    }
}

/// S13
#[test]
fn added_and_deleted_things_are_repaired_by_a_run_that_can_be_undone() {
    let scene = Scene::new("tampered");
    scene.deploy(&scene.with(json!({"tags": {"Team": "a"}, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}})));
    let declared = scene.picture();
    let id = |name: &str| scene.physical_id(name);
    open_ssh(&scene);
    scene.ec2("CreateRoute", json!({"RouteTableId": id("public-route-table"), "DestinationCidrBlock": "192.0.2.0/24", "GatewayId": id("internet-gateway")}));
    scene.aws("iam", "PutRolePolicy", json!({"RoleName": id("host-role"), "PolicyName": "extra", "PolicyDocument": allowing("*", "*")}));
    scene.ec2(
        "CreateTags",
        json!({"Resources": [id("vpc")], "Tags": [{"Key": "Team", "Value": "b"}]}),
    );
    scene.ec2("TerminateInstances", json!({"InstanceIds": [id("bastion")]}));

    let findings = scene.request("Drift Check Requested", json!({})).status.drift.findings;
    let found: Vec<_> = findings
        .iter()
        .map(|finding| format!("{} {}", finding.resource, finding.field.split(' ').next().unwrap()))
        .collect();
    assert_eq!(
        found,
        [
            "bastion exists",
            "vpc tags.Team",
            "public-route-table ec2/Route",
            "management-group ec2/SecurityGroupIngressRule",
            "host-role iam/RolePolicy"
        ]
    );

    let tampered = scene.picture();
    scene.fault("ec2:RunInstances", json!({}));
    scene
        .request("Drift Check Requested", json!({"repair": true}))
        .ends(Failed, StackState::RolledBack);
    scene.assert_looks_like(&tampered);
    scene.lift_faults();
    assert_contains(scene.cli("drift STACK --repair").exits(0).stdout, "Drift: in-sync");
    scene.assert_looks_like(&declared);
    assert_eq!(scene.status().revision, 1);
}
