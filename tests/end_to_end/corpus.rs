//! The provider's own examples, unmodified. They are not ours to copy, so `STACKDROP_REFERENCES` names
//! their folder, and `cargo test -- --ignored` runs this.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

/// A file that cannot work as it stands, and the message that gives the rule which it breaks.
const EXCEPTIONS: [(&str, &str); 4] = [
    ("ec2/v1beta1/keypair.yaml", "publicKey must be an RSA or ED25519 public key"),
    (
        "opsworks/v1beta1/customlayer.yaml",
        "AWS has shut OpsWorks down, so nothing can make opsworks/CustomLayer",
    ),
    ("opsworks/v1beta1/stack.yaml", NO_ROLE),
    ("opsworks/v1beta2/stack.yaml", NO_ROLE),
];
const NO_ROLE: &str = "there is no role example-ops-role, and IAM takes only one that exists";
const REGIONS: [&str; 2] = ["us-east-1", "us-west-1"];

fn examples(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { examples(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect()
}

fn live_through(scene: &Scene, text: &str) {
    scene.deploy(text);
    scene.assert_in_sync();
    assert_eq!(scene.just_destroy().resources, []);
}

#[test]
#[ignore = "needs STACKDROP_REFERENCES"]
fn every_example_is_created_checked_and_destroyed() {
    let root = references().join("corpus/crossplane");
    let cloud = Cloud::installed(&[]);
    let home = Scene::alone(&cloud, "corpus");
    let everything =
        || BTreeSet::from_iter(REGIONS.iter().flat_map(|region| cloud.inventory(region)));
    let before = everything();
    // Examples of one kind use the same names, so they take turns.
    let mut lanes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for path in examples(&root) {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let lane = if name.contains("launchtemplate") {
            "launchtemplate"
        } else {
            name.split('/').next().unwrap()
        };
        let text = std::fs::read_to_string(&path)
            .unwrap()
            .replace("${Rand.RFC1123Subdomain}", "op-x7k2m9");
        lanes.entry(lane.to_owned()).or_default().push((name, text));
    }
    assert!(lanes.values().flatten().count() >= 50);
    in_parallel(lanes.values(), |lane| {
        for (name, text) in lane {
            let scene = home.sibling(name.trim_end_matches(".yaml"));
            match EXCEPTIONS.iter().find(|(exception, _)| exception == name) {
                Some((_, message)) => {
                    drop(scene.upload(text).ends(Rejected, StackState::Empty).says(message))
                }
                None => live_through(&scene, text),
            }
        }
    });
    assert_eq!(
        everything().symmetric_difference(&before).collect::<Vec<_>>(),
        Vec::<&String>::new()
    );

    // With what they lack supplied, the Stacks and the key pair work too.
    home.aws(
        "iam",
        "CreateRole",
        json!({"RoleName": "example-ops-role", "AssumeRolePolicyDocument": trust(json!({"Service": "ec2.amazonaws.com"}))}),
    );
    for (name, text) in lanes
        .values()
        .flatten()
        .filter(|(name, _)| name.ends_with("/stack.yaml") || name.ends_with("keypair.yaml"))
    {
        live_through(
            &home.sibling(&format!("supplied/{name}")),
            &text.replace("<public-key>", PUBLIC_KEY),
        );
    }
}
