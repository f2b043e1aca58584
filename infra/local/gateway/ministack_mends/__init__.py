"""Where ministack differs from AWS. These run in its process, and not in the gateway's."""

from . import public_access, secret_versions


def install() -> None:
    public_access.install()
    secret_versions.install()
