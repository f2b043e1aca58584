"""An Auto Scaling group's settings, of which moto keeps few through an update."""

from ..cloud import Call, mend
from ..overlay import Overlay
from ..wire import Json

DISTRIBUTION = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": "lowest-price",
    "SpotInstancePools": 2,
}
MEANS_NONE = {
    "DefaultInstanceWarmup": -1,
    "InstanceMaintenancePolicy": {"MinHealthyPercentage": -1, "MaxHealthyPercentage": -1},
    "MaxInstanceLifetime": 0,
    "PlacementGroup": "",
}
SETTINGS = Overlay(
    "CapacityRebalance",
    "DefaultCooldown",
    "EnabledMetrics",
    "ServiceLinkedRoleARN",
    "TerminationPolicies",
    *MEANS_NONE,
)


def described(call: Call) -> Json:
    names = [call.params["AutoScalingGroupName"]]
    reply = call.same_service("DescribeAutoScalingGroups", AutoScalingGroupNames=names)
    return dict(reply["AutoScalingGroups"][0])


def complete_policy(given: Json, before: Json) -> Json:
    """What a mixed instances policy leaves out stays as it was."""
    template = before.get("LaunchTemplate", {})
    # moto takes a template's id or its name, and shows both.
    template.get("LaunchTemplateSpecification", {}).pop("LaunchTemplateName", None)
    distribution = DISTRIBUTION | before.get("InstancesDistribution", {})
    return {
        "InstancesDistribution": distribution | given.get("InstancesDistribution", {}),
        "LaunchTemplate": template | given.get("LaunchTemplate", {}),
    }


@mend("autoscaling", "CreateAutoScalingGroup", "UpdateAutoScalingGroup")
def write(call: Call) -> Json:
    is_new = call.action.startswith("Create")
    given = call.params.get("MixedInstancesPolicy", {})
    before = {} if is_new else described(call).get("MixedInstancesPolicy", {})
    if given or (before and not call.params.keys() & {"LaunchConfigurationName", "LaunchTemplate"}):
        call.params["MixedInstancesPolicy"] = complete_policy(given, before)
    reply = call.proceed()
    if is_new:
        SETTINGS.values.pop(key(call.region, call.params), None)
    SETTINGS.remember(key(call.region, call.params), call.params)
    return reply


def key(region: str, group: Json) -> str:
    return f"{region} {group['AutoScalingGroupName']}"


@mend("autoscaling", "EnableMetricsCollection", "DisableMetricsCollection")
def switch_metrics(call: Call) -> Json:
    before = {each["Metric"] for each in described(call).get("EnabledMetrics", [])}
    named = set(call.params.get("Metrics", before))
    after = before | named if call.action.startswith("Enable") else before - named
    metrics = [{"Metric": metric, "Granularity": "1Minute"} for metric in sorted(after)]
    SETTINGS.remember(key(call.region, call.params), {"EnabledMetrics": metrics})
    return {}


@mend("autoscaling", "DescribeAutoScalingGroups")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for group in reply["AutoScalingGroups"]:
        SETTINGS.lay_over(key(call.region, group), group)
        for name, none in MEANS_NONE.items():
            if group.get(name) == none:
                del group[name]
        if group.get("MixedInstancesPolicy"):
            group.pop("LaunchTemplate", None)
        arns = group.get("TargetGroupARNs", [])
        group["TrafficSources"] = [{"Identifier": arn, "Type": "elbv2"} for arn in arns]
    return reply


@mend("autoscaling", "CreateAutoScalingGroup")
def with_traffic_sources(call: Call) -> Json:
    """moto knows target groups only by their older field."""
    if sources := call.params.pop("TrafficSources", None):
        call.params["TargetGroupARNs"] = [source["Identifier"] for source in sources]
    return call.proceed()
