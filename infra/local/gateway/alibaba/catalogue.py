"""What is on offer: zones, Kubernetes versions and service roles."""

from ..weather import WEATHER
from ..wire import Json
from .actions import Call, rest, rpc
from .errors import check_choice, require
from .regions import zones_of
from .shapes import fields

VERSIONS = ["1.33.3-aliyun.1", "1.34.1-aliyun.1", "1.35.1-aliyun.1"]
"""Oldest first, one to each minor version."""
RUNTIME = {"name": "containerd", "version": "2.1.5"}


def upgrades_from(version: str) -> list[str]:
    return VERSIONS[VERSIONS.index(version) + 1 :][:1]


@rpc("vpc:DescribeZones", fields("AcceptLanguage ZoneType"), "RegionId")
@rpc(
    "ecs:DescribeZones",
    fields("AcceptLanguage InstanceChargeType SpotStrategy", booleans="Verbose"),
    "RegionId",
)
def describe_zones(call: Call) -> Json:
    zones = [
        {"ZoneId": zone, "LocalName": f"Zone {zone[-1].upper()}", "ZoneType": "AvailabilityZone"}
        for zone in zones_of(call.region)
    ]
    return {"Zones": {"Zone": zones}}


@rest(
    "DescribeKubernetesVersionMetadata",
    "GET /api/v1/metadata/versions",
    query=fields(
        "ClusterType KubernetesVersion Mode Profile Region runtime",
        booleans="QueryUpgradableVersion",
    ),
    required="ClusterType Region",
)
def describe_versions(call: Call) -> list[Json]:
    check_choice(call.params, "ClusterType", ("Kubernetes", "ManagedKubernetes"))
    check_choice(call.params, "Mode", ("creatable", "supported"))
    check_choice(call.params, "Profile", ("Default", "Edge", "Serverless"))
    wanted = call.params.get("KubernetesVersion")
    with_upgrades = wanted and call.params.get("QueryUpgradableVersion")
    return [
        {"version": version, "creatable": True, "runtimes": [RUNTIME], "images": []}
        | ({"upgradable_versions": upgrades_from(version)} if with_upgrades else {})
        for version in reversed(VERSIONS)
        if not wanted or version == wanted
    ]


@rest(
    "CheckServiceRole",
    "POST /ram/check-service-role",
    body=fields(roles=[fields("name")]),
    required="roles",
)
def check_service_role(call: Call) -> Json:
    granted = not WEATHER[call.region].unauthorised_roles
    roles = []
    for role in call.params["roles"]:
        require(role, "name")
        message = "" if granted else f"The role {role['name']} has not been authorised."
        roles.append({"name": role["name"], "granted": granted, "message": message})
    return {"roles": roles}
