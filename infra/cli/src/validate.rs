//! `validate`: every error that can be found without the cloud.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use stackdrop_model::Diagnostic;

use crate::Exit;
use crate::arguments::Format;
use crate::folders::stacks_at;
use crate::joining::join;
use crate::local_files::{StackFile, show_error};
use crate::terminal::{say, say_json};

pub async fn validate(
    paths: &[PathBuf],
    settings: Option<&PathBuf>,
    format: Format,
) -> Result<Exit> {
    let mut results: Vec<(PathBuf, Vec<Diagnostic>)> = Vec::new();
    for path in paths {
        let stacks = stacks_at(path).and_then(|stacks| {
            stacks.into_iter().map(|files| join(files, settings)).collect::<Result<Vec<_>>>()
        });
        match stacks {
            Ok(stacks) => {
                for (parts, extracted) in stacks {
                    let (file, parsed) = StackFile::new(parts, extracted);
                    let mut by_file: BTreeMap<_, _> =
                        file.paths().map(|path| (path.to_owned(), Vec::new())).collect();
                    for (path, error) in
                        file.errors(&parsed, false).await?.iter().map(|error| file.place(error))
                    {
                        by_file.entry(path.to_owned()).or_default().push(error);
                    }
                    results.extend(by_file);
                }
            }
            Err(error) => {
                results.push((path.clone(), vec![Diagnostic::new(error.root_cause().to_string())]))
            }
        }
    }
    if format.json {
        say_json(&Vec::from_iter(
            results
                .iter()
                .map(|(path, errors)| json!({"file": path.to_string_lossy(), "errors": errors})),
        ))?;
    }
    for (path, errors) in results.iter().filter(|_| !format.json) {
        errors.iter().for_each(|error| show_error(path, error));
        if errors.is_empty() {
            say(format!("{}: valid", path.display()));
        }
    }
    Ok(if results.iter().all(|(_, errors)| errors.is_empty()) {
        Exit::Success
    } else {
        Exit::Failure
    })
}
