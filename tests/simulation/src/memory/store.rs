//! DynamoDB's semantics and limits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use async_trait::async_trait;
use stackdrop_engine::ports::{Item, Key, Store, Write};
use stackdrop_engine::{Error, Result};

const LARGEST_ITEM: usize = 400 * 1024;

#[derive(Default)]
pub struct MemoryStore(Mutex<BTreeMap<Key, Item>>);

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>> {
        let items = self.0.lock().unwrap();
        Ok(keys.iter().map(|key| items.get(key).cloned()).collect())
    }

    async fn query(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>> {
        let items = self.0.lock().unwrap();
        let matching = items
            .range(Key::new(partition, prefix)..)
            .take_while(|(key, _)| key.partition == partition && key.sort.starts_with(prefix));
        Ok(matching.map(|(key, item)| (key.sort.clone(), item.clone())).collect())
    }

    async fn write(&self, writes: Vec<Write>) -> Result<()> {
        let distinct: BTreeSet<_> = writes.iter().map(|write| &write.key).collect();
        let too_large = writes
            .iter()
            .filter_map(|write| write.item.as_ref())
            .any(|item| item.body.len() > LARGEST_ITEM);
        if writes.len() > 100 || distinct.len() < writes.len() || too_large {
            return Err(Error::Unavailable(
                "the transaction is too large, or names an item twice".into(),
            ));
        }
        let mut items = self.0.lock().unwrap();
        if writes.iter().any(|write| {
            write.expect.is_some_and(|version| {
                version != items.get(&write.key).map_or(0, |item| item.version)
            })
        }) {
            return Err(Error::Conflict);
        }
        for Write { key, item, .. } in writes {
            match item {
                Some(item) => items.insert(key, item),
                None => items.remove(&key),
            };
        }
        Ok(())
    }
}
