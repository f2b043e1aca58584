//! `local` and `demo`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use stackdrop_local::LocalCloud;

use crate::Exit;
use crate::arguments::Example;
use crate::terminal::{say, warn};

const MANAGEMENT: &str = include_str!("../../../events/examples/management-service.yaml");
const CROSSPLANE: &str = include_str!("../../../events/examples/crossplane.yaml");
const ACK: &str = include_str!("../../../events/examples/ack-cluster.yaml");
/// These would send a client, or its credentials, somewhere else.
const CONFLICTING: [&str; 2] = ["AWS_PROFILE", "AWS_SESSION_TOKEN"];

pub async fn local(port: u16) -> Result<Exit> {
    let mut cloud = LocalCloud::start(port)?;
    say(format!("unset {}", CONFLICTING.join(" ")));
    cloud.variables().iter().for_each(|(name, value)| say(format!("export {name}={value}")));
    warn("\nThe local cloud is running. Paste the lines above into another shell, and then:");
    warn(
        "  stackdrop install --bucket uploads --yes\nCtrl-C stops it, and everything in it is lost.",
    );
    let mut interrupted = std::pin::pin!(tokio::signal::ctrl_c());
    while tokio::time::timeout(Duration::from_secs(1), &mut interrupted).await.is_err() {
        if cloud.has_stopped() {
            bail!("the local cloud stopped");
        }
    }
    Ok(Exit::Success)
}

pub fn demo(example: Example) -> Result<Exit> {
    say("Starting a simulated cloud on this machine. No account is used.");
    let cloud = LocalCloud::start(0)?;
    run(&cloud, &["install", "--bucket", "stackdrop-demo", "--yes"], "")?;
    let apply = ["apply", "-", "--stack", "demo"];
    match example {
        Example::Management => run(&cloud, &apply, MANAGEMENT)?,
        Example::Crossplane => run(&cloud, &apply, CROSSPLANE)?,
        Example::Ack => {
            run(
                &cloud,
                &[&apply[..], &["--region", "cn-hangzhou", "--parameter", "Password=Demo-0nly"]]
                    .concat(),
                ACK,
            )?;
        }
    }
    run(&cloud, &["list"], "")?;
    say("\nThe demo is over, and its cloud is gone. `stackdrop local` starts one that stays.");
    Ok(Exit::Success)
}

/// Runs this executable as a user would, pointed at the local cloud and nothing else.
fn run(cloud: &LocalCloud, arguments: &[&str], input: &str) -> Result<()> {
    say(format!("\n$ stackdrop {}", arguments.join(" ")));
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = cloud.point(&mut command).args(arguments).stdin(Stdio::piped()).spawn()?;
    child.stdin.take().context("the command has no input")?.write_all(input.as_bytes())?;
    if !child.wait()?.success() {
        bail!("`stackdrop {}` failed", arguments[0]);
    }
    Ok(())
}
