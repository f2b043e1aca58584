//! The manual is true: its commands run, its examples load, and its links lead somewhere.
//! So are the completions, which name the same commands.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use stackdrop_model::status::Status;

use crate::harness::*;

const SERVICE: &str = include_str!("../../events/examples/management-service.yaml");

/// How the lines start that are shown and not run, and why.
const NOT_RUN: [(&str, &str); 5] = [
    ("aws ", "AWS's own tool; the events that it sends are loaded by the handlers' tests"),
    ("cargo ", "it would build again what is under test; `demo` has a test of its own"),
    ("cd prod && terraform ", "the export tests hand a stack over to Terraform"),
    ("kubectl ", "it needs a cluster"),
    ("sam ", "`tests/packaging` runs it, with a release build"),
];

const SHELL: &str = r#"set -o pipefail
stackdrop() { "$STACKDROP" "$@"; }
kustomize() { cat "$2"/*.yaml; }
"#;
/// Runs its arguments with a person at the terminal who agrees, since nobody else is asked.
const AGREEING: &str = "import os, pty, subprocess, sys
keyboard, terminal = pty.openpty()
os.write(keyboard, b'y\\n' * 5)
sys.exit(subprocess.call(sys.argv[1:], stdin=terminal))";
const ZIP: &str = "import sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w', zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    archive.write(sys.argv[2], 'bootstrap')";

#[derive(Default)]
struct Page {
    path: PathBuf,
    headings: Vec<String>,
    /// All that is outside the blocks, on one line.
    prose: String,
    blocks: Vec<Block>,
}

struct Block {
    heading: String,
    language: String,
    text: String,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let (mut page, mut lines) = (Self { path, ..Self::default() }, text.lines());
        while let Some(line) = lines.next() {
            if let Some(language) = line.trim_start().strip_prefix("```") {
                let body = lines.by_ref().take_while(|line| line.trim() != "```");
                page.blocks.push(Block {
                    heading: page.headings.last().unwrap().clone(),
                    language: language.to_owned(),
                    text: Vec::from_iter(body).join("\n"),
                });
            } else if line.starts_with('#') {
                page.headings.push(line.trim_start_matches(['#', ' ']).to_owned());
            } else {
                page.prose.extend([line, " "]);
            }
        }
        page
    }

    /// As GitHub makes them.
    fn anchors(&self) -> Vec<String> {
        let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
        let anchor =
            |heading: &String| heading.to_lowercase().replace(' ', "-").replace(is_dropped, "");
        self.headings.iter().map(anchor).collect()
    }
}

impl Block {
    /// Without comments. One goes on past a backslash, or while a quote is open.
    fn commands(&self) -> Vec<String> {
        let mut commands: Vec<String> = Vec::new();
        for line in self.text.lines().filter(|line| !line.is_empty()) {
            let line = line.split(" # ").next().unwrap().trim();
            match commands.last_mut() {
                Some(open) if open.ends_with('\\') || open.matches('\'').count() % 2 == 1 => {
                    open.extend(["\n", line]);
                }
                _ => commands.push(line.to_owned()),
            }
        }
        commands
    }
}

/// The README comes first, since it installs. The page that sets `Teams` would bind the others, so it is last.
fn pages() -> Vec<Page> {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let mut docs = Vec::from_iter(docs.filter(|path| path.extension() == Some("md".as_ref())));
    docs.sort_by_key(|path| (path.ends_with("installing.md"), path.clone()));
    let top = ["README.md", "SECURITY.md", "CONTRIBUTING.md"].map(PathBuf::from);
    top.into_iter().chain(docs).map(Page::read).collect()
}

fn blocks() -> Vec<Block> {
    pages().into_iter().flat_map(|page| page.blocks).collect()
}

/// Supplies what the commands under a heading take for granted.
fn prepare(scene: &Scene, heading: &str) {
    let (folder, stack) = (scene.folder.path(), &scene.stack);
    let network = |stage: &str| file([&scene.vpc("v").field("tags", json!({"stage": stage}))]);
    let write_in = |inner: &str, text: &str| {
        fs::create_dir_all(folder.join(inner)).unwrap();
        scene.write(&format!("{inner}/main.yaml"), text);
    };
    let events = Path::new(env!("CARGO_MANIFEST_DIR")).join("events");
    std::os::unix::fs::symlink(events, folder.join("events")).unwrap();
    match heading {
        "Use it" => scene.write(&format!("{stack}.yaml"), SERVICE),
        "Rollback" | "Leaving" => {
            scene.deploy(&network("one"));
            scene.deploy(&network("two"));
        }
        "Crossplane manifests" => write_in(&format!("overlays/{stack}"), &network("one")),
        "Files and folders" => {
            write_in("shop", &network("one"));
            scene.write("staging.yaml", &file([&settings(json!({"approval": "never"}))]));
            scene.write(&format!("{stack}.yaml"), &file([&settings(json!({"drift": "repair"}))]));
        }
        "Moving from a cluster" => {
            let made = scene.vpc_by_hand(json!({}));
            scene.write("managed.yaml", &file([&scene.vpc("v").external(&made)]));
        }
        "Secrets" => scene.write("node-key.json", "{}"),
        "The functions' code" => {
            let built = folder.join("target/lambda/stackdrop");
            fs::create_dir_all(&built).unwrap();
            let mut zip = python(ZIP);
            zip.arg(built.join("bootstrap.zip")).arg(env!("CARGO_BIN_EXE_stackdrop"));
            Output::of(&mut zip, "").exits(0);
        }
        _ => {}
    }
}

fn run(scene: &Scene, command: &str) {
    let line = command
        .replace("prod", &scene.stack)
        .replace("my-stacks", BUCKET)
        .replace("--bucket NAME", &format!("--bucket {BUCKET}"))
        .replace('…', "Ordinary-0ne");
    println!("$ {line}");
    let mut shell = python(AGREEING);
    scene.cloud.point(&mut shell).current_dir(scene.folder.path());
    shell.env("STACKDROP", env!("CARGO_BIN_EXE_stackdrop"));
    shell.args(["bash", "-c", &format!("{SHELL}{line}")]);
    Output::of(&mut shell, "").exits(if command.starts_with("stackdrop plan ") { 3 } else { 0 });
}

#[test]
fn every_command_of_the_manual_runs() {
    let cloud = Cloud::empty();
    for (number, block) in blocks().iter().filter(|block| block.language == "sh").enumerate() {
        let mut commands = block.commands();
        commands.retain(|command| NOT_RUN.iter().all(|(start, _)| !command.starts_with(start)));
        if commands.is_empty() {
            continue;
        }
        // Each block has a `prod` of its own.
        let scene = Scene::without_region(&cloud, &format!("prod-{number}"));
        prepare(&scene, &block.heading);
        for command in commands {
            assert!(
                command.contains("stackdrop "),
                "say in NOT_RUN why this is not run: {command}"
            );
            run(&scene, &command);
        }
    }
}

/// The names that `--help` lists.
fn command_names() -> Vec<String> {
    let help = Output::of(&mut stackdrop(&["--help"]), "").exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn every_command_and_flag_that_is_mentioned_exists() {
    let (pages, names) = (pages(), command_names());
    let workflow = fs::read_to_string("docs/github-actions.yml").unwrap();
    let steps = workflow.lines().map(|line| line.trim().trim_start_matches("run: "));
    let spans = pages.iter().flat_map(|page| page.prose.split('`').skip(1).step_by(2));
    // A mention such as `retry --skip ID` leaves the program out.
    let is_bare = |text: &&str| names.iter().any(|name| text.starts_with(&format!("{name} ")));
    let mentions = BTreeSet::from_iter(
        spans
            .chain(steps)
            .filter_map(|text| text.strip_prefix("stackdrop ").or(Some(text).filter(is_bare))),
    );
    assert!(mentions.len() > 20, "{mentions:?}");
    for mention in mentions {
        let words = mention.split_whitespace();
        let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase());
        let command = Vec::from_iter(words.clone().take_while(is_name));
        let help = Output::of(stackdrop(&command).arg("--help"), "").exits(0).stdout;
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(help.split_whitespace().any(|word| word == flag), "{flag} in `{mention}`");
        }
    }
}

#[test]
fn every_example_of_the_manual_loads() {
    let scene = Scene::without_region(Cloud::shared(), "documented");
    for Block { heading, language, text } in blocks() {
        match (language.as_str(), heading.as_str()) {
            ("sh" | "text", _) => {}
            ("yaml", _) => {
                let text = text.replace("ssh-ed25519 AAAA…", PUBLIC_KEY);
                scene.write("boot.sh", "#!/bin/sh\n");
                // A line that is commented out is an example too.
                scene
                    .write("example.yaml", &format!("{SERVICE}{}", text.replace("\n  # ", "\n  ")));
                scene.cli("validate example.yaml").exits(0);
            }
            ("json", "The status") => {
                let text = text.replace('…', "2027-01-02T09:10:00Z");
                let status: Status = serde_json::from_str(&text).unwrap();
                assert_eq!(json!(status), serde_json::from_str::<Value>(&text).unwrap());
            }
            ("json", "The access key") => {
                // Only a key that could be read gets as far as being refused by Alibaba Cloud.
                scene.put_secret("alibaba", &text.replace('…', "unknown"));
                let values =
                    json!({"region": "cn-hangzhou", "parameters": {"Password": "Ordinary-0ne"}});
                let template = fs::read_to_string("events/examples/ack-cluster.yaml").unwrap();
                scene
                    .upload(&format!("{template}{}", file([&settings(values)])))
                    .says("InvalidAccessKeyId");
            }
            _ => panic!("nothing loads the {language} block under `{heading}`"),
        }
    }
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    for page in pages() {
        let links = page.prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if path.is_empty() { page.path.clone() } else { page.path.with_file_name(path) };
            let is_there = target.exists()
                && (anchor.is_empty()
                    || Page::read(target).anchors().iter().any(|own| own == anchor));
            assert!(is_there, "{link} in {}", page.path.display());
        }
        let words = page.blocks.iter().flat_map(|block| block.text.split_whitespace());
        for path in words.filter_map(|word| word.strip_prefix("file://")) {
            assert!(Path::new(path).exists(), "{path} in {}", page.path.display());
        }
    }
}

#[test]
fn each_shells_completions_name_every_command() {
    let names = command_names();
    assert!(names.len() > 20, "{names:?}");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Output::of(&mut stackdrop(&["completions", shell]), "").exits(0).stdout;
        let words = BTreeSet::from_iter(script.split(|c: char| !c.is_ascii_alphabetic()));
        assert_eq!(names.iter().find(|name| !words.contains(name.as_str())), None, "{shell}");
        if shell == "bash" {
            Output::of(Command::new("bash").arg("-n"), &script).exits(0);
        }
    }
}
