"""Reading, changing, upgrading and deleting clusters."""

import base64
import json
import re

from ..wire import Json
from .actions import Call, matches, rest, rest_page
from .catalogue import upgrades_from
from .cs_fields import MODIFY_CLUSTER
from .errors import Refusal, check_choice, check_length, check_range, invalid, require
from .placement import check_group_of_vpc, switches_of_vpc
from .request import NO_REGION
from .shapes import fields, without
from .state import CLUSTERS, GROUPS, SWITCHES, VPCS, Cluster, cluster_in_state, timestamp
from .tasks import start_task

PRO_SPECS = ("ack.pro.small", "ack.pro.xlarge", "ack.pro.2xlarge", "ack.pro.4xlarge")
NAME = re.compile(r"(?!-)[A-Za-z0-9\u4e00-\u9fff-]{1,63}")
FILTERS = "cluster_id cluster_spec cluster_type profile"
MODIFIABLE_SETTINGS = (
    "cluster_spec",
    "deletion_protection",
    "maintenance_window",
    "operation_policy",
    "timezone",
)
DELETABLE_TYPES = ("ALB", "PrivateZone", "SLB", "SLS_ControlPlane", "SLS_Data")
PUBLIC_SERVER = "https://203.0.113.10:6443"
THREE_YEARS_IN_MINUTES = 3 * 365 * 24 * 60


def check_name(region: str, name: str) -> None:
    if not NAME.fullmatch(name):
        reason = "it must have 1 to 63 letters, digits or hyphens, and not start with a hyphen"
        raise invalid("name", reason)
    if any(cluster.name == name for cluster in CLUSTERS.within(region)):
        raise Refusal("ClusterNameAlreadyExist", f"A cluster named {name} already exists.")


def private_server(cluster: Cluster) -> str:
    return f"https://{SWITCHES.by_id[cluster.switches[0]].cidr[2]}:6443"


def master_url(cluster: Cluster) -> str:
    if cluster.state in ("initial", "failed"):
        return ""
    public = PUBLIC_SERVER if cluster.public else ""
    return json.dumps(
        {"api_server_endpoint": public, "intranet_api_server_endpoint": private_server(cluster)}
    )


def cluster_reply(cluster: Cluster) -> Json:
    # The service adds a tag of its own to every cluster.
    tags = cluster.tags | {"ack.aliyun.com": cluster.id}
    return cluster.settings | {
        "cluster_id": cluster.id,
        "created": cluster.created,
        "current_version": cluster.version,
        "init_version": cluster.first_version,
        "master_url": master_url(cluster),
        "name": cluster.name,
        "network_mode": "vpc",
        "next_version": "".join(upgrades_from(cluster.version)),
        "region_id": cluster.region,
        "resource_group_id": cluster.resource_group,
        "security_group_id": cluster.group,
        "size": sum(pool.nodes for pool in cluster.pools.values()),
        "state": cluster.state,
        "subnet_cidr": cluster.settings["container_cidr"],
        "tags": [{"key": key, "value": value} for key, value in tags.items()],
        "updated": cluster.created,
        "vpc_id": cluster.vpc,
        "vswitch_id": ",".join(cluster.switches),
        "vswitch_ids": cluster.switches,
        "worker_ram_role_name": f"KubernetesWorkerRole-{cluster.id[1:]}",
        "zone_id": SWITCHES.by_id[cluster.switches[0]].zone,
    }


@rest("DescribeClusterDetail", "GET /clusters/{cluster}")
def describe_cluster(call: Call) -> Json:
    return cluster_reply(CLUSTERS.get(call.region, call.ids["cluster"]))


@rest(
    "DescribeClustersV1",
    "GET /api/v1/clusters",
    query=fields(f"{FILTERS} name region_id", integers="page_number page_size"),
)
def describe_clusters(call: Call) -> Json:
    replies = [
        without(cluster_reply(cluster), "node_cidr_mask")
        for cluster in reversed(CLUSTERS.by_id.values())
        if call.region in (NO_REGION, cluster.region)
        and call.params.get("name", "") in cluster.name
    ]
    found = [reply for reply in replies if matches(reply, call.params, FILTERS)]
    page, info = rest_page(found, call.params)
    return {"clusters": page, "page_info": info}


@rest("ListClusterAddonInstances", "GET /clusters/{cluster}/addon_instances")
def list_addons(call: Call) -> Json:
    cluster = CLUSTERS.get(call.region, call.ids["cluster"])
    return {"addons": [] if cluster.state in ("initial", "failed") else cluster.addons}


