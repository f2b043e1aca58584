//! The intake queue: the bucket's notifications, and word that a stack has a request to plan.

use std::sync::Arc;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::Error;
use stackdrop_engine::Engine;
use stackdrop_engine::ports::Message;

use super::batch::each_message;
use super::triggers::Trigger;

pub async fn handle(engine: &Arc<Engine>, event: SqsEvent) -> Result<SqsBatchResponse, Error> {
    Ok(each_message(event, |trigger| take(engine.clone(), trigger)).await)
}

async fn take(engine: Arc<Engine>, trigger: Trigger) -> Result<(), Error> {
    match trigger {
        Trigger::Message(message @ Message::Advance { .. }) => engine.receive(&message).await?,
        Trigger::Arrivals(arrivals) => {
            for arrival in &arrivals {
                engine.object_arrived(arrival).await?;
            }
        }
        other => return Err(other.misplaced()),
    }
    Ok(())
}
