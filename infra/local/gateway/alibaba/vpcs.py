"""VPCs and their vSwitches."""

from ipaddress import IPv4Network

from ..wire import Json
from .actions import Call, matches, rpc, rpc_page
from .errors import Refusal, invalid
from .regions import check_zone
from .shapes import fields
from .state import (
    DEFAULT_RESOURCE_GROUP,
    GROUPS,
    SWITCHES,
    VPCS,
    Resource,
    Switch,
    Vpc,
    after,
    new_id,
    used_by_a_cluster,
)
from .tagging import RPC_TAGS, has_tags, vpc_tags

RESERVED_BLOCKS = [
    IPv4Network(block)
    for block in ("100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4")
]
PAGED = fields(integers="PageNumber PageSize", Tag=RPC_TAGS)


def read_cidr(name: str, text: str, masks: range, code: str) -> IPv4Network:
    try:
        block = IPv4Network(text)
    except ValueError:
        raise invalid(name, f"{text} is not a CIDR block", code) from None
    if str(block) != text or block.prefixlen not in masks:
        raise invalid(name, f"{text} needs a mask of {masks[0]} to {masks[-1]} bits", code)
    if any(block.overlaps(reserved) for reserved in RESERVED_BLOCKS):
        raise invalid(name, f"{text} is reserved", code)
    return block


def label(resource: Resource, given: Json, name_field: str) -> None:
    """Sets the name and the description, where they are given."""
    for field, longest in ((name_field, 128), ("Description", 256)):
        text = given.get(field, "")
        if len(text) > longest or text.startswith(("http://", "https://")):
            raise invalid(field, "it is too long or is a URL", f"Invalid{field}.Malformed")
    # An empty parameter counts as one that was left out, so neither can be cleared.
    resource.name = given.get(name_field) or resource.name
    resource.description = given.get("Description") or resource.description


def make_available_later(network: Vpc | Switch) -> None:
    def finish() -> None:
        network.status = "Available"

    after(network.region, "network ready", finish)


def available_vpc(region: str, id: str) -> Vpc:
    vpc = VPCS.get(region, id)
    if vpc.status != "Available":
        raise Refusal("IncorrectVpcStatus", f"The VPC {id} is {vpc.status}.")
    return vpc


def available_switch(region: str, id: str) -> Switch:
    switch = SWITCHES.get(region, id)
    if switch.status != "Available":
        raise Refusal("IncorrectVSwitchStatus", f"The vSwitch {id} is {switch.status}.")
    return switch


def switches_in(vpc: Vpc) -> list[Switch]:
    return [switch for switch in SWITCHES.within(vpc.region) if switch.vpc == vpc.id]


def common_reply(network: Vpc | Switch) -> Json:
    tags = [{"Key": key, "Value": value} for key, value in network.tags.items()]
    return {
        "CidrBlock": str(network.cidr),
        "CreationTime": network.created,
        "Description": network.description,
        "IsDefault": False,
        "ResourceGroupId": network.resource_group,
        "Status": network.status,
    } | ({"Tags": {"Tag": tags}} if tags else {})


def vpc_reply(vpc: Vpc) -> Json:
    return common_reply(vpc) | {
        "DnsHostnameStatus": "ENABLED" if vpc.dns_hostnames else "DISABLED",
        "EnabledIpv6": vpc.ipv6,
        "RegionId": vpc.region,
        "VRouterId": vpc.router,
        "VSwitchIds": {"VSwitchId": [switch.id for switch in switches_in(vpc)]},
        "VpcId": vpc.id,
        "VpcName": vpc.name,
    }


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
    "vpc:CreateVpc",
    fields(
        "CidrBlock ClientToken Description ResourceGroupId VpcName",
        booleans="EnableDnsHostname EnableIpv6",
        Tag=RPC_TAGS,
    ),
    "RegionId",
)
def create_vpc(call: Call) -> Json:
    given = call.params
    block = given.get("CidrBlock", "172.16.0.0/12")
    vpc = Vpc(
        id=new_id("vpc-"),
        region=call.region,
        cidr=read_cidr("CidrBlock", block, range(8, 29), "InvalidCidrBlock.Malformed"),
        resource_group=given.get("ResourceGroupId", DEFAULT_RESOURCE_GROUP),
        ipv6=given.get("EnableIpv6", False),
        dns_hostnames=given.get("EnableDnsHostname", False),
        tags=vpc_tags(given),
    )
    label(vpc, given, "VpcName")
    make_available_later(VPCS.add(vpc))
    return {
        "ResourceGroupId": vpc.resource_group,
        "RouteTableId": vpc.route_table,
        "VRouterId": vpc.router,
        "VpcId": vpc.id,
    }


