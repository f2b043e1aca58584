"""Eventual consistency: reads that miss a new resource, when a region's weather asks for it."""

import time
from dataclasses import dataclass

from ..cloud import Call, mend
from ..weather import WEATHER
from ..wire import Json

KINDS = (
    ("AllocateAddress", "Addresses", "AllocationId"),
    ("CreateInternetGateway", "InternetGateways", "InternetGatewayId"),
    ("CreateLaunchTemplate", "LaunchTemplates", "LaunchTemplateId"),
    ("CreateNatGateway", "NatGateways", "NatGatewayId"),
    ("CreateRouteTable", "RouteTables", "RouteTableId"),
    ("CreateSecurityGroup", "SecurityGroups", "GroupId"),
    ("CreateSubnet", "Subnets", "SubnetId"),
    ("CreateVolume", "Volumes", "VolumeId"),
    ("CreateVpc", "Vpcs", "VpcId"),
)
"""The action that makes one, the list that shows it, and the member that holds its id."""
CREATES = {action: key for action, _, key in KINDS}
LISTS = {things: key for _, things, key in KINDS}


@dataclass
class Newcomer:
    hidden_until: float
    missed_reads: list[int]
    reads: int = 0

    def is_seen(self) -> bool:
        self.reads += 1
        return time.time() >= self.hidden_until and self.reads not in self.missed_reads


NEWCOMERS: dict[str, Newcomer] = {}


@mend("ec2", *CREATES)
def remember(call: Call) -> Json:
    reply, weather = call.proceed(), WEATHER[call.region]
    if call.external and (weather.hidden_for or weather.missed_reads):
        made = reply.get(call.action.removeprefix("Create"), reply)
        newcomer = Newcomer(time.time() + weather.hidden_for, weather.missed_reads)
        NEWCOMERS.setdefault(made[CREATES[call.action]], newcomer)
    return reply


@mend("kms", "CreateKey")
def remember_key(call: Call) -> Json:
    reply, weather = call.proceed(), WEATHER[call.region]
    if call.external and weather.hidden_for:
        NEWCOMERS[reply["KeyMetadata"]["KeyId"]] = Newcomer(time.time() + weather.hidden_for, [])
    return reply


def seen(things: list[Json], key: str) -> list[Json]:
    newcomers = [(thing, NEWCOMERS.get(thing[key])) for thing in things]
    return [thing for thing, newcomer in newcomers if not newcomer or newcomer.is_seen()]


@mend("kms", "ListKeys")
def hide_keys(call: Call) -> Json:
    reply = call.proceed()
    if call.external:
        reply["Keys"] = seen(reply["Keys"], "KeyId")
    return reply


@mend("ec2", *(f"Describe{things}" for things in LISTS))
def hide(call: Call) -> Json:
    reply, things = call.proceed(), call.action.removeprefix("Describe")
    if call.external:
        reply[things] = seen(reply.get(things, []), LISTS[things])
    return reply
