//! Keeps every invocation, together, under the provider's rate limits.

use std::time::Duration;

use stackdrop_model::{Schema, StackName, Timestamp};

use crate::ports::{Key, Write};
use crate::{Engine, Error, Result, until_written};

impl Engine {
    /// Reserves `calls` calls, and returns when they may be made.
    ///
    /// The item holds the moment at which the bucket will be full again. Reserving, in place of
    /// polling for tokens, means that each step waits once.
    pub(super) async fn reserve(
        &self,
        stack: &StackName,
        schema: &Schema,
        region: &str,
        verb: &str,
        calls: usize,
    ) -> Result<Timestamp> {
        let pace = schema.pace;
        let bucket = pace.bucket.map_or_else(|| format!("{} {verb}", schema.kind), str::to_owned);
        // Each account has limits of its own.
        let account = self.ports.reader.account(stack).unwrap_or_default();
        let key = Key::new(format!("pace#{account}#{region}"), bucket);
        let time_for = |calls: f64| Duration::from_secs_f64(calls / pace.per_second);
        let reserved = until_written(|| async {
            let full_at = self.load::<Timestamp>(key.clone()).await?;
            let later = full_at.value.max(self.now()) + time_for(calls as f64);
            self.ports
                .store
                .write(vec![Write::replace(key.clone(), &later, full_at.version)])
                .await?;
            Ok(later - time_for(pace.burst.into()))
        });
        match reserved.await {
            // Under such contention, a throttled call costs less than another try.
            Err(Error::Conflict) => Ok(self.now()),
            outcome => outcome,
        }
    }
}
