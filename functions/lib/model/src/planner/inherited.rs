//! Crossplane's late initialisation: what a file leaves unsaid about an adopted resource stays as
//! it was found, and is enforced from then on.

use serde_json::Value;

use crate::schema::covers;
use crate::{Fields, Schema};

/// The values of `live` that `declared` does not give, and that the defaults in `want` would change.
pub(super) fn unsaid(schema: &Schema, live: &Fields, want: &Fields, declared: &Fields) -> Fields {
    walk(schema, "", live, want, declared)
}

fn walk(schema: &Schema, prefix: &str, live: &Fields, want: &Fields, declared: &Fields) -> Fields {
    let empty = Fields::new();
    let mut found = Fields::new();
    for (name, value) in live.iter().filter(|(name, value)| want.get(*name) != Some(value)) {
        let path = format!("{prefix}{name}");
        let [wanted, said] =
            [want, declared].map(|fields| fields.get(name).unwrap_or(&Value::Null));
        if let (Value::Object(live), Value::Object(wanted)) = (value, wanted) {
            let said = said.as_object().unwrap_or(&empty);
            let inner = walk(schema, &format!("{path}."), live, wanted, said);
            found.extend((!inner.is_empty()).then(|| (name.clone(), inner.into())));
        } else if said.is_null()
            && !value.is_null()
            && !(wanted.is_null() && covers(schema.computed, &path))
        {
            found.insert(name.clone(), value.clone());
        }
    }
    found
}

/// Fills the gaps in `declared`, and returns the values that were used.
pub(super) fn fill(declared: &mut Fields, inherited: &Fields) -> Fields {
    let mut used = Fields::new();
    for (name, value) in inherited {
        match (declared.entry(name).or_insert(Value::Null), value) {
            (gap @ Value::Null, _) => {
                gap.clone_from(value);
                used.insert(name.clone(), value.clone());
            }
            (Value::Object(said), Value::Object(inner)) => {
                used.insert(name.clone(), fill(said, inner).into());
            }
            _ => {}
        }
    }
    used
}
