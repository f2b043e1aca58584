//! Decides the next move for a resource that is to exist.

use std::time::Duration;

use stackdrop_model::diff::Difference;
use stackdrop_model::pass::{Goal, Phase, Reach, Target};
use stackdrop_model::record::{BeforeImage, SETTLING, STACK_TAG, Stage};
use stackdrop_model::secret::as_found;
use stackdrop_model::{Condition, Fields, Identity, Observed, Record, Timestamp, Verb, diff};

use super::item::TaskState;
use super::job::{Call, Job, Next};
use crate::cloud::{Fault, Update};

/// How long an accepted update may fail to show before it is sent again.
const READ_BACK_TIME: Duration = Duration::from_secs(30);
const MOST_UPDATES: u32 = 4;

impl Job<'_> {
    /// The record of a resource that is about to be made.
    pub fn fresh_record(&self, target: &Target) -> Record {
        Record {
            key: self.task.key.clone(),
            id: self.task.id.clone(),
            kind: self.context.schema.kind.to_owned(),
            region: self.context.region.to_owned(),
            token: self.fresh_token.clone(),
            made_by: Some(self.context.pass.run.clone()),
            links: target.links.clone(),
            applied: self.declared.clone(),
            handling: target.handling.clone(),
            ..Record::default()
        }
    }

    /// The fields that its target gives, if it is about no others.
    fn part(&self) -> Option<&Fields> {
        match &self.task.goal {
            Goal::Present(target) if target.reach == Reach::Part => Some(&target.fields),
            _ => None,
        }
    }

    /// The declared fields; in an undo, with the hand-made changes that the run found.
    pub fn wanted(&self, record: &Record) -> Fields {
        let pass = self.context.pass;
        let before = record.before.iter().filter(|before| {
            pass.phase == Phase::Undo && before.run == pass.run && self.part().is_none()
        });
        let mut wanted = self.declared.clone();
        wanted.extend(before.flat_map(|before| before.hand_made.clone()));
        wanted
    }

    /// What an update sends. A call that takes every field must not reset those left to others.
    pub fn to_send(&self, record: &Record, live: &Fields) -> Fields {
        let mut fields = self.wanted(record);
        for path in record.handling.initial.iter().filter(|_| record.token != self.fresh_token) {
            diff::copy(live, &mut fields, path);
        }
        if let Some(part) = self.part() {
            let mut others = diff::from_live(self.context.schema, live, &fields);
            others.retain(|difference| !part.contains_key(difference.root()));
            fields.extend(diff::roots(live, &others));
        }
        fields
    }

    pub fn converge(
        &mut self,
        record: &mut Record,
        target: &Target,
        found: Vec<Observed>,
        now: Timestamp,
    ) -> Next {
        let schema = self.context.schema;
        let (ours, others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|observed| record.owns(observed, schema.identity));
        // A child with an id that we do not know may be one that we have just deleted, in a read
        // that lags.
        let settled_at = self.context.deletes_settled_at;
        let is_wary = schema.identity == Identity::Child
            && now < settled_at
            && self.progress.accepted.is_none();
        let found_any = !ours.is_empty();
        let Some(observed) = ours.into_iter().find(|observed| {
            !is_wary || record.physical_id.as_ref() == Some(&observed.physical_id)
        }) else {
            return match record.physical_id {
                Some(_) if found_any => self.await_settling(settled_at, now),
                Some(_) => self.when_missing(record, target, now),
                None => self.when_uncreated(record, others.first(), now),
            };
        };
        if observed.condition == Condition::Deleting {
            return self.poll("it is being deleted", schema.seconds_to_go, now);
        }
        if let Some(settled) =
            record.delete_sent.map(|sent| sent + SETTLING).filter(|settled| now < *settled)
        {
            return self.await_settling(settled, now);
        }
        record.delete_sent = None;
        if record.physical_id.is_none() {
            // Found with no create of ours outstanding, it is a shared resource or an existing child.
            record.created_at = record.create_sent.take().map(|_| now);
            record.stage =
                if record.created_at.is_some() { Stage::Created } else { Stage::Configured };
        }
        record.physical_id = Some(observed.physical_id.clone());
        record.outputs.extend(observed.outputs.clone());
        // What failed at birth may lack the fields that it was given.
        if let Condition::Failed(reason) = &observed.condition
            && record.token == self.fresh_token
        {
            return self.fail(reason);
        }
        if record.stage == Stage::Created {
            return Next::Call(Call::Finish);
        }
        self.when_live(record, target, &observed, now)
    }

    fn when_uncreated(
        &mut self,
        record: &mut Record,
        foreign: Option<&Observed>,
        now: Timestamp,
    ) -> Next {
        if let Some(foreign) = foreign {
            let message = format!(
                "{} exists already, and this run did not make it. Remove it or choose another name",
                foreign.physical_id
            );
            // One of this stack's may be the one that was just deleted to make room.
            let may_be_leaving =
                foreign.tag(STACK_TAG).is_some_and(|owner| owner == self.context.stack.as_str());
            return self.suffer(
                &if may_be_leaving { Fault::not_yet(message) } else { Fault::refused(message) },
                now,
            );
        }
        if let Some(sent) = record.create_sent {
            self.progress.doubted = true;
            if self.context.schema.identity == Identity::Tag {
                if now < sent + SETTLING {
                    return self.await_settling(sent + SETTLING, now);
                }
                self.leave_ghost(record, now);
                record.create_sent = None;
            }
        }
        Next::Call(Call::Create)
    }

    fn when_missing(&mut self, record: &mut Record, target: &Target, now: Timestamp) -> Next {
        if record.token == self.fresh_token {
            return self.suffer(&Fault::not_yet("it was created, but reads do not show it"), now);
        }
        if record.may_be_unseen(now) && record.delete_sent.is_none() {
            return self.await_settling(now + SETTLING, now);
        }
        if !target.may_create {
            if self.context.pass.phase == Phase::Undo {
                self.progress.note = Some(format!(
                    "{} was deleted outside stackdrop, so undo could not restore it",
                    record.describe()
                ));
                return self.end(TaskState::Done);
            }
            return self
                .fail("it was deleted outside stackdrop during the run; retry to make it again");
        }
        *record = self.fresh_record(target);
        Next::Call(Call::Create)
    }

    fn when_live(
        &mut self,
        record: &mut Record,
        target: &Target,
        observed: &Observed,
        now: Timestamp,
    ) -> Next {
        let (schema, pass) = (self.context.schema, self.context.pass);
        let mut live = diff::live_fields(schema, observed, &record.applied, &pass.ignore_tags);
        let is_new = record.token == self.fresh_token;
        if pass.phase == Phase::Forward
            && !is_new
            && record.before.as_ref().is_none_or(|before| before.run != pass.run)
        {
            let mut by_hand = if record.is_settled() {
                diff::from_live(schema, &live, &record.applied)
            } else {
                Vec::new()
            };
            // Or an undo would bring back what an earlier run overwrote.
            by_hand.retain(|found| !record.may_be_stale(&found.field, &found.before, now));
            let moved = diff::between(schema, &record.applied, &self.declared).into_iter();
            by_hand.extend(moved.filter(|edit| schema.is_floating(&edit.field)));
            record.before = Some(BeforeImage {
                run: pass.run.clone(),
                hand_made: diff::roots(&live, &by_hand),
            });
        }
        // Nothing was ever sent to what has only been observed, so its old manifest says nothing of it.
        if pass.phase == Phase::Forward
            && record.is_only_observed()
            && target.handling.allows(Verb::Update)
        {
            (record.applied, record.handling) = (as_found(&self.declared), target.handling.clone());
            live = diff::live_fields(schema, observed, &record.applied, &pass.ignore_tags);
        }

        let sent = [Some(&record.applied), record.attempted.as_ref()].into_iter().flatten();
        let grown = sent
            .clone()
            .filter(|_| pass.phase == Phase::Undo)
            .flat_map(|sent| diff::between(schema, sent, &self.declared))
            .find(|difference| difference.shrinks(schema));
        if let Some(Difference { field, before, after }) = grown {
            self.progress.note = Some(format!(
                "undo could not restore {field} of {} to {after}, if it has grown to {before}",
                record.id
            ));
        }
        let mut differences = diff::needed(
            schema,
            &live,
            sent.filter(|_| self.progress.accepted.is_none()),
            &self.wanted(record),
        );
        // An undo also takes back what the run was allowed to change and the revision is not.
        differences.retain(|difference| {
            is_new
                || target.handling.minds(difference)
                || (pass.phase == Phase::Undo && record.handling.minds(difference))
        });
        if let Some(part) = self.part() {
            differences.retain(|difference| part.contains_key(difference.root()));
        }
        for field in target.resend.iter().filter(|_| self.progress.accepted.is_none()) {
            let [before, after] =
                [&live, &self.declared].map(|side| diff::get(side, field).clone());
            differences.push(Difference { field: field.clone(), before, after });
        }
        for fixed in differences
            .extract_if(.., |difference| difference.forces_replacement(schema))
            .collect::<Vec<_>>()
        {
            let (field, before, after) = (fixed.field, fixed.before, fixed.after);
            if pass.phase == Phase::Forward {
                return self.fail(&format!("{field} is {before}, and cannot change in place to {after}; retry to plan again"));
            }
            self.progress.note = Some(format!(
                "undo could not restore {field} of {} to {after}; it stays {before}",
                record.id
            ));
        }
        if !differences.is_empty() {
            return self.when_different(
                record,
                target,
                Update { live, outputs: observed.outputs.clone(), differences },
                now,
            );
        }

        record.id = self.task.id.clone();
        record.links = target.links.clone();
        if is_new || target.handling.allows(Verb::Update) {
            record.applied = self.declared.clone();
        }
        record.handling = target.handling.clone();
        record.seen = diff::unlike(&live, &record.applied);
        record.attempted = None;
        self.progress.faults = None;
        match &observed.condition {
            Condition::Failed(reason) => self.fail(reason),
            Condition::Pending(reason) => {
                self.progress.state = TaskState::Exists;
                self.poll(reason, schema.seconds_to_ready, now)
            }
            Condition::Ready | Condition::Deleting => {
                (record.stage, record.stillborn) = (Stage::Ready, false);
                self.end(TaskState::Done)
            }
        }
    }

    fn when_different(
        &mut self,
        record: &mut Record,
        target: &Target,
        update: Update,
        now: Timestamp,
    ) -> Next {
        if let Some((at, count)) = self.progress.accepted {
            if now < at + READ_BACK_TIME {
                return self.poll("the update to show in reads", 0, now);
            }
            if let Some(difference) = update.differences.first().filter(|_| count >= MOST_UPDATES) {
                let (field, actual, wanted) =
                    (&difference.field, &difference.before, &difference.after);
                return self.fail(&format!("{field} still reads {actual} after {count} updates to {wanted}; see what else is changing it"));
            }
        }
        if self.context.pass.phase == Phase::Forward {
            record.handling = target.handling.clone();
        }
        // Until the update is seen to hold, the resource may depend on the old inputs or the new.
        record.links.needs.extend(target.links.needs.iter().cloned());
        record.links.blocks.extend(target.links.blocks.iter().cloned());
        Next::Call(Call::Update(update))
    }
}
