//! Reads a database as it will be once its pending changes are made.

use aws_sdk_rds::types::{DbInstance, Filter, PendingModifiedValues};

use super::Database;
use crate::kind::*;
use crate::rds::read_tags;

/// In any other state a database is on its way to one of these.
const AT_REST: [&str; 4] = ["available", "stopped", "storage-full", "storage-optimization"];

/// The output that gives the storage as it is, however far it has grown by itself.
pub const SIZE: &str = "allocatedStorageActual";

pub async fn describe(aws: &Aws, filter: &str, values: Vec<String>) -> Result<Vec<DbInstance>> {
    let pages = each(values.chunks(100), |values| async move {
        let filter = Filter::builder().name(filter).set_values(Some(values.to_vec())).build();
        Ok(aws
            .rds()
            .describe_db_instances()
            .filters(filter)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await?)
    });
    Ok(pages.await?.into_iter().flatten().collect())
}

fn described(database: &DbInstance, pending: PendingModifiedValues) -> Database {
    let mut logs: std::collections::BTreeSet<String> =
        take(&database.enabled_cloudwatch_logs_exports);
    if let Some(change) = pending.pending_cloudwatch_logs_exports() {
        logs.extend(change.log_types_to_enable().iter().cloned());
        logs.retain(|log| !change.log_types_to_disable().contains(log));
    }
    let groups =
        database.vpc_security_groups().iter().filter(|group| group.status() != Some("removing"));
    Database {
        identifier: take(&database.db_instance_identifier),
        replicate_source_db: take(&database.read_replica_source_db_instance_identifier),
        engine: take(&database.engine),
        engine_version: pending.engine_version.or(database.engine_version.clone()),
        instance_class: pending.db_instance_class.unwrap_or(owned(database.db_instance_class())),
        db_name: take(&database.db_name),
        username: take(&database.master_username),
        manage_master_user_password: database.master_user_secret.is_some(),
        allocated_storage: pending.allocated_storage.or(database.allocated_storage),
        max_allocated_storage: database
            .max_allocated_storage
            .filter(|most| Some(*most) != database.allocated_storage),
        storage_type: pending.storage_type.or(database.storage_type.clone()),
        iops: pending.iops.or(database.iops),
        storage_throughput: pending.storage_throughput.or(database.storage_throughput),
        storage_encrypted: database.storage_encrypted == Some(true),
        kms_key_id: take(&database.kms_key_id),
        db_subnet_group_name: pending
            .db_subnet_group_name
            .or(database.db_subnet_group().and_then(|group| take(&group.db_subnet_group_name))),
        vpc_security_group_ids: Some(
            groups.map(|group| owned(group.vpc_security_group_id())).collect(),
        ),
        availability_zone: take(&database.availability_zone),
        multi_az: pending.multi_az.or(database.multi_az) == Some(true),
        port: pending.port.or(database.endpoint().and_then(|endpoint| endpoint.port)),
        publicly_accessible: database.publicly_accessible == Some(true),
        network_type: take(&database.network_type),
        parameter_group_name: database
            .db_parameter_groups()
            .first()
            .and_then(|group| take(&group.db_parameter_group_name)),
        option_group_name: database
            .option_group_memberships()
            .last()
            .and_then(|group| take(&group.option_group_name)),
        ca_cert_identifier: pending
            .ca_certificate_identifier
            .or(database.ca_certificate_identifier.clone()),
        license_model: pending.license_model.or(database.license_model.clone()),
        backup_retention_period: pending
            .backup_retention_period
            .or(database.backup_retention_period),
        backup_window: take(&database.preferred_backup_window),
        maintenance_window: take(&database.preferred_maintenance_window),
        auto_minor_version_upgrade: database.auto_minor_version_upgrade,
        copy_tags_to_snapshot: database.copy_tags_to_snapshot == Some(true),
        deletion_protection: database.deletion_protection == Some(true),
        iam_database_authentication_enabled: pending
            .iam_database_authentication_enabled
            .or(database.iam_database_authentication_enabled)
            == Some(true),
        enabled_cloudwatch_logs_exports: logs,
        monitoring_interval: database.monitoring_interval,
        monitoring_role_arn: take(&database.monitoring_role_arn),
        performance_insights_enabled: database.performance_insights_enabled == Some(true),
        performance_insights_retention_period: database.performance_insights_retention_period,
        ..Database::default()
    }
}

/// What RDS does by itself, because the manifest lets it, is no difference.
fn allow_for(declared: &Database, live: &mut Database) {
    live.storage_encrypted &= declared.storage_encrypted || declared.replicate_source_db.is_none();
    if declared.max_allocated_storage.is_some()
        && live.allocated_storage > declared.allocated_storage
    {
        live.allocated_storage = declared.allocated_storage;
    }
    let Some((wanted, running)) =
        declared.engine_version.as_ref().zip(live.engine_version.as_ref())
    else {
        return;
    };
    let numbers = |version: &str| {
        Vec::from_iter(version.split('.').filter_map(|part| part.parse::<u32>().ok()))
    };
    let (asked, got) = (numbers(wanted), numbers(running));
    let major = if live.engine.as_deref() == Some("postgres") { 1 } else { 2 };
    // An engine never goes back, and these groups belong to its major version.
    if got.get(..major) > asked.get(..major) && asked.len() >= major {
        live.option_group_name =
            declared.option_group_name.clone().or(live.option_group_name.take());
        live.parameter_group_name =
            declared.parameter_group_name.clone().or(live.parameter_group_name.take());
    }
    let is_later_minor = declared.auto_minor_version_upgrade == Some(true)
        && got > asked
        && got.get(..major) == asked.get(..major);
    if got.starts_with(&asked) || is_later_minor {
        live.engine_version = Some(wanted.clone());
    }
}

pub fn live(database: &DbInstance, declared: &Database) -> Live<Database> {
    let pending = database
        .pending_modified_values
        .clone()
        .unwrap_or(PendingModifiedValues::builder().build());
    let mut spec = described(database, pending);
    let size = word(spec.allocated_storage.as_ref());
    allow_for(declared, &mut spec);
    let status = owned(database.db_instance_status());
    let (condition, unseen): (_, &[_]) = match status.as_str() {
        "deleting" => (Condition::Deleting, &[]),
        _ if status == "failed" || status.starts_with("incompatible-") => {
            let remedy = "Its events in the RDS console give the cause; correct that, then retry";
            (failure(&format!("the database is {status}"), remedy), &[])
        }
        _ if AT_REST.contains(&status.as_str()) => (Condition::Ready, &[]),
        // These show only near the end of a create.
        _ => (
            Condition::Pending(format!("the database is {status}")),
            &[
                "port",
                "availabilityZone",
                "multiAz",
                "monitoringInterval",
                "performanceInsightsEnabled",
                "enabledCloudwatchLogsExports",
            ],
        ),
    };
    let (address, port) =
        (database.endpoint().and_then(|endpoint| endpoint.address()), word(spec.port.as_ref()));
    let endpoint = address.zip(port.as_ref()).map(|(address, port)| format!("{address}:{port}"));
    Live {
        condition,
        unseen,
        ..Live::new(database.dbi_resource_id(), spec, read_tags(database.tag_list()))
    }
    .output("arn", database.db_instance_arn())
    .output(SIZE, size.as_deref())
    .output("address", address)
    .output("host", address)
    .output("port", port.as_deref())
    .output("endpoint", endpoint.as_deref())
    .output("username", database.master_username())
    .output("identifier", database.db_instance_identifier())
    .output("engineVersionActual", database.engine_version())
}
