"""Auto Scaling's instances. moto holds each group at size 0, and we launch its instances ourselves.

That gives them the template's real settings, and lets launches take time, fail and be refreshed.
"""

import contextlib
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ..cloud import TIMERS, Call, mend
from ..weather import duration
from ..wire import AwsError, Json, require
from .limits import check_launch
from .scaling_launch import Member, launch, template_of, template_version

SIZES = ("MinSize", "MaxSize", "DesiredCapacity")


@dataclass
class Group:
    sizes: dict[str, int]
    members: list[Member] = field(default_factory=list)
    activities: list[Json] = field(default_factory=list)
    refreshes: list[Json] = field(default_factory=list)
    next_launch_at: float = 0
    leaving: bool = False


GROUPS: dict[tuple[str, str], Group] = {}


def group_of(call: Call) -> Group:
    group = GROUPS.get((call.region, call.params["AutoScalingGroupName"]))
    if group is None:
        raise AwsError("ValidationError", "AutoScalingGroup name not found")
    return group


def take_sizes(call: Call, sizes: dict[str, int]) -> dict[str, int]:
    """Takes the sizes out of a call. Returns what the group's will be, if moto accepts the rest."""
    if template := template_of(call.params):
        check_launch(
            call, template_version(call, template)["LaunchTemplateData"], "ValidationError"
        )
    new = sizes | {name: call.params[name] for name in SIZES if name in call.params}
    if "DesiredCapacity" not in call.params:
        new["DesiredCapacity"] = min(
            max(new.get("DesiredCapacity", 0), new["MinSize"]), new["MaxSize"]
        )
    in_order = new["MinSize"] <= new["DesiredCapacity"] <= new["MaxSize"]
    require(in_order, "ValidationError", "Desired capacity must be between the min and max sizes.")
    call.params.update(dict.fromkeys(SIZES, 0))
    return new


@mend("autoscaling", "CreateAutoScalingGroup")
def create(call: Call) -> Json:
    name = call.params["AutoScalingGroupName"]
    require(
        (call.region, name) not in GROUPS, "AlreadyExists", f"A group named {name} already exists."
    )
    group = Group(take_sizes(call, {}))
    reply = call.proceed()
    GROUPS[call.region, name] = group
    call.same_service("DescribeAutoScalingGroups", AutoScalingGroupNames=[name])
    return reply


@mend("autoscaling", "UpdateAutoScalingGroup")
def update(call: Call) -> Json:
    group = group_of(call)
    sizes = take_sizes(call, group.sizes)
    reply = call.proceed()
    group.sizes = sizes
    return reply


@mend("autoscaling", "SetDesiredCapacity")
def set_capacity(call: Call) -> Json:
    """moto's group stays at size 0, so it need not be told."""
    group = group_of(call)
    group.sizes = take_sizes(call, group.sizes)
    return {}


@mend("autoscaling", "EnableMetricsCollection", "DisableMetricsCollection")
def require_group(call: Call) -> Json:
    group_of(call)
    return call.proceed()


@mend("autoscaling", "DescribeAutoScalingGroups")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for described in reply["AutoScalingGroups"]:
        group = GROUPS[call.region, described["AutoScalingGroupName"]]
        if group.leaving:
            described["Status"] = "Delete in progress"
        else:
            reconcile(call, described, group)
        described.update(group.sizes)
        described["Instances"] = [
            {
                "InstanceId": member.instance,
                "AvailabilityZone": described["AvailabilityZones"][0],
                "LifecycleState": "InService" if time.time() >= member.in_service_at else "Pending",
                "HealthStatus": "Healthy",
                "LaunchTemplate": member.template,
                "ProtectedFromScaleIn": False,
            }
            for member in group.members
        ]
    return reply


def reconcile(call: Call, described: Json, group: Group) -> None:
    if group.members:
        found = call.find(
            "Instances", "instance-id", *(member.instance for member in group.members)
        )
        alive = {each["InstanceId"] for each in found if each["State"]["Name"] != "shutting-down"}
        group.members = [member for member in group.members if member.instance in alive]
    wanted = group.sizes["DesiredCapacity"]
    terminate(call, group, keep=wanted)
    while len(group.members) < wanted and time.time() >= group.next_launch_at:
        activity = {
            "ActivityId": str(uuid.uuid4()),
            "Cause": "capacity",
            "StartTime": datetime.now(UTC),
        }
        try:
            group.members.append(launch(call, described))
            activity["StatusCode"] = "Successful"
        except AwsError as error:
            activity |= {"StatusCode": "Failed", "StatusMessage": f"{error.code}: {error.message}"}
            group.next_launch_at = time.time() + 10
        group.activities.insert(0, activity)


def terminate(call: Call, group: Group, keep: int) -> None:
    for member in group.members[keep:]:
        with contextlib.suppress(AwsError):
            call.ec2("TerminateInstances", InstanceIds=[member.instance])
    del group.members[keep:]


@mend("autoscaling", "DescribeScalingActivities")
def activities(call: Call) -> Json:
    return {"Activities": group_of(call).activities[: call.params.get("MaxRecords")]}


@mend("autoscaling", "StartInstanceRefresh")
def start_refresh(call: Call) -> Json:
    group = group_of(call)
    busy = any(
        each["Status"] == "InProgress" for each in describe_refreshes(call)["InstanceRefreshes"]
    )
    require(not busy, "InstanceRefreshInProgress", "An instance refresh is already in progress.")
    terminate(call, group, keep=0)
    group.next_launch_at = 0
    refresh = {
        "InstanceRefreshId": str(uuid.uuid4()),
        "Status": "InProgress",
        "StartTime": datetime.now(UTC),
    }
    group.refreshes.insert(0, refresh)
    call.same_service(
        "DescribeAutoScalingGroups", AutoScalingGroupNames=[call.params["AutoScalingGroupName"]]
    )
    return {"InstanceRefreshId": refresh["InstanceRefreshId"]}


@mend("autoscaling", "DescribeInstanceRefreshes")
def describe_refreshes(call: Call) -> Json:
    group = group_of(call)
    in_service = sum(time.time() >= member.in_service_at for member in group.members)
    for refresh in group.refreshes:
        if refresh["Status"] == "InProgress" and in_service >= group.sizes["DesiredCapacity"]:
            refresh["Status"] = "Successful"
    return {"InstanceRefreshes": group.refreshes[: call.params.get("MaxRecords")]}


@mend("autoscaling", "CancelInstanceRefresh")
def cancel_refresh(call: Call) -> Json:
    for refresh in group_of(call).refreshes:
        if refresh["Status"] == "InProgress":
            refresh["Status"] = "Cancelled"
            return {"InstanceRefreshId": refresh["InstanceRefreshId"]}
    raise AwsError("ActiveInstanceRefreshNotFound", "No instance refresh is in progress.")


@mend("autoscaling", "DeleteAutoScalingGroup")
def delete(call: Call) -> Json:
    group = group_of(call)
    may_go = not group.members or call.params.get("ForceDelete")
    require(may_go, "ResourceInUse", "You cannot delete a group while there are instances in it.")

    def remove() -> None:
        call.proceed()
        del GROUPS[call.region, call.params["AutoScalingGroupName"]]

    if not group.leaving:
        group.leaving = True
        terminate(call, group, keep=0)
        TIMERS.after(duration(call.region, "group gone"), remove)
    return {}
