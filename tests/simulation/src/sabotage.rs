//! Takes away one of the engine's safeguards, to show that the simulation notices.
//!
//! Each is removed at a port, by undoing its effect, so the product holds no switch for it.

use stackdrop_engine::cloud::Subject;
use stackdrop_engine::ports::{Precondition, Write};
use stackdrop_engine::table::{RECORD_PREFIX, decode, encode};
use stackdrop_model::Record;
use stackdrop_model::pass::{Pass, Passes, Phase};
use stackdrop_model::plan::Plan;
use stackdrop_model::record::SETTLING;

use crate::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    /// A record is not stored until it has a physical id.
    IntentRecord,
    /// A step's writes succeed whoever holds its lease.
    LeaseCondition,
    /// Each create gets a new client token, as the SDK would give it.
    StableToken,
    /// An empty search is believed at once.
    SettlingTime,
    Sweep,
    /// Deletes are part of the forward pass.
    DeferredDeletes,
    /// Any status write wins.
    StatusCondition,
}

impl World {
    fn is_without(&self, safeguard: Sabotage) -> bool {
        self.state().sabotage == Some(safeguard)
    }

    pub(crate) fn sabotage_writes(&self, mut writes: Vec<Write>) -> Vec<Write> {
        let record = |write: &Write| {
            write
                .item
                .as_ref()
                .filter(|_| write.key.sort.starts_with(RECORD_PREFIX))
                .map(|item| decode::<Record>(&item.body).unwrap())
        };
        if self.is_without(Sabotage::IntentRecord) {
            writes.retain(|write| record(write).is_none_or(|record| record.physical_id.is_some()));
        }
        for write in &mut writes {
            if self.is_without(Sabotage::LeaseCondition) && write.key.partition.starts_with("pass#")
            {
                write.expect = None;
            }
            if self.is_without(Sabotage::SettlingTime)
                && let Some((mut record, item)) = record(write).zip(write.item.as_mut())
            {
                record.create_sent = record.create_sent.map(|sent| sent - SETTLING * 2);
                item.body = encode(&record);
            }
        }
        writes
    }

    pub(crate) fn sabotage_tokens(&self, subjects: &[Subject]) -> Vec<Subject> {
        let mut subjects = subjects.to_vec();
        for subject in subjects.iter_mut().filter(|_| self.is_without(Sabotage::StableToken)) {
            subject.token = self.state().rng.u64(..).to_string();
        }
        subjects
    }

    pub(crate) fn sabotage_put(
        &self,
        key: &str,
        bytes: Vec<u8>,
        only_if: Precondition,
    ) -> (Vec<u8>, Precondition) {
        if self.is_without(Sabotage::StatusCondition) {
            return (bytes, Precondition::None);
        }
        if !self.is_without(Sabotage::DeferredDeletes) || !key.ends_with(".blob") {
            return (bytes, only_if);
        }
        let folder = key.rsplit_once('/').unwrap().0;
        if let Ok(plan) = decode::<Plan>(&bytes) {
            self.state().witness.last_plans.insert(folder.to_owned(), plan);
        }
        let Some(pass) = decode::<Pass>(&bytes).ok().filter(|pass| pass.phase == Phase::Forward)
        else {
            return (bytes, only_if);
        };
        let state = self.state();
        let mut plan = state.witness.last_plans[folder].clone();
        plan.delete_first.clone_from(&plan.deployment.doomed);
        let records = state
            .witness
            .records
            .values()
            .map(|record| (record.key.clone(), record.clone()))
            .collect();
        let passes = Passes {
            catalog: &self.catalog,
            run: &pass.run,
            attempt: pass.attempt,
            plan: &plan,
            records: &records,
            skip: &Default::default(),
        };
        (encode(&passes.forward().unwrap()).into_bytes(), only_if)
    }
}
