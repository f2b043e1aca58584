//! Many stacks, many uploads and many resources.

use futures::future::join_all;
use stackdrop_engine::cloud::FaultKind;
use stackdrop_simulation::faults::Effect;

use super::*;

#[test]
fn fifty_stacks_uploaded_at_once_all_end_ready() {
    scenario(async |world, _| {
        let mut users: Vec<_> =
            (0..50).map(|number| User::new(world, &format!("stack-{number}"))).collect();
        join_all(users.iter_mut().map(async |user| {
            user.deploy(&service().with("role", "name", user.stack.as_str())).await.is_done();
            assert_eq!((user.status().state, user.things().len()), (StackState::Ready, 6));
        }))
        .await;
        assert_eq!(world.state().dead_letters, 0);
    });
}

#[test]
fn of_twenty_quick_uploads_the_last_wins() {
    for seed in 0..20 {
        let outcome = simulate(seed, async |world| {
            world.state().faults.late_message = 0.3;
            world.state().faults.doubled_message = 0.3;
            let mut user = User::new(world, "stack");
            for label in 1..=20 {
                user.upload(&network(label));
                tokio::time::sleep(Duration::from_millis(seed * 20)).await;
            }
            world.come_to_rest().await;
            let status = user.status();
            assert_eq!(
                (status.request("v20").unwrap().result, status.requests.len()),
                (Outcome::Done, 20)
            );
            assert!(
                status
                    .requests
                    .iter()
                    .all(|request| matches!(request.result, Outcome::Done | Outcome::Superseded))
            );
            assert_eq!(
                Vec::from_iter(
                    user.things().iter().map(|thing| thing.state().fields["label"].clone())
                ),
                [20]
            );
        });
        assert_eq!(outcome, Ok(()));
    }
}

/// S19
#[test]
fn two_hundred_resources_deploy_under_the_rate_limits() {
    scenario(async |world, user| {
        let networks = (0..100).map(|number| {
            (format!("network{number}"), resource(NETWORK, json!({"range": number})))
        });
        let rules = (0..100).map(|port| (format!("rule{port}"), resource(RULE, json!({"network": id_of(&format!("network{}", port / 4)), "port": port, "peer": null}))));
        user.deploy(&file(networks.chain(rules))).await.is_done();
        assert_eq!(user.things().len(), 200);
        let state = world.state();
        assert_eq!(
            (state.dead_letters, state.count("cloud create test/Rule")),
            (0, 25),
            "sibling rules share a call"
        );
        assert!(state.cloud.throttled <= 2, "{} calls were throttled", state.cloud.throttled);
    });
}

#[test]
fn siblings_share_the_call_that_retags_them_and_a_failure_is_undone() {
    scenario(async |world, user| {
        let tagged = |stage: &str| {
            file((0..80).map(|number| {
                let fields =
                    json!({"range": number, "tags": {"stage": stage, "n": number.to_string()}});
                (format!("network{number}"), resource(NETWORK, fields))
            }))
        };
        let stages = |user: &User| {
            let things = user.things();
            std::collections::BTreeSet::from_iter(
                things.iter().map(|thing| thing.state().tags["stage"].clone()),
            )
        };
        user.deploy(&tagged("one")).await.is_done();
        user.deploy(&tagged("two")).await.is_done();
        assert_eq!(stages(user), ["two".into()].into());
        assert_eq!(world.state().count("cloud update"), 2);

        world.script("cloud update", 1, 1, Effect::Fail(FaultKind::Refused));
        user.deploy(&tagged("three")).await.ends(Outcome::Failed, "an injected fault");
        assert_eq!(stages(user), ["two".into()].into());
    });
}

#[test]
fn steps_that_queue_longer_than_any_bound_are_not_given_up_on() {
    scenario(async |world, user| {
        world.state().is_timed = true;
        // The last of these waits for 17 minutes, and then for its server.
        let servers =
            (0..2000).map(|number| (format!("server{number}"), resource(SERVER, json!({}))));
        world.script("cloud create", 20, 1, Effect::Fail(FaultKind::Throttled));
        user.deploy(&file(servers)).await.is_done();
        assert_eq!(user.things().len(), 2000);
    });
}
