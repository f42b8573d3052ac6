"""The API server as it will be once the CRDs of a new release are applied.

Before that, it serves a kind only at an older version. So that version is read, and converted here.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any
from urllib.parse import urlsplit

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.client.discovery import versions_serving
from tenure.kube.errors import TenureError
from tenure.kube.http.protocol import Response, Transport
from tenure.kube.model.resource import Kind
from tenure.kube.model.versions import convert
from tenure.planning.overlay import Object, address_of


async def as_upgraded(client: Client, kinds: Iterable[Kind]) -> Transport:
    behind = {}
    for kind in {kind for kind in kinds if kind.origin == "own" and kind.older}:
        served = await versions_serving(client, kind)
        older = [version.name for version in kind.older if version.name in served]
        if older and kind.version not in served:
            behind[kind] = older[0]
    return _Upgraded(client.transport, behind) if behind else client.transport


class _Upgraded:
    """`behind` has the version that is served, for each kind whose model's version is not."""

    def __init__(self, real: Transport, behind: Mapping[Kind, str]) -> None:
        self.server, self.namespace = real.server, real.namespace
        self._real, self._behind = real, behind

    async def request(self, method: str, path: str, **options: Any) -> Response:
        address, _ = address_of(path)
        if not address.plural:
            return self._with_new_kinds(
                urlsplit(path).path, await self._real.request(method, path, **options)
            )
        kind = next((kind for kind in self._behind if (kind.group, kind.plural) == address[:2]), None)
        if kind is None:
            return await self._real.request(method, path, **options)
        rest = path.split("/", 4)[4]
        reply = await self._real.request(method, f"/apis/{kind.group}/{self._behind[kind]}/{rest}", **options)
        if reply.status != 200:
            return reply
        body = msgspec.json.decode(reply.body)
        try:
            if address.name:
                body = _converted(body, kind)
            else:
                body["items"] = [_converted(item, kind) for item in body.get("items") or ()]
        except TenureError as error:
            # As the API server will answer after the upgrade.
            return Response(500, msgspec.json.encode({"kind": "Status", "message": str(error)}))
        return Response(200, msgspec.json.encode(body))

    def stream(
        self, path: str, *, headers: Mapping[str, str], idle: float
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        raise NotImplementedError("the overlay serves every watch")

    async def close(self) -> None:
        pass

    def _with_new_kinds(self, path: str, discovery: Response) -> Response:
        new = [
            {"name": kind.plural, "kind": kind.name, "namespaced": kind.namespaced, "verbs": ["create"]}
            for kind in self._behind
            if path == f"/apis/{kind.api_version}"
        ]
        if not new or discovery.status not in (200, 404):
            return discovery
        served = msgspec.json.decode(discovery.body).get("resources") if discovery.status == 200 else None
        return Response(200, msgspec.json.encode({"resources": [*(served or ()), *new]}))


def _converted(obj: Object, kind: Kind) -> Object:
    if obj.get("kind") != kind.name:
        return obj  # Its metadata alone.
    try:
        return convert(obj, kind, kind.api_version)
    except TenureError as error:
        ref = kind.ref(obj["metadata"].get("namespace", ""), obj["metadata"]["name"])
        raise TenureError(f"{ref} {error}") from None
