"""Instances as they were asked for. moto drops part of the request, and leaves remains."""

import contextlib

from moto.ec2.models import ec2_backends

from ..cloud import Call, instances_in, mend
from ..wire import ACCOUNT, AwsError, Json
from .addresses import release

PRIVATE: set[str] = set()


@mend("ec2", "RunInstances")
def run(call: Call) -> Json:
    interfaces = call.params.get("NetworkInterfaces", [])
    if interfaces and "Groups" in interfaces[0]:
        call.params["SecurityGroupIds"] = interfaces[0].pop("Groups")
    disks = {
        each["DeviceName"]: each["Ebs"]
        for each in call.params.get("BlockDeviceMappings", [])
        if "Ebs" in each
    }
    for disk in disks.values():
        if "SnapshotId" not in disk:
            disk.setdefault("VolumeSize", 8)
    reply = call.proceed()
    backend = ec2_backends[ACCOUNT][call.region]
    for instance in reply["Instances"]:
        for mapping in instance.get("BlockDeviceMappings", []):
            for name in ("Iops", "Throughput"):
                if speed := disks.get(mapping["DeviceName"], {}).get(name):
                    setattr(backend.get_volume(mapping["Ebs"]["VolumeId"]), name.lower(), speed)
        if interfaces and interfaces[0].get("AssociatePublicIpAddress") is False:
            PRIVATE.add(instance["InstanceId"])
        for specification in call.params.get("TagSpecifications", []):
            if specification["ResourceType"] == "network-interface":
                ids = [each["NetworkInterfaceId"] for each in instance["NetworkInterfaces"]]
                call.ec2("CreateTags", Resources=ids, Tags=specification["Tags"])
    return reply


@mend("ec2", "DescribeInstances")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for instance in instances_in(reply):
        if instance["InstanceId"] in PRIVATE:
            instance.pop("PublicIpAddress", None)
    return reply


@mend("ec2", "TerminateInstances")
def terminate(call: Call) -> Json:
    before = instances_in(call.ec2("DescribeInstances", InstanceIds=call.params["InstanceIds"]))
    reply = call.proceed()
    release(call, "instance-id", *call.params["InstanceIds"])
    for interface in (
        each for instance in before for each in instance.get("NetworkInterfaces", [])
    ):
        if interface.get("Attachment", {}).get("DeviceIndex", 0) == 0:
            with contextlib.suppress(AwsError):
                call.ec2(
                    "DeleteNetworkInterface", NetworkInterfaceId=interface["NetworkInterfaceId"]
                )
    return reply
