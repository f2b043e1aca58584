//! One suite over the whole registry. Each sample has three versions, written `«first|second|third»`:
//! the second changes every field that can change in place, and the third takes new resources.
//! A kind or a field that no sample changes fails the suite.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::json;
use stackdrop_aws::AwsCloud;
use stackdrop_engine::cloud::{Cloud as _, FaultKind, Scope, Subject, Update};
use stackdrop_formats::lookup::Home;
use stackdrop_model::schema::{Data, covers};
use stackdrop_model::status::{Outcome::*, StackState};
use stackdrop_model::{Identity, Record, ResourceId, Schema, diff};

use crate::harness::*;
use crate::planned::{as_planned, deploy_as_planned};

macro_rules! samples {
    ($($name:ident: $($kind:literal)+;)+) => {
        const COVERED: &[&str] = &[$($($kind,)+)+];
        pub const SAMPLES: &[(&str, &str)] = &[$((stringify!($name), include_str!(concat!("samples/", stringify!($name), ".yaml"))),)+];
        /// Each is lived once, for its own test and for that of the policies.
        pub static LIVES: [LazyLock<()>; SAMPLES.len()] = [$(
            LazyLock::new(|| conform(stringify!($name), include_str!(concat!("samples/", stringify!($name), ".yaml")), &[$($kind),+])),
        )+];
        $(
            #[test]
            fn $name() {
                LazyLock::force(&LIVES[SAMPLES.iter().position(|sample| sample.0 == stringify!($name)).unwrap()]);
            }
        )+
    };
}

samples! {
    network: "ec2/VPC" "ec2/Subnet" "ec2/InternetGateway" "ec2/EIP" "ec2/NATGateway" "ec2/RouteTable" "ec2/Route"
        "ec2/RouteTableAssociation" "ec2/SecurityGroup" "ec2/SecurityGroupIngressRule" "ec2/SecurityGroupEgressRule"
        "ec2/NetworkInterface";
    compute: "ec2/Instance" "ec2/EBSVolume" "ec2/KeyPair" "ec2/LaunchTemplate" "autoscaling/AutoscalingGroup";
    balancing: "elbv2/LB" "elbv2/LBTargetGroup" "elbv2/LBListener";
    access: "iam/Role" "iam/Policy" "iam/RolePolicy" "iam/RolePolicyAttachment" "iam/InstanceProfile" "kms/Key" "kms/Alias"
        "resourcegroups/Group" "ssm/Parameter";
    storage: "s3/Bucket" "s3/BucketACL" "s3/BucketOwnershipControls" "s3/BucketPolicy" "s3/BucketPublicAccessBlock"
        "s3/BucketServerSideEncryptionConfiguration" "s3/BucketVersioning" "s3/BucketWebsiteConfiguration" "sqs/Queue"
        "dynamodb/Table" "secretsmanager/DerivedSecret";
    database: "rds/Instance" "rds/SubnetGroup";
}

/// Only a management service makes these, and `by_hand` and `creating` put them through their lives.
const SERVICE_ONLY: [&str; 4] =
    ["iam/ServiceLinkedRole", "s3/Object", "s3/SharedBucket", "secretsmanager/Secret"];

/// Fields that no sample can change in place, and why.
const EXCUSED: [(&str, &str, &str); 10] = [
    (
        "ec2/Route",
        "transitGatewayId vpcPeeringConnectionId egressOnlyGatewayId",
        "their targets are no kinds of ours; `by_hand` changes them",
    ),
    ("ec2/Route", "vpcEndpointId", "the local cloud has no gateway load balancer"),
    ("ec2/InternetGateway", "vpcId", "it is set only once"),
    ("ec2/LaunchTemplate", "userDataBase64", "it is `userData` that is not text"),
    ("ec2/Instance", "userDataBase64", "it is `userData` that is not text"),
    ("rds/Instance", "dbSubnetGroupName", "AWS changes it only to move to another VPC"),
    (
        "autoscaling/AutoscalingGroup",
        "launchConfiguration",
        "AWS makes no new launch configurations",
    ),
    ("s3/BucketACL", "accessControlPolicy", "it is `acl` that no canned ACL gives"),
    ("resourcegroups/Group", "resourceQuery", "it changes only with the name"),
    ("secretsmanager/DerivedSecret", "content tags", "the database's changes, and has no tags"),
];

/// Of the kinds that can be replaced.
const PROTECTIONS: [&str; 2] = ["enableDeletionProtection", "disableApiTermination"];

