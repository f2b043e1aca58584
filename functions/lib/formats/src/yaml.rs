//! YAML and JSON as a tree that keeps each scalar's position and its text as written.
//!
//! Scalars get their types from the fields that read them, so `012345670123`, `1.10` and `no` stay
//! as they are wherever text is wanted.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};
use serde_json::Value;
use stackdrop_engine::reader::oversize;
use stackdrop_model::{Diagnostic, Position};

use crate::field::Report;

const DEEPEST: usize = 64;
/// A value counts as one, and one more for each 32 bytes of its text.
const MOST_VALUES: usize = 1_000_000;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    /// A local tag, such as `!Ref`.
    pub tag: Option<Arc<str>>,
    /// It is a scalar that can only be text.
    pub is_quoted: bool,
    pub content: Content,
}

/// Clones are cheap, so an alias costs no memory.
#[derive(Clone, Debug)]
pub enum Content {
    Null,
    Scalar(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Arc<str>,
    pub at: Position,
    pub value: Node,
}

impl Node {
    /// Where a scalar with this text is, at any depth. If it is inside JSON text, also its pointer there.
    pub fn place_of(&self, text: &str) -> Option<(Position, Option<String>)> {
        match &self.content {
            Content::Scalar(own) if **own == *text => Some((self.at, None)),
            Content::Scalar(own) => {
                Some((self.at, Some(pointer_to(text, &serde_json::from_str(own).ok()?)?)))
            }
            Content::List(items) => items.iter().find_map(|item| item.place_of(text)),
            Content::Map(entries) => entries.iter().find_map(|entry| entry.value.place_of(text)),
            Content::Null => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Entry> {
        match &self.content {
            Content::Map(entries) => entries.iter().find(|entry| &*entry.key == key),
            _ => None,
        }
    }
}

fn pointer_to(text: &str, json: &Value) -> Option<String> {
    let through = |(key, inner): (String, &Value)| {
        Some(format!("/{}{}", key.replace('~', "~0").replace('/', "~1"), pointer_to(text, inner)?))
    };
    match json {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item))
            .find_map(through),
        Value::Object(map) => map.iter().map(|(key, inner)| (key.clone(), inner)).find_map(through),
        scalar => (scalar == text).then(String::new),
    }
}

/// UTF-8, or the encoding that a byte-order mark names.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Diagnostic> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if !malformed {
        return Ok(text);
    }
    let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    let (line, start) = before.split('\n').enumerate().last().unwrap_or_default();
    let at = Position { line: line as u32 + 1, column: start.chars().count() as u32 + 1 };
    Err(Diagnostic::at(at, "this is not UTF-8 text; save the file as UTF-8"))
}

/// The file's documents, less the empty ones. `None` after an error that nothing can follow.
pub fn parse(bytes: &[u8], report: &Report) -> Option<Vec<Node>> {
    let documents = match oversize(bytes.len() as u64) {
        Some(problem) => Err(Diagnostic::new(problem)),
        None => decode(bytes).and_then(|text| Builder::new(report).build(&text)),
    };
    documents.map_err(|error| report.add(error)).ok()
}

