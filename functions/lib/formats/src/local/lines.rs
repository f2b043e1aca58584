//! Takes documents out of a file, so that every other line keeps its number.

use granit_parser::{Event, Parser};
use stackdrop_model::Position;

use crate::yaml::position;

/// The text, with each document that has one of these positions left blank. The markers around a
/// document stay, so that its neighbours do not run together.
pub fn without_documents(text: &str, places: impl IntoIterator<Item = Position>) -> String {
    let places = std::collections::BTreeSet::from_iter(places);
    let (mut kept, mut copied) = (String::new(), 0);
    let mut opening = None;
    // The text has been parsed before, so there is no error.
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        match event {
            Event::DocumentStart { explicit, .. } => {
                opening = Some(if explicit { span.end } else { span.start });
            }
            Event::DocumentEnd { .. } => {
                let Some(start) = opening.take() else { continue };
                let is_chosen =
                    places.range(position(&start)..position(&span.start)).next().is_some();
                if let Some((start, end)) =
                    start.byte_offset().zip(span.start.byte_offset()).filter(|_| is_chosen)
                {
                    kept += &text[copied..start];
                    kept.extend(text[start..end].chars().filter(|c| matches!(c, '\n' | '\r')));
                    copied = end;
                }
            }
            _ => {}
        }
    }
    kept + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text without the document that holds `secret`.
    fn without_secret(text: &str) -> String {
        let report = crate::field::Report::default();
        let documents = crate::yaml::parse(text.as_bytes(), &report).unwrap();
        let secrets = documents.iter().filter(|document| document.get("secret").is_some());
        without_documents(text, secrets.map(|document| document.at))
    }

    #[test]
    fn only_the_chosen_document_goes_however_it_is_set_apart() {
        for (text, expected) in [
            ("a: 1\n...\nsecret: x\n", "a: 1\n...\n\n"),
            ("a: é\n---\nsecret: x\n...\nb: 2\n", "a: é\n---\n\n...\nb: 2\n"),
            ("secret: x\r\nmore: y # z\r\n---\r\nb: 2", "\r\n\r\n---\r\nb: 2"),
            ("a: 1\r---\rsecret: |\r  x\r--- \rb: 2", "a: 1\r---\r\r\r--- \rb: 2"),
            ("--- {secret: x}\n--- {b: 2}", "---\n--- {b: 2}"),
            ("{a: 1}\n...\n{secret: x}", "{a: 1}\n...\n"),
        ] {
            assert_eq!(without_secret(text), expected, "{text:?}");
        }
    }
}
