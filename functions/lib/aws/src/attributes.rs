//! Fields that AWS keeps as named texts: a load balancer's, a target group's and a queue's.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use stackdrop_model::value::text;

/// A field's JSON pointer, AWS's key for it, and its default as JSON, which also gives its type.
pub type Attribute = (&'static str, &'static str, &'static str);

pub struct Attributes {
    pub usual: &'static [Attribute],
    /// Their defaults depend on other fields, so AWS is left to choose.
    pub chosen: &'static [Attribute],
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn to_value(spec: &impl Serialize) -> Value {
    serde_json::to_value(spec).unwrap_or_default()
}

fn edit<K: Serialize + DeserializeOwned>(spec: &mut K, change: impl FnOnce(&mut Value)) {
    let mut fields = to_value(spec);
    change(&mut fields);
    if let Ok(changed) = serde_json::from_value(fields) {
        *spec = changed;
    }
}

impl Attributes {
    fn all(&self) -> impl Iterator<Item = &Attribute> {
        self.usual.iter().chain(self.chosen)
    }

    /// Unsets each field that has its default, so that the two spellings are one.
    pub fn tidy(&self, spec: &mut (impl Serialize + DeserializeOwned)) {
        edit(spec, |fields| {
            for (pointer, _, default) in self.usual {
                if let Some(field) =
                    fields.pointer_mut(pointer).filter(|field| **field == parse(default))
                {
                    field.take();
                }
            }
        });
    }

    /// Sets the fields from what AWS says.
    pub fn fill<'a>(
        &self,
        spec: &mut (impl Serialize + DeserializeOwned),
        live: impl Fn(&str) -> Option<&'a str>,
    ) {
        edit(spec, |fields| {
            for (pointer, key, default) in self.all() {
                if let Some((field, live)) = fields.pointer_mut(pointer).zip(live(key)) {
                    *field = if default.starts_with('"') { live.into() } else { parse(live) };
                }
            }
        });
    }

    /// The attributes that are set.
    pub fn declared(&self, spec: &impl Serialize) -> Vec<(&'static str, String)> {
        let fields = to_value(spec);
        let set = |&(pointer, key, _): &Attribute| {
            fields.pointer(pointer).filter(|field| !field.is_null()).map(|field| (key, text(field)))
        };
        self.all().filter_map(set).collect()
    }

    /// What an update sends: all that are set, and the defaults of those that `touches` picks.
    pub fn changed(
        &self,
        spec: &impl Serialize,
        touches: impl Fn(&str) -> bool,
    ) -> Vec<(&'static str, String)> {
        let is_touched = |attribute: &&Attribute| touches(&attribute.0[1..].replace('/', "."));
        if !self.all().any(|attribute| is_touched(&attribute)) {
            return Vec::new();
        }
        let mut sent = self.declared(spec);
        for (_, key, default) in self.usual.iter().filter(is_touched) {
            if sent.iter().all(|(set, _)| set != key) {
                sent.push((key, text(&parse(default))));
            }
        }
        sent
    }
}
