//! Finds the installation, and reads and writes its bucket.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::Stack;
use serde::de::DeserializeOwned;
use stackdrop_backend::{Bucket, Installation, describe};
use stackdrop_engine::ports::{Objects, Precondition};
use stackdrop_model::StackName;
use stackdrop_model::status::Status;

use crate::terminal::warn;

/// The CloudFormation stack that is the installation. There is one to an account and region.
pub const INSTALLATION: &str = "stackdrop";

pub async fn aws_config() -> Result<SdkConfig> {
    let config = aws_config::load_from_env().await;
    if config.region().is_none() {
        bail!("no AWS region is set; set AWS_REGION, or a region in your AWS profile");
    }
    Ok(config)
}

pub async fn find_installation(config: &SdkConfig) -> Result<Option<Stack>> {
    match aws_sdk_cloudformation::Client::new(config)
        .describe_stacks()
        .stack_name(INSTALLATION)
        .send()
        .await
    {
        Ok(reply) => Ok(reply.stacks.and_then(|mut stacks| stacks.pop())),
        Err(error) if error.message().is_some_and(|message| message.contains("does not exist")) => {
            Ok(None)
        }
        Err(error) => bail!("looking for the installation: {}", describe(&error)),
    }
}

pub fn outputs(stack: &Stack) -> BTreeMap<&str, &str> {
    stack
        .outputs()
        .iter()
        .filter_map(|output| output.output_key().zip(output.output_value()))
        .collect()
}

pub struct Session {
    pub config: SdkConfig,
    pub installation: Installation,
    pub bucket: Bucket,
}

impl Session {
    pub async fn connect() -> Result<Self> {
        let config = aws_config().await?;
        let region = config.region().map(ToString::to_string).unwrap_or_default();
        let absent = || {
            anyhow!(
                "stackdrop is not installed in {region}; run `stackdrop install --bucket NAME`, or set AWS_REGION"
            )
        };
        let stack = find_installation(&config).await?.ok_or_else(absent)?;
        let outputs = outputs(&stack);
        let installation =
            Installation::from_names(|name| outputs.get(name).map(|value| (*value).to_owned()))
                .map_err(|_| absent())?;
        Ok(Self { bucket: Bucket::new(&config, &installation.bucket), config, installation })
    }

    /// For what only reads.
    pub async fn engine(&self) -> stackdrop_engine::Engine {
        self.installation.engine(&self.config, Default::default()).await
    }

    /// Names what is about to be changed.
    pub fn announce(&self, stack: &StackName) {
        warn(format!(
            "Account {}, region {}, stack {stack}",
            self.installation.account, self.installation.region
        ));
    }

    pub async fn document<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let bytes = self.bucket.get(key, None).await?;
        bytes
            .map(|bytes| serde_json::from_slice(&bytes).with_context(|| format!("reading {key}")))
            .transpose()
    }

    pub async fn status(&self, stack: &StackName) -> Result<Status> {
        self.document(&stack.status_key())
            .await?
            .with_context(|| format!("there is no stack {stack}; `stackdrop list` shows them all"))
    }

    /// Returns the new version.
    pub async fn upload(&self, key: &str, bytes: Vec<u8>) -> Result<String> {
        Ok(self.bucket.put(key, bytes, Precondition::None).await?)
    }
}
