//! Stack files and their companions on this machine, and `validate`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use serde_json::json;
use stackdrop_engine::reader::{Companion, Companions, LARGEST_FILE, companion_key, oversize};
use stackdrop_model::graph::Source;
use stackdrop_model::{Diagnostic, StackName};

use crate::Exit;
use crate::arguments::{FileOptions, Format};
use crate::terminal::{say, say_json, warn};

/// A file, or standard input for `-`. Nothing past the size limit is read.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let source: Box<dyn Read> = if path == "-" {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut bytes = Vec::new();
        source.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
        oversize(bytes.len() as u64).map_or(Ok(bytes), |problem| bail!(problem))
    };
    read().with_context(|| format!("reading {}", path.display()))
}

pub struct StackFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Its key in the bucket, once its stack is known. Companions' keys are relative to it.
    key: Option<String>,
    /// The Settings file that was added, and how many lines come before it.
    settings: Option<(PathBuf, u32)>,
}

impl StackFile {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { bytes: read(&path)?, path, key: None, settings: None })
    }

    /// The file that `plan` or `apply` was given, and its stack.
    pub fn open(options: &FileOptions) -> Result<(StackName, Self)> {
        let mut found = stack_files(&options.path)?;
        if found.len() != 1 {
            bail!("{} holds {} stack files; name one of them", options.path.display(), found.len());
        }
        let mut file = found.remove(0);
        let absolute = std::path::absolute(&options.path)?;
        let named = if absolute.is_dir() { absolute.file_name() } else { absolute.file_stem() };
        let stack = options
            .stack
            .clone()
            .unwrap_or_else(|| named.unwrap_or_default().to_string_lossy().as_ref().into());
        if let Err(problem) = stack.check() {
            bail!("{problem}; choose a name with --stack");
        }
        let is_json =
            file.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        file.key = Some(format!("stacks/{stack}.{}", if is_json { "json" } else { "yaml" }));
        if let Some(path) = &options.settings {
            file.add_settings(path)?;
        }
        Ok((stack, file))
    }

    fn add_settings(&mut self, path: &Path) -> Result<()> {
        let text = |bytes: &[u8], path: &Path| match stackdrop_formats::decode(bytes) {
            Ok(text) => Ok(text.into_owned()),
            Err(error) => bail!("{}:{error}", path.display()),
        };
        let mut joined = text(&self.bytes, &self.path)?;
        joined.push_str(if joined.ends_with('\n') { "---\n" } else { "\n---\n" });
        self.settings = Some((path.to_owned(), joined.lines().count() as u32));
        self.bytes = (joined + &text(&read(path)?, path)?).into_bytes();
        Ok(())
    }

    pub fn default_key(&self) -> &str {
        self.key.as_deref().unwrap_or_default()
    }

    /// Where a path that is written in the file points.
    pub fn beside(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.path.parent().unwrap_or(Path::new("")).join(path),
        }
    }

    /// The file that an error is in, and the error with that file's line number.
    fn place(&self, error: &Diagnostic) -> (&Path, Diagnostic) {
        let mut error = error.clone();
        if let Some(((path, before), at)) = self.settings.as_ref().zip(error.at.as_mut())
            && at.line > *before
        {
            at.line -= before;
            return (path, error);
        }
        (&self.path, error)
    }

    pub fn report(&self, errors: &[Diagnostic]) {
        for (path, error) in errors.iter().map(|error| self.place(error)) {
            warn(format!(
                "{}:{}{error}",
                path.display(),
                if error.at.is_some() { "" } else { " " }
            ));
        }
    }

    pub async fn errors(&self) -> Result<Vec<Diagnostic>> {
        Ok(stackdrop_formats::validate(&self.bytes, self).await?)
    }
}

#[async_trait]
impl Companions for StackFile {
    async fn fetch(&self, path: &str) -> stackdrop_engine::Result<Result<Companion, String>> {
        let key =
            self.key.as_ref().map_or_else(|| Ok(path.to_owned()), |key| companion_key(key, path));
        let companion = |key| {
            Ok(Companion {
                bytes: read(&self.beside(path)).map_err(|error| format!("{error:#}"))?,
                source: Source { key, version: String::new() },
            })
        };
        Ok(key.and_then(companion))
    }
}

/// The file at `path`, or the stack files in that folder.
fn stack_files(path: &Path) -> Result<Vec<StackFile>> {
    if !path.is_dir() {
        return Ok(vec![StackFile::read(path.to_owned())?]);
    }
    let mut paths =
        std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.is_file()
            && StackName::from_source_key(&format!("stacks/{}", path.display())).is_some()
    });
    paths.sort();
    let mut files = paths.into_iter().map(StackFile::read).collect::<Result<Vec<_>>>()?;
    files.retain(|file| !stackdrop_formats::is_companion(&file.bytes));
    if files.is_empty() {
        bail!("{} holds no stack file", path.display());
    }
    Ok(files)
}

pub async fn validate(paths: &[PathBuf], format: Format) -> Result<Exit> {
    let mut results = Vec::new();
    for path in paths {
        match stack_files(path) {
            Ok(files) => {
                for file in files {
                    results.push((file.errors().await?, file));
                }
            }
            Err(error) => {
                let unread =
                    StackFile { path: path.clone(), bytes: Vec::new(), key: None, settings: None };
                results.push((vec![Diagnostic::new(error.root_cause().to_string())], unread));
            }
        }
    }
    if format.json {
        say_json(
            &results
                .iter()
                .map(
                    |(errors, file)| json!({"file": file.path.to_string_lossy(), "errors": errors}),
                )
                .collect::<Vec<_>>(),
        )?;
    } else {
        for (errors, file) in &results {
            file.report(errors);
            if errors.is_empty() {
                say(format!("{}: valid", file.path.display()));
            }
        }
    }
    Ok(if results.iter().all(|(errors, _)| errors.is_empty()) {
        Exit::Success
    } else {
        Exit::Failure
    })
}