#[test]
fn every_kind_has_a_sample() {
    let covered: BTreeSet<_> = COVERED.iter().chain(&SERVICE_ONLY).copied().collect();
    assert_eq!(
        stackdrop_aws::catalog().schemas().map(|schema| schema.kind).collect::<BTreeSet<_>>(),
        covered
    );
}

/// A version that is not written is the one before it, and an empty one leaves its field unset.
pub fn version(sample: &str, number: usize) -> String {
    let mut pieces = sample.split('«');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let (choices, rest) = piece.split_once('»').unwrap();
        let choice = choices.split('|').take(number).last().unwrap();
        text + if choice.is_empty() { "null" } else { choice } + rest
    })
}

type Records = BTreeMap<ResourceId, Record>;

fn records(scene: &Scene) -> Records {
    scene.records().into_iter().map(|record| (record.id.clone(), record)).collect()
}

fn physical_ids(records: &Records) -> Vec<(&ResourceId, &Option<String>)> {
    // Moving an association gives it a new id.
    let lasting = records.values().filter(|record| record.kind != "ec2/RouteTableAssociation");
    lasting.map(|record| (&record.id, &record.physical_id)).collect()
}

pub fn put_secrets(scene: &Scene) {
    for (name, value) in [("one", "first-Passw0rd"), ("two", "second-Passw0rd")] {
        scene.put_secret(&format!("default/login/{name}"), value);
    }
}