pub fn position(marker: &Marker) -> Position {
    Position { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

fn local_tag(tag: Option<&Tag>) -> Option<Arc<str>> {
    tag.filter(|tag| !tag.is_yaml_core_schema()).map(|tag| tag.original().into())
}

/// A list or map whose end has not come.
struct Open {
    at: Position,
    tag: Option<Arc<str>>,
    anchor: usize,
    children: Vec<Node>,
    values_before: usize,
    height: usize,
}

struct Anchored {
    node: Node,
    values: usize,
    height: usize,
}

struct Builder<'a> {
    report: &'a Report,
    open: Vec<Open>,
    anchors: BTreeMap<usize, Anchored>,
    values: usize,
    documents: Vec<Node>,
}

impl<'a> Builder<'a> {
    fn new(report: &'a Report) -> Self {
        Self {
            report,
            open: Vec::new(),
            anchors: BTreeMap::new(),
            values: 0,
            documents: Vec::new(),
        }
    }

    fn build(mut self, text: &str) -> Result<Vec<Node>, Diagnostic> {
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| {
                let message = match error.info() {
                    info if info.contains("recursion limit") => {
                        format!("nesting is deeper than the limit of {DEEPEST}")
                    }
                    // It looks like a space, and comes with text pasted from a web page.
                    info => match text.lines().position(|line| line.contains('\u{a0}')) {
                        Some(index) => format!("this is not valid YAML: {info}. Line {} has a no-break space; make it an ordinary one", index + 1),
                        None => format!("this is not valid YAML: {info}"),
                    },
                };
                Diagnostic::at(position(error.marker()), message)
            })?;
            self.take(event, position(&span.start))?;
        }
        self.documents.retain(|document| !matches!(document.content, Content::Null));
        Ok(self.documents)
    }

    fn take(&mut self, event: Event, at: Position) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.as_ref().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let is_quoted = is_text || !matches!(style, ScalarStyle::Plain { .. });
                let is_null = !is_quoted && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                let values = 1 + value.len() / 32;
                self.count(values, 0, at)?;
                let content = if is_null { Content::Null } else { Content::Scalar(value.into()) };
                self.close(
                    Anchored {
                        node: Node { at, tag: local_tag(tag.as_deref()), is_quoted, content },
                        values,
                        height: 0,
                    },
                    anchor_id,
                );
            }
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.get(&anchor_id).ok_or_else(|| {
                    Diagnostic::at(at, "this alias refers to the value that holds it")
                })?;
                let copy = Anchored { node: target.node.clone(), ..*target };
                self.count(copy.values, copy.height, at)?;
                self.close(copy, 0);
            }
            Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => {
                let values_before = self.values;
                self.count(1, 1, at)?;
                self.open.push(Open {
                    at,
                    tag: local_tag(tag.as_deref()),
                    anchor: anchor_id,
                    children: Vec::new(),
                    values_before,
                    height: 1,
                });
            }
            Event::SequenceEnd { .. } => self.end(|_, children| Content::List(children.into())),
            Event::MappingEnd { .. } => {
                self.end(|report, children| Content::Map(entries(children, report).into()))
            }
            _ => {}
        }
        Ok(())
    }

    fn count(&mut self, values: usize, height: usize, at: Position) -> Result<(), Diagnostic> {
        self.values += values;
        if self.values > MOST_VALUES {
            return Err(Diagnostic::at(
                at,
                format!(
                    "with its aliases expanded, the file passes the limit of {MOST_VALUES} values"
                ),
            ));
        }
        if self.open.len() + height > DEEPEST {
            return Err(Diagnostic::at(
                at,
                format!("nesting is deeper than the limit of {DEEPEST}"),
            ));
        }
        Ok(())
    }

    fn end(&mut self, content: impl FnOnce(&Report, Vec<Node>) -> Content) {
        let Some(Open { at, tag, anchor, children, values_before, height }) = self.open.pop()
        else {
            return;
        };
        let node = Node { at, tag, is_quoted: false, content: content(self.report, children) };
        self.close(Anchored { node, values: self.values - values_before, height }, anchor);
    }

    fn close(&mut self, done: Anchored, anchor: usize) {
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(done.height + 1);
                parent.children.push(done.node.clone());
            }
            None => self.documents.push(done.node.clone()),
        }
        if anchor != 0 {
            self.anchors.insert(anchor, done);
        }
    }
}

/// Pairs keys with values, and applies merge keys.
fn entries(children: Vec<Node>, report: &Report) -> Vec<Entry> {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let Content::Scalar(name) = key.content else {
            report
                .error(key.at, "a key must be text; if this is a `{{…}}` value, put it in quotes");
            continue;
        };
        if &*name == "<<" {
            let sources = if let Content::List(sources) = &value.content {
                sources.to_vec()
            } else {
                vec![value]
            };
            for source in sources {
                match source.content {
                    Content::Map(entries) => merged.extend(entries.iter().cloned()),
                    _ => report.error(key.at, "`<<` takes a map or a list of maps"),
                }
            }
        } else if seen.insert(name.clone()) {
            entries.push(Entry { key: name, at: key.at, value });
        } else {
            report.error(key.at, format!("duplicate key `{name}`"));
        }
    }
    entries.extend(merged.into_iter().filter(|entry| seen.insert(entry.key.clone())));
    entries
}

/// The text at a place that `place_of` gave.
pub fn text_at(bytes: &[u8], at: Position, pointer: Option<&str>) -> Option<String> {
    fn search(node: &Node, at: Position) -> Option<String> {
        match &node.content {
            Content::Scalar(text) if node.at == at => Some(text.to_string()),
            Content::List(items) => items.iter().find_map(|item| search(item, at)),
            Content::Map(entries) => entries.iter().find_map(|entry| search(&entry.value, at)),
            Content::Scalar(_) | Content::Null => None,
        }
    }
    let text =
        parse(bytes, &Report::default())?.iter().find_map(|document| search(document, at))?;
    let Some(pointer) = pointer else { return Some(text) };
    serde_json::from_str::<Value>(&text).ok()?.pointer(pointer)?.as_str().map(str::to_owned)
}
