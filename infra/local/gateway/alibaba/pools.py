"""Node pools. Their calls take no token and their names may repeat, so a retry makes a second."""

import base64
import hashlib
from collections import defaultdict

from ..wire import Json
from .actions import Call, rest
from .cs_fields import CREATE_POOL, MODIFY_POOL
from .errors import Refusal
from .pool_settings import changed_settings, check_placement, merged, new_settings, wanted_nodes
from .shapes import fields
from .state import CLUSTERS, LOCK, Cluster, Pool, cluster_in_state, new_id
from .tasks import start_task

POOLS = "/clusters/{cluster}/nodepools"
ONE_POOL = POOLS + "/{pool}"
PASSWORDS: defaultdict[str, list[str]] = defaultdict(list)
"""By cluster, in the order given."""


def passwords_given(cluster: str) -> list[str]:
    with LOCK:
        return list(PASSWORDS.get(cluster, []))


def note_password(cluster: Cluster, given: Json) -> None:
    if password := given.get("scaling_group", {}).get("login_password"):
        PASSWORDS[cluster.id].append(password)


def add_pool(cluster: Cluster, settings: Json, is_default: bool = False) -> Pool:
    pool = Pool(id=new_id("np", 32), settings=settings, is_default=is_default)
    cluster.pools[pool.id] = pool
    note_password(cluster, settings)
    return pool


def settle(pool: Pool) -> None:
    pool.state, pool.nodes = "active", wanted_nodes(pool.settings)


def find_pool(cluster: Cluster, id: str) -> Pool:
    if id not in cluster.pools:
        raise Refusal("ErrorNodePoolNotFound", f"The node pool {id} does not exist.", 404)
    return cluster.pools[id]


def changeable_pool(call: Call) -> tuple[Cluster, Pool]:
    pool = find_pool(CLUSTERS.get(call.region, call.ids["cluster"]), call.ids["pool"])
    cluster = cluster_in_state(call.region, call.ids["cluster"], "running")
    if pool.state != "active":
        message = f"The node pool {pool.id} is {pool.state}, which does not allow this operation."
        raise Refusal("InvalidNodePoolStatus.Forbidden", message)
    return cluster, pool


def pool_reply(cluster: Cluster, pool: Pool) -> Json:
    scaling = pool.settings["scaling_group"]
    password = scaling["login_password"]
    scrambled = base64.b64encode(hashlib.sha256(f"{pool.id}{password}".encode()).digest()).decode()
    reported = {
        "nodepool_info": {
            "created": pool.created,
            "is_default": pool.is_default,
            "nodepool_id": pool.id,
            "region_id": cluster.region,
            "updated": pool.created,
        },
        "scaling_group": {
            "login_password": scrambled if password else "",
            "scaling_group_id": f"asg-{pool.id[2:22]}",
            "security_group_id": scaling["security_group_ids"][0],
        },
        "status": {
            "failed_nodes": 0,
            "healthy_nodes": pool.nodes,
            "initial_nodes": max(0, wanted_nodes(pool.settings) - pool.nodes),
            "offline_nodes": 0,
            "removing_nodes": 0,
            "serving_nodes": pool.nodes,
            "state": pool.state,
            "total_nodes": pool.nodes,
        },
    }
    return merged(pool.settings, reported)


@rest("CreateClusterNodePool", f"POST {POOLS}", body=CREATE_POOL)
def create_pool(call: Call) -> Json:
    cluster = cluster_in_state(call.region, call.ids["cluster"], "running")
    settings = new_settings(cluster, call.params)
    check_placement(cluster, settings)
    pool = add_pool(cluster, settings)
    task = start_task(cluster, "nodepool_create", "pool ready", lambda: settle(pool), pool=pool.id)
    return task | {"nodepool_id": pool.id}


@rest("DescribeClusterNodePools", f"GET {POOLS}", query=fields("NodepoolName"))
def describe_pools(call: Call) -> Json:
    cluster, name = CLUSTERS.get(call.region, call.ids["cluster"]), call.params.get("NodepoolName")
    pools = [
        pool_reply(cluster, pool)
        for pool in cluster.pools.values()
        if not name or name == pool.settings["nodepool_info"]["name"]
    ]
    return {"nodepools": pools}


@rest("DescribeClusterNodePoolDetail", f"GET {ONE_POOL}")
def describe_pool(call: Call) -> Json:
    cluster = CLUSTERS.get(call.region, call.ids["cluster"])
    return pool_reply(cluster, find_pool(cluster, call.ids["pool"]))


@rest("ModifyClusterNodePool", f"PUT {ONE_POOL}", body=MODIFY_POOL)
def modify_pool(call: Call) -> Json:
    cluster, pool = changeable_pool(call)
    settings = changed_settings(pool.settings, call.params)
    check_placement(cluster, settings)
    note_password(cluster, call.params)
    pool.settings = settings
    pool.state = "updating" if wanted_nodes(settings) == pool.nodes else "scaling"
    task = start_task(cluster, "nodepool_update", "pool ready", lambda: settle(pool), pool=pool.id)
    return task | {"nodepool_id": pool.id}


@rest("DeleteClusterNodepool", f"DELETE {ONE_POOL}", query=fields(booleans="force"))
def delete_pool(call: Call) -> Json:
    cluster, pool = changeable_pool(call)
    if pool.nodes and not call.params.get("force"):
        raise Refusal("ErrorNodePoolNotEmpty", f"The node pool {pool.id} still has nodes.")
    pool.state = "deleting"
    return start_task(
        cluster, "nodepool_delete", "pool gone", lambda: cluster.pools.pop(pool.id), pool=pool.id
    )


@rest("DescribeClusterNodes", "GET /clusters/{cluster}/nodes", query=fields("pageNumber pageSize"))
def describe_nodes(call: Call) -> Json:
    cluster = CLUSTERS.get(call.region, call.ids["cluster"])
    members = [(pool, index) for pool in cluster.pools.values() for index in range(pool.nodes)]
    nodes = [
        {
            "instance_id": f"i-{pool.id[2:18]}{index:04}",
            "instance_name": f"worker-k8s-for-cs-{cluster.id}",
            "instance_type": pool.settings["scaling_group"]["instance_types"][0],
            "ip_address": [f"192.168.{number // 250}.{number % 250 + 2}"],
            "node_name": f"{cluster.region}.node-{number}",
            "nodepool_id": pool.id,
            "state": "running",
        }
        for number, (pool, index) in enumerate(members)
    ]
    page, size = int(call.params.get("pageNumber", 1)), int(call.params.get("pageSize", 10))
    return {
        "nodes": nodes[(page - 1) * size : page * size],
        "page": {"page_number": page, "page_size": size, "total_count": len(nodes)},
    }
