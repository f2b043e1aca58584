//! Every sort of data, in use, through every run that nobody has approved the loss of data for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use stackdrop_model::schema::Data;
use stackdrop_model::status::Status;

use super::live::*;
use super::parts::*;
use super::runs::*;
use crate::harness::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Intact,
    /// It has a final snapshot, or is in its recovery window.
    Recoverable,
    Gone,
}

use Fate::*;

/// What a stack had when the application had begun to use it.
struct InUse {
    volume: String,
    host: String,
    root_volume: String,
    key: String,
    database: String,
    password: String,
    /// Someone else's host, which the volume is attached to.
    stranger: String,
}

struct Sort {
    kind: &'static str,
    /// A generated password has none: its database's makes it.
    manifest: Option<fn(&Scene) -> Manifest>,
    fate: fn(&Scene, &InUse) -> Fate,
    /// Anything but an undo leaves every sort intact.
    after_undo: Fate,
}

const SORTS: [Sort; 8] = [
    Sort {
        kind: "ec2/EBSVolume",
        manifest: Some(|scene| volume(scene, "disk")),
        fate: |scene, used| intact_if(has_volume(scene, &used.volume)),
        after_undo: Intact,
    },
    Sort {
        kind: "ec2/Instance",
        manifest: Some(|scene| host(scene).field("ebsOptimized", json!(false))),
        fate: |scene, used| {
            let runs = instance_state(scene, &used.host) == "running";
            intact_if(runs && has_volume(scene, &used.root_volume))
        },
        after_undo: Gone,
    },
    Sort {
        kind: "s3/Bucket",
        manifest: Some(|scene| bucket(scene, "files")),
        fate: |scene, _| intact_if(has_object(scene, "files")),
        after_undo: Intact,
    },
    Sort {
        kind: "dynamodb/Table",
        manifest: Some(|scene| table(scene, "orders")),
        fate: |scene, _| intact_if(has_item(scene, "orders")),
        after_undo: Intact,
    },
    Sort {
        kind: "sqs/Queue",
        manifest: Some(|scene| queue(scene, "jobs")),
        fate: |scene, _| intact_if(has_message(scene, "jobs")),
        after_undo: Intact,
    },
    Sort {
        kind: "kms/Key",
        manifest: Some(|scene| key(scene, "main")),
        fate: |scene, used| match key_state(scene, &used.key).as_str() {
            "PendingDeletion" => Recoverable,
            state => intact_if(state == "Enabled"),
        },
        after_undo: Recoverable,
    },
    Sort {
        kind: "rds/Instance",
        manifest: Some(database_with_generated_password),
        fate: |scene, used| match live_database(scene, "db")["DbiResourceId"].as_str() {
            None if !database_snapshots(scene, "db").items().is_empty() => Recoverable,
            id => intact_if(id == Some(&used.database)),
        },
        after_undo: Recoverable,
    },
    Sort {
        kind: "secretsmanager/DerivedSecret",
        manifest: None,
        fate: fate_of_password,
        after_undo: Recoverable,
    },
];

fn intact_if(is_intact: bool) -> Fate {
    if is_intact { Intact } else { Gone }
}

fn database_with_generated_password(scene: &Scene) -> Manifest {
    database(scene, "db")
        .field("manageMasterUserPassword", json!(false))
        .field("autoGeneratePassword", json!(true))
        .field("passwordSecretRef", json!({"namespace": "app", "name": "login", "key": "password"}))
}

fn password_name(scene: &Scene) -> String {
    format!("stackdrop/{}/app/login/password", scene.stack)
}

fn fate_of_password(scene: &Scene, used: &InUse) -> Fate {
    let name = password_name(scene);
    let secrets = aws_sdk_secretsmanager::Client::new(&scene.cloud.config);
    match block_on(secrets.describe_secret().secret_id(&name).send()) {
        Ok(secret) if secret.deleted_date.is_some() => Recoverable,
        _ => intact_if(scene.cloud.secret(&name).as_ref() == Some(&used.password)),
    }
}

fn manifests(scene: &Scene) -> Vec<Manifest> {
    SORTS.iter().filter_map(|sort| Some(sort.manifest?(scene))).collect()
}

