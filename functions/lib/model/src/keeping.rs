//! What stays with data that is kept: what it needs, and what protects it. Its grants to outsiders go.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::access::Access;
use crate::plan::{Records, with_all_they};
use crate::policy::{self, Statement};
use crate::{Catalog, Fields, Record, RecordKey, Schema, Verb, safeguard};

/// The keys of `data`, of those of `leaving` that protect it, and of all that these need.
pub fn kept_with<'a>(
    catalog: &Catalog,
    data: Vec<&'a Record>,
    leaving: &[&'a Record],
    records: &'a Records,
) -> BTreeSet<RecordKey> {
    let parents = BTreeSet::from_iter(data.iter().map(|record| &record.key));
    let protects = |record: &&Record| {
        record.physical_id.is_some()
            && record.delete_sent.is_none()
            && catalog
                .get(&record.kind)
                .is_ok_and(|schema| protects_parent(schema, record, records, &parents))
    };
    let protectors = Vec::from_iter(leaving.iter().copied().filter(protects));
    let mut kept = with_all_they(|links| &links.needs, data, records);
    for protector in protectors {
        kept.insert(protector.key.clone());
        // A policy comes after the roles that it names, but does not need them.
        let needed = protector.links.blocks.iter().filter_map(|key| records.get(key));
        kept.extend(with_all_they(|links| &links.needs, needed, records));
    }
    kept
}

fn protects_parent(
    schema: &Schema,
    child: &Record,
    records: &Records,
    parents: &BTreeSet<&RecordKey>,
) -> bool {
    parent_of(schema, child, records).is_some_and(|parent| parents.contains(&parent.key))
        && (denies(&child.applied) || safeguard::given_to_parent(schema, &child.applied).is_some())
}

/// Whether one of the fields is a policy with a Deny.
pub fn denies(fields: &Fields) -> bool {
    let documents = fields.values().filter_map(|value| policy::statements(value.as_str()?).ok());
    documents.flatten().any(|statement| !statement.allows())
}

/// The record that a child is inside, if the stack has it.
pub fn parent_of<'a>(schema: &Schema, child: &Record, records: &'a Records) -> Option<&'a Record> {
    let id = child.parent_id(schema)?;
    let mut needed = child.links.needs.iter().filter_map(|key| records.get(key));
    needed.find(|record| record.physical_id.as_deref() == Some(id))
}

/// Each resource policy in some fields, with the rule that declares it.
fn policies<'a>(
    schema: &'a Schema,
    fields: &'a Fields,
) -> impl Iterator<Item = (&'a Access, Vec<Statement>)> {
    schema.access.iter().filter_map(|rule| {
        let Access::Admits { field, .. } = rule else { return None };
        Some((rule, policy::statements(fields.get(*field)?.as_str()?).ok()?))
    })
}

/// The policies of a kept record that let outsiders in, as they are to be. Empty if there are none.
pub fn without_outsiders(
    schema: &Schema,
    record: &Record,
    fields: &Fields,
    account: &str,
) -> Fields {
    let mut narrowed = Fields::new();
    if record.adopted || record.physical_id.is_none() || !record.handling.allows(Verb::Update) {
        return narrowed;
    }
    for (rule, statements) in policies(schema, fields) {
        let Access::Admits { field, control, must_allow } = *rule else { continue };
        let left = statements.iter().filter_map(|statement| statement.without_outsiders(account));
        let left = Vec::from_iter(left);
        if left == statements {
            continue;
        }
        // With no policy, it gets the cloud's default, which admits the account alone.
        let is_useless =
            left.is_empty() || (must_allow && policy::locks_out(&left, control, true, account));
        let mut document: Value =
            fields[field].as_str().and_then(|text| text.parse().ok()).unwrap_or_default();
        document["Statement"] = left.into_iter().map(|statement| statement.0).collect();
        narrowed.insert(
            field.to_owned(),
            if is_useless { Value::Null } else { document.to_string().into() },
        );
    }
    narrowed
}
