//! Edges that AWS needs and that no field shows. Crossplane does without them by retrying for ever.

use std::collections::BTreeMap;

use serde_json::Value;
use stackdrop_model::value::references;
use stackdrop_model::{Graph, Resource, ResourceId};

const GATEWAY: &str = "ec2/InternetGateway";
/// What has, or may get, a public address.
const NEEDS_A_GATEWAY: [&str; 5] = [
    "ec2/NATGateway",
    "elbv2/LB",
    "ec2/Instance",
    "ec2/NetworkInterface",
    "autoscaling/AutoscalingGroup",
];
/// A kind, where it names a bucket, and the setting of that bucket which must come first.
const NEEDS_A_SETTING: [(&str, &str, &str); 5] = [
    ("s3/BucketPolicy", "/bucket", "s3/BucketPublicAccessBlock"),
    ("s3/BucketACL", "/bucket", "s3/BucketPublicAccessBlock"),
    ("s3/BucketACL", "/bucket", "s3/BucketOwnershipControls"),
    ("elbv2/LB", "/accessLogs/bucket", "s3/BucketPolicy"),
    ("elbv2/LB", "/connectionLogs/bucket", "s3/BucketPolicy"),
];

pub fn add_implied_edges(graph: &mut Graph) {
    // Gateways by their VPC, and settings by their bucket.
    let mut attached = BTreeMap::new();
    for (id, resource) in graph.resources.iter().filter(|(_, resource)| !resource.handling.paused) {
        let holder = resource.fields.get(if resource.kind == GATEWAY { "vpcId" } else { "bucket" });
        attached.extend(holder.map(|holder| ((resource.kind.as_str(), holder.to_string()), id)));
    }
    let edges: Vec<(ResourceId, ResourceId)> = graph
        .resources
        .iter()
        .flat_map(|(id, resource)| {
            let earlier = needs(graph, resource)
                .into_iter()
                .filter_map(|(kind, holder)| attached.get(&(kind, holder.to_string())));
            Vec::from_iter(earlier.map(|&earlier| (id.clone(), earlier.clone())))
        })
        .collect();
    for (id, earlier) in edges {
        graph.resources.entry(id).or_default().after.insert(earlier);
    }
}

fn needs<'a>(graph: &'a Graph, resource: &'a Resource) -> Vec<(&'static str, &'a Value)> {
    let subnets = resource
        .fields
        .values()
        .filter(|_| NEEDS_A_GATEWAY.contains(&resource.kind.as_str()))
        .flat_map(references);
    let vpcs = subnets.filter_map(|id| {
        graph.resources.get(&id).filter(|other| other.kind == "ec2/Subnet")?.fields.get("vpcId")
    });
    let settings = NEEDS_A_SETTING.iter().filter(|(kind, ..)| *kind == resource.kind).filter_map(
        |(_, pointer, setting)| {
            let (root, rest) = pointer[1..]
                .find('/')
                .map_or((&pointer[1..], ""), |end| pointer[1..].split_at(end));
            Some((*setting, resource.fields.get(root)?.pointer(rest)?))
        },
    );
    vpcs.map(|vpc| (GATEWAY, vpc)).chain(settings).collect()
}
