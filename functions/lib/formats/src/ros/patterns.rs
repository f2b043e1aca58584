//! A template's regular expressions, which share one limit on their cost.

use std::cell::Cell;

use fancy_regex::{Error, RegexBuilder};

const LONGEST: usize = 1024;
const MOST_WORK: usize = 128 << 20;
/// A pattern's compiled size shows only by compiling it, so these limits are tried in turn.
const SIZES: [usize; 4] = [64 << 10, 1 << 20, 4 << 20, 10 << 20];

#[derive(Default)]
pub struct Patterns {
    work: Cell<usize>,
}

impl Patterns {
    /// Whether the whole of a text matches.
    pub fn matches(&self, pattern: &str, text: &str) -> Result<bool, String> {
        if pattern.len() > LONGEST {
            return Err(format!("a pattern may have at most {LONGEST} characters"));
        }
        // Look-arounds split a pattern into pieces, and the size limit holds for each alone.
        let pieces = pattern.matches('{').count().max(1) + pattern.len() / 32;
        // Each retry may read the whole text again.
        let retries = ((20_usize << 20) / (text.len() + 1)).min(100_000);
        let mut problem = String::new();
        for size in SIZES {
            self.spend(size.saturating_mul(pieces + text.len() / 128))?;
            let built = RegexBuilder::new(&format!("^(?:{pattern})$"))
                .backtrack_limit(retries)
                .delegate_size_limit(size)
                .max_prog_size(16 * LONGEST)
                .build();
            let error = match built.and_then(|regex| regex.is_match(text)) {
                Ok(is_match) => return Ok(is_match),
                Err(error) => error,
            };
            problem = format!("the pattern cannot be used: {error}");
            if !matches!(error, Error::CompileError(_)) {
                break;
            }
        }
        Err(problem)
    }

    fn spend(&self, work: usize) -> Result<(), String> {
        self.work.set(self.work.get().saturating_add(work));
        (self.work.get() <= MOST_WORK).then_some(()).ok_or_else(|| {
            "the template's patterns cost too much to check; use fewer, or smaller counts in braces"
                .into()
        })
    }
}
