"""One region of the stand-in, reached through the SDKs and the gateway's control verbs."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.request import ProxyHandler, build_opener

import sdk
from alibabacloud_tea_openapi.exceptions import AlibabaCloudException
from sdk import Json

PATIENCE_SECONDS = 60


class Account:
    def __init__(self, endpoint: str, region: str) -> None:
        self.endpoint, self.region = endpoint, region
        self.clients = {service: sdk.connect(service, endpoint) for service in sdk.PACKAGES}

    def call(self, service: str, action: str, *ids: str, **fields: Any) -> Any:
        """Takes fields by their names on the wire, and returns the SDK's model of the reply."""
        model = sdk.request_model(service, action, fields)
        assert not fields or fields.keys() <= model.to_map().keys(), f"{action} lacks a field"
        method = sdk.method_for(self.clients[service], action)
        return (method(*ids) if model is None else method(*ids, model)).body

    def cs(self, action: str, *ids: str, **fields: Any) -> Any:
        return self.call("cs", action, *ids, **fields)

    def vpc(self, action: str, **fields: Any) -> Any:
        return self.call("vpc", action, RegionId=self.region, **fields)

    def ecs(self, action: str, **fields: Any) -> Any:
        return self.call("ecs", action, RegionId=self.region, **fields)

    def control(self, verb: str, **given: Any) -> Any:
        url, body = f"{self.endpoint}/_gateway/{verb}", json.dumps(given).encode()
        with build_opener(ProxyHandler({})).open(url, body) as reply:
            return json.load(reply)

    def weather(self, **given: Any) -> None:
        """Waits take no time unless `seconds` names them, so that no check races a timer."""
        self.control("weather", region=self.region, time_scale=0, **given)

    def finish(self, started: Any) -> Any:
        """Waits for the task that a reply names, and returns it."""
        wait_until(lambda: self.cs("DescribeTaskInfo", started.task_id).state != "running")
        return self.cs("DescribeTaskInfo", started.task_id)

    def succeed(self, started: Any) -> None:
        task = self.finish(started)
        assert task.state == "success", task


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it took too long"
        time.sleep(0.1)


@contextmanager
def refused(code: str, saying: str = "") -> Iterator[None]:
    try:
        yield
    except AlibabaCloudException as error:
        assert error.code == code and saying in error.message, f"expected {code}, got {error}"
        assert error.request_id, "the error has no request id"
    else:
        raise AssertionError(f"expected {code}, but the call succeeded")


def tags(key: str, value: str) -> list[Json]:
    return [{"Key": key, "Value": value}]
