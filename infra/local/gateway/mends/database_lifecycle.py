"""Databases take time to come and to go, and refuse most calls meanwhile."""

from ..cloud import Call, mend
from ..wire import Json, require
from .lookups import database_of
from .waits import LEAVING, is_pending, leave, start


@mend("rds", "CreateDBInstance")
def create(call: Call) -> Json:
    start(call, call.proceed()["DBInstance"]["DbiResourceId"], "database ready")
    return {"DBInstance": database_of(call)}


@mend("rds", "DescribeDBInstances")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for database in reply["DBInstances"]:
        if is_pending(database["DbiResourceId"]):
            database["DBInstanceStatus"] = "creating"
            del database["Endpoint"]
        if database["DbiResourceId"] in LEAVING:
            database["DBInstanceStatus"] = "deleting"
    return reply


def require_available(database: Json) -> None:
    problem = f"Database instance {database['DBInstanceIdentifier']} is not in available state."
    require(database["DBInstanceStatus"] == "available", "InvalidDBInstanceState", problem)


@mend("rds", "ModifyDBInstance")
def modify(call: Call) -> Json:
    require_available(database_of(call))
    return call.proceed()


@mend("rds", "DeleteDBInstance")
def delete(call: Call) -> Json:
    """moto is called only when the time is up, so whatever can fail must come first."""
    database, name = database_of(call), call.params["DBInstanceIdentifier"]
    is_leaving = database["DBInstanceStatus"] == "deleting"
    require(not is_leaving, "InvalidDBInstanceState", f"Instance {name} is already being deleted.")
    problem = "Cannot delete protected DB Instance, please disable deletion protection."
    require(not database.get("DeletionProtection"), "InvalidParameterCombination", problem)
    snapshot = call.params.pop("FinalDBSnapshotIdentifier", None)
    problem = "Give either FinalDBSnapshotIdentifier or SkipFinalSnapshot."
    skips = call.params.get("SkipFinalSnapshot", False)
    require(bool(snapshot) != skips, "InvalidParameterCombination", problem)
    if snapshot:
        require_available(database)
        call.same_service(
            "CreateDBSnapshot", DBInstanceIdentifier=name, DBSnapshotIdentifier=snapshot
        )
    leave(call, database["DbiResourceId"], "database gone", call.proceed)
    return {"DBInstance": database_of(call)}
