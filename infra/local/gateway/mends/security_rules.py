"""Security group rules. moto judges duplicates one by one, and keeps only a block's description."""

from collections.abc import Iterator

from ..cloud import Call, mend
from ..overlay import Overlay
from ..wire import Json, require

PEERS = {
    "IpRanges": "CidrIp",
    "Ipv6Ranges": "CidrIpv6",
    "PrefixListIds": "PrefixListId",
    "UserIdGroupPairs": "GroupId",
}
DESCRIPTIONS = Overlay("Description")
Identity = tuple[object, ...]


def identity(rule: Json, peer: object) -> Identity:
    ports = () if rule["IpProtocol"] == "-1" else (rule.get("FromPort"), rule.get("ToPort"))
    return (rule["IpProtocol"], *ports, peer)


def listed_identity(rule: Json) -> Identity:
    block = rule.get("CidrIpv4") or rule.get("CidrIpv6") or rule.get("PrefixListId")
    return identity(rule, block or rule.get("ReferencedGroupInfo", {}).get("GroupId"))


def asked_for(call: Call) -> Iterator[tuple[Identity, Json]]:
    for permission in call.params.get("IpPermissions", []):
        for peers, member in PEERS.items():
            for peer in permission.get(peers, []):
                yield identity(permission, peer.get(member)), peer


@mend("ec2", "AuthorizeSecurityGroupEgress", "AuthorizeSecurityGroupIngress")
def authorize(call: Call) -> Json:
    """One duplicate, whatever its description, fails the whole call. The reply lists every rule."""
    asked, is_egress = dict(asked_for(call)), call.action.endswith("Egress")

    def existing() -> list[Json]:
        rules = call.find("SecurityGroupRules", "group-id", call.params.get("GroupId", "none"))
        this_way = [rule for rule in rules if rule["IsEgress"] == is_egress]
        return [rule for rule in this_way if listed_identity(rule) in asked]

    require(not existing(), "InvalidPermission.Duplicate", "The rule already exists.")
    reply = call.proceed()
    reply["SecurityGroupRules"] = existing() or reply.get("SecurityGroupRules", [])
    for rule in reply["SecurityGroupRules"]:
        DESCRIPTIONS.remember(rule["SecurityGroupRuleId"], asked.get(listed_identity(rule), {}))
        DESCRIPTIONS.lay_over(rule["SecurityGroupRuleId"], rule)
    return reply


@mend("ec2", "ModifySecurityGroupRules")
def modify(call: Call) -> Json:
    """A description that is left out is cleared."""
    changes = call.params["SecurityGroupRules"]
    for change in changes:
        change["SecurityGroupRule"].setdefault("Description", "")
    reply = call.proceed()
    for change in changes:
        DESCRIPTIONS.remember(change["SecurityGroupRuleId"], change["SecurityGroupRule"])
    return reply


@mend("ec2", "DescribeSecurityGroupRules")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for rule in reply["SecurityGroupRules"]:
        if not rule.keys() & {"CidrIpv4", "CidrIpv6"}:
            DESCRIPTIONS.lay_over(rule["SecurityGroupRuleId"], rule)
    return reply


@mend("ec2", "CreateSecurityGroup")
def open_ipv6_only_with_a_block(call: Call) -> Json:
    """moto also counts a block that the VPC has given up."""
    reply = call.proceed()
    vpcs = call.find("Vpcs", "vpc-id", call.params.get("VpcId", "none"))
    blocks = [block for vpc in vpcs for block in vpc.get("Ipv6CidrBlockAssociationSet", [])]
    if blocks and all(block["Ipv6CidrBlockState"]["State"] != "associated" for block in blocks):
        everywhere = [{"IpProtocol": "-1", "Ipv6Ranges": [{"CidrIpv6": "::/0"}]}]
        call.ec2("RevokeSecurityGroupEgress", GroupId=reply["GroupId"], IpPermissions=everywhere)
    return reply
