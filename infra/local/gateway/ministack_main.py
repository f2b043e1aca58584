"""Starts ministack, in its own environment, with the changes that the gateway cannot make."""

import os
import time
from typing import Any

from ministack.app import main
from ministack.services import eventbridge, lambda_svc

from . import ministack_mends

# It has no alarms that go off, so anyone may send the events that AWS's own services would.
eventbridge._put_events.__defaults__ = (True,)  # allow_aws_source

dispatch = lambda_svc._execute_function_dispatch


def timed(function: Any, config: Any, *rest: Any) -> Any:
    """Logs each invocation's memory size, duration and output, whatever its trigger."""
    started = time.monotonic()
    result = dispatch(function, config, *rest)
    report = f"INVOKED {config['MemorySize']} {time.monotonic() - started}"
    os.write(1, f"\n{report}\n{result.get('log', '')}\n".encode())
    return result


lambda_svc._execute_function_dispatch = timed

ministack_mends.install()
main()
