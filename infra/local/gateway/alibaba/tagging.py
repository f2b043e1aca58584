"""Tags, in each service's own spelling."""

from collections.abc import Sequence

from ..wire import Json
from .actions import Call, rest, rpc
from .errors import Refusal, check_choice, check_length, invalid
from .request import new_request_id
from .shapes import fields
from .state import GROUPS, SWITCHES, VPCS, Resource, cluster_in_state

RPC_TAGS = [fields("Key Value")]
REST_TAGS = [fields("key value")]
MOST_TAGS = 20
RESERVED = ("aliyun", "acs:")
RESERVED_IN_ECS_VALUES = ("acs:",)


def check_count(tags: Sequence[object]) -> None:
    if len(tags) > MOST_TAGS:
        raise Refusal("NumberExceed.Tags", f"A call takes at most {MOST_TAGS} tags.")


def checked(
    pairs: list[tuple[str, str]], longest_key: int, reserved_values: tuple[str, ...]
) -> dict[str, str]:
    def is_allowed(text: str, longest: int, reserved: tuple[str, ...]) -> bool:
        has_url = "http://" in text or "https://" in text
        return len(text) <= longest and not has_url and not text.startswith(reserved)

    for key, value in pairs:
        if not key or not is_allowed(key, longest_key, RESERVED):
            raise Refusal("InvalidTagKey.Malformed", f"The tag key '{key}' is not valid.")
        if not is_allowed(value, 128, reserved_values):
            raise Refusal("InvalidTagValue.Malformed", f"The value of the tag {key} is not valid.")
    check_count(pairs)
    if len(dict(pairs)) != len(pairs):
        raise Refusal("Duplicate.TagKey", "A tag key comes twice.")
    return dict(pairs)


def rpc_pairs(given: Json) -> list[tuple[str, str]]:
    return [(tag.get("Key", ""), tag.get("Value", "")) for tag in given.get("Tag", [])]


def vpc_tags(given: Json) -> dict[str, str]:
    return checked(rpc_pairs(given), 128, RESERVED)


def ecs_tags(given: Json) -> dict[str, str]:
    return checked(rpc_pairs(given), 128, RESERVED_IN_ECS_VALUES)


def cs_tags(given: Json) -> dict[str, str]:
    pairs = [(tag.get("key", ""), tag.get("value", "")) for tag in given.get("tags", [])]
    return checked(pairs, 64, RESERVED)


def has_tags(resource: Resource, given: Json) -> bool:
    """Whether it passes every Tag.N filter. One without a value takes any."""
    return all(
        key in resource.tags and value in ("", resource.tags[key])
        for key, value in rpc_pairs(given)
    )


def add_tags(resources: Sequence[Resource], tags: dict[str, str]) -> None:
    for resource in resources:
        resource.tags |= tags


def remove_tags(resources: Sequence[Resource], keys: list[str], every: bool) -> None:
    check_count(keys)
    for resource in resources:
        for key in keys or (list(resource.tags) if every else []):
            resource.tags.pop(key, None)


def vpc_targets(call: Call) -> Sequence[Resource]:
    check_choice(call.params, "ResourceType", ("VPC", "VSWITCH"))
    table = VPCS if call.params["ResourceType"] == "VPC" else SWITCHES
    return [table.get(call.region, id) for id in call.params["ResourceId"]]


def ecs_targets(call: Call) -> Sequence[Resource]:
    check_choice(call.params, "ResourceType", ("securitygroup",))
    return [GROUPS.get(call.region, id) for id in call.params["ResourceId"]]


def cs_targets(call: Call) -> Sequence[Resource]:
    check_choice(call.params, "resource_type", ("CLUSTER",))
    check_length(call.params, "resource_ids", 1, 50)
    return [cluster_in_state(call.region, id, "running") for id in call.params["resource_ids"]]


TAG = fields("ResourceType", lists="ResourceId", Tag=RPC_TAGS)
UNTAG = fields("ResourceType", lists="ResourceId TagKey", booleans="All")


@rpc("vpc:TagResources", TAG, "RegionId ResourceType ResourceId Tag")
def tag_networks(call: Call) -> Json:
    add_tags(vpc_targets(call), vpc_tags(call.params))
    return {}


@rpc("vpc:UnTagResources", UNTAG, "RegionId ResourceType ResourceId")
def untag_networks(call: Call) -> Json:
    remove_tags(vpc_targets(call), call.params.get("TagKey", []), call.params.get("All", False))
    return {}


@rpc("ecs:TagResources", TAG, "RegionId ResourceType ResourceId Tag")
def tag_groups(call: Call) -> Json:
    add_tags(ecs_targets(call), ecs_tags(call.params))
    return {}


@rpc("ecs:UntagResources", UNTAG, "RegionId ResourceType ResourceId")
def untag_groups(call: Call) -> Json:
    remove_tags(ecs_targets(call), call.params.get("TagKey", []), call.params.get("All", False))
    return {}


@rest(
    "TagResources",
    "PUT /tags",
    body=fields("region_id resource_type", lists="resource_ids", tags=REST_TAGS),
    required="region_id resource_type resource_ids tags",
)
def tag_clusters(call: Call) -> Json:
    # CreateCluster takes an empty value, but here it has to be left out.
    if any(tag.get("value") == "" for tag in call.params["tags"]):
        raise invalid("tags", "a value may not be empty", "InvalidTagValue.Malformed")
    add_tags(cs_targets(call), cs_tags(call.params))
    return {"RequestId": new_request_id()}


@rest(
    "UntagResources",
    "DELETE /tags",
    query=fields("region_id resource_type", lists="resource_ids tag_keys", booleans="all"),
    required="region_id resource_type resource_ids",
)
def untag_clusters(call: Call) -> Json:
    if "tag_keys" not in call.params:
        raise Refusal("MissingParameter", "The parameter tag_keys is required.")
    remove_tags(cs_targets(call), call.params["tag_keys"], call.params.get("all", False))
    return {"RequestId": new_request_id()}
