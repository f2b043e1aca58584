//! `dynamodb/Table`

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::{self as sdk, IndexStatus, KeyType, TableStatus};
use stackdrop_model::record::UNIQUE_ID;

use super::indexes::{
    Attribute, Changes, GlobalIndex, LocalIndex, capacity, key, key_schema, throughput,
};
use crate::kind::*;

const BY_REQUEST: &str = "PAY_PER_REQUEST";

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Table {
    name: String,
    hash_key: String,
    range_key: Option<String>,
    attribute: BTreeSet<Attribute>,
    billing_mode: Option<String>,
    read_capacity: Option<i64>,
    write_capacity: Option<i64>,
    global_secondary_index: BTreeSet<GlobalIndex>,
    local_secondary_index: BTreeSet<LocalIndex>,
    deletion_protection_enabled: bool,
    stream_enabled: bool,
    stream_view_type: Option<String>,
    table_class: Option<String>,
    point_in_time_recovery: Recovery,
    server_side_encryption: Encryption,
    ttl: Expiry,
}

blocks! {
    Recovery to [] from [] {
        enabled: bool,
    }

    Encryption to [] from [] {
        enabled: bool,
        kms_key_arn: Option<String>,
    }

    Expiry to [] from [] {
        attribute_name: Option<String>,
        enabled: bool,
    }
}

impl Expiry {
    /// DynamoDB takes one change to expiry in an hour, and a move to another attribute is two.
    fn change_from(&self, live: &Self) -> Result<Option<sdk::TimeToLiveSpecification>> {
        let attribute = match (&live.attribute_name, &self.attribute_name) {
            (Some(old), Some(new)) if old != new => {
                return Err(AwsError(Fault::refused(format!(
                    "ttl cannot move from {old} to {new} at once, because DynamoDB takes one change to it in an hour. Apply with ttl.enabled false, wait an hour, then enable it for {new}"
                ))));
            }
            (Some(attribute), None) | (None, Some(attribute)) => attribute,
            _ => return Ok(None),
        };
        let change = sdk::TimeToLiveSpecification::builder().attribute_name(attribute);
        Ok(Some(change.enabled(self.enabled).build()?))
    }
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<sdk::Tag>>> {
    tags.iter()
        .map(|(key, value)| Ok(sdk::Tag::builder().key(key).value(value).build()?))
        .collect::<Result<_>>()
        .map(Some)
}

/// The SDK has no paginator for this call.
async fn read_tags(aws: &Aws, arn: &str) -> Result<Tags> {
    let (mut tags, mut token) = (Tags::new(), None);
    loop {
        let call = aws.dynamodb().list_tags_of_resource().resource_arn(arn);
        let page = call.set_next_token(token).send().await?;
        tags.extend(page.tags().iter().map(|tag| (tag.key.clone(), tag.value.clone())));
        token = nonempty(page.next_token());
        if token.is_none() {
            return Ok(tags);
        }
    }
}

fn described(table: &sdk::TableDescription) -> Table {
    let [read_capacity, write_capacity] = capacity(table.provisioned_throughput());
    let attribute = |live: &sdk::AttributeDefinition| Attribute {
        name: live.attribute_name.clone(),
        r#type: take(&live.attribute_type),
    };
    let staying = table
        .global_secondary_indexes()
        .iter()
        .filter(|index| index.index_status() != Some(&IndexStatus::Deleting));
    let encryption = table
        .sse_description()
        .filter(|sse| sse.status().is_some_and(|status| !status.as_str().starts_with("DISABL")));
    Table {
        name: owned(table.table_name()),
        hash_key: key(table.key_schema(), KeyType::Hash).unwrap_or_default(),
        range_key: key(table.key_schema(), KeyType::Range),
        attribute: table.attribute_definitions().iter().map(attribute).collect(),
        billing_mode: table.billing_mode_summary().and_then(|summary| take(&summary.billing_mode)),
        read_capacity,
        write_capacity,
        global_secondary_index: staying.map(GlobalIndex::from_sdk).collect(),
        local_secondary_index: table
            .local_secondary_indexes()
            .iter()
            .map(LocalIndex::from_sdk)
            .collect(),
        deletion_protection_enabled: table.deletion_protection_enabled == Some(true),
        stream_enabled: table.stream_specification().is_some_and(|stream| stream.stream_enabled),
        stream_view_type: table
            .stream_specification()
            .and_then(|stream| take(&stream.stream_view_type)),
        table_class: table.table_class_summary().and_then(|summary| take(&summary.table_class)),
        server_side_encryption: Encryption {
            enabled: encryption.is_some(),
            kms_key_arn: encryption.and_then(|sse| take(&sse.kms_master_key_arn)),
        },
        ..Table::default()
    }
}

async fn read_one(aws: &Aws, name: &str) -> Result<Option<Live<Table>>> {
    let client = aws.dynamodb();
    let reply = client.describe_table().table_name(name).send().await.or_absent()?;
    let Some(table) = reply.and_then(|reply| reply.table) else { return Ok(None) };
    let mut live = Live::new(Some(name), described(&table), Tags::new())
        .output("arn", table.table_arn())
        .output("streamArn", table.latest_stream_arn())
        .output(UNIQUE_ID, table.table_id());
    let is_indexing = table
        .global_secondary_indexes()
        .iter()
        .any(|index| index.index_status() != Some(&IndexStatus::Active));
    live.condition = match table.table_status() {
        Some(TableStatus::Deleting) => {
            return Ok(Some(Live { condition: Condition::Deleting, ..live }));
        }
        Some(TableStatus::Active) if is_indexing => {
            Condition::Pending("an index is being built or deleted".into())
        }
        status => pending_if(matches!(status, Some(TableStatus::Creating | TableStatus::Updating))),
    };
    live.tags = read_tags(aws, given(table.table_arn())?).await?;
    if table.table_status() == Some(&TableStatus::Creating) {
        return Ok(Some(Live { unseen: &["ttl", "pointInTimeRecovery"], ..live }));
    }
    let expiry =
        client.describe_time_to_live().table_name(name).send().await?.time_to_live_description;
    if let Some(expiry) = expiry.filter(|expiry| {
        expiry.time_to_live_status().is_some_and(|status| status.as_str().starts_with("ENABL"))
    }) {
        live.spec.ttl = Expiry { attribute_name: expiry.attribute_name, enabled: true };
    }
    let backups = client
        .describe_continuous_backups()
        .table_name(name)
        .send()
        .await?
        .continuous_backups_description;
    let recovery = backups.and_then(|backups| {
        backups.point_in_time_recovery_description?.point_in_time_recovery_status
    });
    live.spec.point_in_time_recovery.enabled =
        recovery == Some(sdk::PointInTimeRecoveryStatus::Enabled);
    Ok(Some(live))
}

impl Table {
    fn stream(&self, enabled: bool) -> Result<sdk::StreamSpecification> {
        let view = self.stream_view_type.clone().filter(|_| enabled);
        Ok(sdk::StreamSpecification::builder()
            .stream_enabled(enabled)
            .set_stream_view_type(view.put())
            .build()?)
    }

