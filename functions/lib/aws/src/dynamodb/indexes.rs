//! A table's keys, capacity and secondary indexes.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::{self as sdk, GlobalSecondaryIndexUpdate as Change, KeyType};

use crate::kind::*;

blocks! {
    Attribute to [] from [] {
        name: String,
        r#type: String,
    }

    GlobalIndex to [] from [] {
        name: String,
        hash_key: String,
        range_key: Option<String>,
        projection_type: String,
        non_key_attributes: BTreeSet<String>,
        read_capacity: Option<i64>,
        write_capacity: Option<i64>,
    }

    LocalIndex to [] from [] {
        name: String,
        range_key: String,
        projection_type: String,
        non_key_attributes: BTreeSet<String>,
    }
}

pub fn key_schema(
    hash: &str,
    range: Option<&String>,
) -> Result<Option<Vec<sdk::KeySchemaElement>>> {
    let keys = [(hash, KeyType::Hash)]
        .into_iter()
        .chain(range.map(|range| (range.as_str(), KeyType::Range)));
    let element = |(name, role)| {
        Ok(sdk::KeySchemaElement::builder().attribute_name(name).key_type(role).build()?)
    };
    keys.map(element).collect::<Result<_>>().map(Some)
}

pub fn key(schema: &[sdk::KeySchemaElement], role: KeyType) -> Option<String> {
    schema.iter().find(|key| key.key_type == role).map(|key| key.attribute_name.clone())
}

pub fn throughput(
    read: Option<i64>,
    write: Option<i64>,
) -> Result<Option<sdk::ProvisionedThroughput>> {
    let units = |(read, write)| {
        sdk::ProvisionedThroughput::builder()
            .read_capacity_units(read)
            .write_capacity_units(write)
            .build()
    };
    Ok(read.zip(write).map(units).transpose()?)
}

/// A table or an index that is paid by the request reads as 0.
pub fn capacity(live: Option<&sdk::ProvisionedThroughputDescription>) -> [Option<i64>; 2] {
    let units =
        live.map_or([None, None], |live| [live.read_capacity_units, live.write_capacity_units]);
    units.map(|units| units.filter(|units| *units > 0))
}

fn projection(kind: &String, attributes: &BTreeSet<String>) -> sdk::Projection {
    sdk::Projection::builder()
        .projection_type(kind.put())
        .set_non_key_attributes(attributes.put())
        .build()
}

fn projected(projection: Option<&sdk::Projection>) -> (String, BTreeSet<String>) {
    let kind =
        word(projection.and_then(|projection| projection.projection_type())).unwrap_or_default();
    (kind, projection.map(|projection| take(&projection.non_key_attributes)).unwrap_or_default())
}

impl Attribute {
    pub fn definitions(
        attributes: &BTreeSet<Self>,
    ) -> Result<Option<Vec<sdk::AttributeDefinition>>> {
        let definition = |attribute: &Self| {
            Ok(sdk::AttributeDefinition::builder()
                .attribute_name(&attribute.name)
                .attribute_type(attribute.r#type.put())
                .build()?)
        };
        attributes.iter().map(definition).collect::<Result<_>>().map(Some)
    }
}

impl LocalIndex {
    pub fn from_sdk(index: &sdk::LocalSecondaryIndexDescription) -> Self {
        let (projection_type, non_key_attributes) = projected(index.projection());
        let range_key = key(index.key_schema(), KeyType::Range).unwrap_or_default();
        Self { name: owned(index.index_name()), range_key, projection_type, non_key_attributes }
    }

    pub fn to_sdk(&self, hash_key: &str) -> Result<sdk::LocalSecondaryIndex> {
        let index = sdk::LocalSecondaryIndex::builder()
            .index_name(&self.name)
            .set_key_schema(key_schema(hash_key, Some(&self.range_key))?);
        Ok(index.projection(projection(&self.projection_type, &self.non_key_attributes)).build()?)
    }
}

// An index that comes with its table and one that is added have no type in common.
macro_rules! defined {
    ($type:ty, $index:expr) => {
        <$type>::builder()
            .index_name(&$index.name)
            .set_key_schema(key_schema(&$index.hash_key, $index.range_key.as_ref())?)
            .projection(projection(&$index.projection_type, &$index.non_key_attributes))
            .set_provisioned_throughput(throughput($index.read_capacity, $index.write_capacity)?)
            .build()?
    };
}

impl GlobalIndex {
    pub fn from_sdk(index: &sdk::GlobalSecondaryIndexDescription) -> Self {
        let (projection_type, non_key_attributes) = projected(index.projection());
        let [read_capacity, write_capacity] = capacity(index.provisioned_throughput());
        Self {
            name: owned(index.index_name()),
            hash_key: key(index.key_schema(), KeyType::Hash).unwrap_or_default(),
            range_key: key(index.key_schema(), KeyType::Range),
            projection_type,
            non_key_attributes,
            read_capacity,
            write_capacity,
        }
    }

    pub fn to_sdk(&self) -> Result<sdk::GlobalSecondaryIndex> {
        Ok(defined!(sdk::GlobalSecondaryIndex, self))
    }

    pub fn without_capacity(&self) -> Self {
        Self { read_capacity: None, write_capacity: None, ..self.clone() }
    }
}

/// What takes a table's indexes from one set to another.
#[derive(Default)]
pub struct Changes {
    pub deletes: Vec<Change>,
    pub resizes: Vec<Change>,
    pub creates: Vec<Change>,
}

impl Changes {
    /// An index whose keys or projection change is deleted and made again.
    pub fn between(live: &BTreeSet<GlobalIndex>, wanted: &BTreeSet<GlobalIndex>) -> Result<Self> {
        let has = |indexes: &BTreeSet<GlobalIndex>, index: &GlobalIndex| {
            indexes.iter().any(|other| other.without_capacity() == index.without_capacity())
        };
        let mut changes = Self::default();
        for gone in live.iter().filter(|index| !has(wanted, index)) {
            let action =
                sdk::DeleteGlobalSecondaryIndexAction::builder().index_name(&gone.name).build()?;
            changes.deletes.push(Change::builder().delete(action).build());
        }
        for index in wanted.difference(live) {
            if !has(live, index) {
                changes.creates.push(
                    Change::builder()
                        .create(defined!(sdk::CreateGlobalSecondaryIndexAction, index))
                        .build(),
                );
            } else if let Some(units) = throughput(index.read_capacity, index.write_capacity)? {
                let action = sdk::UpdateGlobalSecondaryIndexAction::builder()
                    .index_name(&index.name)
                    .provisioned_throughput(units);
                changes.resizes.push(Change::builder().update(action.build()?).build());
            }
        }
        Ok(changes)
    }
}
