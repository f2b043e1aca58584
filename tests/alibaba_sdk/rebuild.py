"""Has Alibaba's SDK send requests again, so that another client's can be compared with its own.

Reads a JSON list of {service, action, method, path, query, body} from standard input, and prints
a list of the same shape with what the SDK sent. What the SDK does not know is missing from it, and
what had the wrong place or type has the right one. The SDK also has two habits of its own: it
writes a query's booleans as True and False, and it sends [] for lists of objects that are unset.
"""

import inspect
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import sdk
from sdk import Json

SERVICES = {"2015-12-15": "cs", "2016-04-28": "vpc", "2014-05-26": "ecs"}
SEGMENTS_BEFORE = {
    "cluster_id": ("clusters", "k8s"),
    "nodepool_id": ("nodepools",),
    "task_id": ("tasks",),
}
RECORDED: list[Json] = []


class Recorder(BaseHTTPRequestHandler):
    def record(self) -> None:
        url, action = urlsplit(self.path), self.headers["x-acs-action"]
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        RECORDED.append(
            {
                "service": SERVICES[self.headers["x-acs-version"]],
                "action": action,
                "method": self.command,
                "path": url.path,
                "query": dict(parse_qsl(url.query, keep_blank_values=True)),
                "body": json.loads(body) if body else None,
            }
        )
        reply = b"[]" if action == "DescribeKubernetesVersionMetadata" else b"{}"
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_DELETE = do_GET = do_POST = do_PUT = record

    def log_message(self, format: str, *args: object) -> None:
        pass


def unflatten(query: dict[str, str]) -> Any:
    """Turns Tag.1.Key=k into {"Tag": [{"Key": "k"}]}."""
    if "" in query:
        return query[""]
    parts: dict[str, dict[str, str]] = {}
    for name, text in query.items():
        head, _, tail = name.partition(".")
        parts.setdefault(head, {})[tail] = text
    if parts and all(name.isdecimal() for name in parts):
        return [unflatten(parts[number]) for number in sorted(parts, key=int)]
    return {name: unflatten(part) for name, part in parts.items()}


def read_query(service: str, query: dict[str, str]) -> Json:
    if service != "cs":
        return unflatten(query)
    return {name: json.loads(text) if text[:1] == "[" else text for name, text in query.items()}


def retype(model: Any) -> None:
    """Gives each field the type that the model declares, which the SDK leaves to its caller."""
    for name, parameter in inspect.signature(type(model)).parameters.items():
        value = getattr(model, name)
        if value is None:
            continue
        match parameter.annotation:
            case "bool":
                setattr(model, name, str(value).lower() == "true")
            case "int":
                setattr(model, name, int(value))
            case "str":
                setattr(model, name, value if isinstance(value, str) else json.dumps(value))
            case _:
                for item in value if isinstance(value, list) else [value]:
                    if hasattr(item, "to_map"):
                        retype(item)


def id_in_path(path: str, argument: str) -> str:
    segments = path.split("/")
    index = next(i for i, segment in enumerate(segments) if segment in SEGMENTS_BEFORE[argument])
    return unquote(segments[index + 1])


def send_again(client: Any, request: Json) -> None:
    service, action = request["service"], request["action"]
    method = sdk.method_for(client, action)
    arguments = [id_in_path(request["path"], name) for name in sdk.path_arguments(method)]
    fields = read_query(service, request.get("query") or {}) | (request.get("body") or {})
    if (model := sdk.request_model(service, action, fields)) is not None:
        retype(model)
        arguments.append(model)
    method(*arguments)


def main() -> None:
    requests = json.load(sys.stdin.buffer)
    with HTTPServer(("127.0.0.1", 0), Recorder) as recorder:
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{recorder.server_port}"
        services = {request["service"] for request in requests}
        clients = {service: sdk.connect(service, endpoint) for service in services}
        for request in requests:
            send_again(clients[request["service"]], request)
        recorder.shutdown()
    print(json.dumps(RECORDED))


if __name__ == "__main__":
    main()
