//! Runs a batch of SQS messages concurrently. One that fails, or panics, fails alone.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::Error;

pub async fn each_message<F>(event: SqsEvent, handle: impl Fn(String) -> F) -> SqsBatchResponse
where
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    let started = event.records.into_iter().map(|message| {
        (
            message.message_id.unwrap_or_default(),
            tokio::spawn(handle(message.body.unwrap_or_default())),
        )
    });
    let mut response = SqsBatchResponse::default();
    for (id, task) in started.collect::<Vec<_>>() {
        if let Err(error) = task.await.unwrap_or_else(|panic| Err(panic.into())) {
            tracing::error!(message_id = id, %error, "the message will come again");
            response.add_failure(id);
        }
    }
    response
}
