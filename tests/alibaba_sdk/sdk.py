"""Calls Alibaba's own SDKs by action name, with a dummy key and only on loopback."""

import importlib
import inspect
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from alibabacloud_tea_openapi.utils_models import Config

Json = dict[str, Any]

PACKAGES = {
    "cs": "alibabacloud_cs20151215",
    "ecs": "alibabacloud_ecs20140526",
    "vpc": "alibabacloud_vpc20160428",
}
KEY_ID = "DummyAccessKeyId"
KEY_SECRET = "DummyAccessKeySecret"


@cache
def models(service: str) -> Any:
    # Each SDK takes seconds to import, so only those that are used are loaded.
    return importlib.import_module(f"{PACKAGES[service]}.models")


def connect(service: str, endpoint: str, key_id: str = KEY_ID, secret: str = KEY_SECRET) -> Any:
    url = urlsplit(endpoint)
    if url.scheme != "http" or url.hostname != "127.0.0.1":
        raise SystemExit(f"{endpoint} is not of the form http://127.0.0.1:PORT")
    config = Config(
        access_key_id=key_id,
        access_key_secret=secret,
        endpoint=url.netloc,
        protocol="http",
        no_proxy="127.0.0.1",
        read_timeout=60_000,
    )
    return importlib.import_module(f"{PACKAGES[service]}.client").Client(config)


def method_for(client: Any, action: str) -> Any:
    for name in dir(client):
        if name.replace("_", "") == action.lower():
            return getattr(client, name)
    raise LookupError(f"the SDK has no action {action}")


def request_model(service: str, action: str, fields: Json) -> Any:
    """Takes the names on the wire, and drops those that the model lacks. None if there is none."""
    model = getattr(models(service), f"{action}Request", None)
    return model().from_map(fields) if model else None


def path_arguments(method: Any) -> list[str]:
    return [name for name in inspect.signature(method).parameters if name != "request"]
