"""The log of calls, and the faults that tests ask for."""

import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from .wire import Request


def mentions_any(region: str, text: str, mentions: list[str]) -> bool:
    """Tests share a cloud, so each names its own region and names. No mentions means every call."""
    return not mentions or region in mentions or any(mention in text for mention in mentions)


@dataclass
class Entry:
    at: float
    service: str
    region: str
    action: str
    mutates: bool
    size: int
    text: str
    caller: str
    """Which of stackdrop's functions made it, if one did."""
    error: str | None = None


@dataclass
class Fault:
    action: str
    """A regular expression for the whole of `service:Action`."""
    mentions: list[str] = field(default_factory=list)
    containing: str = ""
    effect: Literal["error", "lose-reply", "kill"] = "error"
    """`kill` makes the call, and then kills every function before the reply."""
    status: int = 403
    code: str = "UnauthorizedOperation"
    message: str = "You are not authorized to perform this operation."
    skip: int = 0
    times: int | None = None
    once_each: bool = False
    """Spares a request that is the same as one already struck."""
    struck: list[str] = field(default_factory=list)

    def strikes(self, request: Request) -> bool:
        applies = (
            re.fullmatch(self.action, f"{request.service}:{request.action}") is not None
            and self.containing in request.text
            and mentions_any(request.region, request.text, self.mentions)
            and (self.times is None or len(self.struck) < self.times)
            and not (self.once_each and request.text in self.struck)
        )
        if applies and self.skip:
            self.skip -= 1
            return False
        if applies:
            self.struck.append(request.text)
        return applies


LOG: deque[Entry] = deque(maxlen=200_000)
FAULTS: dict[str, Fault] = {}
LOCK = threading.Lock()


def log(request: Request) -> Entry:
    # A secret's value has no place even in a local log.
    text = "" if request.service == "secretsmanager" else request.text[: request.longest_logged]
    size = len(request.body)
    app = re.search(r"app/stackdrop-(\w+)", request.headers.get("x-amz-user-agent", ""))
    entry = Entry(
        time.time(),
        request.service,
        request.region,
        request.action,
        request.mutates,
        size,
        text,
        app[1] if app else "",
    )
    with LOCK:
        LOG.append(entry)
    return entry


def calls(since: float, mentions: list[str]) -> list[Entry]:
    with LOCK:
        recent = [entry for entry in LOG if entry.at >= since]
    return [entry for entry in recent if mentions_any(entry.region, entry.text, mentions)]


def strike(request: Request) -> Fault | None:
    with LOCK:
        return next((fault for fault in FAULTS.values() if fault.strikes(request)), None)
