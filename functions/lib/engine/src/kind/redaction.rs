//! Keeps a secret that the cloud quotes back out of the table, the status and the logs.

use stackdrop_model::secret::secrets_in;

use super::Client;
use crate::cloud::{Fault, Subject, redact};

/// The cloud's words about a call, without the secrets that its subjects name.
pub(super) async fn redacted<C: Client>(client: &C, subjects: &[Subject], words: &str) -> String {
    let mut words = words.to_owned();
    for (_, secret) in subjects.iter().flat_map(|subject| secrets_in(&subject.spec)) {
        match client.reveal(&secret).await {
            Ok(value) => words = redact(&words, &value),
            // What cannot be fetched at all was never sent.
            Err(fault) if fault.code.is_empty() && fault.kind == super::FaultKind::Refused => {}
            // The words are about this very fetch.
            Err(fault) if fault.message == words => {}
            Err(fault) => {
                return format!(
                    "the cloud's words are withheld, since they could not be checked for a secret ({fault})"
                );
            }
        }
    }
    words
}

pub(super) async fn checked<C: Client, T>(
    client: &C,
    subjects: &[Subject],
    outcome: Result<T, Fault>,
) -> Result<T, Fault> {
    match outcome {
        Ok(reply) => Ok(reply),
        Err(fault) => {
            Err(Fault { message: redacted(client, subjects, &fault.message).await, ..fault })
        }
    }
}
