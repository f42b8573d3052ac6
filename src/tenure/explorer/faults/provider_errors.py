"""Injected errors in the provider's own shape, so that an SDK treats them as it would real ones."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from http import HTTPStatus

from tenure.local.relay import Reply

RETRY_AFTER = 1

_MESSAGE = "injected by the explorer"
_SIGNED_FOR = re.compile(r"Credential=[^/]+/\d+/[^/]*/([^/]+)/aws4_request")
_AWS = {
    "s3": {429: (503, "SlowDown"), 409: (409, "OperationAborted"), 500: (500, "InternalError")},
    "ec2": {429: (503, "RequestLimitExceeded"), 409: (400, "IncorrectState"), 500: (500, "InternalError")},
    "query": {429: (400, "Throttling"), 409: (409, "ConcurrentModification"), 500: (500, "InternalFailure")},
    "json": {
        429: (400, "ThrottlingException"),
        409: (409, "ConflictException"),
        500: (500, "InternalFailure"),
    },
}
_AROUND_THE_ERROR = {
    "s3": "{}",
    "ec2": "<Response><Errors>{}</Errors></Response>",
    "query": "<ErrorResponse>{}</ErrorResponse>",
}


def injected_error(status: int, request_headers: Mapping[str, str]) -> Reply:
    headers = {"Content-Type": "application/json"} | (
        {"Retry-After": str(RETRY_AFTER)} if status == 429 else {}
    )
    if not (signed := _SIGNED_FOR.search(request_headers.get("Authorization", ""))):
        # OpenStack, Google and Azure all nest it like this.
        error = {"code": status, "title": HTTPStatus(status).phrase, "message": _MESSAGE}
        return Reply(status, headers, json.dumps({"error": error}).encode())
    is_form = "x-www-form-urlencoded" in request_headers.get("Content-Type", "")
    protocol = signed[1] if signed[1] in ("s3", "ec2") else "query" if is_form else "json"
    status, code = _AWS[protocol][status]
    if protocol == "json":
        body = json.dumps({"__type": code, "message": _MESSAGE})
        return Reply(status, headers | {"X-Amzn-ErrorType": code}, body.encode())
    body = _AROUND_THE_ERROR[protocol].format(
        f"<Error><Code>{code}</Code><Message>{_MESSAGE}</Message></Error>"
    )
    return Reply(status, headers | {"Content-Type": "text/xml"}, body.encode())
