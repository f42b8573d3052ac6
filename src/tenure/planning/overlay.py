"""The API server as a plan sees it: the real one for reads, with the plan's own writes on top.

This transport passes on GET requests and nothing else, which is why a plan cannot change a cluster. Writes
are carried out in memory, and are all that its watches show. So the cluster is planned as first listed.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Callable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from tenure.kube.client.api import APPLY_PATCH, Client
from tenure.kube.errors import ApiError
from tenure.kube.http.protocol import Response, Transport
from tenure.kube.model.patches import merged
from tenure.lifecycle.ledger import tombstones

Object: TypeAlias = dict[str, Any]

PLANNED_UID = "planned-"

_FIRST_VERSION = 10**17  # Above any real one, since the cache never goes back.


class Address(NamedTuple):
    """An object, or without a name a collection."""

    group: str
    plural: str
    namespace: str
    name: str = ""

    def holds(self, other: Address) -> bool:
        return other[:2] == self[:2] and self.namespace in ("", other.namespace)


class Write(NamedTuple):
    before: Object | None
    after: Object | None
    """None for a delete."""
    applied: Object | None = None
    """The body of a server-side apply."""


def address_of(path: str) -> tuple[Address, str]:
    """With the subresource. A discovery path has no plural."""
    parts = [unquote(part) for part in urlsplit(path).path.split("/")[1:]]
    group, rest = ("", parts[2:]) if parts[0] == "api" else ("".join(parts[1:2]), parts[3:])
    namespace = ""
    if len(rest) > 2 and rest[0] == "namespaces" and rest[2] != "status":
        namespace, rest = rest[1], rest[2:]
    plural, name, part = [*rest, "", "", ""][:3]
    return Address(group, plural, namespace, name), part


class Overlay:
    """`observe` is shown each write first. It returns whether an apply would change anything."""

    def __init__(self, real: Transport, observe: Callable[[Write], bool]) -> None:
        self.server, self.namespace = real.server, real.namespace
        self.objects: dict[Address, Object | None] = {}
        self.deleted: dict[Address, Object] = {}
        """What the plan has asked to delete, as it was then. It may still be held by finalizers."""
        self.cached_version: Callable[[Address], str | None] = lambda _: None
        self._real, self._reader, self._observe = real, Client(real), observe
        self._versions = itertools.count(_FIRST_VERSION)
        self._watches: dict[asyncio.Queue[bytes], Address] = {}
        self._last_events: dict[Address, bytes] = {}

    @property
    def delivered(self) -> bool:
        return all(queue.empty() for queue in self._watches)

    async def request(
        self,
        method: str,
        path: str,
        *,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
        most_bytes: int = 0,
    ) -> Response:
        address, part = address_of(path)
        if method == "GET":
            if address in self.objects and not part:
                return _reply(address, self.objects[address])
            reply = await self._real.request("GET", path, headers=headers, body=None, timeout=timeout)
            if reply.status != 200 or part or not address.plural:
                return reply
            return (
                await self._fresh(address, path, reply)
                if address.name
                else self._listed(address, path, reply)
            )
        sent = msgspec.json.decode(body or b"{}")
        if method == "POST":
            return await self._create(address._replace(name=sent["metadata"]["name"]), path, sent)
        if (before := await self.load(path)) is None:
            return _reply(address, None)
        if method == "DELETE":
            self._observe(Write(before, None))
            return Response(200, msgspec.json.encode(self.delete(address, before) or {"kind": "Status"}))
        version = sent["metadata"].pop("resourceVersion", None)
        if address in self.objects and version != before["metadata"]["resourceVersion"]:
            return _refusal(409, "Conflict", address)
        is_apply = headers.get("Content-Type") == APPLY_PATCH
        for key in ("uid", "managedFields", *(("ownerReferences", "finalizers") if is_apply else ())):
            sent["metadata"].pop(key, None)
        write = Write(before, after := merged(before, sent), sent if is_apply else None)
        if "dryRun" in path:
            return _reply(address, after if self._observe(write) else before)
        self._observe(write)
        return _reply(address, self.put(address, before, after))

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, *, headers: Mapping[str, str], idle: float
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        queue, collection = asyncio.Queue[bytes](), address_of(path)[0]
        for address, event in self._last_events.items():
            if collection.holds(address):
                queue.put_nowait(event)

        async def lines() -> AsyncIterator[bytes]:
            while True:
                yield await queue.get()

        self._watches[queue] = collection
        try:
            yield lines()
        finally:
            del self._watches[queue]

    async def close(self) -> None:
        pass

    async def load(self, path: str) -> Object | None:
        address, part = address_of(path)
        if address not in self.objects:
            try:
                reply = await self._reader.send(
                    "GET", urlsplit(path).path.removesuffix(f"/{part}" if part else "")
                )
            except ApiError as error:
                if not error.object_missing:
                    raise
                return self.objects.get(address)
            if address not in self.objects:
                return dict(msgspec.json.decode(reply))
        return self.objects[address]

    def put(self, address: Address, before: Object | None, after: Object) -> Object:
        """Stores an object as the server would, and removes it if it is deleting and has no finalizer."""
        old, metadata = (before or {}).get("metadata", {}), after["metadata"]
        version = str(next(self._versions))
        metadata = {
            "uid": PLANNED_UID + version,
            "creationTimestamp": _now(),
            **metadata,
            "resourceVersion": version,
        }
        if before is None or ("generation" in old and _spec(before) != _spec(after)):
            metadata["generation"] = old.get("generation", 0) + 1
        after = {**after, "metadata": metadata}
        # A Namespace goes only once it is empty.
        gone = (
            metadata.get("deletionTimestamp")
            and not metadata.get("finalizers")
            and after["kind"] != "Namespace"
        )
        self.objects[address] = None if gone else after
        event = msgspec.json.encode({"type": "DELETED" if gone else "MODIFIED", "object": after})
        self._last_events.pop(address, None)
        self._last_events[address] = event
        for queue, collection in self._watches.items():
            if collection.holds(address):
                queue.put_nowait(event)
        return after

    def delete(self, address: Address, obj: Object) -> Object | None:
        """Returns the object if finalizers hold it."""
        self.deleted.setdefault(address, obj)
        self.put(address, obj, {**obj, "metadata": {"deletionTimestamp": _now(), **obj["metadata"]}})
        return self.objects[address]

    async def hide(self, path: str, uid: str) -> None:
        """Takes an object out of view. It is not reported as deleted, and takes no dependent along."""
        obj = await self.load(path) if self.cached_version(address_of(path)[0]) else None
        if obj and obj["metadata"]["uid"] == uid:
            metadata = {**obj["metadata"], "deletionTimestamp": _now(), "finalizers": []}
            self.put(address_of(path)[0], obj, {**obj, "metadata": metadata})

    async def _create(self, address: Address, path: str, sent: Object) -> Response:
        if address.namespace == tombstones.NAMESPACE:
            existing = self.objects.get(address)  # A controller may list tombstones, but not get one.
        else:
            existing = await self.load(f"{urlsplit(path).path}/{address.name}")
        if existing:
            return _refusal(409, "AlreadyExists", address)
        self._observe(Write(None, sent))
        return _reply(address, self.put(address, None, sent))

    async def _fresh(self, address: Address, path: str, reply: Response) -> Response:
        """An object that has changed since it was listed must reach the cache, which no real watch does."""
        cached = self.cached_version(address)
        changed = cached and cached != msgspec.json.decode(reply.body)["metadata"]["resourceVersion"]
        if changed and (obj := await self.load(path)) and address not in self.objects:
            self.put(address, obj, obj)
        return _reply(address, self.objects[address]) if address in self.objects else reply

    def _listed(self, collection: Address, path: str, reply: Response) -> Response:
        ours = {address[2:]: obj for address, obj in self.objects.items() if collection.holds(address)}
        if not ours:
            return reply
        page, items = msgspec.json.decode(reply.body), []
        for item in page.get("items") or ():
            if (item["metadata"].get("namespace", ""), item["metadata"]["name"]) not in ours:
                items.append(item)
        # The reader of tombstones checks their labels itself.
        selects = (
            "labelSelector" in parse_qs(urlsplit(path).query) and collection.namespace != tombstones.NAMESPACE
        )
        if not (page["metadata"].get("continue") or selects):
            items += filter(None, ours.values())
        return Response(200, msgspec.json.encode(page | {"items": items}))


def _spec(obj: Object) -> Object:
    return {key: value for key, value in obj.items() if key not in ("metadata", "status")}


def _reply(address: Address, obj: Object | None) -> Response:
    return _refusal(404, "NotFound", address) if obj is None else Response(200, msgspec.json.encode(obj))


def _refusal(code: int, reason: str, address: Address) -> Response:
    status = {"kind": "Status", "reason": reason, "message": reason, "details": {"name": address.name}}
    return Response(code, msgspec.json.encode(status))


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
