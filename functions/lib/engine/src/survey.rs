//! Reads a whole stack from the cloud: one call or so for each kind and region.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use stackdrop_model::graph::Belonging;
use stackdrop_model::plan::{Deployment, Records};
use stackdrop_model::planner::Survey;
use stackdrop_model::record::{Links, STACK_TAG, Stage};
use stackdrop_model::{Condition, Observed, Record, Schema, Sighting, StackName, Timestamp, diff};

use crate::cloud::{FaultKind, Scope, Subject};
use crate::head::Head;
use crate::{Engine, Error, Result};

#[derive(Default)]
pub(crate) struct Surveyed {
    pub survey: Survey,
    /// Why reading again later could give a better answer.
    pub doubt: Option<String>,
    /// Something else answers to the name of one of the resources.
    pub is_contested: bool,
}

impl From<&Record> for Subject {
    fn from(record: &Record) -> Self {
        Self {
            physical_id: record.physical_id.clone(),
            token: record.token.clone(),
            spec: record.applied.clone(),
            is_adopted: record.adopted,
            ..Self::default()
        }
    }
}

impl Engine {
    pub(crate) fn schema(&self, kind: &str) -> Result<&Schema> {
        self.ports.cloud.catalog().get(kind).map_err(Error::Corrupt)
    }

    /// Those of `belongings` that exist are returned as strays.
    pub(crate) async fn survey(
        &self,
        head: &Head,
        records: &Records,
        deployment: &Deployment,
        belongings: &BTreeSet<Belonging>,
    ) -> Result<Surveyed> {
        let given: Vec<_> = belongings
            .iter()
            .map(given_record)
            .filter(|given| !records.contains_key(&given.key))
            .collect();
        let mut groups: BTreeMap<_, Vec<&Record>> = BTreeMap::new();
        for record in records.values().filter(|record| record.ghost.is_none()).chain(&given) {
            groups.entry((record.kind.as_str(), record.region.as_str())).or_default().push(record);
        }
        let now = self.now();
        let reads = groups.iter().map(|(&(kind, region), group)| async move {
            let subjects: Vec<_> = group.iter().map(|&record| Subject::from(record)).collect();
            self.ports.cloud.read(Scope { stack: &head.stack, kind, region }, &subjects).await
        });

        let mut surveyed = Surveyed::default();
        for (((kind, _), group), read) in groups.iter().zip(join_all(reads).await) {
            let schema = self.schema(kind)?;
            let sightings: Vec<_> = match read {
                Ok(found) => group
                    .iter()
                    .zip(found)
                    .map(|(record, found)| {
                        let is_anothers = |observed| !record.owns(observed, schema.identity);
                        surveyed.is_contested |= !found.is_empty() && found.iter().all(is_anothers);
                        judge(schema, record, found, now)
                    })
                    .collect(),
                Err(fault) if fault.kind == FaultKind::Refused => {
                    vec![Ok(Sighting::Unknown(fault.to_string())); group.len()]
                }
                Err(fault) => vec![Err(fault.to_string()); group.len()],
            };
            for (record, sighting) in group.iter().zip(sightings) {
                let sighting = sighting.unwrap_or_else(|doubt| {
                    surveyed.doubt = Some(format!("{}: {doubt}", record.describe()));
                    Sighting::Unknown(doubt)
                });
                surveyed.survey.sightings.insert(record.key.clone(), sighting);
            }
        }
        let mut strays = self.strays(&head.stack, records, &surveyed.survey).await?;
        for stray in strays
            .iter()
            .filter(|stray| now < head.deletes_settled_at && !deployment.tolerates(stray))
        {
            let doubt =
                format!("it lists {}, which the last run may have deleted", stray.describe());
            surveyed.survey.sightings.extend(
                stray
                    .links
                    .needs
                    .iter()
                    .map(|parent| (parent.clone(), Sighting::Unknown(doubt.clone()))),
            );
            surveyed.doubt = Some(doubt);
        }
        strays.extend(
            given
                .into_iter()
                .filter(|given| surveyed.survey.sightings[&given.key] != Sighting::Missing),
        );
        surveyed.survey.strays = strays;
        Ok(surveyed)
    }

    /// What lies inside our resources and answers to no record.
    pub(crate) async fn strays(
        &self,
        stack: &StackName,
        records: &Records,
        survey: &Survey,
    ) -> Result<Vec<Record>> {
        let seen = |record: &Record| match survey.sightings.get(&record.key) {
            Some(Sighting::Found(observed)) => Some(observed),
            _ => None,
        };
        let mut known = BTreeSet::new();
        for record in records.values() {
            let ids =
                record.physical_id.iter().chain(seen(record).map(|observed| &observed.physical_id));
            known.extend(ids.map(|id| (record.kind.as_str(), id)));
        }
        let mut strays = Vec::new();
        // Until it is configured, a resource may hold defaults that its create has yet to remove.
        for parent in records.values().filter(|record| record.stage >= Stage::Configured) {
            for (kind, child) in seen(parent).into_iter().flat_map(|observed| &observed.children) {
                let is_anothers = child.tag(STACK_TAG).is_some_and(|owner| owner != stack.as_str());
                if is_anothers || known.contains(&(*kind, &child.physical_id)) {
                    continue;
                }
                let parents = BTreeSet::from([parent.key.clone()]);
                strays.push(Record {
                    id: format!("{}/{}", parent.id, child.physical_id).into(),
                    applied: diff::live_fields(self.schema(kind)?, child, &child.fields, &[]),
                    links: Links { needs: parents.clone(), blocks: parents },
                    ..stray_record(kind, &parent.region, &child.physical_id)
                });
            }
        }
        self.drop_guests(stack, &mut strays).await?;
        strays.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(strays)
    }
}

/// `Err` when the read may only be lagging behind our own writes.
fn judge(
    schema: &Schema,
    record: &Record,
    found: Vec<Observed>,
    now: Timestamp,
) -> Result<Sighting, String> {
    let Some(observed) = found.into_iter().find(|observed| record.owns(observed, schema.identity))
    else {
        return if record.may_be_unseen(now) && record.delete_sent.is_none() {
            Err("it is too new for its absence to be believed".into())
        } else {
            Ok(Sighting::Missing)
        };
    };
    if observed.condition == Condition::Deleting {
        return Ok(Sighting::Missing);
    }
    if !record.overwritten.is_empty() {
        let live = diff::live_fields(schema, &observed, &record.applied, &[]);
        let drift = diff::from_live(schema, &live, &record.applied);
        // An undo puts the old size in the record, but the resource cannot have gone back to it.
        let sizes = schema.grows.iter().copied();
        let mut suspects = drift.iter().map(|difference| difference.field.as_str()).chain(sizes);
        if suspects.any(|field| record.may_be_stale(field, diff::get(&live, field), now)) {
            return Err("it reads as it did just before our last update".into());
        }
    }
    Ok(Sighting::Found(Box::new(observed)))
}

fn stray_record(kind: &str, region: &str, physical_id: &str) -> Record {
    Record {
        key: format!("stray#{kind}#{region}#{physical_id}").into(),
        kind: kind.to_owned(),
        region: region.to_owned(),
        physical_id: Some(physical_id.to_owned()),
        stage: Stage::Ready,
        ..Record::default()
    }
}

fn given_record(belonging: &Belonging) -> Record {
    Record {
        id: belonging.id.clone(),
        ..stray_record(&belonging.kind, &belonging.region, &belonging.physical_id)
    }
}
