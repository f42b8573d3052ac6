"""Typed requests to the API server. Every change to an existing object has a precondition."""

from __future__ import annotations

import asyncio
import builtins
import contextlib
import dataclasses
import functools
import random
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Generic, Self, TypeVar
from urllib.parse import urlencode

import msgspec

from tenure.kube.client.versions import body_for, candidates, patch_for, to_model
from tenure.kube.errors import ApiError, TenureError, TooLarge
from tenure.kube.http.protocol import Transport
from tenure.kube.model.decoding import decode, decode_metadata, stand_in
from tenure.kube.model.deep_json import decode_json
from tenure.kube.model.resource import Kind, Resource, can_be_name, kind_of
from tenure.kube.model.versions import convert

R = TypeVar("R", bound=Resource)

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
# An aggregated server may not offer metadata alone, and then sends whole objects.
METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"

FIELD_MANAGER = "tenure"
CREATE_TIMEOUT = 15
"""Seconds after which the server gives up on a create, which bounds how late a lost one can land."""

# Looking for unknown fields costs the server a second decoding, and only leads to a warning.
_PATCH_OPTIONS = f"?fieldManager={FIELD_MANAGER}&fieldValidation=Ignore"
_TIMEOUT = 65.0
_PAGE = 500
_THROTTLED_TRIES = 5


class _ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")


class Page(msgspec.Struct):
    metadata: _ListMeta
    items: list[msgspec.Raw] | None = None


_PAGES = msgspec.json.Decoder(Page)


@dataclasses.dataclass
class Listing(Generic[R]):
    """One snapshot of a collection."""

    items: list[R]
    resource_version: str


