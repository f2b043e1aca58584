//! Hand-written histories on the simulated world, where minutes cost nothing and faults can be placed.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod approvals;
mod crashes;
mod graphs;
mod harm;
mod load;
mod safeguards;
mod timing;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use stackdrop_engine::intake::Command;
use stackdrop_model::status::{Outcome, RequestStatus, StackState};
use stackdrop_model::value::output;
use stackdrop_model::{Blueprint, Settings};
use stackdrop_simulation::cloud::kinds::{DISK, NETWORK, ROLE, RULE, SERVER, SUBNET};
use stackdrop_simulation::files::{file, id_of, resource};
use stackdrop_simulation::{User, World, simulate};

/// Runs a history for one stack, with every invariant checked as it goes.
#[track_caller]
fn scenario(history: impl AsyncFnOnce(&Arc<World>, &mut User)) {
    assert_eq!(
        simulate(1, async |world| history(world, &mut User::new(world, "stack")).await),
        Ok(())
    );
}

async fn minutes(count: u64) {
    tokio::time::sleep(Duration::from_secs(count * 60)).await;
}

fn network(label: impl Into<Value>) -> Blueprint {
    file([("network", resource(NETWORK, json!({"range": 0, "label": label.into()})))])
}

/// One of each kind.
fn service() -> Blueprint {
    let server = json!({"subnet": id_of("subnet"), "role": id_of("role"), "roleVersion": output("role", "version"), "disk": id_of("disk"), "label": 0});
    file([
        ("network", resource(NETWORK, json!({"range": 0, "label": 0}))),
        ("subnet", resource(SUBNET, json!({"network": id_of("network"), "block": "10.0.0.0/24"}))),
        ("rule", resource(RULE, json!({"network": id_of("network"), "port": 1, "peer": null}))),
        ("role", resource(ROLE, json!({"name": "ours", "path": 0, "label": 0}))),
        ("disk", resource(DISK, json!({"zone": 0, "size": 1, "network": null}))),
        ("server", resource(SERVER, server)),
    ])
}

trait Edit {
    fn with(&self, id: &str, field: &str, value: impl Into<Value>) -> Self;
    fn without(&self, ids: &[&str]) -> Self;
    fn set(&self, settings: Settings) -> Self;
}

impl Edit for Blueprint {
    fn with(&self, id: &str, field: &str, value: impl Into<Value>) -> Self {
        let mut edited = self.clone();
        edited
            .graph
            .resources
            .get_mut(&id.into())
            .unwrap()
            .fields
            .insert(field.into(), value.into());
        edited
    }

    fn without(&self, ids: &[&str]) -> Self {
        let mut edited = self.clone();
        edited.graph.resources.retain(|id, _| !ids.contains(&id.as_str()));
        edited
    }

    fn set(&self, settings: Settings) -> Self {
        Self { settings: Some(settings), ..self.clone() }
    }
}

trait Ends {
    fn is_done(&self);
    fn ends(&self, result: Outcome, because: &str);
}

impl Ends for RequestStatus {
    #[track_caller]
    fn is_done(&self) {
        assert_eq!(self.result, Outcome::Done, "{self:?}");
    }

    #[track_caller]
    fn ends(&self, result: Outcome, because: &str) {
        assert!(
            self.result == result
                && self.errors.iter().any(|error| error.message.contains(because)),
            "{self:#?}"
        );
    }
}

async fn destroy_leaves_nothing(user: &mut User) {
    user.ask(Command::Destroy, json!({"data": "delete"})).await.is_done();
    user.world.come_to_rest().await;
    assert_eq!((user.status().state, user.things().len()), (StackState::Destroyed, 0));
}
