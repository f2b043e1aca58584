//! Sets a job on its way, according to its task's goal.

use stackdrop_model::pass::{Goal, Phase, Reach, Target};
use stackdrop_model::plan::Records;
use stackdrop_model::value::{Unresolved, references, resolve_fields};
use stackdrop_model::{Fields, Identity, Observed, ResourceId, Timestamp};

use super::item::TaskState;
use super::job::{Context, Job, Next};

impl Job<'_> {
    /// Resolves the target, and ends a task that needs no call at all.
    pub fn prepare(&mut self, records: &Records) {
        match &self.task.goal {
            Goal::Present(target) => self.prepare_target(target, records),
            Goal::Absent(stray) => {
                self.record = self.record.take().or_else(|| stray.as_deref().cloned());
                self.record.take_if(|record| !record.may_exist());
                if self.record.is_none() {
                    self.end(TaskState::Done);
                }
            }
            Goal::Forgotten => {
                let left = self
                    .record
                    .take()
                    .filter(|record| record.physical_id.is_some() && !record.is_an_amendment());
                if self.context.schema.identity != Identity::Shared {
                    self.progress.note = left.map(|record| {
                        format!(
                            "{} was left in the cloud, and is no longer recorded",
                            record.describe()
                        )
                    });
                }
                self.end(TaskState::Done);
            }
        }
    }

    fn prepare_target(&mut self, target: &Target, records: &Records) {
        let pass = self.context.pass;
        self.record = self.record.take().or_else(|| target.adopted.as_deref().cloned());
        if target.reach != Reach::Whole && self.record.is_none() {
            self.end(TaskState::Done);
            return;
        }
        let output =
            |id: &ResourceId, name: &str| records.get(target.inputs.get(id)?)?.output(name);
        let declared = resolve_fields(&target.fields, &output).map_err(|why| match why {
            Unresolved::Missing(..) => format!("{why}; retry to plan again"),
            Unresolved::Failed(message) => message,
        });
        let rest = self.record.iter().filter(|_| target.reach == Reach::Part);
        let mut fields = Fields::from_iter(rest.flat_map(|record| record.applied.clone()));
        let declared = declared.and_then(|given| {
            fields.extend(given);
            self.context.schema.canonical(fields)
        });
        if pass.phase == Phase::Undo {
            self.drop_dead_references(target, records);
        }
        self.has_empty_parent =
            self.progress == Default::default() && self.is_in_new_parent(target, records);
        let untouched = self.record.as_ref().filter(|record| {
            pass.phase == Phase::Undo
                && !target.may_create
                && target.reach != Reach::Part
                && record.before.as_ref().is_none_or(|before| before.run != pass.run)
        });
        // Undo visits what depends on a restored resource, in case its inputs have changed.
        let unaffected = untouched.is_some_and(|record| {
            record.made_by.as_ref() != Some(&pass.run)
                && self.progress == Default::default()
                && record.attempted.is_none()
                && declared.as_ref().ok().is_none_or(|declared| *declared == record.applied)
        });
        match declared {
            _ if unaffected => drop(self.end(TaskState::Done)),
            Err(problem) => drop(self.fail(&problem)),
            Ok(declared) => {
                self.declared = declared;
                if self.record.as_ref().is_none_or(|record| !record.may_exist()) {
                    self.record = Some(self.fresh_record(target));
                }
            }
        }
    }

    /// A hand-made change cannot be put back in a field whose target now has a new id.
    fn drop_dead_references(&mut self, target: &Target, records: &Records) {
        let run = &self.context.pass.run;
        let is_remade = |id: &ResourceId| {
            let input = target.inputs.get(id).and_then(|key| records.get(key));
            input.is_some_and(|input| input.made_by.as_ref() == Some(run))
        };
        let Some(record) = self.record.as_mut().filter(|record| record.links != target.links)
        else {
            return;
        };
        if let Some(before) = &mut record.before {
            let is_dead = |field: &str| {
                target
                    .fields
                    .get(field)
                    .is_some_and(|value| references(value).iter().any(is_remade))
            };
            before.hand_made.retain(|field, _| !is_dead(field));
        }
    }

    fn is_in_new_parent(&self, target: &Target, records: &Records) -> bool {
        let Context { schema, pass, .. } = self.context;
        let field = schema.parent.and_then(|field| target.fields.get(field));
        let parent =
            field.and_then(|field| records.get(target.inputs.get(references(field).first()?)?));
        pass.phase == Phase::Forward
            && !schema.resets
            && parent
                .is_some_and(|parent| parent.made_by.as_ref() == Some(&pass.run) && !parent.adopted)
    }

    /// A first create has nothing to look for if it is found again by its tag, or its parent is new.
    pub fn needs_read(&self) -> bool {
        let by_tag = matches!(self.context.schema.identity, Identity::Tag | Identity::Token);
        let is_clear = (by_tag || self.has_empty_parent) && !self.progress.doubted;
        self.record.as_ref().is_some_and(|record| !is_clear || record.may_exist())
    }

    pub fn decide(&mut self, found: Vec<Observed>, now: Timestamp) -> Next {
        self.has_empty_parent = false;
        let Some(mut record) = self.record.take() else { return self.end(TaskState::Done) };
        let next = match &self.task.goal {
            Goal::Present(target) => {
                let next = self.converge(&mut record, target, found, now);
                let is_new = record.token == self.fresh_token && record.physical_id.is_some();
                record.stillborn |= is_new && matches!(self.progress.state, TaskState::Failed(_));
                (target.reach != Reach::HandBack || self.progress.state != TaskState::Done)
                    .then_some(next)
            }
            Goal::Absent(_) | Goal::Forgotten => self.remove(&mut record, found, now),
        };
        self.record = next.is_some().then_some(record);
        next.unwrap_or_else(|| self.end(TaskState::Done))
    }
}
