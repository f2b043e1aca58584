//! Runs that nobody reviews, and what the status says of them.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, ResourceState, StackState, Status};

use super::live::has_item;
use super::parts::{balancer, id_of, with_network};
use crate::harness::*;

/// Settings that watch the alarm that `sound_alarm` sets off.
pub fn watching(scene: &Scene, mut spec: Value) -> Manifest {
    spec["rollbackOnAlarms"] = json!({"alarms": [scene.stack], "watchMinutes": 30});
    settings(spec)
}

/// Returns the id of the rollback that it asks for.
pub fn sound_alarm(scene: &Scene) -> String {
    let entries = include_str!("../../../events/in/alarm.json").replace("api-5xx", &scene.stack);
    scene.cloud.put_event(serde_json::from_str::<Value>(&entries).unwrap().only());
    let by = Some(format!("alarm {}", scene.stack));
    eventually(|| {
        let asked = scene.status().requests.into_iter().find(|request| request.by == by);
        asked.map(|request| request.id).ok_or("the alarm has asked for nothing".into())
    })
}

#[track_caller]
pub fn roll_back_by_alarm(scene: &Scene) -> Status {
    scene.answer(&sound_alarm(scene)).ends(Done, StackState::Ready).status
}

#[track_caller]
pub fn roll_back(scene: &Scene) -> Status {
    scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready).status
}

#[track_caller]
pub fn repair(scene: &Scene) -> Status {
    scene
        .request("Drift Check Requested", json!({"repair": true}))
        .ends(Done, StackState::Ready)
        .status
}

#[track_caller]
pub fn destroy_keeping_data(scene: &Scene) -> Status {
    let waiting = scene.request("Destroy Requested", json!({"data": "keep"}));
    scene.approve(&waiting).ends(Done, StackState::Destroyed).status
}

/// An upload that has made all of its resources but one, and so cannot commit.
pub struct HeldRun {
    pub request: String,
    pub file: String,
}

impl HeldRun {
    /// The file is the network, `manifests`, and a balancer that stays `provisioning`.
    #[track_caller]
    pub fn start(scene: &Scene, manifests: &[Manifest]) -> Self {
        scene.weather(json!({"seconds": {"balancer ready": 3600}}));
        let slow = balancer(scene, "slow");
        let file = with_network(scene, manifests.iter().chain([&slow]));
        let request = scene.start_upload(&file);
        let resources = manifests.iter().filter(|manifest| manifest.0["kind"] != "Settings");
        let ids = Vec::from_iter(resources.map(id_of));
        eventually(|| {
            let status = scene.status();
            let result = status.request(&request).map(|request| request.result);
            assert!(!result.is_some_and(|result| result.is_final()), "{:#?}", status.requests);
            if let (Some(AwaitingApproval), Some(plan)) = (result, &status.plan) {
                scene.cloud.put(&format!("approvals/{}/{}", scene.stack, plan.hash), "");
            }
            let is_ready = |id: &String| state_of(&status, id) == Some(ResourceState::Ready);
            let has_begun = status.resources.iter().any(|resource| {
                resource.id.as_str() == id_of(&slow) && resource.physical_id.is_some()
            });
            (has_begun && ids.iter().all(is_ready)).then_some(()).ok_or(format!("{status:#?}"))
        });
        scene.weather(json!({}));
        Self { request, file }
    }

    /// Expects the undo to end in `state`.
    #[track_caller]
    pub fn cancel(&self, scene: &Scene, state: StackState) -> Status {
        scene.send("Cancel Requested", json!({}));
        scene.answer(&self.request).ends(Failed, state).status
    }

    /// Fails as soon as the table loses its item: an undo that deletes what is in use can go on to
    /// spend ten minutes on an attached volume.
    #[track_caller]
    pub fn cancel_sparing(&self, scene: &Scene, table: &str) -> Status {
        scene.send("Cancel Requested", json!({}));
        scene.status_when(|status| {
            assert!(has_item(scene, table), "{}: the table's item is lost", scene.stack);
            status.request(&self.request).unwrap().result.is_final()
        });
        scene.answer(&self.request).ends(Failed, StackState::RolledBack).status
    }
}

pub fn state_of(status: &Status, id: &str) -> Option<ResourceState> {
    let found = status.resources.iter().find(|resource| resource.id.as_str() == id);
    found.map(|resource| resource.state)
}

#[track_caller]
pub fn assert_kept(status: &Status, id: &str) {
    assert_eq!(state_of(status, id), Some(ResourceState::Kept), "{id} in {:#?}", status.resources);
}

/// One note has all of the words.
#[track_caller]
pub fn assert_noted(status: &Status, words: &[&str]) {
    let has_all = |note: &String| words.iter().all(|word| note.contains(word));
    assert!(status.notes.iter().any(has_all), "no note has {words:?}: {:#?}", status.notes);
}

/// How an upload was met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reception {
    Ran,
    /// `apply --yes` and `approval: never` cover it.
    WaitsByDefault,
    NeedsExplicitApproval,
}

/// Uploads, and expects any reason for waiting to have `words`.
#[track_caller]
pub fn reception(scene: &Scene, file: &str, words: &str) -> Reception {
    let answer = scene.upload(file);
    let is_explicit = answer.status.plan.as_ref().is_some_and(|plan| plan.needs_explicit_approval);
    let reception = match answer.request.result {
        Done => return Reception::Ran,
        AwaitingApproval if is_explicit => Reception::NeedsExplicitApproval,
        AwaitingApproval => Reception::WaitsByDefault,
        _ => panic!("{:#?}", answer.request),
    };
    answer.says(words);
    reception
}
