//! The fields that protect data, and which way each must move to protect it less.

use serde_json::Value;

use crate::diff::{self, Difference};
use crate::schema::Paths;
use crate::value::text;
use crate::{Fields, Schema};

/// The values of a field that protect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Safer {
    When(&'static str),
    Unless(&'static str),
    /// Any value protects, and none does not.
    Set,
    /// Holds what an unset field means. With `None`, unsetting it changes nothing.
    Higher(Option<i64>),
    Unchanged,
}

/// What is at stake when a safeguard is lowered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stake {
    /// Data goes, as when a retention is cut.
    Data,
    Protection,
    /// Protection under which the cloud refuses a delete.
    Lock,
    /// An upload changes it freely. Nothing else may, since an old password may have leaked.
    Password,
}

#[derive(Clone, Copy, Debug)]
pub struct Safeguard {
    pub field: &'static str,
    pub safer: Safer,
    pub stake: Stake,
    /// Other fields that must stay as they are for this one to.
    pub with: Paths,
}

impl Safeguard {
    pub const fn new(field: &'static str, safer: Safer, stake: Stake) -> Self {
        Self { field, safer, stake, with: &[] }
    }

    /// A flag that protects while it is set.
    pub const fn flag(field: &'static str, stake: Stake) -> Self {
        Self::new(field, Safer::When("true"), stake)
    }

    pub const fn with(self, with: Paths) -> Self {
        Self { with, ..self }
    }

    /// Whether it protects more than the cloud does by default.
    pub fn is_raised(&self, fields: &Fields) -> bool {
        let value = diff::get(fields, self.field);
        match self.safer {
            Safer::When(safe) => text(value) == safe,
            Safer::Unless(unsafe_value) => !value.is_null() && text(value) != unsafe_value,
            Safer::Set => !value.is_null(),
            Safer::Higher(_) | Safer::Unchanged => false,
        }
    }

    fn is_lowered(&self, before: &Value, after: &Value) -> bool {
        match self.safer {
            Safer::When(safe) => text(before) == safe && text(after) != safe,
            Safer::Unless(unsafe_value) => {
                text(before) != unsafe_value && text(after) == unsafe_value
            }
            Safer::Set => !before.is_null() && after.is_null(),
            Safer::Higher(default) => {
                let [before, after] = [before, after].map(|side| side.as_i64().or(default));
                after.is_some() && after < before
            }
            Safer::Unchanged => before != after,
        }
    }
}

impl Difference {
    /// The safeguard that this lowers, if any.
    pub fn lowers(&self, schema: &Schema) -> Option<&'static Safeguard> {
        let is_its = |guard: &&Safeguard| guard.field == self.field;
        schema
            .safeguards
            .iter()
            .filter(is_its)
            .find(|guard| guard.is_lowered(&self.before, &self.after))
    }
}

/// The field under which the cloud would refuse to delete a resource.
pub fn lock(schema: &Schema, live: &Fields) -> Option<&'static str> {
    let locks = |guard: &&Safeguard| guard.stake == Stake::Lock && guard.is_raised(live);
    schema.safeguards.iter().find(locks).map(|guard| guard.field)
}

/// For a child, the field by which it protects its parent. Deleting the child would lower it.
pub fn given_to_parent(schema: &Schema, live: &Fields) -> Option<&'static str> {
    schema.parent?;
    schema.safeguards.iter().find(|guard| guard.is_raised(live)).map(|guard| guard.field)
}
