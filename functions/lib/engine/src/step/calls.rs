//! Makes the calls that jobs have decided on, and records each one's intent and result.

use std::collections::BTreeMap;

use stackdrop_model::record::{SETTLING, Stage};
use stackdrop_model::value::to_json;
use stackdrop_model::{Identity, Record, Timestamp, diff};

use super::job::{Call, Job, Next};
use crate::cloud::{Cloud, Created, Fault, FaultKind, Retag, Scope, Subject};

/// One call, and the jobs that it covers.
#[derive(Default)]
pub(super) struct Batch {
    pub jobs: Vec<usize>,
    /// What each job asked for. They differ at most in the values that an update overwrites.
    calls: Vec<Call>,
    subjects: Vec<Subject>,
    /// Each job's record before its intent, to go back to if the call plainly did nothing.
    unsent: Vec<Record>,
}

pub(super) enum Reply {
    /// With the fault of `finish`, if that failed.
    Created(Vec<Created>, Option<Fault>),
    /// With what they leave behind.
    Deleted(Vec<String>),
    Accepted,
}

/// Groups calls by the kind's batch key.
pub(super) fn batches(jobs: &[Job], calls: Vec<(usize, Call)>) -> Vec<Batch> {
    let mut batches: BTreeMap<_, Batch> = BTreeMap::new();
    for (index, call) in calls {
        let job = &jobs[index];
        let Some(record) = &job.record else { continue };
        let schema = job.context.schema;
        let (spec, shared) = match &call {
            Call::Create | Call::Delete => {
                (record.applied.clone(), schema.batch_key(&record.applied))
            }
            Call::Finish => (record.applied.clone(), None),
            Call::Update(update) => {
                let Retag { set, remove } = update.retag("tags");
                let is_shared = schema.retags_together && update.only_retags();
                (job.to_send(record, &update.live), is_shared.then(|| to_json(&(set, remove))))
            }
        };
        let batch = batches.entry((call.verb(), shared.ok_or(index))).or_default();
        let subject = job.subject(record, spec);
        // A child that is declared twice is made once. The second job finds it by reading.
        if batch
            .subjects
            .iter()
            .all(|other| other.spec != subject.spec || other.physical_id != subject.physical_id)
        {
            batch.jobs.push(index);
            batch.calls.push(call);
            batch.subjects.push(subject);
            batch.unsent.push(record.clone());
        }
    }
    batches.into_values().collect()
}

impl Call {
    fn verb(&self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Finish | Self::Update(_) => "update",
            Self::Delete => "delete",
        }
    }
}

