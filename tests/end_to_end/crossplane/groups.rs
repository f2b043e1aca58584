//! S11 and S12: what is inside a group or a role. The CRD gives a group no inline rules.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stackdrop_model::status::DriftState;

use crate::harness::*;

fn rules(scene: &Scene, group: &str, is_egress: bool) -> BTreeSet<String> {
    let listed = scene.ec2(
        "DescribeSecurityGroupRules",
        json!({"Filters": [{"Name": "group-id", "Values": [scene.physical_id(group)]}]}),
    );
    let describe = |rule: &Value| {
        format!(
            "{} {}",
            rule["IpProtocol"].text(),
            rule["CidrIpv4"].as_str().or(rule["CidrIpv6"].as_str()).unwrap_or("group")
        )
    };
    listed["SecurityGroupRules"]
        .items()
        .iter()
        .filter(|rule| rule["IsEgress"] == is_egress)
        .map(describe)
        .collect()
}

#[test]
fn s11_every_sort_of_egress_converges_on_ipv4_and_dual_stack() {
    let scene = Scene::new("egress");
    let mut manifests = vec![
        scene.vpc("four"),
        scene.vpc("dual").field("assignGeneratedIpv6CidrBlock", json!(true)),
    ];
    let mut expected = Vec::new();
    for vpc in ["four", "dual"] {
        let six = Vec::from_iter((vpc == "dual").then_some("::/0"));
        let all = json!({"protocol": "-1", "fromPort": 0, "toPort": 0, "cidrBlocks": ["0.0.0.0/0"], "ipv6CidrBlocks": six});
        let empty = json!({"protocol": "-1", "fromPort": 0, "toPort": 0, "cidrBlocks": []});
        let restricted = json!({"protocol": "tcp", "fromPort": 443, "toPort": 443, "cidrBlocks": ["10.0.0.0/8"]});
        let everywhere =
            Vec::from_iter(["0.0.0.0/0"].iter().chain(&six).map(|block| format!("-1 {block}")));
        for (sort, egress, left) in [
            ("omitted", None, vec![]),
            ("empty", Some(empty), vec![]),
            ("all", Some(all), everywhere),
            ("restricted", Some(restricted), vec!["tcp 10.0.0.0/8".into()]),
        ] {
            let name = format!("{vpc}-{sort}");
            manifests.push(scene.manifest(
                "ec2/SecurityGroup",
                &name,
                json!({"vpcIdRef": {"name": vpc}}),
            ));
            manifests.extend(egress.map(|rule| {
                scene
                    .manifest("ec2/SecurityGroupRule", &name, rule)
                    .field("type", json!("egress"))
                    .field("securityGroupIdRef", json!({"name": name}))
            }));
            expected.push((name, left));
        }
    }
    scene.deploy(&file(&manifests));
    scene.assert_in_sync();
    for (name, left) in expected {
        assert_eq!(
            rules(&scene, &format!("securitygroup.ec2/{name}"), true),
            BTreeSet::from_iter(left),
            "{name}"
        );
    }
    scene.destroy();
}

#[test]
fn s12_a_services_own_rules_mix_with_standalone_ones_and_repair_removes_neither() {
    let service = Scene::new("mixed-rules");
    let guest = service.sibling("mixed-rules-guest");
    service.deploy(&service.with(json!({})));
    let (group, mut expected) =
        (service.physical_id("management-group"), rules(&service, "management-group", false));
    guest.deploy(&file([
        &guest.manifest("ec2/SecurityGroupRule", "old", json!({"securityGroupId": group, "type": "ingress", "protocol": "tcp", "fromPort": 80, "toPort": 80, "cidrBlocks": ["10.2.0.0/16"]})),
        &guest.manifest("ec2/SecurityGroupIngressRule", "new", json!({"securityGroupId": group, "ipProtocol": "udp", "fromPort": 53, "toPort": 53, "cidrIpv4": "10.3.0.0/16"})),
    ]));
    service.assert_in_sync();
    let stray = json!([{"IpProtocol": "tcp", "FromPort": 1, "ToPort": 1, "IpRanges": [{"CidrIp": "10.9.0.0/16"}]}]);
    service.ec2("AuthorizeSecurityGroupIngress", json!({"GroupId": group, "IpPermissions": stray}));
    assert_eq!(service.check().state, DriftState::Drifted);
    service.repair();
    expected.extend(["tcp 10.2.0.0/16", "udp 10.3.0.0/16"].map(String::from));
    assert_eq!(rules(&service, "management-group", false), expected);
    guest.assert_in_sync();
    guest.just_destroy();
    service.destroy();
}

#[test]
fn s12_a_roles_inline_and_standalone_policies_mix() {
    let scene = Scene::new("mixed-policies");
    let policy = allowing("s3:GetObject", "*");
    let role = scene
        .role("mixed-policies")
        .field("inlinePolicy", json!([{"name": "inline", "policy": policy}]));
    scene.deploy(&file([
        &role,
        &scene.manifest(
            "iam/RolePolicy",
            "standalone",
            json!({"roleRef": {"name": "mixed-policies"}, "policy": policy}),
        ),
    ]));
    scene.assert_in_sync();
    scene.without_mutating(|| scene.repair());
    assert_eq!(
        scene.aws("iam", "ListRolePolicies", json!({"RoleName": "mixed-policies"}))["PolicyNames"]
            .items()
            .len(),
        2
    );
    scene.destroy_manifests();
}