    fn encryption(&self) -> sdk::SseSpecification {
        let Encryption { enabled, kms_key_arn } = self.server_side_encryption.clone();
        sdk::SseSpecification::builder()
            .enabled(enabled)
            .set_sse_type(enabled.then_some(sdk::SseType::Kms))
            .set_kms_master_key_id(kms_key_arn)
            .build()
    }

    /// DynamoDB takes one sort of change to a call, and refuses the next while the table is busy.
    /// The engine then comes back, and what is already so is no longer in the list.
    async fn reshape(&self, aws: &Aws, live: &Self, update: &Update<Self>) -> Result {
        let change = || aws.dynamodb().update_table().table_name(&self.name);
        let indexes = Changes::between(&live.global_secondary_index, &self.global_secondary_index)?;
        let mut calls = Vec::from_iter(
            indexes
                .deletes
                .into_iter()
                .map(|delete| change().global_secondary_index_updates(delete)),
        );
        let resizes = Some(indexes.resizes).filter(|resizes| !resizes.is_empty());
        let rebills = live.billing_mode != self.billing_mode;
        let rescales =
            (live.read_capacity, live.write_capacity) != (self.read_capacity, self.write_capacity);
        if rebills || rescales || resizes.is_some() {
            let units = throughput(self.read_capacity, self.write_capacity)?.filter(|_| rescales);
            let call =
                change().set_billing_mode(self.billing_mode.clone().filter(|_| rebills).put());
            calls.push(
                call.set_provisioned_throughput(units).set_global_secondary_index_updates(resizes),
            );
        }
        for create in indexes.creates {
            calls.push(
                change()
                    .set_attribute_definitions(Attribute::definitions(&self.attribute)?)
                    .global_secondary_index_updates(create),
            );
        }
        if live.stream_view_type != self.stream_view_type {
            for enabled in [(live, false), (self, true)]
                .into_iter()
                .filter_map(|(side, enabled)| side.stream_enabled.then_some(enabled))
            {
                calls.push(change().stream_specification(self.stream(enabled)?));
            }
        }
        if live.table_class != self.table_class {
            calls.push(change().set_table_class(self.table_class.put()));
        }
        if update.touches(&["serverSideEncryption"])
            && live.server_side_encryption != self.server_side_encryption
        {
            calls.push(change().sse_specification(self.encryption()));
        }
        if live.deletion_protection_enabled != self.deletion_protection_enabled {
            calls.push(change().deletion_protection_enabled(self.deletion_protection_enabled));
        }
        for call in calls {
            call.send().await.map_err(|error| match AwsError::from(error) {
                AwsError(fault)
                    if fault.code == "LimitExceededException"
                        && fault.message.contains("simultaneously") =>
                {
                    Fault { kind: FaultKind::InUse, ..fault }
                }
                AwsError(fault) => fault,
            })?;
        }
        Ok(())
    }
}

#[async_trait]
impl Kind<Aws> for Table {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        safeguards: &[
            Safeguard::flag("deletionProtectionEnabled", Stake::Lock),
            Safeguard::flag("pointInTimeRecovery.enabled", Stake::Data),
            Safeguard::new("ttl.enabled", Safer::When("false"), Stake::Data).with(&["ttl"]),
            Safeguard::flag("serverSideEncryption.enabled", Stake::Protection)
                .with(&["serverSideEncryption"]),
            Safeguard::new("serverSideEncryption.kmsKeyArn", Safer::Set, Stake::Protection),
        ],
        address: Some("dynamodb:{region}:{account}:table/{name}"),
        replaces: &["name", "hashKey", "rangeKey", "localSecondaryIndex"],
        computed: &["serverSideEncryption.kmsKeyArn"],
        unique: &["name"],
        seconds_to_ready: 8,
        seconds_to_go: 5,
        pace: Pace::new(20, 5.0),
        manifest: Some(Manifest {
            keys: &["serverSideEncryption.kmsKeyArn"],
            ..Manifest::new(2, Naming::Field("name")).referring(&[(
                "serverSideEncryption.kmsKeyArn",
                "kms/Key",
                "arn",
            )])
        }),
        terraform: Some("aws_dynamodb_table"),
        ..Schema::new("dynamodb/Table", Identity::Name)
    };

