"""What stackdrop's functions have used so far, for the benchmark's bill."""

import contextlib
import json
import math
import os
import threading
from collections import Counter
from pathlib import Path

from .ministack_process import Ministack
from .wire import Json, Request, Response

USED: Counter[str] = Counter()
LOCK = threading.Lock()


def blocks(item: object, size: int) -> int:
    """JSON is longer than what DynamoDB counts, so this errs upwards."""
    return math.ceil(len(json.dumps(item)) / size)


def units(request: Request, response: Response) -> tuple[str, int]:
    match request.service, request.action:
        case "dynamodb", "PutItem":
            return "write units", blocks(json.loads(request.body)["Item"], 1024)
        case "dynamodb", "TransactWriteItems":
            writes = json.loads(request.body)["TransactItems"]
            items = [write.get("Put", {}).get("Item") for write in writes]
            return "write units", 2 * sum(blocks(item, 1024) for item in items)
        case "dynamodb", "BatchGetItem":
            (asked,) = json.loads(request.body)["RequestItems"].values()
            found = json.loads(response.body).get("Responses", {}).values()
            extra = sum(blocks(item, 4096) - 1 for items in found for item in items)
            return "read units", len(asked["Keys"]) + extra
        case "dynamodb", _:
            return "read units", math.ceil(len(response.body) / 4096)
        case "s3", _:
            return "s3 writes" if request.mutates else "s3 reads", 1
        case _:
            return f"{request.service} requests", 1


def count(request: Request, response: Response) -> None:
    name, amount = units(request, response)
    with LOCK:
        USED[name] += amount


def usage(ministack: Ministack) -> Json:
    lines = ministack.log.read_text(errors="replace").splitlines()
    invocations = [line.split()[1:] for line in lines if line.startswith("INVOKED ")]
    ticks = peak = 0
    for pid in ministack.function_processes():
        with contextlib.suppress(OSError):
            stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            status = Path(f"/proc/{pid}/status").read_text()
            ticks += int(stat[11]) + int(stat[12])
            peak = max(peak, int(status.partition("VmHWM:")[2].split()[0]))
    with LOCK:
        counted = dict(USED)
    return counted | {
        "invocations": len(invocations),
        "gigabyte seconds": sum(int(size) / 1024 * float(time) for size, time in invocations),
        "cpu seconds": ticks / os.sysconf("SC_CLK_TCK"),
        "peak mebibytes": peak / 1024,
    }
