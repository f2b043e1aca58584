//! A file goes into the bucket, and the whole service comes out.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use stackdrop_model::status::{Outcome::*, StackState};

use crate::harness::*;

/// Each of a group's rules, as "direction port peer".
fn rules(scene: &Scene, group: &str) -> BTreeSet<String> {
    let describe = |rule: &Value| {
        assert_eq!(
            (&rule["IpProtocol"], &rule["FromPort"]),
            (&json!("tcp"), &rule["ToPort"]),
            "{rule}"
        );
        let peer = rule["CidrIpv4"]
            .as_str()
            .unwrap_or_else(|| rule["ReferencedGroupInfo"]["GroupId"].text());
        format!(
            "{} {} {peer}",
            if rule["IsEgress"] == true { "out" } else { "in" },
            rule["FromPort"]
        )
    };
    scene
        .all("SecurityGroupRules")
        .items()
        .iter()
        .filter(|rule| rule["GroupId"] == group)
        .map(describe)
        .collect()
}

fn each(list: &Value, field: &str) -> BTreeSet<String> {
    list.items().iter().map(|item| item[field].text().to_owned()).collect()
}

fn assert_three_zones_are_routed(scene: &Scene, things: &BTreeMap<String, Value>) {
    let id = |name: &str| scene.physical_id(name);
    let thing = |name: &str| &things[&id(name)];
    let vpc = id("vpc");
    assert_eq!(
        (&thing("vpc")["CidrBlock"], &thing("vpc")["DnsHostnames"]),
        (&json!("10.0.0.0/16"), &json!(true))
    );
    assert_eq!(thing("internet-gateway")["Attachments"].only()["VpcId"], vpc);
    let default_route = |table: &Value| {
        table["Routes"]
            .items()
            .iter()
            .find(|route| route["DestinationCidrBlock"] == "0.0.0.0/0")
            .unwrap()
            .clone()
    };
    assert_eq!(default_route(thing("public-route-table"))["GatewayId"], id("internet-gateway"));
    for (index, zone) in "abc".chars().map(|letter| scene.zone(letter)).enumerate() {
        let part = |name: &str| format!("{name}-{zone}");
        for (name, block) in [("private-subnet", 1 + index), ("public-subnet", 101 + index)] {
            let subnet = thing(&part(name));
            assert_eq!(
                json!([subnet["VpcId"], subnet["AvailabilityZone"], subnet["CidrBlock"]]),
                json!([vpc, zone, format!("10.0.{block}.0/24")])
            );
        }
        let nat = thing(&part("nat-gateway"));
        assert_eq!(
            json!([nat["State"], nat["SubnetId"]]),
            json!(["available", id(&part("public-subnet"))])
        );
        assert_eq!(nat["NatGatewayAddresses"].only()["AllocationId"], id(&part("nat-address")));
        let table = thing(&part("private-route-table"));
        assert_eq!(default_route(table)["NatGatewayId"], nat["NatGatewayId"]);
        assert_eq!(table["Associations"].only()["SubnetId"], id(&part("private-subnet")));
        assert!(
            each(&thing("public-route-table")["Associations"], "SubnetId")
                .contains(&id(&part("public-subnet")))
        );
    }
}

fn assert_only_the_stated_ports_are_open(scene: &Scene) {
    let [group, bastion_group] =
        ["management-group", "bastion-group"].map(|name| scene.physical_id(name));
    let from_bastion = format!("in 22 {bastion_group}");
    assert_eq!(
        rules(scene, &group),
        set([
            "in 443 10.0.0.0/16",
            &from_bastion,
            "out 80 0.0.0.0/0",
            "out 443 0.0.0.0/0",
            "out 3128 0.0.0.0/0"
        ])
    );
    assert_eq!(
        rules(scene, &bastion_group),
        set([
            "in 22 198.51.100.0/24",
            "in 22 203.0.113.7/32",
            "out 22 0.0.0.0/0",
            "out 80 0.0.0.0/0",
            "out 443 0.0.0.0/0"
        ])
    );
}

