//! What every Alibaba kind imports. Its fields have the names of the ROS properties.

pub use async_trait::async_trait;
pub use reqwest::Method;
pub use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};
pub use stackdrop_engine::kind::*;
use stackdrop_model::Fields;
use stackdrop_model::names::snake_case;

pub use crate::client::{Alibaba, Product, Request};
pub use crate::error::or_absent;

pub type Result<T = (), E = Fault> = std::result::Result<T, E>;

#[async_trait]
impl Client for Alibaba {
    type Error = Fault;

    async fn reveal(&self, secret: &SecretRef) -> Result<String> {
        self.connection.vault.reveal(secret).await
    }
}

/// As in ROS, a resource starts only when all that it depends on is ready.
pub const fn schema(kind: &'static str, identity: Identity) -> Schema {
    Schema { awaits_all: true, pace: Pace::new(10, 2.0), ..Schema::new(kind, identity) }
}

/// Declares structs of ROS properties.
macro_rules! properties {
    ($($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $type:ty),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "PascalCase", deny_unknown_fields, default)]
        pub struct $name { $($(#[$about])* pub $field: $type),+ }
    )+};
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Alibaba Cloud sends an empty text for none.
pub fn text(value: &Value) -> Option<String> {
    Some(value)
        .filter(|value| !value.is_null())
        .map(stackdrop_model::value::text)
        .filter(|text| !text.is_empty())
}

pub fn texts<C: FromIterator<String>>(list: &Value) -> C {
    items(list).iter().filter_map(text).collect()
}

pub fn created(id: &Value) -> Result<Created> {
    let physical_id = text(id)
        .ok_or_else(|| Fault::new(FaultKind::Unknown, "", "the reply lacks the resource"))?;
    Ok(Created { physical_id, outputs: Outputs::new() })
}

/// Each API has its own names for a tag's two parts.
pub fn read_tags(list: &Value, [key, value]: [&str; 2]) -> Tags {
    items(list)
        .iter()
        .filter_map(|tag| Some((text(&tag[key])?, text(&tag[value]).unwrap_or_default())))
        .collect()
}

/// An empty value is refused, and a missing one is not.
pub fn tag_list(tags: &Tags, [key, value]: [&str; 2]) -> Value {
    tags.iter()
        .map(
            |(name, text)| {
                if text.is_empty() { json!({key: name}) } else { json!({key: name, value: text}) }
            },
        )
        .collect()
}

/// Properties as the container service takes them: in snake case, less those that are unset.
pub fn wire(properties: &impl Serialize) -> Value {
    fn convert(value: Value) -> Value {
        match value {
            Value::Array(items) => items.into_iter().map(convert).collect(),
            Value::Object(fields) => {
                let converted = fields.into_iter().map(|(name, value)| {
                    (snake_case(&name.replace("VSwitch", "Vswitch")), convert(value))
                });
                let is_set =
                    |value: &Value| !value.is_null() && *value != json!([]) && *value != json!({});
                Fields::from_iter(converted.filter(|(_, value)| is_set(value))).into()
            }
            scalar => scalar,
        }
    }
    convert(json!(properties))
}

pub fn remove(fields: &mut Value, names: &[&str]) {
    fields
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|name, _| !names.contains(&name.as_str())));
}
