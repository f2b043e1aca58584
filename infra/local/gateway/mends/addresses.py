"""Elastic addresses. moto leaves one on the interface that it has left."""

from ..cloud import Call, mend
from ..wire import Json

SECONDARY_ADDRESSES: dict[str, str] = {}
"""The private address that an association was asked for. moto always shows the primary."""


@mend("ec2", "AssociateAddress")
def associate(call: Call) -> Json:
    if call.params.get("AllowReassociation"):
        release(call, "allocation-id", call.params.get("AllocationId", "none"))
    reply = call.proceed()
    if private := call.params.get("PrivateIpAddress"):
        SECONDARY_ADDRESSES[reply["AssociationId"]] = private
    return reply


def release(call: Call, filter_name: str, *values: str) -> None:
    """Disassociates the addresses that match a filter."""
    for address in call.find("Addresses", filter_name, *values):
        if association := address.get("AssociationId"):
            call.ec2("DisassociateAddress", AssociationId=association)


@mend("ec2", "DescribeAddresses")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for address in reply["Addresses"]:
        address.setdefault("NetworkBorderGroup", call.region)
        address.setdefault("PublicIpv4Pool", "amazon")
        if private := SECONDARY_ADDRESSES.get(address.get("AssociationId")):
            address["PrivateIpAddress"] = private
    return reply
