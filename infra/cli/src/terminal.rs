//! All output goes through here, so that users' text cannot steer a terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdin, stdout};

use anyhow::Result;
use serde::Serialize;

/// Text from a user or a cloud, with nothing in it that could move the cursor or hide what follows.
pub fn escaped(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_control() || reorders(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn harmless(text: impl Display) -> String {
    Vec::from_iter(text.to_string().split('\n').map(escaped)).join("\n")
}

/// A result, on standard output. A reader that has stopped reading is not an error.
pub fn say(text: impl Display) {
    drop(writeln!(stdout(), "{}", harmless(text)));
}

/// A value that a program may be reading, which must then get it exactly.
pub fn say_exactly(text: &str) {
    if stdout().is_terminal() { say(text) } else { drop(writeln!(stdout(), "{text}")) }
}

/// Progress or a problem, on standard error.
pub fn warn(text: impl Display) {
    drop(writeln!(stderr(), "{}", harmless(text)));
}

pub fn say_json(value: &impl Serialize) -> Result<()> {
    drop(writeln!(stdout(), "{}", serde_json::to_string_pretty(value)?));
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Tone {
    Bad = 31,
    Good = 32,
}

/// Rows at the foot of a terminal that are drawn again and again. Anywhere else they are not shown.
#[derive(Default)]
pub struct Footer {
    height: usize,
}

fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty())
}

impl Footer {
    pub fn is_live(&self) -> bool {
        stderr().is_terminal() && !is_set("CI") && std::env::var("TERM").as_deref() != Ok("dumb")
    }

    /// A line that stays.
    pub fn above(&mut self, tone: Tone, line: String) {
        self.draw(&[]);
        match self.is_live() && !is_set("NO_COLOR") {
            true => drop(writeln!(stderr(), "\x1b[{}m{}\x1b[0m", tone as u8, harmless(line))),
            false => warn(line),
        }
    }

    pub fn draw(&mut self, rows: &[String]) {
        if !self.is_live() || self.height + rows.len() == 0 {
            return;
        }
        // Wrapping is off meanwhile, so that each row takes one line at any width.
        let erase = "\x1b[A\x1b[2K".repeat(self.height);
        let text: String = rows.iter().map(|row| harmless(row.replace('\n', " ")) + "\n").collect();
        drop(stderr().write_all(format!("{erase}\x1b[?7l{text}\x1b[?7h").as_bytes()));
        self.height = rows.len();
    }
}

/// Lines up rows in columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = Vec::from_iter(rows.into_iter().map(|row| row.map(|cell| escaped(&cell))));
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Asks a person. With nobody there, the answer is no.
pub fn confirm(question: &str) -> Result<bool> {
    if !stdin().is_terminal() {
        return Ok(false);
    }
    write!(stderr(), "{} [y/N] ", harmless(question))?;
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(super::harmless("a\x1b[2J\rb\né"), "a\\u{1b}[2J\\rb\né");
    }
}
