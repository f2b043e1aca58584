//! Which files a path stands for, and which of them make one stack.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use stackdrop_formats::is_companion;
use stackdrop_formats::local::Parsed;
use stackdrop_model::StackName;

use crate::local_files::read;
use crate::terminal::warn;

/// A file's path and bytes.
pub type Source = (PathBuf, Vec<u8>);

/// The files of each stack at `path`. A folder's manifests, at any depth, are one stack.
pub fn stacks_at(path: &Path) -> Result<Vec<Vec<Source>>> {
    if !path.is_dir() {
        return Ok(vec![vec![(path.to_owned(), read(path)?)]]);
    }
    let (mut files, mut folders) = list(path)?;
    let (whole, parts): (Vec<_>, Vec<_>) =
        files.drain(..).partition(|(_, bytes)| Parsed::new(bytes).stands_alone());
    if whole.len() > 1 {
        return Ok(whole
            .into_iter()
            .map(|file| vec![file])
            .chain(Some(parts).filter(|parts| !parts.is_empty()))
            .collect());
    }
    // What lies under a service or a template is its companions.
    while let Some(folder) = folders.pop().filter(|_| whole.is_empty()) {
        let (more, deeper) = list(&folder)?;
        files.extend(more);
        folders.extend(deeper);
    }
    files.sort();
    let files = [whole, parts, files].concat();
    if files.is_empty() {
        bail!("{} holds no stack file; one ends in .yaml, .yml or .json", path.display());
    }
    Ok(vec![files])
}

/// A folder's YAML and JSON files, less the companions, and its folders.
fn list(folder: &Path) -> Result<(Vec<Source>, Vec<PathBuf>)> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in
        std::fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))?
    {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        if name.starts_with('.') {
            continue;
        } else if entry.file_type()?.is_dir() {
            folders.push(path);
        } else if name.starts_with("kustomization.") {
            warn(format!(
                "note: {} is passed over. For its patches to count, pipe `kustomize build` to `-`",
                path.display()
            ));
        } else if StackName::from_source_key(&format!("stacks/{name}")).is_some() {
            let bytes = read(&path)?;
            files.extend((!is_companion(&bytes)).then_some((path, bytes)));
        }
    }
    files.sort();
    Ok((files, folders))
}
