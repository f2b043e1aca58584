//! What must hold after every write and every call. Those that hold at rest are in `history`.

use std::collections::{BTreeMap, BTreeSet};

use futures::FutureExt;
use stackdrop_engine::Result;
use stackdrop_engine::cloud::{Scope, Subject};
use stackdrop_engine::head::Head;
use stackdrop_engine::ports::{Key, Objects, Precondition, Store, Write};
use stackdrop_engine::table::{RECORD_PREFIX, Versioned, decode};
use stackdrop_model::diff::Difference;
use stackdrop_model::pass::Phase;
use stackdrop_model::plan::{Action, Change, Plan};
use stackdrop_model::record::STACK_TAG;
use stackdrop_model::schema::Data;
use stackdrop_model::status::Status;
use stackdrop_model::value::to_json;
use stackdrop_model::{Identity, Record, StackName};

use crate::World;
use crate::cloud::{Maker, Thing, natural_key};
use crate::world::at_once;

/// What the checks remember.
#[derive(Default)]
pub struct Witness {
    pub records: BTreeMap<Key, Record>,
    pub statuses: BTreeMap<String, Status>,
    /// The plan most lately stored in each folder.
    pub last_plans: BTreeMap<String, Plan>,
    /// The data whose deletion a user has approved: by physical id, or by id if the plan knew none.
    pub consented: BTreeSet<String>,
    pub is_tampered_with: bool,
}

impl World {
    pub fn head(&self, stack: &StackName) -> Head {
        Versioned::from_item(at_once(self.store.get(&[Key::head(stack)]))[0].as_ref())
            .unwrap()
            .value
    }

    pub fn plan(&self, stack: &StackName, hash: Option<&String>) -> Plan {
        let bytes = hash.map(|hash| {
            at_once(self.bucket.get(&format!("revisions/{stack}/{hash}.blob"), None)).unwrap()
        });
        bytes.map(|bytes| decode(bytes).unwrap()).unwrap_or_default()
    }

    pub(crate) fn write_and_check(&self, writes: Vec<Write>) -> Result<()> {
        let records = writes.iter().filter(|write| write.key.sort.starts_with(RECORD_PREFIX));
        let records: Vec<_> = records
            .map(|write| {
                (
                    write.key.clone(),
                    write.item.as_ref().map(|item| decode::<Record>(&item.body).unwrap()),
                )
            })
            .collect();
        self.store.write(writes).now_or_never().unwrap()?;
        for (key, record) in &records {
            self.trace(|| {
                format!(
                    "  record {}: {:?}",
                    key.sort,
                    record.as_ref().map(|record| (
                        &record.physical_id,
                        record.stage,
                        record.create_sent,
                        record.delete_sent
                    ))
                )
            });
            let mut state = self.state();
            match record {
                Some(record) => state.witness.records.insert(key.clone(), record.clone()),
                None => state.witness.records.remove(key),
            };
        }
        if !records.is_empty() && !self.state().is_timed {
            self.check_recorded();
        }
        Ok(())
    }

    fn stands_for(&self, record: &Record, thing: &Thing) -> bool {
        let schema = self.catalog.get(thing.kind).unwrap();
        let may_exist = record.create_sent.is_some() || record.ghost.is_some();
        record.kind == thing.kind
            && match schema.identity {
                Identity::Child => {
                    (may_exist || record.physical_id.is_some())
                        && natural_key(schema, &record.applied)
                            == natural_key(schema, &thing.state().fields)
                }
                _ => {
                    thing.token() == Some(&record.token)
                        && (may_exist || record.physical_id.as_ref() == Some(&thing.id))
                }
            }
    }

    /// Nothing of ours is unrecorded.
    fn check_recorded(&self) {
        let state = self.state();
        let is_recorded = |thing: &Thing| {
            state.witness.records.values().any(|record| self.stands_for(record, thing))
        };
        let leaked = state
            .cloud
            .live()
            .find(|thing| thing.maker == Maker::Engine && !is_recorded(thing))
            .map(|thing| thing.id.clone());
        drop(state);
        if let Some(id) = leaked {
            self.violate(format!("{id} is ours and has no record"));
        }
    }

    /// One physical resource for each logical one. Only a search that lagged past the settling
    /// time excuses a twin, and then a ghost must be on the watch for it.
    pub(crate) fn check_creates(&self, first_new: usize) {
        let state = self.state();
        if state.is_timed {
            return;
        }
        let (earlier, new) = state.cloud.things.split_at(first_new);
        let is_excused =
            |first: &Thing| {
                first.hides_past_settling()
                    && state.witness.records.values().any(|record| {
                        record.ghost.is_some() && first.token() == Some(&record.token)
                    })
            };
        let is_twin = |thing: &&Thing| {
            earlier.iter().any(|first| {
                !first.is_deleted()
                    && first.token().is_some()
                    && first.token() == thing.token()
                    && !is_excused(first)
            })
        };
        let twin = new.iter().find(is_twin).map(|thing| thing.id.clone());
        drop(state);
        if let Some(id) = twin {
            self.violate(format!("{id} is a second resource for one logical id"));
        }
        self.check_recorded();
    }

    /// Nothing foreign is touched.
    pub(crate) fn check_touch(&self, id: &str) {
        if self.state().cloud.find(id).is_some_and(|thing| thing.maker == Maker::Stranger) {
            self.violate(format!("{id} is someone else's, and was touched"));
        }
    }

