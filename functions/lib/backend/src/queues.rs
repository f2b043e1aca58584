//! The queues, on SQS.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::SendMessageBatchRequestEntry;
use futures::future::try_join_all;
use stackdrop_engine::ports::{LONGEST_DELAY, Message, Queue};
use stackdrop_engine::{Error, Result};
use stackdrop_model::value::to_json;

use crate::{Installation, unavailable};

pub struct Queues {
    client: Client,
    intake: String,
    step: String,
    dead_letters: String,
}

pub struct DeadLetter {
    pub body: String,
    receipt: Option<String>,
}

impl Queues {
    pub fn new(config: &SdkConfig, installation: &Installation) -> Self {
        Self {
            client: Client::new(config),
            intake: installation.intake_queue.clone(),
            step: installation.step_queue.clone(),
            dead_letters: installation.dead_letter_queue.clone(),
        }
    }

    /// Up to ten. Each comes again later unless it is discarded.
    pub async fn dead_letters(&self) -> Result<Vec<DeadLetter>> {
        let reply = self
            .client
            .receive_message()
            .queue_url(&self.dead_letters)
            .max_number_of_messages(10)
            .send()
            .await;
        let messages = reply
            .map_err(|error| unavailable("reading dead letters", &error))?
            .messages
            .unwrap_or_default();
        Ok(messages
            .into_iter()
            .map(|message| DeadLetter {
                body: message.body.unwrap_or_default(),
                receipt: message.receipt_handle,
            })
            .collect())
    }

    pub async fn discard(&self, letter: DeadLetter) -> Result<()> {
        let reply = self
            .client
            .delete_message()
            .queue_url(&self.dead_letters)
            .set_receipt_handle(letter.receipt)
            .send()
            .await;
        reply.map(drop).map_err(|error| unavailable("deleting a dead letter", &error))
    }

    async fn send_batch(&self, queue: &str, messages: &[Message], seconds: i32) -> Result<()> {
        let entry = |(index, message): (usize, &Message)| {
            SendMessageBatchRequestEntry::builder()
                .id(index.to_string())
                .message_body(to_json(message))
                .delay_seconds(seconds)
                .build()
        };
        let entries = messages
            .iter()
            .enumerate()
            .map(entry)
            .collect::<Result<_, _>>()
            .map_err(|error| Error::Corrupt(error.to_string()))?;
        let reply = self
            .client
            .send_message_batch()
            .queue_url(queue)
            .set_entries(Some(entries))
            .send()
            .await;
        // Part of a batch can fail in a call that succeeds.
        match reply.map_err(|error| unavailable("sending messages", &error))?.failed().first() {
            Some(failed) => Err(Error::Unavailable(format!(
                "sending messages: {}: {}",
                failed.code(),
                failed.message().unwrap_or_default()
            ))),
            None => Ok(()),
        }
    }
}

#[async_trait]
impl Queue for Queues {
    async fn send(&self, messages: Vec<Message>, delay: Duration) -> Result<()> {
        let seconds = delay.min(LONGEST_DELAY).as_millis().div_ceil(1000) as i32;
        let (steps, others): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(|message| matches!(message, Message::Step(_)));
        let batches = steps
            .chunks(10)
            .map(|batch| (&self.step, batch))
            .chain(others.chunks(10).map(|batch| (&self.intake, batch)));
        try_join_all(batches.map(|(queue, batch)| self.send_batch(queue, batch, seconds)))
            .await
            .map(drop)
    }
}
