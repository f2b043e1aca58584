"""A cluster and its node pools, from creation to deletion."""

import json

from account import Account, refused
from drive_network import Network
from sdk import Json

PASSWORD = "Dummy-passw0rd"
OLDEST, MIDDLE, NEWEST = "1.33.3-aliyun.1", "1.34.1-aliyun.1", "1.35.1-aliyun.1"


def pool_request(name: str, **scaling: object) -> Json:
    usual = {
        "desired_size": 2,
        "instance_charge_type": "PostPaid",
        "instance_types": ["ecs.g7.large"],
    }
    return {"nodepool_info": {"name": name}, "scaling_group": usual | scaling}


def cluster_request(account: Account, **fields: object) -> Json:
    return {
        "addons": [{"name": "flannel"}],
        "cluster_type": "ManagedKubernetes",
        "container_cidr": "172.20.0.0/16",
        "name": "demo",
        "region_id": account.region,
        "service_cidr": "172.21.0.0/20",
    } | fields


def create(account: Account, network: Network) -> str:
    offered = account.cs(
        "DescribeKubernetesVersionMetadata", Region=account.region, ClusterType="ManagedKubernetes"
    )
    assert [each.version for each in offered] == [NEWEST, MIDDLE, OLDEST]
    assert account.cs("CheckServiceRole", roles=[{"name": "AliyunCSDefaultRole"}]).roles[0].granted

    wanted = cluster_request(
        account,
        kubernetes_version=OLDEST,
        nodepools=[pool_request("first", vswitch_ids=[network.switch], login_password=PASSWORD)],
        security_group_id=network.group,
        tags=[{"key": "env", "value": "测试"}],
        vpcid=network.vpc,
        vswitch_ids=[network.switch],
    )
    check_refusals(account, network, wanted)
    started = account.cs("CreateCluster", **wanted, client_token="one")
    cluster = started.cluster_id
    assert account.cs("CreateCluster", **wanted, client_token="one").cluster_id == cluster
    with refused("ClusterNameAlreadyExist"):
        account.cs("CreateCluster", **wanted)
    with refused("InvalidCidr.Overlapped", cluster):
        account.cs("CreateCluster", **wanted | {"name": "neighbour"})
    account.succeed(started)

    read = account.cs("DescribeClusterDetail", cluster)
    assert (read.state, read.size, read.current_version) == ("running", 2, OLDEST)
    assert (read.vpc_id, read.vswitch_ids) == (network.vpc, [network.switch])
    assert json.loads(read.master_url)["api_server_endpoint"] == ""
    listed = account.cs("DescribeClustersV1", region_id=account.region, name="em", page_size=50)
    assert [each.cluster_id for each in listed.clusters] == [cluster]
    assert listed.page_info.total_count == 1
    assert [task.state for task in account.cs("DescribeClusterTasks", cluster).tasks] == ["success"]
    addons = account.cs("ListClusterAddonInstances", cluster).addons
    assert "flannel" in [addon.name for addon in addons]
    kubeconfig = account.cs("DescribeClusterUserKubeconfig", cluster, PrivateIpAddress=True)
    assert "client-key-data" in kubeconfig.config and kubeconfig.expiration
    return cluster


def check_refusals(account: Account, network: Network, wanted: Json) -> None:
    no_login = pool_request("first", vswitch_ids=[network.switch])
    for code, saying, change in [
        ("InvalidKubernetesVersion", NEWEST, {"kubernetes_version": "1.16.9-aliyun.1"}),
        ("InvalidVpcId.NotFound", "", {"vpcid": "vpc-missing"}),
        ("InvalidVSwitchId.NotFound", "", {"vswitch_ids": ["vsw-missing"]}),
        ("InvalidSecurityGroupId.NotFound", "", {"security_group_id": "sg-missing"}),
        ("InvalidCidr.Overlapped", "VPC", {"service_cidr": "192.168.16.0/20"}),
        ("InvalidParameter", "excludes", {"is_enterprise_security_group": True}),
        ("InvalidParameter", "a boolean", {"snat_entry": "true"}),
        ("MissingParameter", "container_cidr", {"container_cidr": None}),
        ("MissingParameter", "pod_vswitch_ids", {"addons": [{"name": "terway-eniip"}]}),
        ("MissingParameter", "key_pair", {"nodepools": [no_login]}),
        ("UnsupportedParameter", "master_count", {"master_count": 3}),
    ]:
        fields = {name: value for name, value in (wanted | change).items() if value is not None}
        with refused(code, saying):
            account.cs("CreateCluster", **fields)


def change_pools(account: Account, network: Network, cluster: str) -> None:
    [first] = account.cs("DescribeClusterNodePools", cluster, NodepoolName="first").nodepools
    assert first.scaling_group.login_password not in (None, "", PASSWORD)
    assert account.control("passwords", cluster=cluster) == [PASSWORD]

    wanted = pool_request("second", vswitch_ids=[network.switch], key_pair="key")
    started = account.cs("CreateClusterNodePool", cluster, **wanted)
    pool = started.nodepool_id
    account.succeed(started)
    bigger = {"desired_size": 5}
    account.succeed(account.cs("ModifyClusterNodePool", cluster, pool, scaling_group=bigger))
    read = account.cs("DescribeClusterNodePoolDetail", cluster, pool)
    assert (read.status.state, read.status.healthy_nodes) == ("active", 5)
    assert (read.nodepool_info.name, read.scaling_group.key_pair) == ("second", "key")
    assert account.cs("DescribeClusterDetail", cluster).size == 7

    with refused("ErrorNodePoolNotEmpty"):
        account.cs("DeleteClusterNodepool", cluster, pool)
    account.succeed(account.cs("DeleteClusterNodepool", cluster, pool, force=True))
    with refused("ErrorNodePoolNotFound"):
        account.cs("DescribeClusterNodePoolDetail", cluster, pool)


def change(account: Account, cluster: str) -> None:
    target = {"region_id": account.region, "resource_type": "CLUSTER", "resource_ids": [cluster]}
    account.cs("TagResources", **target, tags=[{"key": "team", "value": "blue"}])
    account.cs("UntagResources", **target, tag_keys=["env"])
    account.succeed(account.cs("ModifyCluster", cluster, cluster_name="renamed"))
    with refused("InvalidKubernetesVersion"):
        account.cs("UpgradeCluster", cluster, next_version=NEWEST)
    account.succeed(account.cs("UpgradeCluster", cluster, next_version=MIDDLE))
    with refused("InvalidKubernetesVersion"):
        account.cs("UpgradeCluster", cluster, next_version=OLDEST)
    read = account.cs("DescribeClusterDetail", cluster)
    assert (read.name, read.current_version) == ("renamed", MIDDLE)
    assert {tag.key: tag.value for tag in read.tags} == {"team": "blue", "ack.aliyun.com": cluster}


def delete(account: Account, cluster: str) -> None:
    account.succeed(account.cs("ModifyCluster", cluster, deletion_protection=True))
    with refused("ErrorClusterDeletionProtection"):
        account.cs("DeleteCluster", cluster)
    account.succeed(account.cs("ModifyCluster", cluster, deletion_protection=False))
    options = [{"delete_mode": "delete", "resource_type": "ALB"}]
    account.succeed(account.cs("DeleteCluster", cluster, delete_options=options))
    with refused("ErrorClusterNotFound"):
        account.cs("DescribeClusterDetail", cluster)
