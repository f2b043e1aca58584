"""Takes a request to its action: signature, route, parameters and idempotency token."""

import copy
import json
from collections import deque
from urllib.parse import urlencode

from ..wire import Json, Response
from . import shapes, signature, state
from .actions import ACTIONS, Action, Call
from .errors import Refusal, invalid, require
from .regions import check_region
from .request import SERVICES, AlibabaRequest, masked, new_request_id

SEEN: deque[tuple[str, Json]] = deque(maxlen=200_000)
TOKENS: dict[tuple[str, str, str], tuple[Call, Json | list[Json]]] = {}
"""By region, action and token: the first call that succeeded, and its reply."""


def answer(request: AlibabaRequest) -> Response:
    with state.LOCK:
        signature.verify(request)
        SEEN.append((request.region, summary(request)))
        return perform(request)


def call_unobserved(given: Json) -> Response:
    """A call that needs no signature, which no fault strikes and the log leaves out."""
    service, name, body = given["service"], given["action"], given.get("body")
    versions = {known: version for version, known in SERVICES.items()}
    headers = {
        "content-type": "application/json",
        "x-acs-action": name,
        "x-acs-region-id": given.get("region", ""),
        "x-acs-version": versions.get(service, ""),
    }
    query = {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in (given.get("query") or {}).items()
    }
    try:
        action = find_action(service, name)
        target = f"{given.get('path') or action.path}?{urlencode(query)}"
        content = b"" if body is None else json.dumps(body).encode()
        request = AlibabaRequest(given.get("method") or action.method, target, headers, content)
        with state.LOCK:
            return perform(request)
    except Refusal as refusal:
        return Response.of_json(str(refusal), refusal.status)


def requests_seen(region: str) -> list[Json]:
    with state.LOCK:
        return [request for where, request in SEEN if where == region]


def summary(request: AlibabaRequest) -> Json:
    return {
        "service": request.service,
        "action": request.action,
        "method": request.method,
        "path": request.url_path,
        "query": masked(request.query),
        "body": masked(request.json),
    }


def find_action(service: str, name: str) -> Action:
    if service not in SERVICES.values():
        raise Refusal("InvalidVersion", "The API version is not valid.")
    if (service, name) not in ACTIONS:
        raise Refusal("InvalidAction.NotFound", f"{service} has no action {name}.", 404)
    return ACTIONS[service, name]


def perform(request: AlibabaRequest) -> Response:
    state.TIMERS.run()
    action = find_action(request.service, request.action)
    ids = action.ids_in(request.url_path)
    if ids is None or request.method != action.method:
        message = f"{request.action} is served at {action.method} {action.path}."
        raise Refusal("InvalidAction.NotFound", message, 404)
    params = read_query(request, action) | read_body(request, action)
    require(params, *action.required)
    if params.keys() & {"RegionId", "region_id", "Region"}:
        check_region(request.region)
    reply = once_per_token(request.action, action, Call(request.region, params, ids))
    if request.service != "cs" and isinstance(reply, dict):
        reply = reply | {"RequestId": new_request_id()}
    response = Response.of_json(reply)
    response.headers.append(("x-acs-request-id", new_request_id()))
    return response


def read_query(request: AlibabaRequest, action: Action) -> Json:
    if len(request.query) != len(request.query_pairs):
        raise invalid("query", "a name comes twice")
    if request.service == "cs":
        return shapes.read_rest_query(request.query, action.query)
    return dict(shapes.read_rpc_query(request.query, action.query))


def read_body(request: AlibabaRequest, action: Action) -> Json:
    if not request.body:
        return {}
    if not action.body:
        raise invalid("body", f"{request.action} takes none")
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise invalid("body", "its content type must be application/json")
    shapes.check(request.json, action.body)
    return dict(copy.deepcopy(request.json))


def once_per_token(name: str, action: Action, call: Call) -> Json | list[Json]:
    """A token outlives what it made: after a delete, it still gives the old reply."""
    token = call.params.get("ClientToken") or call.params.get("client_token")
    if not token:
        return action.handler(call)
    if len(token) > 64 or not token.isascii():
        raise invalid("ClientToken", "it must be at most 64 ASCII characters")
    key = (call.region, name, token)
    if key not in TOKENS:
        TOKENS[key] = (copy.deepcopy(call), action.handler(call))
    elif TOKENS[key][0] != call:
        message = "The client token has been used with other parameters."
        raise Refusal("IdempotentParameterMismatch", message)
    return TOKENS[key][1]
