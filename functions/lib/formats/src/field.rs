//! Typed reading of a tree. A bad field is reported and read as absent, so reading goes on.

use std::fmt::Display;
use std::ops::{Deref, RangeInclusive};
use std::sync::{Mutex, MutexGuard, PoisonError};

use stackdrop_model::diagnostic::{nearest, shorten};
use stackdrop_model::{Diagnostic, Position};

use crate::yaml::{Content, Node};

/// Collects the errors of one file.
#[derive(Default)]
pub struct Report {
    errors: Mutex<Vec<Diagnostic>>,
    /// The path of each field that is asked for, if those are being noted.
    fields: Option<Mutex<Vec<String>>>,
}

impl Report {
    pub fn noting_fields() -> Self {
        Self { fields: Some(Mutex::default()), ..Self::default() }
    }

    pub fn into_fields(self) -> Vec<String> {
        self.fields.and_then(|fields| fields.into_inner().ok()).unwrap_or_default()
    }

    fn errors(&self) -> MutexGuard<'_, Vec<Diagnostic>> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, error: Diagnostic) {
        self.errors().push(error);
    }

    pub fn error(&self, at: Position, message: impl Into<String>) {
        self.add(Diagnostic::at(at, message));
    }

    pub fn is_clean(&self) -> bool {
        self.errors().is_empty()
    }

    /// In the order of the file.
    pub fn into_errors(self) -> Vec<Diagnostic> {
        let mut errors = std::mem::take(&mut *self.errors());
        errors.sort_by(|a, b| (a.at, &a.message).cmp(&(b.at, &b.message)));
        errors.dedup();
        errors
    }
}

/// A value, with where it was written, for errors that come later.
#[derive(Clone, Debug, Default)]
pub struct Located<T = String> {
    pub value: T,
    pub at: Position,
    pub path: String,
}

impl<T> Located<T> {
    pub fn refuse(&self, report: &Report, problem: impl Display) {
        report.error(self.at, format!("{}: {problem}", self.path));
    }

    pub fn with<U>(&self, value: U) -> Located<U> {
        Located { value, at: self.at, path: self.path.clone() }
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A place in a document, which may hold nothing.
#[derive(Clone)]
pub struct Field<'a> {
    node: Option<&'a Node>,
    /// Its absence is not worth a report, since what should hold it is missing or wrong.
    excused: bool,
    /// Its key's position, or when it is absent, its parent's.
    pub at: Position,
    pub path: String,
    pub report: &'a Report,
    /// Keys that are of no concern here.
    skipped: &'static [&'static str],
}

impl<'a> Field<'a> {
    pub fn root(node: &'a Node, report: &'a Report) -> Self {
        Self {
            node: Some(node),
            excused: false,
            at: node.at,
            path: String::new(),
            report,
            skipped: &[],
        }
    }

    pub fn absent(report: &'a Report) -> Self {
        Self {
            node: None,
            excused: true,
            at: Position::default(),
            path: String::new(),
            report,
            skipped: &[],
        }
    }

    /// The same place, as a document of its own.
    pub fn rooted(&self) -> Self {
        Self { path: String::new(), ..self.clone() }
    }