    /// Every call with an effect answers to a line of the plan. An undo has no plan, and a change
    /// made by hand since the plan is put right unannounced.
    pub(crate) fn check_planned(&self, scope: Scope, subject: &Subject, changed: &[Difference]) {
        let Some(run) = self.head(scope.stack).run else { return };
        let state = self.state();
        if run.phase == Phase::Undo
            || run.resumed
            || state.witness.is_tampered_with
            || state.is_timed
        {
            return;
        }
        let is_its = |record: &&Record| {
            record.kind == scope.kind
                && record.physical_id == subject.physical_id
                && record.token == subject.token
        };
        let records = Vec::from_iter(state.witness.records.values().filter(is_its).cloned());
        drop(state);
        let plan = self.plan(scope.stack, run.plan.as_ref());
        let answers = |record: &Record| {
            let id = plan
                .deployment
                .bindings
                .iter()
                .find(|(_, key)| **key == record.key)
                .map(|(id, _)| id);
            let line = plan.changes.iter().find(|change| {
                let is_its =
                    change.physical_id.is_some() && change.physical_id == record.physical_id;
                is_its || change.id == record.id || Some(&change.id) == id
            });
            let is_moved = plan.detour.moves.iter().any(|errand| errand.key == record.key);
            let shows = |line: &Change| {
                line.action != Action::Update
                    || is_moved
                    || changed
                        .iter()
                        .all(|sent| line.fields.iter().any(|shown| shown.field == sent.field))
            };
            let is_noted = plan.notes.iter().any(|note| note.starts_with(record.id.as_str()));
            line.is_some_and(shows) || is_noted || record.ghost.is_some()
        };
        if !records.iter().any(answers) {
            let (id, changed) = (&subject.physical_id, to_json(&changed));
            self.violate(format!("a call on {id:?} {changed} answers to no line of the plan"));
        }
    }

    /// No data goes without consent, and nothing in use goes but as its plan says.
    pub(crate) fn check_delete(&self, id: &str) {
        self.check_touch(id);
        let Some(thing) = self.state().cloud.find(id).cloned() else { return };
        let Some(stack) =
            thing.state().tags.get(STACK_TAG).map(|stack| StackName::from(stack.as_str()))
        else {
            return;
        };
        let head = self.head(&stack);
        let Some(run) = &head.run else {
            return self.violate(format!("{id} was deleted outside any run"));
        };
        let is_its = |record: &&Record| {
            record.physical_id.as_deref() == Some(id) && self.stands_for(record, &thing)
        };
        let records: Vec<_> =
            self.state().witness.records.values().filter(is_its).cloned().collect();

        let (deployed, running) = (
            self.plan(&stack, head.deployed.as_ref()).deployment,
            self.plan(&stack, run.plan.as_ref()),
        );
        let in_use = |record: &&Record| {
            deployed.kept.contains(&record.key)
                || deployed.bindings.values().any(|key| *key == record.key)
        };
        let undoes_own_work =
            |record: &Record| run.phase == Phase::Undo && record.made_by.as_ref() == Some(&run.id);
        if let Some(record) = records
            .iter()
            .filter(in_use)
            .find(|record| !running.delete_first.contains(&record.key) && !undoes_own_work(record))
        {
            self.violate(format!(
                "{id} was deleted while the current revision uses it as {}",
                record.id
            ));
        }
        let names: Vec<_> = records.iter().map(|record| record.id.as_str()).chain([id]).collect();
        let is_spare =
            records.iter().all(|record| record.ghost.is_some() || undoes_own_work(record));
        if self.catalog.get(thing.kind).unwrap().data != Data::None
            && (!is_spare || thing.is_written_to)
            && !names.iter().any(|name| self.state().witness.consented.contains(*name))
        {
            self.violate(format!("the data in {id} was deleted without consent"));
        }
    }

    /// The status never goes backwards.
    pub(crate) fn put_and_check(
        &self,
        key: &str,
        bytes: Vec<u8>,
        only_if: Precondition,
    ) -> Result<String> {
        let status: Option<Status> =
            key.starts_with("status/").then(|| serde_json::from_slice(&bytes).unwrap());
        let version = self.bucket.put(key, bytes, only_if).now_or_never().unwrap()?;
        let Some(new) = status else { return Ok(version) };
        self.trace(|| {
            let requests: Vec<_> = new
                .requests
                .iter()
                .take(3)
                .map(|request| {
                    format!(
                        "{} {} {} {:?}",
                        request.id,
                        request.kind,
                        request.result,
                        request.errors.first().map(|error| &error.message)
                    )
                })
                .collect();
            format!(
                "STATUS {} {} at {}: {}",
                new.stack,
                new.state,
                new.revision,
                requests.join(" | ")
            )
        });
        let old =
            self.state().witness.statuses.insert(key.to_owned(), new.clone()).unwrap_or_default();
        let reopened = old.requests.iter().find(|ended| match new.request(&ended.id) {
            Some(request) => ended.result.is_final() && request.result != ended.result,
            None => new.requests.len() < 50,
        });
        if new.revision < old.revision || reopened.is_some() {
            self.violate(format!(
                "the status went backwards, from revision {} to {}, in {reopened:?}",
                old.revision, new.revision
            ));
        }
        Ok(version)
    }
}
