//! Counts the work of the functions whose arguments' size does not bound it.

use serde_json::Value;

const MOST_WORK: usize = 24 * 1024 * 1024;
const VALUE: usize = 32;
const MAP: usize = 600;

/// Roughly a value's bytes in memory. Work is counted in the same unit.
pub fn weight(value: &Value) -> usize {
    VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(map) => {
                MAP + map.iter().map(|(key, inner)| key.len() + weight(inner)).sum::<usize>()
            }
            _ => 0,
        }
}

/// The work of one call.
pub struct Meter {
    spent: usize,
    limit: usize,
}

impl Default for Meter {
    fn default() -> Self {
        Self { spent: 0, limit: MOST_WORK }
    }
}

impl Meter {
    /// Work past the limit was refused, and so not done.
    pub fn spent(&self) -> usize {
        self.spent.min(self.limit)
    }

    pub(super) fn spend(&mut self, work: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(work);
        (self.spent <= self.limit).then_some(()).ok_or_else(|| {
            "would pass the limit on one call's work; give it less, or ask less of it".into()
        })
    }

    /// Pays for parsing before it is done, since a map can weigh a hundred times its text.
    pub(super) fn spend_on_json(&mut self, text: &str) -> Result<(), String> {
        let cost = |byte: u8| match byte {
            b'{' => MAP,
            b'[' | b',' => VALUE,
            _ => 1,
        };
        self.spend(text.bytes().map(cost).sum())
    }

    pub(super) fn allow_only(&mut self, more: usize) {
        self.limit = self.limit.min(self.spent.saturating_add(more));
    }
}
