"""A security group's rules: their checks, the form in which they read back, and their actions."""

import re
from functools import partial
from ipaddress import ip_network

from ..wire import Json
from .actions import Call, rpc
from .errors import Refusal, check_choice, check_length, invalid, require
from .security_groups import NAMES_A_GROUP, named_group
from .shapes import fields
from .state import GROUPS, Group, new_id, timestamp

COMMON = (
    "Description DestCidrIp IpProtocol Ipv6DestCidrIp Ipv6SourceCidrIp NicType Policy PortRange "
    "Priority SourceCidrIp SourcePortRange"
)
RULE_FIELDS = {
    "ingress": fields(f"{COMMON} SourceGroupId SourceGroupOwnerAccount SourcePrefixListId"),
    "egress": fields(f"{COMMON} DestGroupId DestGroupOwnerAccount DestPrefixListId"),
}
BLANK_RULE = dict.fromkeys(RULE_FIELDS["ingress"] | RULE_FIELDS["egress"], "")
MOST_RULES = 200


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


def authorize(direction: str, call: Call) -> Json:
    """A rule that is already there is passed over, and keeps its description."""
    group = named_group(call)
    check_length(call.params, "Permissions", 1, 100)
    # The older form gives one rule's fields at the top.
    lone = {name: value for name, value in call.params.items() if name in RULE_FIELDS[direction]}
    if lone and "Permissions" in call.params:
        raise invalid("Permissions", f"it excludes {', '.join(lone)}")
    rules = list(group.rules)
    for given in call.params.get("Permissions", [lone]):
        rule = read_rule(group, direction, given)
        if not any(is_same_rule(rule, other) for other in rules):
            rules.append(rule | {"CreateTime": timestamp(), "SecurityGroupRuleId": new_id("sgr-")})
    if len(rules) > MOST_RULES:
        message = f"A security group has at most {MOST_RULES} rules."
        raise Refusal("AuthorizationLimitExceed", message, 403)
    group.rules = rules
    return {}


def revoke(direction: str, call: Call) -> Json:
    group, ids = named_group(call), call.params["SecurityGroupRuleId"]
    check_length(call.params, "SecurityGroupRuleId", 1, 100)
    known = {rule["SecurityGroupRuleId"] for rule in group.rules if rule["Direction"] == direction}
    if missing := [id for id in ids if id not in known]:
        message = f"The security group has no {direction} rule {missing[0]}."
        raise Refusal("InvalidSecurityGroupRuleId.NotFound", message, 404)
    group.rules = [rule for rule in group.rules if rule["SecurityGroupRuleId"] not in ids]
    return {}


def register_rule_actions(direction: str, suffix: str) -> None:
    common, rule = fields("ClientToken SecurityGroupId"), RULE_FIELDS[direction]
    rpc(
        f"ecs:AuthorizeSecurityGroup{suffix}",
        common | rule | fields(Permissions=[rule]),
        NAMES_A_GROUP,
    )(partial(authorize, direction))
    rpc(
        f"ecs:RevokeSecurityGroup{suffix}",
        common | fields(lists="SecurityGroupRuleId"),
        f"{NAMES_A_GROUP} SecurityGroupRuleId",
    )(partial(revoke, direction))


register_rule_actions("ingress", "")
register_rule_actions("egress", "Egress")
