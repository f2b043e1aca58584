//! Deploys the template as a change set, and waits for it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use aws_config::SdkConfig;
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{
    Capability, ChangeSetStatus, ChangeSetType, Parameter, Stack, StackStatus,
};

use super::{Parameters, failed};
use crate::session::{INSTALLATION, find_installation};

const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);

async fn until<T>(mut look: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    while started.elapsed() < LONGEST_WAIT {
        if let Some(found) = look().await? {
            return Ok(found);
        }
        tokio::time::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(200), Duration::from_secs(5)),
        )
        .await;
    }
    bail!(
        "CloudFormation is still working after 30 minutes; look at the stack {INSTALLATION} in its console"
    )
}

async fn at_rest(config: &SdkConfig) -> Result<Option<Stack>> {
    until(async || {
        let stack = find_installation(config).await?;
        let status = stack.as_ref().and_then(Stack::stack_status);
        let busy = status.is_some_and(|status| {
            status.as_str().ends_with("_IN_PROGRESS") && *status != StackStatus::ReviewInProgress
        });
        Ok((!busy).then_some(stack))
    })
    .await
}

pub async fn delete(config: &SdkConfig) -> Result<()> {
    let client = Client::new(config);
    client
        .delete_stack()
        .stack_name(INSTALLATION)
        .send()
        .await
        .map_err(failed("removing the installation"))?;
    if at_rest(config)
        .await?
        .is_some_and(|stack| stack.stack_status() != Some(&StackStatus::DeleteComplete))
    {
        bail!("CloudFormation could not remove the installation:\n{}", failures(&client).await?);
    }
    Ok(())
}

pub async fn deploy(
    config: &SdkConfig,
    existing: Option<Stack>,
    template_url: &str,
    parameters: Parameters,
) -> Result<Stack> {
    let client = Client::new(config);
    let change_type = match existing.and_then(|stack| stack.stack_status) {
        None | Some(StackStatus::ReviewInProgress) => ChangeSetType::Create,
        // A first install that failed can only be deleted.
        Some(StackStatus::RollbackComplete) => {
            delete(config).await?;
            ChangeSetType::Create
        }
        Some(_) => ChangeSetType::Update,
    };
    let name = &format!("install-{}", uuid::Uuid::new_v4().simple());
    let parameter = |(key, value): (String, String)| {
        Parameter::builder().parameter_key(key).parameter_value(value).build()
    };
    client
        .create_change_set()
        .stack_name(INSTALLATION)
        .change_set_name(name)
        .change_set_type(change_type)
        .template_url(template_url)
        .set_parameters(Some(parameters.into_iter().map(parameter).collect()))
        .capabilities(Capability::CapabilityNamedIam)
        .capabilities(Capability::CapabilityAutoExpand)
        // Takes back a bucket and a table that an earlier installation left.
        .import_existing_resources(true)
        .send()
        .await
        .map_err(failed("preparing the deployment"))?;

    let prepared = until(async || {
        let reply = client
            .describe_change_set()
            .stack_name(INSTALLATION)
            .change_set_name(name)
            .send()
            .await
            .map_err(failed("preparing the deployment"))?;
        Ok(matches!(
            reply.status(),
            Some(ChangeSetStatus::CreateComplete | ChangeSetStatus::Failed)
        )
        .then_some(reply))
    });
    let prepared = prepared.await?;
    let reason = prepared.status_reason().unwrap_or_default();
    if reason.contains("didn't contain changes") || reason.contains("No updates") {
        return at_rest(config).await?.context("the installation has gone");
    }
    if prepared.status() == Some(&ChangeSetStatus::Failed) {
        bail!("CloudFormation refused the template: {reason}");
    }
    client
        .execute_change_set()
        .stack_name(INSTALLATION)
        .change_set_name(name)
        .send()
        .await
        .map_err(failed("deploying"))?;
    match at_rest(config).await? {
        Some(stack)
            if matches!(
                stack.stack_status(),
                Some(
                    StackStatus::CreateComplete
                        | StackStatus::UpdateComplete
                        | StackStatus::ImportComplete
                )
            ) =>
        {
            Ok(stack)
        }
        _ => bail!(
            "the deployment failed, and CloudFormation undid it:\n{}",
            failures(&client).await?
        ),
    }
}

async fn failures(client: &Client) -> Result<String> {
    let reply = client
        .describe_stack_events()
        .stack_name(INSTALLATION)
        .send()
        .await
        .map_err(failed("reading why the deployment failed"))?;
    let latest = reply
        .stack_events()
        .iter()
        .take_while(|event| event.resource_status_reason() != Some("User Initiated"));
    let failures = latest.filter(|event| {
        event.resource_status().is_some_and(|status| status.as_str().ends_with("_FAILED"))
    });
    let lines: Vec<_> = failures
        .map(|event| {
            format!(
                "  {}: {}",
                event.logical_resource_id().unwrap_or_default(),
                event.resource_status_reason().unwrap_or_default()
            )
        })
        .collect();
    Ok(lines.join("\n"))
}
