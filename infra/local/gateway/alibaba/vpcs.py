"""VPCs, and what their vSwitches have in common with them."""

from ipaddress import IPv4Network

from ..wire import Json
from .actions import Call, matches, rpc, rpc_page
from .errors import Refusal, invalid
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


def read_vpc_cidr(text: str) -> IPv4Network:
    return read_cidr("CidrBlock", text, range(8, 29), "InvalidCidrBlock.Malformed")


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
    vpc = Vpc(
        id=new_id("vpc-"),
        region=call.region,
        cidr=read_vpc_cidr(given.get("CidrBlock", "172.16.0.0/12")),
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
    block = read_vpc_cidr(given.get("CidrBlock", str(vpc.cidr)))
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
