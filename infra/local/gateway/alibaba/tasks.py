"""The tasks by which the container service reports on slow work."""

from collections.abc import Callable

from ..wire import Json
from .actions import Call, rest, rest_page
from .request import new_request_id
from .shapes import fields
from .state import CLUSTERS, TASKS, Cluster, Task, after, new_id


def start_task(
    cluster: Cluster,
    type: str,
    wait: str,
    finish: Callable[[], object],
    *,
    pool: str | None = None,
    error: Json | None = None,
) -> Json:
    """Calls `finish` after the wait. Returns the fields that every reply with a task has."""
    target = {"id": pool, "type": "nodepool"} if pool else {"id": cluster.id, "type": "cluster"}
    task = Task(
        id=new_id("T-", 24), region=cluster.region, cluster=cluster.id, type=type, target=target
    )

    def end() -> None:
        finish()
        task.state, task.error = "fail" if error else "success", error

    after(cluster.region, wait, end)
    return {"request_id": new_request_id(), "task_id": TASKS.add(task).id}


def task_reply(task: Task) -> Json:
    return {
        "created": task.created,
        "state": task.state,
        "task_id": task.id,
        "task_type": task.type,
        "updated": task.created,
    } | ({"error": task.error} if task.error else {})


@rest("DescribeTaskInfo", "GET /tasks/{task}")
def describe_task(call: Call) -> Json:
    task = TASKS.get(call.region, call.ids["task"])
    details = {"cluster_id": task.cluster, "events": [], "stages": [], "target": task.target}
    return task_reply(task) | details


@rest(
    "DescribeClusterTasks",
    "GET /clusters/{cluster}/tasks",
    query=fields(integers="page_number page_size"),
)
def describe_tasks(call: Call) -> Json:
    cluster = CLUSTERS.get(call.region, call.ids["cluster"])
    tasks = [task for task in TASKS.within(call.region) if task.cluster == cluster.id]
    page, info = rest_page([task_reply(task) for task in reversed(tasks)], call.params)
    return {"page_info": info, "requestId": new_request_id(), "tasks": page}
