//! The store, on DynamoDB.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, Delete, KeysAndAttributes, Put, TransactWriteItem};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_smithy_types::error::operation::BuildError;
use futures::future::try_join_all;
use stackdrop_engine::ports::{Item, Key, Store, Write};
use stackdrop_engine::{Error, Result};

use crate::unavailable;

/// For what the SDK leaves to us: unprocessed keys, and transactions that collide or are throttled.
const ATTEMPTS: u32 = 7;

type Attributes = HashMap<String, AttributeValue>;

pub struct Table {
    client: Client,
    name: String,
}

fn key_attributes(key: &Key) -> Attributes {
    [("pk", &key.partition), ("sk", &key.sort)]
        .map(|(name, text)| (name.to_owned(), AttributeValue::S(text.clone())))
        .into()
}

fn item_attributes(write: &Write, item: &Item) -> Attributes {
    let mut attributes = key_attributes(&write.key);
    attributes.insert("version".into(), AttributeValue::N(item.version.to_string()));
    attributes.insert("body".into(), AttributeValue::S(item.body.clone()));
    attributes.extend(
        write.expires.map(|at| ("expires".into(), AttributeValue::N(at.as_second().to_string()))),
    );
    attributes
}

fn parse(mut attributes: Attributes) -> Result<(Key, Item)> {
    let mut take = |name| match attributes.remove(name) {
        Some(AttributeValue::S(text) | AttributeValue::N(text)) => Ok(text),
        _ => Err(Error::Corrupt(format!("an item has no {name}"))),
    };
    let version = take("version")?
        .parse()
        .map_err(|_| Error::Corrupt("an item's version is not a whole number".into()))?;
    Ok((Key { partition: take("pk")?, sort: take("sk")? }, Item { version, body: take("body")? }))
}

// Four builders take a condition in the same way, with no type in common.
macro_rules! only_if {
    ($builder:expr, $write:expr) => {
        match $write.expect {
            None => $builder,
            Some(0) => $builder.condition_expression("attribute_not_exists(pk)"),
            Some(version) => $builder
                .condition_expression("version = :expected")
                .expression_attribute_values(":expected", AttributeValue::N(version.to_string())),
        }
    };
}

fn malformed(error: BuildError) -> Error {
    Error::Corrupt(error.to_string())
}

async fn pause(attempt: u32) {
    tokio::time::sleep(Duration::from_millis(10 << attempt)).await;
}

enum Written {
    Yes,
    ConditionFailed,
    Busy,
}

impl Table {
    pub fn new(config: &SdkConfig, name: &str) -> Self {
        Self { client: Client::new(config), name: name.to_owned() }
    }

    async fn get_chunk(&self, keys: &[&Key]) -> Result<Vec<Attributes>> {
        let wanted = KeysAndAttributes::builder()
            .set_keys(Some(keys.iter().map(|key| key_attributes(key)).collect()))
            .consistent_read(true);
        let mut wanted = wanted.build().map_err(malformed)?;
        let mut found = Vec::new();
        for attempt in 0..ATTEMPTS {
            let reply = self.client.batch_get_item().request_items(&self.name, wanted).send().await;
            let reply = reply.map_err(|error| unavailable("reading the table", &error))?;
            found.extend(reply.responses.into_iter().flat_map(HashMap::into_values).flatten());
            match reply.unprocessed_keys.and_then(|mut rest| rest.remove(&self.name)) {
                Some(rest) if !rest.keys.is_empty() => wanted = rest,
                _ => return Ok(found),
            }
            pause(attempt).await;
        }
        Err(Error::Unavailable("the table keeps throttling reads".into()))
    }

    /// Half the price of a transaction.
    async fn put(&self, write: &Write, item: &Item) -> Result<Written> {
        let call = self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(item_attributes(write, item)));
        match only_if!(call, write).send().await {
            Ok(_) => Ok(Written::Yes),
            Err(error) if error.code() == Some("ConditionalCheckFailedException") => {
                Ok(Written::ConditionFailed)
            }
            Err(error) if error.code() == Some("TransactionConflictException") => Ok(Written::Busy),
            Err(error) => Err(unavailable("writing to the table", &error)),
        }
    }

    async fn transact(&self, writes: &[Write]) -> Result<Written> {
        let action = |write: &Write| {
            let action = TransactWriteItem::builder();
            Ok(match &write.item {
                Some(item) => action.put(
                    only_if!(
                        Put::builder()
                            .table_name(&self.name)
                            .set_item(Some(item_attributes(write, item))),
                        write
                    )
                    .build()?,
                ),
                None => action.delete(
                    only_if!(
                        Delete::builder()
                            .table_name(&self.name)
                            .set_key(Some(key_attributes(&write.key))),
                        write
                    )
                    .build()?,
                ),
            }
            .build())
        };
        let actions =
            writes.iter().map(action).collect::<Result<_, BuildError>>().map_err(malformed)?;
        let Err(error) =
            self.client.transact_write_items().set_transact_items(Some(actions)).send().await
        else {
            return Ok(Written::Yes);
        };
        if let Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) =
            error.as_service_error()
        {
            let because = |code| {
                cancelled.cancellation_reasons().iter().any(|reason| reason.code() == Some(code))
            };
            if because("ConditionalCheckFailed") {
                return Ok(Written::ConditionFailed);
            }
            if because("TransactionConflict") || because("ThrottlingError") {
                return Ok(Written::Busy);
            }
        }
        Err(unavailable("writing to the table", &error))
    }
}

#[async_trait]
impl Store for Table {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>> {
        let distinct = Vec::from_iter(BTreeSet::from_iter(keys));
        let found = try_join_all(distinct.chunks(100).map(|keys| self.get_chunk(keys))).await?;
        let found = found.into_iter().flatten().map(parse).collect::<Result<BTreeMap<_, _>>>()?;
        Ok(keys.iter().map(|key| found.get(key).cloned()).collect())
    }

    async fn query(&self, partition: &str, prefix: &str) -> Result<Vec<(String, Item)>> {
        let call = self
            .client
            .query()
            .table_name(&self.name)
            .consistent_read(true)
            .expression_attribute_values(":pk", AttributeValue::S(partition.into()));
        let call = match prefix {
            "" => call.key_condition_expression("pk = :pk"),
            _ => call
                .key_condition_expression("pk = :pk AND begins_with(sk, :sk)")
                .expression_attribute_values(":sk", AttributeValue::S(prefix.into())),
        };
        let items = call
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .map_err(|error| unavailable("reading the table", &error))?;
        items.into_iter().map(|item| parse(item).map(|(key, item)| (key.sort, item))).collect()
    }

    async fn write(&self, writes: Vec<Write>) -> Result<()> {
        for attempt in 0..ATTEMPTS {
            let written = match writes.as_slice() {
                [] => Written::Yes,
                [write @ Write { item: Some(item), .. }] => self.put(write, item).await?,
                _ => self.transact(&writes).await?,
            };
            match written {
                Written::Yes => return Ok(()),
                Written::ConditionFailed => return Err(Error::Conflict),
                Written::Busy => pause(attempt).await,
            }
        }
        Err(Error::Unavailable("the table keeps cancelling a write".into()))
    }
}
