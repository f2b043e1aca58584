//! One upload, joined from files on this machine, and its companions.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use stackdrop_engine::reader::{Companion, Companions, LARGEST_FILE, companion_key, oversize};
use stackdrop_formats::local::{Attachments, Extracted, Parsed};
use stackdrop_model::graph::Source;
use stackdrop_model::{Catalog, Diagnostic, StackName};

use crate::arguments::FileOptions;
use crate::folders::stacks_at;
use crate::joining::{Parts, join};
use crate::terminal::warn;

pub static CATALOG: LazyLock<Catalog> = LazyLock::new(stackdrop_backend::catalog);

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

pub fn show_error(path: &Path, error: &Diagnostic) {
    warn(format!("{}:{}{error}", path.display(), if error.at.is_some() { "" } else { " " }));
}

pub struct StackFile {
    /// What is uploaded. It holds no Secret.
    pub bytes: Vec<u8>,
    /// The values that go to Secrets Manager, by their names among the stack's secrets.
    pub secrets: BTreeMap<String, String>,
    pub attachments: Attachments,
    parts: Parts,
    /// Found while joining. The upload cannot be judged until they are put right.
    pub early_errors: Vec<Diagnostic>,
    /// Its key in the bucket, once its stack is known. Companions' keys are relative to it.
    key: Option<String>,
}

impl StackFile {
    /// The upload that `plan`, `apply` or `export` was given, and its stack. Its parsed form comes
    /// apart, since that is large and the planner makes its own.
    pub fn open(options: &FileOptions) -> Result<(StackName, Self, Parsed)> {
        let mut found = stacks_at(&options.path)?;
        if found.len() != 1 {
            bail!("{} holds {} stack files; name one of them", options.path.display(), found.len());
        }
        let absolute = std::fs::canonicalize(&options.path).unwrap_or_default();
        let named = if absolute.is_dir() { absolute.file_name() } else { options.path.file_stem() };
        let stack = options
            .stack
            .clone()
            .unwrap_or_else(|| named.unwrap_or_default().to_string_lossy().as_ref().into());
        if let Err(problem) = stack.check() {
            bail!("{problem}; choose a name with --stack");
        }
        let (mut parts, mut extracted) = join(found.remove(0), options.settings.as_ref())?;
        let has_values = options.region.is_some() || !options.parameter.is_empty();
        if has_values && extracted.errors.is_empty() {
            let text = stackdrop_formats::decode(&extracted.bytes).unwrap_or_default();
            parts.push(("(options)".into(), text.matches('\n').count() as u32 + 1));
            extracted.give_values(options.region.as_deref(), &options.parameter, &CATALOG);
        }
        let (mut file, parsed) = Self::new(parts, extracted);
        let is_json = !has_values
            && file.parts.len() == 1
            && file.parts[0]
                .0
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        file.key = Some(format!("stacks/{stack}.{}", if is_json { "json" } else { "yaml" }));
        Ok((stack, file, parsed))
    }

    pub fn new(parts: Parts, extracted: Extracted) -> (Self, Parsed) {
        let Extracted { bytes, parsed, values: secrets, errors: early_errors } = extracted;
        let attachments = parsed.attachments();
        (Self { bytes, secrets, attachments, parts, early_errors, key: None }, parsed)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|(path, _)| path.as_path())
    }

    pub fn default_key(&self) -> &str {
        self.key.as_deref().unwrap_or_default()
    }

    /// Where a path that is written in the file points.
    pub fn beside(&self, path: &str) -> PathBuf {
        match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.parts[0].0.parent().unwrap_or(Path::new("")).join(path),
        }
    }

    /// The file that an error is in, and the error with that file's line number.
    pub fn place(&self, error: &Diagnostic) -> (&Path, Diagnostic) {
        let mut error = error.clone();
        let line = error.at.map_or(1, |at| at.line);
        let (path, before) =
            self.parts.iter().rfind(|(_, before)| *before < line).unwrap_or(&self.parts[0]);
        error.at.iter_mut().for_each(|at| at.line -= before);
        (path, error)
    }

    pub fn report(&self, errors: &[Diagnostic]) {
        errors
            .iter()
            .map(|error| self.place(error))
            .for_each(|(path, error)| show_error(path, &error));
    }

    /// Every error that needs no cloud.
    pub async fn errors(&self, parsed: &Parsed, is_deployed: bool) -> Result<Vec<Diagnostic>> {
        if !self.early_errors.is_empty() {
            return Ok(self.early_errors.clone());
        }
        let mut errors = parsed.errors(&CATALOG, is_deployed);
        errors.extend(parsed.errors_in_companions(self).await?);
        errors.sort_by_key(|error| error.at);
        Ok(errors)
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
