"""A request to Alibaba Cloud, as the call log and the faults see it."""

import json
import re
import uuid
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..wire import AwsError, Request, Response
from .state import REGION_OF

ALGORITHM = "ACS3-HMAC-SHA256"
SERVICES = {"2015-12-15": "cs", "2016-04-28": "vpc", "2014-05-26": "ecs"}
NO_REGION = "global"
MASK = "******"
PASSWORD_IN_JSON = re.compile(r'("login_password"\s*:\s*)(?:"(?:[^"\\]|\\.)*"?|[^,}]*)')


def is_for_alibaba(headers: dict[str, str]) -> bool:
    return headers.get("authorization", "").startswith(ALGORITHM)


def new_request_id() -> str:
    return str(uuid.uuid4()).upper()


def masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: MASK if key == "login_password" else masked(v) for key, v in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value


class AlibabaRequest(Request):
    longest_logged = 20_000

    @cached_property
    def url_path(self) -> str:
        return urlsplit(self.path).path

    @cached_property
    def query_pairs(self) -> list[tuple[str, str]]:
        return parse_qsl(urlsplit(self.path).query, keep_blank_values=True)

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(self.query_pairs)

    @cached_property
    def json(self) -> Any:
        """The body, or None if there is none or it is not JSON."""
        try:
            return json.loads(self.body)
        except ValueError:
            return None

    @cached_property
    def scope(self) -> tuple[str, str]:
        service = SERVICES.get(self.headers.get("x-acs-version", ""), "alibaba")
        return (self.find_region(), service)

    def find_region(self) -> str:
        """The real one is told by its host name, which a single endpoint does not have."""
        given = self.query | (self.json if isinstance(self.json, dict) else {})
        clues = [
            *(given.get(name) for name in ("RegionId", "region_id", "Region")),
            *(REGION_OF.get(part) for part in self.url_path.split("/")),
            self.headers.get("x-acs-region-id"),
            *(REGION_OF.get(value) for value in self.query.values()),
        ]
        return next((clue for clue in clues if clue and isinstance(clue, str)), NO_REGION)

    @cached_property
    def action(self) -> str:
        return self.headers.get("x-acs-action", "")

    @property
    def mutates(self) -> bool:
        return not self.action.startswith(("Check", "Describe", "List"))

    @cached_property
    def text(self) -> str:
        query = "&".join(f"{name}={value}" for name, value in masked(self.query).items())
        if self.json is None:
            body = PASSWORD_IN_JSON.sub(rf'\1"{MASK}"', self.body.decode(errors="replace"))
        else:
            body = json.dumps(masked(self.json), ensure_ascii=False, separators=(",", ":"))
        return f"{unquote(self.url_path)}{'?' if query else ''}{query} {body}".rstrip()

    def refuse(self, error: AwsError) -> Response:
        names = ("Code", "Message", "RequestId")
        if self.service == "cs":
            names = ("code", "message", "requestId")
        values = (error.code, error.message, new_request_id())
        return Response.of_json(dict(zip(names, values, strict=True)), error.status)
