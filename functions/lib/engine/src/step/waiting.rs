//! How long to wait, and for how long to go on trying.

use std::time::Duration;

use stackdrop_model::Timestamp;

use crate::cloud::FaultKind;

const SECOND: Duration = Duration::from_secs(1);

pub(super) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// Polls double their distance until the resource could be ready. From then on they come often
/// enough to lose at most 4% of the time taken, or a sixth of the time that there is to spare.
pub(super) fn next_poll(elapsed: Duration, usual_seconds: u32, slack_seconds: u32) -> Duration {
    let earliest = Duration::from_secs(usual_seconds.into()).mul_f64(0.65);
    let affordable = elapsed.mul_f64(0.04).max(Duration::from_secs(u64::from(slack_seconds / 6)));
    let wait = elapsed.min(affordable.max(earliest.saturating_sub(elapsed)));
    Duration::from_secs(wait.as_secs()).clamp(SECOND, 60 * SECOND)
}

/// How long a resource may take to be ready, or gone.
pub(super) fn longest_wait(usual_seconds: u32) -> Duration {
    Duration::from_secs(u64::from(usual_seconds * 6).max(900))
}

pub(super) fn backoff(kind: FaultKind, faults: u32) -> Duration {
    let longest = if kind == FaultKind::NotYet { 8 } else { 20 };
    Duration::from_secs((1 << faults.saturating_sub(1).min(5)).min(longest))
}

/// How long a fault may last before the task fails.
pub(super) fn patience(kind: FaultKind, may_be_our_own: bool, hurried: bool) -> Duration {
    Duration::from_secs(match kind {
        FaultKind::Refused => 0,
        _ if hurried => 15,
        FaultKind::Taken if !may_be_our_own => 10,
        FaultKind::Taken | FaultKind::NotYet | FaultKind::NotFound => 180,
        FaultKind::InUse | FaultKind::Throttled | FaultKind::Unknown => 600,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_resource_is_noticed_within_four_percent_in_few_polls() {
        for ready_after in 108..=202 {
            let (mut elapsed, mut polls) = (Duration::ZERO, 0);
            while elapsed.as_secs() < ready_after {
                elapsed += next_poll(elapsed, 155, 0);
                polls += 1;
            }
            assert!(
                elapsed.as_secs_f64() <= ready_after as f64 * 1.04,
                "{ready_after}: {elapsed:?}"
            );
            assert!(polls <= 30, "{ready_after}: {polls}");
        }
    }
}
