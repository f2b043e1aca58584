//! The step queue. This is the only function that may change the cloud.

use std::sync::Arc;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::Error;
use stackdrop_engine::Engine;

use super::batch::each_message;
use super::triggers::Trigger;

pub async fn handle(engine: &Arc<Engine>, event: SqsEvent) -> Result<SqsBatchResponse, Error> {
    Ok(each_message(event, |trigger| take(engine.clone(), trigger)).await)
}

async fn take(engine: Arc<Engine>, trigger: Trigger) -> Result<(), Error> {
    match trigger {
        Trigger::Message(message) => Ok(engine.receive(&message).await?),
        other => Err(other.misplaced()),
    }
}
