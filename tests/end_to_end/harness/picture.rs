//! What is in a scene's region, read through AWS's API and without any of the product's code.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{BUCKET, Bucket, Json, Scene, eventually};

/// The service, the list that its Describe call returns, and the id of an item.
pub(super) const LISTS: [(&str, &str, &str); 15] = [
    ("ec2", "Vpcs", "VpcId"),
    ("ec2", "Subnets", "SubnetId"),
    ("ec2", "InternetGateways", "InternetGatewayId"),
    ("ec2", "Addresses", "AllocationId"),
    ("ec2", "NatGateways", "NatGatewayId"),
    ("ec2", "RouteTables", "RouteTableId"),
    ("ec2", "SecurityGroups", "GroupId"),
    ("ec2", "SecurityGroupRules", "SecurityGroupRuleId"),
    ("ec2", "Volumes", "VolumeId"),
    ("ec2", "NetworkInterfaces", "NetworkInterfaceId"),
    ("ec2", "KeyPairs", "KeyPairId"),
    ("ec2", "LaunchTemplates", "LaunchTemplateId"),
    ("autoscaling", "AutoScalingGroups", "AutoScalingGroupName"),
    ("elasticloadbalancing", "LoadBalancers", "LoadBalancerArn"),
    ("elasticloadbalancing", "TargetGroups", "TargetGroupArn"),
];

/// Keys that hold what the cloud chose, which differs between two resources made alike.
const INCIDENTAL: [&str; 22] = [
    "Time",
    "Date",
    "Token",
    "Ip",
    "IpAddress",
    "IpAddresses",
    "IpAddressCount",
    "DnsName",
    "DNSName",
    "MacAddress",
    "AssociationId",
    "AttachmentId",
    "Version",
    "VersionNumber",
    "ARN",
    "ListenerArn",
    "RoleId",
    "ProfileId",
    "Association",
    "Attachment",
    "Fingerprint",
    "IamInstanceProfile",
];

