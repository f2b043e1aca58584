//! The names of what `infra/template.yaml` makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_s3::config::SharedCredentialsProvider;
use stackdrop_alibaba::AlibabaCloud;
use stackdrop_aws::AwsCloud;
use stackdrop_engine::{Engine, Ports};
use stackdrop_formats::Formats;
use stackdrop_formats::lookup::{Home, Team};
use stackdrop_model::arn::Arn;

use crate::clouds::{Account, Clouds, catalog};
use crate::{Bucket, Bus, Queues, SystemClock, Table, Teams};

#[derive(Clone, Debug)]
pub struct Installation {
    pub partition: String,
    pub account: String,
    pub region: String,
    pub bucket: String,
    pub table: String,
    pub bus: String,
    pub intake_queue: String,
    pub step_queue: String,
    pub dead_letter_queue: String,
    /// Ours, and then those of the parameter `AllowedBoundaries`.
    pub boundaries: Vec<String>,
    pub teams: Teams,
}

/// What an engine is for.
#[derive(Default)]
pub struct Duty {
    /// It is the step function's, the only one that changes the cloud.
    pub changes: bool,
    /// It reads a file for Terraform to run.
    pub exports: bool,
    /// The secrets that a preview takes to have a new value.
    pub promised: BTreeSet<String>,
}

impl Installation {
    /// `value` is asked for each name as the template's outputs spell it.
    pub fn from_names(value: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let get =
            |name| value(name).ok_or_else(|| format!("the installation does not give its {name}"));
        Ok(Self {
            partition: get("Partition")?,
            account: get("Account")?,
            region: get("Region")?,
            bucket: get("Bucket")?,
            table: get("Table")?,
            bus: get("Bus")?,
            intake_queue: get("IntakeQueue")?,
            step_queue: get("StepQueue")?,
            dead_letter_queue: get("DeadLetterQueue")?,
            boundaries: get("Boundaries")
                .unwrap_or_default()
                .split(',')
                .map(str::trim)
                .filter(|arn| !arn.is_empty())
                .map(str::to_owned)
                .collect(),
            teams: Teams::parse(&get("Teams").unwrap_or("{}".into()), &get("Account")?)?,
        })
    }

    /// As the template tells the functions.
    pub fn from_environment() -> Result<Self, String> {
        Self::from_names(|name| std::env::var(format!("STACKDROP_{}", name.to_uppercase())).ok())
    }

    pub fn home(&self) -> Home {
        let Self { partition, account, region, bucket, boundaries, .. } = self.clone();
        Home { partition, account, region, bucket, boundaries, ..Home::default() }
    }

    /// No role is assumed until a call needs it.
    async fn clouds(&self, config: &SdkConfig, duty: Duty) -> Clouds {
        let own =
            Arc::new(AwsCloud::new(config, Home { spares_bucket: duty.exports, ..self.home() }));
        let alibaba = Arc::new(AlibabaCloud::new(own.clone(), !self.teams.0.is_empty()));
        let account = |aws: Arc<AwsCloud>| Account {
            formats: Formats {
                catalog: catalog(),
                lookup: aws.clone(),
                alibaba: alibaba.clone(),
                promised: duty.promised.clone(),
            },
            aws,
        };
        let mut by_team = BTreeMap::new();
        for (name, team) in &self.teams.0 {
            let role = AssumeRoleProvider::builder(if duty.changes {
                &team.role
            } else {
                &team.read_role
            });
            let role =
                role.session_name(format!("stackdrop-{name}")).configure(config).build().await;
            let assumed = config
                .to_builder()
                .credentials_provider(SharedCredentialsProvider::new(role))
                .build();
            let is_usable = |arn: &&String| {
                Arn::parse(arn)
                    .is_some_and(|arn| arn.account == team.account() || arn.account == "aws")
            };
            let home = Home {
                account: team.account().to_owned(),
                spares_bucket: true,
                boundaries: team
                    .boundary
                    .iter()
                    .chain(self.boundaries.iter().filter(is_usable))
                    .cloned()
                    .collect(),
                team: Some(Team {
                    name: name.clone(),
                    provider_configs: team.provider_configs.clone(),
                }),
                ..self.home()
            };
            by_team.insert(
                name.clone(),
                account(Arc::new(AwsCloud::for_team(&assumed, config, home))),
            );
        }
        Clouds { own: account(own), by_team, teams: self.teams.clone(), alibaba }
    }

    pub async fn engine(&self, config: &SdkConfig, duty: Duty) -> Engine {
        let clouds = Arc::new(self.clouds(config, duty).await);
        // A connection that hangs should cost one retry, not the whole invocation.
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(Duration::from_secs(4))
            .operation_attempt_timeout(Duration::from_secs(15));
        let config = config.to_builder().timeout_config(timeouts.build()).build();
        Engine::new(Ports {
            store: Arc::new(Table::new(&config, &self.table)),
            objects: Arc::new(Bucket::new(&config, &self.bucket)),
            queue: Arc::new(Queues::new(&config, self)),
            events: Arc::new(Bus::new(&config, &self.bus)),
            clock: Arc::new(SystemClock),
            cloud: clouds.clone(),
            reader: clouds,
            installation: self.bucket.clone(),
        })
    }
}