    pub fn without(self, skipped: &'static [&'static str]) -> Self {
        Self { skipped, ..self }
    }

    pub fn node(&self) -> Option<&'a Node> {
        self.node
    }

    /// One field of a map. Nothing is reported, whatever this is.
    pub fn get(&self, name: &str) -> Self {
        let entry = self.node.and_then(|node| node.get(name));
        self.child(name, entry.map(|entry| &entry.value), entry.map_or(self.at, |entry| entry.at))
    }

    /// One item of a list. Nothing is reported, whatever this is.
    pub fn item(&self, index: usize) -> Self {
        let node = match self.node.map(|node| &node.content) {
            Some(Content::List(items)) => items.get(index),
            _ => None,
        };
        Self {
            node,
            at: node.map_or(self.at, |node| node.at),
            path: format!("{}[{index}]", self.path),
            ..self.clone()
        }
    }

    /// The text of a scalar. Nothing is reported, whatever this is.
    pub fn peek(&self) -> Option<&'a str> {
        match &self.node?.content {
            Content::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// It is there, and not null.
    pub fn is_set(&self) -> bool {
        self.node.is_some_and(|node| !matches!(node.content, Content::Null))
    }

    pub fn is_present(&self) -> bool {
        self.node.is_some()
    }

    pub fn is_excused(&self) -> bool {
        self.excused
    }

    pub fn refuse(&self, problem: impl Display) {
        self.report.error(
            self.at,
            format!("{}: {problem}", if self.path.is_empty() { "document" } else { &self.path }),
        );
    }

    pub fn required(self) -> Self {
        if self.node.is_none() && !self.excused {
            self.refuse("this field is required");
        }
        self
    }

    fn content(&self) -> Option<&'a Content> {
        let node = self.node?;
        if let Some(tag) = &node.tag {
            self.refuse(format!("the YAML tag {tag} has no meaning here"));
            return None;
        }
        Some(&node.content)
    }

    fn child(&self, name: &str, node: Option<&'a Node>, at: Position) -> Self {
        let path =
            if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) };
        let excused =
            !self.node.is_some_and(|node| matches!(node.content, Content::Map(_) | Content::Null));
        Self { node, excused, at, path, report: self.report, skipped: &[] }
    }

    /// The entries of a map with keys of the user's choosing. A section left empty has none.
    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        match self.content() {
            Some(Content::Map(entries)) => entries
                .iter()
                .filter(|entry| !self.skipped.contains(&&*entry.key))
                .map(|entry| (&*entry.key, self.child(&entry.key, Some(&entry.value), entry.at)))
                .collect(),
            None | Some(Content::Null) => Vec::new(),
            Some(_) => {
                self.refuse("expected a map of fields");
                Vec::new()
            }
        }
    }

    /// The named fields of a map. Any other is an error, so no field goes unread.
    pub fn fields<const N: usize>(&self, names: [&str; N]) -> [Self; N] {
        let mut fields = names.map(|name| self.child(name, None, self.at));
        if let Some(Ok(mut noted)) = self.report.fields.as_ref().map(Mutex::lock) {
            noted.extend(fields.iter().map(|field| field.path.clone()));
        }
        let mut meant = Vec::new();
        for (key, field) in self.entries() {
            if let Some(index) = names.iter().position(|name| *name == key) {
                fields[index] = field;
            } else if let Some(near) = nearest(key, names) {
                field.refuse(format!("unknown field; did you mean `{near}`?"));
                meant.push(near);
            } else {
                field.refuse(format!("unknown field; the fields here are {}", names.join(", ")));
            }
        }
        for (name, field) in names.iter().zip(&mut fields) {
            field.excused |= meant.contains(name);
        }
        fields
    }

    /// The items of a list. A lone value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let Some(Content::List(items)) = self.node.map(|node| &node.content) else {
            return self.node.map(|_| self.clone()).into_iter().collect();
        };
        let item = |(index, node): (usize, &'a Node)| Self {
            node: Some(node),
            at: node.at,
            path: format!("{}[{index}]", self.path),
            ..self.clone()
        };
        self.content().map(|_| items.iter().enumerate().map(item).collect()).unwrap_or_default()
    }

    /// The items of a list that may not be empty.
    pub fn some_items(&self) -> Vec<Self> {
        let items = self.items();
        if items.is_empty() && self.is_present() {
            self.refuse("the list is empty");
        }
        items
    }

    /// The item of a list of one, and anything else as it is.
    pub fn unbracketed(&self) -> Self {
        match self.node.map(|node| &node.content) {
            Some(Content::List(items)) if items.len() == 1 => {
                Self { node: Some(&items[0]), ..self.clone() }
            }
            _ => self.clone(),
        }
    }

    /// A scalar exactly as written.
    pub fn verbatim(&self) -> Option<Located> {
        match self.content()? {
            Content::Scalar(text) => {
                return Some(Located {
                    value: text.to_string(),
                    at: self.node?.at,
                    path: self.path.clone(),
                });
            }
            Content::List(items) if items.len() == 1 => self.refuse("expected one value; if the brackets mark a placeholder, replace it with the real value"),
            Content::Null => self.refuse(
                "it has no value, as a placeholder left unfilled does; fill it in or remove it",
            ),
            Content::List(_) => self.refuse("expected one value, not a list"),
            Content::Map(_) => self.refuse("expected one value, not a map"),
        }
        None
    }

    /// A scalar as written, where null stands for no text.
    pub fn text_or_empty(&self) -> Option<String> {
        if self.is_set() { self.verbatim().map(|text| text.value) } else { Some(String::new()) }
    }

    /// Kubernetes keeps every number as a float, so `20.0` is one too.
    pub fn whole_number(&self) -> Option<i64> {
        let parse = |text: &str| {
            text.strip_suffix(".0")
                .unwrap_or(text)
                .parse()
                .map_err(|_| "expected a whole number".to_owned())
        };
        self.parsed(parse).map(|number| number.value)
    }

    /// A scalar that `parse` accepts. Its error says what was expected.
    pub fn parsed<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<Located<T>> {
        self.verbatim().and_then(|text| parse_text(&text, self.report, parse))
    }

    /// Text that is neither empty nor a placeholder.
    pub fn text(&self) -> Option<Located> {
        self.matching("some text", |text| !text.is_empty() && !is_placeholder(text))
    }

    pub fn matching(&self, expected: &str, test: impl FnOnce(&str) -> bool) -> Option<Located> {
        self.parsed(|text| {
            (test(text) && !has_variable(text))
                .then(|| text.to_owned())
                .ok_or_else(|| format!("expected {expected}"))
        })
    }

    pub fn integer(&self, range: RangeInclusive<u32>) -> Option<Located<u32>> {
        let expected =
            || format!("expected a whole number from {} to {}", range.start(), range.end());
        self.parsed(|text| {
            text.parse().ok().filter(|number| range.contains(number)).ok_or_else(expected)
        })
    }

    pub fn boolean(&self) -> Option<bool> {
        let words = [
            ("true", true),
            ("false", false),
            ("yes", true),
            ("no", false),
            ("on", true),
            ("off", false),
        ];
        self.one_of(&words).map(|chosen| chosen.value)
    }

    /// One of some words, in any case.
    pub fn one_of<T: Copy>(&self, words: &[(&str, T)]) -> Option<Located<T>> {
        self.parsed(|text| {
            let chosen = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
            let names: Vec<_> = words.iter().map(|(word, _)| *word).collect();
            chosen
                .map(|(_, value)| *value)
                .ok_or_else(|| format!("expected one of {}", names.join(", ")))
        })
    }
}

pub fn parse_text<T>(
    text: &Located,
    report: &Report,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Option<Located<T>> {
    let shown = shorten(text, 80);
    let refuse = |problem| match is_placeholder(text) {
        true => text
            .refuse(report, format!("`{shown}` is a placeholder; replace it with the real value")),
        false => text.refuse(report, format!("{problem}, found `{shown}`")),
    };
    parse(text.trim()).map(|value| text.with(value)).map_err(refuse).ok()
}

/// The name in `{{resolve:secretsmanager:NAME}}`.
pub fn secret_name(text: &str) -> Option<&str> {
    text.strip_prefix("{{resolve:secretsmanager:")?.strip_suffix("}}")
}

/// `$X`, `${X}` or `<x>`, anywhere in the text.
fn has_variable(text: &str) -> bool {
    let starts_name =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_{(".contains(c));
    text.split('$').skip(1).any(starts_name)
        || text.split_once('<').is_some_and(|(_, rest)| rest.contains('>'))
}

fn is_placeholder(text: &str) -> bool {
    let shouts = text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        && (text.contains('_') || !text.contains(|c: char| c.is_ascii_digit()));
    shouts || has_variable(text) || (text.starts_with('[') && text.ends_with(']'))
}
