//! A secret's value changes only through a plan, and a password in use is data.

use aws_sdk_secretsmanager::Client;
use serde_json::{Value, json};
use stackdrop_model::plan::Action;
use stackdrop_model::status::{Outcome::*, PlanStatus, StackState};

use crate::harness::*;

const DATABASE: &str = "instance.rds/db";
const STORED: &str = "default/login/password";
const CONNECTION: &str = "default/connection";
const FIRST: &str = "First-canary8";
const SECOND: &str = "Second-canary8";

fn quick_scene(stack: &str) -> Scene<'static> {
    let scene = Scene::new(stack);
    scene.weather(json!({"seconds": {"database ready": 0, "database gone": 0}}));
    scene
}

fn database(scene: &Scene) -> Manifest {
    let fields = json!({
        "identifier": scene.stack, "engine": "mysql", "instanceClass": "db.t3.micro",
        "allocatedStorage": 20, "username": "app", "skipFinalSnapshot": true,
        "passwordSecretRef": {"namespace": "default", "name": "login", "key": "password"},
    });
    scene
        .manifest("rds/Instance", "db", fields)
        .spec("writeConnectionSecretToRef", json!({"namespace": "default", "name": "connection"}))
}

fn generating(scene: &Scene) -> Manifest {
    database(scene).field("autoGeneratePassword", json!(true))
}

/// A database that has the first password, and that stackdrop did not make.
fn existing_database(scene: &Scene) -> Manifest {
    let made = json!({
        "DBInstanceIdentifier": scene.stack, "DBInstanceClass": "db.t3.micro", "Engine": "mysql",
        "AllocatedStorage": 20, "MasterUsername": "app", "MasterUserPassword": FIRST,
    });
    scene.aws("rds", "CreateDBInstance", made);
    database(scene).external(&scene.stack)
}

/// Writes `stack.yaml`, with a Secret that holds the password.
fn write(scene: &Scene, password: &str, manifests: &[&Manifest]) {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": password}});
    scene.write("stack.yaml", &(file([&Manifest(secret)]) + &file(manifests.iter().copied())));
}

fn full_name(scene: &Scene, secret: &str) -> String {
    format!("stackdrop/{}/{secret}", scene.stack)
}

fn current(scene: &Scene, secret: &str) -> Option<String> {
    scene.cloud.secret(&full_name(scene, secret))
}

fn connection(scene: &Scene) -> Value {
    serde_json::from_str(&current(scene, CONNECTION).unwrap()).unwrap()
}

fn live_password(scene: &Scene) -> String {
    let asked = json!({"region": scene.region, "identifier": scene.stack});
    scene.cloud.gateway("database-password", asked).text().to_owned()
}

/// The secret's current value, the database's password, and the one that is published.
fn passwords(scene: &Scene) -> [String; 3] {
    let published = connection(scene)["password"].as_str().unwrap_or_default().to_owned();
    [current(scene, STORED).unwrap_or_default(), live_password(scene), published]
}

/// Runs an `apply` that must be left waiting, and returns its plan.
#[track_caller]
fn left_waiting(scene: &Scene, line: &str) -> PlanStatus {
    let (output, status) = (scene.cli(line), scene.status());
    assert_eq!(status.requests[0].result, AwaitingApproval, "{output:#?}");
    status.plan.unwrap()
}

/// Runs a `plan` that must find changes, and show neither password in any form of it.
#[track_caller]
fn discreet_plan(scene: &Scene, line: &str) -> PlanStatus {
    let [text, json] = ["", " --json"].map(|form| scene.cli(&format!("{line}{form}")).exits(3));
    let printed = format!("{text:?}{json:?}");
    assert!(!printed.contains(FIRST) && !printed.contains(SECOND), "{printed}");
    serde_json::from_value(json.json()).unwrap()
}

#[track_caller]
fn assert_changes_password(plan: &PlanStatus, id: &str, action: Action) {
    let change = plan.changes.iter().find(|change| change.id.as_str() == id);
    let mut fields = change
        .filter(|change| change.action == action)
        .into_iter()
        .flat_map(|change| &change.fields);
    assert!(fields.any(|found| found.field.to_lowercase().contains("password")), "{plan:#?}");
}