impl Scene<'_> {
    pub fn bootstrap_bucket(&self) -> Bucket {
        let regional = format!("stackdrop-bootstrap-123456789012-{}", self.region);
        self.cloud.bucket(
            self.region,
            if self.region == stackdrop_local::REGION { BUCKET } else { &regional },
        )
    }

    /// Everything made since the scene began, by id. Each says in `Sort` which list it is from.
    pub fn things(&self) -> BTreeMap<String, Value> {
        let mut things = BTreeMap::new();
        let mut add = |sort: &str, id: &str, thing: &Value| {
            let is_gone = thing["State"] == "deleted" || thing["State"]["Name"] == "terminated";
            if !is_gone && !self.baseline.contains(thing[id].text()) {
                things.insert(thing[id].text().to_owned(), self.in_full(sort, thing.clone()));
            }
        };
        for (service, sort, id) in LISTS {
            self.aws(service, &format!("Describe{sort}"), json!({}))[sort]
                .items()
                .iter()
                .for_each(|thing| add(sort, id, thing));
        }
        for reservation in self.ec2("DescribeInstances", json!({}))["Reservations"].items() {
            reservation["Instances"]
                .items()
                .iter()
                .for_each(|instance| add("Instances", "InstanceId", instance));
        }
        for sort in ["Roles", "InstanceProfiles"] {
            let listed = self.aws("iam", &format!("List{sort}"), json!({"MaxItems": 1000}));
            listed[sort]
                .items()
                .iter()
                .filter(|thing| thing["Arn"].text().contains(&self.id))
                .for_each(|thing| add(sort, "Arn", thing));
        }
        let bucket = self.bootstrap_bucket();
        for key in bucket.versions(&format!("bootstrap/{}/", self.stack)) {
            add("Objects", "Key", &json!({"Key": key, "Content": bucket.get(&key)}));
        }
        things
    }

    /// Adds what the list call leaves out.
    fn in_full(&self, sort: &str, mut thing: Value) -> Value {
        let balancing = |action, params| self.aws("elasticloadbalancing", action, params);
        let tags_of = |arn: &Value| {
            balancing("DescribeTags", json!({"ResourceArns": [arn]}))["TagDescriptions"][0]["Tags"]
                .clone()
        };
        let iam = |action, params| self.aws("iam", action, params);
        match sort {
            "Vpcs" => {
                thing["DnsHostnames"] = self.ec2(
                    "DescribeVpcAttribute",
                    json!({"VpcId": thing["VpcId"], "Attribute": "enableDnsHostnames"}),
                )["EnableDnsHostnames"]["Value"]
                    .clone()
            }
            "LaunchTemplates" => {
                let latest = self.ec2(
                    "DescribeLaunchTemplateVersions",
                    json!({"LaunchTemplateId": thing["LaunchTemplateId"], "Versions": ["$Latest"]}),
                );
                thing["Data"] = latest["LaunchTemplateVersions"][0]["LaunchTemplateData"].clone();
                thing["Data"]["UserData"] = String::from_utf8(
                    BASE64_STANDARD
                        .decode(thing["Data"]["UserData"].as_str().unwrap_or_default())
                        .unwrap(),
                )
                .unwrap()
                .into();
            }
            "TargetGroups" => thing["Tags"] = tags_of(&thing["TargetGroupArn"]),
            "LoadBalancers" => {
                thing["Tags"] = tags_of(&thing["LoadBalancerArn"]);
                thing["Listeners"] = balancing(
                    "DescribeListeners",
                    json!({"LoadBalancerArn": thing["LoadBalancerArn"]}),
                )["Listeners"]
                    .clone();
                for listener in thing["Listeners"].as_array_mut().unwrap() {
                    listener["Tags"] = tags_of(&listener["ListenerArn"]);
                }
            }
            "Roles" => {
                let role = json!({"RoleName": thing["RoleName"]});
                thing = iam("GetRole", role.clone())["Role"].clone();
                let policy = |name: &Value| {
                    iam("GetRolePolicy", json!({"RoleName": role["RoleName"], "PolicyName": name}))
                };
                thing["Policies"] = iam("ListRolePolicies", role.clone())["PolicyNames"]
                    .items()
                    .iter()
                    .map(policy)
                    .collect();
                thing["Attached"] =
                    iam("ListAttachedRolePolicies", role)["AttachedPolicies"].clone();
            }
            "InstanceProfiles" => {
                thing = iam(
                    "GetInstanceProfile",
                    json!({"InstanceProfileName": thing["InstanceProfileName"]}),
                )["InstanceProfile"]
                    .clone();
                thing["Roles"] =
                    thing["Roles"].items().iter().map(|role| role["RoleName"].clone()).collect();
            }
            _ => {}
        }
        thing["Sort"] = json!(sort);
        thing
    }

    pub fn all(&self, sort: &str) -> Value {
        self.things().into_values().filter(|thing| thing["Sort"] == sort).collect()
    }

    /// The things, with names in place of ids, so that pictures from two times can be compared.
    pub fn picture(&self) -> Vec<String> {
        let things = self.things();
        let names: Vec<_> = things
            .iter()
            .map(|(id, thing)| {
                (
                    id,
                    format!("<{} {}>", thing["Sort"].text(), thing.tag("Name").unwrap_or_default()),
                )
            })
            .collect();
        let describe = |(id, thing): (&String, &Value)| {
            let text = essentials(thing).to_string();
            let named =
                names.iter().filter(|(other, _)| thing["Sort"] != "Objects" || *other != id);
            let text = named.fold(text, |text, (id, name)| text.replace(id.as_str(), name));
            essentials(&serde_json::from_str(&text).unwrap()).to_string()
        };
        let mut picture: Vec<_> = things.iter().map(describe).collect();
        picture.sort();
        picture
    }

    /// Waits, since instances and interfaces outlive what they belonged to.
    #[track_caller]
    pub fn assert_looks_like(&self, expected: &[String]) {
        let mut looks = 0;
        eventually(|| {
            let picture = self.picture();
            let only_in = |one: &[String], other: &[String]| {
                one.iter()
                    .filter(|line| !other.contains(line))
                    .cloned()
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            let difference = format!(
                "missing:\n{}\nunexpected:\n{}",
                only_in(expected, &picture),
                only_in(&picture, expected)
            );
            looks += 1;
            assert!(picture == expected || looks < 8, "{difference}");
            (picture == expected).then_some(()).ok_or(difference)
        });
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        self.assert_looks_like(&[]);
        assert_eq!(self.status().resources, []);
    }
}

fn essentials(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| {
                !INCIDENTAL.iter().any(|end| key.ends_with(end)) || *key == "CidrIp"
            });
            let kept = kept.filter(|(key, value)| *key != "Description" || *value != "");
            kept.map(|(key, value)| (key.clone(), essentials(value))).collect()
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items
                .iter()
                .filter(|item| item["Key"] != "stackdrop:token")
                .map(essentials)
                .collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        other => other.clone(),
    }
}
