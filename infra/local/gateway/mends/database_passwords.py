"""A database's password, which no call of AWS's gives back. A test cannot log in to find it."""

from moto.rds.models import rds_backends

from ..cloud import LOCK
from ..wire import ACCOUNT


def password_of(region: str, identifier: str) -> str:
    with LOCK:
        return str(rds_backends[ACCOUNT][region].databases[identifier]._master_user_password)
