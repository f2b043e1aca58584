"""A node pool's settings: their defaults, and the rules that they must meet."""

import re

from ..wire import Json
from .catalogue import RUNTIME
from .errors import Refusal, check_choice, check_length, check_range, invalid, require
from .placement import check_group_of_vpc, switches_of_vpc
from .state import Cluster
from .tagging import cs_tags

SYSTEM_DISKS = ("cloud_auto", "cloud_efficiency", "cloud_essd", "cloud_essd_entry", "cloud_ssd")
DATA_DISKS = (
    "cloud",
    *SYSTEM_DISKS,
    "elastic_ephemeral_disk_premium",
    "elastic_ephemeral_disk_standard",
)
PERIODS = {"Week": (1, 2, 3, 4), "Month": (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 24, 36, 48, 60)}
RENEWAL_PERIODS = {"Week": (1, 2, 3), "Month": (1, 2, 3, 6, 12, 24, 36, 48, 60)}
DEFAULTS: Json = {
    "auto_scaling": {"enable": False, "max_instances": 0, "min_instances": 0, "type": "cpu"},
    "kubernetes_config": {
        "cms_enabled": False,
        "cpu_policy": "none",
        "labels": [],
        "runtime": RUNTIME["name"],
        "runtime_version": RUNTIME["version"],
        "taints": [],
    },
    "management": {"enable": False},
    "nodepool_info": {"type": "ess"},
    "scaling_group": {
        "auto_renew": False,
        "auto_renew_period": 0,
        "data_disks": [],
        "image_type": "AliyunLinux3",
        "key_pair": "",
        "login_password": "",
        "period": 0,
        "period_unit": "",
        "system_disk_category": "cloud_efficiency",
        "system_disk_size": 120,
        "tags": [],
    },
}


def merged(old: Json, new: Json) -> Json:
    """Objects merge field by field, and a list replaces the old one."""
    return old | {
        name: merged(old.get(name, {}), value) if isinstance(value, dict) else value
        for name, value in new.items()
    }


def new_settings(cluster: Cluster, given: Json) -> Json:
    settings = merged(DEFAULTS, {name: value for name, value in given.items() if name != "count"})
    scaling = settings["scaling_group"] = dict(settings["scaling_group"])
    if "count" in given:
        scaling.setdefault("desired_size", given["count"])
    if not scaling.get("security_group_ids"):
        scaling["security_group_ids"] = [scaling.get("security_group_id") or cluster.group]
    check_size_is_free(settings, scaling)
    check_settings(settings)
    return settings


def changed_settings(old: Json, change: Json) -> Json:
    scaling = change.get("scaling_group", {})
    # One way of logging in replaces the other.
    if scaling.get("key_pair") or scaling.get("login_password"):
        old = merged(old, {"scaling_group": {"key_pair": "", "login_password": ""}})
    sections = {name: value for name, value in change.items() if isinstance(value, dict)}
    settings = merged(old, sections)
    if settings["auto_scaling"]["type"] != old["auto_scaling"]["type"]:
        raise invalid("auto_scaling.type", "it cannot be changed")
    check_size_is_free(settings, scaling)
    check_settings(settings)
    return settings


def wanted_nodes(settings: Json) -> int:
    if settings["auto_scaling"]["enable"]:
        return int(settings["auto_scaling"]["min_instances"])
    return int(settings["scaling_group"].get("desired_size", 0))


def check_size_is_free(settings: Json, scaling: Json) -> None:
    if settings["auto_scaling"]["enable"] and scaling.get("desired_size"):
        reason = "a pool that scales itself has none"
        raise invalid("desired_size", reason, "InvalidDesiredSizeValue.NotNull")


def check_placement(cluster: Cluster, settings: Json) -> None:
    def not_its_own(name: str) -> list[str]:
        # What the cluster makes for itself may not exist yet.
        return [id for id in settings["scaling_group"][name] if id not in cluster.own_resources]

    switches_of_vpc(cluster.region, cluster.vpc, "vswitch_ids", not_its_own("vswitch_ids"))
    for group in not_its_own("security_group_ids"):
        check_group_of_vpc(cluster.region, cluster.vpc, "security_group_ids", group)


def check_settings(settings: Json) -> None:
    require(settings["nodepool_info"], "name")
    scaling = settings["scaling_group"]
    require(scaling, "instance_types", "vswitch_ids", "instance_charge_type", "security_group_ids")
    check_length(scaling, "instance_types", 1, 10)
    check_length(scaling, "vswitch_ids", 1, 8)
    check_range(scaling, "desired_size", 0, 2000)
    for instance_type in scaling["instance_types"]:
        if not re.fullmatch(r"ecs\.[\w-]+\.[\w-]+", instance_type):
            raise invalid("instance_types", f"{instance_type} is not an instance type")
    cs_tags(scaling)
    check_login(scaling)
    check_billing(scaling)
    check_disks(scaling)
    for taint in settings["kubernetes_config"]["taints"]:
        require(taint, "key")
        check_choice(taint, "effect", ("NoExecute", "NoSchedule", "PreferNoSchedule"))
    if (auto := settings["auto_scaling"])["enable"]:
        check_range(auto, "max_instances", 0, 2000)
        check_range(auto, "min_instances", 0, auto["max_instances"])


def check_login(scaling: Json) -> None:
    key_pair, password = scaling["key_pair"], scaling["login_password"]
    if not key_pair and not password:
        raise Refusal("MissingParameter", "One of key_pair and login_password is required.")
    if key_pair and password:
        raise invalid("login_password", "it excludes key_pair")
    sorts = sum(bool(re.search(sort, password)) for sort in ("[a-z]", "[A-Z]", r"\d", r"[\W_]"))
    if password and (not 8 <= len(password) <= 30 or sorts < 3):
        reason = "it needs 8 to 30 characters of three sorts: upper, lower, digit or special"
        raise invalid("login_password", reason)


def check_billing(scaling: Json) -> None:
    check_choice(scaling, "instance_charge_type", ("PostPaid", "PrePaid"))
    if scaling["instance_charge_type"] == "PostPaid":
        return
    require(scaling, "period_unit")
    check_choice(scaling, "period_unit", PERIODS)
    check_choice(scaling, "period", PERIODS[scaling["period_unit"]])
    if scaling["auto_renew"] and scaling["auto_renew_period"]:
        check_choice(scaling, "auto_renew_period", RENEWAL_PERIODS[scaling["period_unit"]])


def check_disks(scaling: Json) -> None:
    check_choice(scaling, "system_disk_category", SYSTEM_DISKS)
    check_range(scaling, "system_disk_size", 20, 2048)
    for disk in scaling["data_disks"]:
        check_choice(disk, "category", DATA_DISKS)
        check_choice(disk, "encrypted", ("true", "false"))
        check_range(disk, "size", 40, 32768)
