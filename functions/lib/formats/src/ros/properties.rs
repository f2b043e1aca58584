//! Gives evaluated properties the types of a kind's fields. Every key is used or refused.

use serde_json::{Value, json};
use stackdrop_model::diagnostic::suggestion;
use stackdrop_model::functions::{integer, plain};
use stackdrop_model::shape::Member;
use stackdrop_model::value::{Expression, UNKNOWN, expression, from_users_json, is_reserved, join};
use stackdrop_model::{Fields, Shape};

use super::data::{as_secret, boolean, holds, is_blank, is_later, is_unknown};
use super::facts::Facts;
use crate::field::Field;
use crate::yaml::Node;

/// Alibaba Cloud takes 20, and two of those are ours.
const MOST_TAGS: usize = 18;
/// Of one map. Each is looked for among all the keys that were written, to give its place.
const MOST_UNKNOWN: usize = 100;
/// The reader sets these.
pub const OURS: [&str; 2] = ["ListsNodes", "HoldsNodes"];
pub const SECRETS_STAY_OUT: &str = "a secret can be given only as LoginPassword, and whole, since other properties are stored and shown";

pub struct Typing<'a, 'f> {
    pub id: &'a str,
    pub facts: &'a mut Facts<'f>,
    /// The template and the parameters' values, where a password may be written.
    pub documents: [Option<&'a Node>; 2],
    /// Everything was told, and nothing was refused.
    pub is_whole: bool,
}

impl Typing<'_, '_> {
    fn refuse<T>(&mut self, place: &Field, problem: impl std::fmt::Display) -> Option<T> {
        place.refuse(problem);
        self.is_whole = false;
        None
    }

    /// A list or map may be given as JSON text.
    fn structure(&mut self, value: Value, place: &Field) -> Option<Value> {
        match value {
            _ if is_later(&value) => {
                self.refuse(place, "this must be known before anything is made; write it out, or take it from a parameter")
            }
            Value::String(text) => Some(
                from_users_json(&text)
                    .filter(|parsed| parsed.is_array() || parsed.is_object())
                    .unwrap_or(text.into()),
            ),
            other => Some(other),
        }
    }

    pub fn block(&mut self, mut given: Fields, members: &[Member], place: &Field) -> Fields {
        let members =
            Vec::from_iter(members.iter().filter(|member| !OURS.contains(&member.name.as_str())));
        let mut fields = Fields::new();
        for Member { name, shape, required } in &members {
            let value = given.remove(name).unwrap_or_default();
            if *required && is_blank(&value) {
                self.refuse::<()>(place, format!("{name} is required"));
            }
            fields.extend(
                self.value(value, shape, &place.get(name)).map(|value| (name.clone(), value)),
            );
        }
        for (name, _) in given.iter().filter(|(_, value)| !is_blank(value)).take(MOST_UNKNOWN) {
            let hint = suggestion(name, members.iter().map(|member| member.name.as_str()));
            self.refuse::<()>(
                &place.get(name),
                format!("stackdrop does not support this property{hint}"),
            );
        }
        fields
    }

    /// `None` for what is unset, untold or refused.
    pub fn value(&mut self, value: Value, shape: &Shape, place: &Field) -> Option<Value> {
        if is_blank(&value) {
            return None;
        }
        if is_unknown(&value) {
            self.is_whole = false;
            return (*shape == Shape::Text).then(|| UNKNOWN.into());
        }
        if *shape == Shape::Secret {
            return self.secret(&value, place);
        }
        if as_secret(&value).is_some()
            || value.as_str().is_some_and(|text| text.contains("{{resolve:"))
        {
            return self.refuse(place, SECRETS_STAY_OUT);
        }
        match shape {
            Shape::Text | Shape::Document | Shape::Secret => self.text(value, place),
            Shape::Integer => integer(&value)
                .filter(|number| i32::try_from(*number).is_ok())
                .map(Value::from)
                .or_else(|| {
                    self.refuse(place, "expected a whole number, known before anything is made")
                }),
            Shape::Boolean => boolean(&value)
                .map(Value::from)
                .or_else(|| self.refuse(place, "expected true or false")),
            Shape::List(item) => {
                let items = self.items(value, place);
                let typed = Vec::from_iter(
                    items.into_iter().filter_map(|(value, place)| self.value(value, item, &place)),
                );
                (!typed.is_empty()).then(|| typed.into())
            }
            Shape::Map(_) | Shape::Block(_) => {
                self.map(value, place).map(|given| self.block(given, shape.members(), place).into())
            }
        }
    }

