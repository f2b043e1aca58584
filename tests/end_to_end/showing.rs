//! What people and their tools are shown: progress, reports, Markdown and schemas.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;
use stackdrop_model::status::StackState;

use crate::harness::*;

const HOSTILE: &str = "</pre><script>document.title='run'</script>```";

#[test]
fn a_terminal_gets_a_live_list_and_a_pipe_plain_lines() {
    let scene = Scene::new("watched");
    scene.weather(json!({"seconds": {"volume ready": 8}}));
    let in_terminal = |name: &str, variables: &[(&str, &str)]| {
        scene.write(
            "disk.yaml",
            &file([&scene.manifest(
                "ec2/EBSVolume",
                name,
                json!({"availabilityZone": scene.zone('a'), "size": 1}),
            )]),
        );
        let mut command = python("import pty, sys; pty.spawn(sys.argv[1:])");
        scene.cloud.point(&mut command).args([
            env!("CARGO_BIN_EXE_stackdrop"),
            "apply",
            "disk.yaml",
            "--stack",
            &format!("watched-{name}"),
        ]);
        command
            .current_dir(scene.folder.path())
            .env_remove("CI")
            .env_remove("NO_COLOR")
            .env("TERM", "xterm")
            .envs(variables.iter().copied());
        String::from_utf8(command.stdin(Stdio::null()).output().unwrap().stdout).unwrap()
    };
    let (live, uncoloured, in_ci) = (
        in_terminal("a", &[]),
        in_terminal("b", &[("NO_COLOR", "1")]),
        in_terminal("c", &[("CI", "true")]),
    );
    for part in
        ["\x1b[32m", "creating  ebsvolume.ec2/a  (", "1 in progress", "is ready at revision 1"]
    {
        assert_contains(&live, part);
    }
    assert!(uncoloured.contains("1 in progress") && !uncoloured.contains("\x1b[32m"));
    assert!(in_ci.contains("ready     ebsvolume.ec2/c") && !in_ci.contains('\x1b'), "{in_ci}");
    ["a", "b", "c"]
        .iter()
        .for_each(|name| drop(scene.sibling(&format!("watched-{name}")).just_destroy()));
}

#[test]
#[cfg(unix)]
fn ctrl_c_stops_the_watching_and_not_the_run() {
    let scene = Scene::new("interrupted");
    scene.fault("ec2:CreateVpc", json!({"status": 503, "code": "RequestLimitExceeded"}));
    scene.write("interrupted.yaml", &file([&scene.vpc("v")]));
    let mut command = Command::new(env!("CARGO_BIN_EXE_stackdrop"));
    let child = scene
        .cloud
        .point(&mut command)
        .current_dir(scene.folder.path())
        .args(["apply", "interrupted.yaml"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    scene.status_when(|status| status.state == StackState::Applying);
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_contains(
        String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap(),
        "The run goes on. To stop and undo it: stackdrop cancel 'interrupted'",
    );
    let mut command = Command::new(env!("CARGO_BIN_EXE_stackdrop"));
    scene.cloud.point(&mut command).args(["drift", "interrupted"]).stderr(Stdio::piped());
    let mut behind = command.spawn().unwrap();
    let mut lines = BufReader::new(behind.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("An earlier run is under way")));
    scene.lift_faults();
    assert!(behind.wait().unwrap().success());
    scene.status_when(|status| status.state == StackState::Ready);
    scene.destroy();
}

#[test]
fn a_report_and_a_comment_keep_users_text_as_text() {
    let scene = Scene::new("reported");
    let at = |note: &str| {
        file([&scene.vpc("v").field("tags", json!({"note": note})), &scene.subnet("s", "v", 1)])
    };
    scene.deploy(&at("first"));
    scene.write("reported.yaml", &at(HOSTILE));
    let comment = scene.cli("plan reported.yaml --markdown").exits(3).stdout;
    assert_contains(&comment, "**Plan: 1 to update.**");
    assert_contains(
        &comment,
        &format!(
            "````diff\n! update vpc.ec2/v (ec2/VPC {})\n    tags.note: first -> {HOSTILE}\n````",
            scene.physical_id("vpc.ec2/v")
        ),
    );

    scene.deploy(&at(HOSTILE));
    scene.ec2("CreateTags", json!({"Resources": [scene.physical_id("subnet.ec2/s")], "Tags": [{"Key": "by", "Value": "hand"}]}));
    scene.check();
    scene.cli("report STACK --out report.html").exits(0);
    let mut browser = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ]);
    // It will not start as root with its sandbox on.
    if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
        browser.arg("--no-sandbox");
    }
    let folder = scene.folder.path();
    let output = browser
        .arg(format!("--user-data-dir={}", folder.join("profile").display()))
        .arg(folder.join("report.html"))
        .output();
    let page = String::from_utf8(output.expect("the tests need Chromium").stdout).unwrap();
    for part in [
        "<title>reported</title>",
        "&lt;script&gt;",
        "<g class=\"troubled\"",
        "<tr class=\"critical\"><td>vpc.ec2/v",
        "tags.by",
        "+ create subnet.ec2/s",
    ] {
        assert_contains(&page, part);
    }
    assert!(!page.contains("<script") && !page.contains("://"));
    assert_contains(
        scene.cloud.gateway("log", json!({})).text(),
        r#"{"DriftedStacks":1,"_aws":{"CloudWatchMetrics""#,
    );
    scene.destroy();
}

#[test]
fn the_schema_takes_every_example_and_finds_a_misspelt_field() {
    let script = "import glob, json, sys, jsonschema, yaml
yaml.SafeLoader.add_multi_constructor('!', lambda loader, tag, node: {})
validator = jsonschema.Draft7Validator(json.load(sys.stdin))
validator.check_schema(validator.schema)
texts = [open(path).read() for path in glob.glob('events/examples/**/*.yaml', recursive=True)]
texts.append('{apiVersion: stackdrop/v1, kind: Settings, spec: {drift: repair, management: {instanceType: t3.large}}}')
def errors(old):
    return sum(not validator.is_valid(document) for text in texts for document in yaml.safe_load_all(text.replace(old, 'x' + old)))
print(json.dumps([errors(old) for old in ['no change', 'sizeGiB', 'vpcCIDRBlock', 'management:', 'passwordSecretRef', 'ECS::VPC']]))";
    let schema = Output::of(&mut stackdrop(&["schema"]), "").exits(0).stdout;
    assert_eq!(Output::of(&mut python(script), &schema).exits(0).json(), json!([0, 1, 1, 1, 1, 1]));
}
