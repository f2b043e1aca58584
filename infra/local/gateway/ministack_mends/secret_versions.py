"""A secret's versions. ministack lets two share a label, overwrites one, and drops old ones."""

import time
import uuid
from typing import Any

from ministack.core.responses import error_response_json, json_response
from ministack.services import secretsmanager

from ..wire import Json

CURRENT, PREVIOUS = "AWSCURRENT", "AWSPREVIOUS"
VALUES = ("SecretString", "SecretBinary")

plain_create = secretsmanager._create_secret
plain_update = secretsmanager._update_secret
plain_put = secretsmanager._put_secret_value


def has_value(given: Json) -> bool:
    return any(name in given for name in VALUES)


def live_secret(name: str) -> Json | None:
    secret: Json | None = secretsmanager._resolve(name)[1]
    return secret if secret and not secret["DeletedDate"] else None


def move_label(secret: Json, label: str, version: str) -> None:
    holder = secretsmanager._find_stage_version(secret, label)[0]
    secretsmanager._remove_stage_everywhere(secret, label)
    secretsmanager._add_stage(secret, version, label)
    if label == CURRENT and holder not in (None, version):
        move_label(secret, PREVIOUS, holder)


def add_version(secret: Json, given: Json) -> Any:
    """The request's token is the version's id. A version that has no label left can be read."""
    version = given.get("ClientRequestToken") or str(uuid.uuid4())
    value, versions = {name: given.get(name) for name in VALUES}, secret["Versions"]
    if version not in versions:
        labels = given.get("VersionStages", [CURRENT]) + ([] if versions else [CURRENT])
        secret["LastChangedDate"] = int(time.time())
        versions[version] = value | {"CreatedDate": secret["LastChangedDate"], "Stages": []}
        for label in labels:
            move_label(secret, label, version)
    elif any(versions[version][name] != value[name] for name in VALUES):
        problem = f"You can't modify the existing version {version}, only create a new one."
        return error_response_json("ResourceExistsException", problem, 400)
    names = {"ARN": secret["ARN"], "Name": secret["Name"]}
    return json_response(
        names | {"VersionId": version, "VersionStages": versions[version]["Stages"]}
    )


def create(given: Json) -> Any:
    if secretsmanager._resolve(given["Name"])[1] and not live_secret(given["Name"]):
        problem = "A secret with this name is already scheduled for deletion."
        return error_response_json("InvalidRequestException", problem, 400)
    reply = plain_create(given)
    secret = live_secret(given["Name"]) if reply[0] == 200 else None
    if not secret:
        return reply
    secret["Versions"] = {}
    if has_value(given):
        return add_version(secret, given)
    return json_response({"ARN": secret["ARN"], "Name": secret["Name"]})


def update(given: Json) -> Any:
    reply = plain_update({name: value for name, value in given.items() if name not in VALUES})
    secret = live_secret(given["SecretId"]) if reply[0] == 200 else None
    return add_version(secret, given) if secret and has_value(given) else reply


def put(given: Json) -> Any:
    secret = live_secret(given["SecretId"])
    return add_version(secret, given) if secret else plain_put(given)


def install() -> None:
    secretsmanager._create_secret = create
    secretsmanager._update_secret = update
    secretsmanager._put_secret_value = put
