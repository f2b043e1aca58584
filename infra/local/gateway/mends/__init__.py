"""Where moto differs from AWS. Product code holds no branch for an emulator, so it is all here."""

import importlib

OUTERMOST_FIRST = [
    "visibility",
    "tokens",
    "limits",
    "delete_order",
    "scaling",
    "scaling_settings",
    "scaling_zones",
    "nat_lifecycle",
    "lifecycles",
    "database_lifecycle",
    "database_settings",
    "addresses",
    "instances",
    "instance_settings",
    "user_data",
    "security_rules",
    "listeners",
    "resource_groups",
    "zones",
    "images",
    "filters",
    "readback",
    "dropped_members",
    "balancer_subnets",
]
"""Importing a module registers its mends, so each must come after any that it imports."""


def install() -> None:
    for name in OUTERMOST_FIRST:
        importlib.import_module(f"{__name__}.{name}")
