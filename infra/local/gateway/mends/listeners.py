"""Listeners' TLS settings. moto wants certificates that it has issued, and drops the rest."""

import re

from ..cloud import Call, mend
from ..overlay import Overlay
from ..wire import Json, require

CERTIFICATE = re.compile(r"arn:aws[\w-]*:(acm:[\w-]+:\d{12}:|iam::\d{12}:server-)certificate/\S+")
"""Any such certificate is taken to exist."""
SECURE = ("HTTPS", "TLS")
TLS_MEMBERS = ("AlpnPolicy", "Certificates", "MutualAuthentication", "SslPolicy")
SETTINGS = Overlay("Protocol", *TLS_MEMBERS)


def described(call: Call, arn: str) -> list[Json]:
    return list(call.same_service("DescribeListeners", ListenerArns=[arn])["Listeners"])


def check_tls(given: Json, before: Json) -> None:
    protocol = given.get("Protocol", before.get("Protocol"))
    if protocol in SECURE:
        problem = f"A certificate must be specified for {protocol} listeners"
        require((before | given).get("Certificates"), "ValidationError", problem)
    else:
        problem = f"A certificate or security policy cannot be specified for {protocol} listeners"
        require(not given.keys() & {"Certificates", "SslPolicy"}, "ValidationError", problem)
    for arn in (each["CertificateArn"] for each in given.get("Certificates", [])):
        require(CERTIFICATE.fullmatch(arn), "CertificateNotFound", f"Certificate '{arn}' not found")


@mend("elasticloadbalancing", "CreateListener", "ModifyListener")
def write(call: Call) -> Json:
    given, arn = dict(call.params), call.params.get("ListenerArn")
    check_tls(given, described(call, arn)[0] if arn else {})
    for name in TLS_MEMBERS:
        call.params.pop(name, None)
    if arn:
        # moto refuses a change to most protocols, and the overlay shows the real one.
        call.params["Protocol"] = "TCP"
    arn = call.proceed()["Listeners"][0]["ListenerArn"]
    SETTINGS.remember(arn, given)
    if "Protocol" in given and given["Protocol"] not in SECURE:
        SETTINGS.forget(arn, *TLS_MEMBERS)
    return {"Listeners": described(call, arn)}


@mend("elasticloadbalancing", "DescribeListeners")
def describe(call: Call) -> Json:
    reply = call.proceed()
    for listener in reply["Listeners"]:
        SETTINGS.lay_over(listener["ListenerArn"], listener)
        if listener.get("Protocol") not in SECURE:
            listener.pop("SslPolicy", None)
        if listener.get("Protocol") == "HTTPS":
            listener.setdefault("MutualAuthentication", {"Mode": "off"})
        for action in listener.get("DefaultActions", []):
            action.get("AuthenticateOidcConfig", {}).pop("ClientSecret", None)
    return reply