fn assert_the_endpoint_forwards_443(scene: &Scene, things: &BTreeMap<String, Value>) {
    let id = |name: &str| scene.physical_id(name);
    let thing = |name: &str| &things[&id(name)];
    let (vpc, host_subnet) = (id("vpc"), id("private-subnet-us-east-1a"));
    let (balancer, targets) = (thing("endpoint"), thing("endpoint-targets"));
    assert_eq!(
        json!([balancer["Scheme"], balancer["Type"], balancer["State"]["Code"]]),
        json!(["internal", "network", "active"])
    );
    assert_eq!(balancer["AvailabilityZones"].only()["SubnetId"], host_subnet);
    let listener = balancer["Listeners"].only();
    assert_eq!(
        json!([
            listener["Protocol"],
            listener["Port"],
            listener["DefaultActions"].only()["TargetGroupArn"]
        ]),
        json!(["TCP", 443, id("endpoint-targets")])
    );
    assert_eq!(
        json!([targets["Protocol"], targets["Port"], targets["VpcId"]]),
        json!(["TCP", 443, vpc])
    );
}

#[test]
fn three_zones_and_a_bastion_are_built_and_wired() {
    let scene = Scene::at_home("whole/service");
    let [root_key, data_key, bastion_key, database_key] = [(); 4].map(|()| scene.new_key());
    scene.aws("kms", "CreateAlias", json!({"AliasName": "alias/data", "TargetKeyId": data_key}));
    let boundary = json!("arn:aws:iam::aws:policy/PowerUserAccess");
    let proxy =
        r#"{"httpProxy": "http://user:hunter2@proxy.example.com:3128", "noProxy": "10.0.0.0/16"}"#;
    scene.cloud.put("stacks/whole/proxy.json", proxy);
    scene.cloud.put("stacks/whole/boot.sh", "#!/bin/sh\n");
    let spec = json!({
        "databaseEncryption": {"kmsKeyARN": database_key},
        "iam": {"path": "/org/team/", "permissionsBoundary": boundary},
        "rootVolume": {"volumeType": "gp3", "iops": 4000, "kmsKeyARN": root_key},
        "dataVolume": {"volumeType": "gp3", "iops": 5000, "sizeGiB": 40, "kmsKeyARN": "alias/data"},
        "bastionHost": {"allowedSSHCIDRBlocks": ["198.51.100.0/24", "203.0.113.7/32"], "rootVolume": {"kmsKeyARN": bastion_key}},
        "tags": {"Team": "Analytics"},
        "proxy": "proxy.json",
    });
    let file = scene.file(
        "abc",
        spec,
        json!({"management": {"bootstrapScript": "boot.sh", "sshPublicKey": PUBLIC_KEY}}),
    );
    let (answer, calls) = scene.calls_during(|| scene.upload(&file));
    let status = answer.ends(Done, StackState::Ready).status;
    assert_eq!(status.revision, 1);
    assert_contains(status.notes.join("\n"), "Google's software is not installed");
    let count = |action: &str| calls.iter().filter(|call| call.action == action).count();
    assert_eq!(count("AuthorizeSecurityGroupEgress"), 2, "one call for each group's rules");

    let things = scene.things();
    let id = |name: &str| scene.physical_id(name);
    let thing = |name: &str| &things[&id(name)];
    let vpc = id("vpc");
    assert_three_zones_are_routed(&scene, &things);
    assert_only_the_stated_ports_are_open(&scene);
    assert_the_endpoint_forwards_443(&scene, &things);

    let (group, bastion_group) = (id("management-group"), id("bastion-group"));
    let host_subnet = id("private-subnet-us-east-1a");
    let balancer = thing("endpoint");

    let scaling = thing("host");
    assert_eq!(
        json!([
            scaling["MinSize"],
            scaling["MaxSize"],
            scaling["HealthCheckType"],
            scaling["VPCZoneIdentifier"]
        ]),
        json!([1, 1, "EC2", host_subnet])
    );
    assert_eq!(scaling["TargetGroupARNs"], json!([id("endpoint-targets")]));
    assert_eq!(scaling["Instances"].only()["LifecycleState"], "InService");
    let (host, bastion) =
        (&things[scaling["Instances"].only()["InstanceId"].text()], thing("bastion"));
    for (instance, subnet, group) in
        [(host, &host_subnet, &group), (bastion, &id("public-subnet-us-east-1a"), &bastion_group)]
    {
        assert_eq!(
            json!([
                instance["SubnetId"],
                instance["MetadataOptions"]["HttpTokens"],
                instance["KeyName"]
            ]),
            json!([subnet, "required", id("ssh-key")])
        );
        assert_eq!(each(&instance["SecurityGroups"], "GroupId"), set([group]));
    }
    let disk = |volume: &Value| {
        json!([volume["VolumeType"], volume["Size"], volume["Encrypted"], volume["KmsKeyId"]])
    };
    let root_of = |instance: &Value| {
        &things[instance["BlockDeviceMappings"].only()["Ebs"]["VolumeId"].text()]
    };
    assert_eq!(
        (disk(root_of(host)), &root_of(host)["Iops"]),
        (json!(["gp3", 32, true, root_key]), &json!(4000))
    );
    assert_eq!(disk(root_of(bastion)), json!(["gp2", 10, true, bastion_key]));
    let data = thing("data-volume");
    assert_eq!(
        (disk(data), &data["Iops"], &data["AvailabilityZone"]),
        (json!(["gp3", 40, true, data_key]), &json!(5000), &json!("us-east-1a"))
    );

    let (roles, profiles) = (scene.all("Roles"), scene.all("InstanceProfiles"));
    let (role, profile, launch) = (roles.only(), profiles.only(), &thing("host-template")["Data"]);
    assert_eq!(
        json!([
            role["Path"],
            profile["Path"],
            role["PermissionsBoundary"]["PermissionsBoundaryArn"]
        ]),
        json!(["/org/team/", "/org/team/", boundary])
    );
    assert_eq!(
        json!([profile["Roles"].only(), launch["IamInstanceProfile"]["Name"]]),
        json!([role["RoleName"], profile["InstanceProfileName"]])
    );
    let policy = role["Policies"].only()["PolicyDocument"]
        .text()
        .replace("%2A", "*")
        .replace("%2F", "/")
        .replace("%22", "\"");
    assert_contains(&policy, &format!("volume/{}", id("data-volume")));
    assert!(!policy.contains("\"*\""), "{policy}");

    assert_contains(launch["UserData"].text(), &format!("VOLUME_ID={}\n", id("data-volume")));
    assert!(
        !launch["UserData"].text().contains("hunter2")
            && !format!("{status:?}").contains("hunter2")
    );
    let object = |name: &str| {
        let key = id(name).replacen("uploads/", "", 1);
        assert!(
            key.starts_with("bootstrap/whole/service/")
                && policy.contains(&key)
                && launch["UserData"].text().contains(&key),
            "{key}"
        );
        let stored =
            block_on(scene.cloud.s3.head_object().bucket(BUCKET).key(&key).send()).unwrap();
        assert_eq!(stored.ssekms_key_id(), Some(scene.kms_key.as_str()));
        things[&key]["Content"].text()
    };
    assert_eq!((object("host-proxy"), object("host-script")), (proxy, "#!/bin/sh\n"));
    let config: Value = serde_json::from_str(object("host-config")).unwrap();
    assert_eq!(
        json!([
            config["version"],
            config["projectID"],
            config["adminIdentityARNs"],
            config["databaseEncryptionKeyARN"]
        ]),
        json!([
            "aws-1.14.1-gke.0",
            "example-project",
            ["arn:aws:iam::123456789012:role/admin"],
            database_key
        ])
    );

    let aws_made = |thing: &Value| {
        let in_default_group = things
            .get(thing["GroupId"].as_str().unwrap_or_default())
            .is_some_and(|group| group["GroupName"] == "default");
        in_default_group
            || thing["Associations"][0]["Main"] == true
            || thing["Sort"] == "NetworkInterfaces"
            || thing["Sort"] == "Objects"
    };
    for thing in
        things.values().filter(|thing| !aws_made(thing)).chain(balancer["Listeners"].items())
    {
        assert_eq!(thing.tag("Team"), Some("Analytics"), "{thing}");
    }

    let tunnel = format!(
        "ssh -N -L 8443:{}:443 ubuntu@{}",
        balancer["DNSName"].text(),
        bastion["PublicIpAddress"].text()
    );
    let outputs = &status.outputs;
    assert_eq!(
        json!([outputs["clusterID"], outputs["vpcID"], outputs["sshTunnelCommand"]]),
        json!([scene.id, vpc, tunnel])
    );
    assert_eq!(
        (outputs["privateSubnetIDs"].items().len(), outputs["publicSubnetIDs"].items().len()),
        (3, 3)
    );

    scene.cloud.put("stacks/whole/proxy.json", proxy);
    let again = scene.without_mutating(|| scene.upload(&file)).ends(Done, StackState::Ready);
    assert_eq!(again.status.revision, 1);
    scene.destroy();
}

