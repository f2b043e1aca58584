"""EC2's filters that moto ignores or refuses."""

from collections.abc import Callable

from ..cloud import Call, mend, tags_of
from ..wire import Json


def referred_groups(permissions: list[Json]) -> list[str]:
    return [pair["GroupId"] for each in permissions for pair in each.get("UserIdGroupPairs", [])]


OWN_FILTERS: dict[str, dict[str, Callable[[Json], list[str]]]] = {
    "NatGateways": {},
    "LaunchTemplates": {"launch-template-name": lambda template: [template["LaunchTemplateName"]]},
    "RouteTables": {
        "association.subnet-id": lambda table: [
            each.get("SubnetId") for each in table.get("Associations", [])
        ]
    },
    "SecurityGroups": {
        "ip-permission.group-id": lambda group: referred_groups(group.get("IpPermissions", [])),
        "egress.ip-permission.group-id": lambda group: referred_groups(
            group.get("IpPermissionsEgress", [])
        ),
    },
}
"""For these lists we apply the tag filters, and the filters named, ourselves."""


@mend("ec2", *(f"Describe{things}" for things in OWN_FILTERS))
def apply_filters(call: Call) -> Json:
    things = call.action.removeprefix("Describe")
    known = OWN_FILTERS[things]
    filters = call.params.pop("Filters", []) + call.params.pop("Filter", [])
    ours = [each for each in filters if each["Name"] in known or each["Name"].startswith("tag:")]
    if theirs := [each for each in filters if each not in ours]:
        call.params["Filter" if things == "NatGateways" else "Filters"] = theirs

    def values(thing: Json, name: str) -> list[str | None]:
        return (
            [*known[name](thing)]
            if name in known
            else [tags_of(thing).get(name.removeprefix("tag:"))]
        )

    if things == "LaunchTemplates":
        call.params["MaxResults"] = 1000
    reply = call.proceed()
    for each in ours:
        wanted = set(each["Values"])
        reply[things] = [
            thing for thing in reply[things] if wanted.intersection(values(thing, each["Name"]))
        ]
    return reply
