//! Guards judge the planned resources, and an approval holds for one grant on one target.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, PlanStatus, StackState};

use super::parts::IMAGE;
use crate::harness::*;

const ADMIN: &str = "arn:aws:iam::aws:policy/AdministratorAccess";

/// With Settings that lift every wait which they can.
fn unasking<'a>(manifests: impl IntoIterator<Item = &'a Manifest>) -> String {
    file(manifests) + &file([&settings(json!({"approval": "never"}))])
}

fn blames(plan: &PlanStatus, ids: &[&str]) -> bool {
    plan.needs_explicit_approval
        && plan.waits_because.iter().any(|reason| ids.iter().any(|id| reason.starts_with(id)))
}

/// The upload must wait for `approve`, on account of one of `ids`.
#[track_caller]
fn assert_waits(scene: &Scene, file: &str, ids: &[&str]) {
    let answer = scene.upload(file);
    assert_eq!(answer.request.result, AwaitingApproval, "{}", answer.errors());
    let plan = answer.status.plan.unwrap();
    assert!(blames(&plan, ids), "{ids:?}: {:#?}", plan.waits_because);
}

#[track_caller]
fn plan(scene: &Scene, file: &str) -> PlanStatus {
    scene.write("stack.yaml", file);
    serde_json::from_value(scene.cli("plan stack.yaml --stack STACK --json").exits(3).json())
        .unwrap()
}

/// Plans each case on top of `base`, and names at once all that do not wait on their own account.
#[track_caller]
fn assert_each_waits(scene: &Scene, base: &[Manifest], cases: &[(&str, Manifest)]) {
    let waits = |(id, manifest): &&(&str, Manifest)| {
        blames(&plan(scene, &unasking(base.iter().chain([manifest]))), &[id])
    };
    let unasked = cases.iter().filter(|case| !waits(case));
    let unasked = Vec::from_iter(unasked.map(|(_, case)| case.0["spec"].to_string()));
    assert!(unasked.is_empty(), "these would run unasked:\n{}", unasked.join("\n"));
}

#[track_caller]
fn assert_runs_unasked<'a>(scene: &Scene, manifests: impl IntoIterator<Item = &'a Manifest>) {
    assert_eq!(plan(scene, &unasking(manifests)).waits_because, [""; 0]);
}

fn attachment(scene: &Scene, name: &str, role: &str, arn: &str) -> Manifest {
    let fields = json!({"roleRef": {"name": role}, "policyArn": arn});
    scene.manifest("iam/RolePolicyAttachment", name, fields)
}

fn inline(scene: &Scene, document: &str) -> Manifest {
    let fields = json!({"roleRef": {"name": scene.stack}, "policy": document});
    scene.manifest("iam/RolePolicy", "p", fields)
}

/// An admin role, named as the stack is, that stackdrop did not make.
struct ForeignAdmin<'a>(&'a Scene<'a>);

impl<'a> ForeignAdmin<'a> {
    fn new(scene: &'a Scene<'a>) -> Self {
        let trusted = trust(json!({"Service": "ec2.amazonaws.com"}));
        let role = json!({"RoleName": scene.stack, "AssumeRolePolicyDocument": trusted});
        scene.aws("iam", "CreateRole", role);
        scene.aws("iam", "AttachRolePolicy", json!({"RoleName": scene.stack, "PolicyArn": ADMIN}));
        Self(scene)
    }

    fn observe(&self) {
        let role = self.0.role(&self.0.stack).external(&self.0.stack);
        let observing = unasking([&role.spec("managementPolicies", json!(["Observe"]))]);
        self.0.upload(&observing).ends(Done, StackState::Ready);
    }

    fn delete(self) {
        let Self(scene) = self;
        scene.aws("iam", "DetachRolePolicy", json!({"RoleName": scene.stack, "PolicyArn": ADMIN}));
        scene.aws("iam", "DeleteRole", json!({"RoleName": scene.stack}));
    }
}

