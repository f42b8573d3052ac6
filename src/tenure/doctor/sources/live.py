"""Reading a cluster. Every request is a GET, and lists ask for metadata only unless more is needed."""

from __future__ import annotations

import builtins
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Self

import msgspec

from tenure.doctor.sources.fields import Body, text
from tenure.doctor.sources.kinds import Catalog, read_catalog
from tenure.doctor.sources.source import Item, Source, Unreadable
from tenure.kube.client.api import JSON, METADATA, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.deep_json import decode_json
from tenure.kube.model.resource import Kind, Resource, can_be_name

_METADATA = msgspec.json.Decoder(Resource)
_BODY = msgspec.json.Decoder(dict[str, Any], float_hook=float)
_PAGE = 2000
_GETS_BEFORE_A_LIST = 25
_LOG_LINES = (2000, 200, 20)
_LOG_BYTES = 2 << 20
_LOG_TIMEOUT = 10


class Live(Source):
    live = True

    def __init__(self, client: Client, catalog: Catalog) -> None:
        super().__init__(catalog)
        self._client = client
        self._gets: Counter[tuple[Kind, str]] = Counter()
        self._listed: dict[Kind, dict[str, builtins.list[Item]]] = {}
        self._known: dict[tuple[Kind, str, str], Item] = {}

    @classmethod
    async def open(cls, client: Client) -> Self:
        return cls(client, await read_catalog(client))

    async def list(self, kind: Kind, namespace: str = "") -> Sequence[Item]:
        if namespace and kind in self._listed:
            return self._listed[kind].get(namespace, ())

        async def read() -> Sequence[Item]:
            raw = await self._collection(kind, namespace, metadata_only=True)
            found = [Item(kind, decode_json(_METADATA, each).metadata) for each in raw]
            by_namespace = defaultdict(builtins.list)
            for item in found:
                by_namespace[item.meta.namespace].append(item)
                self._known[kind, item.meta.namespace, item.meta.name] = item
            if not namespace:
                self._listed[kind] = by_namespace
            return found

        return await self.once(("list", kind, namespace), read)

    async def item(self, kind: Kind, namespace: str, name: str) -> Item | None:
        key = kind, namespace, name
        if key in self._known or kind in self._listed:
            return self._known.get(key)

        async def read() -> Item | None:
            data = await self._object(kind, namespace, name, METADATA)
            return Item(kind, decode_json(_METADATA, data).metadata) if data else None

        return await self.once(("item", key), read)

    async def body(self, item: Item) -> Body:
        kind, namespace, name = item.kind, item.meta.namespace, item.meta.name

        async def by_name() -> dict[str, Body]:
            found = await self.bodies(kind.group, kind.name, namespace)
            return {text(body, "metadata.name"): body for body in found or ()}

        async def read() -> Body:
            self._gets[kind, namespace] += 1
            if self._gets[kind, namespace] > _GETS_BEFORE_A_LIST and kind.namespaced:
                listed = await self.once(("by name", kind, namespace), by_name)
                if name in listed:
                    return listed[name]
            try:
                data = await self._object(kind, namespace, name, METADATA if kind.sensitive else JSON)
            except Unreadable:
                return {}
            return decode_json(_BODY, data) if data else {}

        return await self.once(("body", item.ref), read)

    async def bodies(self, group: str, kind: str, namespace: str = "") -> Sequence[Body] | None:
        async def read() -> Sequence[Body] | None:
            served = self.catalog.kinds.get((group, kind))
            if served is None:
                return ()
            try:
                raw = await self._collection(served, namespace, metadata_only=served.sensitive)
            except Unreadable:
                return None
            return [decode_json(_BODY, each) for each in raw]

        return await self.once(("bodies", group, kind, namespace), read)

    async def log(self, pod: Item, container: str, *, previous: bool) -> str | None:
        path = f"{pod.kind.path(pod.meta.namespace, pod.meta.name)}/log"
        query: dict[str, str | int] = {"container": container, "timestamps": "true", "limitBytes": _LOG_BYTES}
        if previous:
            query["previous"] = "true"
        for lines in _LOG_LINES:
            try:
                data = await self._client.send(
                    "GET", path, params=query | {"tailLines": lines}, timeout=_LOG_TIMEOUT
                )
            except TenureError as error:
                self.mark_unread(f"the log of {pod.ref}", self._why(error))
                return None
            # The limit cuts off the newest lines, which are the ones that matter, so ask for fewer.
            if len(data) < _LOG_BYTES:
                break
        return data.decode(errors="replace")

    async def _collection(self, kind: Kind, namespace: str, *, metadata_only: bool) -> Sequence[msgspec.Raw]:
        if namespace and not can_be_name(namespace):
            return ()
        pages = self._client.pages(kind.path(namespace), metadata_only=metadata_only, page_size=_PAGE)
        try:
            return [each async for page in pages for each in page.items or ()]
        except TenureError as error:
            raise self._failed(kind, error) from None

    async def _object(self, kind: Kind, namespace: str, name: str, accept: str) -> bytes | None:
        if not can_be_name(name) or (kind.namespaced and not can_be_name(namespace)):
            return None
        try:
            return await self._client.send("GET", kind.path(namespace, name), accept=accept)
        except TenureError as error:
            if isinstance(error, ApiError) and error.object_missing:
                return None
            raise self._failed(kind, error) from None

    def _failed(self, kind: Kind, error: TenureError) -> Unreadable:
        return self.mark_unread(kind.crd_name, self._why(error))

    @staticmethod
    def _why(error: TenureError) -> str:
        return "forbidden" if isinstance(error, ApiError) and error.code == 403 else str(error)
