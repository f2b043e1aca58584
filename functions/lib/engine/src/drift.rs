//! Compares the cloud with the current revision.

use std::collections::BTreeSet;

use stackdrop_model::diagnostic::shorten;
use stackdrop_model::plan::{Deployment, Records};
use stackdrop_model::planner::Survey;
use stackdrop_model::settings::DriftPolicy;
use stackdrop_model::status::{Drift, DriftState, Finding, Outcome, RequestKind};
use stackdrop_model::value::{Unresolved, resolve_fields};
use stackdrop_model::{ResourceId, Sighting, StackName, Verb, diff};

use crate::advance::Moved;
use crate::draft::Draft;
use crate::head::{Announcement, Head, Intent, MOST_LISTED, Request};
use crate::ports::{Event, Key, Write};
use crate::table::STACKS;
use crate::{Engine, Error, Result};

const FINDINGS_IN_AN_EVENT: usize = 20;

struct Check {
    drift: Drift,
    /// How many findings there were before the list was cut.
    count: usize,
    doubt: Option<String>,
}

impl Engine {
    /// Asks for one check of each stack.
    pub async fn fan_out_checks(&self) -> Result<()> {
        let stacks = self.stacks_in(STACKS).await?;
        self.ports
            .events
            .publish(stacks.into_iter().map(|stack| Event::CheckDue { stack }).collect())
            .await
    }

    /// The scheduled check. It says nothing of a stack that is changing under it.
    pub async fn check_on_schedule(&self, stack: &StackName) -> Result<()> {
        let mut draft = self.draft(stack).await?;
        let head = &draft.head;
        if head.run.is_some() || head.first_waiting().is_some() || head.check_comparable().is_err()
        {
            return Ok(());
        }
        let policy = self
            .plan_or_empty(stack, head.deployed.as_ref())
            .await?
            .deployment
            .blueprint
            .settings()
            .drift;
        if policy == DriftPolicy::Off {
            return Ok(());
        }
        let published = self.ports.objects.head(&stack.status_key(), None).await?;
        let records = self.records(stack).await?;
        let check = self.check(head, &records).await?;
        let head = &mut draft.head;
        let changed = head.record_check(check);
        let awaits_approval =
            head.requests.iter().any(|request| request.status.result == Outcome::AwaitingApproval);
        let repairs = policy == DriftPolicy::Repair
            && head.drift.state == DriftState::Drifted
            && !(head.paused || head.repair_asked || awaits_approval);
        if repairs {
            head.repair_asked = true;
            let mut request = Request::new(
                &format!("repair-{}", draft.version),
                RequestKind::Repair,
                self.now(),
                Some(Intent::Repair),
            );
            request.status.by = Some("schedule".into());
            draft.add(request);
        }
        let recorded = async {
            if changed || repairs {
                self.save(draft).await?;
                return self.advance(stack).await;
            }
            // Only the time is new in most checks, and that is not worth the sweep's guarantee.
            let write = Write::replace(Key::head(stack), &draft.head, draft.version);
            self.ports.store.write(vec![write]).await?;
            match self.put_status(draft.head, &records, published).await {
                Err(Error::Conflict) => self.publish_status(stack).await,
                outcome => outcome,
            }
        };
        match recorded.await {
            Err(Error::Conflict) => Ok(()),
            outcome => outcome,
        }
    }

    pub(crate) async fn check_on_request(
        &self,
        mut draft: Draft,
        request: &Request,
    ) -> Result<Moved> {
        if let Err(problem) = draft.head.check_comparable() {
            return self.refuse(draft, request, problem).await;
        }
        let check = self.check(&draft.head, &self.records(&draft.head.stack).await?).await?;
        // Lag passes within the settling time. A fault that outlasts it is the answer: unknown.
        let patient = request
            .deferred_since
            .is_none_or(|since| self.now() < since + stackdrop_model::record::SETTLING);
        if let Some(doubt) = check.doubt.as_ref().filter(|_| patient) {
            return self.defer(draft, request, doubt).await;
        }
        draft.head.record_check(check);
        draft.head.end_request(&request.status.id, Outcome::Done, Vec::new());
        self.moved(draft).await
    }

