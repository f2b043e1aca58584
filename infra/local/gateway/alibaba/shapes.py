"""What an action accepts. A shape is a type, a list of one shape, or a dict of shapes by name."""

import json
import re
from typing import Any

from ..wire import Json
from .errors import Refusal, invalid

Shape = Any
TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
}


def fields(
    strings: str = "", /, *, integers: str = "", booleans: str = "", lists: str = "", **rest: Shape
) -> Json:
    """Takes names separated by spaces. `lists` are lists of strings."""
    groups = [(strings, str), (integers, int), (booleans, bool), (lists, [str])]
    return {name: shape for names, shape in groups for name in names.split()} | rest


def without(shape: Json, names: str) -> Json:
    return {name: inner for name, inner in shape.items() if name not in names.split()}


def unknown(name: str) -> Refusal:
    return Refusal("UnsupportedParameter", f"The parameter {name} is not supported.")


def check(value: object, shape: Shape, place: str = "") -> None:
    expected = shape if isinstance(shape, type) else type(shape)
    # An exact match, because Python counts a boolean as an integer.
    if type(value) is not expected:
        raise invalid(place or "body", f"it must be {TYPE_NAMES[expected]}")
    if isinstance(value, list):
        for index, item in enumerate(value):
            check(item, shape[0], f"{place}[{index}]")
    elif isinstance(value, dict) and shape is not dict:
        for name, item in value.items():
            inner = f"{place}.{name}" if place else name
            if name not in shape:
                raise unknown(inner)
            check(item, shape[name], inner)


def read_scalar(text: str, shape: Shape, place: str) -> object:
    if shape is str:
        return text
    if shape is int and re.fullmatch(r"-?[0-9]+", text):
        return int(text)
    # The Python SDK writes True where the others write true.
    if shape is bool and text in ("true", "True", "false", "False"):
        return text.lower() == "true"
    if isinstance(shape, type):
        raise invalid(place, f"it must be {TYPE_NAMES[shape]}")
    raise invalid(place, f"its parts must be sent one by one, as {place}.<part>")


def read_rest_query(query: dict[str, str], shape: Json) -> Json:
    """CS sends a list as JSON text in one parameter."""
    given: Json = {}
    for name, text in query.items():
        if name not in shape:
            raise unknown(name)
        if isinstance(shape[name], type):
            given[name] = read_scalar(text, shape[name], name)
            continue
        try:
            given[name] = json.loads(text)
        except ValueError:
            raise invalid(name, "it must be JSON") from None
        check(given[name], shape[name], name)
    return given


def read_rpc_query(query: dict[str, str], shape: Shape, place: str = "") -> Any:
    """VPC and ECS flatten lists, as in Tag.1.Key. `query` holds what follows `place`."""
    if place and query.keys() == {""}:
        return read_scalar(query[""], shape, place)
    parts: dict[str, dict[str, str]] = {}
    for name, text in query.items():
        head, _, tail = name.partition(".")
        parts.setdefault(head, {})[tail] = text
    prefix = f"{place}." if place else ""
    if isinstance(shape, list):
        numbers = [str(number) for number in range(1, len(parts) + 1)]
        if parts.keys() != set(numbers):
            raise invalid(place, "its items must be numbered from 1, without gaps")
        return [read_rpc_query(parts[number], shape[0], prefix + number) for number in numbers]
    for name in parts:
        if isinstance(shape, type) or name not in shape:
            raise unknown(prefix + name)
    return {name: read_rpc_query(part, shape[name], prefix + name) for name, part in parts.items()}
