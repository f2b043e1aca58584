//! How long to wait, and for how long to go on trying.

use std::time::Duration;

use stackdrop_model::Timestamp;

use crate::cloud::FaultKind;

const SECOND: Duration = Duration::from_secs(1);

pub(super) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// Polls are sparse until this resource could be the one that holds up its pass. From then on they
/// lose at most a thirtieth of the time taken.
pub(super) fn next_poll(elapsed: Duration, usual_seconds: u32, slack_seconds: u32) -> Duration {
    let usual = Duration::from_secs(usual_seconds.into());
    let could_matter = (usual + Duration::from_secs(slack_seconds.into())).mul_f64(0.65);
    // The cloud may be far quicker than usual, so no wait is long beside the time already spent.
    let sparse = (elapsed * 2)
        .min((usual / 6).max(25 * SECOND))
        .min(usual.saturating_sub(elapsed).max(elapsed / 2))
        .min(could_matter.saturating_sub(elapsed));
    Duration::from_secs(sparse.max(elapsed / 30).as_secs()).clamp(SECOND, 60 * SECOND)
}

/// How long a resource may take to be ready, or gone.
pub(super) fn longest_wait(usual_seconds: u32) -> Duration {
    Duration::from_secs(u64::from(usual_seconds * 6).max(900))
}

/// A step with time to spare does not spend calls on being early.
pub(super) fn backoff(kind: FaultKind, faults: u32, slack_seconds: u32) -> Duration {
    let longest = if kind == FaultKind::NotYet { 8 } else { 20 };
    let doubling: u32 = 1 << faults.saturating_sub(1).min(5);
    Duration::from_secs(doubling.max(slack_seconds / 20).min(longest).into())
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

    /// When a resource is seen to be ready, and by how many polls.
    fn noticed(ready_after: u64, usual_seconds: u32, slack_seconds: u32) -> (f64, u32) {
        let (mut elapsed, mut polls) = (Duration::ZERO, 0);
        while elapsed.as_secs() < ready_after {
            elapsed += next_poll(elapsed, usual_seconds, slack_seconds);
            polls += 1;
        }
        (elapsed.as_secs_f64(), polls)
    }

    #[test]
    fn a_slow_resource_is_noticed_within_a_thirtieth_in_few_polls() {
        for ready_after in 108..=202 {
            let (at, polls) = noticed(ready_after, 155, 0);
            assert!(at <= ready_after as f64 * 31.0 / 30.0, "{ready_after}: {at}");
            assert!(polls <= 32, "{ready_after}: {polls}");
        }
    }

    #[test]
    fn one_with_time_to_spare_holds_up_no_pass_even_if_the_slowest_is_early() {
        for (usual, slack) in [(100, 55), (45, 110), (5, 150)] {
            for ready_after in usual * 7 / 10..=usual * 13 / 10 {
                let (at, _) = noticed(ready_after.into(), usual, slack);
                assert!(at <= f64::from(ready_after.max(108)) * 31.0 / 30.0, "{ready_after}: {at}");
            }
        }
    }
}