    fn tidy(&mut self) {
        if self.billing_mode.get_or_insert_with(|| "PROVISIONED".into()) == BY_REQUEST {
            (self.read_capacity, self.write_capacity) = (None, None);
            self.global_secondary_index =
                self.global_secondary_index.iter().map(GlobalIndex::without_capacity).collect();
        }
        self.table_class.get_or_insert_with(|| "STANDARD".into());
        self.stream_view_type.take_if(|_| !self.stream_enabled);
        self.ttl.attribute_name.take_if(|_| !self.ttl.enabled);
    }

    fn check(&self) -> Result<(), String> {
        require(
            self.stream_enabled == self.stream_view_type.is_some(),
            "streamEnabled needs streamViewType",
        )?;
        require(self.ttl.enabled == self.ttl.attribute_name.is_some(), "ttl needs attributeName")
    }

    fn natural_key(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        each_found(subjects, |subject| read_one(aws, &subject.spec.name)).await
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        let global = spec
            .global_secondary_index
            .iter()
            .map(GlobalIndex::to_sdk)
            .collect::<Result<Vec<_>>>()?;
        let local = spec
            .local_secondary_index
            .iter()
            .map(|index| index.to_sdk(&spec.hash_key))
            .collect::<Result<Vec<_>>>()?;
        aws.dynamodb()
            .create_table()
            .table_name(&spec.name)
            .set_key_schema(key_schema(&spec.hash_key, spec.range_key.as_ref())?)
            .set_attribute_definitions(Attribute::definitions(&spec.attribute)?)
            .set_billing_mode(spec.billing_mode.put())
            .set_provisioned_throughput(throughput(spec.read_capacity, spec.write_capacity)?)
            .set_global_secondary_indexes(Some(global).filter(|indexes| !indexes.is_empty()))
            .set_local_secondary_indexes(Some(local).filter(|indexes| !indexes.is_empty()))
            .deletion_protection_enabled(spec.deletion_protection_enabled)
            .set_stream_specification(Some(spec.stream(true)?).filter(|_| spec.stream_enabled))
            .set_table_class(spec.table_class.put())
            .set_sse_specification(spec.server_side_encryption.enabled.then(|| spec.encryption()))
            .set_tags(tag_list(tags)?)
            .send()
            .await?;
        created(Some(&spec.name))
    }

