//! A shared local cloud, and for each test a scene: a region and a stack of its own.

mod cloud;
mod inventory;
mod manifests;
mod picture;
mod scene;
mod services;
mod terraform;

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::Value;

pub use self::cloud::{BUCKET, Bucket, Call, Cloud, Output, block_on};
pub use self::manifests::{Manifest, allowing, file, policy, settings, trust};
pub use self::scene::Scene;
pub use self::terraform::Terraform;

pub const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";

/// Generous, since it only bounds a test that has already failed.
const LONGEST_WAIT: Duration = Duration::from_secs(420);

/// Looks until there is something to return. The error says what was seen instead.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) => assert!(started.elapsed() < LONGEST_WAIT, "gave up waiting: {seen}"),
        }
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(250), Duration::from_secs(2)),
        );
    }
}

/// As the gateway's log gives times.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// Runs one case to a thread.
pub fn in_parallel<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| cases.into_iter().for_each(|case| drop(scope.spawn(|| test(case)))));
}

/// The folder of other people's examples and specs, which are not ours to copy.
pub fn references() -> std::path::PathBuf {
    std::env::var("STACKDROP_REFERENCES")
        .expect("STACKDROP_REFERENCES names the folder with corpus/ and specs/")
        .into()
}

/// The executable, for a command that needs no cloud or starts its own.
pub fn stackdrop(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stackdrop"));
    command.args(arguments).env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

/// A script, run by the Python that has cfn-lint, PyYAML and jsonschema.
pub fn python(script: &str) -> Command {
    let mut command = Command::new(stackdrop_local::moto().unwrap().program("python"));
    command.args(["-c", script]);
    command
}

pub fn set<const N: usize>(items: [&str; N]) -> BTreeSet<String> {
    items.map(str::to_owned).into()
}

pub trait Json {
    fn items(&self) -> &[Value];
    fn text(&self) -> &str;
    /// The one item of a list.
    fn only(&self) -> &Value;
    fn tag(&self, key: &str) -> Option<&str>;
}

impl Json for Value {
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    #[track_caller]
    fn text(&self) -> &str {
        self.as_str().unwrap_or_else(|| panic!("expected text, found {self}"))
    }

    #[track_caller]
    fn only(&self) -> &Value {
        assert_eq!(self.items().len(), 1, "expected one item in {self}");
        &self[0]
    }

    fn tag(&self, key: &str) -> Option<&str> {
        self["Tags"].items().iter().find(|tag| tag["Key"] == key)?["Value"].as_str()
    }
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
