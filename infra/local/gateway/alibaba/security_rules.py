"""Checks a security group rule, and puts it in the form in which it reads back."""

import re
from ipaddress import ip_network

from ..wire import Json
from .errors import Refusal, check_choice, check_length, invalid, require
from .shapes import fields
from .state import GROUPS, Group

COMMON = (
    "Description DestCidrIp IpProtocol Ipv6DestCidrIp Ipv6SourceCidrIp NicType Policy PortRange "
    "Priority SourceCidrIp SourcePortRange"
)
RULE_FIELDS = {
    "ingress": fields(f"{COMMON} SourceGroupId SourceGroupOwnerAccount SourcePrefixListId"),
    "egress": fields(f"{COMMON} DestGroupId DestGroupOwnerAccount DestPrefixListId"),
}
BLANK_RULE = dict.fromkeys(RULE_FIELDS["ingress"] | RULE_FIELDS["egress"], "")


def read_rule(group: Group, direction: str, given: Json) -> Json:
    require(given, "IpProtocol", "PortRange")
    protocol = given["IpProtocol"].upper()
    if protocol not in ("TCP", "UDP", "ICMP", "ICMPV6", "GRE", "ALL"):
        raise invalid("IpProtocol", f"{protocol} is not a protocol", "InvalidIpProtocol.Malformed")
    for name in ("PortRange", "SourcePortRange"):
        if given.get(name):
            check_ports(name, given[name], protocol)
    policy = given.get("Policy", "accept").capitalize()
    if policy not in ("Accept", "Drop"):
        raise invalid("Policy", "it must be accept or drop", "InvalidPolicy.Malformed")
    priority = given.get("Priority", "1")
    if not re.fullmatch(r"[1-9][0-9]?|100", priority):
        raise invalid("Priority", "it must be from 1 to 100", "InvalidPriority.Malformed")
    check_choice(given, "NicType", ("internet", "intranet"))
    check_length(given, "Description", 0, 512)
    check_addresses(given)
    check_peer(group, "Source" if direction == "ingress" else "Dest", given)
    # A group in a VPC has only the one kind of interface, whichever is asked for.
    settled = {"NicType": "intranet", "Policy": policy, "Priority": priority}
    return BLANK_RULE | given | settled | {"Direction": direction, "IpProtocol": protocol}


def check_ports(name: str, text: str, protocol: str) -> None:
    if protocol in ("TCP", "UDP"):
        ports = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
        valid = ports is not None and 1 <= int(ports[1]) <= int(ports[2]) <= 65535
    else:
        valid = text == "-1/-1"
    if not valid:
        raise invalid(name, f"{text} does not suit {protocol}", "InvalidIpProtocol.Malformed")


def check_addresses(given: Json) -> None:
    for name, text in given.items():
        if not name.endswith("CidrIp") or not text:
            continue
        try:
            version = ip_network(text, strict=False).version
        except ValueError:
            version = None
        if version != (6 if name.startswith("Ipv6") else 4):
            raise invalid(name, f"{text} is not a CIDR block", f"Invalid{name}.Malformed")


def check_peer(group: Group, side: str, given: Json) -> None:
    names = [f"{side}CidrIp", f"Ipv6{side}CidrIp", f"{side}GroupId", f"{side}PrefixListId"]
    if not any(given.get(name) for name in names):
        raise Refusal(f"MissingParameter.{side}", f"One of {', '.join(names)} is required.")
    if id := given.get(f"{side}GroupId"):
        peer = GROUPS.find(group.region, id)
        if not peer or peer.vpc != group.vpc:
            message = f"The VPC {group.vpc} has no security group {id}."
            raise Refusal(f"Invalid{side}GroupId.NotFound", message, 404)


def is_same_rule(rule: Json, other: Json) -> bool:
    return all(rule[name] == other[name] for name in rule if name != "Description")
