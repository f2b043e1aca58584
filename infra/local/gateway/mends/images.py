"""Images. moto lacks Canonical's, the parameters that name them, and any that a real file names."""

import hashlib
import re

from ..cloud import Call, mend
from ..wire import Json

PARAMETER = re.compile(
    r"/aws/service/canonical/ubuntu/server/([\d.]+)/stable/current/(amd64|arm64)/hvm/ebs-gp3/ami-id"
)
WELL_FORMED = re.compile(r"ami-(?!0{17})([0-9a-f]{8}|[0-9a-f]{17})")
"""Any such image is taken to exist, but for the one of all zeros."""
IMAGES: dict[tuple[str, str], Json] = {}


@mend("ssm", "GetParameter")
def parameter(call: Call) -> Json:
    name = call.params["Name"]
    found = PARAMETER.fullmatch(name)
    if not found:
        return call.proceed()
    image_id = f"ami-{hashlib.sha256(f'{call.region} {name}'.encode()).hexdigest()[:17]}"
    IMAGES[call.region, image_id] = image(
        image_id,
        f"ubuntu/images/hvm-ssd-gp3/ubuntu-{found[1]}-{found[2]}-server",
        "x86_64" if found[2] == "amd64" else "arm64",
    )
    return {"Parameter": {"Name": name, "Type": "String", "Value": image_id, "Version": 1}}


def image(image_id: str, name: str, architecture: str) -> Json:
    return {
        "ImageId": image_id,
        "Name": name,
        "Architecture": architecture,
        "OwnerId": "099720109477",
        "State": "available",
        "RootDeviceType": "ebs",
        "RootDeviceName": "/dev/sda1",
        "BlockDeviceMappings": [
            {"DeviceName": "/dev/sda1", "Ebs": {"VolumeSize": 8, "VolumeType": "gp3"}}
        ],
    }


@mend("ec2", "DescribeImages")
def describe(call: Call) -> Json:
    filtered = [
        each["Values"] for each in call.params.get("Filters", []) if each["Name"] == "image-id"
    ]
    ids: list[str] = call.params.get("ImageIds") or next(iter(filtered), [])
    for each in filter(WELL_FORMED.fullmatch, ids):
        IMAGES.setdefault((call.region, each), image(each, each, "x86_64"))
    if ids and all((call.region, each) in IMAGES for each in ids):
        return {"Images": [IMAGES[call.region, each] for each in ids]}
    return call.proceed()