#[test]
fn a_new_password_is_a_line_of_the_plan_and_a_rollback_keeps_it() {
    let scene = quick_scene("password-planned");
    write(&scene, FIRST, &[&database(&scene)]);
    scene.cli("apply stack.yaml --stack STACK").exits(0);
    scene.cli("plan stack.yaml --stack STACK").exits(0);

    write(&scene, SECOND, &[&database(&scene)]);
    let plan = discreet_plan(&scene, "plan stack.yaml --stack STACK");
    assert_changes_password(&plan, DATABASE, Action::Update);
    assert_eq!(passwords(&scene), [FIRST; 3]);
    scene.cli("apply stack.yaml --stack STACK").exits(0);
    assert_eq!(passwords(&scene), [SECOND; 3]);
    scene.cli("plan stack.yaml --stack STACK").exits(0);

    scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready);
    assert_eq!(passwords(&scene), [SECOND; 3]);
    scene.assert_in_sync();
    scene.destroy();
}

#[test]
fn whoever_may_write_a_secret_and_not_read_it_is_told_whether_it_changes() {
    let scene = quick_scene("password-unread");
    write(&scene, FIRST, &[&database(&scene)]);
    scene.cli("apply stack.yaml --stack STACK").exits(0);
    let denied = json!({"mentions": [full_name(&scene, STORED)], "code": "AccessDeniedException", "status": 400});
    scene.fault("secretsmanager:GetSecretValue", denied);
    scene.cli("plan stack.yaml --stack STACK").exits(0);
    write(&scene, SECOND, &[&database(&scene)]);
    discreet_plan(&scene, "plan stack.yaml --stack STACK");
    assert!(scene.lift_faults() >= 3);
    assert_eq!(passwords(&scene), [FIRST; 3]);
    scene.destroy();
}

fn repair_overwritten_connection(scene: &Scene) {
    let overwrite = Client::new(&scene.cloud.config).put_secret_value().secret_string("{}");
    block_on(overwrite.secret_id(full_name(scene, CONNECTION)).send()).unwrap();
    scene.repair();
}

#[test]
fn a_new_password_goes_nowhere_until_its_plan_has_run() {
    let scene = quick_scene("password-pending");
    let manifests = [&database(&scene), &settings(json!({"approval": "always"}))];
    write(&scene, FIRST, &manifests);
    scene.cli("apply stack.yaml --stack STACK --yes").exits(0);

    write(&scene, SECOND, &manifests);
    let plan = left_waiting(&scene, "apply stack.yaml --stack STACK");
    assert_changes_password(&plan, DATABASE, Action::Update);
    assert_eq!(passwords(&scene), [FIRST; 3]);
    scene.cli("cancel STACK").exits(0);
    repair_overwritten_connection(&scene);
    assert_eq!(passwords(&scene), [FIRST; 3]);

    left_waiting(&scene, "apply stack.yaml --stack STACK");
    scene.cli("approve STACK").exits(0);
    assert_eq!(passwords(&scene), [SECOND; 3]);
    scene.destroy();
}

#[test]
fn a_password_that_is_put_by_hand_is_published_only_once_the_database_has_it() {
    let scene = quick_scene("password-put");
    let declared = file([&database(&scene)]);
    scene.put_secret(STORED, FIRST);
    scene.deploy(&declared);
    scene.put_secret(STORED, SECOND);
    repair_overwritten_connection(&scene);
    assert_eq!(passwords(&scene), [SECOND, FIRST, FIRST]);

    scene.write("stack.yaml", &declared);
    let plan = discreet_plan(&scene, "plan stack.yaml --stack STACK");
    assert_changes_password(&plan, DATABASE, Action::Update);
    scene.deploy(&declared);
    assert_eq!(passwords(&scene), [SECOND; 3]);
    scene.destroy();
}

/// Writes the example cluster's template, and returns the arguments that give it a password.
fn cluster(scene: &Scene) -> impl Fn(&str) -> String + use<> {
    let template = include_str!("../../../events/examples/ack-cluster.yaml");
    let always = settings(json!({"approval": "always"}));
    scene.write("ack.yaml", &format!("{template}\n{}", file([&always])));
    let start = format!("ack.yaml --stack STACK --region cn-{}", scene.stack);
    move |password| format!("{start} --parameter Password={password}")
}

#[test]
fn a_templates_new_password_is_a_line_of_the_plan_and_waits_for_the_run() {
    let scene = Scene::without_region(Cloud::shared(), "password-parameter");
    let with = cluster(&scene);
    scene.cli(&format!("apply {} --yes", with(FIRST))).exits(0);
    let stored_and_sent = || {
        let sent =
            scene.cloud.gateway("passwords", json!({"cluster": scene.physical_id("Cluster")}));
        [
            current(&scene, "parameters/Password").unwrap(),
            sent.items().last().unwrap().text().into(),
        ]
    };

    let plan = discreet_plan(&scene, &format!("plan {}", with(SECOND)));
    assert_changes_password(&plan, "Pool", Action::Update);
    left_waiting(&scene, &format!("apply {}", with(SECOND)));
    assert_eq!(stored_and_sent(), [FIRST; 2]);
    scene.cli("approve STACK").exits(0);
    assert_eq!(stored_and_sent(), [SECOND; 2]);
    scene.just_destroy();
}

