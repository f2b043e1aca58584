//! Each part of a management service is changed through AWS's own API, found, and repaired.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use stackdrop_model::Record;
use stackdrop_model::status::DriftState;
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

type Covered = BTreeSet<(String, String)>;

/// Changes things by hand, and remembers which fields should therefore be found.
struct Hand<'a> {
    scene: &'a Scene<'a>,
    changed: Covered,
}

impl Hand<'_> {
    fn id(&self, resource: &str) -> String {
        self.scene.physical_id(resource)
    }

    #[track_caller]
    fn call(&mut self, resource: &str, fields: &str, action: &str, params: Value) {
        let (service, action) = action.split_once(':').unwrap();
        self.scene.aws(service, action, params);
        self.expect(resource, fields);
    }

    fn expect(&mut self, resource: &str, fields: &str) {
        self.changed.extend(fields.split(' ').map(|field| (resource.to_owned(), field.to_owned())));
    }

    #[track_caller]
    fn found(self) {
        let findings = self.scene.request("Drift Check Requested", json!({})).status.drift.findings;
        let found: Covered = findings
            .iter()
            .map(|finding| {
                (
                    finding.resource.to_string(),
                    finding.field.split(['.', ' ']).next().unwrap().to_owned(),
                )
            })
            .collect();
        assert_eq!(
            self.changed.difference(&found).collect::<Vec<_>>(),
            Vec::<&(String, String)>::new(),
            "these were not found"
        );
    }
}

fn change_tags(hand: &mut Hand, records: &[Record]) {
    let tags = json!([{"Key": "Team", "Value": "by hand"}]);
    let mut seen = BTreeSet::new();
    for record in records
        .iter()
        .filter(|record| record.applied.contains_key("tags") && seen.insert(&record.kind))
    {
        let id = record.physical_id.as_ref().unwrap();
        let group_tag = json!({"ResourceId": id, "ResourceType": "auto-scaling-group", "Key": "Team", "Value": "by hand", "PropagateAtLaunch": true});
        let (action, params) = match record.kind.split_once('/').unwrap() {
            ("ec2", "KeyPair") => {
                ("ec2:CreateTags", json!({"Resources": [record.outputs["uniqueId"]], "Tags": tags}))
            }
            ("ec2", _) => ("ec2:CreateTags", json!({"Resources": [id], "Tags": tags})),
            ("elbv2", _) => {
                ("elasticloadbalancing:AddTags", json!({"ResourceArns": [id], "Tags": tags}))
            }
            ("iam", "Role") => ("iam:TagRole", json!({"RoleName": id, "Tags": tags})),
            ("iam", _) => {
                ("iam:TagInstanceProfile", json!({"InstanceProfileName": id, "Tags": tags}))
            }
            _ => ("autoscaling:CreateOrUpdateTags", json!({"Tags": [group_tag]})),
        };
        hand.call(record.id.as_str(), "tags", action, params);
    }
}

fn change_network(hand: &mut Hand) {
    let scene = hand.scene;
    let zoned = |part: &str, zone: char| format!("{part}-{}", scene.zone(zone));
    let off = json!({"Value": false});
    hand.call(
        "vpc",
        "enableDnsHostnames",
        "ec2:ModifyVpcAttribute",
        json!({"VpcId": hand.id("vpc"), "EnableDnsHostnames": off}),
    );
    hand.call(
        "vpc",
        "enableDnsSupport",
        "ec2:ModifyVpcAttribute",
        json!({"VpcId": hand.id("vpc"), "EnableDnsSupport": off}),
    );
    let subnet = zoned("private-subnet", 'a');
    hand.call(
        &subnet,
        "mapPublicIpOnLaunch",
        "ec2:ModifySubnetAttribute",
        json!({"SubnetId": hand.id(&subnet), "MapPublicIpOnLaunch": {"Value": true}}),
    );
    let association = zoned("private-association", 'b');
    let moved = json!({"AssociationId": hand.id(&association), "RouteTableId": hand.id("public-route-table")});
    hand.call(&association, "routeTableId", "ec2:ReplaceRouteTableAssociation", moved);
    for (rule, port) in [
        ("management-in-443-10.0.0.0/16", "10.0.0.0/16"),
        ("management-out-443-anywhere", "0.0.0.0/0"),
    ] {
        let described = json!({"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIpv4": port, "Description": "by hand"});
        let rules = json!([{"SecurityGroupRuleId": hand.id(rule), "SecurityGroupRule": described}]);
        hand.call(
            rule,
            "description",
            "ec2:ModifySecurityGroupRules",
            json!({"GroupId": hand.id("management-group"), "SecurityGroupRules": rules}),
        );
    }
    hand.call("endpoint", "subnets", "elasticloadbalancing:SetSubnets", json!({"LoadBalancerArn": hand.id("endpoint"), "Subnets": [hand.id(&subnet), hand.id(&zoned("private-subnet", 'b'))]}));
}

