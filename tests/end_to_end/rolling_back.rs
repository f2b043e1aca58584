//! Any earlier revision is one event away.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

/// Three revisions of a stack, each with its own companion.
fn three_revisions(scene: &Scene, deploy: impl Fn(&str, &str)) -> Vec<String> {
    let proxy =
        |port: u16| json!({"httpProxy": format!("http://proxy.example.com:{port}")}).to_string();
    let bastion = json!({"allowedSSHCIDRBlocks": ["198.51.100.0/24"]});
    deploy(
        &scene.file(
            "a",
            json!({"proxy": "proxy.json", "tags": {"Stage": "one"}, "bastionHost": bastion}),
            Value::Null,
        ),
        &proxy(3128),
    );
    let first = scene.picture();
    deploy(
        &scene.file("ab", json!({"proxy": "proxy.json", "tags": {"Stage": "two"}}), Value::Null),
        &proxy(8080),
    );
    deploy(&scene.file("ab", json!({"tags": {"Team": "three"}, "version": "aws-1.14.2-gke.0", "dataVolume": {"volumeType": "gp3"}}), Value::Null), &proxy(9090));
    assert_eq!(scene.status().revision, 3);
    first
}

/// S7
#[test]
fn one_event_goes_back_to_the_first_revision() {
    let scene = Scene::new("by-event/stack");
    let first = three_revisions(&scene, |file, proxy| {
        scene.cloud.put("stacks/by-event/proxy.json", proxy);
        scene.deploy(file);
    });
    let event = json!({"requestId": "back", "to": 1, "reason": "errors rose"});
    let (answer, calls) = scene.calls_during(|| scene.request("Rollback Requested", event.clone()));
    assert_eq!(answer.ends(Done, StackState::Ready).status.revision, 4);
    assert!(calls.iter().all(|call| call.service != "ssm"), "the image is not looked up again");
    scene.assert_looks_like(&first);

    scene.without_mutating(|| {
        scene.send("Rollback Requested", event);
        scene
            .request("Rollback Requested", json!({"to": 2, "from": 3}))
            .ends(Rejected, StackState::Ready)
            .says("the current revision is 4");
        scene
            .upload(&scene.with(json!({})))
            .ends(AwaitingApproval, StackState::Ready)
            .says("the first upload after a rollback");
    });
    let revision: Value = serde_json::from_str(
        &scene.cloud.uploads().get("revisions/by-event/stack/4.json").unwrap(),
    )
    .unwrap();
    assert_eq!(
        json!([
            revision["trigger"],
            revision["restores"],
            revision["reason"],
            scene.status().revision
        ]),
        json!(["rollback", 1, "errors rose", 4])
    );

    let states: Vec<_> = scene
        .events("Stack State Changed")
        .iter()
        .map(|event| format!("{} {}", event["state"].text(), event["revision"]))
        .collect();
    assert_eq!(
        (&states[..2], states.last().unwrap().as_str()),
        (&["applying 0".to_owned(), "ready 1".into()][..], "ready 4")
    );
    assert!(states.contains(&"rolling-back 3".into()), "{states:?}");
}

#[test]
fn one_command_goes_back_to_the_first_revision() {
    let scene = Scene::new("by-command/stack");
    let first = three_revisions(&scene, |file, proxy| {
        scene.write("file.yaml", file);
        scene.write("proxy.json", proxy);
        scene.cli("apply file.yaml --stack STACK --yes").exits(0);
    });
    assert_contains(
        scene.without_mutating(|| scene.cli("rollback STACK --to 1 --plan").exits(3)).stdout,
        "+ create bastion ",
    );
    assert_contains(scene.cli("rollback STACK --to 7").exits(1).stderr, "there is no revision 7");
    let status = scene.cli("rollback STACK --to 1 --reason regression --json").exits(0).json();
    assert_eq!(status["requests"][0]["reason"], "regression");
    scene.assert_looks_like(&first);

    let history = scene.cli("history STACK --json").exits(0).json();
    assert_eq!(
        history.items().iter().map(|revision| revision["trigger"].text()).collect::<Vec<_>>(),
        ["upload", "upload", "upload", "rollback"]
    );
    assert!(
        history[0]["by"].is_string() && history[3]["source"] == history[0]["source"],
        "{history}"
    );
    assert_contains(scene.cli("history STACK").exits(0).stdout, "regression");
    assert_contains(scene.cli("history STACK --source 2").exits(0).stdout, "\"Stage\": \"two\"");
}

#[test]
fn a_watched_alarm_rolls_back_once() {
    let scene = Scene::new("alarmed");
    let file = |stage: &str| {
        scene.file(
            "a",
            json!({"tags": {"Stage": stage}}),
            json!({"rollbackOnAlarms": {"alarms": ["api-5xx"], "watchMinutes": 30}}),
        )
    };
    let alarm = |from: &str, to: &str| {
        let entries: Value =
            serde_json::from_str(&include_str!("../../events/in/alarm.json").replace(from, to))
                .unwrap();
        scene.cloud.put_event(entries.only());
    };
    scene.deploy(&file("one"));
    scene.deploy(&file("two"));
    alarm("api-5xx", "unwatched");
    alarm("ALARM", "INSUFFICIENT_DATA");
    assert_eq!(scene.request("Drift Check Requested", json!({})).status.requests.len(), 3);

    (0..3).for_each(|_| alarm("api-5xx", "api-5xx"));
    let status =
        scene.status_when(|status| status.revision == 3 && status.state == StackState::Ready);
    assert_eq!(status.requests[0].by.as_deref(), Some("alarm api-5xx"));
    assert_eq!(scene.all("Vpcs").only().tag("Stage"), Some("one"));
    alarm("api-5xx", "api-5xx");
    let status = scene.request("Drift Check Requested", json!({})).status;
    assert_eq!((status.revision, status.requests.len()), (3, 5));
}
