"""The proxy in front of the API server. It shows the controller its own plan's objects and no others."""

from __future__ import annotations

import contextlib
import json
import re
import secrets
from typing import Any

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from tenure.explorer.faults.leases import in_namespace
from tenure.explorer.faults.plans import Call
from tenure.explorer.faults.provider_errors import RETRY_AFTER
from tenure.explorer.faults.traffic import Injected, Traffic
from tenure.explorer.kubernetes.cluster import PLAN_LABEL, Cluster
from tenure.kube.model.resource import Kind
from tenure.local.relay import HangUp, Reply, forward, forwarded, lines_of, status_body

_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>[^/]+)(?:/namespaces/(?P<namespace>[^/]+)(?=/.))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<part>.+))?"
)
_DEFINITIONS = (
    "customresourcedefinitions",
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
)
_BOOKKEEPING = ("events", "leases", *_DEFINITIONS)


class ApiProxy:
    def __init__(self, cluster: Cluster, traffic: Traffic) -> None:
        self.token = secrets.token_hex(16)
        """What the controller logs in with. Without it, any local user would be the administrator."""
        self._cluster = cluster
        self._traffic = traffic

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if not secrets.compare_digest(
            request.headers.get("Authorization", "").encode(), f"Bearer {self.token}".encode()
        ):
            return web.Response(status=401)
        if self._traffic.down:
            raise HangUp
        body = await request.read()
        url = URL(self._cluster.server.plane.server + request.raw_path, encoded=True)
        path = _PATH.fullmatch(request.path)
        kind = path and await self._cluster.server.kind_at(
            path["group"] or "", path["version"], path["plural"]
        )
        if not (path and kind) or kind.plural in _BOOKKEEPING:
            if path and kind:
                url, body = self._kept_from_other_plans(request.method, url, body, kind, path)
            if "watch" in request.query:
                return await self._watch(request, url, None)
            return (await self._forward(request, url, body)).response()
        if request.method == "GET" and not path["name"]:
            self._traffic.listening.set()
            url = self._confined(url, kind, path["namespace"])
            if request.query.get("watch", "").lower() in ("true", "1"):
                return await self._watch(request, url, kind)
        return await self._exchange(request, url, body, kind, path)

    def _kept_from_other_plans(
        self, method: str, url: URL, body: bytes, kind: Kind, path: re.Match[str]
    ) -> tuple[URL, bytes]:
        cluster = self._cluster
        if kind.plural == "leases" and path["namespace"]:
            cluster.leases.update([(kind, path["name"])] if path["name"] else ())
            url = url.with_path(kind.path(cluster.namespace, path["name"] or "")).with_query(url.query)
            return url, in_namespace(body, cluster.namespace) if method in ("POST", "PUT") else body
        if kind.plural in _DEFINITIONS and method != "GET" and cluster.server.definitions_are_frozen:
            # A delete's options are taken from its body if it has one.
            return url.update_query(dryRun="All"), b"" if method == "DELETE" else body
        return url, body

    async def _exchange(
        self, request: web.Request, url: URL, body: bytes, kind: Kind, path: re.Match[str]
    ) -> web.Response:
        cluster, method, name = self._cluster, request.method, path["name"] or ""
        is_ours = path["namespace"] == cluster.namespace or _is_labelled(kind)
        if method == "POST" and not name and (obj := _decode(body)):
            name = obj["metadata"].get("name", "")
            if _is_labelled(kind):
                obj["metadata"]["labels"] = {
                    **(obj["metadata"].get("labels") or {}),
                    PLAN_LABEL: cluster.namespace,
                }
                body = json.dumps(obj).encode()
        verb = "LIST" if method == "GET" and not name else method
        # Names in other namespaces, such as those of tombstones, differ from plan to plan.
        words = [kind.plural, cluster.neutral(name) if is_ours else "", path["part"] or ""]
        label = re.sub(r"[^\w.-]", "", ".".join(filter(None, [verb, *words])))
        text = f"{verb} {'/'.join(filter(None, words))}" + _gist(method, body)
        text += " in the second cluster" if cluster.is_second else ""
        call = Call(label, text, mutates=method != "GET", provider=False, plural=kind.plural)
        if call.mutates and is_ours:
            cluster.notice(kind, name)

        async def send() -> Reply:
            reply = await self._forward(request, url, body)
            call.result = str(reply.status)
            if verb == "LIST" or b'"deletionTimestamp"' in reply.body:
                self._traffic.phases.show(reply.body)
            if call.mutates and is_ours and not path["part"] and reply.status == 200:
                cluster.notice_reply(kind, name, _decode(reply.body))
            if reply.status == 403 and b"cannot find RESTMapping" in reply.body:
                cluster.server.owner_was_unknown.set()
            return reply

        try:
            return (await self._traffic.exchange(call, send)).response()
        except Injected as error:
            if error.status == 409:
                # A real conflict comes with a newer version, which a controller may count on to wake it.
                await cluster.touch(kind, name)
            if error.status == 429:
                throttle = status_body(429, retryAfterSeconds=RETRY_AFTER)
                return web.json_response(throttle, status=429, headers={"Retry-After": str(RETRY_AFTER)})
            return web.json_response(status_body(error.status), status=error.status)

    def _confined(self, url: URL, kind: Kind, namespace: str | None) -> URL:
        own = self._cluster.namespace
        if kind.namespaced and not namespace and kind.name not in self._cluster.shared_kinds:
            return url.with_path(kind.path(own)).with_query(url.query)
        if _is_labelled(kind):
            selectors = filter(None, [url.query.get("labelSelector"), f"{PLAN_LABEL}={own}"])
            return url.update_query(labelSelector=",".join(selectors))
        return url

    async def _forward(self, request: web.Request, url: URL, body: bytes) -> Reply:
        server = self._cluster.server
        return await forward(server.session, request.method, url, self._headers(request), body, server.tls)

    async def _watch(self, request: web.Request, url: URL, kind: Kind | None) -> web.StreamResponse:
        server = self._cluster.server
        async with server.session.get(url, headers=self._headers(request), ssl=server.tls) as upstream:
            response = web.StreamResponse(status=upstream.status, headers=forwarded(upstream.headers))
            await response.prepare(request)
            async for line in lines_of(upstream):
                is_change = kind is not None and not line.startswith(b'{"type":"BOOKMARK"')
                if kind and is_change and not await self._traffic.let_event_through(kind.plural, line):
                    await response.write(
                        json.dumps({"type": "ERROR", "object": status_body(410)}).encode() + b"\n"
                    )
                    break
                await response.write(line)
        return response

    def _headers(self, request: web.Request) -> CIMultiDict[str]:
        headers = forwarded(request.headers)
        headers["Authorization"] = f"Bearer {self._cluster.server.controller_token}"
        # Every client can read JSON, and a watch can then be cut between lines.
        accepted = [form for form in headers.get("Accept", "").split(",") if form and "protobuf" not in form]
        headers["Accept"] = ",".join(accepted) or "application/json"
        return headers


def _is_labelled(kind: Kind) -> bool:
    return not kind.namespaced and kind.origin != "builtin"


def _decode(body: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        if isinstance(obj := json.loads(body), dict) and isinstance(obj.get("metadata"), dict):
            return obj
    return None


def _gist(method: str, body: bytes) -> str:
    """Which of the parts that matter to a life cycle a patch mentions."""
    parts = [part for part in ("finalizers", "ownerReferences", "annotations") if part.encode() in body]
    return f" ({', '.join(parts)})" if parts and method == "PATCH" else ""
