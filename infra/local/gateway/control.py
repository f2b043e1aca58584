"""What tests and benchmarks ask of the gateway itself: POST JSON to /_gateway/<verb>."""

import json
from dataclasses import asdict

from . import alibaba, cloud, faults, meter, weather
from .mends.database_passwords import password_of
from .ministack_process import Ministack
from .wire import AwsError, Request, Response

PREFIX = "/_gateway/"


def answer(request: Request, ministack: Ministack) -> Response:
    given = json.loads(request.body or b"{}")
    match request.path.removeprefix(PREFIX):
        case "calls":
            found = faults.calls(given.get("since", 0), given.get("mentions", []))
            return Response.of_json([asdict(entry) for entry in found])
        case "fault":
            name = given.pop("name")
            with faults.LOCK:
                faults.FAULTS[name] = faults.Fault(**given)
            return Response.of_json(None)
        case "lift":
            with faults.LOCK:
                return Response.of_json(len(faults.FAULTS.pop(given["name"]).struck))
        case "weather":
            region = given.pop("region")
            weather.WEATHER[region] = weather.Weather(**given)
            return Response.of_json(None)
        case "waits":
            waits = {wait: weather.duration(given["region"], wait) for wait in weather.SECONDS}
            return Response.of_json(waits)
        case "usage":
            return Response.of_json(meter.usage(ministack))
        case "aws":
            return call_unobserved(
                given["service"], given["region"], given["action"], given["params"]
            )
        case "alibaba":
            return alibaba.call_unobserved(given)
        case "alibaba-requests":
            return Response.of_json(alibaba.requests_seen(given["region"]))
        case "passwords":
            return Response.of_json(alibaba.passwords_given(given["cluster"]))
        case "database-password":
            return Response.of_json(password_of(given["region"], given["identifier"]))
        case "log":
            return Response.of_json(ministack.log.read_text(errors="replace"))
        case verb:
            return Response.of_json(f"there is no verb {verb}", 404)


def call_unobserved(service: str, region: str, action: str, params: dict[str, object]) -> Response:
    """An AWS call in boto3's JSON, which no fault strikes and the log leaves out."""
    with cloud.LOCK:
        cloud.run_timers()
        try:
            return Response.of_json(cloud.aws(service, region, action, **params))
        except AwsError as error:
            return Response.of_json(str(error), error.status)
