//! The calls that no sample's life makes. With the samples, they show that each allowed action is needed.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::Failed, ResourceState, ResourceStatus, StackState};

use crate::harness::*;

pub const CASES: [fn(); 7] = [
    an_undo_looks_into_its_table_and_a_retry_makes_its_password_again,
    a_key_file_takes_its_new_value_and_key_with_the_run,
    a_host_that_dies_at_launch_gives_the_scaling_activitys_reason,
    a_resource_groups_query_is_repaired,
    a_volume_leaves_its_final_snapshot_and_an_instance_gains_and_loses_a_profile,
    a_made_up_password_is_stored_and_a_tag_on_its_secret_is_repaired,
    a_host_is_rolled_although_an_older_refresh_is_under_way,
];

fn a_volume_leaves_its_final_snapshot_and_an_instance_gains_and_loses_a_profile() {
    let scene = Scene::new("seldom-compute");
    let volume = json!({"availabilityZone": scene.zone('a'), "size": 1, "finalSnapshot": true});
    let profile = json!({"roleRef": {"name": "seldom"}});
    let with = |name: Value| {
        let host = json!({
            "ami": "ami-0123456789abcdef0", "instanceType": "t3.micro",
            "subnetIdRef": {"name": "s"}, "iamInstanceProfile": name,
        });
        file([
            &scene.vpc("v"),
            &scene.subnet("s", "v", 1),
            &scene.role("seldom"),
            &scene.manifest("iam/InstanceProfile", "seldom", profile.clone()),
            &scene.manifest("ec2/EBSVolume", "data", volume.clone()),
            &scene.manifest("ec2/Instance", "host", host),
        ])
    };
    scene.deploy(&with(Value::Null));
    let [volume, host] =
        ["ebsvolume.ec2/data", "instance.ec2/host"].map(|id| scene.physical_id(id));
    let profile_of_host = || scene.things()[&host]["IamInstanceProfile"]["Arn"].clone();
    scene.deploy(&with("seldom".into()));
    assert_contains(profile_of_host(), "instance-profile/seldom");
    scene.deploy(&with(Value::Null));
    assert_eq!(profile_of_host(), Value::Null);

    scene.just_destroy();
    let of_volume = json!({"Filters": [{"Name": "volume-id", "Values": [volume]}]});
    let snapshots = scene.ec2("DescribeSnapshots", of_volume);
    assert_contains(&snapshots["Snapshots"].only()["Description"], "The final snapshot");
}

fn a_made_up_password_is_stored_and_a_tag_on_its_secret_is_repaired() {
    let scene = Scene::new("seldom-password");
    let database = json!({
        "instanceClass": "db.t3.micro", "engine": "mysql", "username": "admin",
        "allocatedStorage": 20, "skipFinalSnapshot": true, "autoGeneratePassword": true,
        "passwordSecretRef": {"namespace": "default", "name": "login", "key": "password"},
    });
    scene.deploy(&file([&scene.manifest("rds/Instance", "seldom", database)]));
    let name = "stackdrop/seldom-password/default/login/password";
    let password = scene.cloud.secret(name).unwrap();
    assert_eq!(password.len(), 30);

    let tag = aws_sdk_secretsmanager::types::Tag::builder().key("by").value("hand").build();
    let secrets = aws_sdk_secretsmanager::Client::new(&scene.cloud.config);
    block_on(secrets.tag_resource().secret_id(name).tags(tag).send()).unwrap();
    assert_eq!(scene.check().findings[0].field, "tags.by");
    scene.repair();
    assert_eq!(scene.cloud.secret(name), Some(password));
    scene.destroy_manifests();
}

fn a_host_is_rolled_although_an_older_refresh_is_under_way() {
    let scene = Scene::new("seldom-refresh");
    scene.deploy(&scene.with(json!({"tags": {"Old": "yes"}})));
    let busy = json!({"status": 400, "code": "InstanceRefreshInProgress", "times": 1});
    scene.fault("autoscaling:StartInstanceRefresh", busy);
    let larger = json!({"management": {"instanceType": "t3.large"}});
    let (_, made) = scene.mutations_during(|| scene.deploy(&scene.file("a", json!({}), larger)));
    assert!(made.contains("CancelInstanceRefresh"), "{made:?}");
    assert!(scene.things().values().any(|thing| thing["InstanceType"] == "t3.large"));
    scene.destroy();
}

