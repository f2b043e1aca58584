//! `export`: Terraform files for a file, or for a live stack.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use stackdrop_engine::ports::Objects;
use stackdrop_engine::reader::{Exported, companion_key};
use stackdrop_model::StackName;

use crate::Exit;
use crate::arguments::FileOptions;
use crate::local_files::{StackFile, read};
use crate::plan::{Aim, preview};
use crate::session::Session;
use crate::terminal::say;

pub async fn export_file(session: &Session, options: &FileOptions, out: &Path) -> Result<Exit> {
    let (stack, file, parsed) = StackFile::open(options)?;
    let beside = parsed.attachments().companions;
    drop(parsed);
    let Some(preview) = preview(session, &stack, Aim::Export(&file)).await? else {
        return Ok(Exit::Failure);
    };
    let exported = session
        .engine()
        .await
        .export_plan(&stack, &preview.plan)
        .map_err(|problem| anyhow!(problem))?;
    write(out, exported, async |key, _| {
        let path = beside
            .iter()
            .find(|path| companion_key(file.default_key(), path).as_deref() == Ok(key));
        read(&file.beside(path.with_context(|| format!("the file does not name {key}"))?))
    })
    .await?;
    say(format!("Wrote Terraform files for {stack} to {}.", out.display()));
    Ok(Exit::Success)
}

pub async fn export_stack(session: &Session, stack: &StackName, out: &Path) -> Result<Exit> {
    session.status(stack).await?;
    let exported =
        session.engine().await.export_live(stack).await?.map_err(|problem| anyhow!(problem))?;
    write(out, exported, async |key, version| {
        session
            .bucket
            .get(key, Some(version))
            .await?
            .with_context(|| format!("that version of {key} has been deleted"))
    })
    .await?;
    say(format!(
        "Wrote Terraform files for {stack} to {}, with an import for each resource.\nTo hand it over: `stackdrop forget '{stack}'`, then `terraform apply`.",
        out.display()
    ));
    Ok(Exit::Success)
}

async fn write(
    out: &Path,
    exported: Exported,
    companion: impl AsyncFn(&str, &str) -> Result<Vec<u8>>,
) -> Result<()> {
    let mut files = Vec::from_iter(
        exported.files.into_iter().map(|(path, text)| (out.join(path), text.into_bytes())),
    );
    for (path, source) in exported.companions {
        files.push((out.join(path), companion(&source.key, &source.version).await?));
    }
    // People edit these files, and an export must not undo that.
    if let Some((path, _)) =
        files.iter().find(|(path, bytes)| std::fs::read(path).is_ok_and(|old| old != *bytes))
    {
        bail!(
            "{} exists and differs; move it, or choose another folder with --out",
            path.display()
        );
    }
    for (path, bytes) in files {
        let written = std::fs::create_dir_all(path.parent().unwrap_or(out))
            .and_then(|()| std::fs::write(&path, bytes));
        written.with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}
