//! Each row of the approval table, and the alarms that stand in for a person.

use stackdrop_engine::cloud::FaultKind;
use stackdrop_engine::ports::Event;
use stackdrop_model::settings::{Approval, DriftPolicy};
use stackdrop_simulation::faults::Effect;
use stackdrop_simulation::memory::Work;

use super::*;

fn rule(approval: Approval) -> Settings {
    Settings { approval, ..Settings::default() }
}

/// Why a request waits, and whether `--yes` is not enough. `None` if it ran to its end.
async fn wait(user: &User, id: String) -> Option<(String, bool)> {
    let request = user.answer(&id).await;
    if request.result != Outcome::AwaitingApproval {
        request.is_done();
        return None;
    }
    user.status().plan.map(|plan| (plan.waits_because.join("; "), plan.needs_explicit_approval))
}

async fn upload(user: &mut User, file: &Blueprint) -> Option<(String, bool)> {
    let id = user.upload(file);
    wait(user, id).await
}

async fn send(user: &mut User, command: Command, detail: Value) -> Option<(String, bool)> {
    let id = user.send(command, detail);
    wait(user, id).await
}

fn by_default(reason: &str) -> Option<(String, bool)> {
    Some((reason.into(), false))
}

fn always(reason: &str) -> Option<(String, bool)> {
    Some((reason.into(), true))
}

fn relabel_by_hand(world: &World, user: &User) {
    let network = user.physical_id("network").unwrap();
    world
        .state()
        .cloud
        .find(&network)
        .unwrap()
        .change(world.now(), |state| state.fields["label"] = json!("by hand"));
}

fn label(user: &User) -> Value {
    user.things().iter().find(|thing| thing.kind == NETWORK).unwrap().state().fields["label"]
        .clone()
}

#[test]
fn destructive_uploads_wait_by_default() {
    scenario(async |world, user| {
        let base = service().set(Settings::default());
        assert_eq!(upload(user, &base).await, None);
        assert_eq!(upload(user, &base.without(&["rule"])).await, by_default("it deletes rule"));
        assert_eq!(
            upload(user, &base.with("rule", "port", 2)).await,
            by_default("it replaces rule")
        );
        assert_eq!(upload(user, &service()).await, by_default("it drops the Settings document"));
        assert_eq!(upload(user, &base.with("server", "label", 1)).await, None);
        assert_eq!(send(user, Command::Rollback, json!({})).await, None);
        assert_eq!(
            upload(user, &base.with("server", "label", 2)).await,
            by_default("it is the first upload after a rollback")
        );
        user.deploy(&base.with("server", "label", 2)).await.is_done();
        relabel_by_hand(world, user);
        assert_eq!(
            upload(user, &base).await,
            by_default("it overwrites a hand-made change to network")
        );
        assert_eq!(send(user, Command::DriftCheck, json!({"repair": true})).await, None);
    });
}

/// S20
#[test]
fn the_stricter_rule_governs_so_a_file_cannot_lift_its_own_guard() {
    scenario(async |_, user| {
        let lax = service().set(rule(Approval::Never));
        assert_eq!(upload(user, &service()).await, None);
        assert_eq!(upload(user, &lax.without(&["rule"])).await, by_default("it deletes rule"));
        assert_eq!(upload(user, &lax).await, None);
        assert_eq!(upload(user, &lax.without(&["rule"])).await, None);
        assert_eq!(
            upload(user, &service().set(rule(Approval::Always))).await,
            by_default("the Settings say `approval: always`")
        );
        user.deploy(&service().set(rule(Approval::Always))).await.is_done();
        assert_eq!(upload(user, &lax).await, by_default("the Settings say `approval: always`"));
        assert_eq!(
            send(user, Command::Rollback, json!({})).await,
            None,
            "the request is its approval"
        );
    });
}