    async fn check(&self, head: &Head, records: &Records) -> Result<Check> {
        let deployed = self.plan_or_empty(&head.stack, head.deployed.as_ref()).await?;
        let surveyed =
            self.survey(head, records, &deployed.deployment, &Default::default()).await?;
        let mut drift = self.compare(&deployed.deployment, records, &surveyed.survey)?;
        let blueprint = &deployed.deployment.blueprint;
        drift.findings.extend(
            self.stale_loans(blueprint).await?.iter().flat_map(|loan| loan.findings(blueprint)),
        );
        drift.state = match (drift.findings.is_empty(), drift.errors.is_empty()) {
            (false, _) => DriftState::Drifted,
            (true, false) => DriftState::Unknown,
            (true, true) => DriftState::InSync,
        };
        let count = drift.findings.len();
        drift.findings.truncate(MOST_LISTED);
        drift.errors.truncate(MOST_LISTED / 10);
        Ok(Check { drift, count, doubt: surveyed.doubt })
    }

    fn compare(
        &self,
        deployment: &Deployment,
        records: &Records,
        survey: &Survey,
    ) -> Result<Drift> {
        let ignore_tags = deployment.blueprint.settings().ignore_tags;
        let output =
            |id: &ResourceId, name: &str| records.get(deployment.bindings.get(id)?)?.output(name);
        let mut drift = Drift { checked_at: Some(self.now()), ..Drift::default() };
        let resources = deployment.blueprint.graph.resources.iter();
        for (id, resource) in resources.filter(|(_, resource)| !resource.handling.paused) {
            let schema = self.schema(&resource.kind)?;
            match survey.sightings.get(&deployment.bindings[id]) {
                None | Some(Sighting::Missing) => {
                    drift.findings.push(Finding::new(id, "exists", &true.into(), &false.into()))
                }
                Some(Sighting::Unknown(why)) => {
                    drift.errors.push(shorten(&format!("{id}: {why}"), Finding::LONGEST_VALUE))
                }
                Some(Sighting::Found(observed)) => {
                    drift.findings.extend(Finding::of_additions(id, observed));
                    let declared = match resolve_fields(&resource.fields, &output) {
                        Ok(declared) => declared,
                        // That is a finding already.
                        Err(Unresolved::Missing(..)) => continue,
                        Err(Unresolved::Failed(why)) => {
                            drift
                                .errors
                                .push(shorten(&format!("{id}: {why}"), Finding::LONGEST_VALUE));
                            continue;
                        }
                    };
                    let declared = schema.canonical(declared).map_err(Error::Corrupt)?;
                    let live = diff::live_fields(schema, observed, &declared, &ignore_tags);
                    let mut differences = diff::from_live(schema, &live, &declared);
                    differences.extend(diff::out_of_bounds(schema, &live, &declared));
                    drift.findings.extend(
                        differences.iter().filter(|found| resource.handling.minds(found)).map(
                            |found| Finding::new(id, &found.field, &found.after, &found.before),
                        ),
                    );
                }
            }
        }
        for stray in survey.strays.iter().filter(|stray| !deployment.tolerates(stray)) {
            let Some(parent) = stray
                .links
                .needs
                .first()
                .filter(|key| !deployment.kept.contains(*key) && survey.has_found(key))
                .and_then(|key| records.get(key))
                .filter(|parent| parent.handling.allows(Verb::Update))
            else {
                continue;
            };
            drift.findings.push(Finding::of_stray(&parent.id, stray));
        }
        Ok(drift)
    }
}

impl Head {
    /// Returns whether anything but the time is new.
    fn record_check(&mut self, Check { drift, count, .. }: Check) -> bool {
        let new_findings =
            BTreeSet::from_iter(&drift.findings) != BTreeSet::from_iter(&self.drift.findings);
        let changed = new_findings || drift.state != self.drift.state;
        self.repair_asked &= !new_findings;
        if new_findings && count > 0 {
            let (stack, revision) = (self.stack.clone(), self.revision);
            let findings = drift.findings.iter().take(FINDINGS_IN_AN_EVENT).cloned().collect();
            self.announce(|sequence| {
                Announcement::Event(Event::DriftDetected {
                    stack,
                    revision,
                    findings,
                    finding_count: count,
                    sequence,
                })
            });
        }
        self.drift = drift;
        changed
    }
}
