"""CreateCluster, for managed clusters."""

from ..weather import WEATHER
from ..wire import Json
from .actions import Call, rest
from .catalogue import VERSIONS
from .cluster_network import plan_network
from .clusters import PRO_SPECS, check_name
from .cs_fields import CREATE_CLUSTER
from .errors import Refusal, check_choice, check_range, invalid, require
from .pool_settings import check_placement, merged, new_settings
from .pools import add_pool, settle
from .state import CLUSTERS, DEFAULT_RESOURCE_GROUP, Cluster, new_id
from .tagging import cs_tags
from .tasks import start_task

NETWORK_PLUGINS = ("flannel", "terway", "terway-eni", "terway-eniip")
DEFAULT_ADDONS = ("coredns", "csi-plugin", "csi-provisioner", "kube-proxy", "metrics-server")
DEFAULTS: Json = {
    "cluster_domain": "cluster.local",
    "cluster_spec": "ack.standard",
    "cluster_type": "ManagedKubernetes",
    "container_cidr": "",
    "deletion_protection": False,
    "ip_stack": "ipv4",
    "maintenance_window": {"enable": False},
    "node_cidr_mask": "26",
    "operation_policy": {},
    "profile": "Default",
    "proxy_mode": "ipvs",
    "timezone": "Asia/Shanghai",
}
OLDER_WORKER_FIELDS = {
    "image_id": "image_id",
    "image_type": "image_type",
    "key_pair": "key_pair",
    "login_password": "login_password",
    "num_of_nodes": "desired_size",
    "platform": "platform",
    "worker_auto_renew": "auto_renew",
    "worker_auto_renew_period": "auto_renew_period",
    "worker_instance_charge_type": "instance_charge_type",
    "worker_instance_types": "instance_types",
    "worker_period": "period",
    "worker_period_unit": "period_unit",
    "worker_system_disk_category": "system_disk_category",
    "worker_system_disk_performance_level": "system_disk_performance_level",
    "worker_system_disk_size": "system_disk_size",
    "worker_vswitch_ids": "vswitch_ids",
}
"""The deprecated top-level fields, and their successors in a pool's scaling_group."""


@rest(
    "CreateCluster", "POST /clusters", body=CREATE_CLUSTER, required="name region_id cluster_type"
)
def create_cluster(call: Call) -> Json:
    given, weather = call.params, WEATHER[call.region]
    if weather.unauthorised_roles:
        message = "The role AliyunCSDefaultRole does not exist: authorise it in the RAM console."
        raise Refusal("EntityNotExist.Role", message)
    check_name(call.region, given["name"])
    version = given.get("kubernetes_version") or VERSIONS[-1]
    check_options(given, version)
    network = plan_network(call.region, given, network_plugin(given))
    settings = {name: given.get(name, default) for name, default in DEFAULTS.items()}
    cluster = Cluster(
        id=new_id("c", 32),
        region=call.region,
        name=given["name"],
        resource_group=given.get("resource_group_id", DEFAULT_RESOURCE_GROUP),
        tags=cs_tags(given),
        settings=settings | {name: str(block) for name, block in network.blocks.items()},
        vpc=network.vpc,
        switches=network.switches,
        pod_switches=network.pod_switches,
        group=network.group,
        first_version=version,
        version=version,
        public=given.get("endpoint_public_access", False),
        addons=installed_addons(given),
        own_resources=[resource.id for resource in network.to_make],
    )
    pools = [first_pool_settings(cluster, pool) for pool in pools_asked_for(cluster, given)]

    network.make()
    CLUSTERS.add(cluster)
    for index, pool in enumerate(pools):
        add_pool(cluster, pool, is_default=index == 0)
    return start_up(cluster, weather.cluster_failure) | {"cluster_id": cluster.id}


def start_up(cluster: Cluster, failure: str | None) -> Json:
    def finish() -> None:
        cluster.state = "running" if failure is None else "failed"
        for pool in cluster.pools.values():
            if failure is None:
                settle(pool)
            else:
                pool.state = "failed"

    error = None if failure is None else {"code": "ClusterCreateFailed", "message": failure}
    return start_task(cluster, "cluster_create", "cluster ready", finish, error=error)


def check_options(given: Json, version: str) -> None:
    if version not in VERSIONS:
        message = f"Kubernetes {version} is not offered. These are: {', '.join(VERSIONS)}."
        raise Refusal("InvalidKubernetesVersion", message)
    check_choice(given, "cluster_type", ("ManagedKubernetes",))
    check_choice(given, "profile", ("Default",))
    check_choice(given, "cluster_spec", ("ack.standard", *PRO_SPECS))
    newer_modes = ("nftables",) if version >= "1.35" else ()
    check_choice(given, "proxy_mode", ("iptables", "ipvs", *newer_modes))
    check_choice(given, "ip_stack", ("ipv4", "dual"))
    check_choice(given, "node_cidr_mask", [str(bits) for bits in range(24, 29)])
    check_choice(given, "charge_type", ("PostPaid", "PrePaid"))
    check_choice(given, "period_unit", ("Month",))
    check_choice(given, "worker_period_unit", ("Month",))
    check_range(given, "num_of_nodes", 0, 100)
    if given.get("encryption_provider_key") and given.get("cluster_spec") not in PRO_SPECS:
        raise invalid("encryption_provider_key", "it needs a Pro cluster")


def network_plugin(given: Json) -> str:
    plugins = [
        addon["name"] for addon in installed_addons(given) if addon["name"] in NETWORK_PLUGINS
    ]
    if len(plugins) != 1:
        raise invalid("addons", f"it needs exactly one of {', '.join(NETWORK_PLUGINS)}")
    return str(plugins[0])


def installed_addons(given: Json) -> list[Json]:
    addons: dict[str, Json] = {name: {} for name in DEFAULT_ADDONS}
    for addon in given.get("addons", []):
        require(addon, "name")
        addons[addon["name"]] = addon
    return [
        {"name": name, "state": "active", "version": addon.get("version") or "v1.0.0"}
        for name, addon in addons.items()
        if not addon.get("disabled")
    ]


def pools_asked_for(cluster: Cluster, given: Json) -> list[Json]:
    """Those in `nodepools`, or else the one that the deprecated fields describe."""
    if given.get("nodepools") or not given.keys() & {"num_of_nodes", "worker_instance_types"}:
        return list(given.get("nodepools", []))
    scaling = {
        "data_disks": [older_data_disk(disk) for disk in given.get("worker_data_disks", [])],
        "instance_charge_type": "PostPaid",
        "vswitch_ids": cluster.switches,
    } | {new: given[old] for old, new in OLDER_WORKER_FIELDS.items() if old in given}
    config = {
        "cms_enabled": given.get("cloud_monitor_flags", False),
        "taints": given.get("taints", []),
    }
    info = {"name": "default-nodepool"}
    return [{"kubernetes_config": config, "nodepool_info": info, "scaling_group": scaling}]


def older_data_disk(disk: Json) -> Json:
    """The deprecated field has the size as a string."""
    if not disk.get("size", "").isdecimal():
        raise invalid("worker_data_disks", "each needs a size")
    return disk | {"size": int(disk["size"])}


def first_pool_settings(cluster: Cluster, given: Json) -> Json:
    # A caller cannot name the switches of a VPC that the cluster has yet to make.
    if cluster.vpc in cluster.own_resources:
        given = merged({"scaling_group": {"vswitch_ids": cluster.switches}}, given)
    settings = new_settings(cluster, given)
    check_placement(cluster, settings)
    return settings
