//! The drift schedule, which fans out through the bus to one invocation for each stack.

use lambda_runtime::Error;
use serde_json::Value;
use stackdrop_engine::Engine;

use super::logs::within;
use super::triggers::Trigger;

pub async fn handle(engine: &Engine, event: Value) -> Result<(), Error> {
    let trigger = Trigger::parse(event)?;
    within(trigger.span(), take(engine, trigger)).await
}

async fn take(engine: &Engine, trigger: Trigger) -> Result<(), Error> {
    match trigger {
        Trigger::Schedule => Ok(engine.fan_out_checks().await?),
        Trigger::CheckDue(stack) => Ok(engine.check_on_schedule(&stack).await?),
        other => Err(other.misplaced()),
    }
}