#[test]
fn a_new_key_file_is_a_line_of_the_plan_and_waits_for_the_run() {
    let scene = Scene::new("key-file-pending");
    let keys = json!({"projectID": "p", "serviceAccountKeys": {"managementService": "key.json"}});
    let always = json!({"approval": "always"});
    scene.write("stack.yaml", &scene.file("a", json!({"googleCloud": keys}), always));
    let [first, second] = [FIRST, SECOND].map(|key| json!({"private_key": key}).to_string());
    let name = full_name(&scene, "service-account-keys/managementService");
    let stored = || scene.cloud.secret_in(scene.region, &name).unwrap();
    scene.write("key.json", &first);
    scene.cli("apply stack.yaml --stack STACK --yes").exits(0);
    scene.cli("plan stack.yaml --stack STACK").exits(0);

    scene.write("key.json", &second);
    discreet_plan(&scene, "plan stack.yaml --stack STACK");
    left_waiting(&scene, "apply stack.yaml --stack STACK");
    assert_eq!(stored(), first);
    scene.cli("approve STACK").exits(0);
    assert_eq!(stored(), second);
    scene.destroy();
}

#[test]
fn adopting_a_database_sets_its_password_after_approval() {
    let scene = quick_scene("password-adopted");
    write(&scene, SECOND, &[&existing_database(&scene)]);
    let plan = discreet_plan(&scene, "plan stack.yaml --stack STACK");
    assert_changes_password(&plan, DATABASE, Action::Adopt);
    assert!(!left_waiting(&scene, "apply stack.yaml --stack STACK").needs_explicit_approval);
    assert_eq!(live_password(&scene), FIRST);
    scene.cli("approve STACK").exits(0);
    assert_eq!(passwords(&scene), [SECOND; 3]);
    scene.destroy();
}

#[test]
fn no_password_is_published_for_a_database_that_is_only_observed() {
    let scene = quick_scene("password-observed");
    let observed = existing_database(&scene).spec("managementPolicies", json!(["Observe"]));
    scene.put_secret(STORED, SECOND);
    scene.deploy(&file([&observed]));
    let published = connection(&scene);
    assert_eq!((published.get("password"), &published["username"]), (None, &json!("app")));
    assert_eq!(live_password(&scene), FIRST);
    scene.destroy();
    let unsaved = json!({"DBInstanceIdentifier": scene.stack, "SkipFinalSnapshot": true});
    scene.aws("rds", "DeleteDBInstance", unsaved);
}

#[test]
fn a_generated_password_outlives_a_rollback_and_the_same_file_again() {
    let scene = quick_scene("generated-rolled-back");
    let (vpc, database) = (scene.vpc("v"), generating(&scene));
    scene.deploy(&file([&vpc]));
    scene.deploy(&file([&vpc, &database]));
    let password = live_password(&scene);
    scene.request("Rollback Requested", json!({})).ends(Done, StackState::Ready);
    assert_eq!(current(&scene, STORED).as_ref(), Some(&password));
    scene.deploy(&file([&vpc, &database]));
    assert_eq!(passwords(&scene), [password.as_str(); 3]);
    scene.assert_in_sync();
    scene.destroy_manifests();
}

#[test]
fn a_generated_password_stays_when_generating_is_turned_off() {
    let scene = quick_scene("generated-no-more");
    scene.deploy(&file([&generating(&scene)]));
    let password = live_password(&scene);
    scene.deploy(&file([&database(&scene).field("autoGeneratePassword", json!(false))]));
    assert_eq!(passwords(&scene), [password.as_str(); 3]);
    scene.assert_in_sync();
    scene.destroy();
}

