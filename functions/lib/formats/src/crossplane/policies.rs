//! `managementPolicies` and `deletionPolicy`.

use std::collections::BTreeSet;

use stackdrop_model::{Handling, Verb};

use crate::field::Field;

const ACTIONS: [(&str, char); 6] = [
    ("Observe", 'O'),
    ("Create", 'C'),
    ("Update", 'U'),
    ("Delete", 'D'),
    ("LateInitialize", 'L'),
    ("*", '*'),
];
const VERBS: [(char, Verb); 3] = [('C', Verb::Create), ('U', Verb::Update), ('D', Verb::Delete)];
/// Crossplane's own list, each set in the order of `ACTIONS`.
const VALID: [&str; 15] = [
    "*", "", "O", "OC", "OU", "OD", "OL", "OCU", "OCD", "OCL", "OUL", "OCUD", "OCUL", "OCDL",
    "OCUDL",
];

pub fn read(management: &Field, deletion: &Field) -> Handling {
    let orphans = deletion.is_set()
        && deletion
            .one_of(&[("Delete", false), ("Orphan", true)])
            .is_some_and(|chosen| chosen.value);
    let listed: BTreeSet<char> = match management.is_set() {
        true => management
            .items()
            .iter()
            .filter_map(|item| Some(item.one_of(&ACTIONS)?.value))
            .collect(),
        false => BTreeSet::from(['*']),
    };
    let set: String = ACTIONS
        .iter()
        .map(|(_, letter)| *letter)
        .filter(|letter| listed.contains(letter))
        .collect();
    if !VALID.contains(&set.as_str()) {
        management.refuse(match set.chars().next() {
            _ if set.contains('*') => "`*` cannot be listed with other policies",
            Some('O') => "Crossplane takes Delete without Create only as [Observe, Delete]",
            _ => "a list that is not empty must include Observe",
        });
    }
    // `deletionPolicy` counts only while `managementPolicies` has its default.
    let forbidden = match set.as_str() {
        "*" => BTreeSet::from_iter(orphans.then_some(Verb::Delete)),
        _ => VERBS
            .into_iter()
            .filter(|(letter, _)| !set.contains(*letter))
            .map(|(_, verb)| verb)
            .collect(),
    };
    Handling { forbidden, paused: set.is_empty(), ..Handling::default() }
}
