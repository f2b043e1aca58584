"""Auto Scaling moves a group's instances out of a zone that the group no longer has."""

from ..cloud import Call, mend
from ..wire import Json
from .scaling import group_of
from .scaling_settings import described


@mend("autoscaling", "UpdateAutoScalingGroup")
def rebalance(call: Call) -> Json:
    """An instance in a dropped subnet stays where it is if the group has another in its zone."""
    subnets = call.params.get("VPCZoneIdentifier")
    reply = call.proceed()
    members = [member.instance for member in group_of(call).members]
    if not subnets or not members:
        return reply
    suspended = {each["ProcessName"] for each in described(call).get("SuspendedProcesses", [])}
    if suspended & {"AZRebalance", "Launch", "Terminate"}:
        return reply
    zones = {
        each["AvailabilityZone"] for each in call.find("Subnets", "subnet-id", *subnets.split(","))
    }
    for instance in call.find("Instances", "instance-id", *members):
        if instance["Placement"]["AvailabilityZone"] not in zones:
            call.ec2("TerminateInstances", InstanceIds=[instance["InstanceId"]])
    return reply
