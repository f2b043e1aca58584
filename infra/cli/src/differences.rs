//! A field's change, as lines of a plan. Nothing is cut, and nothing that a user wrote can start a line.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use stackdrop_model::SecretRef;
use stackdrop_model::diff::Difference;
use stackdrop_model::plan::Action;
use stackdrop_model::value::text;

use crate::terminal::escaped;

/// A longer value gets lines of its own.
const LONGEST_INLINE: usize = 80;
/// Enough to show the whole of a usual policy statement around the part that changes.
const CONTEXT_LINES: usize = 8;

/// The value, with each secret as the place where it is kept.
fn shown(value: &Value) -> Value {
    match (SecretRef::from_value(value), value) {
        (Some(SecretRef::Stored { name, version }), _) => {
            format!("(secret {name}, version {})", version.as_deref().unwrap_or("current")).into()
        }
        (Some(SecretRef::Written { version, at, .. }), _) => {
            format!("(secret at line {} of the file's version {version})", at.line).into()
        }
        (None, Value::Array(items)) => items.iter().map(shown).collect(),
        (None, Value::Object(map)) => {
            map.iter().map(|(key, inner)| (key.clone(), shown(inner))).collect()
        }
        (None, plain) => plain.clone(),
    }
}

/// `None` if it needs lines of its own.
fn inline(value: &Value) -> Option<String> {
    let written = if value.is_null() { "(none)".into() } else { text(value) };
    let is_one_word = value.is_string() && !written.trim_start().starts_with(['{', '[']);
    let fits = !written.contains('\n') && (is_one_word || written.len() <= LONGEST_INLINE);
    fits.then(|| escaped(&written))
}

/// JSON is laid out one part to a line, so that a change to one part shows as that.
fn lines(value: &Value, lays_out_text: bool) -> Vec<String> {
    let document =
        value.as_str().filter(|_| lays_out_text).and_then(|text| text.parse::<Value>().ok());
    match document.as_ref().filter(|it| it.is_object() || it.is_array()).unwrap_or(value) {
        Value::Null => Vec::new(),
        Value::String(text) => text.split('\n').map(escaped).collect(),
        structure => format!("{structure:#}").lines().map(escaped).collect(),
    }
}

fn line_diff(before: &Value, after: &Value) -> Vec<String> {
    // Two texts can differ in their layout alone.
    let lays_out_text = lines(before, true) != lines(after, true);
    let [old, new] = [before, after].map(|side| lines(side, lays_out_text));
    let [old, new] = [&old, &new].map(|side| Vec::from_iter(side.iter().map(String::as_str)));
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let (mut shown, mut next) = (Vec::new(), 0);
    for group in diff.grouped_ops(CONTEXT_LINES) {
        shown.extend(
            group.first().filter(|first| first.old_range().start > next).map(|_| "  …".to_owned()),
        );
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            shown.push(format!("{sign} {}", change.value()));
        }
        next = group.last().map_or(next, |last| last.old_range().end);
    }
    shown.extend((next < old.len()).then(|| "  …".to_owned()));
    shown
}

pub fn difference(action: Action, Difference { field, before, after }: &Difference) -> String {
    let (field, before, after) = (escaped(field), shown(before), shown(after));
    match (action, inline(&before), inline(&after)) {
        (Action::Create, _, Some(after)) => format!("{field}: {after}"),
        (Action::Delete, Some(before), _) => format!("{field}: {before}"),
        _ if before == after => format!("{field}: sent again as it is"),
        (_, Some(before), Some(after)) => format!("{field}: {before} -> {after}"),
        _ => {
            let lines = line_diff(&before, &after).into_iter();
            lines.fold(format!("{field}:"), |text, line| {
                format!("{text}\n      {}", line.trim_end())
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn update(field: &str, before: Value, after: Value) -> String {
        difference(Action::Update, &Difference { field: field.into(), before, after })
    }

    #[test]
    fn a_line_that_occurs_elsewhere_still_shows_where_it_changes() {
        let policy = |second| {
            let statement =
                |effect, action| json!({"Action": action, "Effect": effect, "Resource": "*"});
            let statements =
                [statement("Allow", "a:a"), statement("Deny", "b:b"), statement(second, "c:c")];
            json!(json!({"Statement": statements}).to_string())
        };
        let shown = update("policy", policy("Deny"), policy("Allow"));
        let lines =
            Vec::from_iter(shown.lines().map(|line| line.split_whitespace().collect::<String>()));
        let changed = [r#""Action":"c:c","#, r#"-"Effect":"Deny","#, r#"+"Effect":"Allow","#];
        assert!(lines.windows(3).any(|window| window == changed), "{shown}");
    }

    #[test]
    fn a_script_is_shown_whole_and_a_key_cannot_start_a_line() {
        let script = update("userData", Value::Null, json!("one\ntwo"));
        assert_eq!(script, "userData:\n      + one\n      + two");
        let forged = update("tags.a\n- delete b", Value::Null, json!("\u{1b}[2J"));
        assert_eq!(forged, r"tags.a\n- delete b: (none) -> \u{1b}[2J");
    }
}
