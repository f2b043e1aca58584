//! Decides the next move for a resource that is to be gone.

use std::time::Duration;

use stackdrop_model::pass::Phase;
use stackdrop_model::record::SETTLING;
use stackdrop_model::{Condition, Identity, Observed, Record, Timestamp};

use super::item::TaskState;
use super::job::{Call, Job, Next};

/// How long an accepted delete may fail to show before it is sent again.
const RESEND_AFTER: Duration = Duration::from_secs(30);

impl Job<'_> {
    /// `None` means that the record is to be dropped.
    pub fn remove(
        &mut self,
        record: &mut Record,
        found: Vec<Observed>,
        now: Timestamp,
    ) -> Option<Next> {
        let (schema, pass) = (self.context.schema, self.context.pass);
        // After a commit, what stays has been seen to exist. Before one, its name may be that of
        // a resource long gone, so only a child or a ghost can be sharing it.
        let may_share = pass.phase == Phase::Cleanup
            || schema.identity == Identity::Child
            || record.ghost.is_some();
        let in_use =
            |id: &String| may_share && pass.in_use.contains(&(record.kind.clone(), id.clone()));
        let (shared, ours): (Vec<_>, Vec<_>) = found
            .into_iter()
            .filter(|observed| record.owns(observed, schema.identity))
            .partition(|observed| in_use(&observed.physical_id));
        if record.ghost.is_none()
            && (!shared.is_empty() || record.physical_id.as_ref().is_some_and(in_use))
        {
            return None;
        }
        let accepted = self.progress.accepted.map(|(at, _)| at);
        if schema.resets && accepted.is_some() {
            return None;
        }
        // A resource that failed can stay listed for a while after its delete.
        let lingers = |observed: &Observed| {
            accepted.is_some() && matches!(observed.condition, Condition::Failed(_))
        };
        let Some(observed) = ours.into_iter().find(|observed| !lingers(observed)) else {
            return self.when_unseen(record, now);
        };
        if record.physical_id.is_none() {
            record.created_at = Some(now);
            record.create_sent = None;
        }
        record.physical_id = Some(observed.physical_id);
        record.outputs.extend(observed.outputs);
        if observed.condition == Condition::Deleting
            || accepted.is_some_and(|at| now < at + RESEND_AFTER)
        {
            self.progress.accepted.get_or_insert((now, 0));
            return Some(self.poll("it is being deleted", schema.seconds_to_go, now));
        }
        if self.progress.accepted.is_some_and(|(_, count)| count >= 5) {
            return Some(self.fail(
                "it still exists after five deletes were accepted; delete it by hand, then retry",
            ));
        }
        Some(Next::Call(Call::Delete))
    }

    fn when_unseen(&mut self, record: &mut Record, now: Timestamp) -> Option<Next> {
        if self.progress.accepted.is_none() && record.may_be_unseen(now) {
            let sent = record.created_at.max(record.create_sent).unwrap_or(now);
            return Some(self.await_settling(sent + SETTLING, now));
        }
        let Some(ghost) = &record.ghost else {
            let remark = self.context.schema.after_delete.filter(|_| record.delete_sent.is_some());
            let remark = remark.map(|remark| format!("{} {remark}", record.describe()));
            self.progress.note = self.progress.note.take().or(remark);
            if record.create_sent.is_some() && self.context.schema.identity != Identity::Child {
                self.leave_ghost(record, now);
            }
            return None;
        };
        let haunts = now < ghost.until;
        if let Some(twin) = record.physical_id.take() {
            self.progress.note = Some(format!(
                "removed {twin}, a twin of {} left by a create whose reply was lost",
                record.id
            ));
            self.progress.accepted = None;
            (record.created_at, record.delete_sent) = (None, None);
            // There may be another.
            return Some(Next::Wait(Duration::from_secs(1)));
        }
        haunts.then(|| self.end(TaskState::Done))
    }
}