@rest(
    "DescribeClusterUserKubeconfig",
    "GET /k8s/{cluster}/user_config",
    query=fields(integers="TemporaryDurationMinutes", booleans="PrivateIpAddress"),
)
def describe_kubeconfig(call: Call) -> Json:
    check_range(call.params, "TemporaryDurationMinutes", 15, 4320)
    cluster = cluster_in_state(call.region, call.ids["cluster"], "running", "updating", "upgrading")
    public = cluster.public and not call.params.get("PrivateIpAddress")
    key = base64.b64encode(f"not a real key for {cluster.id}".encode()).decode()
    config = f"""\
apiVersion: v1
kind: Config
clusters:
- name: kubernetes
  cluster:
    server: {PUBLIC_SERVER if public else private_server(cluster)}
contexts:
- name: {cluster.id}
  context:
    cluster: kubernetes
    user: admin
current-context: {cluster.id}
users:
- name: admin
  user:
    client-key-data: {key}
"""
    minutes = call.params.get("TemporaryDurationMinutes", THREE_YEARS_IN_MINUTES)
    return {"config": config, "expiration": timestamp(60 * minutes)}


def check_change(cluster: Cluster, given: Json) -> None:
    if given.get("cluster_name", cluster.name) != cluster.name:
        check_name(cluster.region, given["cluster_name"])
    check_choice(given, "cluster_spec", PRO_SPECS)
    if "cluster_spec" in given and cluster.settings["cluster_spec"] not in PRO_SPECS:
        raise invalid("cluster_spec", "a basic cluster becomes Pro only by MigrateCluster")
    check_length(given, "vswitch_ids", 1, 8)
    switches_of_vpc(cluster.region, cluster.vpc, "vswitch_ids", given.get("vswitch_ids", []))
    if "security_group_id" in given:
        group = given["security_group_id"]
        check_group_of_vpc(cluster.region, cluster.vpc, "security_group_id", group)
    if given.get("api_server_eip") and not cluster.public:
        require(given, "api_server_eip_id")


@rest("ModifyCluster", "PUT /api/v2/clusters/{cluster}", body=MODIFY_CLUSTER)
def modify_cluster(call: Call) -> Json:
    cluster, given = cluster_in_state(call.region, call.ids["cluster"], "running"), call.params
    check_change(cluster, given)
    cluster.name = given.get("cluster_name", cluster.name)
    cluster.group = given.get("security_group_id", cluster.group)
    cluster.switches = given.get("vswitch_ids", cluster.switches)
    cluster.public = given.get("api_server_eip", cluster.public)
    cluster.resource_group = given.get("resource_group_id", cluster.resource_group)
    cluster.settings |= {name: given[name] for name in MODIFIABLE_SETTINGS if name in given}
    cluster.state = "updating"

    def finish() -> None:
        cluster.state = "running"

    task = start_task(cluster, "cluster_modify", "cluster updated", finish)
    return task | {"cluster_id": cluster.id}


@rest(
    "UpgradeCluster",
    "POST /api/v2/clusters/{cluster}/upgrade",
    body=fields(
        "next_version", booleans="master_only", rolling_policy=fields(integers="max_parallelism")
    ),
    required="next_version",
)
def upgrade_cluster(call: Call) -> Json:
    cluster = cluster_in_state(call.region, call.ids["cluster"], "running")
    version = call.params["next_version"]
    if version not in upgrades_from(cluster.version):
        message = f"{cluster.version} cannot become {version}: an upgrade is one minor version up."
        raise Refusal("InvalidKubernetesVersion", message)
    cluster.state = "upgrading"

    def finish() -> None:
        cluster.state, cluster.version = "running", version

    task = start_task(cluster, "cluster_upgrade", "cluster upgraded", finish)
    return task | {"cluster_id": cluster.id}


@rest(
    "DeleteCluster",
    "DELETE /clusters/{cluster}",
    query=fields(
        booleans="keep_slb retain_all_resources",
        lists="retain_resources",
        delete_options=[fields("delete_mode resource_type")],
    ),
)
def delete_cluster(call: Call) -> Json:
    given = call.params
    for option in given.get("delete_options", []):
        require(option, "delete_mode", "resource_type")
        check_choice(option, "delete_mode", ("delete", "retain"))
        check_choice(option, "resource_type", DELETABLE_TYPES)
    cluster = cluster_in_state(call.region, call.ids["cluster"], "running", "failed")
    if cluster.settings["deletion_protection"]:
        message = f"The cluster {cluster.id} has deletion protection."
        raise Refusal("ErrorClusterDeletionProtection", message)
    cluster.state = "deleting"
    kept = cluster.own_resources if given.get("retain_all_resources") else []
    kept = kept + given.get("retain_resources", [])
    task = start_task(cluster, "cluster_delete", "cluster gone", lambda: remove(cluster, kept))
    return task | {"cluster_id": cluster.id}


def remove(cluster: Cluster, kept: list[str]) -> None:
    """What it made for itself goes too, unless that is kept or something else has moved in."""
    CLUSTERS.remove(cluster.id)
    others = CLUSTERS.within(cluster.region)
    for id in cluster.own_resources:
        if id not in kept and not any(other.uses(id) for other in others):
            SWITCHES.remove(id)
            GROUPS.remove(id)
    occupied = {switch.vpc for switch in SWITCHES.within(cluster.region)}
    occupied |= {group.vpc for group in GROUPS.within(cluster.region)}
    if cluster.vpc in cluster.own_resources and cluster.vpc not in {*kept, *occupied}:
        VPCS.remove(cluster.vpc)