fn redirect(hand: &mut Hand, route: &str, field: &str, member: &str, target: &Value) {
    let table = hand.id(route).split('_').next().unwrap().to_owned();
    hand.call(
        route,
        field,
        "ec2:ReplaceRoute",
        json!({"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0", member: target}),
    );
}

fn change_compute(hand: &mut Hand, other: &Others) {
    let (bastion, volume) = (hand.id("bastion"), hand.id("data-volume"));
    let root =
        hand.scene.things()[&bastion]["BlockDeviceMappings"].only()["Ebs"]["VolumeId"].clone();
    hand.call(
        "data-volume",
        "type iops",
        "ec2:ModifyVolume",
        json!({"VolumeId": volume, "VolumeType": "io2", "Iops": 1000}),
    );
    hand.call(
        "bastion",
        "rootBlockDevice",
        "ec2:ModifyVolume",
        json!({"VolumeId": root, "VolumeType": "gp3"}),
    );
    hand.call(
        "bastion",
        "volumeTags",
        "ec2:CreateTags",
        json!({"Resources": [root], "Tags": [{"Key": "Extra", "Value": "by hand"}]}),
    );
    hand.call(
        "bastion",
        "vpcSecurityGroupIds",
        "ec2:ModifyInstanceAttribute",
        json!({"InstanceId": bastion, "Groups": [hand.id("management-group")]}),
    );
    hand.call(
        "bastion",
        "metadataOptions",
        "ec2:ModifyInstanceMetadataOptions",
        json!({"InstanceId": bastion, "HttpTokens": "optional"}),
    );

    let template = json!({"LaunchTemplateId": hand.id("host-template"), "LaunchTemplateData": {"InstanceType": "t3.nano"}});
    let fields = "imageId instanceType keyName iamInstanceProfile vpcSecurityGroupIds metadataOptions blockDeviceMappings tagSpecifications userData";
    hand.call("host-template", fields, "ec2:CreateLaunchTemplateVersion", template);
    let group = json!({
        "AutoScalingGroupName": hand.id("host"), "MinSize": 0, "MaxSize": 2, "DesiredCapacity": 0, "HealthCheckType": "ELB",
        "VPCZoneIdentifier": hand.id(&format!("private-subnet-{}", hand.scene.zone('b'))),
        "LaunchTemplate": {"LaunchTemplateId": hand.id("host-template"), "Version": "2"},
    });
    hand.call(
        "host",
        "minSize maxSize desiredCapacity healthCheckType vpcZoneIdentifier launchTemplate",
        "autoscaling:UpdateAutoScalingGroup",
        group,
    );
    let targets =
        json!({"AutoScalingGroupName": hand.id("host"), "TargetGroupARNs": [other.targets]});
    hand.call("host", "trafficSource", "autoscaling:AttachLoadBalancerTargetGroups", targets);
    let listener = json!({"ListenerArn": hand.id("endpoint-listener"), "Port": 8443, "Protocol": "HTTP", "DefaultActions": [{"Type": "forward", "TargetGroupArn": other.targets}]});
    hand.call(
        "endpoint-listener",
        "port protocol defaultAction",
        "elasticloadbalancing:ModifyListener",
        listener,
    );
}

fn change_access(hand: &mut Hand) {
    let role = hand.id("host-role");
    let trust = policy(
        json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "210987654321"}}),
    );
    let everything = allowing("*", "*");
    let admin = "arn:aws:iam::aws:policy/AdministratorAccess";
    hand.call(
        "host-role",
        "assumeRolePolicy",
        "iam:UpdateAssumeRolePolicy",
        json!({"RoleName": role, "PolicyDocument": trust}),
    );
    hand.call(
        "host-role",
        "description maxSessionDuration",
        "iam:UpdateRole",
        json!({"RoleName": role, "Description": "by hand", "MaxSessionDuration": 7200}),
    );
    hand.call(
        "host-role",
        "permissionsBoundary",
        "iam:PutRolePermissionsBoundary",
        json!({"RoleName": role, "PermissionsBoundary": admin}),
    );
    hand.call(
        "host-role",
        "iam/RolePolicyAttachment",
        "iam:AttachRolePolicy",
        json!({"RoleName": role, "PolicyArn": admin}),
    );
    hand.call(
        "host-policy",
        "policy",
        "iam:PutRolePolicy",
        json!({"RoleName": role, "PolicyName": "host", "PolicyDocument": everything}),
    );
    hand.call(
        "host-profile",
        "role",
        "iam:RemoveRoleFromInstanceProfile",
        json!({"InstanceProfileName": hand.id("host-profile"), "RoleName": role}),
    );

    let bucket = hand.scene.bootstrap_bucket();
    let key = hand.id("host-config").split_once('/').unwrap().1.to_owned();
    block_on(
        bucket
            .s3
            .put_object()
            .bucket(&bucket.name)
            .key(key)
            .body(b"by hand".to_vec().into())
            .send(),
    )
    .unwrap();
    hand.expect("host-config", "kmsKeyId sourceHash");
}

