//! What stackdrop may do to a resource, and whether it may take over one that exists.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::diff::Difference;
use crate::schema::covers;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

/// What a plan does about a resource that exists and is not the stack's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Claim {
    /// The format chose a name that only this stack can have, so the plan does not look.
    #[default]
    Own,
    /// The plan is refused if the name is taken. Holds the manifest's name.
    Free(String),
    /// Adopts whatever the fields find, and creates it if they find nothing.
    Named,
    /// Adopts the resource with this physical id.
    Id(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Handling {
    pub claim: Claim,
    pub forbidden: BTreeSet<Verb>,
    /// Nothing is done to it, and it need not exist.
    pub paused: bool,
    /// Fields that are set at creation, and then left to others.
    pub initial: BTreeSet<String>,
    /// If its create fails, undo leaves it to be looked at.
    pub stays_if_failed: bool,
    /// How long it may take to be ready, in place of the kind's usual bound.
    pub patience_minutes: Option<u32>,
    /// Its format made it for its own ends, so it holds no data and may go to make room.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub disposable: bool,
}

impl Handling {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn allows(&self, verb: Verb) -> bool {
        !self.paused && !self.forbidden.contains(&verb)
    }

    pub fn only_observes(&self) -> bool {
        [Verb::Update, Verb::Delete].iter().all(|verb| self.forbidden.contains(verb))
    }

    /// It is looked at, and never made, changed or deleted.
    pub fn is_read_only(&self) -> bool {
        self.only_observes() && !self.allows(Verb::Create)
    }

    /// Whether a difference in a resource that exists is ours to report and put right.
    pub fn minds(&self, difference: &Difference) -> bool {
        let is_initial = |path: &String| covers(&[path], &difference.field);
        self.allows(Verb::Update) && !self.initial.iter().any(is_initial)
    }

    /// The rules in words, for a plan that changes them.
    pub fn describe(&self) -> String {
        let mut rules = Vec::from_iter(self.paused.then(|| "paused".to_owned()));
        rules.extend(self.forbidden.iter().map(|verb| format!("no {verb:?}")));
        rules.extend(self.initial.iter().map(|path| format!("{path} is only set at first")));
        if rules.is_empty() { "fully managed".into() } else { rules.join(", ") }
    }
}
