//! `rds/Instance`. Its physical id is its resource id, `db-…`, which is never used twice.

mod delete;
mod read;

use std::collections::BTreeSet;

use aws_sdk_rds::types::{CloudwatchLogsExportConfiguration, DbInstance};

use self::read::{SIZE, describe, live};
use super::{WRITES, tag_list};
use crate::kind::*;
use crate::secretsmanager::reveal;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Database {
    identifier: Option<String>,
    replicate_source_db: Option<String>,
    engine: Option<String>,
    engine_version: Option<String>,
    instance_class: String,
    db_name: Option<String>,
    username: Option<String>,
    password: Option<SecretRef>,
    manage_master_user_password: bool,
    allocated_storage: Option<i32>,
    max_allocated_storage: Option<i32>,
    storage_type: Option<String>,
    iops: Option<i32>,
    storage_throughput: Option<i32>,
    storage_encrypted: bool,
    kms_key_id: Option<String>,
    db_subnet_group_name: Option<String>,
    vpc_security_group_ids: Option<BTreeSet<String>>,
    availability_zone: Option<String>,
    multi_az: bool,
    port: Option<i32>,
    publicly_accessible: bool,
    network_type: Option<String>,
    parameter_group_name: Option<String>,
    option_group_name: Option<String>,
    ca_cert_identifier: Option<String>,
    license_model: Option<String>,
    backup_retention_period: Option<i32>,
    backup_window: Option<String>,
    maintenance_window: Option<String>,
    auto_minor_version_upgrade: Option<bool>,
    copy_tags_to_snapshot: bool,
    deletion_protection: bool,
    iam_database_authentication_enabled: bool,
    enabled_cloudwatch_logs_exports: BTreeSet<String>,
    monitoring_interval: Option<i32>,
    monitoring_role_arn: Option<String>,
    performance_insights_enabled: bool,
    performance_insights_retention_period: Option<i32>,
    allow_major_version_upgrade: Option<bool>,
    apply_immediately: Option<bool>,
    skip_final_snapshot: Option<bool>,
    final_snapshot_identifier: Option<String>,
    delete_automated_backups: Option<bool>,
}

// Create and modify take these same members, with no type in common. `$sends` picks among them.
macro_rules! with_settings {
    ($call:expr, $spec:expr, $sends:expr) => {{
        let storage = $sends(&["allocatedStorage", "storageType", "iops", "storageThroughput"]);
        let monitoring = $sends(&["monitoringInterval", "monitoringRoleArn"]);
        let insights =
            $sends(&["performanceInsightsEnabled", "performanceInsightsRetentionPeriod"]);
        $call
            .set_engine_version($spec.engine_version.clone().filter(|_| $sends(&["engineVersion"])))
            .set_db_instance_class($sends(&["instanceClass"]).then(|| $spec.instance_class.clone()))
            .set_manage_master_user_password(
                $sends(&["manageMasterUserPassword"]).then_some($spec.manage_master_user_password),
            )
            .set_allocated_storage($spec.allocated_storage.filter(|_| storage))
            .set_storage_type($spec.storage_type.clone().filter(|_| storage))
            .set_iops($spec.iops.filter(|_| storage))
            .set_storage_throughput($spec.storage_throughput.filter(|_| storage))
            .set_max_allocated_storage($spec.max_allocated_storage)
            .set_db_subnet_group_name(
                $spec.db_subnet_group_name.clone().filter(|_| $sends(&["dbSubnetGroupName"])),
            )
            .set_vpc_security_group_ids($spec.vpc_security_group_ids.as_ref().and_then(Put::put))
            .set_multi_az($sends(&["multiAz"]).then_some($spec.multi_az))
            .publicly_accessible($spec.publicly_accessible)
            .set_network_type($spec.network_type.clone().filter(|_| $sends(&["networkType"])))
            .set_db_parameter_group_name(
                $spec.parameter_group_name.clone().filter(|_| $sends(&["parameterGroupName"])),
            )
            .set_option_group_name(
                $spec.option_group_name.clone().filter(|_| $sends(&["optionGroupName"])),
            )
            .set_ca_certificate_identifier(
                $spec.ca_cert_identifier.clone().filter(|_| $sends(&["caCertIdentifier"])),
            )
            .set_license_model($spec.license_model.clone().filter(|_| $sends(&["licenseModel"])))
            .set_backup_retention_period($spec.backup_retention_period)
            .set_preferred_backup_window($spec.backup_window.clone())
            .set_preferred_maintenance_window($spec.maintenance_window.clone())
            .set_auto_minor_version_upgrade($spec.auto_minor_version_upgrade)
            .copy_tags_to_snapshot($spec.copy_tags_to_snapshot)
            .deletion_protection($spec.deletion_protection)
            .set_enable_iam_database_authentication(
                $sends(&["iamDatabaseAuthenticationEnabled"])
                    .then_some($spec.iam_database_authentication_enabled),
            )
            .set_monitoring_interval($spec.monitoring_interval.filter(|_| monitoring))
            .set_monitoring_role_arn($spec.monitoring_role_arn.clone().filter(|_| monitoring))
            .set_enable_performance_insights(insights.then_some($spec.performance_insights_enabled))
            .set_performance_insights_retention_period(
                $spec.performance_insights_retention_period.filter(|_| insights),
            )
    }};
}

