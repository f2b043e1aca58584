//! The DynamoDB, SQS, S3 and EventBridge adapters behind the engine's ports.

mod bucket;
mod bus;
mod clouds;
mod installation;
mod metrics;
mod queues;
mod table;
mod teams;

use std::time::SystemTime;

use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use stackdrop_engine::Error;
use stackdrop_engine::ports::Clock;
use stackdrop_model::Timestamp;

pub use crate::bucket::Bucket;
pub use crate::bus::{Bus, REQUEST_SOURCE};
pub use crate::clouds::catalog;
pub use crate::installation::{Duty, Installation};
pub use crate::queues::{DeadLetter, Queues};
pub use crate::table::Table;
pub use crate::teams::Teams;

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::try_from(SystemTime::now()).unwrap_or_default()
    }
}

/// An SDK error in one line: AWS's code and message, or else the chain of causes.
pub fn describe<E: ProvideErrorMetadata + std::error::Error + 'static, R: std::fmt::Debug>(
    error: &SdkError<E, R>,
) -> String {
    if let Some(code) = error.code() {
        return format!("{code}: {}", error.message().unwrap_or("the reply gave no reason"));
    }
    let causes = std::iter::successors(std::error::Error::source(error), |error| error.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

fn unavailable<E: ProvideErrorMetadata + std::error::Error + 'static, R: std::fmt::Debug>(
    what: &str,
    error: &SdkError<E, R>,
) -> Error {
    Error::Unavailable(format!("{what}: {}", describe(error)))
}
