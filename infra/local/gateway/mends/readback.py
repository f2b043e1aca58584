"""Reads that give the wrong answer: filters that moto ignores, and values that it distorts."""

from collections.abc import Callable

from ..cloud import Call, aws, mend, tags_of
from ..wire import Json
from .lookups import all_balancers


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


@mend("ec2", "DescribeLaunchTemplates")
def show_current_tags(call: Call) -> Json:
    reply = call.proceed()
    for template in reply["LaunchTemplates"]:
        tags = call.find("Tags", "resource-id", template["LaunchTemplateId"])
        template["Tags"] = [{"Key": tag["Key"], "Value": tag["Value"]} for tag in tags]
    return reply


@mend("ec2", "CreateLaunchTemplate")
def keep_own_tags_out_of_data(call: Call) -> Json:
    specifications = call.params.pop("TagSpecifications", [])
    reply = call.proceed()
    template = reply["LaunchTemplate"]
    for specification in specifications:
        call.ec2("CreateTags", Resources=[template["LaunchTemplateId"]], Tags=specification["Tags"])
        template["Tags"] = specification["Tags"]
    return reply


@mend("ec2", "CreateVolume")
def resolve_key_alias(call: Call) -> Json:
    if key := call.params.get("KmsKeyId"):
        call.params["KmsKeyId"] = aws("kms", call.region, "DescribeKey", KeyId=key)["KeyMetadata"][
            "Arn"
        ]
    return call.proceed()


@mend("ec2", "DescribeVolumes")
def show_baseline_speed(call: Call) -> Json:
    reply = call.proceed()
    for volume in reply["Volumes"]:
        if volume["VolumeType"] == "gp2":
            volume["Iops"] = max(100, 3 * volume["Size"])
        if volume["VolumeType"] == "gp3":
            volume.setdefault("Iops", 3000)
            volume.setdefault("Throughput", 125)
        else:
            volume.pop("Throughput", None)
    return reply


@mend("elasticloadbalancing", "DescribeTargetGroups")
def forget_deleted_balancers(call: Call) -> Json:
    reply = call.proceed()
    existing = {each["LoadBalancerArn"] for each in all_balancers(call)}
    for group in reply["TargetGroups"]:
        group["LoadBalancerArns"] = sorted(existing.intersection(group.get("LoadBalancerArns", [])))
    return reply


@mend("ec2", "DescribeSubnets")
def show_ipv6_state(call: Call) -> Json:
    """moto lists only the blocks that are associated, and garbles the word that says so."""
    reply = call.proceed()
    for subnet in reply["Subnets"]:
        for block in subnet.get("Ipv6CidrBlockAssociationSet", []):
            block["Ipv6CidrBlockState"] = {"State": "associated"}
    return reply
