"""Everything that exists in the stand-in, and the timers that move it between states."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from typing import Generic, TypeVar

from .. import weather
from ..cloud import Timers
from ..wire import Json
from .errors import Refusal

LOCK = threading.Lock()
REGION_OF: dict[str, str] = {}
"""By id. Deleted things stay, so that calls about them are still logged in their region."""
TIMERS = Timers()
DEFAULT_RESOURCE_GROUP = "rg-default"
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def timestamp(seconds_ahead: float = 0) -> str:
    return time.strftime(TIME_FORMAT, time.gmtime(time.time() + seconds_ahead))


def new_id(prefix: str, digits: int = 20) -> str:
    return prefix + secrets.token_hex(digits // 2)


def after(region: str, wait: str, action: Callable[[], object]) -> None:
    """Does something before the first request that comes once the wait is over."""
    TIMERS.after(weather.duration(region, wait), action)


@dataclass(kw_only=True)
class Resource:
    id: str
    region: str
    name: str = ""
    description: str = ""
    resource_group: str = DEFAULT_RESOURCE_GROUP
    tags: dict[str, str] = field(default_factory=dict)
    created: str = field(default_factory=timestamp)


@dataclass(kw_only=True)
class Vpc(Resource):
    cidr: IPv4Network
    status: str = "Pending"
    router: str = field(default_factory=lambda: new_id("vrt-"))
    route_table: str = field(default_factory=lambda: new_id("vtb-"))
    ipv6: bool = False
    dns_hostnames: bool = False


@dataclass(kw_only=True)
class Switch(Resource):
    vpc: str
    zone: str
    cidr: IPv4Network
    status: str = "Pending"


@dataclass(kw_only=True)
class Group(Resource):
    vpc: str
    type: str = "normal"
    rules: list[Json] = field(default_factory=list)


@dataclass(kw_only=True)
class Pool:
    id: str
    settings: Json
    """The sections of the request, with their defaults."""
    is_default: bool = False
    state: str = "scaling"
    nodes: int = 0
    created: str = field(default_factory=timestamp)


@dataclass(kw_only=True)
class Cluster(Resource):
    settings: Json
    """What reads back under the name that it was given by."""
    vpc: str
    switches: list[str]
    pod_switches: list[str]
    group: str
    first_version: str
    version: str
    public: bool
    addons: list[Json]
    state: str = "initial"
    pools: dict[str, Pool] = field(default_factory=dict)
    own_resources: list[str] = field(default_factory=list)
    """The VPC, switches and group that it made for itself, which go with it."""

    def uses(self, resource: str) -> bool:
        used = [self.group, *self.switches, *self.pod_switches]
        for pool in self.pools.values():
            scaling = pool.settings["scaling_group"]
            used += scaling["vswitch_ids"] + scaling["security_group_ids"]
        return resource in used


@dataclass(kw_only=True)
class Task(Resource):
    cluster: str
    type: str
    target: Json
    state: str = "running"
    error: Json | None = None


Kind = TypeVar("Kind", bound=Resource)


class Table(Generic[Kind]):
    def __init__(self, noun: str, missing_code: str) -> None:
        self.noun, self.missing_code = noun, missing_code
        self.by_id: dict[str, Kind] = {}

    def add(self, resource: Kind) -> Kind:
        self.by_id[resource.id] = resource
        REGION_OF[resource.id] = resource.region
        return resource

    def remove(self, id: str) -> None:
        self.by_id.pop(id, None)

    def within(self, region: str) -> list[Kind]:
        return [resource for resource in self.by_id.values() if resource.region == region]

    def find(self, region: str, id: str) -> Kind | None:
        resource = self.by_id.get(id)
        return resource if resource and resource.region == region else None

    def get(self, region: str, id: str) -> Kind:
        if resource := self.find(region, id):
            return resource
        raise Refusal(self.missing_code, f"The {self.noun} {id} does not exist.", 404)


VPCS = Table[Vpc]("VPC", "InvalidVpcId.NotFound")
SWITCHES = Table[Switch]("vSwitch", "InvalidVSwitchId.NotFound")
GROUPS = Table[Group]("security group", "InvalidSecurityGroupId.NotFound")
CLUSTERS = Table[Cluster]("cluster", "ErrorClusterNotFound")
TASKS = Table[Task]("task", "ErrorTaskNotFound")


def used_by_a_cluster(resource: Resource) -> bool:
    return any(cluster.uses(resource.id) for cluster in CLUSTERS.within(resource.region))


def cluster_in_state(region: str, id: str, *states: str) -> Cluster:
    cluster = CLUSTERS.get(region, id)
    if cluster.state not in states:
        message = f"The cluster {id} is {cluster.state}, which does not allow this operation."
        raise Refusal("ErrorClusterState", message)
    return cluster
