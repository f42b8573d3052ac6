"""The HTTPS server that the API server calls."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

import msgspec
from aiohttp import web
from prometheus_client import Counter, Gauge, Histogram

from tenure.kube.admission.rules import rules_of
from tenure.kube.client.api import Client
from tenure.kube.model.resource import Kind
from tenure.lifecycle.outcomes import describe, is_bug
from tenure.runtime.logs import log
from tenure.runtime.serving import serve
from tenure.webhooks import reviews
from tenure.webhooks.ledgers import KEEP_LEDGER, keep_ledgers
from tenure.webhooks.protection import PROTECT, refuse_protected
from tenure.webhooks.registration import CONVERT, older_kinds, path_of

MOST_BYTES = 8 << 20
"""An admission request holds an object twice, and the API server accepts no object over 3 MiB."""
MOST_CONVERSION_BYTES = 64 << 20
"""A conversion request holds a whole list."""

_READ_SECONDS = 10.0

_Answer = Callable[[reviews.Json], Awaitable[reviews.Json]]


class _Review(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    request: dict[str, Any]


class Webhooks:
    def __init__(self, kinds: Sequence[Kind], client: Client, deletion_policy: str = "delete") -> None:
        async def convert(request: reviews.Json) -> reviews.Json:
            return reviews.conversion(request, kinds)

        self._answers: dict[str, _Answer] = {CONVERT: convert, KEEP_LEDGER: keep_ledgers}
        self._answers[PROTECT] = functools.partial(refuse_protected, client=client, default=deletion_policy)
        for kind in kinds:
            rules = rules_of(kind)
            self._answers |= {
                path_of("validate", kind): functools.partial(
                    reviews.validation, kind=kind, rules=rules, client=client
                ),
                path_of("mutate", kind): functools.partial(reviews.defaulting, kind=kind, rules=rules),
            }
            for older in older_kinds(kind):
                check = functools.partial(reviews.known_fields, kind=kind)
                self._answers[path_of("validate", older)] = check
        prefix = "controller_runtime_webhook_"
        self._requests = Counter(
            prefix + "requests", "Requests, by status.", ["webhook", "code"], registry=None
        )
        self._latency = Histogram(
            prefix + "latency_seconds", "How long they took.", ["webhook"], registry=None
        )
        self._in_flight = Gauge(
            prefix + "requests_in_flight", "Requests being answered.", ["webhook"], registry=None
        )
        self.metrics = self._requests, self._latency, self._in_flight

    @contextlib.asynccontextmanager
    async def serving(self, host: str | None, port: int, tls: ssl.SSLContext) -> AsyncIterator[int]:
        """Yields the port that it listens on."""
        routes = [web.post(path, self._handle) for path in self._answers]
        async with serve("the webhooks", routes, host, port, tls) as bound:
            yield bound

    async def _handle(self, request: web.Request) -> web.Response:
        began = time.monotonic()
        with self._in_flight.labels(request.path).track_inprogress():
            response = await self._respond(request)
        self._requests.labels(request.path, response.status).inc()
        self._latency.labels(request.path).observe(time.monotonic() - began)
        return response

    async def _respond(self, request: web.Request) -> web.Response:
        limit = MOST_CONVERSION_BYTES if request.path == CONVERT else MOST_BYTES
        try:
            if (request.content_length or 0) > limit:
                raise web.HTTPRequestEntityTooLarge(limit, request.content_length or 0)
            async with asyncio.timeout(_READ_SECONDS):
                review = msgspec.json.decode(await request.clone(client_max_size=limit).read(), type=_Review)
            uid = review.request["uid"]
        except web.HTTPRequestEntityTooLarge:
            return _refusal(413, f"a request may have {limit >> 20} MiB at most")
        except TimeoutError:
            return _refusal(408, f"the request did not arrive within {_READ_SECONDS:g} s")
        except (msgspec.DecodeError, RecursionError, KeyError, ValueError):
            return _refusal(400, "the body is not an AdmissionReview or a ConversionReview")
        try:
            answer = await self._answers[request.path](review.request)
        except Exception as error:
            log.error(
                "a webhook failed", path=request.path, error=describe(error), exc_info=is_bug(error) and error
            )
            return _refusal(500, describe(error))
        body = {"apiVersion": review.api_version, "kind": review.kind, "response": {"uid": uid, **answer}}
        return web.Response(body=msgspec.json.encode(body), content_type="application/json")


def _refusal(status: int, text: str) -> web.Response:
    response = web.Response(status=status, text=text)
    response.force_close()
    return response
