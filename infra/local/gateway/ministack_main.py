"""Starts ministack, in its own environment, with the one change that the gateway cannot make."""

from ministack.app import main
from ministack.services import eventbridge

# It has no alarms that go off, so anyone may send the events that AWS's own services would.
eventbridge._put_events.__defaults__ = (True,)  # allow_aws_source

main()
