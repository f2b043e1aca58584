//! What is wrong is refused with its cause, and what is not a request starts nothing.

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

#[test]
fn every_error_is_reported_at_once_and_nothing_is_touched() {
    let scene = Scene::new("all-errors");
    let disabled = scene.new_key();
    scene.aws("kms", "DisableKey", json!({"KeyId": disabled}));
    let region = scene.region;
    let file = format!(
        "apiVersion: multicloud.cluster.gke.io/v1
kind: AWSManagementService
metadata: {{name: management}}
spec:
  version: aws-1.14.1-gke.0
  region: {region}
  authentication: {{awsIAM: {{adminIdentityARNs: [ADMIN_AWS_IAM_ARN]}}}}
  kmsKeyARN: alias/no-such-key
  databaseEncryption: {{kmsKeyARN: '{disabled}'}}
  googleCloud: {{projectID: p}}
  dedicatedVPC:
    vpcCIDRBlock: 10.0.0.0/16
    availabilityZones: [{region}z]
    privateSubnetCIDRBlocks: [10.1.0.0/24]
    publicSubnetCIDRBlocks: [10.0.1.0/24]
  rootVolum: {{}}
"
    );
    let answer = scene.without_mutating(|| scene.upload(&file)).ends(Rejected, StackState::Empty);
    let places: Vec<_> =
        answer.request.errors.iter().map(|error| error.at.map(|at| (at.line, at.column))).collect();
    assert_eq!(
        places,
        [(7, 49), (8, 14), (9, 35), (13, 25), (14, 31), (16, 3)].map(Some),
        "{}",
        answer.errors()
    );
    answer
        .says("placeholder")
        .says("there is no KMS key alias/no-such-key")
        .says("Disabled")
        .says("there is no zone")
        .says("outside")
        .says("`rootVolume`");

    let missing = json!({"dedicatedVPC": null, "existingVPC": {"subnetID": "subnet-0123456789abcdef0"}, "securityGroupIDs": ["sg-0123456789abcdef0"]});
    scene
        .without_mutating(|| scene.upload(&scene.with(missing)))
        .says("there is no subnet")
        .says("there is no security group");
    scene.upload(&scene.with(json!({"region": "us-eest-1", "kmsKeyARN": "alias/a", "databaseEncryption": {"kmsKeyARN": "alias/a"}}))).says("not a region");
}

/// S20, S23
#[test]
fn bad_files_and_other_objects_leave_a_ready_stack_alone() {
    let scene = Scene::new("steady/stack");
    let good = scene.file("a", json!({}), json!({"approval": "never"}));
    scene.deploy(&good);
    let before = scene.picture();
    let (service, settings) = good.split_once("---").unwrap();
    let bomb = (1..12).fold("a0: &a0 [x, x, x, x]\n".to_owned(), |text, n| {
        text + &format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1)
    });

    let ((), calls) = scene.calls_during(|| {
        for (file, cause) in [
            ("", "declares no resources"),
            (settings, "declares no resources"),
            (&service[..200], "not valid YAML"),
            (&bomb, "limit of 1000000 values"),
        ] {
            scene.upload(file).ends(Rejected, StackState::Ready).says(cause);
        }
    });
    assert_eq!(calls.len(), 0, "{calls:?}");
    scene.without_mutating(|| {
        scene
            .upload(&good.replace("\"version\"", "\"region\": \"x\", \"version\""))
            .ends(Rejected, StackState::Ready)
            .says("duplicate key `region`");
        scene
            .upload(&good.replace("\"version\"", "\"verison\""))
            .ends(Rejected, StackState::Ready)
            .says("did you mean `version`?");
        scene
            .upload(&scene.with(json!({"dataVolume": {"kmsKeyARN": scene.kms_key}})))
            .ends(Rejected, StackState::Ready)
            .says("data-volume: kmsKeyId")
            .says("holds data");
        scene
            .upload(&scene.with(json!({"dataVolume": {"sizeGiB": 5}})))
            .ends(Rejected, StackState::Ready)
            .says("size cannot shrink from 32 to 5");
        scene
            .upload(service)
            .ends(AwaitingApproval, StackState::Ready)
            .says("drops the Settings document");
        scene
            .answer(&scene.cloud.put("stacks/steady/stack.json", good.clone()))
            .ends(Rejected, StackState::Ready)
            .says("this stack's file is stacks/steady/stack.yaml");

        let requests = scene.status().requests.len();
        scene.cloud.enqueue("IntakeQueue", include_str!("../../events/lambda/s3-test-event.json"));
        scene.cloud.put("stacks/steady/proxy.json", r#"{"httpProxy": "http://proxy.example.com"}"#);
        scene.cloud.put("stacks/steady/boot.sh", "#!/bin/sh");
        scene.cloud.put("status/steady/other.json", good.clone());
        block_on(
            scene.cloud.s3.delete_object().bucket(BUCKET).key("stacks/steady/stack.yaml").send(),
        )
        .unwrap();
        // A request that goes through the same queue shows that those before it have been seen.
        let last = scene.upload("").status;
        block_on(
            scene.cloud.s3.delete_object().bucket(BUCKET).key("status/steady/other.json").send(),
        )
        .unwrap();
        assert_eq!((last.requests.len(), last.revision), (requests + 1, 1));
        assert_eq!(
            scene
                .cloud
                .uploads()
                .versions("status/steady/")
                .into_iter()
                .find(|key| !key.contains("/stack.") && !key.contains("/other.")),
            None
        );
    });
    scene.assert_looks_like(&before);

    scene.without_mutating(|| {
        for (detail_type, detail, cause) in [
            ("Rollback Requested", json!({"to": 9}), "there is no revision 9"),
            ("Rollback Requested", json!({}), "no earlier revision"),
            ("Rollback Requested", json!({"to": 1, "from": 4}), "the current revision is 1"),
            ("Rolback Requested", json!({}), "try Rollback Requested"),
            ("Destroy Requested", json!({"dta": "keep"}), "unknown field `dta`"),
            ("Pause Requested", json!({"to": 1}), "does not take `to`"),
            ("Retry Requested", json!({}), "nothing to retry"),
            ("Cancel Requested", json!({}), "nothing to cancel"),
        ] {
            scene.request(detail_type, detail).ends(Rejected, StackState::Ready).says(cause);
        }
        scene
            .neighbour("never-uploaded")
            .request("Rollback Requested", json!({}))
            .ends(Rejected, StackState::Empty)
            .says("there is no stack never-uploaded");
    });
    let nameless = json!({"requestId": "nameless"}).to_string();
    scene.cloud.put_event(&json!({"EventBusName": "stackdrop", "Source": "stackdrop.request", "DetailType": "Pause Requested", "Detail": nameless}));
    let refusal = scene.cloud.refusal("nameless");
    assert_eq!(
        (&refusal["detail-type"], &refusal["detail"]["message"]),
        (&Value::from("Request Refused"), &json!("the detail has no `stack`"))
    );
}
