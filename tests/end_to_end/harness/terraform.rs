//! Terraform and its AWS provider, from conda-forge, pointed at a local cloud.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::{Cloud, Json};

const PROVIDER_VERSION: &str = "6.46.0";
const PACKAGES: [&str; 2] = ["terraform=1.15.5", "terraform-provider-aws=6.46.0"];

static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("terraform-{PROVIDER_VERSION}"));
    if !prefix.join("bin/terraform").exists() {
        let mut command = Command::new("micromamba");
        command
            .args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(&prefix)
            .args(PACKAGES);
        assert!(
            command.status().expect("the tests need micromamba, to install Terraform").success()
        );
    }
    prefix
});

/// The folder that holds the provider under its registry's name, and so serves as a mirror.
fn mirror(folder: &Path) -> Option<PathBuf> {
    let folders = Vec::from_iter(
        std::fs::read_dir(folder)
            .ok()?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir()),
    );
    folders
        .iter()
        .any(|inner| inner.join("hashicorp/aws").is_dir())
        .then(|| folder.to_owned())
        .or_else(|| folders.iter().find_map(|inner| mirror(inner)))
}

pub struct Terraform<'a> {
    cloud: &'a Cloud,
    pub folder: PathBuf,
}

impl<'a> Terraform<'a> {
    pub fn init(cloud: &'a Cloud, folder: PathBuf) -> Self {
        // The local cloud has no host names for buckets.
        std::fs::write(
            folder.join("local_override.tf"),
            "provider \"aws\" {\n  s3_use_path_style = true\n}\n",
        )
        .unwrap();
        let terraform = Self { cloud, folder };
        terraform.run(&[
            "init",
            "-backend=false",
            &format!("-plugin-dir={}", mirror(&INSTALLED).unwrap().display()),
        ]);
        terraform
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(INSTALLED.join("bin/terraform"));
        self.cloud.point(&mut command).current_dir(&self.folder).args(arguments);
        // S3 Control's host name starts with the account, and resolves nowhere.
        command.env("HTTP_PROXY", self.cloud.endpoint());
        command
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_INPUT", "0"), ("TF_CLI_ARGS", "-no-color")])
            .env_remove("TF_CLI_CONFIG_FILE");
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.status.success(),
            "terraform {arguments:?}\n{printed}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        printed
    }

    /// Each managed resource's entry in the plan.
    #[track_caller]
    pub fn plan(&self) -> Vec<Value> {
        self.run(&["plan", "-out=plan"]);
        let plan: Value = serde_json::from_str(&self.run(&["show", "-json", "plan"])).unwrap();
        plan["resource_changes"]
            .items()
            .iter()
            .filter(|change| change["mode"] == "managed")
            .cloned()
            .collect()
    }
}
