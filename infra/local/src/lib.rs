//! The local cloud: ministack and moto behind our gateway, on loopback. No Docker, and no account.

mod python;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use serde_json::Value;
use stackdrop_model::names::fingerprint;

pub use crate::python::Environment;
use crate::python::{cache_folder, prepare_once};

static GATEWAY: Dir = include_dir!("$CARGO_MANIFEST_DIR/gateway");

pub const REGION: &str = "us-east-1";

/// moto, and with it cfn-lint.
pub fn moto() -> Result<Environment> {
    Environment::install("moto", include_str!("../requirements/moto.txt"))
}

/// Alibaba's own SDK, which the tests hold our client and the stand-in to.
pub fn alibaba_sdk() -> Result<Environment> {
    Environment::install("alibaba-sdk", include_str!("../requirements/alibaba-sdk.txt"))
}

/// It needs another botocore than moto does, so it has an environment of its own.
fn ministack() -> Result<Environment> {
    Environment::install("ministack", include_str!("../requirements/ministack.txt"))
}

/// A running cloud. It stops, and forgets everything, when this is dropped or this process ends.
pub struct LocalCloud {
    gateway: Child,
    http: reqwest::Client,
    pub endpoint: String,
}

impl LocalCloud {
    /// Installs the emulators if this is their first use. Port 0 takes any free port.
    pub fn start(port: u16) -> Result<Self> {
        let (moto, ministack) = std::thread::scope(|scope| {
            let ministack = scope.spawn(ministack);
            (moto(), ministack.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut command = Command::new(moto?.program("python"));
        command
            .args(["-m", "gateway", "--port", &port.to_string(), "--ministack"])
            .arg(ministack?.program("python"));
        // The gateway stops when its standard input closes.
        without_aws_settings(&mut command)
            .current_dir(unpack_gateway()?)
            .envs(credentials())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut gateway = command.spawn().context("starting the gateway")?;
        let mut endpoint = String::new();
        BufReader::new(gateway.stdout.take().context("the gateway has no output")?)
            .read_line(&mut endpoint)?;
        if endpoint.is_empty() {
            bail!("the local cloud did not start ({})", gateway.wait()?);
        }
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { gateway, http, endpoint: endpoint.trim().to_owned() })
    }

    /// What points `aws` and `stackdrop` at this cloud.
    pub fn variables(&self) -> Vec<(&'static str, &str)> {
        let here = [
            ("AWS_ENDPOINT_URL", self.endpoint.as_str()),
            ("ALIBABA_CLOUD_ENDPOINT_URL", self.endpoint.as_str()),
            ("STACKDROP_FUNCTIONS_RUN_HERE", "true"),
        ];
        here.into_iter().chain(credentials()).collect()
    }

    /// Points a command at this cloud and nothing else.
    pub fn point<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        without_aws_settings(command).envs(self.variables()).env("NO_PROXY", "127.0.0.1")
    }

    /// Asks the gateway itself for something: its log of calls, a fault, or a region's weather.
    pub async fn control(&self, verb: &str, body: &Value) -> Result<Value> {
        let reply =
            self.http.post(format!("{}/_gateway/{verb}", self.endpoint)).json(body).send().await?;
        if !reply.status().is_success() {
            bail!("{verb} {body}: {}", reply.text().await?);
        }
        Ok(reply.json().await?)
    }

    pub fn has_stopped(&mut self) -> bool {
        !matches!(self.gateway.try_wait(), Ok(None))
    }
}

impl Drop for LocalCloud {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        drop(self.gateway.wait());
    }
}

/// Nothing that runs in or against the local cloud may see real credentials or endpoints.
fn without_aws_settings(command: &mut Command) -> &mut Command {
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_"))
    {
        command.env_remove(name);
    }
    command
        .env("AWS_CONFIG_FILE", "no-such-file")
        .env("AWS_SHARED_CREDENTIALS_FILE", "no-such-file")
}

fn credentials<'a>() -> [(&'static str, &'a str); 5] {
    [
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_REGION", REGION),
        ("AWS_DEFAULT_REGION", REGION),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]
}

fn sources(folder: &'static Dir) -> Vec<(&'static Path, &'static [u8])> {
    let files = folder
        .files()
        .filter(|file| file.path().extension().is_some_and(|extension| extension == "py"));
    files
        .map(|file| (file.path(), file.contents()))
        .chain(folder.dirs().flat_map(sources))
        .collect()
}

/// Returns the folder that holds the package `gateway`.
fn unpack_gateway() -> Result<PathBuf> {
    let folder = cache_folder()?.join(format!("gateway-{}", fingerprint(&sources(&GATEWAY), 12)));
    prepare_once(&folder, || {
        for (path, contents) in sources(&GATEWAY) {
            let path = folder.join("gateway").join(path);
            std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            std::fs::write(path, contents)?;
        }
        Ok(())
    })?;
    Ok(folder)
}