#[test]
fn a_generated_password_that_was_deleted_is_made_again_after_approval_and_reaches_the_database() {
    let scene = quick_scene("generated-deleted");
    scene.deploy(&file([&generating(&scene)]));
    let lost = live_password(&scene);
    let erase =
        Client::new(&scene.cloud.config).delete_secret().force_delete_without_recovery(true);
    block_on(erase.secret_id(full_name(&scene, STORED)).send()).unwrap();

    let waiting = scene
        .request("Drift Check Requested", json!({"repair": true}))
        .ends(AwaitingApproval, StackState::Ready);
    assert_eq!(passwords(&scene), ["", &lost, &lost]);
    scene.approve(&waiting).ends(Done, StackState::Ready);
    let new = current(&scene, STORED).unwrap();
    assert_ne!(new, lost);
    assert_eq!(passwords(&scene), [new.as_str(); 3]);
    scene.destroy_manifests();
}

fn refusal_quoting(password: &str) -> Value {
    let message = format!("The value {password} is not a valid password.");
    json!({"status": 400, "code": "InvalidParameterValue", "message": message})
}

#[test]
fn a_password_that_aws_quotes_in_an_error_is_kept_secret() {
    let scene = quick_scene("password-quoted");
    let declared = file([&database(&scene)]);
    for (action, password) in
        [("rds:CreateDBInstance", "Made-canary8"), ("rds:ModifyDBInstance", "Changed-canary8")]
    {
        scene.put_secret(STORED, password);
        scene.fault(action, refusal_quoting(password));
        let answer = scene.upload(&declared).says("is not a valid password");
        assert_eq!(answer.request.result, Failed);
        scene.lift_faults();
        scene.cloud.assert_kept_secret(password);
        scene.deploy(&declared);
    }
    scene.destroy();
}

#[test]
fn a_password_that_alibaba_quotes_in_an_error_is_kept_secret() {
    let scene = Scene::without_region(Cloud::shared(), "password-echoed");
    let password = "Echoed-canary8";
    let mut refusal = refusal_quoting(password);
    refusal["mentions"] = json!(["cn-password-echoed"]);
    scene.fault("cs:CreateClusterNodePool", refusal);
    let failed = scene.cli(&format!("apply {} --yes", cluster(&scene)(password))).exits(1);
    assert_contains(failed.stderr, "is not a valid password");
    scene.cloud.assert_kept_secret(password);
    scene.just_destroy();
}

#[test]
fn of_two_databases_that_share_a_secret_only_the_paused_one_keeps_its_password() {
    let scene = quick_scene("password-shared");
    let mut other = database(&scene).field("identifier", json!("paused"));
    other.0["metadata"]["name"] = json!("other");
    other.0["spec"]["writeConnectionSecretToRef"]["name"] = json!("other");
    write(&scene, FIRST, &[&database(&scene), &other]);
    scene.cli("apply stack.yaml --stack STACK").exits(0);

    write(&scene, SECOND, &[&database(&scene), &other.annotated("paused", "true")]);
    scene.cli("apply stack.yaml --stack STACK").exits(0);
    assert_eq!(passwords(&scene), [SECOND; 3]);
    let asked = json!({"region": scene.region, "identifier": "paused"});
    assert_eq!(scene.cloud.gateway("database-password", asked), FIRST);
    assert_contains(current(&scene, "default/other").unwrap(), FIRST);
    scene.just_destroy();
}

#[test]
fn a_forgotten_database_is_adopted_again_with_its_connection_details() {
    let scene = quick_scene("password-readopted");
    write(&scene, FIRST, &[&database(&scene)]);
    scene.cli("apply stack.yaml --stack STACK").exits(0);
    let address = scene.physical_id(DATABASE);
    scene.cli("forget STACK --yes").exits(0);
    write(&scene, SECOND, &[&database(&scene).external(&scene.stack)]);
    scene.cli("apply stack.yaml --stack STACK --yes").exits(0);
    assert_eq!(
        (scene.physical_id(DATABASE), passwords(&scene)),
        (address, [SECOND; 3].map(String::from))
    );
    scene.assert_in_sync();
    scene.destroy();
}

#[test]
fn a_database_is_made_again_while_its_generated_password_awaits_deletion() {
    let scene = quick_scene("generated-again");
    for _ in 0..2 {
        scene.deploy(&file([&generating(&scene)]));
        assert_eq!(passwords(&scene), [live_password(&scene).as_str(); 3]);
        scene.destroy();
    }
}

#[test]
fn a_new_port_reaches_the_connection_details() {
    let scene = quick_scene("port-published");
    scene.put_secret(STORED, FIRST);
    for port in [3306, 3307] {
        let declared =
            database(&scene).field("port", json!(port)).field("applyImmediately", json!(true));
        scene.deploy(&file([&declared]));
        assert_eq!(connection(&scene)["port"], port.to_string());
    }
    scene.assert_in_sync();
    scene.destroy();
}
