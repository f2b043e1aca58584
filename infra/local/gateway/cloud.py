"""moto with our mends around it. Each sees a call, and decides whether and how to pass it on."""

import heapq
import itertools
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache

from moto.core.parse import PROTOCOL_PARSERS
from moto.core.serialize import get_serializer_class

from . import moto_bridge
from .moto_bridge import protocol_of, service_model
from .wire import Json, Request, Response

LOCK = threading.RLock()
"""moto takes no locks of its own, so it gets one request at a time."""


class Timers:
    """Delayed actions. Each cloud has its own, which it runs under its own lock."""

    def __init__(self) -> None:
        self.heap: list[tuple[float, int, Callable[[], object]]] = []
        self.numbers = itertools.count()

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        """Does something before the first request that comes once the time is up."""
        heapq.heappush(self.heap, (time.monotonic() + seconds, next(self.numbers), action))

    def run(self) -> None:
        while self.heap and self.heap[0][0] <= time.monotonic():
            try:
                heapq.heappop(self.heap)[2]()
            except Exception:
                # The request that happens to come next is not to blame.
                traceback.print_exc()


@dataclass
class Call:
    service: str
    region: str
    action: str
    params: Json
    external: bool
    """A client made it, and not a mend."""
    rest: list["Mend"] = field(default_factory=list)

    def proceed(self) -> Json:
        if not self.rest:
            return moto_bridge.call(self.service, self.region, self.action, self.params)
        next_mend, *rest = self.rest
        return next_mend(
            Call(self.service, self.region, self.action, self.params, self.external, rest)
        )

    def ec2(self, action: str, **params: object) -> Json:
        return aws("ec2", self.region, action, **params)

    def same_service(self, action: str, **params: object) -> Json:
        return aws(self.service, self.region, action, **params)

    def find(self, things: str, name: str, *values: str) -> list[Json]:
        """EC2's things of one sort that match one filter. Instances come without reservations."""
        reply = self.ec2(f"Describe{things}", Filters=[{"Name": name, "Values": list(values)}])
        if things == "Instances":
            return [
                found for found in instances_in(reply) if found["State"]["Name"] != "terminated"
            ]
        return list(reply[things])


Mend = Callable[[Call], Json]
MENDS: list[tuple[str, str, Mend]] = []
TIMERS = Timers()
run_timers = TIMERS.run


def mend(service: str, *actions: str) -> Callable[[Mend], Mend]:
    """Registers a mend for actions, which may hold `*`. The first registered is the outermost."""

    def register(function: Mend) -> Mend:
        MENDS.extend((service, action, function) for action in actions)
        return function

    return register


@cache
def mends_for(service: str, action: str) -> list[Mend]:
    return [fix for name, pattern, fix in MENDS if name == service and fnmatchcase(action, pattern)]


def aws(service: str, region: str, action: str, **params: object) -> Json:
    return Call(service, region, action, dict(params), False, mends_for(service, action)).proceed()


def instances_in(reply: Json) -> list[Json]:
    return [found for reservation in reply["Reservations"] for found in reservation["Instances"]]


def tags_of(thing: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in thing.get("Tags", [])}


def answer(request: Request) -> Response:
    region, service = request.scope
    with LOCK:
        run_timers()
        mends = mends_for(service, request.action)
        if not mends:
            return moto_bridge.send(request)
        model = service_model(service)
        operation, protocol = model.operation_model(request.action), protocol_of(model)
        values = {} if protocol.endswith("json") else request.form
        parts = {
            "values": values,
            "headers": request.headers,
            "body": request.body,
            "url_path": request.path,
            "url_params": {},
        }
        params = PROTOCOL_PARSERS[protocol](operation).parse(parts)
        reply = Call(service, region, request.action, dict(params), True, mends).proceed()
        wire = get_serializer_class(model.service_name, protocol)(operation).serialize(reply)
    body = wire["body"].encode() if isinstance(wire["body"], str) else wire["body"]
    return Response(wire["status_code"], body, list(wire["headers"].items()))