#[test]
fn an_existing_vpc_is_used_and_left_as_it_was() {
    let scene = Scene::new("existing");
    let vpc = scene.ec2("CreateVpc", json!({"CidrBlock": "172.20.0.0/16"}))["Vpc"]["VpcId"].clone();
    let subnet = |block: &str| {
        scene.ec2(
            "CreateSubnet",
            json!({"VpcId": vpc, "CidrBlock": block, "AvailabilityZone": scene.zone('b')}),
        )["Subnet"]["SubnetId"]
            .clone()
    };
    let group = |name: &str| {
        scene.ec2(
            "CreateSecurityGroup",
            json!({"VpcId": vpc, "GroupName": name, "Description": name}),
        )["GroupId"]
            .clone()
    };
    let (private, public, extra, ssh) =
        (subnet("172.20.1.0/24"), subnet("172.20.2.0/24"), group("extra"), group("ssh"));
    let before = scene.picture();

    scene.deploy(&scene.with(json!({
        "dedicatedVPC": null,
        "existingVPC": {"subnetID": [private], "allowedSSHSecurityGroupIDs": [ssh]},
        "securityGroupIDs": [extra],
        "bastionHost": {"subnetID": [public], "allowedSSHCIDRBlocks": [["198.51.100.0/24"]]},
        "ubuntuRepositoryMirror": "packages.cloud.google.com",
    })));
    let during = scene.picture();
    assert!(before.iter().all(|thing| during.contains(thing)), "{before:#?}\n{during:#?}");

    let (things, group) = (scene.things(), scene.physical_id("management-group"));
    let thing = |name: &str| &things[&scene.physical_id(name)];
    let host = &things[thing("host")["Instances"].only()["InstanceId"].text()];
    assert_eq!(
        json!([
            host["SubnetId"],
            thing("bastion")["SubnetId"],
            thing("endpoint")["AvailabilityZones"].only()["SubnetId"]
        ]),
        json!([private, public, private])
    );
    assert_eq!(each(&host["SecurityGroups"], "GroupId"), set([&group, extra.text()]));
    assert_eq!(
        json!([thing("management-group")["VpcId"], thing("data-volume")["AvailabilityZone"]]),
        json!([vpc, scene.zone('b')])
    );
    let [from_ssh, from_bastion] =
        [ssh.text(), &scene.physical_id("bastion-group")].map(|group| format!("in 22 {group}"));
    assert_eq!(
        rules(&scene, &group),
        set([
            "in 443 172.20.0.0/16",
            &from_ssh,
            &from_bastion,
            "out 80 0.0.0.0/0",
            "out 443 0.0.0.0/0"
        ])
    );
    assert_contains(
        thing("host-template")["Data"]["UserData"].text(),
        "MIRROR=packages.cloud.google.com\n",
    );
    assert_eq!((scene.all("Vpcs").items().len(), scene.all("NatGateways")), (1, json!([])));

    scene.cli("destroy STACK --delete-data --yes").exits(0);
    scene.assert_looks_like(&before);
}

