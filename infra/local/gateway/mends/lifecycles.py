"""Creates and deletes that take time. In moto, everything is ready, or gone, at once."""

import contextlib
import time
from collections.abc import Callable
from functools import partial

from ..cloud import Call, at, instances_in, mend
from ..weather import duration
from ..wire import AwsError, Json
from .lookups import all_balancers

READY_AT: dict[str, float] = {}
LEAVING: set[str] = set()
FAILED: dict[str, tuple[str, str]] = {}


def start(call: Call, resource: str, wait: str) -> None:
    READY_AT[resource] = time.time() + duration(call.region, wait)


def is_pending(resource: str) -> bool:
    return time.time() < READY_AT.get(resource, 0)


def leave(call: Call, resource: str, wait: str, remove: Callable[[], object]) -> None:
    def finish() -> None:
        LEAVING.discard(resource)
        READY_AT.pop(resource, None)
        FAILED.pop(resource, None)
        remove()

    if resource not in LEAVING:
        LEAVING.add(resource)
        at(time.time() + duration(call.region, wait), finish)


@mend("ec2", "CreateNatGateway")
def create_nat(call: Call) -> Json:
    reply = call.proceed()
    nat = reply["NatGateway"]
    start(call, nat["NatGatewayId"], "nat ready")
    is_public = call.params.get("ConnectivityType", "public") == "public"
    if is_public and not call.find("InternetGateways", "attachment.vpc-id", nat["VpcId"]):
        problem = f"Network {nat['VpcId']} has no Internet gateway attached"
        FAILED[nat["NatGatewayId"]] = ("Gateway.NotAttached", problem)
    nat["State"] = "pending"
    return reply


@mend("ec2", "DescribeNatGateways")
def describe_nats(call: Call) -> Json:
    reply = call.proceed()
    for nat in reply["NatGateways"]:
        nat_id = nat["NatGatewayId"]
        nat["AvailabilityMode"] = "zonal"
        nat["ConnectivityType"] = nat.get("ConnectivityType") or "public"
        if nat_id in LEAVING:
            nat["State"] = "deleting"
        elif is_pending(nat_id):
            nat["State"] = "pending"
        elif nat_id in FAILED:
            nat["State"], (nat["FailureCode"], nat["FailureMessage"]) = "failed", FAILED[nat_id]
    return reply


@mend("ec2", "DeleteNatGateway")
def delete_nat(call: Call) -> Json:
    nat_id = call.params["NatGatewayId"]
    found = call.find("NatGateways", "nat-gateway-id", nat_id)
    if not found or found[0]["State"] == "deleted":
        raise AwsError("NatGatewayNotFound", f"The Nat Gateway {nat_id} was not found")

    def remove() -> None:
        call.proceed()
        for address in found[0].get("NatGatewayAddresses", []):
            for held in call.find(
                "Addresses", "allocation-id", address.get("AllocationId", "none")
            ):
                with contextlib.suppress(AwsError, KeyError):
                    call.ec2("DisassociateAddress", AssociationId=held["AssociationId"])
            with contextlib.suppress(AwsError):
                call.ec2("DeleteNetworkInterface", NetworkInterfaceId=address["NetworkInterfaceId"])

    leave(call, nat_id, "nat gone", remove)
    return {"NatGatewayId": nat_id}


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

    def remove() -> None:
        LEAVING.difference_update(ids)
        call.proceed()

    leave(call, ids[0], "instance gone", remove)
    LEAVING.update(ids)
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
