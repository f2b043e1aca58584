"""Input that AWS refuses and moto accepts."""

import base64
import re
import time

from ..cloud import Call, aws, mend
from ..weather import duration
from ..wire import Json, require

LARGEST_USER_DATA = 16 * 1024
PROFILES_MADE: dict[str, float] = {}


@mend("ec2", "RunInstances", "CreateLaunchTemplate", "CreateLaunchTemplateVersion")
def limit_user_data(call: Call) -> Json:
    encoded = call.params.get("LaunchTemplateData", call.params).get("UserData", "")
    fits = len(base64.b64decode(encoded)) <= LARGEST_USER_DATA
    require(fits, "InvalidUserData.Malformed", "User data is limited to 16384 bytes.")
    return call.proceed()


@mend("ec2", "RunInstances")
def check_references(call: Call) -> Json:
    check_launch(call, call.params)
    return call.proceed()


def check_launch(call: Call, launch: Json, code: str | None = None) -> None:
    """Auto Scaling makes the same checks of a template, and reports them under one `code`."""
    if image := launch.get("ImageId"):
        exists = call.find("Images", "image-id", image)
        require(exists, code or "InvalidAMIID.NotFound", f"No image {image}.")
    if key := launch.get("KeyName"):
        exists = call.find("KeyPairs", "key-name", key)
        require(exists, code or "InvalidKeyPair.NotFound", f"No key {key}.")
    if profile := launch.get("IamInstanceProfile"):
        name = profile.get("Name") or profile["Arn"].rpartition("/")[2]
        known = aws("iam", call.region, "ListInstanceProfiles")["InstanceProfiles"]
        usable_at = PROFILES_MADE.get(name, 0) + duration(call.region, "profile usable")
        usable = (
            any(found["InstanceProfileName"] == name for found in known)
            and time.time() >= usable_at
        )
        problem = (
            f"Value ({name}) for parameter iamInstanceProfile.name is invalid. "
            "Invalid IAM Instance Profile name"
        )
        require(usable, code or "InvalidParameterValue", problem)


@mend("iam", "CreateRole", "CreateInstanceProfile")
def check_iam_names(call: Call) -> Json:
    thing = call.action.removeprefix("Create")
    name, longest = call.params[f"{thing}Name"], 64 if thing == "Role" else 128
    require(
        re.fullmatch(rf"[\w+=,.@-]{{1,{longest}}}", name), "ValidationError", f"Bad name {name}."
    )
    path = call.params.get("Path", "/")
    require(
        re.fullmatch(r"/|/[!-~]{1,510}/", path), "ValidationError", "A path starts and ends with /."
    )
    reply = call.proceed()
    if thing == "InstanceProfile":
        PROFILES_MADE[name] = time.time()
    return reply


@mend("elasticloadbalancing", "CreateLoadBalancer", "CreateTargetGroup")
def check_balancer_names(call: Call) -> Json:
    name = call.params["Name"]
    valid = re.fullmatch(r"(?!-|internal-)[A-Za-z0-9-]{1,32}(?<!-)", name)
    require(
        valid, "ValidationError", f"'{name}' must be up to 32 letters, digits and inner hyphens."
    )
    return call.proceed()


@mend("elasticloadbalancing", "CreateLoadBalancer")
def require_internet_gateway(call: Call) -> Json:
    mapped = [mapping["SubnetId"] for mapping in call.params.get("SubnetMappings", [])]
    subnets = call.params.get("Subnets") or mapped
    is_private = call.params.get("Scheme") == "internal" or call.params.get("Type") == "gateway"
    if subnets and not is_private:
        for subnet in call.find("Subnets", "subnet-id", subnets[0]):
            # AWS gives a default VPC a gateway, and moto does not.
            vpc = call.find("Vpcs", "vpc-id", subnet["VpcId"])[0]
            gateways = call.find("InternetGateways", "attachment.vpc-id", vpc["VpcId"])
            problem = f"VPC {vpc['VpcId']} has no internet gateway"
            require(gateways or vpc["IsDefault"], "InvalidSubnet", problem)
    return call.proceed()


@mend("ec2", "ModifyVolume")
def refuse_to_shrink(call: Call) -> Json:
    size = call.ec2("DescribeVolumes", VolumeIds=[call.params["VolumeId"]])["Volumes"][0]["Size"]
    require(
        call.params.get("Size", size) >= size, "InvalidParameterValue", "A volume cannot shrink."
    )
    return call.proceed()
