"""HTTP requests and replies, and AWS's errors in each protocol."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote_plus, urlsplit
from xml.sax.saxutils import escape

Json = dict[str, Any]

ACCOUNT = "123456789012"
FORM_SERVICES = {
    "autoscaling",
    "cloudformation",
    "ec2",
    "elasticloadbalancing",
    "iam",
    "rds",
    "sts",
}
READ_VERBS = ("BatchGet", "Describe", "Get", "Head", "List", "Query", "Scan", "Search")
GROUP_ACTIONS = {"/groups": "CreateGroup", "/groups-list": "ListGroups"}
GROUP_TAG_ACTIONS = {"GET": "GetTags", "PATCH": "Untag", "PUT": "Tag"}
SCOPE = re.compile(r"Credential=[^/]*/\d+/([^/]*)/([^/]+)/")


class AwsError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


def require(holds: object, code: str, message: str) -> None:
    if not holds:
        raise AwsError(code, message)


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def of_json(cls, value: object, status: int = 200) -> "Response":
        body = json.dumps(value, default=str).encode()
        return cls(status, body, [("Content-Type", "application/json")])


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    """By lower-case name."""
    body: bytes
    longest_logged: ClassVar[int] = 1500
    """How much of `text` the log keeps."""

    @cached_property
    def scope(self) -> tuple[str, str]:
        """The region and service that it was signed for."""
        found = SCOPE.search(self.headers.get("authorization") or unquote_plus(self.path))
        return (found[1], found[2]) if found else ("us-east-1", "s3")

    @property
    def region(self) -> str:
        return "global" if self.service == "iam" else self.scope[0]

    @property
    def service(self) -> str:
        return self.scope[1]

    @cached_property
    def form(self) -> dict[str, str]:
        text = self.body.decode() or urlsplit(self.path).query
        return dict(parse_qsl(text, keep_blank_values=True))

    @cached_property
    def action(self) -> str:
        if target := self.headers.get("x-amz-target"):
            return target.rpartition(".")[2]
        if self.service in FORM_SERVICES:
            return self.form.get("Action", "")
        url = urlsplit(self.path)
        if self.service == "resource-groups":
            # Its other paths spell the action, as /get-group-query does.
            spelt = GROUP_ACTIONS.get(url.path, url.path[1:].title().replace("-", ""))
            return GROUP_TAG_ACTIONS.get(self.method, spelt)
        verb = self.method.capitalize()
        if self.service != "s3":
            return f"{verb} {url.path}"
        if "/" in url.path.strip("/"):
            return f"{verb}Object"
        part = url.query.partition("&")[0].partition("=")[0]
        if not part and verb == "Put":
            return "CreateBucket"
        return f"{verb}Bucket{part[:1].upper()}{part[1:]}"

    @property
    def mutates(self) -> bool:
        return not self.action.startswith(READ_VERBS)

    @cached_property
    def text(self) -> str:
        """What it is about, for matching and for the log."""
        if self.service == "s3":
            return unquote_plus(self.path)
        body = self.body.decode(errors="replace")
        return unquote_plus(body) if self.service in FORM_SERVICES else f"{self.path} {body}"

    def refuse(self, error: AwsError) -> Response:
        if self.service not in FORM_SERVICES | {"s3"}:
            reply = Response.of_json({"__type": error.code, "message": error.message}, error.status)
            reply.headers.append(("x-amzn-errortype", error.code))
            return reply
        xml = f"<Error><Code>{error.code}</Code><Message>{escape(error.message)}</Message></Error>"
        if self.service == "ec2":
            xml = f"<Response><Errors>{xml}</Errors><RequestID>0</RequestID></Response>"
        elif self.service != "s3":
            xml = f"<ErrorResponse>{xml}<RequestId>0</RequestId></ErrorResponse>"
        return Response(error.status, xml.encode(), [("Content-Type", "text/xml")])
