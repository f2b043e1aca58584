"""Which resources are still coming, and which are going."""

import time
from collections.abc import Callable

from ..cloud import TIMERS, Call
from ..weather import duration

READY_AT: dict[str, float] = {}
LEAVING: set[str] = set()


def start(call: Call, resource: str, wait: str) -> None:
    READY_AT[resource] = time.time() + duration(call.region, wait)


def is_pending(resource: str) -> bool:
    return time.time() < READY_AT.get(resource, 0)


def leave(call: Call, resource: str, wait: str, remove: Callable[[], object]) -> None:
    def finish() -> None:
        LEAVING.discard(resource)
        READY_AT.pop(resource, None)
        remove()

    if resource not in LEAVING:
        LEAVING.add(resource)
        TIMERS.after(duration(call.region, wait), finish)
