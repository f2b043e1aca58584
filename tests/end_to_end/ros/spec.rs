//! The two examples in ROS's page for the cluster.

use serde_json::{Value, json};

use super::Ack;
use super::life::assert_the_sdk_sends_the_same;
use crate::harness::*;

/// Each of the 32 properties: a value, where the request holds it, and how it reads there.
fn properties(vpc: &Value, switches: [&Value; 2], group: &Value) -> Value {
    json!([
        ["Name", "from-the-spec", "/name", "from-the-spec"],
        ["VpcId", vpc, "/vpcid", vpc],
        ["VSwitchIds", switches[0], "/vswitch_ids/0", switches[0]],
        ["PodVswitchIds", [switches[1]], "/pod_vswitch_ids/0", switches[1]],
        ["SecurityGroupId", group, "/security_group_id", group],
        ["ContainerCidr", "172.20.0.0/16", "/container_cidr", "172.20.0.0/16"],
        ["ServiceCidr", "172.21.0.0/20", "/service_cidr", "172.21.0.0/20"],
        ["ClusterSpec", "ack.pro.small", "/cluster_spec", "ack.pro.small"],
        ["EncryptionProviderKey", "key-1", "/encryption_provider_key", "key-1"],
        ["KubernetesVersion", "1.34.1-aliyun.1", "/kubernetes_version", "1.34.1-aliyun.1"],
        ["ProxyMode", "ipvs", "/proxy_mode", "ipvs"],
        ["SnatEntry", false, "/snat_entry", false],
        ["EndpointPublicAccess", "True", "/endpoint_public_access", true],
        ["TimeoutMins", 90, "/timeout_mins", 90],
        ["Tags", [{"Key": "a", "Value": "b"}], "/tags/0", {"key": "a", "value": "b"}],
        ["Addons", [{"Name": "terway-eniip", "Config": ""}], "/addons", [{"name": "terway-eniip"}]],
        ["NumOfNodes", 4, "/nodepools/0/scaling_group/desired_size", 4],
        ["WorkerInstanceTypes", ["ecs.g7.large"], "/nodepools/0/scaling_group/instance_types", ["ecs.g7.large"]],
        ["WorkerInstanceChargeType", "Subscription", "/nodepools/0/scaling_group/instance_charge_type", "PrePaid"],
        ["WorkerPeriod", 3, "/nodepools/0/scaling_group/period", 3],
        ["WorkerPeriodUnit", "Month", "/nodepools/0/scaling_group/period_unit", "Month"],
        ["WorkerAutoRenew", true, "/nodepools/0/scaling_group/auto_renew", true],
        ["WorkerAutoRenewPeriod", 2, "/nodepools/0/scaling_group/auto_renew_period", 2],
        ["WorkerSystemDiskCategory", "cloud_ssd", "/nodepools/0/scaling_group/system_disk_category", "cloud_ssd"],
        ["WorkerSystemDiskSize", 80, "/nodepools/0/scaling_group/system_disk_size", 80],
        ["WorkerDataDisk", true, "/nodepools/0/scaling_group/data_disks/0/size", 50],
        ["WorkerDataDisks", [{"Category": "cloud_ssd", "Size": 50}], "/nodepools/0/scaling_group/data_disks/0/category", "cloud_ssd"],
        ["CloudMonitorFlags", true, "/nodepools/0/kubernetes_config/cms_enabled", true],
        ["Taint", [{"Key": "k", "Value": "v"}], "/nodepools/0/kubernetes_config/taints/0", {"key": "k", "value": "v", "effect": "NoSchedule"}],
        // The API reads this the other way round, so stackdrop acts on it itself.
        ["DisableRollback", true, "/disable_rollback", null],
        ["KeyPair", "", "", null],
        ["LoginPassword", "", "", null],
    ])
}

#[test]
#[ignore = "needs STACKDROP_REFERENCES"]
fn both_examples_reach_ready_and_each_property_is_sent() {
    let spec =
        std::fs::read_to_string(references().join("specs/ros-managed-kubernetes-cluster.txt"))
            .unwrap();
    let (json_text, yaml_text) =
        spec.split_once("JSON format").unwrap().1.split_once("YAML format").unwrap();
    let yaml_text =
        Vec::from_iter(yaml_text.lines().take_while(|line| !line.starts_with("To view more")))
            .join("\n");
    let cases = [
        ("spec-json", json_text, "KeyPair", "pair-1"),
        ("spec-yaml", &yaml_text, "LoginPassword", "Spec-canary7"),
    ];
    in_parallel(cases, |(stack, template, login, value)| {
        let ack = Ack::new(stack);
        ack.write("bare.yaml", template.trim());
        ack.cli("validate bare.yaml").exits(0);
        ack.weather(json!({"seconds": {"network ready": 0}}));
        let vpc = &ack.rpc("vpc", "CreateVpc", json!({"CidrBlock": "192.168.0.0/16"}))["VpcId"];
        let switch = |block| {
            ack.rpc(
                "vpc",
                "CreateVSwitch",
                json!({"VpcId": vpc, "ZoneId": format!("{}-a", ack.region), "CidrBlock": block}),
            )["VSwitchId"]
                .clone()
        };
        let group =
            &ack.rpc("ecs", "CreateSecurityGroup", json!({"VpcId": vpc}))["SecurityGroupId"];
        let properties =
            properties(vpc, [&switch("192.168.1.0/24"), &switch("192.168.2.0/24")], group);
        assert_eq!(properties.items().len(), 32);
        let mut parameters = Value::Object(
            properties
                .items()
                .iter()
                .map(|row| (row[0].text().to_owned(), row[1].clone()))
                .collect(),
        );
        parameters[login] = value.into();

        let status = ack.deploy(&ack.template(template.trim(), parameters));
        assert!(
            ["ClusterId", "TaskId", "WorkerRamRoleName"]
                .iter()
                .all(|name| !status.outputs[*name].text().is_empty())
        );
        let body = Value::from(ack.sent("CreateCluster")).only()["body"].clone();
        for row in properties.items().iter().filter(|row| row[2] != "") {
            assert_eq!(body.pointer(row[2].text()).unwrap_or(&Value::Null), &row[3], "{}", row[0]);
        }
        match login {
            "KeyPair" => assert_eq!(body["nodepools"][0]["scaling_group"]["key_pair"], value),
            _ => {
                assert_eq!(
                    ack.cloud.gateway("passwords", json!({"cluster": status.outputs["ClusterId"]})),
                    json!([value])
                );
                ack.cloud.assert_kept_secret(value);
            }
        }
        ack.assert_in_sync();
        ack.just_destroy();
        assert_the_sdk_sends_the_same(&ack);
    });
}
