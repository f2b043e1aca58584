//! EventBridge: requests on our bus, rollbacks among them, and alarms on the default bus.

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
        Trigger::Request { id, team, detail_type, detail } => {
            if engine.admits(team.as_deref(), &id, &detail).await? {
                engine.request(&id, &detail_type, &detail).await?;
            }
            Ok(())
        }
        Trigger::Alarm(alarm) => Ok(engine.alarm(&alarm).await?),
        other => Err(other.misplaced()),
    }
}
