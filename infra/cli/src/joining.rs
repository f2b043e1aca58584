//! Joins the files of one stack into one upload.

use std::path::PathBuf;

use anyhow::{Result, bail};
use stackdrop_engine::reader::oversize;
use stackdrop_formats::decode;
use stackdrop_formats::local::{Extracted, Parsed};

use crate::folders::Source;
use crate::local_files::{CATALOG, read};

/// Each file that was joined, and how many lines come before it.
pub type Parts = Vec<(PathBuf, u32)>;

pub fn join(mut sources: Vec<Source>, settings: Option<&PathBuf>) -> Result<(Parts, Extracted)> {
    if let Some(path) = settings {
        let same = std::fs::canonicalize(path).ok();
        sources.retain(|(other, _)| std::fs::canonicalize(other).ok() != same);
        sources.push((path.clone(), read(path)?));
    }
    // A lone file goes up byte for byte.
    if sources.len() == 1 {
        let (path, bytes) = sources.remove(0);
        return Ok((vec![(path, 0)], Extracted::without_secrets(bytes, &CATALOG)));
    }
    let (mut text, mut parts, mut lines, mut is_text) = (String::new(), Parts::new(), 0, true);
    for (path, bytes) in &sources {
        parts.push((path.clone(), lines));
        let part = decode(bytes).unwrap_or_else(|_| {
            is_text = false;
            String::from_utf8_lossy(bytes)
        });
        let part = format!("{part}{}---\n", if part.ends_with('\n') { "" } else { "\n" });
        lines += part.matches('\n').count() as u32;
        text += &part;
    }
    if let Some(problem) = oversize(text.len() as u64) {
        bail!("with its {} files joined, {problem}", sources.len());
    }
    let mut joined = Extracted::without_secrets(text.into_bytes(), &CATALOG);
    // A quote left open in one file would otherwise be blamed on the next.
    if !is_text || !joined.parsed.syntax_errors().is_empty() {
        let own_errors = sources.iter().zip(&parts).flat_map(|((_, bytes), (_, before))| {
            let mut errors = Parsed::new(bytes).syntax_errors().to_vec();
            errors.iter_mut().flat_map(|error| &mut error.at).for_each(|at| at.line += before);
            errors
        });
        let own_errors = Vec::from_iter(own_errors);
        if !own_errors.is_empty() {
            joined.errors = own_errors;
        }
    }
    Ok((parts, joined))
}