@rpc("vpc:DescribeVpcs", PAGED | fields("ResourceGroupId VpcId VpcName"), "RegionId")
def describe_vpcs(call: Call) -> Json:
    ids = call.params.get("VpcId")
    replies = [
        vpc_reply(vpc) | {"RouterTableIds": {"RouterTableIds": [vpc.route_table]}}
        for vpc in VPCS.within(call.region)
        if has_tags(vpc, call.params) and (not ids or vpc.id in ids.split(","))
    ]
    found = [reply for reply in replies if matches(reply, call.params, "ResourceGroupId VpcName")]
    page, info = rpc_page(found, call.params)
    return {"Vpcs": {"Vpc": page}} | info


@rpc("vpc:DescribeVpcAttribute", fields("VpcId"), "RegionId VpcId")
def describe_vpc(call: Call) -> Json:
    """One that does not exist is not an error: it comes back blank."""
    vpc = VPCS.find(call.region, call.params["VpcId"])
    return vpc_reply(vpc) if vpc else {"CidrBlock": "", "Status": "", "VpcId": "", "VpcName": ""}


@rpc(
    "vpc:ModifyVpcAttribute",
    fields("CidrBlock Description VpcId VpcName", booleans="EnableDnsHostname EnableIPv6"),
    "VpcId",
)
def modify_vpc(call: Call) -> Json:
    given = call.params
    vpc = available_vpc(call.region, given["VpcId"])
    text = given.get("CidrBlock", str(vpc.cidr))
    block = read_cidr("CidrBlock", text, range(8, 29), "InvalidCidrBlock.Malformed")
    holds_switches = all(switch.cidr.subnet_of(block) for switch in switches_in(vpc))
    if not block.overlaps(vpc.cidr) or not holds_switches:
        reason = "it may only grow or shrink around the vSwitches"
        raise invalid("CidrBlock", reason, "InvalidCidrBlock.Malformed")
    label(vpc, given, "VpcName")
    vpc.cidr = block
    vpc.ipv6 = given.get("EnableIPv6", vpc.ipv6)
    vpc.dns_hostnames = given.get("EnableDnsHostname", vpc.dns_hostnames)
    return {}


@rpc("vpc:DeleteVpc", fields("ClientToken VpcId"), "VpcId")
def delete_vpc(call: Call) -> Json:
    vpc = available_vpc(call.region, call.params["VpcId"])
    if switches_in(vpc):
        raise Refusal("DependencyViolation.VSwitch", f"The VPC {vpc.id} still has vSwitches.")
    if any(group.vpc == vpc.id for group in GROUPS.within(vpc.region)):
        message = f"The VPC {vpc.id} still has security groups."
        raise Refusal("DependencyViolation.SecurityGroup", message)
    VPCS.remove(vpc.id)
    return {}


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


SWITCH_FILTERS = "ResourceGroupId VSwitchId VSwitchName VpcId ZoneId"


@rpc("vpc:DescribeVSwitches", PAGED | fields(SWITCH_FILTERS))
def describe_switches(call: Call) -> Json:
    tagged = [switch for switch in SWITCHES.within(call.region) if has_tags(switch, call.params)]
    found = [
        reply for reply in map(switch_reply, tagged) if matches(reply, call.params, SWITCH_FILTERS)
    ]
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