#[test]
fn a_policy_of_awss_is_judged_by_what_it_says() {
    let scene = Scene::without_region(Cloud::shared(), "attaching-managed");
    let attaching = |name: &str| {
        let arn = format!("arn:aws:iam::aws:policy/{name}");
        unasking([&scene.role(&scene.stack), &attachment(&scene, "a", &scene.stack, &arn)])
    };
    for name in ["AWSLambda_FullAccess", "AWSSecretsManagerClientReadOnlyAccess"] {
        assert_waits(&scene, &attaching(name), &["rolepolicyattachment.iam/a"]);
    }
    scene.upload(&attaching("AmazonS3ReadOnlyAccess")).ends(Done, StackState::Ready);
    scene.just_destroy();
}

#[test]
fn a_role_that_was_only_observed_is_not_passed_unasked() {
    let scene = Scene::new("passing-observed");
    let admin = ForeignAdmin::new(&scene);
    admin.observe();
    let named = json!({"name": scene.stack});
    let host = json!({"ami": IMAGE, "instanceType": "t3.micro", "subnetIdRef": {"name": "s"}, "iamInstanceProfileRef": named});
    let passing = unasking(&[
        scene.role(&scene.stack).spec("managementPolicies", json!(["Observe", "Delete"])),
        scene.manifest("iam/InstanceProfile", &scene.stack, json!({"roleRef": named})),
        scene.vpc("v"),
        scene.subnet("s", "v", 1),
        scene.manifest("ec2/Instance", "host", host),
    ]);
    assert_waits(&scene, &passing, &["instanceprofile.iam/passing-observed"]);
    scene.destroy();
    admin.delete();
}

#[test]
fn a_role_that_was_only_observed_is_not_rewritten_unasked() {
    let scene = Scene::without_region(Cloud::shared(), "editing-observed");
    let admin = ForeignAdmin::new(&scene);
    admin.observe();
    let trusted = trust(json!({"Service": "lambda.amazonaws.com"}));
    let rewritten = scene.role(&scene.stack).field("assumeRolePolicy", trusted.into());
    assert_waits(&scene, &unasking([&rewritten]), &["role.iam/editing-observed"]);
    scene.just_destroy();
    admin.delete();
}

#[test]
fn an_approved_admin_policy_waits_again_on_another_role() {
    let scene = Scene::without_region(Cloud::shared(), "regranting");
    let roles = ["regranting-a", "regranting-b"].map(|name| scene.role(name));
    let granting = |role: &str| {
        let written = inline(&scene, &allowing("*", "*")).field("roleRef", json!({"name": role}));
        [attachment(&scene, "a", role, ADMIN), written]
    };
    let ([attached, written], [reattached, rewritten]) =
        (granting("regranting-a"), granting("regranting-b"));
    let with = |grants: [&Manifest; 2]| unasking(roles.iter().chain(grants));
    scene.deploy(&with([&attached, &written]));
    assert_waits(&scene, &with([&reattached, &written]), &["rolepolicyattachment.iam/a"]);
    assert_waits(&scene, &with([&attached, &rewritten]), &["rolepolicy.iam/p"]);
    scene.just_destroy();
}

#[test]
fn an_approved_public_acl_waits_again_on_another_bucket() {
    let scene = Scene::new("reopening");
    let buckets = ["reopening-a", "reopening-b"].map(|name| {
        let bucket = json!({"name": name});
        let ownership = json!({"bucketRef": bucket, "rule": {"objectOwnership": "ObjectWriter"}});
        [
            scene.manifest("s3/Bucket", name, json!({})),
            scene.manifest("s3/BucketOwnershipControls", name, ownership),
            scene.manifest("s3/BucketPublicAccessBlock", name, json!({"bucketRef": bucket})),
        ]
    });
    let opening = |name: &str| {
        let fields = json!({"bucketRef": {"name": name}, "acl": "public-read"});
        unasking(buckets.iter().flatten().chain([&scene.manifest("s3/BucketACL", "open", fields)]))
    };
    scene.deploy(&opening("reopening-a"));
    assert_waits(&scene, &opening("reopening-b"), &["bucketacl.s3/open"]);
    scene.destroy_manifests();
}

