//! Changes that the management service's format cannot express.

use stackdrop_engine::cloud::FaultKind;
use stackdrop_simulation::faults::Effect;

use super::*;

fn mutations(world: &World) -> u32 {
    ["cloud create", "cloud update", "cloud delete"]
        .iter()
        .map(|verb| world.state().count(verb))
        .sum()
}

fn renamed(from: &str, to: &str) -> Blueprint {
    serde_json::from_str(
        &serde_json::to_string(&service())
            .unwrap()
            .replace(&format!("\"{from}\":{{\"kind\""), &format!("\"{to}\":{{\"kind\""))
            .replace(&format!("[\"{from}\","), &format!("[\"{to}\",")),
    )
    .unwrap()
}

/// S14
#[test]
fn dropping_the_second_copy_of_a_rule_revokes_nothing() {
    scenario(async |world, user| {
        let mut twice = service();
        twice
            .graph
            .resources
            .insert("rule-again".into(), twice.graph.resources[&"rule".into()].clone());
        user.deploy(&twice).await.is_done();
        assert_eq!(user.physical_id("rule"), user.physical_id("rule-again"));
        let before = mutations(world);
        user.deploy(&service()).await.is_done();
        assert_eq!(
            (mutations(world), user.things().len(), user.status().resources.len()),
            (before, 6, 6)
        );
    });
}

/// S21
#[test]
fn a_rename_is_a_declared_move_or_is_refused() {
    scenario(async |world, user| {
        user.deploy(&service()).await.is_done();
        let (before, disk) = (mutations(world), user.physical_id("disk"));
        user.deploy(&renamed("role", "other"))
            .await
            .ends(Outcome::Rejected, "add `moved: {role: other}`");
        let moved = |from: &str, to: &str| Settings {
            moved: [(from.into(), to.into())].into(),
            ..Settings::default()
        };
        user.deploy(&service().set(moved("disk", "nowhere")))
            .await
            .ends(Outcome::Rejected, "nowhere is not a resource of this file");

        let upload = user.upload(&renamed("disk", "data").set(moved("disk", "data")));
        user.answer(&upload).await.is_done();
        assert_eq!((user.physical_id("data"), user.physical_id("disk")), (disk.clone(), None));
        user.ask(Command::Rollback, json!({})).await.is_done();
        assert_eq!((user.physical_id("disk"), mutations(world)), (disk, before));
    });
}

/// S18
#[test]
fn two_groups_whose_rules_name_each_other_both_go() {
    scenario(async |_, user| {
        let rule = |own, other| {
            resource(RULE, json!({"network": id_of(own), "port": 1, "peer": id_of(other)}))
        };
        let group = || resource(NETWORK, json!({"range": 0}));
        user.deploy(&file([
            ("a", group()),
            ("b", group()),
            ("a-rule", rule("a", "b")),
            ("b-rule", rule("b", "a")),
        ]))
        .await
        .is_done();
        destroy_leaves_nothing(user).await;
    });
}

#[test]
fn a_rollback_keeps_data_and_what_it_needs_and_a_later_revision_takes_it_back() {
    scenario(async |_, user| {
        let first = service().without(&["network", "subnet", "rule", "disk", "server"]);
        let second = service().with("disk", "network", id_of("network"));
        user.deploy(&first).await.is_done();
        user.deploy(&second).await.is_done();
        let disk = user.physical_id("disk");
        let rollback = user.send(Command::Rollback, json!({}));
        user.answer(&rollback).await.is_done();
        let states: Vec<_> = user
            .status()
            .resources
            .iter()
            .map(|resource| format!("{} {}", resource.id, resource.state))
            .collect();
        assert_eq!(states, ["role ready", "disk kept", "network kept"]);

        user.ask(Command::Rollback, json!({"to": 2})).await.is_done();
        assert_eq!((user.physical_id("disk"), user.things().len()), (disk, 6));
    });
}

/// S6
#[test]
fn a_replacement_under_a_fixed_name_goes_first_and_undo_makes_it_again() {
    scenario(async |world, user| {
        user.deploy(&service()).await.is_done();
        let untouched = ["network", "subnet", "disk", "server"].map(|id| user.physical_id(id));
        // The first update moves it to the stand-in, and the second to the new role.
        world.script("cloud update test/Server", 1, 1, Effect::Fail(FaultKind::Refused));
        user.deploy(&service().with("role", "path", 1)).await.ends(Outcome::Failed, "server");
        assert_eq!((user.status().state, user.things().len()), (StackState::RolledBack, 6));
        assert_eq!(
            ["network", "subnet", "disk", "server"].map(|id| user.physical_id(id)),
            untouched
        );
        assert_eq!(
            user.things().iter().find(|thing| thing.kind == ROLE).unwrap().state().fields["path"],
            0
        );
    });
}

#[test]
fn a_cycle_is_rejected_by_name() {
    scenario(async |_, user| {
        user.deploy(&service().with("network", "label", id_of("subnet")))
            .await
            .ends(Outcome::Rejected, "form a cycle: network -> subnet");
    });
}

#[test]
fn undo_deletes_what_it_made_under_the_name_of_something_deleted_by_hand() {
    scenario(async |world, user| {
        let first = service().without(&["server"]);
        user.deploy(&first).await.is_done();
        world.state().cloud.find("ours").unwrap().remove(world.now(), Duration::ZERO);
        world.script("cloud create test/Server", 0, 1, Effect::Fail(FaultKind::Refused));
        user.deploy(&service().with("role", "path", 1)).await.ends(Outcome::Failed, "server");
        assert!(user.things().iter().all(|thing| thing.kind != ROLE));
    });
}

#[test]
fn a_rule_that_was_just_deleted_is_made_again_although_reads_still_show_it() {
    for seed in 0..30 {
        let outcome = simulate(seed, async |world| {
            let mut user = User::new(world, "stack");
            user.deploy(&service()).await.is_done();
            minutes(2).await;
            user.deploy(&service().without(&["rule"])).await.is_done();
            world.state().faults.stale_read = 0.5;
            user.ask(Command::Rollback, json!({})).await.is_done();
            let rule = user.things().into_iter().find(|thing| thing.kind == RULE);
            assert_eq!(rule.map(|rule| rule.id), Some(user.physical_id("rule").unwrap()));
        });
        assert_eq!(outcome, Ok(()));
    }
}

#[test]
fn undoing_a_run_does_not_hide_what_an_earlier_one_left() {
    scenario(async |world, user| {
        world.script("cloud create test/Server", 0, 2, Effect::Fail(FaultKind::Refused));
        user.deploy(&service().set(Settings { rollback_on_failure: false, ..Settings::default() }))
            .await;
        user.deploy(&service()).await.ends(Outcome::Failed, "server");
        assert_eq!((user.status().state, user.things().len()), (StackState::Failed, 5));
    });
}
