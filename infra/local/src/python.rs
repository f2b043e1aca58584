//! Python environments in the cache folder, each named for the versions that it pins.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use stackdrop_model::names::fingerprint;

pub struct Environment(PathBuf);

impl Environment {
    /// `requirements` has one package to a line.
    pub fn install(name: &str, requirements: &str) -> Result<Self> {
        let environment =
            Self(cache_folder()?.join(format!("{name}-{}", fingerprint(&requirements, 12))));
        prepare_once(&environment.0, || {
            eprintln!("Installing {name} into {} (first use only)", environment.0.display());
            let python = std::env::var_os("STACKDROP_PYTHON").unwrap_or_else(|| "python3".into());
            run(Command::new(python).args(["-m", "venv"]).arg(&environment.0))
                .context("the local cloud needs Python 3.11 or later, with its venv module; STACKDROP_PYTHON can name one")?;
            run(Command::new(environment.program("python"))
                .args(["-m", "pip", "install", "--quiet"])
                .args(requirements.lines()))
            .with_context(|| format!("installing {name}"))
        })?;
        Ok(environment)
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.0.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(name)
    }
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    if !output.status.success() {
        bail!(
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
    }
    Ok(())
}

pub(crate) fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("STACKDROP_CACHE").map(std::path::absolute).transpose()?;
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("stackdrop")))
        .context("there is no cache folder; set STACKDROP_CACHE")
}

/// Fills `folder` unless that has been done. Other processes wait, and an interrupted try is redone.
pub(crate) fn prepare_once(folder: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("creating {}", folder.display()))?;
    let lock = File::create(folder.join(".lock"))?;
    lock.lock()?;
    let done = folder.join(".done");
    if !done.exists() {
        fill()?;
        File::create(done)?;
    }
    Ok(())
}
