//! Every wait has a bound, and no wait is longer than it must be.

use stackdrop_engine::cloud::FaultKind;
use stackdrop_model::Tags;
use stackdrop_model::value::to_fields;
use stackdrop_simulation::cloud::Maker;
use stackdrop_simulation::faults::Effect;
use tokio::time::Instant;

use super::*;

/// S15
#[test]
fn what_never_propagates_fails_within_three_minutes_and_a_little() {
    scenario(async |world, user| {
        world.script("cloud create test/Network", 0, u32::MAX, Effect::Fail(FaultKind::NotYet));
        let started = Instant::now();
        user.deploy(&network(0)).await.ends(Outcome::Failed, "NotYet: an injected fault (after");
        assert!((180..215).contains(&started.elapsed().as_secs()), "{:?}", started.elapsed());
    });
}

/// S19
#[test]
fn lasting_faults_stop_after_a_bounded_number_of_calls() {
    for (fault, most_calls) in
        [(FaultKind::Refused, 1), (FaultKind::Throttled, 40), (FaultKind::Unknown, 15)]
    {
        scenario(async |world, user| {
            world.script("cloud create", 0, u32::MAX, Effect::Fail(fault));
            user.deploy(&network(0)).await.ends(Outcome::Failed, "an injected fault");
            world.come_to_rest().await;
            assert!(
                (1..=most_calls).contains(&world.state().count("cloud create")),
                "{fault:?}: {}",
                world.state().count("cloud create")
            );
        });
    }
}

#[test]
fn a_run_that_passes_its_timeout_is_undone_and_says_what_it_waited_for() {
    scenario(async |world, user| {
        world.script("cloud create test/Server", 0, u32::MAX, Effect::Fail(FaultKind::Throttled));
        let hasty = service().set(Settings { timeout_minutes: 2, ..Settings::default() });
        user.deploy(&hasty)
            .await
            .ends(Outcome::Failed, "`timeoutMinutes` while it waited for server (Throttled");
        assert_eq!((user.status().state, user.things().len()), (StackState::RolledBack, 0));
    });
}

fn block(world: &World, user: &User) -> String {
    let fields = to_fields(json!({"subnet": user.physical_id("subnet")}));
    world
        .state()
        .cloud
        .add(world.catalog.get(SERVER).unwrap(), Maker::Stranger, fields, Tags::new(), world.now())
        .id
        .clone()
}

fn unblock(world: &World, blocker: &str) {
    world.state().cloud.find(blocker).unwrap().remove(world.now(), Duration::ZERO);
}

/// S18
#[test]
fn a_blocker_that_lingers_five_minutes_is_waited_out() {
    scenario(async |world, user| {
        user.deploy(&service()).await.is_done();
        let blocker = block(world, user);
        let leaves = async {
            minutes(5).await;
            unblock(world, &blocker);
        };
        tokio::join!(destroy_leaves_nothing(user), leaves);
    });
}

/// S18
#[test]
fn a_blocker_that_stays_is_named_and_the_destroy_ends_once_it_has_gone() {
    scenario(async |world, user| {
        user.deploy(&service()).await.is_done();
        let blocker = block(world, user);
        user.ask(Command::Destroy, json!({"data": "delete"}))
            .await
            .ends(Outcome::Failed, &format!("is held by {blocker}"));
        assert_eq!((user.status().state, user.things().len()), (StackState::Stuck, 2));
        minutes(30).await;
        unblock(world, &blocker);
        world.come_to_rest().await;
        assert_eq!(
            (user.status().state, user.things().len(), user.status().notes),
            (StackState::Destroyed, 0, Vec::new())
        );
    });
}

/// S24
#[test]
fn a_delete_that_is_held_up_does_not_hold_up_the_next_request() {
    scenario(async |world, user| {
        user.deploy(&service()).await.is_done();
        block(world, user);
        user.upload(&service().without(&["server", "subnet"]));
        minutes(1).await;
        user.approve();
        minutes(1).await;
        let started = Instant::now();
        user.ask(Command::Rollback, json!({})).await.is_done();
        assert!(started.elapsed() < Duration::from_secs(60), "{:?}", started.elapsed());
    });
}
