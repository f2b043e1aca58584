//! Takes documents out of a file, so that every other line keeps its number.

use stackdrop_model::Position;

/// The text, with each document that has one of these positions left blank.
pub fn without_documents(text: &str, places: impl IntoIterator<Item = Position>) -> String {
    // A line that starts with `---` ends a document wherever it stands.
    let is_break = |line: &&str| {
        line.strip_prefix("---")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
    };
    let mut lines: Vec<_> = text.split('\n').collect();
    for at in places {
        // The parser takes a lone carriage return as a line's end too.
        let first = (at.line as usize - 1).min(lines.len() - 1);
        let start = lines[..=first].iter().rposition(is_break).unwrap_or(0);
        let end = lines[first + 1..]
            .iter()
            .position(is_break)
            .map_or(lines.len(), |offset| first + 1 + offset);
        lines[start..end].fill("");
    }
    lines.join("\n")
}