    fn text(&mut self, value: Value, place: &Field) -> Option<Value> {
        match expression(&value) {
            Some(Expression::Output(..)) => Some(value),
            Some(_) => Some(join([value])),
            None if holds(&value, usize::MAX, &is_reserved) => {
                self.refuse(place, "expected text; Fn::Sub can put other resources' ids into it")
            }
            None if value.is_array() => self.refuse(place, "expected one value, not a list"),
            // An add-on's Config is JSON text, and is often written as a map.
            None if value.is_object() && !place.path.ends_with(".Config") => {
                self.refuse(place, "expected one value, not a map")
            }
            None => Some(plain(&value).into()),
        }
    }

    pub fn map(&mut self, value: Value, place: &Field) -> Option<Fields> {
        match self.structure(value, place)? {
            value if is_unknown(&value) => {
                self.is_whole = false;
                None
            }
            Value::Object(given) => Some(given),
            _ => self.refuse(place, "expected a map"),
        }
    }

    /// Each item and its place. A lone value is a list of one.
    pub fn items<'p>(&mut self, value: Value, place: &Field<'p>) -> Vec<(Value, Field<'p>)> {
        let is_one_id = matches!(expression(&value), Some(Expression::Output(..)));
        let items = match if is_one_id { Some(value) } else { self.structure(value, place) } {
            Some(Value::Array(items)) => items,
            other => Vec::from_iter(other.filter(|value| !is_blank(value))),
        };
        items.into_iter().enumerate().map(|(index, item)| (item, place.item(index))).collect()
    }

    fn secret(&mut self, value: &Value, place: &Field) -> Option<Value> {
        let reference = as_secret(value).or_else(|| {
            let text = plain(value);
            let written =
                self.documents.iter().flatten().find_map(|document| document.place_of(&text))?;
            self.facts.passwords.insert(text.clone());
            Some(self.facts.secret(&text, written, &format!("{} {}", self.id, place.path)))
        });
        reference.map(|reference| json!(reference)).or_else(|| {
            self.refuse(place, "a password must be written whole, or be a parameter of its own")
        })
    }

    /// A list of Key and Value, as a map.
    pub fn tags(&mut self, value: Value, place: &Field) -> Value {
        let member =
            |name: &str, required| Member { name: name.into(), shape: Shape::Text, required };
        let shape = Shape::Block(vec![member("Key", true), member("Value", false)]);
        let mut tags = Fields::new();
        for (item, place) in self.items(value, place) {
            let Some(tag) = self.value(item, &shape, &place) else { continue };
            let Some(key) = tag["Key"].as_str().filter(|key| *key != UNKNOWN) else {
                if is_later(&tag["Key"]) {
                    self.refuse::<()>(&place, "a tag's key must be known before anything is made");
                }
                continue;
            };
            let value = tag.get("Value").cloned().unwrap_or("".into());
            let is_valid = |text: &str, longest| {
                text.chars().count() <= longest
                    && !["aliyun", "acs:", "http://", "https://", "stackdrop:"]
                        .iter()
                        .any(|reserved| text.starts_with(reserved))
            };
            if !is_valid(key, 64)
                || !value.as_str().is_none_or(|text| is_valid(text, 128))
                || (key.starts_with('$') && is_reserved(&value))
            {
                self.refuse::<()>(&place, "a key takes 64 characters and a value 128, and neither may start with aliyun, acs:, http://, https:// or stackdrop:");
            } else if tags.insert(key.into(), value).is_some() {
                self.refuse::<()>(&place, format!("the key {key} comes twice"));
            }
        }
        if tags.len() > MOST_TAGS {
            self.refuse::<()>(
                place,
                format!(
                    "at most {MOST_TAGS} tags can be given, since stackdrop adds two of its own"
                ),
            );
        }
        tags.into()
    }
}