#[test]
fn some_plans_wait_whatever_the_settings_say() {
    scenario(async |world, user| {
        let lax = service().without(&["server"]).set(rule(Approval::Never));
        assert_eq!(upload(user, &lax).await, None);
        assert_eq!(
            upload(user, &lax.without(&["disk"])).await,
            always("it deletes the data in disk")
        );
        assert_eq!(
            upload(user, &lax.with("disk", "size", 2)).await,
            always("its change to disk cannot be undone")
        );
        assert_eq!(
            send(user, Command::Destroy, json!({"data": "keep"})).await,
            always("it destroys the stack")
        );
        assert_eq!(send(user, Command::Forget, json!({})).await, always("it forgets the stack"));
        assert_eq!(send(user, Command::Pause, json!({})).await, None);
        assert_eq!(
            upload(user, &lax.with("network", "label", 1)).await,
            always("the stack is paused")
        );
        assert_eq!(send(user, Command::Resume, json!({})).await, None);

        let disk = user.physical_id("disk").unwrap();
        world.state().cloud.find(&disk).unwrap().remove(world.now(), Duration::ZERO);
        assert_eq!(upload(user, &lax).await, always("it makes disk again, empty"));
        assert_eq!(
            send(user, Command::DriftCheck, json!({"repair": true})).await,
            always("it makes disk again, empty")
        );
        assert_eq!(
            send(user, Command::Rollback, json!({"to": 1})).await,
            always("it makes disk again, empty")
        );
    });
}

#[test]
fn a_rollback_cancels_a_running_apply() {
    scenario(async |world, user| {
        user.deploy(&network(0)).await.is_done();
        world.script("cloud create test/Server", 0, u32::MAX, Effect::Fail(FaultKind::Throttled));
        let upload = user.upload(&service());
        minutes(1).await;
        user.ask(Command::Rollback, json!({})).await.is_done();
        user.answer(&upload).await.ends(Outcome::Failed, "cancelled by the rollback");
        assert_eq!(
            (user.status().state, user.status().revision, user.things().len()),
            (StackState::Ready, 2, 1)
        );
    });
}

#[test]
fn an_alarm_counts_only_within_its_watch_and_not_while_paused() {
    scenario(async |world, user| {
        let watched = |label: u32| {
            network(label).set(Settings {
                alarms: vec!["errors".into()],
                watch_minutes: 10,
                ..rule(Approval::Never)
            })
        };
        let after_alarm = async |user: &User| {
            user.raise("errors");
            world.come_to_rest().await;
            label(user)
        };
        user.deploy(&watched(1)).await.is_done();
        user.deploy(&watched(2)).await.is_done();
        minutes(11).await;
        assert_eq!(after_alarm(user).await, 2);

        user.deploy(&watched(3)).await.is_done();
        user.ask(Command::Pause, json!({})).await.is_done();
        assert_eq!(after_alarm(user).await, 3);
        user.ask(Command::Resume, json!({})).await.is_done();
        assert_eq!(after_alarm(user).await, 2);
        assert_eq!(
            (after_alarm(user).await, user.status().revision),
            (json!(2), 4),
            "the rollback's own revision is not watched"
        );
    });
}

#[test]
fn a_scheduled_check_is_silent_during_a_run_and_repairs_nothing_while_paused() {
    scenario(async |world, user| {
        let check = |user: &User| world.post(Work::Check(user.stack.clone()), Duration::ZERO);
        let detections = || {
            world
                .state()
                .events
                .iter()
                .filter(|event| matches!(event, Event::DriftDetected { .. }))
                .count()
        };
        let repaired =
            service().set(Settings { drift: DriftPolicy::Repair, ..rule(Approval::Never) });
        user.deploy(&repaired).await.is_done();
        check(user);
        user.upload(&repaired.with("network", "label", 1).with("subnet", "block", "10.0.9.0/24"));
        for _ in 0..400 {
            check(user);
            tokio::time::sleep(Duration::from_millis(70)).await;
        }
        world.come_to_rest().await;
        assert_eq!((detections(), user.status().revision), (0, 2));

        user.ask(Command::Pause, json!({})).await.is_done();
        relabel_by_hand(world, user);
        check(user);
        world.come_to_rest().await;
        assert_eq!((detections(), label(user)), (1, json!("by hand")));
        user.ask(Command::Resume, json!({})).await.is_done();
        check(user);
        world.come_to_rest().await;
        assert_eq!((detections(), label(user)), (1, json!(1)));
    });
}
