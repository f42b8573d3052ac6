"""Calling the subject's own webhooks.

The API server has one address for each webhook, and every plan has its own subject. So it calls the explorer,
which passes an admission review to the plan that the object belongs to, and a conversion to any subject.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import copy
import json
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, Literal, Protocol

import aiohttp
from aiohttp import web
from yarl import URL

from tenure.explorer.kubernetes.cluster import PLAN_LABEL
from tenure.explorer.scenario import Object
from tenure.kube.auth.certificates import Authority, KeyPair
from tenure.kube.errors import ApiError
from tenure.local.relay import Listener, forward, forwarded, new_session

CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
Admission = Literal["call", "skip", "fail"]

_ANSWERS_WITHIN = 25.0
_STANDBY_AFTER = 1.0


class Endpoint(Protocol):
    running: bool
    webhook_port: int
    admission: Admission
    """What becomes of a review. `call` waits for a subject that is restarting."""


class Webhooks:
    def __init__(self, folder: Path, session: aiohttp.ClientSession) -> None:
        self.endpoints: dict[tuple[bool, str], Endpoint] = {}
        """By whether it is in the second cluster, and by namespace."""
        self.standby: Callable[[], Awaitable[None]] | None = None
        """Runs a subject with nothing to do, until it is cancelled. It converts while all others are down."""
        authority = Authority("explorer-webhooks")
        self.certificate: KeyPair = authority.issue("webhooks", hosts=["127.0.0.1", "localhost"])
        self._authority = authority.certificate
        self._tls = ssl.create_default_context(cadata=authority.certificate.decode())
        serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        (file := folder / "webhooks.pem").write_bytes(self.certificate.certificate + self.certificate.key)
        serving.load_cert_chain(file)
        self.listener = Listener(self._handle, serving)
        self._session = session
        self._standing_by: asyncio.Future[None] | None = None

    def redirected(self, manifest: Object, *, second: bool) -> Object:
        """A webhook configuration or a CRD, with the explorer in place of the Service that it names."""
        manifest = copy.deepcopy(manifest)
        for hook in hooks_in(manifest):
            config = hook.get("clientConfig") or {}
            path = (config.get("service") or {}).get("path") or URL(config.get("url", "")).path
            hook["clientConfig"] = {
                "url": f"https://127.0.0.1:{self.listener.port}/{'second' if second else 'first'}{path}",
                "caBundle": base64.b64encode(self._authority).decode(),
            }
            if manifest["kind"] in CONFIGURATIONS:
                hook["timeoutSeconds"] = 30
        return manifest

    async def end_standby(self) -> None:
        """Call it before a subject starts, which may need the same ports."""
        if (task := self._standing_by) and task is not asyncio.current_task():
            task.cancel()
            await asyncio.wait([task])

    async def _handle(self, request: web.Request) -> web.Response:
        body, began = await request.read(), time.monotonic()
        review, (_, cluster, path) = json.loads(body), f"{request.path}/".split("/", 2)
        converts, own = review["kind"] == "ConversionReview", None
        if not converts:
            own = self.endpoints.get((cluster == "second", _plan_of(review["request"])))
            if own is None or own.admission == "skip":
                answer = {"uid": review["request"]["uid"], "allowed": True}
                return web.json_response({**review, "request": None, "response": answer})
        problem = "the controller is down"
        while (waited := time.monotonic() - began) < _ANSWERS_WITHIN and not (
            own and own.admission == "fail"
        ):
            running = [each for each in ([own] if own else self.endpoints.values()) if each.running]
            for endpoint in running:
                url = URL(f"https://127.0.0.1:{endpoint.webhook_port}/{path.removesuffix('/')}")
                try:
                    headers = forwarded(request.headers)
                    return (await forward(self._session, "POST", url, headers, body, self._tls)).response()
                except aiohttp.ClientError:
                    problem = (
                        f"the controller serves no webhook on port {endpoint.webhook_port} "
                        "with the certificate in $cert_dir; --no-webhooks does without"
                    )
            if converts and not running and waited > _STANDBY_AFTER:
                self._start_standby()
            await asyncio.sleep(0.05)
        return web.Response(status=500, text=problem)

    def _start_standby(self) -> None:
        if self.standby and (self._standing_by is None or self._standing_by.done()):
            self._standing_by = asyncio.ensure_future(self.standby())


@contextlib.asynccontextmanager
async def open_webhooks(folder: Path) -> AsyncIterator[Webhooks]:
    async with new_session(keep_alive=True) as session:
        webhooks = Webhooks(folder, session)
        try:
            async with webhooks.listener:
                yield webhooks
        finally:
            await webhooks.end_standby()


def is_refusal(error: ApiError) -> bool:
    """Whether a webhook has denied the request, or was needed and could not be called."""
    return "admission webhook" in str(error) or "failed calling webhook" in str(error)


async def until_admitted(request: Callable[[], Awaitable[object]], seconds: float) -> None:
    """Repeats a refused request for a while, because a webhook decides from a cache that may be behind."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            await request()
            return
        except ApiError as error:
            if not is_refusal(error) or time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.25)


def hooks_in(manifest: Object) -> list[dict[str, Any]]:
    if manifest.get("kind") in CONFIGURATIONS:
        return list(manifest.get("webhooks") or ())
    hook = ((manifest.get("spec") or {}).get("conversion") or {}).get("webhook")
    return [hook] if hook else []


def without_conversion(crd: Object) -> Object:
    return {**crd, "spec": {**crd["spec"], "conversion": {"strategy": "None"}}} if hooks_in(crd) else crd


def _plan_of(request: Object) -> str:
    metadata = (request.get("object") or request.get("oldObject") or {}).get("metadata", {})
    return str(request.get("namespace") or (metadata.get("labels") or {}).get(PLAN_LABEL, ""))
