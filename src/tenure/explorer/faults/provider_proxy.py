"""The proxy in front of a provider's HTTP endpoints."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Hashable
from urllib.parse import parse_qsl

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from tenure.explorer.faults.plans import Call
from tenure.explorer.faults.provider_errors import injected_error
from tenure.explorer.faults.traffic import Injected, Traffic
from tenure.explorer.kubernetes.api_server import ApiServer
from tenure.explorer.scenario import Provider
from tenure.local.relay import Listener, Reply, forward, forwarded, new_session

_VERSION = re.compile(r"v[\d.]+")
_READING_ACTION = re.compile(r"Describe|Get|List")


class ProviderProxy:
    def __init__(self, provider: Provider, server: ApiServer, traffic: Traffic, namespace: str) -> None:
        self.listeners: list[Listener] = []
        self._provider, self._server, self._traffic, self._namespace = provider, server, traffic, namespace
        self._origins: dict[str, str] = {}
        self._replies: dict[Hashable, Reply] = {}
        """The replies to reads since the last change, by request and by label."""
        self._change = b""
        """The reply to the change that reads lag behind."""

    async def start(self, stack: contextlib.AsyncExitStack) -> dict[str, str]:
        """Returns the variables that lead to the proxy."""
        self._reads = await stack.enter_async_context(new_session(keep_alive=True))
        # On a reused connection, aiohttp would repeat a request that an idle server had closed on.
        self._writes = await stack.enter_async_context(new_session(keep_alive=False))
        urls, variables = self._provider.url or {}, dict[str, str]()
        for name, url in ({"provider": urls} if isinstance(urls, str) else urls).items():
            origin = URL(url).origin()
            tls = self._server.serving_tls if origin.scheme == "https" else None
            listener = await stack.enter_async_context(Listener(functools.partial(self._handle, origin), tls))
            self.listeners.append(listener)
            self._origins[str(origin)] = f"{origin.scheme}://127.0.0.1:{listener.port}"
            variables |= {name: self._rewritten(url), f"{name}_port": str(listener.port)}
        return {**variables, "provider_ca": str(self._server.plane.ca_file)}

    async def _handle(self, origin: URL, request: web.Request) -> web.Response:
        body = await request.read()
        is_form = request.content_type == "application/x-www-form-urlencoded"
        fields = {**request.query, **dict(parse_qsl(body.decode(errors="replace")) if is_form else ())}
        call = self._describe(request, fields)
        url = URL(f"{origin}{request.raw_path}", encoded=True)
        # Two reads may differ only in the operation that a header names, which the label has.
        key = call.label, request.raw_path, body

        async def send() -> Reply:
            lagging = self._traffic.lagging
            if lagging and not call.mutates and (stale := self._as_before(key, call, request, fields)):
                self._traffic.timeline.add(f"{call.text} is answered as before the change")
                return stale
            session = self._reads if request.method == "GET" and not call.mutates else self._writes
            reply = await forward(
                session, request.method, url, forwarded(request.headers), body, self._provider.tls
            )
            call.result = str(reply.status)
            if reply.status >= 400:
                call.refusal = (
                    f"{reply.status}: {' '.join(reply.body[:400].decode(errors='replace').split())}"
                )
            if call.mutates and lagging and not self._change:
                self._change = reply.body or b" "
            elif call.mutates:
                # A later change was made on top of that one, so no read can still be older than it.
                self._replies.clear()
                self._change, self._traffic.lagging = b"", False
            elif not lagging:
                if self._change:
                    self._replies.clear()
                    self._change = b""
                self._replies[key] = self._replies[call.label] = reply
            return reply

        try:
            reply = await self._traffic.exchange(call, send)
        except Injected as error:
            return injected_error(error.status, request.headers).response()
        # Catalogues and links name the provider's own address, by which the controller would get round us.
        headers = CIMultiDict((name, self._rewritten(value)) for name, value in reply.headers.items())
        content = self._rewritten(reply.body.decode("latin-1")).encode("latin-1")
        return Reply(reply.status, headers, content).response()

    def _describe(self, request: web.Request, fields: dict[str, str]) -> Call:
        # AWS names the operation in a field, in a header, or in a parameter that has no value.
        action = fields.get("Action") or request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        bare = request.query_string.split("&")
        if "aws4_request" in request.headers.get("Authorization", ""):
            # The SDK for Go writes `?tagging=`.
            bare = [part.removesuffix("=") for part in bare]
        action = action or next((name for name in request.query if name in bare), "")
        text = f"{request.method} {request.path} {action}".strip()
        parts = [_general(part) for part in request.path.replace(self._namespace, "ns").split("/") if part]
        label = re.sub(r"[^\w.-]", "", ".".join(filter(None, ["provider", request.method, *parts, action])))
        reads = request.method in ("GET", "HEAD", "OPTIONS") or _READING_ACTION.match(action)
        reads = reads or (re.search(self._provider.reads, text) if self._provider.reads else None)
        return Call(label, f"provider: {text}", mutates=not reads, provider=True)

    def _as_before(
        self, key: Hashable, call: Call, request: web.Request, fields: dict[str, str]
    ) -> Reply | None:
        """What a replica that has missed the change would answer, as far as that can be told."""
        if known := self._replies.get(key):
            return known

        def is_new(word: str) -> bool:
            earlier = (reply.body for reply in self._replies.values())
            in_reply = re.search(rb'[">]' + re.escape(word.encode()) + rb'["<]', self._change)
            return bool(_general(word) != word and in_reply) and not any(word.encode() in b for b in earlier)

        if any(map(is_new, fields.values())):
            return self._replies.get(call.label)
        return None

    def _rewritten(self, text: str) -> str:
        for real, proxied in self._origins.items():
            text = re.sub(re.escape(real) + r"(?!\d)", proxied, text)
        return text


def _general(part: str) -> str:
    """A part of a path, or `id` if the provider is likely to have chosen it."""
    is_id = len(part) > 30 or (re.search(r"\d|[A-Z].*[A-Z].*[A-Z]", part) and not _VERSION.fullmatch(part))
    return "id" if is_id else part