class Client:
    """Reads and writes objects. An object that does not fit its model comes back as `Undecodable`."""

    def __init__(self, transport: Transport, *, concurrency: int = 64) -> None:
        self.transport = transport
        self.requests: Counter[tuple[int, str]] = Counter()
        """How many were answered, by status and method."""
        self._slots = asyncio.Semaphore(concurrency)
        self._served: dict[Kind, Kind] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.transport.close()

    async def send(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | int] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = _TIMEOUT,
        most_bytes: int = 0,
    ) -> bytes:
        """One request with a JSON body. Raises ApiError or Unreachable."""
        target = f"{path}?{urlencode(params)}" if params else path
        data = None if body is None else msgspec.json.encode(body)
        headers = _headers(accept, content_type)
        tries = 0
        while True:
            async with self._slots:
                reply = await self.transport.request(
                    method, target, headers=headers, body=data, timeout=timeout, most_bytes=most_bytes
                )
            self.requests[reply.status, method] += 1
            if 200 <= reply.status < 300:
                return reply.body
            # A write is safe to repeat only after a 429, which says that nothing happened.
            repeatable = reply.status == 429 or (method == "GET" and reply.status >= 500)
            tries += 1
            if not repeatable or reply.retry_after is None or tries == _THROTTLED_TRIES:
                raise ApiError(reply.status, reply.body)
            await asyncio.sleep(min(reply.retry_after, 10) * random.uniform(1, 1.2))

    def served(self, kind: Kind) -> Kind:
        """The kind at the version that requests use. It is the kind itself until `find_version` says not."""
        return self._served.get(kind, kind)

    async def find_version(self, kind: Kind, namespace: str, tried: Kind) -> bool:
        """After a 404 for `tried`: switches to the best version that is served. False if none is new."""
        if len(options := candidates(kind)) == 1:
            return False
        best = None
        # Oldest first, so that a CRD which is installed meanwhile is not taken for an old one.
        for option in reversed(options):
            with contextlib.suppress(TenureError):
                await self.send("GET", option.path(namespace), params={"limit": 1}, accept=METADATA_LIST)
                best = option
        if best:
            self._served[kind] = best
        return self.served(kind) is not tried

    def in_model_version(self, kind: Kind, data: bytes | msgspec.Raw) -> bytes | msgspec.Raw:
        """Converts an object that was read at the `served` version."""
        return to_model(data, kind) if kind in self._served else data

    async def get(self, model: type[R], name: str, namespace: str = "") -> R | None:
        """The object, or None if the server says that it does not exist."""
        data = await self.fetch(kind_of(model), name, namespace)
        return None if data is None else decode(model, data)

    async def fetch(self, kind: Kind, name: str, namespace: str = "") -> bytes | None:
        """`get`, without the decoding."""
        if not can_be_name(name) or (namespace and not can_be_name(namespace)):
            return None
        served = self.served(kind)
        try:
            return bytes(self.in_model_version(kind, await self.send("GET", served.path(namespace, name))))
        except ApiError as error:
            if error.object_missing:
                return None
            if error.code == 404 and await self.find_version(kind, namespace, served):
                return await self.fetch(kind, name, namespace)
            raise

    async def managed_fields(self, obj: Resource) -> builtins.list[dict[str, Any]]:
        """Who has written which fields, by a live read. Models leave that out."""
        reply = await self.send("GET", self._path(obj), accept=METADATA)
        return builtins.list(msgspec.json.decode(reply)["metadata"].get("managedFields", ()))

    async def pages(
        self,
        path: str,
        *,
        selector: str = "",
        metadata_only: bool = False,
        page_size: int = _PAGE,
        most_bytes: int = 0,
    ) -> AsyncGenerator[Page, None]:
        """The pages of the newest snapshot. Raises a 410 if the snapshot expires on the way.

        With `most_bytes`, a longer page is broken off and asked for again with fewer objects.
        """
        params: dict[str, str | int] = {"limit": (limit := page_size)}
        accept = METADATA_LIST if metadata_only else JSON
        if selector:
            params["labelSelector"] = selector
        while True:
            try:
                room = most_bytes if limit > 1 else 0
                body = await self.send("GET", path, params=params, accept=accept, most_bytes=room)
            except TooLarge as error:
                error.__traceback__ = None  # Through it, the closed connection would keep our last page.
                params["limit"] = limit = max(limit // 8, 1)
                continue
            if 2 * len(body) < most_bytes:
                params["limit"] = limit = min(2 * limit, page_size)
            try:
                page = decode_json(_PAGES, body)
            except msgspec.DecodeError as error:
                raise TenureError(f"{self.transport.server}{path} did not answer with a list") from error
            yield page
            if not page.metadata.token:
                return
            params["continue"] = page.metadata.token

    async def list(
        self, model: type[R], namespace: str = "", *, selector: str = "", page_size: int = _PAGE
    ) -> Listing[R]:
        """All objects of a kind, in one namespace or in all."""
        kind, starts = kind_of(model), 0
        while True:
            listing, served = Listing[R]([], ""), self.served(kind)
            try:
                async for page in self.pages(served.path(namespace), selector=selector, page_size=page_size):
                    listing.items += [self._decode(model, item) for item in page.items or ()]
                    listing.resource_version = page.metadata.resource_version
                return listing
            except ApiError as error:
                # The token that comes with a 410 would mix two snapshots, so start over instead.
                starts += 1
                other_version = error.code == 404 and await self.find_version(kind, namespace, served)
                if not (error.code == 410 or other_version) or starts == 3:
                    raise

    def watch(
        self,
        path: str,
        resource_version: str,
        *,
        seconds: int,
        idle: float,
        metadata_only: bool = False,
        selector: str = "",
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        params = {
            "watch": "true",
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        query = urlencode(params | ({"labelSelector": selector} if selector else {}))
        headers = _headers(METADATA if metadata_only else JSON, JSON)
        return self.transport.stream(f"{path}?{query}", headers=headers, idle=idle)

    async def create(self, obj: R, *, manager: str = FIELD_MANAGER) -> R:
        kind = self.served(obj.__kind__)
        body = body_for(obj, kind)
        params = {"fieldManager": manager, "timeout": f"{CREATE_TIMEOUT}s"}
        reply = await self.send(
            "POST", kind.path(obj.namespace), body, params=params, timeout=CREATE_TIMEOUT + 5
        )
        return self._decode(type(obj), reply)

    async def patch(self, obj: R, changes: Mapping[str, Any], *, status: bool = False) -> R:
        """Merge-patches exactly this version of the object; any other gives a 409.

        A merge patch replaces whole lists, so the resourceVersion protects other parties' entries.
        """
        changes = patch_for(obj, self.served(obj.__kind__), changes)
        guard = {"uid": obj.metadata.uid, "resourceVersion": obj.metadata.resource_version}
        body = {**changes, "metadata": {**changes.get("metadata", {}), **guard}}
        path = self._path(obj) + ("/status" if status else "") + _PATCH_OPTIONS
        reply = await self.send("PATCH", path, body, content_type=MERGE_PATCH)
        if obj.__kind__.model is Resource:  # The kind was only discovered, so it has no model.
            return stand_in(obj.__kind__, decode_metadata(obj.__kind__, reply).metadata)  # type: ignore[return-value]
        return self._decode(_model(obj), reply)

    async def apply(self, obj: R, fields: Mapping[str, Any], *, manager: str, dry_run: bool = False) -> R:
        """Applies fields to exactly this version of the object, and takes them from other managers."""
        kind = obj.__kind__
        guard = {"uid": obj.metadata.uid, "resourceVersion": obj.metadata.resource_version}
        body = {**fields, "apiVersion": kind.api_version, "kind": kind.name}
        if (served := self.served(kind)) is not kind:
            body = convert(body, kind, served.api_version)
        body["metadata"] = {**body["metadata"], **guard}
        params = {"fieldManager": manager, "force": "true", **({"dryRun": "All"} if dry_run else {})}
        reply = await self.send("PATCH", self._path(obj), body, params=params, content_type=APPLY_PATCH)
        return self._decode(_model(obj), reply)

    async def delete(self, obj: R, *, propagation: str = "Background") -> R | None:
        """Deletes the object by UID, so never a newer one of that name. Returns it if finalizers hold it."""
        options = {"preconditions": {"uid": obj.metadata.uid}, "propagationPolicy": propagation}
        try:
            reply = await self.send("DELETE", self._path(obj), options)
        except ApiError as error:
            if error.object_missing:
                return None
            if error.code != 409:
                raise
            current = await self.get(_model(obj), obj.name, obj.namespace)
            if current and current.metadata.uid == obj.metadata.uid:
                raise
            return None
        # The reply is a Status, the object's last state, or the object as it now terminates.
        left = self._decode(_model(obj), reply)
        return left if left.deleting and not is_removed(left) else None

    def _decode(self, model: type[R], data: bytes | msgspec.Raw) -> R:
        return decode(model, self.in_model_version(kind_of(model), data))

    def _path(self, obj: Resource) -> str:
        if not (obj.name and obj.metadata.uid and obj.metadata.resource_version):
            raise ValueError(f"{obj.ref} was not read from the server, so a write to it cannot be guarded")
        return self.served(obj.__kind__).path(obj.namespace, obj.name)


def is_removed(reply: Resource) -> bool:
    """Whether this reply to a write shows an object that the write has removed from storage."""
    meta = reply.metadata
    return meta.deletion_timestamp is not None and not meta.finalizers and not _lingers(reply.__kind__)


def _lingers(kind: Kind) -> bool:
    # These have a grace period, or finalizers outside their metadata.
    return not kind.group and kind.name in ("Pod", "Namespace")


def _model(obj: R) -> type[R]:
    return obj.__kind__.model  # type: ignore[return-value]


@functools.cache
def _headers(accept: str, content_type: str) -> Mapping[str, str]:
    return {"Accept": accept, "Content-Type": content_type}