#[test]
fn an_approved_grant_does_not_wait_again_although_it_is_renamed() {
    let scene = Scene::without_region(Cloud::shared(), "renaming-grant");
    let role = scene.role(&scene.stack);
    let granted = attachment(&scene, "old", &scene.stack, ADMIN);
    scene.deploy(&unasking([&role, &granted]));
    let role = role.field("description", json!("changed"));
    scene.upload(&unasking([&role, &granted])).ends(Done, StackState::Ready);

    let moved = json!({"rolepolicyattachment.iam/old": "rolepolicyattachment.iam/new"});
    let renamed = [
        role,
        attachment(&scene, "new", &scene.stack, ADMIN),
        settings(json!({"approval": "never", "moved": moved})),
    ];
    scene.upload(&file(&renamed)).ends(Done, StackState::Ready);
    scene.just_destroy();
}

#[test]
fn the_profile_that_an_adopted_template_keeps_is_judged() {
    let scene = Scene::new("inheriting-profile");
    let profile = json!({"InstanceProfileName": scene.stack});
    scene.aws("iam", "CreateInstanceProfile", profile.clone());
    let data = json!({"ImageId": IMAGE, "IamInstanceProfile": {"Name": scene.stack}});
    let made = scene.ec2(
        "CreateLaunchTemplate",
        json!({"LaunchTemplateName": scene.stack, "LaunchTemplateData": data}),
    );
    let id = made["LaunchTemplate"]["LaunchTemplateId"].text();
    let scripted = scene.manifest("ec2/LaunchTemplate", "t", json!({"userData": "ZWNobyBoaQo="}));
    assert_waits(&scene, &unasking([&scripted.external(id)]), &["launchtemplate.ec2/t"]);
    scene.cli("cancel STACK").exits(0);
    scene.ec2("DeleteLaunchTemplate", json!({"LaunchTemplateId": id}));
    scene.aws("iam", "DeleteInstanceProfile", profile);
}

