//! Harm that takes a fault at just the wrong moment.

use stackdrop_engine::cloud::FaultKind;
use stackdrop_model::status::ResourceState;
use stackdrop_simulation::faults::Effect;

use super::*;

fn field(user: &User, id: &str, name: &str) -> Value {
    let physical_id = user.physical_id(id).unwrap();
    user.world.state().cloud.find(&physical_id).unwrap().state().fields[name].clone()
}

/// Whichever call fails or dies, the server lives on and no stand-in is left.
#[test]
fn a_detour_that_is_cut_short_anywhere_ends_on_one_role_or_the_other() {
    let calls = ["cloud create test/Role", "cloud update test/Server", "cloud delete test/Role"];
    let effects =
        [Effect::Fail(FaultKind::Refused), Effect::DieBefore, Effect::DieAfter, Effect::LoseReply];
    for (call, skip) in calls.into_iter().flat_map(|call| [(call, 0), (call, 1)]) {
        for effect in effects {
            scenario(async |world, user| {
                user.deploy(&service()).await.is_done();
                let server = user.physical_id("server");
                world.script(call, skip, 1, effect);
                let result = user.deploy(&service().with("role", "path", 1)).await.result;
                world.come_to_rest().await;
                let path = u8::from(result == Outcome::Done);
                let found = (
                    user.physical_id("server"),
                    field(user, "server", "role"),
                    field(user, "role", "path"),
                );
                assert_eq!(found, (server, json!("ours"), json!(path)), "{call} {skip} {effect:?}");
                assert_eq!(user.things().len(), 6, "{call} {skip} {effect:?}");
            });
        }
    }
}

#[test]
fn a_store_that_is_written_to_while_its_run_is_being_undone_is_kept() {
    scenario(async |world, user| {
        let file = service().with("disk", "network", id_of("network"));
        world.script("cloud create test/Server", 0, 1, Effect::Fail(FaultKind::Refused));
        world.script("cloud delete test/Disk", 0, 3, Effect::Fail(FaultKind::Throttled));
        let upload = user.upload(&file);
        while world.state().count("cloud delete test/Disk") == 0 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let disk = user.things().into_iter().find(|thing| thing.kind == DISK).unwrap().id;
        world.state().cloud.find(&disk).unwrap().is_written_to = true;
        user.answer(&upload).await.ends(Outcome::Failed, "server");

        let status = user.status();
        let left = Vec::from_iter(status.resources.iter().map(|it| (it.id.as_str(), it.state)));
        assert_eq!(left, [("disk", ResourceState::Kept), ("network", ResourceState::Kept)]);
        assert_eq!(status.state, StackState::RolledBack);
        user.deploy(&file).await.is_done();
        assert_eq!(user.physical_id("disk"), Some(disk));
    });
}

/// Runs a history many times, so that its stale reads fall in every place.
fn with_stale_reads(history: impl AsyncFn(&Arc<World>, &mut User)) {
    for seed in 0..40 {
        let outcome =
            simulate(seed, async |world| history(world, &mut User::new(world, "stack")).await);
        assert_eq!(outcome, Ok(()), "seed {seed}");
    }
}

#[test]
fn a_stale_read_is_not_taken_for_a_hand_made_change_that_an_undo_must_restore() {
    with_stale_reads(async |world, user| {
        let labelled = |label| service().with("network", "label", label);
        user.deploy(&labelled(1)).await.is_done();
        minutes(2).await;
        user.deploy(&labelled(2)).await.is_done();
        world.state().faults.stale_read = 0.5;
        world.script("cloud update test/Server", 0, 1, Effect::Fail(FaultKind::Refused));
        user.deploy(&labelled(3).with("server", "label", 1)).await.ends(Outcome::Failed, "server");
        assert_eq!(field(user, "network", "label"), 2);
    });
}

#[test]
fn a_stale_read_does_not_hide_from_a_repair_what_an_undo_could_not_shrink() {
    with_stale_reads(async |world, user| {
        user.deploy(&service()).await.is_done();
        minutes(2).await;
        world.script("cloud update test/Server", 0, 1, Effect::Fail(FaultKind::Refused));
        let grown = service().with("disk", "size", 2).with("server", "label", 1);
        user.deploy(&grown).await.ends(Outcome::Failed, "server");
        world.state().faults.stale_read = 0.5;
        user.ask(Command::DriftCheck, json!({"repair": true})).await.is_done();
        let notes = user.status().notes;
        assert!(notes.iter().any(|note| note.contains("size stays 2")), "{notes:?}");
    });
}
