//! Times a three-zone service's life on the local cloud, with AWS's usual waits and rate limits.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest of it")]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::{Cloud, Scene};

fn main() {
    let cloud = Cloud::installed(&[]);
    let scene = Scene::alone(&cloud, "benchmark");
    scene.weather(json!({"time_scale": 1, "latency": 0.1, "rate_limits": true}));
    for stage in ["one", "two"] {
        let spec = json!({"tags": {"Stage": stage}, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}});
        scene.write(&format!("{stage}.yaml"), &scene.file("abc", spec, Value::Null));
    }
    println!("| Command | Seconds | Provisioning calls | Most made |\n|---|---|---|---|");
    for (line, code) in [
        ("validate one.yaml", 0),
        ("apply one.yaml --stack STACK", 0),
        ("apply one.yaml --stack STACK", 0),
        ("status STACK", 0),
        ("drift STACK", 0),
        ("plan two.yaml --stack STACK", 3),
        ("apply two.yaml --stack STACK", 0),
        ("rollback STACK", 0),
        ("history STACK", 0),
        ("destroy STACK --delete-data --yes", 0),
    ] {
        let (elapsed, calls) = scene.calls_during(|| {
            let started = Instant::now();
            scene.cli(line).exits(code);
            started.elapsed()
        });
        let mut counts = BTreeMap::new();
        calls.iter().for_each(|call| *counts.entry(call.action.as_str()).or_insert(0) += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| -count);
        let most: Vec<_> =
            counts.iter().take(8).map(|(action, count)| format!("{action} {count}")).collect();
        println!(
            "| `{line}` | {:.2} | {} | {} |",
            elapsed.as_secs_f64(),
            calls.len(),
            most.join(", ")
        );
    }
}
