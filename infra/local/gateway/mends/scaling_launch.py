"""Launches one instance for an Auto Scaling group, from the group's template."""

import time
from dataclasses import dataclass

from ..cloud import Call, aws, tags_of
from ..weather import duration
from ..wire import AwsError, Json, require

SERVICE_ROLE = "AWSServiceRoleForAutoScaling"
LAUNCH_FIELDS = (
    "BlockDeviceMappings",
    "IamInstanceProfile",
    "ImageId",
    "InstanceType",
    "KeyName",
    "MetadataOptions",
    "SecurityGroupIds",
    "UserData",
)


@dataclass
class Member:
    instance: str
    template: Json
    in_service_at: float


def template_version(call: Call, template: Json) -> Json:
    by = "LaunchTemplateId" if "LaunchTemplateId" in template else "LaunchTemplateName"
    asked = {by: template[by], "Versions": [template.get("Version", "$Default")]}
    try:
        return dict(
            call.ec2("DescribeLaunchTemplateVersions", **asked)["LaunchTemplateVersions"][0]
        )
    except AwsError as error:
        raise AwsError(
            "ValidationError", f"The launch template is not valid. {error.message}"
        ) from error


def mixed_template(group: Json) -> Json:
    return dict(group.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}))


def template_of(group: Json) -> Json:
    mixed = mixed_template(group).get("LaunchTemplateSpecification", {})
    return dict(group.get("LaunchTemplate") or mixed)


def launch(call: Call, described: Json) -> Member:
    version = template_version(call, template_of(described))
    data = version["LaunchTemplateData"] | (mixed_template(described).get("Overrides") or [{}])[0]
    for mapping in data.get("BlockDeviceMappings", []):
        if key := mapping.get("Ebs", {}).get("KmsKeyId"):
            reply = aws("kms", call.region, "GetKeyPolicy", KeyId=key, PolicyName="default")
            problem = "The KMS key provided is in an incorrect state"
            require(SERVICE_ROLE in reply["Policy"], "Client.InvalidKMSKey.InvalidState", problem)

    tags = {each["ResourceType"]: tags_of(each) for each in data.get("TagSpecifications", [])}
    own = tags_of(
        {"Tags": [tag for tag in described.get("Tags", []) if tag.get("PropagateAtLaunch")]}
    )
    own["aws:autoscaling:groupName"] = described["AutoScalingGroupName"]
    tags["instance"] = tags.get("instance", {}) | own
    params = {name: data[name] for name in LAUNCH_FIELDS if name in data}
    params["TagSpecifications"] = [
        {
            "ResourceType": kind,
            "Tags": [{"Key": key, "Value": value} for key, value in each.items()],
        }
        for kind, each in tags.items()
    ]
    if subnets := described.get("VPCZoneIdentifier"):
        params["SubnetId"] = subnets.split(",")[0]
    else:
        params["Placement"] = {"AvailabilityZone": described["AvailabilityZones"][0]}
    instance = call.ec2("RunInstances", MinCount=1, MaxCount=1, **params)["Instances"][0]
    template = {
        "LaunchTemplateId": version["LaunchTemplateId"],
        "Version": str(version["VersionNumber"]),
    }
    in_service_at = time.time() + duration(call.region, "group ready")
    return Member(instance["InstanceId"], template, in_service_at)
