//! Crossplane manifests, built in code.

use std::fmt;

use serde_json::{Value, json};

use super::Scene;

#[derive(Clone)]
pub struct Manifest(pub Value);

impl fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#}", self.0)
    }
}

impl Manifest {
    pub fn spec(mut self, name: &str, value: Value) -> Self {
        self.0["spec"][name] = value;
        self
    }

    pub fn field(mut self, name: &str, value: Value) -> Self {
        self.0["spec"]["forProvider"][name] = value;
        self
    }

    pub fn label(mut self, name: &str, value: &str) -> Self {
        self.0["metadata"]["labels"][name] = value.into();
        self
    }

    pub fn annotated(mut self, name: &str, value: &str) -> Self {
        self.0["metadata"]["annotations"][format!("crossplane.io/{name}")] = value.into();
        self
    }

    pub fn external(self, name: &str) -> Self {
        self.annotated("external-name", name)
    }
}

pub fn file<'a>(manifests: impl IntoIterator<Item = &'a Manifest>) -> String {
    manifests.into_iter().map(|manifest| format!("---\n{manifest}\n")).collect()
}

pub fn settings(spec: Value) -> Manifest {
    Manifest(json!({"apiVersion": "stackdrop/v1", "kind": "Settings", "spec": spec}))
}

pub fn policy(statement: Value) -> String {
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}

pub fn allowing(action: &str, resource: &str) -> String {
    policy(json!({"Effect": "Allow", "Action": action, "Resource": resource}))
}

pub fn trust(principal: Value) -> String {
    policy(json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal}))
}

impl Scene<'_> {
    /// `kind` is written as in `ec2/VPC`.
    pub fn manifest(&self, kind: &str, name: &str, mut fields: Value) -> Manifest {
        let (service, kind) = kind.split_once('/').unwrap();
        if service != "iam" {
            fields["region"] = self.region.into();
        }
        Manifest(
            json!({"apiVersion": format!("{service}.aws.upbound.io/v1beta1"), "kind": kind, "metadata": {"name": name}, "spec": {"forProvider": fields}}),
        )
    }

    pub fn vpc(&self, name: &str) -> Manifest {
        self.manifest("ec2/VPC", name, json!({"cidrBlock": "10.0.0.0/16"}))
    }

    pub fn subnet(&self, name: &str, vpc: &str, number: u8) -> Manifest {
        let fields = json!({"vpcIdRef": {"name": vpc}, "cidrBlock": format!("10.0.{number}.0/24"), "availabilityZone": self.zone((b'a' + number % 2).into())});
        self.manifest("ec2/Subnet", name, fields)
    }

    pub fn role(&self, name: &str) -> Manifest {
        self.manifest(
            "iam/Role",
            name,
            json!({"assumeRolePolicy": trust(json!({"Service": "ec2.amazonaws.com"}))}),
        )
    }

    /// Makes a VPC without stackdrop, and returns its id.
    pub fn vpc_by_hand(&self, tags: Value) -> String {
        let tags = Vec::from_iter(
            tags.as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| json!({"Key": key, "Value": value})),
        );
        let made = self.ec2("CreateVpc", json!({"CidrBlock": "10.0.0.0/16"}));
        let id = made["Vpc"]["VpcId"].as_str().unwrap().to_owned();
        if !tags.is_empty() {
            self.ec2("CreateTags", json!({"Resources": [id], "Tags": tags}));
        }
        id
    }

    /// Null if it is gone.
    pub fn live_vpc(&self, id: &str) -> Value {
        self.ec2("DescribeVpcs", json!({"Filters": [{"Name": "vpc-id", "Values": [id]}]}))["Vpcs"]
            [0]
        .clone()
    }
}