impl Database {
    async fn password(&self, aws: &Aws) -> Result<Option<String>> {
        futures::future::OptionFuture::from(
            self.password.as_ref().map(|secret| reveal(aws, secret)),
        )
        .await
        .transpose()
    }
}

async fn find(aws: &Aws, id: &str) -> Result<DbInstance> {
    let found = describe(aws, "dbi-resource-id", vec![id.to_owned()]).await?.pop();
    Ok(found
        .ok_or_else(|| Fault::new(FaultKind::NotFound, "", format!("there is no database {id}")))?)
}

/// Every call but a read takes the identifier, which a manifest that adopts need not give.
async fn identifier_of(aws: &Aws, id: &str) -> Result<String> {
    given(find(aws, id).await?.db_instance_identifier)
}

#[async_trait]
impl Kind<Aws> for Database {
    const SCHEMA: Schema = Schema {
        data: Data::Store,
        safeguards: &[
            Safeguard::flag("deletionProtection", Stake::Lock),
            Safeguard::new("backupRetentionPeriod", Safer::Higher(None), Stake::Data),
            Safeguard::new("performanceInsightsRetentionPeriod", Safer::Higher(None), Stake::Data)
                .with(&["performanceInsightsEnabled"]),
            Safeguard::new("skipFinalSnapshot", Safer::Unless("true"), Stake::Protection),
            Safeguard::new("deleteAutomatedBackups", Safer::When("false"), Stake::Protection),
            Safeguard::new("manageMasterUserPassword", Safer::Unchanged, Stake::Password)
                .with(&["password"]),
        ],
        access: &[
            Access::Passes("monitoringRoleArn"),
            Access::Copies("replicateSourceDb"),
            Access::Public { flag: "publiclyAccessible", groups: "vpcSecurityGroupIds" },
        ],
        address: Some("rds:{region}:{account}:db:{identifier}"),
        replaces: &[
            "identifier",
            "replicateSourceDb",
            "engine",
            "dbName",
            "username",
            "storageEncrypted",
            "kmsKeyId",
            "availabilityZone",
        ],
        computed: &[
            "identifier",
            "engine",
            "engineVersion",
            "dbName",
            "username",
            "allocatedStorage",
            "storageType",
            "iops",
            "storageThroughput",
            "kmsKeyId",
            "dbSubnetGroupName",
            "vpcSecurityGroupIds",
            "availabilityZone",
            "port",
            "networkType",
            "parameterGroupName",
            "optionGroupName",
            "caCertIdentifier",
            "licenseModel",
            "backupRetentionPeriod",
            "backupWindow",
            "maintenanceWindow",
            "monitoringRoleArn",
            "performanceInsightsRetentionPeriod",
        ],
        unread: &[
            "password",
            "allowMajorVersionUpgrade",
            "applyImmediately",
            "skipFinalSnapshot",
            "finalSnapshotIdentifier",
            "deleteAutomatedBackups",
        ],
        grows: &["allocatedStorage", "engineVersion"],
        unique: &["identifier"],
        awaits_ready: &["replicateSourceDb"],
        interrupts: Some((&["instanceClass", "engineVersion", "port"], "it restarts for this")),
        echoes: Some(("port", &["port", "endpoint"])),
        seconds_to_ready: 420,
        seconds_to_go: 300,
        pace: WRITES,
        manifest: Some(Manifest {
            keys: &["kmsKeyId"],
            connection: &["address", "endpoint", "host", "port", "username"],
            ..Manifest::new(3, Naming::AssignedAndNamed("identifier"))
                .referring(&[
                    ("dbSubnetGroupName", "rds/SubnetGroup", "id"),
                    ("kmsKeyId", "kms/Key", "arn"),
                    ("replicateSourceDb", "rds/Instance", "identifier"),
                    ("monitoringRoleArn", "iam/Role", "arn"),
                    ("vpcSecurityGroupIds", "ec2/SecurityGroup", "id"),
                ])
                .assuming(&[
                    ("backupTarget", "region"),
                    ("blueGreenUpdate.enabled", "false"),
                    ("customerOwnedIpEnabled", "false"),
                    ("dedicatedLogVolume", "false"),
                    ("engineLifecycleSupport", "open-source-rds-extended-support"),
                    ("upgradeStorageConfig", "false"),
                ])
        }),
        terraform: Some("aws_db_instance"),
        ..Schema::new("rds/Instance", Identity::Name)
    };

