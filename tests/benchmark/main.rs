//! stackdrop beside Terraform on the local cloud, and then alone on growing inputs.
//!
//! `cargo bench -- NAME…` runs only those sections. `SEED` varies the cloud's waits.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod commands;
mod engine;
mod groups;
#[allow(dead_code, unused_imports, reason = "the tests use the rest of it")]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;
mod measure;
mod service;

fn main() {
    let sections: [(&str, fn()); 9] = [
        ("service", service::life),
        ("groups", groups::life),
        ("commands", commands::in_each_format),
        ("scale", commands::on_growing_files),
        ("limits", commands::past_each_limit),
        ("start", commands::function_start),
        ("engine", engine::growing),
        ("large", commands::on_growing_stacks),
        ("idle", service::idle),
    ];
    let asked =
        Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    for (name, run) in sections
        .into_iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|asked| asked == name))
    {
        println!("\n## {name} (simulated cloud)\n");
        run();
    }
}
