"""Starts the cloud, prints its endpoint, and stops it when standard input closes."""

import argparse
import json
import signal
import sys
import tempfile
import threading
from pathlib import Path

from . import alibaba, mends
from .cloud import LOCK, aws
from .ministack_process import Ministack
from .server import Gateway

EXAMPLE_KEY = "alias/stackdrop-example"
ALIBABA_SECRET = "stackdrop/alibaba"


def seed() -> None:
    """Makes the key that the examples name."""
    with LOCK:
        key = aws("kms", "us-east-1", "CreateKey")["KeyMetadata"]["KeyId"]
        aws("kms", "us-east-1", "CreateAlias", AliasName=EXAMPLE_KEY, TargetKeyId=key)


def seed_alibaba_key(ministack: Ministack) -> None:
    """Stores the stand-in's access key where the functions look for it."""
    key = {"accessKeyId": alibaba.KEY_ID, "accessKeySecret": alibaba.KEY_SECRET}
    key["accountId"] = "1234567890123456"
    ministack.create_secret(ALIBABA_SECRET, json.dumps(key))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--ministack", type=Path, required=True, help="the Python that has it")
    arguments = parser.parse_args()

    # Ctrl-C is for the parent, which then closes our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit())
    # Keeps moto's work from holding up the requests that are only passing through.
    sys.setswitchinterval(0.001)

    try:
        gateway = Gateway(arguments.port)
    except OSError as error:
        sys.exit(f"cannot listen on port {arguments.port}: {error.strerror}")
    with (
        tempfile.TemporaryDirectory(prefix="stackdrop-", ignore_cleanup_errors=True) as scratch,
        Ministack(arguments.ministack, Path(scratch), gateway.endpoint) as ministack,
    ):
        gateway.ministack = ministack
        mends.install()
        seed()
        ministack.wait_until_up()
        seed_alibaba_key(ministack)
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        print(gateway.endpoint, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
