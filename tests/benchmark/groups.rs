//! A VPC with many security groups.

use serde_json::json;

use crate::harness::*;
use crate::measure::*;

fn manifests(scene: &Scene, groups: usize, rules: usize, stage: &str) -> String {
    let mut manifests = vec![scene.vpc("main")];
    for name in (0..groups).map(|number| format!("group-{number}")) {
        manifests.push(scene.manifest(
            "ec2/SecurityGroup",
            &name,
            json!({"vpcIdRef": {"name": "main"}, "tags": {"Stage": stage}}),
        ));
        manifests.extend((8000..8000 + rules).map(|port| {
            let fields = json!({"securityGroupIdRef": {"name": name}, "ipProtocol": "tcp", "fromPort": port, "toPort": port, "cidrIpv4": "10.0.0.0/8"});
            scene.manifest("ec2/SecurityGroupIngressRule", &format!("{name}-{port}"), fields)
        }));
    }
    file(&manifests)
}

pub fn life() {
    let (scene, other) = (Scene::new("benchmark-groups"), Scene::new("compared-groups"));
    let file = |scene, stage| manifests(scene, 100, 4, stage);
    let terraform = &Terraform::init(other.cloud, export(&other, &file(&other, "one")));
    as_in_aws(&scene);
    as_in_aws(&other);
    heading();
    ours(&scene, "Create 501 resources", None, || drop(scene.deploy(&file(&scene, "one"))));
    report(&scene, "groups");
    ours(&scene, "Check those for drift", None, || scene.assert_in_sync());
    ours(&scene, "Retag the 100 groups", None, || drop(scene.deploy(&file(&scene, "two"))));
    theirs(&other, terraform, "Create 501 resources", None, &[APPLY]);
    theirs(&other, terraform, "Check those for drift", None, &[CHECK]);
    export(&other, &file(&other, "two"));
    theirs(&other, terraform, "Retag the 100 groups", None, &[APPLY]);
}

/// The functions themselves at each size, each in a new installation so that its peak is its own.
pub fn growing() {
    for (groups, rules) in [(1, 48), (10, 48), (102, 48)] {
        let cloud = Cloud::installed(&["--parameter", "DriftSchedule=rate(12 hours)"]);
        let scene = Scene::alone(&cloud, "large");
        let count = 1 + groups * (1 + rules);
        heading();
        let file = manifests(&scene, groups, rules, "one");
        ours(&scene, &format!("Create {count}"), None, || drop(scene.deploy(&file)));
        ours(&scene, &format!("Check {count}"), None, || scene.assert_in_sync());
        for line in ["status STACK", "list", "history STACK", "export --stack STACK --out out"] {
            let Process { seconds, peak, .. } = typical(&scene, line, 0);
            println!("| `{line}` | stackdrop | {seconds:.2} | | | | | {peak:.0} | | |");
        }
    }
}
