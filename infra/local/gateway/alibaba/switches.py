"""A VPC's vSwitches."""

from ..wire import Json
from .actions import Call, matches, rpc, rpc_page
from .errors import Refusal, invalid
from .regions import check_zone
from .shapes import fields
from .state import SWITCHES, VPCS, Switch, new_id, used_by_a_cluster
from .tagging import RPC_TAGS, has_tags, vpc_tags
from .vpcs import (
    PAGED,
    available_vpc,
    common_reply,
    label,
    make_available_later,
    read_cidr,
    switches_in,
)

FILTERS = "ResourceGroupId VSwitchId VSwitchName VpcId ZoneId"


def available_switch(region: str, id: str) -> Switch:
    switch = SWITCHES.get(region, id)
    if switch.status != "Available":
        raise Refusal("IncorrectVSwitchStatus", f"The vSwitch {id} is {switch.status}.")
    return switch


def switch_reply(switch: Switch) -> Json:
    route_table = VPCS.by_id[switch.vpc].route_table
    return common_reply(switch) | {
        "AvailableIpAddressCount": switch.cidr.num_addresses - 4,
        "RouteTable": {"RouteTableId": route_table, "RouteTableType": "System"},
        "VSwitchId": switch.id,
        "VSwitchName": switch.name,
        "VpcId": switch.vpc,
        "ZoneId": switch.zone,
    }


@rpc(
    "vpc:CreateVSwitch",
    fields("CidrBlock ClientToken Description VSwitchName VpcId ZoneId", Tag=RPC_TAGS),
    "VpcId ZoneId CidrBlock",
)
def create_switch(call: Call) -> Json:
    given = call.params
    vpc = available_vpc(call.region, given["VpcId"])
    check_zone(call.region, given["ZoneId"])
    block = read_cidr("CidrBlock", given["CidrBlock"], range(16, 30), "InvalidCidrBlock.Malformed")
    if not block.subnet_of(vpc.cidr):
        raise invalid("CidrBlock", f"{block} is outside {vpc.cidr}", "InvalidCidrBlock.Malformed")
    for other in switches_in(vpc):
        if block.overlaps(other.cidr):
            reason = f"{block} overlaps {other.id}"
            raise invalid("CidrBlock", reason, "InvalidCidrBlock.Overlapped")
    switch = Switch(
        id=new_id("vsw-"),
        region=call.region,
        vpc=vpc.id,
        zone=given["ZoneId"],
        cidr=block,
        resource_group=vpc.resource_group,
        tags=vpc_tags(given),
    )
    label(switch, given, "VSwitchName")
    make_available_later(SWITCHES.add(switch))
    return {"VSwitchId": switch.id}


@rpc("vpc:DescribeVSwitches", PAGED | fields(FILTERS))
def describe_switches(call: Call) -> Json:
    tagged = [switch for switch in SWITCHES.within(call.region) if has_tags(switch, call.params)]
    found = [reply for reply in map(switch_reply, tagged) if matches(reply, call.params, FILTERS)]
    page, info = rpc_page(found, call.params)
    return {"VSwitches": {"VSwitch": page}} | info


@rpc("vpc:DescribeVSwitchAttributes", fields("VSwitchId"), "VSwitchId")
def describe_switch(call: Call) -> Json:
    """One that does not exist is not an error: it comes back blank."""
    switch = SWITCHES.find(call.region, call.params["VSwitchId"])
    blank = {"CidrBlock": "", "Status": "", "VSwitchId": "", "VpcId": "", "ZoneId": ""}
    return switch_reply(switch) if switch else blank


@rpc("vpc:ModifyVSwitchAttribute", fields("Description VSwitchId VSwitchName"), "VSwitchId")
def modify_switch(call: Call) -> Json:
    label(available_switch(call.region, call.params["VSwitchId"]), call.params, "VSwitchName")
    return {}


@rpc("vpc:DeleteVSwitch", fields("VSwitchId"), "VSwitchId")
def delete_switch(call: Call) -> Json:
    switch = available_switch(call.region, call.params["VSwitchId"])
    if used_by_a_cluster(switch):
        message = f"The vSwitch {switch.id} still has network interfaces."
        raise Refusal("DependencyViolation.NetworkInterface", message)
    SWITCHES.remove(switch.id)
    return {}