    fn tidy(&mut self) {
        let lowered = [&mut self.identifier, &mut self.engine, &mut self.maintenance_window];
        lowered.into_iter().flatten().for_each(|text| text.make_ascii_lowercase());
        self.auto_minor_version_upgrade.get_or_insert(true);
        self.monitoring_interval.get_or_insert(0);
        for number in [
            &mut self.max_allocated_storage,
            &mut self.iops,
            &mut self.storage_throughput,
            &mut self.performance_insights_retention_period,
        ] {
            number.take_if(|number| *number == 0);
        }
    }

    fn check(&self) -> Result<(), String> {
        require(
            self.password.is_none() || !self.manage_master_user_password,
            "give passwordSecretRef or manageMasterUserPassword, not both",
        )
    }

    fn natural_key(&self) -> Option<String> {
        self.identifier.clone()
    }

    async fn read(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<Live<Self>>> {
        let ids = subjects.iter().filter_map(|subject| subject.physical_id.clone()).collect();
        let unknown = subjects.iter().filter(|subject| subject.physical_id.is_none());
        let names = unknown.filter_map(|subject| subject.spec.identifier.clone()).collect();
        let (by_id, by_name) = futures::try_join!(
            describe(aws, "dbi-resource-id", ids),
            describe(aws, "db-instance-id", names)
        )?;
        let found = by_id.iter().chain(&by_name).filter_map(|database| {
            let is_its = |subject: &&Subject<Self>| {
                subject.physical_id == database.dbi_resource_id
                    || subject.spec.identifier == database.db_instance_identifier
            };
            Some(live(database, &subjects.iter().find(is_its)?.spec))
        });
        Ok(found.collect())
    }

    async fn create(aws: &Aws, Subject { spec, tags, .. }: &Subject<Self>) -> Result<Created> {
        if let Some(source) = &spec.replicate_source_db {
            // A replica takes the rest from its source, and `update` then sets what differs.
            let reply = aws
                .rds()
                .create_db_instance_read_replica()
                .set_db_instance_identifier(spec.identifier.clone())
                .source_db_instance_identifier(source)
                .db_instance_class(&spec.instance_class)
                .set_availability_zone(spec.availability_zone.clone())
                .set_kms_key_id(spec.kms_key_id.clone())
                .set_db_subnet_group_name(
                    spec.db_subnet_group_name.clone().filter(|_| source.starts_with("arn:")),
                )
                .set_vpc_security_group_ids(spec.vpc_security_group_ids.as_ref().and_then(Put::put))
                .publicly_accessible(spec.publicly_accessible)
                .set_tags(tag_list(tags))
                .send()
                .await?;
            return created(reply.db_instance().and_then(|database| database.dbi_resource_id()));
        }
        let reply = with_settings!(aws.rds().create_db_instance(), spec, |_: &[&str]| true)
            .set_db_instance_identifier(spec.identifier.clone())
            .set_engine(spec.engine.clone())
            .set_db_name(spec.db_name.clone())
            .set_master_username(spec.username.clone())
            .set_master_user_password(spec.password(aws).await?)
            .storage_encrypted(spec.storage_encrypted)
            .set_kms_key_id(spec.kms_key_id.clone())
            .set_availability_zone(spec.availability_zone.clone())
            .set_port(spec.port)
            .set_enable_cloudwatch_logs_exports(spec.enabled_cloudwatch_logs_exports.put())
            .set_tags(tag_list(tags))
            .send()
            .await?;
        created(reply.db_instance().and_then(|database| database.dbi_resource_id()))
    }

    async fn update(aws: &Aws, _: &str, spec: &Self, update: &Update<Self>) -> Result {
        let only_steers = |field: &str| {
            field == "tags" || (field != "password" && Self::SCHEMA.unread.contains(&field))
        };
        if update.differences.iter().all(|difference| only_steers(difference.root())) {
            return Ok(());
        }
        let (live, wanted) =
            (&update.live.enabled_cloudwatch_logs_exports, &spec.enabled_cloudwatch_logs_exports);
        let logs = CloudwatchLogsExportConfiguration::builder()
            .set_enable_log_types((wanted - live).put())
            .set_disable_log_types((live - wanted).put());
        let password = if update.touches(&["password", "manageMasterUserPassword"]) {
            spec.password(aws).await?
        } else {
            None
        };
        // Storage only grows.
        let size =
            update.outputs.get(SIZE).and_then(|size| size.parse().ok()).max(spec.allocated_storage);
        let sends = |fields: &[&str]| update.touches(fields);
        let reshapes =
            update.touches(&["allocatedStorage", "storageType", "iops", "storageThroughput"]);
        // Provisioned IOPS must be repeated with a new size.
        let is_provisioned = spec
            .storage_type
            .as_ref()
            .or(update.live.storage_type.as_ref())
            .is_some_and(|sort| sort.starts_with("io"));
        // A limit equal to the size turns the automatic growth off.
        let no_growth = size.filter(|_| update.touches(&["maxAllocatedStorage"]));
        with_settings!(aws.rds().modify_db_instance(), spec, sends)
            .set_allocated_storage(size.filter(|_| reshapes))
            .set_iops(
                spec.iops.or(update.live.iops.filter(|_| is_provisioned)).filter(|_| reshapes),
            )
            .set_db_instance_identifier(update.live.identifier.clone())
            .set_max_allocated_storage(spec.max_allocated_storage.or(no_growth))
            .set_master_user_password(password)
            .set_db_port_number(spec.port.filter(|_| update.touches(&["port"])))
            .set_cloudwatch_logs_export_configuration((live != wanted).then(|| logs.build()))
            .set_allow_major_version_upgrade(spec.allow_major_version_upgrade)
            .set_apply_immediately(spec.apply_immediately)
            .send()
            .await?;
        Ok(())
    }

    async fn retag(aws: &Aws, id: &str, retag: &Retag) -> Result {
        super::retag(aws, &aws.arn("rds", &format!("db:{}", identifier_of(aws, id).await?)), retag)
            .await
    }

    async fn unprotect(aws: &Aws, id: &str, spec: &Self) -> Result {
        if spec.deletion_protection {
            let call = aws
                .rds()
                .modify_db_instance()
                .db_instance_identifier(identifier_of(aws, id).await?);
            call.deletion_protection(false).apply_immediately(true).send().await?;
        }
        Ok(())
    }

    async fn contents(aws: &Aws, subject: &Subject<Self>) -> Result<Option<String>> {
        delete::why_it_stays(aws, id_of(subject)).await
    }

    async fn delete_all(aws: &Aws, subjects: &[Subject<Self>]) -> Result<Vec<String>> {
        each_found(subjects, |subject| delete::delete(aws, subject)).await
    }
}
