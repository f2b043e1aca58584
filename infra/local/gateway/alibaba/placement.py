"""Checks that the switches and groups given to a cluster or a pool are in its VPC."""

from .errors import invalid
from .state import GROUPS, Switch
from .switches import available_switch


def switches_of_vpc(region: str, vpc: str, name: str, ids: list[str]) -> list[Switch]:
    switches = [available_switch(region, id) for id in ids]
    for switch in switches:
        if switch.vpc != vpc:
            raise invalid(name, f"{switch.id} is not in the cluster's VPC")
    return switches


def check_group_of_vpc(region: str, vpc: str, name: str, id: str) -> None:
    if GROUPS.get(region, id).vpc != vpc:
        raise invalid(name, f"{id} is not in the cluster's VPC")
