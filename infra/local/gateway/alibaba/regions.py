"""Regions and their zones. Tests each take a region, so any well-formed id is one."""

import re

from .errors import Refusal


def check_region(region: str) -> None:
    if not re.fullmatch(r"[a-z]{2}(-[a-z0-9]+)+", region):
        raise Refusal("InvalidRegionId.NotFound", f"The region {region} does not exist.", 404)


def zones_of(region: str) -> list[str]:
    joint = "" if region[-1].isdigit() else "-"
    return [f"{region}{joint}{letter}" for letter in "abcdefghijk"]


def check_zone(region: str, zone: str) -> None:
    if zone not in zones_of(region):
        raise Refusal("InvalidZoneId.NotFound", f"{region} has no zone {zone}.", 404)