    async fn update(aws: &Aws, name: &str, spec: &Self, update: &Update<Self>) -> Result {
        let (client, live) = (aws.dynamodb(), &update.live);
        let expiry = spec.ttl.change_from(&live.ttl)?;
        if live.point_in_time_recovery != spec.point_in_time_recovery {
            let recovery = sdk::PointInTimeRecoverySpecification::builder()
                .point_in_time_recovery_enabled(spec.point_in_time_recovery.enabled);
            client
                .update_continuous_backups()
                .table_name(name)
                .point_in_time_recovery_specification(recovery.build()?)
                .send()
                .await?;
        }
        spec.reshape(aws, live, update).await?;
        // Last, because it cannot be undone for an hour.
        if let Some(expiry) = expiry {
            let call = client.update_time_to_live().table_name(name);
            call.time_to_live_specification(expiry).send().await.map_err(|error| {
                let AwsError(mut fault) = AwsError::from(error);
                if fault.message.contains("modified multiple times") {
                    fault.message.push_str(". Retry an hour after the last change to ttl");
                }
                fault
            })?;
        }
        Ok(())
    }

    async fn retag(aws: &Aws, name: &str, retag: &Retag) -> Result {
        let arn = aws.arn("dynamodb", &format!("table/{name}"));
        if !retag.remove.is_empty() {
            aws.dynamodb()
                .untag_resource()
                .resource_arn(&arn)
                .set_tag_keys(Some(retag.remove.clone()))
                .send()
                .await?;
        }
        if !retag.set.is_empty() {
            aws.dynamodb()
                .tag_resource()
                .resource_arn(&arn)
                .set_tags(tag_list(&retag.set)?)
                .send()
                .await?;
        }
        Ok(())
    }

    /// A table's count of items is hours old, so this looks for one.
    async fn contents(aws: &Aws, subject: &Subject<Self>) -> Result<Option<String>> {
        let call = aws.dynamodb().scan().table_name(id_of(subject)).select(sdk::Select::Count);
        let reply = call.limit(1).consistent_read(true).send().await?;
        Ok((reply.count > 0).then(|| "it is not empty".into()))
    }

    async fn unprotect(aws: &Aws, name: &str, spec: &Self) -> Result {
        if spec.deletion_protection_enabled {
            aws.dynamodb()
                .update_table()
                .table_name(name)
                .deletion_protection_enabled(false)
                .send()
                .await?;
        }
        Ok(())
    }

    async fn delete(aws: &Aws, name: &str, _: &Self) -> Result {
        aws.dynamodb().delete_table().table_name(name).send().await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(from: Option<&str>, to: Option<&str>) -> Result<Option<(String, bool)>> {
        let [live, wanted] = [from, to]
            .map(|name| Expiry { attribute_name: nonempty(name), enabled: name.is_some() });
        Ok(wanted.change_from(&live)?.map(|change| (change.attribute_name, change.enabled)))
    }

    #[test]
    fn expiry_is_turned_on_or_off_by_one_call() {
        assert_eq!(change(None, Some("a")).unwrap(), Some(("a".to_owned(), true)));
        assert_eq!(change(Some("a"), None).unwrap(), Some(("a".to_owned(), false)));
        assert_eq!(change(Some("a"), Some("a")).unwrap(), None);
        assert_eq!(change(None, None).unwrap(), None);
    }

    #[test]
    fn moving_expiry_to_another_attribute_is_refused() {
        let AwsError(fault) = change(Some("a"), Some("b")).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Refused);
        assert!(fault.message.contains("ttl.enabled false, wait an hour"), "{fault}");
    }
}
