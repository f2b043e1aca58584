"""Bad signatures, faults, failures and things that are not ready."""

import time

import sdk
from account import Account, refused
from darabonba.runtime import RuntimeOptions
from drive_cluster import PASSWORD, cluster_request, pool_request

FOREVER = 10**6


def check_signatures(account: Account) -> None:
    with refused("SignatureDoesNotMatch"):
        sdk.connect("cs", account.endpoint, secret="Wrong").describe_cluster_detail("c0")
    with refused("InvalidAccessKeyId.NotFound"):
        sdk.connect("cs", account.endpoint, key_id="Unknown").describe_cluster_detail("c0")

    def send(headers: dict[str, str]) -> None:
        account.clients["cs"].describe_cluster_detail_with_options("c0", headers, RuntimeOptions())

    late = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 16 * 60))
    with refused("InvalidTimeStamp.Expired"):
        send({"x-acs-date": late})
    for code in ("ErrorClusterNotFound", "SignatureNonceUsed"):
        with refused(code):
            send({"x-acs-signature-nonce": account.region})


def check_faults(account: Account) -> None:
    fault = {"name": account.region, "mentions": [account.region], "code": "Forbidden.RAM"}
    account.control("fault", **fault, action="vpc:DescribeVpcs|cs:DescribeClustersV1")
    with refused("Forbidden.RAM"):
        account.vpc("DescribeVpcs")
    with refused("Forbidden.RAM"):
        account.cs("DescribeClustersV1", region_id=account.region)
    assert account.control("lift", name=account.region) == 2


def check_failed_cluster(account: Account) -> None:
    """It has zones and no VPC, so it makes a network that must go with it."""
    pools = [pool_request("first", key_pair="key")]
    wanted = cluster_request(account, zone_ids=[f"{account.region}-a"], nodepools=pools)
    account.weather(unauthorised_roles=True)
    with refused("EntityNotExist.Role"):
        account.cs("CreateCluster", **wanted)

    account.weather(cluster_failure="Out of stock.")
    started = account.cs("CreateCluster", **wanted)
    task = account.finish(started)
    assert (task.state, task.error.message) == ("fail", "Out of stock.")
    read = account.cs("DescribeClusterDetail", started.cluster_id)
    assert read.state == "failed"
    assert account.vpc("DescribeVpcAttribute", VpcId=read.vpc_id).status == "Available"
    account.succeed(account.cs("DeleteCluster", started.cluster_id))
    assert account.vpc("DescribeVpcs").total_count == 0


def check_unready(account: Account) -> None:
    account.weather(seconds={"network ready": FOREVER, "cluster ready": FOREVER})
    zone = f"{account.region}-a"
    vpc = account.vpc("CreateVpc", CidrBlock="10.0.0.0/8").vpc_id
    assert account.vpc("DescribeVpcAttribute", VpcId=vpc).status == "Pending"
    with refused("IncorrectVpcStatus"):
        account.vpc("CreateVSwitch", VpcId=vpc, ZoneId=zone, CidrBlock="10.0.0.0/24")

    older = {"key_pair": "key", "num_of_nodes": 3, "worker_instance_types": ["ecs.g7.large"]}
    wanted = cluster_request(account, zone_ids=[zone], **older)
    cluster = account.cs("CreateCluster", **wanted).cluster_id
    by_hand = {"service": "cs", "action": "DescribeClusterDetail", "path": f"/clusters/{cluster}"}
    assert account.control("alibaba", **by_hand)["state"] == "initial"
    [pool] = account.cs("DescribeClusterNodePools", cluster).nodepools
    assert (pool.scaling_group.desired_size, pool.status.healthy_nodes) == (3, 0)
    with refused("ErrorClusterState"):
        account.cs("ModifyCluster", cluster, cluster_name="early")


def check_records(account: Account) -> None:
    calls = account.control("calls", mentions=[account.region])
    assert {call["service"] for call in calls} == set(sdk.PACKAGES)
    assert any('"login_password":"******"' in call["text"] for call in calls)
    assert PASSWORD not in str(calls)
    assert PASSWORD not in str(account.control("alibaba-requests", region=account.region))
