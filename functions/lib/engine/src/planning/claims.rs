//! Looks for what a file's names stand for in the cloud: to adopt it, or to refuse a name that is taken.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use stackdrop_model::plan::{Bindings, Records};
use stackdrop_model::planner::{Planner, Survey};
use stackdrop_model::record::{STACK_TAG, Stage, TOKEN_TAG, identities};
use stackdrop_model::secret::as_found;
use stackdrop_model::value::{UNKNOWN, references, resolve_fields};
use stackdrop_model::{
    Blueprint, Claim, Condition, Fields, Identity, Observed, Record, RecordKey, Resource,
    ResourceId, RunId, Schema, Sighting, diff,
};

use super::preview::Setback;
use crate::Engine;
use crate::cloud::{FaultKind, Scope, Subject};
use crate::head::Head;

const UNTAGGED: &str = "untagged";
const CROSSPLANE_NAME: &str = "crossplane-name";

/// One resource to look for.
struct Search<'a> {
    id: &'a ResourceId,
    resource: &'a Resource,
    subject: Subject,
}

/// Adds what it finds to the records and the survey that the planner will be given.
pub(super) struct Claims<'a> {
    pub engine: &'a Engine,
    pub head: &'a Head,
    pub run: &'a RunId,
    pub target: &'a Blueprint,
    pub bindings: Bindings,
    /// The physical id of each resource that the stack made and let go of.
    pub forgotten: &'a BTreeMap<ResourceId, String>,
    pub records: &'a mut Records,
    pub survey: &'a mut Survey,
}

/// The stack's records, by each of their identities.
type Held = BTreeMap<String, RecordKey>;

impl<'a> Claims<'a> {
    pub async fn settle(mut self) -> Result<(), Setback> {
        let mut held = Held::new();
        for record in self.records.values() {
            let identities = record.identities(&self.target.account).into_iter();
            held.extend(identities.map(|identity| (identity, record.key.clone())));
        }
        let mut errors = Vec::new();
        for wave in self.waves() {
            let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for search in wave.into_iter().filter_map(|id| self.search_for(id)) {
                groups
                    .entry((&search.resource.kind, &search.resource.region))
                    .or_default()
                    .push(search);
            }
            let found = try_join_all(groups.values().map(|group| self.read(group))).await?;
            for (search, found) in groups.into_values().flatten().zip(found.into_iter().flatten()) {
                let live = found.into_iter().find(|live| live.condition != Condition::Deleting);
                if let Some(live) = live {
                    let problem = self.take(&search, live, &mut held)?;
                    errors
                        .extend(problem.map(|problem| self.target.blame(search.id, "", &problem)));
                }
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Setback::Rejected(errors)) }
    }

