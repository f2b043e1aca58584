//! One test's stack, in a region that no other running test uses.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex};

use serde_json::{Value, json};
use stackdrop_backend::Table;
use stackdrop_engine::ports::Store;
use stackdrop_engine::table::{RECORD_PREFIX, decode, stack_partition};
use stackdrop_local::REGION as HOME;
use stackdrop_model::Record;
use stackdrop_model::names::fingerprint;
use stackdrop_model::status::{Drift, DriftState, Outcome, RequestStatus, StackState, Status};
use tempfile::TempDir;

use super::{BUCKET, Call, Cloud, Json, Output, block_on, eventually, now};

const REGIONS: [&str; 13] = [
    "us-east-2",
    "us-west-2",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "eu-central-1",
    "eu-north-1",
    "ap-south-1",
    "ap-southeast-1",
    "ap-southeast-2",
    "ap-northeast-1",
    "ap-northeast-2",
    "sa-east-1",
];

static TAKEN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
static FREED: Condvar = Condvar::new();

/// Holds a region of the shared cloud until it is dropped.
struct Lease(&'static str);

impl Lease {
    fn take(choices: &[&'static str]) -> Self {
        let free =
            |taken: &BTreeSet<&str>| choices.iter().copied().find(|region| !taken.contains(region));
        let mut taken =
            FREED.wait_while(TAKEN.lock().unwrap(), |taken| free(taken).is_none()).unwrap();
        let region = free(&taken).unwrap();
        taken.insert(region);
        Self(region)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        TAKEN.lock().unwrap().remove(self.0);
        FREED.notify_all();
    }
}

pub struct Scene<'a> {
    pub cloud: &'a Cloud,
    pub region: &'static str,
    pub stack: String,
    /// What the service's names start with.
    pub id: String,
    pub kms_key: String,
    /// The ids of what was in the region at the start.
    pub(super) baseline: BTreeSet<String>,
    /// Where commands are run.
    pub folder: TempDir,
    faults: Mutex<Vec<String>>,
    _lease: Option<Lease>,
}

impl<'a> Scene<'a> {
    pub fn new(stack: &str) -> Self {
        Self::leasing(stack, &REGIONS)
    }

    /// In the region of the installation.
    pub fn at_home(stack: &str) -> Self {
        Self::leasing(stack, &[HOME])
    }

    fn leasing(stack: &str, choices: &[&'static str]) -> Self {
        let (cloud, lease) = (Cloud::shared(), Lease::take(choices));
        Self::build(cloud, lease.0, stack, Some(lease))
    }

    /// In a cloud that the test has to itself.
    pub fn alone(cloud: &'a Cloud, stack: &str) -> Self {
        Self::build(cloud, HOME, stack, None)
    }

    /// Another stack in the same region.
    pub fn neighbour(&self, stack: &str) -> Self {
        Self::build(self.cloud, self.region, stack, None)
    }

    /// Another stack, which shares this scene's key and baseline, and so costs nothing to set up.
    pub fn sibling(&self, stack: &str) -> Self {
        Self {
            cloud: self.cloud,
            region: self.region,
            stack: stack.to_owned(),
            id: self.id.clone(),
            kms_key: self.kms_key.clone(),
            baseline: self.baseline.clone(),
            folder: TempDir::new().unwrap(),
            faults: Mutex::default(),
            _lease: None,
        }
    }

    /// For a stack that makes nothing in a region of AWS.
    pub fn without_region(cloud: &'a Cloud, stack: &str) -> Self {
        Self {
            cloud,
            region: HOME,
            stack: stack.to_owned(),
            id: format!("gke-{}", fingerprint(&("123456789012", BUCKET, stack), 8)),
            kms_key: String::new(),
            baseline: BTreeSet::new(),
            folder: TempDir::new().unwrap(),
            faults: Mutex::default(),
            _lease: None,
        }
    }

    fn build(cloud: &'a Cloud, region: &'static str, stack: &str, lease: Option<Lease>) -> Self {
        let mut scene = Self::without_region(cloud, stack);
        (scene.region, scene._lease) = (region, lease);
        scene.weather(json!({}));
        scene.kms_key = scene.new_key();
        scene.baseline = scene.things().into_keys().collect();
        scene
    }

    /// A key that admits Auto Scaling's service-linked role.
    pub fn new_key(&self) -> String {
        let role = "arn:aws:iam::123456789012:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling";
        let policy = json!({"Statement": [{"Effect": "Allow", "Principal": {"AWS": ["*", role]}, "Action": "kms:*", "Resource": "*"}]});
        self.aws("kms", "CreateKey", json!({"Policy": policy.to_string()}))["KeyMetadata"]["Arn"]
            .text()
            .to_owned()
    }

    pub fn zone(&self, letter: char) -> String {
        format!("{}{letter}", self.region)
    }

    #[track_caller]
    pub fn aws(&self, service: &str, action: &str, params: Value) -> Value {
        self.cloud.gateway(
            "aws",
            json!({"service": service, "region": self.region, "action": action, "params": params}),
        )
    }

    #[track_caller]
    pub fn ec2(&self, action: &str, params: Value) -> Value {
        self.aws("ec2", action, params)
    }

    pub fn weather(&self, mut weather: Value) {
        weather["region"] = json!(self.region);
        self.cloud.gateway("weather", weather);
    }

    fn mentions(&self) -> Value {
        let bootstrap = format!("/bootstrap/{}/", self.stack);
        json!([self.region, self.id, bootstrap])
    }

    /// Makes calls that match `service:Action` fail, by default as denied.
    pub fn fault(&self, action: &str, mut fault: Value) {
        let name = uuid::Uuid::new_v4().to_string();
        (fault["name"], fault["action"]) = (json!(name), json!(action));
        if fault["mentions"].is_null() {
            fault["mentions"] = self.mentions();
        }
        self.cloud.gateway("fault", fault);
        self.faults.lock().unwrap().push(name);
    }

    /// Returns how many calls the faults struck.
    pub fn lift_faults(&self) -> u64 {
        let names = std::mem::take(&mut *self.faults.lock().unwrap());
        names
            .iter()
            .map(|name| self.cloud.gateway("lift", json!({"name": name})).as_u64().unwrap())
            .sum()
    }

    /// The provisioning calls made for this scene while `work` ran.
    pub fn calls_during<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Call>) {
        let since = now();
        let outcome = work();
        let mut calls: Vec<Call> = serde_json::from_value(
            self.cloud.gateway("calls", json!({"since": since, "mentions": self.mentions()})),
        )
        .unwrap();
        calls.retain(|call| match call.service.as_str() {
            "s3" => call.text.contains("bootstrap"),
            service => !matches!(
                service,
                "dynamodb"
                    | "sqs"
                    | "events"
                    | "cloudformation"
                    | "lambda"
                    | "secretsmanager"
                    | "sts"
            ),
        });
        (outcome, calls)
    }

    /// The actions of the mutating calls made while `work` ran.
    pub fn mutations_during<T>(&self, work: impl FnOnce() -> T) -> (T, BTreeSet<String>) {
        let (outcome, calls) = self.calls_during(work);
        (outcome, calls.into_iter().filter(|call| call.mutates).map(|call| call.action).collect())
    }

    #[track_caller]
    pub fn without_mutating<T>(&self, work: impl FnOnce() -> T) -> T {
        let (outcome, mutations) = self.mutations_during(work);
        assert_eq!(mutations, BTreeSet::new());
        outcome
    }

    pub fn status(&self) -> Status {
        self.cloud
            .uploads()
            .get(&format!("status/{}.json", self.stack))
            .map(|text| serde_json::from_str(&text).unwrap())
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn status_when(&self, test: impl Fn(&Status) -> bool) -> Status {
        eventually(|| {
            let status = self.status();
            if test(&status) { Ok(status) } else { Err(format!("{status:#?}")) }
        })
    }

    /// Waits until the request has ended, or awaits approval.
    #[track_caller]
    pub fn answer(&self, id: &str) -> Answer {
        let rests = |request: &RequestStatus| {
            request.result.is_final() || request.result == Outcome::AwaitingApproval
        };
        let status = self.status_when(|status| status.request(id).is_some_and(rests));
        Answer { request: status.request(id).unwrap().clone(), status }
    }

    pub fn start_upload(&self, file: &str) -> String {
        self.cloud.put(&format!("stacks/{}.yaml", self.stack), file)
    }

    #[track_caller]
    pub fn upload(&self, file: &str) -> Answer {
        self.answer(&self.start_upload(file))
    }

    /// Uploads, approves if need be, and expects `ready`.
    #[track_caller]
    pub fn deploy(&self, file: &str) -> Status {
        self.approve_if_waiting(self.upload(file)).ends(Outcome::Done, StackState::Ready).status
    }

    pub fn send(&self, detail_type: &str, mut detail: Value) -> String {
        detail["stack"] = json!(self.stack);
        if detail["requestId"].is_null() {
            detail["requestId"] = json!(uuid::Uuid::new_v4().to_string());
        }
        self.cloud.put_event(&json!({"EventBusName": "stackdrop", "Source": "stackdrop.request", "DetailType": detail_type, "Detail": detail.to_string()}));
        detail["requestId"].text().to_owned()
    }

    #[track_caller]
    pub fn request(&self, detail_type: &str, detail: Value) -> Answer {
        self.answer(&self.send(detail_type, detail))
    }

    #[track_caller]
    pub fn approve(&self, waiting: &Answer) -> Answer {
        assert_eq!(waiting.request.result, Outcome::AwaitingApproval, "{:#?}", waiting.request);
        let hash = &waiting.status.plan.as_ref().unwrap().hash;
        self.cloud.put(&format!("approvals/{}/{hash}", self.stack), "");
        self.status_when(|status| status.plan.as_ref().is_none_or(|plan| plan.hash != *hash));
        self.answer(&waiting.request.id)
    }

    #[track_caller]
    pub fn approve_if_waiting(&self, answer: Answer) -> Answer {
        if answer.request.result == Outcome::AwaitingApproval {
            self.approve(&answer)
        } else {
            answer
        }
    }

    #[track_caller]
    pub fn just_destroy(&self) -> Status {
        self.approve(&self.request("Destroy Requested", json!({"data": "delete"})))
            .ends(Outcome::Done, StackState::Destroyed)
            .status
    }

    #[track_caller]
    pub fn destroy(&self) {
        self.just_destroy();
        self.assert_nothing_is_left();
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    /// Runs a command line, in which `STACK` stands for the stack's name.
    pub fn cli(&self, line: &str) -> Output {
        let arguments: Vec<_> =
            line.split(' ').map(|word| if word == "STACK" { &self.stack } else { word }).collect();
        self.cloud.run_in(self.folder.path(), &arguments, "")
    }

    #[track_caller]
    pub fn put_secret(&self, name: &str, value: &str) {
        self.cloud
            .run_in(self.folder.path(), &["secret", "put", &self.stack, name], value)
            .exits(0);
    }

    #[track_caller]
    pub fn physical_id(&self, id: &str) -> String {
        let status = self.status();
        let resource = status.resources.iter().find(|resource| resource.id.as_str() == id);
        resource
            .and_then(|resource| resource.physical_id.clone())
            .unwrap_or_else(|| panic!("no {id} in {status:#?}"))
    }

    pub fn records(&self) -> Vec<Record> {
        let table = Table::new(&self.cloud.config, "stackdrop");
        let items =
            block_on(table.query(&stack_partition(&self.stack.as_str().into()), RECORD_PREFIX))
                .unwrap();
        items.iter().map(|(_, item)| decode(&item.body).unwrap()).collect()
    }

    pub fn check(&self) -> Drift {
        self.request("Drift Check Requested", json!({})).status.drift
    }

    #[track_caller]
    pub fn assert_in_sync(&self) {
        let drift = self.check();
        assert_eq!(drift.state, DriftState::InSync, "{}: {drift:#?}", self.stack);
    }

    #[track_caller]
    pub fn repair(&self) {
        self.request("Drift Check Requested", json!({"repair": true}))
            .ends(Outcome::Done, StackState::Ready);
    }

    /// Manifests, in which `REGION` and `STACK` stand for the scene's own.
    pub fn manifests(&self, text: &str) -> String {
        text.replace("REGION", self.region).replace("STACK", &self.stack)
    }

    /// The details of this stack's published events of one type, in order.
    pub fn events(&self, detail_type: &str) -> Vec<Value> {
        let ours = |event: &Value| {
            event["detail-type"] == detail_type && event["detail"]["stack"] == self.stack
        };
        let mut details: Vec<_> = self
            .cloud
            .published()
            .into_iter()
            .filter(ours)
            .map(|event| event["detail"].clone())
            .collect();
        details.sort_by_key(|detail| detail["sequence"].as_u64());
        details.dedup();
        details
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        self.lift_faults();
    }
}

/// A request at rest, and the status that said so.
#[derive(Debug)]
pub struct Answer {
    pub request: RequestStatus,
    pub status: Status,
}

impl Answer {
    #[track_caller]
    pub fn ends(self, result: Outcome, state: StackState) -> Self {
        assert_eq!(
            (self.request.result, self.status.state),
            (result, state),
            "{:#?}\n{:#?}",
            self.request,
            self.status.plan.as_ref().map(|plan| &plan.waits_because)
        );
        self
    }

    pub fn errors(&self) -> String {
        self.request.errors.iter().map(|error| format!("{error}\n")).collect()
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        let reasons = self.status.plan.iter().flat_map(|plan| plan.waits_because.clone());
        super::assert_contains(
            reasons.fold(self.errors(), |text, reason| text + &reason + "\n"),
            part,
        );
        self
    }
}
