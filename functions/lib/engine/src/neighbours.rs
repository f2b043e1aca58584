//! What other stacks hold and use, and the writes that keep two plans from crossing.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use stackdrop_model::plan::{Plan, Records};
use stackdrop_model::{Diagnostic, Record, RecordKey, StackName};

use crate::draft::Draft;
use crate::head::Head;
use crate::ports::{Key, Write};
use crate::reader::{Neighbours, Offer};
use crate::table::{ADOPTIONS, GUESTS, STACKS};
use crate::{Engine, Result};

/// The writes that must land with a plan's start, or why it may not start.
pub(crate) type Verdict = Result<Vec<Write>, Vec<Diagnostic>>;

impl Engine {
    /// The records of the other stacks that a partition lists, with those about to be adopted.
    async fn others_records(
        &self,
        stack: &StackName,
        list: &str,
    ) -> Result<Vec<(StackName, Record)>> {
        let mut others = self.stacks_in(list).await?;
        others.retain(|other| other != stack);
        let load = |other: StackName| async move {
            // The head comes first: once its run has ended, the records show what it adopted.
            let run = self.draft(&other).await?.head.run;
            let running = self.plan_or_empty(&other, run.and_then(|run| run.plan).as_ref()).await?;
            let mut records = running.adopted.clone();
            records.extend(self.records(&other).await?);
            Ok(Vec::from_iter(records.into_values().map(|record| (other.clone(), record))))
        };
        let loaded: Result<Vec<_>> =
            stream::iter(others).map(load).buffered(16).try_collect().await;
        Ok(loaded?.into_iter().flatten().collect())
    }

    /// Drops the strays that another stack has put inside our resources. They have no tag to say so.
    pub(crate) async fn drop_guests(
        &self,
        stack: &StackName,
        strays: &mut Vec<Record>,
    ) -> Result<()> {
        if !strays.is_empty() {
            let theirs = self.others_records(stack, GUESTS).await?;
            let theirs: BTreeSet<_> =
                theirs.iter().map(|(_, record)| (&record.kind, &record.physical_id)).collect();
            strays.retain(|stray| !theirs.contains(&(&stray.kind, &stray.physical_id)));
        }
        Ok(())
    }

    pub(crate) async fn check_with_neighbours(
        &self,
        head: &Head,
        plan: &Plan,
        records: &Records,
    ) -> Result<Verdict> {
        let verdicts = [
            self.check_adoptions(&head.stack, plan, records).await?,
            self.check_borrowed(&head.stack, plan).await?,
            self.check_users(head, plan, records).await?,
        ];
        let (mut writes, mut errors) = (Vec::new(), Vec::new());
        for verdict in verdicts {
            match verdict {
                Ok(more) => writes.extend(more),
                Err(more) => errors.extend(more),
            }
        }
        if self.is_guest(plan, records) {
            writes.push(Write::put(Key::new(GUESTS, &head.stack), &()));
        }
        Ok(if errors.is_empty() { Ok(writes) } else { Err(errors) })
    }

    /// Whether it declares a child inside a parent that it did not make.
    fn is_guest(&self, plan: &Plan, records: &Records) -> bool {
        let deployment = &plan.deployment;
        let is_child = |kind: &str| self.schema(kind).is_ok_and(|schema| schema.parent.is_some());
        let graph = &deployment.blueprint.graph;
        let declares_children = !graph.objects.is_empty()
            && graph.resources.values().any(|resource| is_child(&resource.kind));
        let names_a_parent = graph.resources.values().any(|resource| {
            let parent = self
                .schema(&resource.kind)
                .ok()
                .and_then(|schema| resource.fields.get(schema.parent?));
            parent.is_some_and(|parent| parent.is_string())
        });
        declares_children && (names_a_parent || records.values().any(|record| record.adopted))
    }

