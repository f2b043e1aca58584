//! Deaths, lost replies and dead letters.

use stackdrop_engine::cloud::FaultKind;
use stackdrop_engine::ports::Message;
use stackdrop_simulation::faults::Effect;
use stackdrop_simulation::memory::Work;

use super::*;

/// S1
#[test]
fn a_run_killed_at_any_operation_ends_unaided_within_two_minutes_more() {
    let (mut operations, mut undisturbed) = (0, Duration::ZERO);
    scenario(async |world, user| {
        let started = tokio::time::Instant::now();
        user.deploy(&service()).await.is_done();
        (operations, undisturbed) = (world.state().count(""), started.elapsed());
    });
    assert!(operations > 100);
    for (skip, death) in
        (0..operations).flat_map(|skip| [(skip, Effect::DieBefore), (skip, Effect::DieAfter)])
    {
        scenario(async |world, user| {
            world.script("", skip, 1, death);
            let started = tokio::time::Instant::now();
            user.deploy(&service()).await.is_done();
            let lost = started.elapsed().saturating_sub(undisturbed);
            assert!(lost < Duration::from_secs(120), "{death:?} operation {skip} cost {lost:?}");
            world.come_to_rest().await;
            assert_eq!(user.things().len(), 6, "{death:?} operation {skip}");
            world.stop_faults();
            destroy_leaves_nothing(user).await;
        });
    }
}

/// S2
#[test]
fn a_create_whose_reply_is_lost_and_which_searches_miss_is_made_once() {
    for kind in [NETWORK, SUBNET, RULE, ROLE, DISK, SERVER] {
        scenario(async |world, user| {
            world.state().cloud.search_lag = Duration::from_secs(30);
            world.script(&format!("cloud create {kind}"), 0, 1, Effect::LoseReply);
            user.deploy(&service()).await.is_done();
            assert_eq!(world.state().cloud.things.len(), 6, "{kind}");
        });
    }
}

#[test]
fn a_twin_that_turns_up_late_is_removed_and_reported() {
    scenario(async |world, user| {
        world.state().cloud.search_lag = Duration::from_secs(200);
        world.script("cloud create", 0, 1, Effect::LoseReply);
        user.deploy(&network(0)).await.is_done();
        assert_eq!(user.things().len(), 2);
        world.come_to_rest().await;
        assert_eq!(
            Vec::from_iter(user.things().into_iter().map(|thing| thing.id)),
            Vec::from_iter(user.physical_id("network"))
        );
        assert_eq!(
            user.status().notes,
            ["removed network-0, a twin of network left by a create whose reply was lost"]
        );
    });
}

/// S3
#[test]
fn while_state_cannot_be_written_at_most_one_resource_is_made() {
    let mut made_during_outages = Vec::new();
    for allowed in 0..9 {
        scenario(async |world, user| {
            world.script("store write", allowed, u32::MAX, Effect::Fail(FaultKind::Unknown));
            user.upload(&network(0));
            minutes(10).await;
            made_during_outages.push(world.state().count("cloud create"));
            world.stop_faults();
            world.come_to_rest().await;
            assert_eq!(user.things().len(), user.status().resources.len());
            assert!(
                user.status().requests[0].result.is_final()
                    && world.state().cloud.things.len() <= 1
            );
        });
    }
    made_during_outages.dedup();
    assert_eq!(made_during_outages, [0, 1], "none until the intent is stored, and then one");
}

/// S8
#[test]
fn a_holder_that_wakes_after_its_lease_changes_nothing_and_an_upload_waits_its_turn() {
    scenario(async |world, user| {
        world.script("cloud create", 0, 1, Effect::StallAfter(Duration::from_secs(600)));
        let first = user.upload(&network("first"));
        tokio::time::sleep(Duration::from_secs(10)).await;
        let second = user.upload(&network("second"));
        tokio::time::sleep(Duration::from_secs(10)).await;
        assert_eq!(user.status().request(&second).unwrap().result, Outcome::Waiting);
        user.answer(&first).await.is_done();
        user.answer(&second).await.is_done();
        let (status, head) = (user.status(), world.head(&user.stack));

        world.come_to_rest().await;
        assert_eq!((user.status(), world.head(&user.stack).revision), (status, head.revision));
        assert_eq!(user.things()[0].state().fields["label"], "second");
        let writes = world.state().count("cloud update");
        user.deploy(&network("second")).await.is_done();
        assert_eq!(
            world.state().count("cloud update"),
            writes,
            "the old holder's record did not overwrite the new"
        );
    });
}

#[test]
fn a_message_that_keeps_failing_shows_in_the_status_and_the_run_ends() {
    scenario(async |world, user| {
        world.script("cloud create test/Server", 0, u32::MAX, Effect::DieBefore);
        user.deploy(&service())
            .await
            .ends(Outcome::Failed, "server (test/Server): its message kept failing");
        assert_eq!(user.status().state, StackState::RolledBack);
        assert!(
            user.status()
                .notes
                .iter()
                .any(|note| note.contains("server kept failing and was dead-lettered")),
            "{:?}",
            user.status().notes
        );
        assert!(world.state().dead_letters > 0);
        assert_eq!(user.things().len(), 0);
    });
}

#[test]
fn a_request_whose_planning_keeps_dying_is_rejected_and_the_next_goes_on() {
    scenario(async |world, user| {
        user.deploy(&network(0)).await.is_done();
        world.script("cloud read", 0, u32::MAX, Effect::DieBefore);
        user.deploy(&network(1)).await.ends(Outcome::Rejected, "dead-lettered");
        world.stop_faults();
        user.deploy(&network(2)).await.is_done();
    });
}

#[test]
fn the_sweep_alone_finishes_a_run_whose_messages_are_lost() {
    for seed in 0..30 {
        let outcome = simulate(seed, async |world| {
            world.state().faults.lost_message = 0.6;
            // A sweep needs two messages to get through, so one in six does, and an hour may not do.
            let patient = service().set(Settings { timeout_minutes: 240, ..Settings::default() });
            User::new(world, "stack").deploy(&patient).await.is_done();
            world.stop_faults();
            // A stray message for a stack that does not exist starts nothing.
            world.post(Work::Message(Message::Advance { stack: "other".into() }), Duration::ZERO);
            world.come_to_rest().await;
            assert_eq!(User::new(world, "other").status().requests, []);
        });
        assert_eq!(outcome, Ok(()));
    }
}

#[test]
fn data_whose_create_went_unanswered_is_kept_like_any_other() {
    scenario(async |world, user| {
        let disk = service().without(&["network", "subnet", "rule", "role", "server"]);
        world.script("cloud create", 0, 1, Effect::LoseReply);
        world.script("cloud read", 0, 1, Effect::Fail(FaultKind::Refused));
        user.deploy(&disk.set(Settings { rollback_on_failure: false, ..Settings::default() }))
            .await;
        assert_eq!((user.status().state, user.physical_id("disk")), (StackState::Failed, None));
        user.ask(Command::Destroy, json!({"data": "keep"})).await.is_done();
        user.deploy(&disk).await.is_done();
        assert_eq!(world.state().cloud.things.len(), 1);
    });
}
