"""Values that moto distorts between a write and a read."""

from ..cloud import Call, aws, mend
from ..wire import Json
from .lookups import all_balancers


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
        described = aws("kms", call.region, "DescribeKey", KeyId=key)
        call.params["KmsKeyId"] = described["KeyMetadata"]["Arn"]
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
