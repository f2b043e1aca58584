"""NAT gateways take time to come and to go, and fail without an internet gateway."""

import contextlib

from ..cloud import Call, mend
from ..wire import AwsError, Json
from .waits import LEAVING, is_pending, leave, start

FAILED: dict[str, tuple[str, str]] = {}
"""The code and the message that each shows once its wait is over."""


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
        FAILED.pop(nat_id, None)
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
