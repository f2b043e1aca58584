//! The manifests that these tests build their stacks from.

use serde_json::{Value, json};

use crate::harness::*;

pub const IMAGE: &str = "ami-0123456789abcdef0";
pub const NEWER_IMAGE: &str = "ami-0123456789abcdef1";

pub const VPC: &str = "vpc.ec2/net";
pub const HOST: &str = "instance.ec2/host";

/// The id that the status gives to a manifest.
pub fn id_of(manifest: &Manifest) -> String {
    let service = manifest.0["apiVersion"].text().split('.').next().unwrap();
    let kind = manifest.0["kind"].text().to_lowercase();
    format!("{kind}.{service}/{}", manifest.0["metadata"]["name"].text())
}

/// For a name that no other test may have.
pub fn named(scene: &Scene, name: &str) -> String {
    format!("{}-{name}", scene.stack)
}

/// The VPC `net`, with the subnet `a` in the first zone and `b` in the second.
pub fn network(scene: &Scene) -> Vec<Manifest> {
    vec![scene.vpc("net"), scene.subnet("a", "net", 0), scene.subnet("b", "net", 1)]
}

/// A file of the network and these.
pub fn with_network<'a>(scene: &Scene, more: impl IntoIterator<Item = &'a Manifest>) -> String {
    file(&network(scene)) + &file(more)
}

/// A VPC of its own, whose tag shows that a run did the harmless part of its work.
pub fn marker(scene: &Scene, stage: &str) -> Manifest {
    scene.vpc("marker").field("tags", json!({"Stage": stage}))
}

pub fn marked_stage(scene: &Scene) -> String {
    scene.live_vpc(&scene.physical_id("vpc.ec2/marker")).tag("Stage").unwrap().to_owned()
}

pub fn host(scene: &Scene) -> Manifest {
    let fields = json!({"ami": IMAGE, "instanceType": "t3.micro", "subnetIdRef": {"name": "a"}});
    scene.manifest("ec2/Instance", "host", fields)
}

pub fn security_group(scene: &Scene, description: &str) -> Manifest {
    let fields = json!({"name": named(scene, "web"), "description": description, "vpcIdRef": {"name": "net"}});
    scene.manifest("ec2/SecurityGroup", "web", fields)
}

pub fn launch_template(scene: &Scene, image: &str) -> Manifest {
    let fields = json!({"imageId": image, "instanceType": "t3.micro"});
    scene.manifest("ec2/LaunchTemplate", "fleet", fields)
}

/// It launches the latest version of `launch_template`, in both subnets.
pub fn scaling_group(scene: &Scene, capacity: u32) -> Manifest {
    let fields = json!({
        "minSize": 0, "maxSize": 8, "desiredCapacity": capacity,
        "vpcZoneIdentifierRefs": [{"name": "a"}, {"name": "b"}],
        "launchTemplate": {"idRef": {"name": "fleet"}, "version": "$Latest"},
    });
    scene.manifest("autoscaling/AutoscalingGroup", &named(scene, "fleet"), fields)
}

pub fn balancer(scene: &Scene, name: &str) -> Manifest {
    let fields = json!({"internal": true, "subnetRefs": [{"name": "a"}, {"name": "b"}]});
    scene.manifest("elbv2/LB", name, fields)
}

pub fn volume(scene: &Scene, name: &str) -> Manifest {
    scene.manifest("ec2/EBSVolume", name, json!({"availabilityZone": scene.zone('a'), "size": 10}))
}

pub fn bucket(scene: &Scene, name: &str) -> Manifest {
    scene.manifest("s3/Bucket", &named(scene, name), json!({}))
}

/// One of the kinds that stand for a setting of `bucket`, such as `Versioning`.
pub fn bucket_setting(scene: &Scene, bucket: &str, setting: &str, fields: Value) -> Manifest {
    scene
        .manifest(&format!("s3/Bucket{setting}"), bucket, fields)
        .field("bucketRef", json!({"name": named(scene, bucket)}))
}

pub fn versioning(scene: &Scene, bucket: &str, status: &str) -> Manifest {
    let fields = json!({"versioningConfiguration": [{"status": status}]});
    bucket_setting(scene, bucket, "Versioning", fields)
}

pub fn encryption(scene: &Scene, bucket: &str, default: Value) -> Manifest {
    let fields = json!({"rule": [{"applyServerSideEncryptionByDefault": [default]}]});
    bucket_setting(scene, bucket, "ServerSideEncryptionConfiguration", fields)
}

pub fn table(scene: &Scene, name: &str) -> Manifest {
    let fields = json!({"hashKey": "id", "attribute": [{"name": "id", "type": "S"}], "billingMode": "PAY_PER_REQUEST"});
    scene.manifest("dynamodb/Table", &named(scene, name), fields)
}

pub fn queue(scene: &Scene, name: &str) -> Manifest {
    scene.manifest("sqs/Queue", name, json!({"name": named(scene, name)}))
}

pub fn key(scene: &Scene, name: &str) -> Manifest {
    scene.manifest("kms/Key", name, json!({}))
}

pub fn database(scene: &Scene, name: &str) -> Manifest {
    let fields = json!({
        "identifier": named(scene, name), "engine": "postgres", "instanceClass": "db.t3.micro",
        "allocatedStorage": 20, "username": "app", "manageMasterUserPassword": true,
        "applyImmediately": true, "skipFinalSnapshot": true,
    });
    scene.manifest("rds/Instance", name, fields)
}
