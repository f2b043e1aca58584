//! Comparing what is declared with what is live. Plans, steps and drift checks all use this.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::{Floating, covers};
use crate::{Fields, Observed, Schema, value};

/// The tags that the clouds, Crossplane and we ourselves add.
const OTHERS_TAGS: [&str; 8] = [
    "aws:*",
    "acs:*",
    "ack.aliyun.com",
    "stackdrop:*",
    "crossplane-kind",
    "crossplane-name",
    "crossplane-namespace",
    "crossplane-providerconfig*",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub field: String,
    pub before: Value,
    pub after: Value,
}

impl Difference {
    /// The top-level field that this lies in.
    pub fn root(&self) -> &str {
        self.field.split('.').next().unwrap_or_default()
    }

    pub fn grows(&self, schema: &Schema) -> bool {
        self.sizes(schema).is_some_and(|(before, after)| after > before)
    }

    pub fn shrinks(&self, schema: &Schema) -> bool {
        self.sizes(schema).is_some_and(|(before, after)| after < before)
    }

    pub fn forces_replacement(&self, schema: &Schema) -> bool {
        covers(schema.replaces, &self.field)
            || (covers(schema.replaces_once_set, &self.field) && !self.before.is_null())
            || self.shrinks(schema)
    }

    /// The numbers in each side, as far as both go, so that `1.34` is neither above nor below `1.34.1`.
    fn sizes(&self, schema: &Schema) -> Option<(Vec<u64>, Vec<u64>)> {
        let numbers = |side: &Value| -> Vec<u64> {
            value::text(side).split(['.', '-']).filter_map(|part| part.parse().ok()).collect()
        };
        covers(schema.grows, &self.field)
            .then(|| numbers(&self.before).into_iter().zip(numbers(&self.after)).unzip())
    }
}

/// A resource's live fields in the declared form, without the tags that are other people's.
pub fn live_fields(
    schema: &Schema,
    observed: &Observed,
    declared: &Fields,
    ignore_tags: &[String],
) -> Fields {
    let mut live = observed.fields.clone();
    for (name, value) in declared {
        live.entry(name).or_insert_with(|| value.clone());
    }
    schema.unread.iter().for_each(|path| copy(declared, &mut live, path));
    if let Some(tags) = observed.tags.as_ref().filter(|_| schema.tagged) {
        live.insert("tags".into(), value::to_fields(tags).into());
    }
    for name in schema.other_tags.iter().chain(&["tags"]) {
        if let Some(Value::Object(tags)) = live.get_mut(*name) {
            let is_declared =
                |key: &str| declared.get(*name).is_some_and(|tags| tags.get(key).is_some());
            tags.retain(|key, _| is_declared(key) || !is_ignored(key, ignore_tags));
        }
    }
    live
}

fn is_ignored(key: &str, patterns: &[String]) -> bool {
    OTHERS_TAGS.iter().any(|pattern| matches(pattern, key))
        || patterns.iter().any(|pattern| matches(pattern, key))
}

pub fn matches(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|prefix| text.strip_prefix(prefix)) else {
        return false;
    };
    let Some(suffix) = parts.next_back() else {
        return rest.is_empty();
    };
    let after = |rest: &'_ str, part| rest.find(part).map(|at| at + str::len(part));
    let rest = parts.try_fold(rest, |rest, part| after(rest, part).map(|end| &rest[end..]));
    rest.is_some_and(|rest| rest.ends_with(suffix))
}

/// How `live` differs from `target`. A field that is left to the cloud matches any value.
pub fn from_live(schema: &Schema, live: &Fields, target: &Fields) -> Vec<Difference> {
    let mut found = between(schema, live, target);
    found.retain(|difference| {
        let is_the_clouds =
            difference.after.is_null() && covers(schema.computed, &difference.field);
        !is_the_clouds && !schema.is_floating(&difference.field)
    });
    found
}

/// The floating field, if it has left the declared bounds.
pub fn out_of_bounds(schema: &Schema, live: &Fields, declared: &Fields) -> Option<Difference> {
    let Floating { field, least, most } = schema.floats?;
    let (before, after) = (get(live, field), get(declared, field));
    let bounds = get(declared, least).as_i64()?..=get(declared, most).as_i64()?;
    let is_out = !after.is_null() && !bounds.contains(&before.as_i64()?);
    is_out.then(|| Difference { field: field.into(), before: before.clone(), after: after.clone() })
}

/// How two declarations differ.
pub fn between(schema: &Schema, before: &Fields, after: &Fields) -> Vec<Difference> {
    let mut found = Vec::new();
    walk("", before, after, &mut found);
    found.retain(|difference| !covers(schema.uncompared, &difference.field));
    found
}