#[test]
fn two_services_share_a_region_and_a_bucket_without_colliding() {
    let first = Scene::new("twins/one");
    let second = first.neighbour("twins/één two");
    let file = first.with(json!({"bootstrapS3Bucket": "twins-bootstrap"}));
    in_parallel([&first, &second], |scene| drop(scene.deploy(&file)));

    let ids = |scene: &Scene| {
        scene
            .status()
            .resources
            .into_iter()
            .filter_map(|resource| resource.physical_id)
            .collect::<BTreeSet<_>>()
    };
    let shared: BTreeSet<_> = ids(&first).intersection(&ids(&second)).cloned().collect();
    assert_eq!(shared, set(["twins-bootstrap", &first.physical_id("autoscaling-service-role")]));
    let bucket = first.cloud.bucket(first.region, "twins-bootstrap");
    let s3 = &bucket.s3;
    let blocked = block_on(s3.get_public_access_block().bucket("twins-bootstrap").send()).unwrap();
    assert_eq!(
        blocked.public_access_block_configuration().unwrap().restrict_public_buckets(),
        Some(true)
    );
    assert_eq!(
        block_on(s3.get_bucket_versioning().bucket("twins-bootstrap").send())
            .unwrap()
            .status()
            .unwrap()
            .as_str(),
        "Enabled"
    );

    first.cli("destroy STACK --delete-data --yes").exits(0);
    assert_eq!(
        bucket.versions("bootstrap/"),
        [second.physical_id("host-config").replacen("twins-bootstrap/", "", 1)]
    );
    second.cli("drift STACK").exits(0);
}

#[test]
fn a_key_with_spaces_accents_and_a_capital_extension_is_a_stack() {
    let scene = Scene::new("équipe a/en production");
    let upload = scene.cloud.put(&format!("stacks/{}.YAML", scene.stack), file([&scene.vpc("v")]));
    scene.answer(&upload).ends(Done, StackState::Ready);
    scene.destroy();
}
