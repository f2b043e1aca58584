//! One upload, joined from files on this machine, and its companions.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use stackdrop_engine::reader::{Companion, Companions, LARGEST_FILE, companion_key, oversize};
use stackdrop_formats::local::{Extracted, give_values, stands_alone, take_secrets, validate};
use stackdrop_model::graph::Source;
use stackdrop_model::{Catalog, Diagnostic, StackName};

use crate::arguments::FileOptions;
use crate::folders::{self, stacks_at};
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
    /// Each file that was joined, and how many lines come before it.
    parts: Vec<(PathBuf, u32)>,
    /// Found while joining. The upload cannot be judged until they are put right.
    early_errors: Vec<Diagnostic>,
    /// Its key in the bucket, once its stack is known. Companions' keys are relative to it.
    key: Option<String>,
}

impl StackFile {
    /// The upload that `plan`, `apply` or `export` was given, and its stack.
    pub fn open(options: &FileOptions) -> Result<(StackName, Self)> {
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
        let mut file = Self::join(found.remove(0), options.settings.as_ref())?;
        let has_values = options.region.is_some() || !options.parameter.is_empty();
        if has_values && file.is_whole() {
            file.give_values(options);
        }
        let is_json = !has_values
            && file.parts.len() == 1
            && file.parts[0]
                .0
                .extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        file.key = Some(format!("stacks/{stack}.{}", if is_json { "json" } else { "yaml" }));
        Ok((stack, file))
    }

    pub fn join(mut sources: Vec<folders::Source>, settings: Option<&PathBuf>) -> Result<Self> {
        if let Some(path) = settings {
            sources.retain(|(other, _)| {
                std::fs::canonicalize(other).ok() != std::fs::canonicalize(path).ok()
            });
            sources.push((path.clone(), read(path)?));
        }
        let (mut text, mut parts, mut early_errors, mut lines) =
            (String::new(), Vec::new(), Vec::new(), 0);
        for (path, bytes) in &sources {
            parts.push((path.clone(), lines));
            // A quote left open in one file would otherwise be blamed on the next.
            let errors = if sources.len() > 1 { stands_alone(bytes).err() } else { None };
            early_errors.extend(errors.into_iter().flatten().map(|mut error| {
                error.at.iter_mut().for_each(|at| at.line += lines);
                error
            }));
            let part =
                stackdrop_formats::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
            let part = format!("{part}{}---\n", if part.ends_with('\n') { "" } else { "\n" });
            lines += part.matches('\n').count() as u32;
            text += &part;
        }
        // A lone file goes up byte for byte.
        let bytes = if sources.len() == 1 { sources.remove(0).1 } else { text.into_bytes() };
        let Extracted { bytes, values, errors } = take_secrets(bytes, &CATALOG);
        early_errors.extend(errors);
        Ok(Self { bytes, secrets: values, parts, early_errors, key: None })
    }

    fn give_values(&mut self, options: &FileOptions) {
        let lines =
            stackdrop_formats::decode(&self.bytes).map_or(0, |text| text.matches('\n').count());
        self.parts.push(("(options)".into(), lines as u32 + 1));
        let bytes = std::mem::take(&mut self.bytes);
        let Extracted { bytes, values, errors } =
            give_values(bytes, options.region.as_deref(), &options.parameter, &CATALOG);
        (self.bytes, self.early_errors) = (bytes, errors);
        self.secrets.extend(values);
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

    pub async fn errors(&self, is_deployed: bool) -> Result<Vec<Diagnostic>> {
        match self.early_errors.is_empty() {
            true => Ok(validate(&self.bytes, self, &CATALOG, is_deployed).await?),
            false => Ok(self.early_errors.clone()),
        }
    }

    /// Reports any errors that need no cloud, and returns whether there were none.
    pub async fn is_valid(&self, is_deployed: bool) -> Result<bool> {
        let errors = self.errors(is_deployed).await?;
        self.report(&errors);
        Ok(errors.is_empty())
    }

    pub fn is_whole(&self) -> bool {
        self.early_errors.is_empty()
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
