//! SDK clients, built on first use for each region.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{Region, SdkConfig};
use stackdrop_formats::lookup::Home;
use stackdrop_model::schema::GLOBAL;

/// A call that starts at the end of a step's working time must end before its function does.
const LONGEST_CALL: Duration = Duration::from_secs(12);

macro_rules! clients {
    ($($name:ident: $sdk:ident),+ $(,)?) => {
        /// The clients of one region.
        pub struct Aws {
            config: SdkConfig,
            /// The installation's own, where `config` is a team's.
            own: Option<SdkConfig>,
            pub region: String,
            pub home: Home,
            $($name: OnceLock<$sdk::Client>,)+
        }

        impl Aws {
            fn new(config: SdkConfig, own: Option<SdkConfig>, region: String, home: Home) -> Self {
                Self { config, own, region, home, $($name: OnceLock::new(),)+ }
            }

            $(pub fn $name(&self) -> &$sdk::Client {
                self.$name.get_or_init(|| $sdk::Client::new(&self.config))
            })+
        }
    };
}

clients! {
    autoscaling: aws_sdk_autoscaling,
    dynamodb: aws_sdk_dynamodb,
    ec2: aws_sdk_ec2,
    elb: aws_sdk_elasticloadbalancingv2,
    iam: aws_sdk_iam,
    kms: aws_sdk_kms,
    rds: aws_sdk_rds,
    resource_groups: aws_sdk_resourcegroups,
    s3: aws_sdk_s3,
    secrets: aws_sdk_secretsmanager,
    sqs: aws_sdk_sqs,
    ssm: aws_sdk_ssm,
}

impl Aws {
    /// The ARN of something in this account and region.
    pub fn arn(&self, service: &str, resource: &str) -> String {
        self.home.arn(service, &self.region, resource)
    }

    /// For uploads and secrets, which only the installation's own role may read.
    pub fn installation(&self, region: &str) -> Self {
        let config = self
            .own
            .as_ref()
            .unwrap_or(&self.config)
            .to_builder()
            .region(Region::new(region.to_owned()));
        Self::new(config.build(), None, region.to_owned(), self.home.clone())
    }
}

pub struct Regions {
    config: SdkConfig,
    own: Option<SdkConfig>,
    home: Home,
    built: Mutex<BTreeMap<(String, u32), Arc<Aws>>>,
}

impl Regions {
    pub fn new(config: &SdkConfig, own: Option<&SdkConfig>, home: &Home) -> Self {
        Self {
            config: config.clone(),
            own: own.cloned(),
            home: home.clone(),
            built: Mutex::default(),
        }
    }

    pub fn for_reads(&self, region: &str) -> Arc<Aws> {
        self.with_attempts(region, 3)
    }

    /// The SDK's own retry of a create that takes no token would make two resources.
    pub fn for_writes(&self, region: &str) -> Arc<Aws> {
        self.with_attempts(region, 1)
    }

    fn with_attempts(&self, region: &str, attempts: u32) -> Arc<Aws> {
        let region = if region == GLOBAL { &self.home.region } else { region };
        let build = || {
            let timeouts = TimeoutConfig::builder()
                .connect_timeout(Duration::from_secs(4))
                .operation_timeout(LONGEST_CALL)
                .build();
            let limited = |config: &SdkConfig| {
                let retries = RetryConfig::standard().with_max_attempts(attempts);
                config
                    .to_builder()
                    .region(Region::new(region.to_owned()))
                    .retry_config(retries)
                    .timeout_config(timeouts.clone())
                    .build()
            };
            Arc::new(Aws::new(
                limited(&self.config),
                self.own.as_ref().map(limited),
                region.to_owned(),
                self.home.clone(),
            ))
        };
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        built.entry((region.to_owned(), attempts)).or_insert_with(build).clone()
    }
}
