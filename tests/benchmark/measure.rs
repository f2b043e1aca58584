//! What one piece of work took, with either tool.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::json;

use crate::harness::*;

/// List prices in US regions, in dollars. An invocation stands for its queue's receive and delete too.
const PRICES: [(&str, f64); 5] = [
    ("invocations", 0.2e-6 + 2.0 * 0.4e-6),
    ("gigabyte seconds", 0.000_016_666_7),
    ("sqs requests", 0.4e-6),
    ("write units", 0.625e-6),
    ("read units", 0.125e-6),
];
const WITH_USAGE: &str = "import json, resource, subprocess, sys, time
started = time.monotonic()
code = subprocess.run(sys.argv[1:], capture_output=True).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([code, time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))";

pub struct Process {
    pub seconds: f64,
    pub cpu: f64,
    /// Of its largest process, in MiB.
    pub peak: f64,
}

#[track_caller]
pub fn run(command: &Command, exit: i32) -> Process {
    let mut timed = Command::new(stackdrop_local::moto().unwrap().program("python"));
    timed.args(["-c", WITH_USAGE]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => timed.env(name, value),
            None => timed.env_remove(name),
        };
    }
    let output = timed.current_dir(command.get_current_dir().unwrap()).output().unwrap();
    let (code, seconds, cpu, peak): (i32, _, _, _) =
        serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(code, exit, "{:?}", command.get_args());
    Process { seconds, cpu, peak }
}

/// AWS's usual waits, each varied by up to 30%, with its latency and rate limits. Returns the waits.
pub fn as_in_aws(scene: &Scene) -> BTreeMap<String, f64> {
    let seed: u64 = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    scene.weather(json!({"time_scale": 1, "latency": 0.1, "rate_limits": true, "variation": 0.3, "seed": seed}));
    serde_json::from_value(scene.cloud.gateway("waits", json!({"region": scene.region}))).unwrap()
}

pub fn heading() {
    println!(
        "| Work | Tool | Seconds | Floor | Calls | Throttled | CPU seconds | Peak MiB | Bill | Most made |\n|---|---|---|---|---|---|---|---|---|---|"
    );
}

fn row(
    work: &str,
    tool: &str,
    floor: Option<f64>,
    used: &Process,
    calls: &[Call],
    bill: Option<f64>,
) {
    let mut counts = BTreeMap::new();
    calls.iter().for_each(|call| *counts.entry(call.action.as_str()).or_insert(0) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| -count);
    let most =
        Vec::from_iter(counts.iter().take(8).map(|(action, count)| format!("{action} {count}")))
            .join(", ");
    let throttled = calls
        .iter()
        .filter(|call| {
            matches!(call.error.as_deref(), Some("RequestLimitExceeded" | "ThrottlingException"))
        })
        .count();
    let (floor, bill) = (
        floor.map(|floor| format!("{floor:.0}")).unwrap_or_default(),
        bill.map(|bill| format!("${bill:.5}")).unwrap_or_default(),
    );
    let Process { seconds, cpu, peak } = used;
    println!(
        "| {work} | {tool} | {seconds:.1} | {floor} | {} | {throttled} | {cpu:.1} | {peak:.0} | {bill} | {most} |",
        calls.len()
    );
}

/// `ask` sends a request and waits for its end. Time runs from its last write to the status that says so.
pub fn ours(scene: &Scene, work: &str, floor: Option<f64>, ask: impl FnOnce()) {
    let usage = || scene.cloud.gateway("usage", json!({}));
    let (before, since) = (usage(), now());
    let ((), mut calls) = scene.calls_during(ask);
    calls.retain(|call| !call.caller.is_empty());
    let after = usage();
    let used =
        |name: &str| after[name].as_f64().unwrap_or(0.0) - before[name].as_f64().unwrap_or(0.0);
    let writes: Vec<Call> = serde_json::from_value(
        scene.cloud.gateway("calls", json!({"since": since, "mentions": [scene.stack]})),
    )
    .unwrap();
    let last = |test: fn(&Call) -> bool| {
        writes.iter().rfind(|call| call.mutates && test(call)).unwrap().at
    };
    let seconds = last(|call| call.service == "s3" && call.text.contains("/status/"))
        - last(|call| call.caller.is_empty() && ["s3", "events"].contains(&call.service.as_str()));
    let process = Process {
        seconds,
        cpu: used("cpu seconds"),
        peak: after["peak mebibytes"].as_f64().unwrap(),
    };
    row(
        work,
        "stackdrop",
        floor,
        &process,
        &calls,
        Some(PRICES.iter().map(|(name, price)| used(name) * price).sum()),
    );
}

/// Runs each command in turn, each with the exit status that it must have.
pub fn theirs(
    scene: &Scene,
    terraform: &Terraform,
    work: &str,
    floor: Option<f64>,
    commands: &[(&[&str], i32)],
) {
    let (runs, mut calls) = scene.calls_during(|| {
        Vec::from_iter(
            commands.iter().map(|(arguments, exit)| run(&terraform.command(arguments), *exit)),
        )
    });
    calls.retain(|call| call.caller.is_empty());
    let total = runs.into_iter().reduce(|a, b| Process {
        seconds: a.seconds + b.seconds,
        cpu: a.cpu + b.cpu,
        peak: a.peak.max(b.peak),
    });
    row(work, "Terraform", floor, &total.unwrap(), &calls, None);
}

/// Leaves a report in `target/tmp`. Its timeline shows where the last run's time went.
pub fn report(scene: &Scene, name: &str) {
    let path = format!("{}/{name}.html", env!("CARGO_TARGET_TMPDIR"));
    scene.cloud.run(&["report", &scene.stack, "--out", &path]).exits(0);
}

/// Exports a file over what the scene's Terraform folder holds.
pub fn export(scene: &Scene, file: &str) -> std::path::PathBuf {
    let folder = scene.folder.path().join("terraform");
    std::fs::remove_file(folder.join("main.tf")).ok();
    scene.write("stack.yaml", file);
    scene.cli("export stack.yaml --stack STACK --out terraform").exits(0);
    folder
}

pub const APPLY: (&[&str], i32) = (&["apply", "-auto-approve"], 0);
pub const CHECK: (&[&str], i32) = (&["plan"], 0);
pub const DESTROY: (&[&str], i32) = (&["destroy", "-auto-approve"], 0);