impl Batch {
    pub fn verb(&self) -> &'static str {
        self.calls[0].verb()
    }

    /// Marks the records with what is about to be sent. If we die, it went out by `latest`.
    pub fn intend(&self, jobs: &mut [Job], now: Timestamp, latest: Timestamp) {
        for ((&index, subject), call) in self.jobs.iter().zip(&self.subjects).zip(&self.calls) {
            let Some(record) = &mut jobs[index].record else { continue };
            match call {
                Call::Create => record.create_sent = Some(latest),
                Call::Finish => {}
                Call::Update(update) => {
                    // A call that takes an earlier attempt back must not erase the word of it.
                    if record.attempted.is_none() || subject.spec != record.applied {
                        record.attempted = Some(subject.spec.clone());
                    }
                    record.overwrite(&update.differences, latest, now);
                }
                Call::Delete => record.delete_sent = Some(latest),
            }
        }
    }

    /// Takes back the intent of a call that was never made.
    pub fn withdraw(&self, jobs: &mut [Job]) {
        for (&index, unsent) in self.jobs.iter().zip(&self.unsent) {
            jobs[index].record = Some(unsent.clone());
        }
    }

    pub async fn send(&self, cloud: &dyn Cloud, scope: Scope<'_>) -> Result<Reply, Fault> {
        match &self.calls[0] {
            Call::Create => {
                let created = cloud.create(scope, &self.subjects).await?;
                if created.len() != self.subjects.len() {
                    return Err(Fault::new(
                        FaultKind::Unknown,
                        "",
                        "the reply did not list all that was asked for",
                    ));
                }
                let mut unfinished = None;
                for (subject, created) in self.subjects.iter().zip(&created) {
                    let subject = Subject {
                        physical_id: Some(created.physical_id.clone()),
                        ..subject.clone()
                    };
                    unfinished = cloud.finish(scope, &subject).await.err().or(unfinished);
                }
                return Ok(Reply::Created(created, unfinished));
            }
            Call::Finish => cloud.finish(scope, &self.subjects[0]).await?,
            Call::Update(update) => cloud.update(scope, &self.subjects, update).await?,
            Call::Delete => return Ok(Reply::Deleted(cloud.delete(scope, &self.subjects).await?)),
        }
        Ok(Reply::Accepted)
    }

    /// Records the reply for the job at `position` in this batch. `None` means "read it again now".
    pub fn record(
        &self,
        job: &mut Job,
        position: usize,
        reply: &Result<Reply, Fault>,
        now: Timestamp,
    ) -> Option<Next> {
        let record = job.record.as_mut()?;
        let fault = match (&self.calls[position], reply) {
            (_, Ok(Reply::Created(created, unfinished))) => {
                record.physical_id = Some(created[position].physical_id.clone());
                record.outputs = created[position].outputs.clone();
                (record.create_sent, record.created_at) = (None, Some(now));
                record.stage =
                    if unfinished.is_some() { Stage::Created } else { Stage::Configured };
                tracing::info!(resource = %record.id, physical_id = record.physical_id, "created");
                job.progress.faults = None;
                unfinished.as_ref()
            }
            (Call::Finish, Ok(_)) => {
                record.stage = Stage::Configured;
                None
            }
            (call, Ok(reply)) => {
                if let Reply::Deleted(remains) = reply
                    && !remains.is_empty()
                {
                    job.progress.note =
                        Some(format!("{} leaves {}", record.describe(), remains.join(", and ")));
                }
                if matches!(call, Call::Delete) {
                    record.delete_sent = Some(now);
                } else {
                    record.applied = job.declared.clone();
                    record.stage = Stage::Configured;
                    record.overwritten.iter_mut().for_each(|past| past.at = past.at.min(now));
                }
                tracing::info!(resource = %record.id, verb = self.verb(), "accepted");
                job.progress.accepted =
                    Some((now, job.progress.accepted.map_or(1, |(_, count)| count + 1)));
                job.progress.faults = None;
                None
            }
            (call, Err(fault)) => {
                let unsent = &self.unsent[position];
                let in_doubt = (fault.kind == FaultKind::Unknown).then_some(now);
                match call {
                    Call::Create => record.create_sent = in_doubt.or(unsent.create_sent),
                    Call::Delete => record.delete_sent = in_doubt.or(unsent.delete_sent),
                    Call::Update(update) if fault.kind == FaultKind::Refused => {
                        let spec = &self.subjects[position].spec;
                        let is_as_wanted =
                            diff::from_live(job.context.schema, &update.live, spec).is_empty();
                        if unsent.attempted.is_none() {
                            // An update of several fields is several calls, so a refusal may follow a change.
                            if update.differences.len() == 1 {
                                record.attempted = None;
                                record.overwritten.clone_from(&unsent.overwritten);
                            }
                        } else if is_as_wanted && job.declared == record.applied {
                            // This only takes back an attempt that no read shows. Once reads can be
                            // believed, it is known to have changed nothing.
                            let settled_at = job.context.started_at + SETTLING;
                            if now < settled_at {
                                return Some(job.await_settling(settled_at, now));
                            }
                            record.attempted = None;
                            job.progress.accepted = Some((now, 0));
                            return None;
                        }
                    }
                    Call::Update(_) | Call::Finish => {}
                }
                job.progress.doubted |= matches!(call, Call::Create)
                    && in_doubt.is_some()
                    && job.context.schema.identity != Identity::Token;
                Some(fault)
            }
        };
        fault.map(|fault| job.suffer(fault, now))
    }
}
