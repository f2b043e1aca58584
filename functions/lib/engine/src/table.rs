//! The table's keys, and typed reads and writes of its items.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use stackdrop_model::plan::Records;
use stackdrop_model::value::to_json;
use stackdrop_model::{Record, RecordKey, StackName};

use crate::migration::migrate;
use crate::ports::{Item, Key, StepId, Write};
use crate::{Engine, Error, Result};

/// The version of every stored item and object. Raise it, with a migration, when one changes shape.
pub const FORMAT: u32 = 2;

/// Lists every stack.
pub const STACKS: &str = "stacks";
/// Lists the stacks that have work outstanding, and when to look at each.
pub const DUE: &str = "due";
/// Lists the stacks that have put a child inside a resource which they did not make.
pub const GUESTS: &str = "guests";
/// Holds the item that every plan which adopts must write.
pub const ADOPTIONS: &str = "adoptions";
pub const RECORD_PREFIX: &str = "resource#";
pub const REVISION_PREFIX: &str = "revision#";

impl Key {
    pub fn new(partition: impl Into<String>, sort: impl ToString) -> Self {
        Self { partition: partition.into(), sort: sort.to_string() }
    }

    pub fn head(stack: &StackName) -> Self {
        Self::new(stack_partition(stack), "head")
    }

    pub fn record(stack: &StackName, key: &RecordKey) -> Self {
        Self::new(stack_partition(stack), format!("{RECORD_PREFIX}{key}"))
    }

    pub fn revision(stack: &StackName, revision: u32) -> Self {
        Self::new(stack_partition(stack), format!("{REVISION_PREFIX}{revision:010}"))
    }

    /// Marks a request as taken, for longer than the head remembers it.
    pub fn request(stack: &StackName, id: &str) -> Self {
        Self::new(stack_partition(stack), format!("request#{id}"))
    }

    pub fn step(step: &StepId) -> Self {
        Self::new(pass_partition(&step.stack, &step.pass), step.number)
    }
}

pub fn stack_partition(stack: &StackName) -> String {
    format!("stack#{stack}")
}

pub fn pass_partition(stack: &StackName, pass: &str) -> String {
    format!("pass#{stack}#{pass}")
}

/// Lists the stacks whose last upload was rejected while it looked for this object.
pub fn companion_partition(key: &str) -> String {
    format!("companion#{key}")
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    data: T,
}

pub fn encode(data: &impl Serialize) -> String {
    to_json(&Envelope { format: FORMAT, data })
}

pub fn decode<T: DeserializeOwned>(bytes: impl AsRef<[u8]>) -> Result<T> {
    let (bytes, corrupt) =
        (bytes.as_ref(), |error: serde_json::Error| Error::Corrupt(error.to_string()));
    // `encode` writes the format first, so what is current needs no second pass.
    if bytes.starts_with(format!(r#"{{"format":{FORMAT},"#).as_bytes()) {
        return Ok(serde_json::from_slice::<Envelope<T>>(bytes).map_err(corrupt)?.data);
    }
    let Envelope { format, data: IgnoredAny } = serde_json::from_slice(bytes).map_err(corrupt)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(Error::Corrupt(format!(
            "it has format {format}; install the release that wrote it"
        )));
    }
    let Envelope { mut data, .. } = serde_json::from_slice(bytes).map_err(corrupt)?;
    migrate(format, &mut data);
    serde_json::from_value(data).map_err(corrupt)
}

/// A value, and the version at which it was read. Version 0 means that it was not there.
#[derive(Clone, Debug, Default)]
pub struct Versioned<T> {
    pub value: T,
    pub version: u64,
}

impl<T: DeserializeOwned + Default> Versioned<T> {
    pub fn from_item(item: Option<&Item>) -> Result<Self> {
        item.map_or_else(
            || Ok(Self::default()),
            |item| Ok(Self { value: decode(&item.body)?, version: item.version }),
        )
    }
}

impl Write {
    pub fn put(key: Key, data: &impl Serialize) -> Self {
        Self {
            key,
            item: Some(Item { version: 1, body: encode(data) }),
            expect: None,
            expires: None,
        }
    }

    /// A put that fails unless the item is still at `version`.
    pub fn replace(key: Key, data: &impl Serialize, version: u64) -> Self {
        let item = Item { version: version + 1, body: encode(data) };
        Self { key, item: Some(item), expect: Some(version), expires: None }
    }

    pub fn delete(key: Key) -> Self {
        Self { key, item: None, expect: None, expires: None }
    }
}

impl Engine {
    pub(crate) async fn item(&self, key: Key) -> Result<Option<Item>> {
        Ok(self.ports.store.get(&[key]).await?.pop().flatten())
    }

    pub(crate) async fn load<T: DeserializeOwned + Default>(
        &self,
        key: Key,
    ) -> Result<Versioned<T>> {
        Versioned::from_item(self.item(key).await?.as_ref())
    }

    pub(crate) async fn records(&self, stack: &StackName) -> Result<Records> {
        let items = self.ports.store.query(&stack_partition(stack), RECORD_PREFIX).await?;
        let record = |(_, item): &(String, Item)| {
            decode(&item.body).map(|record: Record| (record.key.clone(), record))
        };
        items.iter().map(record).collect()
    }

    /// The stacks that a partition lists.
    pub(crate) async fn stacks_in(&self, partition: &str) -> Result<Vec<StackName>> {
        Ok(self
            .ports
            .store
            .query(partition, "")
            .await?
            .into_iter()
            .map(|(name, _)| name.into())
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_named_whatever_its_body() {
        let error = decode::<Record>(r#"{"format":3,"data":["another","shape"]}"#).unwrap_err();
        assert!(error.to_string().contains("install the release that wrote it"), "{error}");
    }
}
