//! `install`, `demo` and `local`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::harness::*;

#[test]
fn install_asks_first_and_can_be_run_again() {
    let cloud = Cloud::empty();
    assert_contains(
        cloud.run(&["list"]).exits(1).stderr,
        "stackdrop is not installed in us-east-1",
    );
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--dry-run"]).exits(0).stdout,
        "Install stackdrop in account 123456789012, region us-east-1",
    );
    assert_contains(cloud.run(&["install", "--bucket", BUCKET]).exits(1).stderr, "pass --yes");
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--parameter", "Drift=1"]).exits(1).stderr,
        "those are DriftSchedule",
    );
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--function-zip", "README.md"]).exits(1).stderr,
        "an executable named bootstrap",
    );
    assert!(cloud.gateway("calls", json!({})).items().iter().all(|call| call["mutates"] == false));

    cloud
        .run(&[
            "install",
            "--bucket",
            BUCKET,
            "--yes",
            "--parameter",
            "DriftSchedule=rate(2 hours)",
        ])
        .exits(0);
    let scene = Scene::alone(&cloud, "kept");
    scene.deploy(&scene.with(json!({})));
    cloud.run(&["install", "--bucket", BUCKET, "--yes"]).exits(0);
    cloud
        .run(&["install", "--bucket", BUCKET, "--yes", "--parameter", "LogRetentionDays=7"])
        .exits(0);
    assert_contains(
        cloud.run(&["install", "--bucket", BUCKET, "--dry-run"]).exits(0).stdout,
        "rate(2 hours)",
    );
    assert_contains(
        cloud.run(&["install", "--bucket", "another", "--yes"]).exits(1).stderr,
        "pass --bucket uploads",
    );
    scene.cli("drift STACK").exits(0);
    scene.just_destroy();
    crate::security::policies::assert_calls_are_allowed(&cloud);
}

#[test]
fn each_demo_ends_ready() {
    for arguments in [&["demo"][..], &["demo", "crossplane"], &["demo", "ack"]] {
        let output = stackdrop(arguments).current_dir(std::env::temp_dir()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_contains(String::from_utf8_lossy(&output.stdout), "demo is ready at revision 1.");
    }
}

#[test]
fn local_prints_a_loopback_endpoint_that_ends_with_it() {
    let mut local =
        stackdrop(&["local"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(local.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = lines
        .find_map(|line| Some(line.strip_prefix("export AWS_ENDPOINT_URL=http://")?.to_owned()))
        .unwrap();
    assert!(address.starts_with("127.0.0.1:") && std::net::TcpStream::connect(&address).is_ok());
    local.kill().unwrap();
    local.wait().unwrap();
    eventually(|| {
        std::net::TcpStream::connect(&address).err().ok_or_else(|| "it still listens".into())
    });
}
