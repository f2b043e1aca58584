"""Volumes, instances and balancers take time. In moto, they are ready, or gone, at once."""

from dataclasses import replace
from functools import partial

from ..cloud import Call, instances_in, mend
from ..wire import Json
from .lookups import all_balancers
from .waits import LEAVING, is_pending, leave, start


@mend("ec2", "CreateVolume")
def create_volume(call: Call) -> Json:
    reply = call.proceed()
    start(call, reply["VolumeId"], "volume ready")
    return reply


@mend("ec2", "DescribeVolumes")
def describe_volumes(call: Call) -> Json:
    reply = call.proceed()
    for volume in reply["Volumes"]:
        if is_pending(volume["VolumeId"]):
            volume["State"] = "creating"
    return reply


@mend("ec2", "RunInstances")
def run_instances(call: Call) -> Json:
    reply = call.proceed()
    for instance in reply["Instances"]:
        start(call, instance["InstanceId"], "instance ready")
    return reply


@mend("ec2", "DescribeInstances")
def describe_instances(call: Call) -> Json:
    reply = call.proceed()
    for instance in instances_in(reply):
        if instance["InstanceId"] in LEAVING:
            instance["State"] = {"Code": 32, "Name": "shutting-down"}
        elif is_pending(instance["InstanceId"]):
            instance["State"] = {"Code": 0, "Name": "pending"}
    return reply


@mend("ec2", "TerminateInstances")
def terminate_instances(call: Call) -> Json:
    ids = call.params["InstanceIds"]
    call.ec2("DescribeInstances", InstanceIds=ids)
    if not call.find("Instances", "instance-id", *ids):
        return call.proceed()  # What is terminated stays so.

    for each in ids:
        alone = replace(call, params=call.params | {"InstanceIds": [each]})
        leave(call, each, "instance gone", alone.proceed)
    state = {"Code": 32, "Name": "shutting-down"}
    return {"TerminatingInstances": [{"InstanceId": each, "CurrentState": state} for each in ids]}


@mend("elasticloadbalancing", "CreateLoadBalancer")
def create_balancer(call: Call) -> Json:
    reply = call.proceed()
    start(call, reply["LoadBalancers"][0]["LoadBalancerArn"], "balancer ready")
    return reply


@mend("elasticloadbalancing", "DescribeLoadBalancers")
def describe_balancers(call: Call) -> Json:
    reply = call.proceed()
    for balancer in reply["LoadBalancers"]:
        balancer["State"] = {
            "Code": "provisioning" if is_pending(balancer["LoadBalancerArn"]) else "active"
        }
    return reply


@mend("elasticloadbalancing", "DeleteLoadBalancer")
def delete_balancer(call: Call) -> Json:
    """A deleted balancer leaves the list at once, but its interfaces hold its subnets a while."""
    arn = call.params["LoadBalancerArn"]
    found = [each for each in all_balancers(call) if each["LoadBalancerArn"] == arn]
    for balancer in found:
        for listener in call.same_service("DescribeListeners", LoadBalancerArn=arn)["Listeners"]:
            call.same_service("DeleteListener", ListenerArn=listener["ListenerArn"])
        for zone in balancer["AvailabilityZones"]:
            made = call.ec2(
                "CreateNetworkInterface", SubnetId=zone["SubnetId"], Description=f"ELB {arn}"
            )
            interface = made["NetworkInterface"]["NetworkInterfaceId"]
            leave(
                call,
                interface,
                "balancer gone",
                partial(call.ec2, "DeleteNetworkInterface", NetworkInterfaceId=interface),
            )
    return call.proceed() if found else {}