    /// A child is looked for inside its parent, so it waits until that has been adopted.
    fn waves(&self) -> Vec<Vec<&'a ResourceId>> {
        let graph = &self.target.graph;
        let mut waves: Vec<Vec<_>> = Vec::new();
        let mut settled_by = BTreeMap::new();
        // The planner reports a graph that has no order.
        for id in graph.order().unwrap_or_default() {
            let resource = &graph.resources[id];
            let after = resource.dependencies().filter_map(|(other, _)| settled_by.get(&other));
            let wave = after.map(|wave| wave + 1).max().unwrap_or(0);
            if matches!(resource.handling.claim, Claim::Named | Claim::Id(_)) {
                settled_by.insert(id.clone(), wave);
            }
            waves.resize_with(waves.len().max(wave + 1), Vec::new);
            waves[wave].push(id);
        }
        waves
    }

    fn live_record(&self, id: &ResourceId) -> Option<&Record> {
        let key = self.bindings.get(id)?;
        self.records.get(key).filter(|_| self.survey.has_found(key))
    }

    fn search_for(&self, id: &'a ResourceId) -> Option<Search<'a>> {
        let resource = &self.target.graph.resources[id];
        let (claim, schema) = (&resource.handling.claim, self.engine.schema(&resource.kind).ok()?);
        // Nothing else has a name that the format chose, except what the stack itself let go of.
        let may_be_taken =
            self.forgotten.contains_key(id) && schema.identity == Identity::Name && schema.tagged;
        if *claim == Claim::Own && !may_be_taken {
            return None;
        }
        let output = |id: &ResourceId, name: &str| {
            self.live_record(id).and_then(|record| record.output(name)).or(Some(UNKNOWN.into()))
        };
        let spec = schema.canonical(resolve_fields(&resource.fields, &output).ok()?).ok()?;
        let has_it = self.live_record(id).is_some_and(|record| match claim {
            Claim::Id(external) if schema.parent.is_none() => {
                record.physical_id.as_ref() == Some(external)
            }
            _ => record.region == resource.region && !is_renamed(schema, &record.applied, &spec),
        });
        let is_inside_the_unborn = schema.parent.is_some_and(|_| {
            schema
                .replaces
                .iter()
                .any(|field| spec.get(*field).is_some_and(|value| value == UNKNOWN))
        });
        if has_it || is_inside_the_unborn {
            return None;
        }
        let mut subject = Subject { spec, ..Subject::default() };
        match (claim, schema.identity) {
            (Claim::Id(external), _) => subject.physical_id = Some(external.clone()),
            (Claim::Free(_), Identity::Child) if self.made_parent(schema, resource) => return None,
            (Claim::Free(_), Identity::Tag | Identity::Token) if self.bindings.contains_key(id) => {
                return None;
            }
            (Claim::Free(name), Identity::Tag | Identity::Token) => {
                (subject.search_tag, subject.token) = (Some(CROSSPLANE_NAME), name.clone());
            }
            _ => {}
        }
        Some(Search { id, resource, subject })
    }

    fn made_parent(&self, schema: &Schema, resource: &Resource) -> bool {
        let parent = schema.parent.and_then(|field| resource.fields.get(field));
        let parents = parent.map(references).unwrap_or_default();
        parents.first().and_then(|id| self.live_record(id)).is_some_and(|record| !record.adopted)
    }

    async fn read(&self, group: &[Search<'_>]) -> Result<Vec<Vec<Observed>>, Setback> {
        let Search { id, resource, .. } = &group[0];
        let scope =
            Scope { stack: &self.head.stack, kind: &resource.kind, region: &resource.region };
        let subjects: Vec<_> = group.iter().map(|search| search.subject.clone()).collect();
        self.engine.ports.cloud.read(scope, &subjects).await.map_err(|fault| match fault.kind {
            FaultKind::Refused => {
                let problem = format!("whether it exists could not be checked: {fault}");
                Setback::Rejected(vec![self.target.blame(id, "", &problem)])
            }
            _ => Setback::Later(fault.to_string()),
        })
    }

    /// Returns why the plan is refused, if it is.
    fn take(
        &mut self,
        search: &Search,
        live: Observed,
        held: &mut Held,
    ) -> Result<Option<String>, Setback> {
        let Search { id, resource, subject } = search;
        let (schema, claim) = (self.engine.schema(&resource.kind)?, &resource.handling.claim);
        let physical_id = live.physical_id.clone();
        let identities = identities(
            schema.kind,
            &self.target.account,
            &resource.region,
            &physical_id,
            &live.outputs,
        );
        let holder = identities.iter().find_map(|identity| held.get(identity)).cloned();
        let is_free = matches!(claim, Claim::Free(_) | Claim::Own);
        if let Some(key) = &holder {
            // Two declarations of one child are the same child.
            if !is_free && schema.parent.is_none() {
                if let Some((other, _)) =
                    self.survey.claimed.iter().find(|(_, taken)| *taken == key)
                {
                    return Ok(Some(format!("{other} has the same external name")));
                }
                self.claim(id, key.clone());
                return Ok(None);
            }
            if !self.survey.adopted.contains(key) {
                return Ok(None);
            }
        }
        if subject.search_tag.is_some() {
            let kind = id.as_str().split('/').next().unwrap_or_default();
            if live.tag("crossplane-kind").is_some_and(|tag| tag.starts_with(&format!("{kind}."))) {
                let twin = format!(
                    "Crossplane has made {physical_id} from a manifest of that name. To adopt it, set crossplane.io/external-name"
                );
                self.survey.lookalikes.insert((*id).clone(), twin);
            }
            return Ok(None);
        }
        if self.records.values().any(|record| {
            record.physical_id.is_none() && live.tag(TOKEN_TAG) == Some(&record.token)
        }) {
            return Ok(None);
        }
        let was_ours = !schema.tagged
            || live.tag(STACK_TAG).is_some_and(|owner| owner == self.head.stack.as_str());
        if was_ours && !schema.resets && self.engine.now() < self.head.deletes_settled_at {
            return Err(Setback::Later(format!(
                "{physical_id} is listed, and the last run may have deleted it"
            )));
        }
        if *claim == Claim::Own {
            return Ok(Some(format!(
                "{physical_id} is still there since the stack let go of it, and has the name that this needs. Delete it, or choose another name"
            )));
        }
        // A part that the stack made has no manifest to annotate, so it is taken back as it is.
        let is_a_former_part =
            schema.manifest.is_none() && self.forgotten.get(*id) == Some(&physical_id);
        // Setting what a parent always has takes it over, so that an undo can put it back.
        if is_free && !schema.resets && !is_a_former_part && holder.is_none() {
            let external = schema
                .manifest
                .and_then(|manifest| manifest.name_in(&subject.spec))
                .unwrap_or(&physical_id);
            return Ok(Some(format!(
                "{physical_id} exists already. Choose another name, or adopt it with the annotation `crossplane.io/external-name: {external}`"
            )));
        }
        let record = Record {
            key: Planner::key_in(self.run, id),
            id: (*id).clone(),
            kind: resource.kind.clone(),
            region: resource.region.clone(),
            made_by: Some(self.run.clone()),
            stage: Stage::Ready,
            physical_id: Some(physical_id),
            outputs: live.outputs.clone(),
            // Any tag that another stack gives a namesake will differ from this.
            token: live.tag(TOKEN_TAG).cloned().unwrap_or(UNTAGGED.into()),
            applied: as_found(&subject.spec),
            handling: resource.handling.clone(),
            adopted: true,
            ..Record::default()
        };
        held.extend(identities.into_iter().map(|identity| (identity, record.key.clone())));
        self.claim(id, record.key.clone());
        self.survey.adopted.insert(record.key.clone());
        self.survey.sightings.insert(record.key.clone(), Sighting::Found(Box::new(live)));
        self.records.insert(record.key.clone(), record);
        Ok(None)
    }

    fn claim(&mut self, id: &ResourceId, key: RecordKey) {
        self.bindings.insert(id.clone(), key.clone());
        self.survey.claimed.insert(id.clone(), key);
    }
}

/// Whether the fields that find a resource are no longer those that found its record.
fn is_renamed(schema: &Schema, applied: &Fields, want: &Fields) -> bool {
    let finders = if schema.parent.is_some() { schema.replaces } else { schema.unique };
    diff::between(schema, applied, want)
        .iter()
        .any(|difference| finders.contains(&difference.root()))
}
