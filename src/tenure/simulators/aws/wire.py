"""Requests and replies as they are on the wire, and moto as a function from one to the other."""

from __future__ import annotations

import dataclasses
import functools
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import botocore.session
from moto.iam.models import get_account_id_from
from moto.moto_server.werkzeug_app import create_backend_app

PROTOCOLS = {"ec2": "ec2", "s3": "rest-xml", "route53": "rest-xml", "eks": "rest-json"}
PROTOCOLS |= dict.fromkeys(("sts", "iam", "rds", "sns", "elbv2"), "query")
PROTOCOLS |= dict.fromkeys(("sqs", "dynamodb", "kms", "secretsmanager", "ecr", "logs", "events"), "json")
PROTOCOLS |= {"resourcegroupstaggingapi": "json"}
SERVICES = tuple(PROTOCOLS)
_JSON = [service for service, protocol in PROTOCOLS.items() if protocol.endswith("json")]
_SIGNED_AS = {"s3express": "s3", "tagging": "resourcegroupstaggingapi", "elasticloadbalancing": "elbv2"}

_CREDENTIAL = re.compile(r"Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/")
_CONTROL = {"GET": "ListTagsForResource", "POST": "TagResource", "DELETE": "UntagResource"}


@dataclasses.dataclass(frozen=True)
class Call:
    method: str
    target: str
    headers: Mapping[str, str]
    body: bytes
    service: str
    account: str
    region: str

    @classmethod
    def parse(cls, method: str, target: str, headers: Mapping[str, str], body: bytes) -> Call | None:
        """None unless it is signed for one of the services. The signature itself is not checked."""
        signed = _CREDENTIAL.search(headers.get("Authorization", ""))
        if not signed or (service := _SIGNED_AS.get(signed["service"], signed["service"])) not in SERVICES:
            return None
        account = get_account_id_from(signed["key"])
        return cls(method, target, headers, body, service, account, signed["region"])

    @functools.cached_property
    def parameters(self) -> dict[str, str]:
        text = (
            urlsplit(self.target).query if PROTOCOLS[self.service].startswith("rest") else self.body.decode()
        )
        return dict(parse_qsl(text, keep_blank_values=True))

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.target).path).strip("/")

    @functools.cached_property
    def route(self) -> tuple[str, dict[str, str]]:
        """For a service whose paths name the operation: that, and the parameters in the path."""
        for method, pattern, name in _routes(self.service):
            if method == self.method and (match := pattern.fullmatch(urlsplit(self.target).path.rstrip("/"))):
                return name, {key: unquote(value) for key, value in match.groupdict().items()}
        return "", {}

    @functools.cached_property
    def operation(self) -> str:
        """Empty for a request about an object in a bucket."""
        if self.service in ("eks", "route53"):
            return self.route[0]
        if self.service in _JSON:
            return self.headers.get("X-Amz-Target", "").rpartition(".")[2]
        if self.service != "s3":
            return self.parameters.get("Action", "")
        if self.path.startswith("v20180820/tags/"):
            return _CONTROL.get(self.method, "")
        if not self.path and "/s3express/" in self.headers["Authorization"]:
            return "ListDirectoryBuckets"
        if not self.path or "/" in self.path:
            return "" if self.path else "ListBuckets"
        part = next(iter(self.parameters), "")
        return _bucket_operations().get((self.method, part, "id" in self.parameters), "")


@dataclasses.dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)


def error(call: Call, code: str, message: str, status: int = 400) -> Reply:
    if call.service in _JSON:
        return Reply(status, json.dumps({"__type": code, "message": message}).encode())
    body = f"<Error><Code>{escape(code)}</Code><Message>{escape(message)}</Message></Error>"
    wrapper = {"ec2": "<Response><Errors>{}</Errors></Response>", "s3": "{}"}
    return Reply(status, wrapper.get(call.service, "<ErrorResponse>{}</ErrorResponse>").format(body).encode())


def ask_moto(call: Call) -> Reply:
    headers = {name: value for name, value in call.headers.items() if name.lower() != "content-length"}
    length = {"CONTENT_LENGTH": str(len(call.body))}  # The test client leaves out a length of 0.
    reply = _moto(call.service).open(
        call.target, method=call.method, headers=headers, data=call.body, environ_overrides=length
    )
    return Reply(reply.status_code, reply.data, {k: v for k, v in reply.headers if k != "Content-Length"})


@functools.cache
def _moto(service: Any) -> Any:
    app = create_backend_app(service)
    app.debug = False  # So that a fault in moto is a 500, as it is from moto_server.
    return app.test_client(use_cookies=False)


@functools.cache
def _routes(service: str) -> list[tuple[str, re.Pattern[str], str]]:
    model = botocore.session.get_session().get_service_model(service)
    return [
        (
            each.http["method"],
            re.compile(re.sub(r"\{(\w+)}", r"(?P<\1>[^/]+)", each.http["requestUri"].rstrip("/"))),
            each.name,
        )
        for each in map(model.operation_model, model.operation_names)
    ]


@functools.cache
def _bucket_operations() -> dict[tuple[str, str, bool], str]:
    model, found = botocore.session.get_session().get_service_model("s3"), {}
    for operation in map(model.operation_model, model.operation_names):
        path, _, part = operation.http["requestUri"].partition("?")
        if path == "/{Bucket}":
            # Where two share a request, the later and longer name is the current one.
            key = operation.http["method"], part.partition("=")[0], "Id" in operation.input_shape.members
            found[key] = operation.name
    return found
