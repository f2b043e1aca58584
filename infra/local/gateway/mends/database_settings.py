"""A database's settings. moto gives all databases one resource id, and has no default groups."""

import uuid
from typing import Any

from moto.rds.models import rds_backends

from ..cloud import Call, mend
from ..moto_bridge import service_model
from ..overlay import Overlay
from ..wire import ACCOUNT, Json, require
from .lookups import database_of

SETTINGS = Overlay(
    "DBParameterGroups",
    "DBPortNumber > Endpoint.Port",
    "EnablePerformanceInsights > PerformanceInsightsEnabled",
    "NetworkType",
    "OptionGroupMemberships",
    "SourceDBInstanceIdentifier > ReadReplicaSourceDBInstanceIdentifier",
)
INHERITED = (
    "AllocatedStorage",
    "DBInstanceClass",
    "DBName",
    "Engine",
    "EngineVersion",
    "Iops",
    "KmsKeyId",
    "LicenseModel",
    "MasterUsername",
    "StorageEncrypted",
    "StorageThroughput",
    "StorageType",
)
"""What a replica takes from its source."""


def model(call: Call) -> Any:
    backend = rds_backends[ACCOUNT][call.region]
    return backend.describe_db_instances(call.params["DBInstanceIdentifier"])[0]


def take_groups(call: Call) -> Json:
    """The groups that a call names, as a reply shows them. Any default group is taken to exist."""
    shown = {}
    for member, listed, status in (
        ("DBParameterGroupName", "DBParameterGroups", "ParameterApplyStatus"),
        ("OptionGroupName", "OptionGroupMemberships", "Status"),
    ):
        if name := call.params.get(member):
            shown[listed] = [{member: name, status: "in-sync"}]
            if name.startswith(("default.", "default:")):
                del call.params[member]
    return shown


@mend("rds", "CreateDBInstance")
def create(call: Call) -> Json:
    groups = take_groups(call)
    call.proceed()
    resource_id = model(call).dbi_resource_id = f"db-{uuid.uuid4().hex[:26].upper()}"
    SETTINGS.remember(resource_id, call.params | groups)
    return {"DBInstance": database_of(call)}


@mend("rds", "CreateDBInstanceReadReplica")
def create_replica(call: Call) -> Json:
    """moto's replica shares its source's tags, lists and secret, so we make a plain database."""
    source = database_of(call, "SourceDBInstanceIdentifier")
    require(
        source["DBInstanceStatus"] == "available" and source["BackupRetentionPeriod"],
        "InvalidDBInstanceState",
        "The source must be available, and have automated backups.",
    )
    params = {name: source[name] for name in INHERITED if name in source}
    params |= {"BackupRetentionPeriod": 0, "Port": source["Endpoint"]["Port"]}
    is_local = not call.params["SourceDBInstanceIdentifier"].startswith("arn:")
    if is_local and "DBSubnetGroup" in source:
        params["DBSubnetGroupName"] = source["DBSubnetGroup"]["DBSubnetGroupName"]
    known = service_model("rds").operation_model("CreateDBInstance").input_shape.members
    params |= {name: value for name, value in call.params.items() if name in known}
    replica = call.same_service("CreateDBInstance", **params)["DBInstance"]
    SETTINGS.remember(replica["DbiResourceId"], call.params)
    return {"DBInstance": database_of(call)}


def version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]


def refuse_to_go_back(given: Json, before: Json) -> None:
    size, running = before["AllocatedStorage"], before["EngineVersion"]
    problem = "Invalid storage size: a database's storage cannot shrink."
    require(given.get("AllocatedStorage", size) >= size, "InvalidParameterCombination", problem)
    wanted = given.get("EngineVersion") or running
    asked = version_numbers(wanted)
    problem = f"Cannot upgrade {before['Engine']} from {running} to {wanted}"
    require(asked >= version_numbers(running)[: len(asked)], "InvalidParameterCombination", problem)


@mend("rds", "ModifyDBInstance")
def modify(call: Call) -> Json:
    before, groups = database_of(call), take_groups(call)
    refuse_to_go_back(call.params, before)
    if "MasterUserSecret" in before and call.params.get("ManageMasterUserPassword") is False:
        problem = "MasterUserPassword is required to turn off ManageMasterUserPassword."
        require("MasterUserPassword" in call.params, "InvalidParameterCombination", problem)

    size = call.params.get("AllocatedStorage") or before["AllocatedStorage"]
    problem = "Max storage size must be greater than storage size"
    fits = (call.params.get("MaxAllocatedStorage") or size) >= size
    require(fits, "InvalidParameterCombination", problem)
    # moto drops a throughput that it is given before the type that allows one.
    throughput = call.params.pop("StorageThroughput", before.get("StorageThroughput"))
    database = model(call)
    reply = call.proceed()
    database.storage_throughput = throughput
    SETTINGS.remember(before["DbiResourceId"], call.params | groups)
    call.params["DBInstanceIdentifier"] = reply["DBInstance"]["DBInstanceIdentifier"]
    return {"DBInstance": database_of(call)}


@mend("rds", "DescribeDBInstances")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for database in reply["DBInstances"]:
        database.setdefault("NetworkType", "IPV4")
        SETTINGS.lay_over(database["DbiResourceId"], database)
        for member, applies in (
            ("Iops", database.get("StorageType") not in ("gp2", "standard")),
            ("MonitoringRoleArn", database.get("MonitoringInterval")),
            ("PerformanceInsightsRetentionPeriod", database.get("PerformanceInsightsEnabled")),
        ):
            if not applies:
                database.pop(member, None)
    return reply
