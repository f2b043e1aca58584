//! Spelling hints. Each is a search through all of a template's names, so only the first few get one.

use std::cell::RefCell;
use std::collections::BTreeMap;

use stackdrop_model::diagnostic::suggestion;

const MOST_HINTS: usize = 20;
const MOST_CANDIDATES: usize = 5000;
/// Comparing two names takes the product of their lengths.
const LONGEST_NAME: usize = 128;

/// A name keeps its hint, so that one error met many times is reported once.
#[derive(Default)]
pub struct Hints(RefCell<BTreeMap<String, String>>);

impl Hints {
    /// The problem, and the nearest of `known` to the name that it is about.
    pub fn after<'a>(
        &self,
        problem: String,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> String {
        let (mut given, key) = (self.0.borrow_mut(), format!("{problem} {name}"));
        if given.len() < MOST_HINTS && name.len() <= LONGEST_NAME {
            let known = known.into_iter().take(MOST_CANDIDATES);
            let known = known.filter(|known| known.len() <= LONGEST_NAME);
            given.entry(key.clone()).or_insert_with(|| suggestion(name, known));
        }
        problem + given.get(&key).map_or("", String::as_str)
    }

    pub fn no_such<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> String {
        self.after(format!("there is no {what} {name}"), name, known)
    }
}