fn conform(name: &str, sample: &str, kinds: &[&str]) {
    let scene = Scene::new(&format!("conform-{name}"));
    let [first, second, third] = [1, 2, 3]
        .map(|number| scene.manifests(&version(sample, number)).replace("KEY_ARN", &scene.kms_key));
    if sample.contains("SecretRef") {
        put_secrets(&scene);
    }
    let catalog = stackdrop_aws::catalog();
    let home = Home {
        partition: "aws".into(),
        account: "123456789012".into(),
        region: "us-east-1".into(),
        bucket: BUCKET.into(),
        ..Home::default()
    };
    let (aws, stack) = (AwsCloud::new(&scene.cloud.config, home), scene.stack.as_str().into());

    scene.deploy(&first);
    scene.assert_in_sync();
    assert_eq!(scene.without_mutating(|| deploy_as_planned(&scene, &first)).revision, 1);
    let made = records(&scene);

    // An empty policy is refused, after a delay in which the other resources change.
    let last = "\n---\n{apiVersion: iam.aws.upbound.io/v1beta1, kind: Policy, metadata: {name: STACK-last}, spec: {forProvider: {policy: '{}'}}}";
    scene.fault("iam:CreatePolicy", json!({"mentions": [format!("{}-last", scene.stack)], "code": "ConcurrentModification", "status": 400, "times": 4}));
    scene
        .approve_if_waiting(scene.upload(&(second.clone() + &scene.manifests(last))))
        .ends(Failed, StackState::RolledBack);
    assert_eq!(physical_ids(&records(&scene)), physical_ids(&made));
    let is_grown = |finding: &stackdrop_model::status::Finding| {
        covers(catalog.get(&made[&finding.resource].kind).unwrap().grows, &finding.field)
    };
    assert_eq!(
        Vec::from_iter(scene.check().findings.into_iter().filter(|finding| !is_grown(finding))),
        []
    );

    deploy_as_planned(&scene, &second);
    scene.assert_in_sync();
    let changed = records(&scene);
    assert_eq!(physical_ids(&changed), physical_ids(&made), "everything changed in place");
    kinds.iter().for_each(|kind| assert_covered(catalog.get(kind).unwrap(), &made, &changed));

    as_planned(&scene, "rollback STACK --to 1 --plan --json", || {
        let rollback = scene.request("Rollback Requested", json!({"to": 1}));
        scene.approve_if_waiting(rollback).ends(Done, StackState::Ready)
    });
    scene.assert_in_sync();

    // The same changes, made behind the stack's back.
    let mut expected = BTreeSet::new();
    for record in records(&scene).values() {
        let (schema, wanted) = (catalog.get(&record.kind).unwrap(), &changed[&record.id].applied);
        let scope = Scope { stack: &stack, kind: &record.kind, region: &record.region };
        let subject = Subject { spec: wanted.clone(), ..record.into() };
        let differences = diff::between(schema, &record.applied, wanted);
        let is_seen = |field: &str| {
            !covers(schema.unread, field)
                && schema.unread.iter().all(|unread| !covers(&[field], unread))
        };
        let is_minded = |difference: &&diff::Difference| {
            let is_the_clouds =
                difference.before.is_null() && covers(schema.computed, &difference.field);
            !is_the_clouds && !schema.is_floating(&difference.field)
        };
        expected.extend(
            differences
                .iter()
                .filter(is_minded)
                .filter(|found| is_seen(&found.field))
                .map(|found| (record.id.clone(), found.root().to_owned())),
        );
        eventually(|| {
            let observed = block_on(aws.read(scope, &[record.into()])).unwrap().remove(0).remove(0);
            let live = diff::live_fields(schema, &observed, &record.applied, &[]);
            let update = Update {
                differences: diff::from_live(schema, &live, wanted),
                live,
                outputs: observed.outputs,
            };
            match block_on(aws.update(scope, std::slice::from_ref(&subject), &update)) {
                Err(fault) if fault.kind != FaultKind::Refused => Err(fault.to_string()),
                outcome => outcome.map_err(|fault| panic!("{}: {fault}", record.describe())),
            }
        });
    }
    eventually(|| {
        let findings = scene.check().findings.into_iter();
        let found: BTreeSet<_> = findings
            .map(|finding| (finding.resource, finding.field.split('.').next().unwrap().to_owned()))
            .collect();
        let missed: Vec<_> = expected
            .difference(&found)
            .filter(|(id, _)| !found.contains(&(id.clone(), "exists".into())))
            .collect();
        assert!(found.is_empty() || missed.is_empty(), "not found: {missed:?}");
        Some(()).filter(|()| !found.is_empty()).ok_or("nothing was found".into())
    });
    scene.repair();
    scene.assert_in_sync();

    // The rollback and the repair left protection on what the third version replaces.
    let unprotected = PROTECTIONS.iter().fold(second.clone(), |file, name| {
        file.replace(&format!("{name}: true"), &format!("{name}: false"))
    });
    if unprotected != second {
        scene.upload(&third).ends(Rejected, StackState::Ready).says("Turn that off first");
        scene.deploy(&unprotected);
    }
    deploy_as_planned(&scene, &third);
    scene.assert_in_sync();
    let replaced = records(&scene);
    for schema in kinds
        .iter()
        .map(|kind| catalog.get(kind).unwrap())
        .filter(|schema| (schema.data != Data::Store || schema.data_if.is_some()) && !schema.resets)
    {
        let is_new = |record: &Record| made.get(&record.id).is_none_or(|old| old.key != record.key);
        assert!(
            replaced.values().any(|record| record.kind == schema.kind && is_new(record)),
            "nothing replaces a {}",
            schema.kind
        );
    }

    scene.just_destroy();
    for record in replaced.values().filter(|record| !catalog.get(&record.kind).unwrap().resets) {
        let scope = Scope { stack: &stack, kind: &record.kind, region: &record.region };
        assert_eq!(
            block_on(aws.read(scope, &[record.into()])).unwrap(),
            [vec![]],
            "{} is left",
            record.describe()
        );
        let again = block_on(aws.delete(scope, &[record.into()])).err();
        let is_harmless = again
            .as_ref()
            .is_none_or(|fault| fault.kind == FaultKind::NotFound || record.kind == "kms/Key");
        assert!(is_harmless, "deleting {} twice: {again:?}", record.describe());
    }
    scene.assert_nothing_is_left();
}

fn assert_covered(schema: &Schema, made: &Records, changed: &Records) {
    let ours = made.values().filter(|record| record.kind == schema.kind);
    let differences: Vec<_> = ours
        .flat_map(|record| diff::between(schema, &record.applied, &changed[&record.id].applied))
        .collect();
    let excused = EXCUSED
        .iter()
        .filter(|(kind, ..)| *kind == schema.kind)
        .flat_map(|(_, fields, _)| fields.split(' '));
    let fixed: Vec<_> = [schema.replaces, schema.unread, schema.uncompared]
        .concat()
        .into_iter()
        .chain(excused)
        .collect();
    let shape = (schema.shape)();
    let fields = shape
        .members()
        .iter()
        .map(|member| member.name.as_str())
        .chain((schema.tagged && schema.identity != Identity::Shared).then_some("tags"));
    let missed: Vec<_> = fields
        .filter(|field| {
            !covers(&fixed, field) && differences.iter().all(|found| found.root() != *field)
        })
        .collect();
    assert_eq!(missed, Vec::<&str>::new(), "no sample changes these fields of {}", schema.kind);
}
