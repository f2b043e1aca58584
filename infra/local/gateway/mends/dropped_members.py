"""Settings that moto accepts and then forgets."""

from ..cloud import Call, mend
from ..overlay import Overlay
from ..wire import Json, require

NAMES = "PrivateDnsNameOptionsOnLaunch"
Overlay(
    "EnableDns64.Value > EnableDns64",
    f"EnableResourceNameDnsAAAARecordOnLaunch.Value > {NAMES}.EnableResourceNameDnsAAAARecord",
    f"PrivateDnsHostnameTypeOnLaunch > {NAMES}.HostnameType",
).serve("ec2", "Subnets", "SubnetId", "ModifySubnetAttribute")

Overlay("NetworkBorderGroup", "PublicIpv4Pool").serve(
    "ec2", "Addresses", "AllocationId", "AllocateAddress"
)

Overlay("Description.Value > Description").serve(
    "ec2", "NetworkInterfaces", "NetworkInterfaceId", "ModifyNetworkInterfaceAttribute"
)

Overlay("HealthCheckEnabled", "Matcher").serve(
    "elasticloadbalancing",
    "TargetGroups",
    "TargetGroupArn",
    "CreateTargetGroup",
    "ModifyTargetGroup",
)

ROTATION = Overlay("RotationPeriodInDays")


def key_of(call: Call) -> Json:
    return dict(call.same_service("DescribeKey", KeyId=call.params["KeyId"])["KeyMetadata"])


@mend("kms", "EnableKeyRotation", "DisableKeyRotation")
def set_rotation(call: Call) -> Json:
    key = key_of(call)
    require(key["KeyState"] != "Disabled", "DisabledException", f"{key['Arn']} is disabled.")
    ROTATION.remember(key["Arn"], {"RotationPeriodInDays": 365} | call.params)
    return call.proceed()


@mend("kms", "GetKeyRotationStatus")
def show_rotation(call: Call) -> Json:
    reply = call.proceed()
    if reply["KeyRotationEnabled"]:
        ROTATION.lay_over(key_of(call)["Arn"], reply)
    return reply
