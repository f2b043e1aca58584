"""Eventual consistency: reads that miss a new resource, when a region's weather asks for it."""

import time
from dataclasses import dataclass

from ..cloud import Call, mend
from ..weather import WEATHER
from ..wire import Json

CREATES = {
    "AllocateAddress": "AllocationId",
    "CreateInternetGateway": "InternetGatewayId",
    "CreateLaunchTemplate": "LaunchTemplateId",
    "CreateNatGateway": "NatGatewayId",
    "CreateRouteTable": "RouteTableId",
    "CreateSecurityGroup": "GroupId",
    "CreateSubnet": "SubnetId",
    "CreateVolume": "VolumeId",
    "CreateVpc": "VpcId",
}
LISTS = {
    "Addresses": "AllocationId",
    "InternetGateways": "InternetGatewayId",
    "LaunchTemplates": "LaunchTemplateId",
    "NatGateways": "NatGatewayId",
    "RouteTables": "RouteTableId",
    "SecurityGroups": "GroupId",
    "Subnets": "SubnetId",
    "Volumes": "VolumeId",
    "Vpcs": "VpcId",
}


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


@mend("ec2", *(f"Describe{things}" for things in LISTS))
def hide(call: Call) -> Json:
    reply, things = call.proceed(), call.action.removeprefix("Describe")
    if call.external:
        newcomers = [
            (thing, NEWCOMERS.get(thing[LISTS[things]])) for thing in reply.get(things, [])
        ]
        reply[things] = [
            thing for thing, newcomer in newcomers if not newcomer or newcomer.is_seen()
        ]
    return reply
