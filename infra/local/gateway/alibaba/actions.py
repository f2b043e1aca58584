"""The register of actions: where each is served, and what it accepts."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..wire import Json
from .errors import check_range

Item = TypeVar("Item")


@dataclass
class Call:
    region: str
    params: Json
    """The query and the body together, with their types checked."""
    ids: dict[str, str]
    """What the path names."""


Handler = Callable[[Call], Json | list[Json]]


@dataclass
class Action:
    handler: Handler
    method: str
    path: str
    query: Json
    body: Json
    required: list[str]

    def ids_in(self, path: str) -> dict[str, str] | None:
        """None if the path is not this action's."""
        found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", self.path), path)
        return found.groupdict() if found else None


ACTIONS: dict[tuple[str, str], Action] = {}


def rpc(name: str, query: Json, required: str = "") -> Callable[[Handler], Handler]:
    """Registers a VPC or ECS action, named as in `vpc:CreateVpc`."""

    def register(handler: Handler) -> Handler:
        service, _, action = name.partition(":")
        accepted = query | {"RegionId": str}
        ACTIONS[service, action] = Action(handler, "POST", "/", accepted, {}, required.split())
        return handler

    return register


def rest(
    name: str, route: str, query: Json | None = None, body: Json | None = None, required: str = ""
) -> Callable[[Handler], Handler]:
    """Registers a CS action at a route such as `GET /clusters/{cluster}`."""

    def register(handler: Handler) -> Handler:
        method, path = route.split()
        ACTIONS["cs", name] = Action(
            handler, method, path, query or {}, body or {}, required.split()
        )
        return handler

    return register


def numbered_page(
    items: list[Item], given: Json, names: tuple[str, str, str], largest: int
) -> tuple[list[Item], Json]:
    """One page, and its number, its size and the total under the API's `names` for them."""
    number_name, size_name, total_name = names
    check_range(given, number_name, 1, 2**31 - 1)
    check_range(given, size_name, 1, largest)
    number, size = given.get(number_name, 1), given.get(size_name, 10)
    info = {number_name: number, size_name: size, total_name: len(items)}
    return items[(number - 1) * size : number * size], info


def rpc_page(items: list[Item], given: Json) -> tuple[list[Item], Json]:
    return numbered_page(items, given, ("PageNumber", "PageSize", "TotalCount"), 50)


def rest_page(items: list[Item], given: Json) -> tuple[list[Item], Json]:
    return numbered_page(items, given, ("page_number", "page_size", "total_count"), 100)


def matches(reply: Json, given: Json, names: str) -> bool:
    """Whether a listed thing passes the filters that have the same names as its fields."""
    return all(given[name] == reply[name] for name in names.split() if given.get(name))
