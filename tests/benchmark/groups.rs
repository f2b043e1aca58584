//! A VPC with 100 groups of 4 rules.

use serde_json::json;

use crate::harness::*;
use crate::measure::*;

fn manifests(scene: &Scene, stage: &str) -> String {
    let mut manifests = vec![scene.vpc("main")];
    for name in (0..100).map(|number| format!("group-{number}")) {
        manifests.push(scene.manifest(
            "ec2/SecurityGroup",
            &name,
            json!({"vpcIdRef": {"name": "main"}, "tags": {"Stage": stage}}),
        ));
        manifests.extend([22, 80, 443, 5432].map(|port| {
            let fields = json!({"securityGroupIdRef": {"name": name}, "ipProtocol": "tcp", "fromPort": port, "toPort": port, "cidrIpv4": "10.0.0.0/8"});
            scene.manifest("ec2/SecurityGroupIngressRule", &format!("{name}-{port}"), fields)
        }));
    }
    file(&manifests)
}

pub fn life() {
    let (scene, other) = (Scene::new("benchmark-groups"), Scene::new("compared-groups"));
    let terraform = &Terraform::init(other.cloud, export(&other, &manifests(&other, "one")));
    as_in_aws(&scene);
    as_in_aws(&other);
    heading();
    ours(&scene, "Create 501 resources", None, || drop(scene.deploy(&manifests(&scene, "one"))));
    report(&scene, "groups");
    ours(&scene, "Check those for drift", None, || scene.assert_in_sync());
    ours(&scene, "Retag the 100 groups", None, || drop(scene.deploy(&manifests(&scene, "two"))));
    theirs(&other, terraform, "Create 501 resources", None, &[APPLY]);
    theirs(&other, terraform, "Check those for drift", None, &[CHECK]);
    export(&other, &manifests(&other, "two"));
    theirs(&other, terraform, "Retag the 100 groups", None, &[APPLY]);
}
