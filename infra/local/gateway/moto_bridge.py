"""Calls moto in this process, with parameters and replies as boto3 would have them."""

import os
import warnings
from functools import cache
from typing import Any
from urllib.parse import urlencode

from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from moto.core.utils import get_service_model
from moto.moto_server.werkzeug_app import create_backend_app

from .wire import AwsError, Json, Request, Response

MODELS = {
    "autoscaling": "autoscaling",
    "ec2": "ec2",
    "elasticloadbalancing": "elbv2",
    "iam": "iam",
    "kms": "kms",
    "rds": "rds",
    "resource-groups": "resource-groups",
    "ssm": "ssm",
}
"""The services that moto serves: the name that they are signed with, and the name of the model."""

os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"
warnings.filterwarnings("ignore", message="Could not find AMI")


@cache
def service_model(service: str) -> Any:
    return get_service_model(MODELS[service])


def protocol_of(model: Any) -> str:
    offered = model.metadata.get("protocols", [model.protocol])
    return str(next(protocol for protocol in offered if "cbor" not in protocol))


@cache
def client(service: str) -> Any:
    return create_backend_app(MODELS[service]).test_client(use_cookies=False)


def send(request: Request) -> Response:
    region, service = request.scope
    host = "iam.amazonaws.com" if service == "iam" else f"{service}.{region}.amazonaws.com"
    headers = {name: value for name, value in request.headers.items() if name != "host"}
    reply = client(service).open(
        request.path,
        method=request.method,
        base_url=f"https://{host}",
        headers=headers,
        data=request.body,
    )
    return Response(reply.status_code, reply.data, list(reply.headers))


def signature(service: str, region: str) -> str:
    scope = f"test/20000101/{region}/{service}/aws4_request"
    return f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"


def call(service: str, region: str, action: str, params: Json) -> Json:
    model = service_model(service)
    operation, protocol = model.operation_model(action), protocol_of(model)
    wire = create_serializer(protocol, include_validation=False).serialize_to_request(
        params, operation
    )
    body = urlencode(wire["body"]).encode() if isinstance(wire["body"], dict) else wire["body"]
    headers = {name.lower(): value for name, value in wire["headers"].items()}
    headers["authorization"] = signature(service, region)
    response = send(Request(wire["method"], wire["url_path"], headers, body))
    raw = {"status_code": response.status, "headers": dict(response.headers), "body": response.body}
    reply: Json = create_parser(protocol).parse(raw, operation.output_shape)
    if response.status >= 300:
        raise AwsError(
            reply["Error"].get("Code", ""), reply["Error"].get("Message", ""), response.status
        )
    reply.pop("ResponseMetadata", None)
    return reply