/// Things outside the stack, for its fields to be pointed at.
struct Others {
    targets: Value,
    interface: Value,
    transit: Value,
    peering: Value,
    egress_only: Value,
}

impl Others {
    fn new(scene: &Scene) -> Self {
        let (vpc, subnet) = (
            scene.physical_id("vpc"),
            scene.physical_id(&format!("private-subnet-{}", scene.zone('b'))),
        );
        let peer =
            scene.ec2("CreateVpc", json!({"CidrBlock": "172.20.0.0/16"}))["Vpc"]["VpcId"].clone();
        let targets = json!({"Name": "by-hand", "Protocol": "TCP", "Port": 8443, "VpcId": vpc});
        Self {
            targets: scene.aws("elasticloadbalancing", "CreateTargetGroup", targets)["TargetGroups"][0]["TargetGroupArn"].clone(),
            interface: scene.ec2("CreateNetworkInterface", json!({"SubnetId": subnet}))["NetworkInterface"]["NetworkInterfaceId"].clone(),
            transit: scene.ec2("CreateTransitGateway", json!({}))["TransitGateway"]["TransitGatewayId"].clone(),
            peering: scene.ec2("CreateVpcPeeringConnection", json!({"VpcId": vpc, "PeerVpcId": peer}))["VpcPeeringConnection"]["VpcPeeringConnectionId"].clone(),
            egress_only: scene.ec2("CreateEgressOnlyInternetGateway", json!({"VpcId": vpc}))["EgressOnlyInternetGateway"]["EgressOnlyInternetGatewayId"].clone(),
        }
    }
}

#[test]
fn every_change_by_hand_is_found_and_repaired() {
    let scene = Scene::new("by-hand");
    let spec = json!({"tags": {"Team": "a"}, "dataVolume": {"volumeType": "gp3"}, "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24"]}});
    scene.deploy(&scene.file("ab", spec, json!({"management": {"sshPublicKey": PUBLIC_KEY}})));
    let records = scene.records();
    let others = Others::new(&scene);
    let declared = scene.picture();
    let [first_route, second_route] =
        ['a', 'b'].map(|zone| format!("private-route-{}", scene.zone(zone)));

    let round = |change: &dyn Fn(&mut Hand)| {
        let mut hand = Hand { scene: &scene, changed: Covered::new() };
        change(&mut hand);
        hand.found();
        scene
            .request("Drift Check Requested", json!({"repair": true}))
            .ends(Done, StackState::Ready);
        let status = scene.request("Drift Check Requested", json!({})).status;
        assert_eq!((status.drift.state, status.drift.findings), (DriftState::InSync, Vec::new()));
    };
    round(&|hand| {
        change_tags(hand, &records);
        change_network(hand);
        change_compute(hand, &others);
        change_access(hand);
        redirect(
            hand,
            &first_route,
            "natGatewayId networkInterfaceId",
            "NetworkInterfaceId",
            &others.interface,
        );
        redirect(hand, &second_route, "transitGatewayId", "TransitGatewayId", &others.transit);
        redirect(
            hand,
            "public-route",
            "gatewayId vpcPeeringConnectionId",
            "VpcPeeringConnectionId",
            &others.peering,
        );
    });
    round(&|hand| {
        redirect(
            hand,
            "public-route",
            "egressOnlyGatewayId",
            "EgressOnlyInternetGatewayId",
            &others.egress_only,
        );
        // A gateway can be detached only once nothing has a public address.
        for nat in ['a', 'b'].map(|zone| format!("nat-gateway-{}", scene.zone(zone))) {
            hand.call(
                &nat,
                "exists",
                "ec2:DeleteNatGateway",
                json!({"NatGatewayId": hand.id(&nat)}),
            );
        }
        hand.call(
            "bastion",
            "exists",
            "ec2:TerminateInstances",
            json!({"InstanceIds": [hand.id("bastion")]}),
        );
        eventually(|| {
            if scene.all("NatGateways") == json!([])
                && !scene.things().contains_key(&hand.id("bastion"))
            {
                Ok(())
            } else {
                Err("still there".into())
            }
        });
        hand.call(
            "internet-gateway",
            "vpcId",
            "ec2:DetachInternetGateway",
            json!({"InternetGatewayId": hand.id("internet-gateway"), "VpcId": hand.id("vpc")}),
        );
    });
    scene.assert_looks_like(&declared);
    // A volume cannot shrink, so a repair takes its size into the revision.
    round(&|hand| {
        hand.call(
            "data-volume",
            "size",
            "ec2:ModifyVolume",
            json!({"VolumeId": hand.id("data-volume"), "Size": 99}),
        )
    });
}
