"""A stand-in for Alibaba Cloud's container service (CS), VPC and ECS security groups.

Names, places and types follow Alibaba's Python SDKs, and a request that an SDK could not have sent
is refused. The SDKs list no error codes, so those for the rarer refusals are our own guesses.
"""

from . import (
    catalogue,
    cluster_creation,
    clusters,
    pools,
    security_groups,
    security_rules,
    switches,
    tagging,
    tasks,
    vpcs,
)
from .dispatch import answer, call_unobserved, requests_seen
from .pools import passwords_given
from .request import AlibabaRequest, is_for_alibaba
from .signature import KEY_ID, KEY_SECRET

# Importing a module registers its actions.
MODULES = (
    catalogue,
    cluster_creation,
    clusters,
    pools,
    security_groups,
    security_rules,
    switches,
    tagging,
    tasks,
    vpcs,
)

__all__ = [
    "KEY_ID",
    "KEY_SECRET",
    "AlibabaRequest",
    "answer",
    "call_unobserved",
    "is_for_alibaba",
    "passwords_given",
    "requests_seen",
]