/// What must be written to reach `target`. Reads can lag, so what was last sent counts as well.
pub fn needed<'a>(
    schema: &Schema,
    live: &Fields,
    sent: impl IntoIterator<Item = &'a Fields>,
    target: &Fields,
) -> Vec<Difference> {
    let mut found = from_live(schema, live, target);
    for difference in sent.into_iter().flat_map(|sent| between(schema, sent, target)) {
        // A field that is never written back cannot be waiting for a read to catch up.
        let is_one_way =
            difference.forces_replacement(schema) || covers(schema.grows, &difference.field);
        let already_so = is_one_way && !difference.after.is_null();
        let is_left_to_others = difference.after.is_null() && schema.is_floating(&difference.field);
        if !already_so
            && !is_left_to_others
            && found.iter().all(|known| known.field != difference.field)
        {
            found.push(difference);
        }
    }
    found
}

fn walk(prefix: &str, before: &Fields, after: &Fields, found: &mut Vec<Difference>) {
    let empty = Fields::new();
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [before, after].map(|fields| fields.get(name).unwrap_or(&Value::Null));
        if old == new {
            continue;
        }
        let field = format!("{prefix}{name}");
        if [old, new].iter().all(|side| side.is_object() || side.is_null()) {
            let [old, new] = [old, new].map(|side| side.as_object().unwrap_or(&empty));
            walk(&format!("{field}."), old, new, found);
        } else {
            found.push(Difference { field, before: old.clone(), after: new.clone() });
        }
    }
}

/// The top-level fields of `fields` in which `differences` lie.
pub fn roots(fields: &Fields, differences: &[Difference]) -> Fields {
    let entry = |difference: &Difference| {
        (difference.root().to_owned(), fields.get(difference.root()).cloned().unwrap_or_default())
    };
    differences.iter().map(entry).collect()
}

/// The top-level fields of `live` that are not as in `applied`.
pub fn unlike(live: &Fields, applied: &Fields) -> Fields {
    let differs = |(name, value): &(&String, &Value)| applied.get(*name) != Some(value);
    live.iter().filter(differs).map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Copies a possibly nested field, in each item of any lists on the way to it.
pub fn copy(from: &Fields, to: &mut Fields, path: &str) {
    let is_map_key = from.contains_key(path) || to.contains_key(path);
    let Some((outer, rest)) = path.split_once('.').filter(|_| !is_map_key) else {
        match from.get(path) {
            Some(value) => to.insert(path.into(), value.clone()),
            None => to.remove(path),
        };
        return;
    };
    let pairs: Vec<_> = match (from.get(outer), to.get_mut(outer)) {
        (Some(Value::Array(from)), Some(Value::Array(to))) => from.iter().zip(to).collect(),
        (from, to) => Vec::from_iter(from.zip(to)),
    };
    for pair in pairs {
        if let (Value::Object(from), Value::Object(to)) = pair {
            copy(from, to, rest);
        }
    }
}

/// A possibly nested field. Null if it is not there.
pub fn get<'a>(fields: &'a Fields, path: &str) -> &'a Value {
    // A map's key may hold dots.
    if let Some(value) = fields.get(path) {
        return value;
    }
    let Some((outer, rest)) = path.split_once('.') else { return &Value::Null };
    fields.get(outer).and_then(Value::as_object).map_or(&Value::Null, |inner| get(inner, rest))
}

/// Sets a possibly nested field, making the blocks on the way to it.
pub fn set(fields: &mut Fields, path: &str, value: Value) {
    let Some((outer, rest)) = path.split_once('.') else {
        fields.insert(path.into(), value);
        return;
    };
    let mut inner = fields.get(outer).and_then(Value::as_object).cloned().unwrap_or_default();
    set(&mut inner, rest, value);
    fields.insert(outer.into(), inner.into());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Identity;
    use crate::value::to_fields;

    const DISK: Schema = Schema {
        computed: &["key"],
        replaces: &["key"],
        ..Schema::new("test/Disk", Identity::Token)
    };

    #[test]
    fn patterns_match_whole_keys() {
        for (pattern, key, expected) in [
            ("backup-*", "backup-daily", true),
            ("backup", "backup-daily", false),
            ("*-owner", "team-owner", true),
            ("a*b*c", "a-b-b-c", true),
            ("ab*b", "ab", false),
        ] {
            assert_eq!(matches(pattern, key), expected, "{pattern} {key}");
        }
    }

    #[test]
    fn a_declared_tag_is_compared_even_if_a_pattern_covers_it() {
        let tags = [("aws:x", "1"), ("backup-a", "1"), ("backup-b", "2")];
        let tags = tags.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let declared = to_fields(json!({"tags": {"backup-b": "1"}}));
        let live = live_fields(
            &DISK,
            &Observed { tags: Some(tags), ..Observed::default() },
            &declared,
            &["backup-*".into()],
        );
        let expected =
            Difference { field: "tags.backup-b".into(), before: json!("2"), after: json!("1") };
        assert_eq!(from_live(&DISK, &live, &declared), [expected]);
    }

    #[test]
    fn unsetting_a_computed_field_is_a_change_but_never_setting_it_is_not() {
        let (set, unset) = (to_fields(json!({"key": "k"})), to_fields(json!({"key": null})));
        assert_eq!(needed(&DISK, &set, [&unset], &unset), []);
        assert_eq!(needed(&DISK, &set, [&unset], &set), []);
        assert_eq!(needed(&DISK, &set, [&set], &unset).len(), 1);
    }
}
