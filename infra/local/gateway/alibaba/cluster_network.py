"""The network that a new cluster gets: checked if it is given, and made if it is not."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network

from ..wire import Json
from .errors import Refusal, check_length, invalid, require
from .placement import check_group_of_vpc, switches_of_vpc
from .regions import check_zone
from .state import CLUSTERS, GROUPS, SWITCHES, VPCS, Group, Switch, Vpc, new_id
from .vpcs import available_vpc, read_cidr

PRIVATE = [IPv4Network(block) for block in ("192.168.0.0/16", "10.0.0.0/8", "172.16.0.0/12")]
DEFAULT_SERVICE_CIDR = "172.19.0.0/20"
CIDR_MASKS = {"container_cidr": range(8, 25), "service_cidr": range(16, 25)}


@dataclass
class Network:
    vpc: str
    switches: list[str]
    pod_switches: list[str]
    group: str
    blocks: dict[str, IPv4Network]
    to_make: list[Vpc | Switch | Group] = field(default_factory=list)
    """Held back until the whole request has been checked."""

    def make(self) -> None:
        for resource in self.to_make:
            match resource:
                case Vpc():
                    VPCS.add(resource)
                case Switch():
                    SWITCHES.add(resource)
                case Group():
                    GROUPS.add(resource)


def plan_network(region: str, given: Json, plugin: str) -> Network:
    if plugin == "flannel":
        require(given, "container_cidr")
    blocks = read_blocks({"service_cidr": DEFAULT_SERVICE_CIDR} | given)
    if given.get("vpcid") or not given.get("zone_ids"):
        network = given_network(region, given, plugin, blocks)
    else:
        network = own_network(region, given, blocks)
    if group := given.get("security_group_id"):
        if given.get("is_enterprise_security_group"):
            raise invalid("security_group_id", "it excludes is_enterprise_security_group")
        check_group_of_vpc(region, network.vpc, "security_group_id", group)
        network.group = group
    else:
        type = "enterprise" if given.get("is_enterprise_security_group", True) else "normal"
        network.group, name = new_id("sg-"), "alicloud-cs-auto-created-security-group"
        own = Group(id=network.group, region=region, name=name, vpc=network.vpc, type=type)
        network.to_make.append(own)
    return network


def read_blocks(given: Json) -> dict[str, IPv4Network]:
    blocks = {
        name: read_cidr(name, given[name], masks, "InvalidParameter")
        for name, masks in CIDR_MASKS.items()
        if name in given
    }
    for name, block in blocks.items():
        if not any(block.subnet_of(private) for private in PRIVATE):
            raise invalid(name, f"{block} is not private")
    if "container_cidr" in blocks and blocks["container_cidr"].overlaps(blocks["service_cidr"]):
        raise overlap("service_cidr", blocks["service_cidr"], "container_cidr")
    return blocks


def overlap(name: str, block: IPv4Network, other: str) -> Refusal:
    return invalid(name, f"{block} overlaps {other}", "InvalidCidr.Overlapped")


def given_network(region: str, given: Json, plugin: str, blocks: dict[str, IPv4Network]) -> Network:
    require(given, "vpcid")
    vpc = available_vpc(region, given["vpcid"])
    taken = [(vpc.cidr, f"the VPC's {vpc.cidr}")] + [
        (IPv4Network(other.settings[name]), f"the {name} of the cluster {other.id}")
        for other in CLUSTERS.within(region)
        for name in CIDR_MASKS
        if other.vpc == vpc.id and other.settings.get(name)
    ]
    for name, block in blocks.items():
        for other_block, owner in taken:
            if block.overlaps(other_block):
                raise overlap(name, block, owner)
    ids = given.get("vswitch_ids") or given.get("worker_vswitch_ids")
    if not ids:
        raise Refusal("MissingParameter", "The parameter vswitch_ids is required.")
    switches = switches_of_vpc(region, vpc.id, "vswitch_ids", ids)
    pod_ids = given.get("pod_vswitch_ids", [])
    pod_switches = switches_of_vpc(region, vpc.id, "pod_vswitch_ids", pod_ids)
    if plugin != "flannel":
        require(given, "pod_vswitch_ids")
        if bare := {switch.zone for switch in switches} - {pods.zone for pods in pod_switches}:
            raise invalid("pod_vswitch_ids", f"none is in {min(bare)}")
    return Network(vpc.id, ids, pod_ids, "", blocks)


def own_network(region: str, given: Json, blocks: dict[str, IPv4Network]) -> Network:
    check_length(given, "zone_ids", 1, 5)
    for name in ("vswitch_ids", "worker_vswitch_ids", "pod_vswitch_ids"):
        if given.get(name):
            raise invalid(name, "it needs vpcid")
    for zone in given["zone_ids"]:
        check_zone(region, zone)
    # The cluster's two blocks cannot between them cover all three private ranges.
    cidr = next(
        candidate
        for private in PRIVATE
        for candidate in private.subnets(new_prefix=16)
        if not any(candidate.overlaps(block) for block in blocks.values())
    )
    vpc = Vpc(id=new_id("vpc-"), region=region, cidr=cidr, status="Available")
    switches = [
        Switch(
            id=new_id("vsw-"), region=region, vpc=vpc.id, zone=zone, cidr=block, status="Available"
        )
        for zone, block in zip(given["zone_ids"], cidr.subnets(new_prefix=19), strict=False)
    ]
    return Network(vpc.id, [switch.id for switch in switches], [], "", blocks, [vpc, *switches])
