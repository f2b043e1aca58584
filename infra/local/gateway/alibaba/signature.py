"""Verifies ACS3-HMAC-SHA256 signatures."""

import hashlib
import hmac
import re
import time
from collections import OrderedDict
from datetime import UTC, datetime
from urllib.parse import quote

from .errors import Refusal
from .request import ALGORITHM, AlibabaRequest
from .state import TIME_FORMAT

KEY_ID = "DummyAccessKeyId"
KEY_SECRET = "DummyAccessKeySecret"
WINDOW_SECONDS = 15 * 60
AUTHORIZATION = re.compile(
    rf"{ALGORITHM} Credential=([^,]+),SignedHeaders=([a-z0-9;-]+),Signature=([0-9a-f]{{64}})"
)
ALWAYS_SIGNED = {
    "host",
    "x-acs-action",
    "x-acs-content-sha256",
    "x-acs-date",
    "x-acs-signature-nonce",
    "x-acs-version",
}
NONCES: OrderedDict[str, float] = OrderedDict()
"""When each was used, oldest first."""


def verify(request: AlibabaRequest) -> None:
    parts = AUTHORIZATION.fullmatch(request.headers["authorization"])
    if not parts:
        raise Refusal("IncompleteSignature", "The Authorization header is malformed.")
    key_id, signed, signature = parts[1], parts[2].split(";"), parts[3]
    check_signed_headers(request.headers, signed)
    check_date(request.headers["x-acs-date"])
    if key_id != KEY_ID:
        raise Refusal("InvalidAccessKeyId.NotFound", "There is no such access key.", 404)
    if request.headers["x-acs-content-sha256"] != hashlib.sha256(request.body).hexdigest():
        raise Refusal("SignatureDoesNotMatch", "x-acs-content-sha256 is not the body's hash.")
    canonical = canonical_request(request, signed)
    if not hmac.compare_digest(signature, sign(canonical)):
        message = f"The signature is not the one calculated from: {canonical}"
        raise Refusal("SignatureDoesNotMatch", message)
    use_nonce(request.headers["x-acs-signature-nonce"])


def check_signed_headers(headers: dict[str, str], signed: list[str]) -> None:
    needed = {name for name in headers if name.startswith("x-acs-") or name == "content-type"}
    if unsigned := sorted((ALWAYS_SIGNED | needed) - set(signed)):
        raise Refusal("IncompleteSignature", f"These must be signed: {', '.join(unsigned)}.")
    if absent := [name for name in signed if not headers.get(name)]:
        raise Refusal("IncompleteSignature", f"These were not sent: {', '.join(absent)}.")
    if signed != sorted(set(signed)):
        raise Refusal("IncompleteSignature", "The signed headers are not in order.")


def check_date(text: str) -> None:
    try:
        moment = datetime.strptime(text, TIME_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        raise Refusal("InvalidTimeStamp.Format", f"{text} is not a UTC time.") from None
    if abs(moment.timestamp() - time.time()) > WINDOW_SECONDS:
        raise Refusal("InvalidTimeStamp.Expired", f"{text} is too far from the present.")


def canonical_request(request: AlibabaRequest, signed: list[str]) -> str:
    # The SDKs send a space as + and sign it as %20, so the query cannot be taken as it came.
    query = "&".join(
        f"{quote(name, safe='')}={quote(value, safe='')}"
        for name, value in sorted(request.query_pairs)
    )
    headers = "".join(f"{name}:{request.headers[name].strip()}\n" for name in signed)
    content_hash = request.headers["x-acs-content-sha256"]
    return "\n".join(
        [request.method, request.url_path, query, headers, ";".join(signed), content_hash]
    )


def sign(canonical: str) -> str:
    to_sign = f"{ALGORITHM}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    return hmac.new(KEY_SECRET.encode(), to_sign.encode(), hashlib.sha256).hexdigest()


def use_nonce(nonce: str) -> None:
    now = time.time()
    # A request dated at the window's far end stays valid for two windows.
    while NONCES and next(iter(NONCES.values())) < now - 2 * WINDOW_SECONDS:
        NONCES.popitem(last=False)
    if nonce in NONCES:
        raise Refusal("SignatureNonceUsed", "The signature nonce has been used before.")
    NONCES[nonce] = now
