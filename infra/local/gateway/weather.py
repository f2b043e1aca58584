"""How slow, how stale and how strict a region is. By default it is quick and exact."""

import random
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from .wire import AwsError, Request

SECONDS = {
    "nat ready": 100,
    "nat gone": 55,
    "balancer ready": 155,
    "balancer gone": 15,
    "instance ready": 15,
    "instance gone": 50,
    "group ready": 45,
    "group gone": 90,
    "volume ready": 5,
    "profile usable": 10,
    "database ready": 420,
    "database gone": 300,
    # Alibaba Cloud's.
    "cluster ready": 600,
    "cluster updated": 30,
    "cluster upgraded": 600,
    "cluster gone": 240,
    "pool ready": 120,
    "pool gone": 90,
    "network ready": 5,
}
"""What each usually takes. AWS's times come from public Terraform logs."""


@dataclass
class Weather:
    time_scale: float = 0.01
    """1 is AWS's own pace."""
    seconds: dict[str, float] = field(default_factory=dict)
    """Waits that are exactly this long, whatever the scale."""
    variation: float = 0
    """Each wait is up to this fraction longer or shorter, the same for the same seed."""
    seed: int = 0
    latency: float = 0
    hidden_for: float = 0
    """How many seconds a new resource is left out of reads."""
    missed_reads: list[int] = field(default_factory=list)
    """Which reads, counting from 1, miss each new resource."""
    rate_limits: bool = False
    cluster_failure: str | None = None
    """An Alibaba cluster that is made while this is set fails, with this message."""
    unauthorised_roles: bool = False
    """The account has not granted Alibaba's container service its roles."""


WEATHER: defaultdict[str, Weather] = defaultdict(Weather)
BUCKETS: dict[tuple[str, str], tuple[float, float]] = {}
LOCK = threading.Lock()


def duration(region: str, wait: str) -> float:
    weather = WEATHER[region]
    factor = 1 + weather.variation * random.Random(f"{weather.seed} {wait}").uniform(-1, 1)
    return weather.seconds.get(wait, SECONDS[wait] * weather.time_scale * factor)


def limits(request: Request) -> list[tuple[str, float, float]]:
    """The token buckets that a call draws on: name, capacity and refill each second."""
    action = request.action
    if request.service == "elasticloadbalancing":
        own = (action, 10, 0.2) if action == "CreateLoadBalancer" else ("elb writes", 20, 3.0)
        return [("elb", 40, 10), own] if request.mutates else [("elb", 40, 10)]
    if request.service != "ec2":
        return []
    if not request.mutates:
        unfiltered = request.form.keys() <= {"Action", "Version"}
        return [(f"{action} all", 50, 10)] if unfiltered else [(action, 100, 20)]
    special = {"RunInstances": (5, 2), "NatGateway": (10, 1), "Tags": (100, 10), "Volume": (100, 5)}
    return [
        (action, *next((limit for end, limit in special.items() if action.endswith(end)), (50, 5)))
    ]


def admit(request: Request) -> None:
    """Applies the latency and the rate limits."""
    region = request.scope[0]
    weather = WEATHER[region]
    time.sleep(weather.latency)
    with LOCK:
        for name, capacity, refill in limits(request) if weather.rate_limits else []:
            now = time.monotonic()
            tokens, then = BUCKETS.get((region, name), (capacity, now))
            tokens = min(capacity, tokens + (now - then) * refill)
            if tokens < 1 and request.service == "ec2":
                raise AwsError("RequestLimitExceeded", "Request limit exceeded.", 503)
            if tokens < 1:
                raise AwsError("ThrottlingException", "Rate exceeded")
            BUCKETS[region, name] = (tokens - 1, now)
