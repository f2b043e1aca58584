//! What one piece of work took, with either tool.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

/// List prices in US regions, in dollars. An invocation stands for its queue's receive and delete too.
pub const PRICES: [(&str, f64); 5] = [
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

#[derive(Clone, Copy)]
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

/// One of stackdrop's commands, from its start to its exit.
#[track_caller]
pub fn time(scene: &Scene, line: &str, exit: i32) -> Process {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stackdrop"));
    scene
        .cloud
        .point(&mut command)
        .current_dir(scene.folder.path())
        .args(line.replace("STACK", &scene.stack).split(' '));
    run(&command, exit)
}

/// The median of five runs.
pub fn typical(scene: &Scene, line: &str, exit: i32) -> Process {
    let mut runs = [(); 5].map(|()| time(scene, line, exit));
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs[2]
}

/// What the functions used while some work ran.
pub struct Usage([Value; 2]);

impl Usage {
    pub fn of(cloud: &Cloud, work: impl FnOnce()) -> Self {
        let before = cloud.gateway("usage", json!({}));
        work();
        Self([before, cloud.gateway("usage", json!({}))])
    }

    pub fn used(&self, name: &str) -> f64 {
        let [before, after] = self.0.each_ref().map(|usage| usage[name].as_f64().unwrap_or(0.0));
        after - before
    }

    pub fn at(&self, prices: &[(&str, f64)]) -> f64 {
        prices.iter().map(|(name, price)| self.used(name) * price).sum()
    }
}

/// AWS's usual waits, each varied by up to 30%, with its latency and rate limits. Returns the waits.
pub fn as_in_aws(scene: &Scene) -> BTreeMap<String, f64> {
    let seed: u64 = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    scene.weather(json!({"time_scale": 1, "latency": 0.1, "rate_limits": true, "variation": 0.3, "seed": seed}));
    serde_json::from_value(scene.cloud.gateway("waits", json!({"region": scene.region}))).unwrap()
}

pub fn heading() {
    println!(
        "| Work | Tool | Seconds | Floor | Calls | Throttled | CPU seconds | Peak MiB | Bill (table units) | Most made |\n|---|---|---|---|---|---|---|---|---|---|"
    );
}

fn row(
    work: &str,
    tool: &str,
    floor: Option<f64>,
    used: &Process,
    calls: &[Call],
    bill: Option<(f64, f64)>,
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
        bill.map(|(bill, units)| format!("${bill:.5} ({units})")).unwrap_or_default(),
    );
    let Process { seconds, cpu, peak } = used;
    println!(
        "| {work} | {tool} | {seconds:.1} | {floor} | {} | {throttled} | {cpu:.1} | {peak:.0} | {bill} | {most} |",
        calls.len()
    );
}

/// `ask` sends a request and waits for its end. Time runs from its last write to the status that says so.
pub fn ours(scene: &Scene, work: &str, floor: Option<f64>, ask: impl FnOnce()) {
    let (since, mut calls) = (now(), Vec::new());
    let usage = Usage::of(scene.cloud, || calls = scene.calls_during(ask).1);
    calls.retain(|call| !call.caller.is_empty());
    let writes: Vec<Call> = serde_json::from_value(
        scene.cloud.gateway("calls", json!({"since": since, "mentions": [scene.stack]})),
    )
    .unwrap();
    let last = |test: fn(&Call) -> bool| {
        writes.iter().rfind(|call| call.mutates && test(call)).unwrap().at
    };
    let seconds = last(|call| call.service == "s3" && call.text.contains("/status/"))
        - last(|call| call.caller.is_empty() && ["s3", "events"].contains(&call.service.as_str()));
    let peak = usage.0[1]["peak mebibytes"].as_f64().unwrap();
    let process = Process { seconds, cpu: usage.used("cpu seconds"), peak };
    let units = usage.used("read units") + usage.used("write units");
    row(work, "stackdrop", floor, &process, &calls, Some((usage.at(&PRICES), units)));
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
    for name in ["main.tf", "outputs.tf"] {
        std::fs::remove_file(folder.join(name)).ok();
    }
    scene.write("stack.yaml", file);
    scene.cli("export stack.yaml --stack STACK --out terraform").exits(0);
    folder
}

pub const APPLY: (&[&str], i32) = (&["apply", "-auto-approve"], 0);
pub const CHECK: (&[&str], i32) = (&["plan"], 0);
pub const DESTROY: (&[&str], i32) = (&["destroy", "-auto-approve"], 0);
