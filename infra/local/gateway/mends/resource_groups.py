"""Resource groups. moto knows one only by a member that AWS has deprecated."""

from ..cloud import Call, mend
from ..wire import Json, require


@mend("resource-groups", "DeleteGroup", "GetGroup", "UpdateGroup")
def accept_name_or_arn(call: Call) -> Json:
    if group := call.params.pop("Group", None):
        call.params["GroupName"] = group.rpartition(":group/")[2]
    return call.proceed()


@mend("resource-groups", "CreateGroup")
def refuse_duplicate(call: Call) -> Json:
    groups = call.same_service("ListGroups")["GroupIdentifiers"]
    is_free = all(group["GroupName"] != call.params["Name"] for group in groups)
    require(is_free, "BadRequestException", "Cannot create group: group already exists")
    return call.proceed()