fn a_host_that_dies_at_launch_gives_the_scaling_activitys_reason() {
    let scene = Scene::new("dies-at-launch");
    let unshared = scene.aws("kms", "CreateKey", json!({}))["KeyMetadata"]["Arn"].clone();
    let answer = scene.upload(&scene.with(json!({"rootVolume": {"kmsKeyARN": unshared}})));
    answer
        .ends(Failed, StackState::RolledBack)
        .says("an instance failed to launch: Client.InvalidKMSKey.InvalidState");
    scene.assert_nothing_is_left();
}

fn a_resource_groups_query_is_repaired() {
    let scene = Scene::new("seldom-group");
    let own = json!({"name": scene.stack});
    let stack =
        json!({"name": "seldom", "serviceRoleArnRef": own, "defaultInstanceProfileArnRef": own});
    scene.deploy(&file([
        &scene.role(&scene.stack),
        &scene.manifest("iam/InstanceProfile", &scene.stack, json!({"roleRef": own})),
        &scene.manifest("opsworks/Stack", "seldom", stack),
    ]));
    let group = scene.records().into_iter().find(|record| record.kind == "resourcegroups/Group");
    let query = json!({"ResourceTypeFilters": ["AWS::AllSupported"], "TagFilters": [{"Key": "by", "Values": ["hand"]}]});
    let query = json!({"Type": "TAG_FILTERS_1_0", "Query": query.to_string()});
    let edit = json!({"GroupName": group.unwrap().physical_id, "ResourceQuery": query});
    scene.aws("resource-groups", "UpdateGroupQuery", edit);
    assert_contains(&scene.check().findings[0].field, "resourceQuery");
    scene.repair();
    scene.destroy_manifests();
}

fn an_undo_looks_into_its_table_and_a_retry_makes_its_password_again() {
    let scene = Scene::new("seldom-undone");
    let table = json!({"hashKey": "pk", "billingMode": "PAY_PER_REQUEST", "attribute": [{"name": "pk", "type": "S"}]});
    let database = json!({
        "instanceClass": "db.t3.micro", "engine": "mysql", "username": "admin",
        "allocatedStorage": 20, "skipFinalSnapshot": true, "autoGeneratePassword": true,
        "passwordSecretRef": {"namespace": "default", "name": "login", "key": "password"},
    });
    let file = file([
        &scene.manifest("dynamodb/Table", "seldom-undone", table),
        &scene.manifest("rds/Instance", "seldom-undone", database),
    ]);
    // Throttled first, so that the table is there by the time it fails.
    scene.fault("rds:CreateDBInstance", json!({"status": 400, "code": "Throttling"}));
    let upload = scene.start_upload(&file);
    let is_ready =
        |it: &ResourceStatus| it.kind == "rds/Instance" || it.state == ResourceState::Ready;
    scene
        .status_when(|status| status.resources.len() == 3 && status.resources.iter().all(is_ready));
    let name = "stackdrop/seldom-undone/default/login/password";
    let password = scene.cloud.secret(name).unwrap();
    scene.send("Cancel Requested", json!({}));
    assert_eq!(scene.answer(&upload).ends(Failed, StackState::RolledBack).status.resources, []);

    scene.lift_faults();
    scene.deploy(&file);
    assert_ne!(scene.cloud.secret(name).unwrap(), password);
    scene.destroy_manifests();
}

fn a_key_file_takes_its_new_value_and_key_with_the_run() {
    let scene = Scene::new("seldom-key-file");
    let keys = json!({"projectID": "p", "serviceAccountKeys": {"managementService": "key.json"}});
    let name = "stackdrop/seldom-key-file/service-account-keys/managementService";
    let secrets = aws_sdk_secretsmanager::Client::new(&scene.cloud.config_in(scene.region));
    for (value, key) in [("first", scene.kms_key.clone()), ("second", scene.new_key())] {
        scene.write("stack.yaml", &scene.with(json!({"googleCloud": keys, "kmsKeyARN": key})));
        scene.write("key.json", value);
        scene.cli("apply stack.yaml --stack STACK --yes").exits(0);
        assert_eq!(scene.cloud.secret_in(scene.region, name).as_deref(), Some(value));
        assert_eq!(
            block_on(secrets.describe_secret().secret_id(name).send()).unwrap().kms_key_id,
            Some(key)
        );
    }
    scene.just_destroy();
}
