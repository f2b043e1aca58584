//! The step queue. This is the only function that may change the cloud.

use std::sync::Arc;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::Error;
use stackdrop_engine::Engine;

use super::batch::each_message;

pub async fn handle(engine: &Arc<Engine>, event: SqsEvent) -> Result<SqsBatchResponse, Error> {
    Ok(each_message(event, |body| take(engine.clone(), body)).await)
}

async fn take(engine: Arc<Engine>, body: String) -> Result<(), Error> {
    Ok(engine.receive(&serde_json::from_str(&body)?).await?)
}
