//! Runs a batch of SQS messages concurrently. One that fails, or panics, fails alone.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use lambda_runtime::Error;
use tracing::{Instrument, Span};

use super::logs::within;
use super::triggers::Trigger;

pub async fn each_message<F>(event: SqsEvent, handle: impl Fn(Trigger) -> F) -> SqsBatchResponse
where
    F: Future<Output = Result<(), Error>> + Send + 'static,
{
    let started = event.records.into_iter().map(|message| {
        let trigger = Trigger::from_body(&message.body.unwrap_or_default());
        let span = trigger.as_ref().map_or_else(|_| Span::current(), Trigger::span);
        let work = trigger.map(|trigger| tokio::spawn(handle(trigger).instrument(span.clone())));
        (message.message_id.unwrap_or_default(), within(span, async { work?.await? }))
    });
    let mut response = SqsBatchResponse::default();
    for (id, outcome) in Vec::from_iter(started) {
        if outcome.await.is_err() {
            response.add_failure(id);
        }
    }
    response
}
