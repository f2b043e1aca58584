"""Repeated creates. moto ignores client tokens, and refuses what AWS would answer again."""

import copy

from ..cloud import Call, mend
from ..wire import AwsError, Json

TAKE_TOKENS = (
    "CreateLaunchTemplate",
    "CreateLaunchTemplateVersion",
    "CreateNatGateway",
    "CreateNetworkInterface",
    "CreateRouteTable",
    "CreateVolume",
    "RunInstances",
)
ANSWERED: dict[tuple[str, str, str], tuple[Json, Json]] = {}
SETTINGS: dict[str, Json] = {}


@mend("ec2", *TAKE_TOKENS)
def honour_token(call: Call) -> Json:
    token = call.params.get("ClientToken")
    if not token:
        return call.proceed()
    if len(token) > 64 or not token.isascii():
        raise AwsError("InvalidParameterValue", "A client token is at most 64 ASCII characters.")
    key, asked = (call.region, call.action, token), copy.deepcopy(call.params)
    if key not in ANSWERED:
        ANSWERED[key] = (asked, call.proceed())
    first, reply = ANSWERED[key]
    if asked != first:
        raise AwsError("IdempotentParameterMismatch", "The token was used with other parameters.")
    return copy.deepcopy(reply)


@mend("elasticloadbalancing", "CreateLoadBalancer", "CreateTargetGroup")
def succeed_again_on_identical_settings(call: Call) -> Json:
    thing = call.action.removeprefix("Create")
    settings = {name: value for name, value in call.params.items() if name != "Tags"}
    for existing in call.same_service(f"Describe{thing}s")[f"{thing}s"]:
        if existing[f"{thing}Name"] == settings["Name"]:
            if SETTINGS.get(existing[f"{thing}Arn"]) == settings:
                return {f"{thing}s": [existing]}
            raise AwsError(
                f"Duplicate{thing}Name", "One with this name exists, with other settings."
            )
    reply = call.proceed()
    SETTINGS[reply[f"{thing}s"][0][f"{thing}Arn"]] = settings
    return reply
