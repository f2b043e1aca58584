//! Someone who uses one stack, through the bucket and the bus alone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use stackdrop_engine::intake::{Alarm, Arrival, Command};
use stackdrop_engine::ports::{Objects, Precondition};
use stackdrop_model::plan::Risk;
use stackdrop_model::status::{Outcome, RequestStatus, Status};
use stackdrop_model::value::to_json;
use stackdrop_model::{Blueprint, StackName};

use crate::World;
use crate::cloud::Thing;
use crate::memory::Work;
use crate::world::at_once;

pub struct User {
    pub world: Arc<World>,
    pub stack: StackName,
    /// The ids of the requests made so far.
    pub asked: BTreeSet<String>,
}

impl User {
    pub fn new(world: &Arc<World>, stack: &str) -> Self {
        Self { world: world.clone(), stack: stack.into(), asked: BTreeSet::new() }
    }

    fn put(&self, key: String, text: String) -> String {
        let version = at_once(self.world.bucket.put(&key, text.into_bytes(), Precondition::None));
        self.world.post(
            Work::Arrival(Arrival { key, version: Some(version.clone()), by: Some("user".into()) }),
            Duration::ZERO,
        );
        version
    }

    pub fn upload_text(&mut self, text: String) -> String {
        self.world.trace(|| format!("USER uploads to {}: {text}", self.stack));
        let version = self.put(format!("stacks/{}.yaml", self.stack), text);
        self.asked.insert(version.clone());
        version
    }

    pub fn upload(&mut self, file: &Blueprint) -> String {
        self.upload_text(to_json(file))
    }

    pub fn send(&mut self, command: Command, mut detail: Value) -> String {
        let id = format!("e{}", self.asked.len());
        self.world.trace(|| format!("USER sends {id} to {}: {command:?} {detail}", self.stack));
        detail["stack"] = json!(self.stack);
        self.world.post(
            Work::Request { id: id.clone(), detail_type: command.detail_type(), detail },
            Duration::ZERO,
        );
        self.asked.insert(id.clone());
        id
    }

    pub fn raise(&self, alarm: &str) {
        let at = self.world.now();
        self.world.trace(|| "USER's alarm goes off");
        self.world.post(
            Work::Alarm(Alarm {
                event_id: format!("alarm-{at}"),
                name: alarm.into(),
                arn: None,
                at,
            }),
            Duration::ZERO,
        );
    }

    /// Approves the plan that the status shows, if it shows one.
    pub fn approve(&self) -> bool {
        let Some(plan) = self.status().plan else { return false };
        self.world.trace(|| format!("USER approves {}", to_json(&plan)));
        let data = plan.changes.iter().filter(|change| change.risks.contains(&Risk::DeletesData));
        self.world.state().witness.consented.extend(
            data.map(|change| change.physical_id.clone().unwrap_or_else(|| change.id.to_string())),
        );
        self.put(self.stack.approval_key(&plan.hash), String::new());
        true
    }

    pub fn status(&self) -> Status {
        self.world
            .state()
            .witness
            .statuses
            .get(&self.stack.status_key())
            .cloned()
            .unwrap_or_default()
    }

    /// Waits until a request has ended or awaits approval.
    pub async fn answer(&self, id: &str) -> RequestStatus {
        for wait in (0..2000).map(|looks| Duration::from_millis(200 + looks * looks / 10)) {
            tokio::time::sleep(wait).await;
            let state = self.world.state();
            let request = state
                .witness
                .statuses
                .get(&self.stack.status_key())
                .and_then(|status| status.request(id));
            match request {
                Some(request)
                    if request.result.is_final() || request.result == Outcome::AwaitingApproval =>
                {
                    return request.clone();
                }
                _ if state.violation.is_some() => return RequestStatus::default(),
                _ => {}
            }
        }
        self.world.violate(format!("the request {id} does not end unaided"));
        RequestStatus::default()
    }

    /// Waits until a request has ended, approving whatever it asks.
    pub async fn see_through(&self, id: &str) -> RequestStatus {
        for _ in 0..20 {
            let request = self.answer(id).await;
            if request.result != Outcome::AwaitingApproval || !self.approve() {
                return request;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.world.violate(format!("the request {id} keeps asking for approval"));
        RequestStatus::default()
    }

    pub async fn deploy(&mut self, file: &Blueprint) -> RequestStatus {
        let id = self.upload(file);
        self.see_through(&id).await
    }

    pub async fn ask(&mut self, command: Command, detail: Value) -> RequestStatus {
        let id = self.send(command, detail);
        self.see_through(&id).await
    }

    /// What exists with this stack's tag.
    pub fn things(&self) -> Vec<Thing> {
        let is_ours = |thing: &&Thing| {
            thing
                .state()
                .tags
                .get(stackdrop_model::record::STACK_TAG)
                .is_some_and(|stack| stack == self.stack.as_str())
        };
        self.world.state().cloud.live().filter(is_ours).cloned().collect()
    }

    pub fn physical_id(&self, id: &str) -> Option<String> {
        self.status().resources.into_iter().find(|resource| resource.id.as_str() == id)?.physical_id
    }
}
