"""New user data for an instance. moto wants it encoded twice, and takes it while the host runs."""

import base64

from moto.core.types import Base64EncodedString

from ..cloud import Call, mend
from ..wire import Json, require
from .instance_settings import described, model
from .limits import LARGEST_USER_DATA


@mend("ec2", "ModifyInstanceAttribute")
def modify(call: Call) -> Json:
    if "UserData" not in call.params:
        return call.proceed()
    instance, data = call.params["InstanceId"], call.params["UserData"].get("Value") or b""
    is_stopped = described(call, instance)["State"]["Name"] == "stopped"
    problem = f"The instance '{instance}' is not in the 'stopped' state."
    require(is_stopped, "IncorrectInstanceState", problem)
    fits = len(data) <= LARGEST_USER_DATA
    require(fits, "InvalidParameterValue", "User data is limited to 16384 bytes.")
    encoded = Base64EncodedString.from_encoded_bytes(base64.b64encode(data))
    model(call, instance).user_data = encoded if data else None
    return {}
