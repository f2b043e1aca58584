"""ECS security groups."""

import re

from ..wire import Json
from .actions import Call, matches, rpc, rpc_page
from .errors import Refusal, check_choice, check_range, invalid
from .shapes import fields, read_rest_query
from .state import DEFAULT_RESOURCE_GROUP, GROUPS, Group, new_id, used_by_a_cluster
from .tagging import RPC_TAGS, ecs_tags, has_tags
from .vpcs import available_vpc

NAME = re.compile(r"[^\W\d_][\w:.-]{1,127}")
FILTERS = "ResourceGroupId SecurityGroupId SecurityGroupName SecurityGroupType VpcId"
NAMES_A_GROUP = "RegionId SecurityGroupId"


def label(group: Group, given: Json) -> None:
    name, description = given.get("SecurityGroupName"), given.get("Description")
    if name and not NAME.fullmatch(name):
        reason = "it must start with a letter and have 2 to 128 letters, digits or :_.-"
        raise invalid("SecurityGroupName", reason, "InvalidSecurityGroupName.Malformed")
    if description and (not 2 <= len(description) <= 256 or re.match("https?://", description)):
        reason = "it must have 2 to 256 characters and not be a URL"
        raise invalid("Description", reason, "InvalidDescription.Malformed")
    group.name = name or group.name
    group.description = description or group.description


def named_group(call: Call) -> Group:
    return GROUPS.get(call.region, call.params["SecurityGroupId"])


def token_page(items: list[Json], given: Json, default_size: int) -> tuple[list[Json], Json]:
    token = given.get("NextToken") or "0"
    if not re.fullmatch("[0-9]+", token):
        raise invalid("NextToken", "it did not come from an earlier page")
    end = int(token) + given.get("MaxResults", default_size)
    return items[int(token) : end], {"NextToken": str(end) if end < len(items) else ""}


def common_reply(group: Group) -> Json:
    return {
        "Description": group.description,
        "SecurityGroupId": group.id,
        "SecurityGroupName": group.name,
        "VpcId": group.vpc,
    }


def listed_reply(group: Group) -> Json:
    tags = [{"TagKey": key, "TagValue": value} for key, value in group.tags.items()]
    return common_reply(group) | {
        "CreationTime": group.created,
        "ResourceGroupId": group.resource_group,
        "RuleCount": len(group.rules),
        "SecurityGroupType": group.type,
        "ServiceManaged": False,
        "Tags": {"Tag": tags},
    }


# Without a VpcId the real one uses the default VPC, which this account does not have.
@rpc(
    "ecs:CreateSecurityGroup",
    fields(
        "ClientToken Description ResourceGroupId SecurityGroupName SecurityGroupType VpcId",
        Tag=RPC_TAGS,
    ),
    "RegionId VpcId",
)
def create_group(call: Call) -> Json:
    given = call.params
    check_choice(given, "SecurityGroupType", ("normal", "enterprise"))
    group = Group(
        id=new_id("sg-"),
        region=call.region,
        vpc=available_vpc(call.region, given["VpcId"]).id,
        type=given.get("SecurityGroupType", "normal"),
        resource_group=given.get("ResourceGroupId", DEFAULT_RESOURCE_GROUP),
        tags=ecs_tags(given),
    )
    label(group, given)
    return {"SecurityGroupId": GROUPS.add(group).id}


@rpc(
    "ecs:DescribeSecurityGroups",
    fields(
        f"{FILTERS} NextToken SecurityGroupIds",
        integers="MaxResults PageNumber PageSize",
        Tag=RPC_TAGS,
    ),
    "RegionId",
)
def describe_groups(call: Call) -> Json:
    given = call.params
    check_range(given, "MaxResults", 1, 100)
    groups = [group for group in GROUPS.within(call.region) if has_tags(group, given)]
    if text := given.get("SecurityGroupIds"):
        ids = read_rest_query({"SecurityGroupIds": text}, fields(lists="SecurityGroupIds"))
        groups = [group for group in groups if group.id in ids["SecurityGroupIds"]]
    found = [reply for reply in map(listed_reply, groups) if matches(reply, given, FILTERS)]
    by_token = given.keys() & {"MaxResults", "NextToken"}
    page, info = token_page(found, given, 10) if by_token else rpc_page(found, given)
    return {"RegionId": call.region, "SecurityGroups": {"SecurityGroup": page}} | info


@rpc(
    "ecs:DescribeSecurityGroupAttribute",
    fields("Direction NextToken NicType SecurityGroupId", integers="MaxResults"),
    NAMES_A_GROUP,
)
def describe_group(call: Call) -> Json:
    check_choice(call.params, "Direction", ("all", "egress", "ingress"))
    check_range(call.params, "MaxResults", 10, 1000)
    group, direction = named_group(call), call.params.get("Direction", "all")
    rules = [rule for rule in group.rules if direction in ("all", rule["Direction"])]
    page, info = token_page(rules, call.params, 500)
    return {
        **common_reply(group),
        **info,
        "InnerAccessPolicy": "Accept" if group.type == "normal" else "Drop",
        "Permissions": {"Permission": page},
        "RegionId": group.region,
    }


@rpc(
    "ecs:ModifySecurityGroupAttribute",
    fields("Description SecurityGroupId SecurityGroupName"),
    NAMES_A_GROUP,
)
def modify_group(call: Call) -> Json:
    label(named_group(call), call.params)
    return {}


@rpc("ecs:DeleteSecurityGroup", fields("SecurityGroupId"), NAMES_A_GROUP)
def delete_group(call: Call) -> Json:
    group = named_group(call)
    named_by_another = any(
        group.id in (rule["SourceGroupId"], rule["DestGroupId"])
        for other in GROUPS.within(group.region)
        if other is not group
        for rule in other.rules
    )
    if named_by_another or used_by_a_cluster(group):
        raise Refusal("DependencyViolation", f"The security group {group.id} is in use.", 403)
    GROUPS.remove(group.id)
    return {}
