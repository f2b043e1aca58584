"""Refusals, and the commonest reasons for them."""

from collections.abc import Collection

from ..wire import AwsError, Json


class Refusal(AwsError):
    """The gateway logs it like any other error, and the request puts it in Alibaba's shape."""


def invalid(name: str, reason: str, code: str = "InvalidParameter") -> Refusal:
    return Refusal(code, f"The parameter {name} is not valid: {reason}.")


def require(given: Json, *names: str) -> None:
    for name in names:
        if given.get(name) in (None, "", [], {}):
            raise Refusal("MissingParameter", f"The parameter {name} is required.")


def check_choice(given: Json, name: str, choices: Collection[object]) -> None:
    if name in given and given[name] not in choices:
        listed = ", ".join(str(choice) for choice in choices)
        raise invalid(name, f"{given[name]} is not one of {listed}")


def check_range(given: Json, name: str, least: int, most: int) -> None:
    if name in given and not least <= given[name] <= most:
        raise invalid(name, f"{given[name]} is not from {least} to {most}")


def check_length(given: Json, name: str, least: int, most: int) -> None:
    if name in given and not least <= len(given[name]) <= most:
        raise invalid(name, f"its length is not from {least} to {most}")
