"""What the overlay reads through to in a unit test: an API server with some kinds and no objects."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NoReturn
from urllib.parse import urlsplit

import msgspec

from tenure.kube.http.protocol import Response
from tenure.kube.model.resource import Kind
from tenure.planning.overlay import address_of


class EmptyServer:
    server, namespace = "a unit test", "default"

    def __init__(self, kinds: Collection[Kind]) -> None:
        self._kinds = kinds

    async def request(self, method: str, path: str, **_: object) -> Response:
        address, _part = address_of(path)
        if not address.plural:
            return _json(200, self._discovery(urlsplit(path).path))
        if not address.name:
            return _json(200, {"metadata": {"resourceVersion": "1"}, "items": []})
        if address.plural == "customresourcedefinitions" or address[1:] == ("namespaces", "", "kube-system"):
            return _json(200, {"metadata": {"name": address.name, "uid": address.name}})
        return _json(404, {"kind": "Status", "reason": "NotFound", "details": {"name": address.name}})

    def stream(self, path: str, *, headers: Mapping[str, str], idle: float) -> NoReturn:
        raise NotImplementedError("the overlay serves every watch")

    async def close(self) -> None:
        pass

    def _discovery(self, path: str) -> object:
        api_version = "/".join(path.split("/")[2:])
        return {
            "groups": [
                {"name": k.group, "versions": [{"version": k.version}]} for k in self._kinds if k.group
            ],
            "resources": [
                {"name": k.plural, "kind": k.name, "namespaced": k.namespaced, "verbs": ["create"]}
                for k in self._kinds
                if k.api_version == api_version
            ],
        }


def _json(status: int, body: object) -> Response:
    return Response(status, msgspec.json.encode(body))