#[test]
fn a_policy_that_cannot_be_parsed_is_rejected() {
    let scene = Scene::without_region(Cloud::shared(), "unparseable");
    // Half of a surrogate pair, which some parsers take and others do not.
    let condition = json!({"StringNotEquals": {"aws:username": "HALF"}});
    let document =
        policy(json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": condition}))
            .replace("HALF", r"\ud800");
    scene
        .upload(&unasking([&scene.role(&scene.stack), &inline(&scene, &document)]))
        .ends(Rejected, StackState::Empty);
}

#[test]
fn every_write_to_iam_or_to_a_secrets_policy_waits() {
    let scene = Scene::without_region(Cloud::shared(), "empowering");
    let role = scene.role(&scene.stack);
    let actions = [
        "iam:CreateUser",
        "iam:DeleteRole",
        "iam:DetachRolePolicy",
        "iam:CreatePolicy",
        "iam:CreateOpenIDConnectProvider",
        "iam:DeleteUserPermissionsBoundary",
        "secretsmanager:PutResourcePolicy",
    ];
    assert_runs_unasked(&scene, [&role, &inline(&scene, &allowing("iam:GetRole", "*"))]);
    let cases = actions.map(|action| ("rolepolicy.iam/p", inline(&scene, &allowing(action, "*"))));
    assert_each_waits(&scene, &[role], &cases);
}

#[test]
fn a_service_that_acts_for_another_account_waits() {
    let scene = Scene::without_region(Cloud::shared(), "deputising");
    let acting_for = |account: &str| {
        let allowed = |action: &str, condition: Value| json!({"Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}, "Action": action, "Condition": condition});
        let rule = format!("arn:aws:events:us-east-1:{account}:rule/any");
        let mut sending = allowed("sqs:SendMessage", json!({"ArnEquals": {"aws:SourceArn": rule}}));
        sending["Resource"] = json!("*");
        let assuming =
            allowed("sts:AssumeRole", json!({"StringEquals": {"aws:SourceAccount": account}}));
        let role = scene.role(&scene.stack).field("assumeRolePolicy", policy(assuming).into());
        let queue = scene.manifest("sqs/Queue", "q", json!({"policy": policy(sending)}));
        [("role.iam/deputising", role), ("queue.sqs/q", queue)]
    };
    assert_runs_unasked(&scene, acting_for("123456789012").iter().map(|(_, manifest)| manifest));
    assert_each_waits(&scene, &[], &acting_for("999999999999"));
}

#[test]
fn a_database_that_the_whole_internet_can_reach_waits() {
    let scene = Scene::without_region(Cloud::shared(), "exposing-database");
    let stack = |is_public: bool, block: &str| {
        let group = json!({"name": "g"});
        let rule = json!({"securityGroupIdRef": group, "ipProtocol": "tcp", "fromPort": 5432, "toPort": 5432, "cidrIpv4": block});
        let database = json!({
            "engine": "postgres", "instanceClass": "db.t3.micro", "allocatedStorage": 20,
            "username": "app", "manageMasterUserPassword": true, "publiclyAccessible": is_public,
            "vpcSecurityGroupIdRefs": [group],
        });
        [
            scene.vpc("v"),
            scene.manifest("ec2/SecurityGroup", "g", json!({"vpcIdRef": {"name": "v"}})),
            scene.manifest("ec2/SecurityGroupIngressRule", "r", rule),
            scene.manifest("rds/Instance", "db", database),
        ]
    };
    assert_runs_unasked(&scene, &stack(false, "0.0.0.0/0"));
    assert_runs_unasked(&scene, &stack(true, "198.51.100.0/24"));
    let plan = plan(&scene, &unasking(&stack(true, "0.0.0.0/0")));
    let ids = ["instance.rds/db", "securitygroupingressrule.ec2/r"];
    assert!(blames(&plan, &ids), "{:#?}", plan.waits_because);
}

#[test]
fn a_copy_of_data_that_is_not_the_stacks_waits() {
    let scene = Scene::new("copying-data");
    let source = json!({
        "DBInstanceIdentifier": "not-ours", "DBInstanceClass": "db.t3.micro", "Engine": "mysql",
        "AllocatedStorage": 20, "MasterUsername": "app", "MasterUserPassword": "Ordinary-0ne",
    });
    scene.aws("rds", "CreateDBInstance", source);
    let zone = scene.zone('a');
    let volume = scene.ec2("CreateVolume", json!({"AvailabilityZone": zone, "Size": 1}));
    let volume = json!({"VolumeId": volume["VolumeId"]});
    let snapshot = scene.ec2("CreateSnapshot", volume.clone())["SnapshotId"].clone();

    let replica = json!({"replicateSourceDb": "not-ours", "instanceClass": "db.t3.micro"});
    let restored = json!({"availabilityZone": zone, "snapshotId": snapshot});
    let cases = [
        ("instance.rds/copy", scene.manifest("rds/Instance", "copy", replica)),
        ("ebsvolume.ec2/copy", scene.manifest("ec2/EBSVolume", "copy", restored)),
    ];
    assert_each_waits(&scene, &[], &cases);

    scene.ec2("DeleteSnapshot", json!({"SnapshotId": snapshot}));
    scene.ec2("DeleteVolume", volume);
    let unsaved = json!({"DBInstanceIdentifier": "not-ours", "SkipFinalSnapshot": true});
    scene.aws("rds", "DeleteDBInstance", unsaved);
}

#[test]
fn a_policy_that_locks_everyone_out_waits() {
    let scene = Scene::without_region(Cloud::shared(), "locking-out");
    let bucket = scene.manifest("s3/Bucket", &scene.stack, json!({}));
    let key = |effect: &str, who: &str, action: &str| {
        let statement =
            json!({"Effect": effect, "Principal": {"AWS": who}, "Action": action, "Resource": "*"});
        scene.manifest("kms/Key", "k", json!({"policy": policy(statement)}))
    };
    let unchecked = |key: Manifest| key.field("bypassPolicyLockoutSafetyCheck", json!(true));
    let on_bucket = |statement: Value| {
        let fields = json!({"bucketRef": {"name": scene.stack}, "policy": policy(statement)});
        scene.manifest("s3/BucketPolicy", "b", fields)
    };
    let everything = ["arn:aws:s3:::locking-out", "arn:aws:s3:::locking-out/*"];
    let denial =
        json!({"Effect": "Deny", "Principal": "*", "Action": "s3:*", "Resource": everything});
    let mut without_tls = denial.clone();
    without_tls["Condition"] = json!({"Bool": {"aws:SecureTransport": "false"}});
    let account = "arn:aws:iam::123456789012:root";

    assert_runs_unasked(
        &scene,
        [&bucket, &on_bucket(without_tls), &key("Allow", account, "kms:*")],
    );
    let cases = [
        ("key.kms/k", unchecked(key("Deny", "*", "kms:*"))),
        ("key.kms/k", unchecked(key("Allow", account, "kms:Encrypt"))),
        ("bucketpolicy.s3/b", on_bucket(denial)),
    ];
    assert_each_waits(&scene, &[bucket], &cases);
}

#[test]
fn a_role_is_judged_by_the_policy_that_it_keeps_whatever_the_file_says() {
    let scene = Scene::without_region(Cloud::shared(), "keeping-powers");
    let role = scene.role(&scene.stack);
    let powerful = inline(&scene, &allowing("*", "*")).spec("deletionPolicy", json!("Orphan"));
    scene.deploy(&unasking([&role, &powerful]));

    let harmless = || inline(&scene, &allowing("s3:GetObject", "*"));
    let initial = scene
        .manifest("iam/RolePolicy", "p", json!({"roleRef": {"name": scene.stack}}))
        .spec("initProvider", json!({"policy": allowing("s3:GetObject", "*")}));
    let passing =
        scene.manifest("iam/InstanceProfile", "p", json!({"roleRef": {"name": scene.stack}}));
    assert_runs_unasked(&scene, [&role, &harmless()]);
    for unsent in [
        Some(harmless().annotated("paused", "true")),
        Some(harmless().spec("managementPolicies", json!(["Observe", "Create", "Delete"]))),
        Some(initial),
        None,
    ] {
        let plan = plan(&scene, &unasking([&role, &passing].into_iter().chain(&unsent)));
        assert!(blames(&plan, &["instanceprofile.iam/p"]), "{plan:#?}");
    }
    scene.deploy(&unasking([&role, &harmless()]));
    scene.just_destroy();
}

#[test]
fn an_earlier_version_of_a_template_does_not_pass_its_role_unasked() {
    let scene = Scene::new("passing-earlier");
    let named = json!({"name": scene.stack});
    let plain = scene.manifest(
        "ec2/LaunchTemplate",
        "t",
        json!({"imageId": IMAGE, "instanceType": "t3.micro"}),
    );
    let base = [
        scene.role(&scene.stack),
        attachment(&scene, "a", &scene.stack, ADMIN),
        scene.manifest("iam/InstanceProfile", &scene.stack, json!({"roleRef": named})),
    ];
    let passing = plain.clone().field("iamInstanceProfile", json!([{"nameRef": named}]));
    scene.deploy(&unasking(base.iter().chain([&passing])));
    scene.deploy(&unasking(base.iter().chain([&plain])));

    let launching = |version: &str| {
        let template = json!([{"idRef": {"name": "t"}, "version": version}]);
        let host = scene.manifest("ec2/Instance", "host", json!({"launchTemplate": template}));
        plan(&scene, &unasking(base.iter().chain([&plain, &host])))
    };
    assert!(blames(&launching("1"), &["instance.ec2/host"]));
    assert_eq!(launching("$Latest").waits_because, [""; 0]);
    scene.destroy();
}

#[test]
fn a_rule_that_opens_anothers_group_to_the_internet_waits() {
    let scene = Scene::new("opening-foreign");
    let made =
        scene.ec2("CreateSecurityGroup", json!({"GroupName": "theirs", "Description": "theirs"}));
    let rule = |port: u16, block: &str| {
        let fields = json!({"securityGroupId": made["GroupId"], "ipProtocol": "tcp", "fromPort": port, "toPort": port, "cidrIpv4": block});
        scene.manifest("ec2/SecurityGroupIngressRule", "r", fields)
    };
    assert_runs_unasked(&scene, [&rule(443, "0.0.0.0/0")]);
    assert_runs_unasked(&scene, [&rule(5432, "10.0.0.0/8")]);
    let cases = ["0.0.0.0/0", "52.0.0.0/8"]
        .map(|block| ("securitygroupingressrule.ec2/r", rule(5432, block)));
    assert_each_waits(&scene, &[], &cases);
    scene.ec2("DeleteSecurityGroup", json!({"GroupId": made["GroupId"]}));
}