fn put_to_use(scene: &Scene) -> InUse {
    let (volume, host) = (scene.physical_id("ebsvolume.ec2/disk"), scene.physical_id(HOST));
    let stranger = launch_by_hand(scene);
    attach(scene, &volume, &stranger);
    put_object(scene, "files");
    put_item(scene, "orders");
    send_message(scene, "jobs");
    InUse {
        root_volume: root_volume(scene, &host),
        key: scene.physical_id("key.kms/main"),
        database: scene.physical_id("instance.rds/db"),
        password: scene.cloud.secret(&password_name(scene)).unwrap(),
        volume,
        host,
        stranger,
    }
}

/// Names the stack too, since all of the cases are one test.
#[track_caller]
fn assert_fates(scene: &Scene, used: &InUse, expected: fn(&Sort) -> Fate) {
    let found = SORTS.iter().map(|sort| (sort, (sort.fate)(scene, used)));
    let wrong = found.filter(|(sort, fate)| *fate != expected(sort));
    let wrong = BTreeMap::from_iter(wrong.map(|(sort, fate)| (sort.kind, fate)));
    assert_eq!(wrong, BTreeMap::new(), "{}", scene.stack);
}

fn clean_up(scene: &Scene, used: &InUse) {
    terminate(scene, &used.stranger);
    empty_bucket(scene, "files");
    scene.destroy_manifests();
    delete_database_snapshots(scene, "db");
}

/// Deploys a revision without the data, and then one with it, whose file it returns.
fn deploy_data(scene: &Scene) -> String {
    let watch = watching(scene, json!({}));
    scene.deploy(&file([&marker(scene, "one"), &watch]));
    let with_data = with_network(scene, &manifests(scene)) + &file([&marker(scene, "two"), &watch]);
    scene.deploy(&with_data);
    with_data
}

fn undo() {
    let scene = Scene::new("sorts-in-undo");
    let run = HeldRun::start(&scene, &manifests(&scene));
    let used = put_to_use(&scene);
    let status = run.cancel_sparing(&scene, "orders");
    assert_fates(&scene, &used, |sort| sort.after_undo);
    for manifest in
        SORTS.iter().filter(|sort| sort.after_undo == Intact).flat_map(|sort| sort.manifest)
    {
        assert_kept(&status, &id_of(&manifest(&scene)));
    }
    clean_up(&scene, &used);
}

fn repair_of_a_fixed_field() {
    let scene = Scene::new("sorts-in-repair");
    deploy_data(&scene);
    let used = put_to_use(&scene);
    optimise_for_ebs(&scene, &used.host);
    set_tag(&scene, &scene.physical_id("vpc.ec2/marker"), "Stage", "by-hand");
    repair(&scene);
    assert_eq!(marked_stage(&scene), "two");
    assert_fates(&scene, &used, |_| Intact);
    clean_up(&scene, &used);
}

fn keep_and_take_back(stack: &str, leave_out: fn(&Scene) -> Status) {
    let scene = Scene::new(stack);
    let with_data = deploy_data(&scene);
    let used = put_to_use(&scene);
    let status = leave_out(&scene);
    assert_fates(&scene, &used, |_| Intact);
    manifests(&scene).iter().for_each(|manifest| assert_kept(&status, &id_of(manifest)));

    scene.deploy(&with_data);
    assert_fates(&scene, &used, |_| Intact);
    assert_eq!(scene.physical_id(HOST), used.host);
    assert_eq!(scene.physical_id("ebsvolume.ec2/disk"), used.volume);
    assert_eq!(scene.physical_id("key.kms/main"), used.key);
    clean_up(&scene, &used);
}

#[test]
fn no_sort_of_data_is_lost_to_an_undo_a_rollback_a_repair_an_alarm_or_a_destroy_that_keeps_it() {
    let cases: [fn(); 5] = [
        undo,
        repair_of_a_fixed_field,
        || keep_and_take_back("sorts-in-rollback", roll_back),
        || keep_and_take_back("sorts-in-alarm", roll_back_by_alarm),
        || keep_and_take_back("sorts-in-destroy", destroy_keeping_data),
    ];
    in_parallel(cases, |case| case());

    let catalog = stackdrop_aws::catalog();
    let with_data = catalog.schemas().filter(|schema| schema.data != Data::None);
    assert_eq!(
        BTreeSet::from_iter(SORTS.iter().map(|sort| sort.kind)),
        BTreeSet::from_iter(with_data.map(|schema| schema.kind)),
        "every kind that holds data needs a row in SORTS"
    );
}
