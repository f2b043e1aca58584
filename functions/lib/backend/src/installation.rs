//! The names of what `infra/template.yaml` makes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::timeout::TimeoutConfig;
use stackdrop_alibaba::AlibabaCloud;
use stackdrop_aws::AwsCloud;
use stackdrop_engine::{Engine, Ports};
use stackdrop_formats::Formats;
use stackdrop_formats::lookup::Home;

use crate::clouds::{Clouds, catalog};
use crate::{Bucket, Bus, Queues, SystemClock, Table};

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
        })
    }

    /// As the template tells the functions.
    pub fn from_environment() -> Result<Self, String> {
        Self::from_names(|name| std::env::var(format!("STACKDROP_{}", name.to_uppercase())).ok())
    }

    pub fn home(&self) -> Home {
        let Self { partition, account, region, bucket, .. } = self.clone();
        Home { partition, account, region, bucket }
    }

    /// The engine, on this installation. `promised` holds the secrets that a preview takes to exist.
    pub fn engine(&self, config: &SdkConfig, promised: BTreeSet<String>) -> Engine {
        let aws = Arc::new(AwsCloud::new(config, self.home()));
        let alibaba = Arc::new(AlibabaCloud::new(aws.clone()));
        let reader = Arc::new(Formats {
            catalog: catalog(),
            lookup: aws.clone(),
            alibaba: alibaba.clone(),
            promised,
        });
        let cloud = Arc::new(Clouds { aws, alibaba, catalog: catalog() });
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
            cloud,
            reader,
            installation: self.bucket.clone(),
        })
    }
}