    /// No resource has two owners. Plans that adopt start one at a time, so neither misses the other.
    async fn check_adoptions(
        &self,
        stack: &StackName,
        plan: &Plan,
        records: &Records,
    ) -> Result<Verdict> {
        let blueprint = &plan.deployment.blueprint;
        let taken: Vec<_> = plan
            .deployment
            .bindings
            .iter()
            .filter_map(|(id, key)| {
                let record = records.get(key).filter(|record| record.adopted)?;
                let is_new = plan.adopted.contains_key(key) || !record.is_owned();
                (is_new && !blueprint.graph.resources[id].handling.only_observes())
                    .then_some((id, record))
            })
            .collect();
        if taken.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let turn = Key::new(ADOPTIONS, "turn");
        let version = self.load::<()>(turn.clone()).await?.version;
        let theirs = self.others_records(stack, STACKS).await?;
        let mut owners = BTreeMap::new();
        for (owner, record) in theirs.iter().filter(|(_, record)| record.is_owned()) {
            // A stack whose team is gone is taken to be in our account, which can only refuse more.
            let account = self.ports.reader.account(owner).unwrap_or(blueprint.account.clone());
            owners
                .extend(record.identities(&account).into_iter().map(|identity| (identity, owner)));
        }
        let errors: Vec<_> = taken.iter().filter_map(|(id, record)| {
            let owner = record.identities(&blueprint.account).iter().find_map(|it| owners.get(it).copied())?;
            let physical_id = record.physical_id.as_ref()?;
            let problem = format!("{physical_id} belongs to the stack {owner}. Release it there first, or only observe it here");
            Some(blueprint.blame(id, "", &problem))
        }).collect();
        Ok(if errors.is_empty() {
            Ok(vec![Write::replace(turn, &(), version)])
        } else {
            Err(errors)
        })
    }

    /// What the plan refers to in other stacks is there, and stays. Each of their heads is told,
    /// and that write loses to any plan of theirs that starts meanwhile.
    async fn check_borrowed(&self, stack: &StackName, plan: &Plan) -> Result<Verdict> {
        let mut writes = Vec::new();
        for (lender, keys) in &plan.deployment.blueprint.borrowed {
            let Draft { mut head, version, .. } = self.draft(lender).await?;
            let running = head.run.as_ref().and_then(|run| run.plan.as_ref());
            for hash in [head.deployed.as_ref(), running.or(head.deployed.as_ref())] {
                let theirs = self.plan_or_empty(lender, hash).await?;
                let bound: BTreeSet<_> = theirs.deployment.bindings.values().collect();
                if let Some(gone) = keys.iter().find(|key| !bound.contains(key)) {
                    let id = gone.as_str().rsplit_once('#').map_or(gone.as_str(), |(id, _)| id);
                    let problem = format!(
                        "the stack {lender} has deleted or replaced {id}, or is doing so; upload the file again once it has finished"
                    );
                    return Ok(Err(vec![Diagnostic::new(problem)]));
                }
            }
            head.users.insert(stack.clone());
            writes.push(Write::replace(Key::head(lender), &head, version));
        }
        Ok(Ok(writes))
    }

    /// Nothing that another stack uses is deleted or replaced.
    async fn check_users(&self, head: &Head, plan: &Plan, records: &Records) -> Result<Verdict> {
        let deployment = &plan.deployment;
        let mut users: BTreeMap<&RecordKey, BTreeSet<&str>> = BTreeMap::new();
        if deployment.doomed.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        for user in &head.users {
            let theirs = self.draft(user).await?.head;
            let runs = theirs
                .run
                .iter()
                .chain(theirs.unfinished.iter().filter(|_| theirs.holds_failed_work()));
            let plans = runs.flat_map(|run| [&run.plan, &run.replaces]).chain([&theirs.deployed]);
            let hashes: Vec<_> = plans.flatten().collect();
            for hash in hashes {
                let theirs = self.plan_or_empty(user, Some(hash)).await?;
                let keys =
                    theirs.deployment.blueprint.borrowed.get(&head.stack).into_iter().flatten();
                for key in keys
                    .filter_map(|key| deployment.doomed.get(key))
                    .filter(|key| !deployment.released.contains(key))
                {
                    users.entry(key).or_default().insert(user.as_str());
                }
            }
        }
        let errors: Vec<_> = users.into_iter().filter_map(|(key, users)| {
            let (record, users) = (records.get(key)?, Vec::from_iter(users).join(", "));
            let problem = format!("it cannot be deleted or replaced while these stacks use it: {users}. Change or destroy them first");
            Some(deployment.blueprint.blame(&record.id, "", &problem))
        }).collect();
        Ok(if errors.is_empty() { Ok(Vec::new()) } else { Err(errors) })
    }
}

#[async_trait]
impl Neighbours for Engine {
    async fn offers(&self, stack: &StackName) -> Result<Option<Vec<Offer>>> {
        let head = self.draft(stack).await?.head;
        let (deployed, records) = futures::try_join!(
            self.plan_or_empty(stack, head.deployed.as_ref()),
            self.records(stack)
        )?;
        let deployment = &deployed.deployment;
        let offers = deployment.bindings.iter().filter_map(|(id, key)| {
            let labels =
                deployment.blueprint.graph.objects.get(id).map(|object| object.labels.clone());
            Some(Offer { labels: labels.unwrap_or_default(), record: records.get(key)?.clone() })
        });
        Ok(deployment.blueprint.source.is_some().then(|| offers.collect()))
    }
}
