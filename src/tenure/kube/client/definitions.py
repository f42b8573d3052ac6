"""Whether a kind's CustomResourceDefinition is being deleted, which deletes every object of the kind."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable

import msgspec

from tenure.kube.client.api import METADATA, Client
from tenure.kube.client.discovery import NotServed, read_owner, served_resources, versions_of
from tenure.kube.errors import ApiError
from tenure.kube.model.resource import Kind, Meta, OwnerReference, Resource, is_builtin

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_DISCOVERY_FOLLOWS_WITHIN = 2.0
_DEEPEST_OWNER = 8


class Definitions:
    """Each answer comes from a live read that began after `since`. One read serves all who ask by then."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._answers: dict[Hashable, tuple[float, bool]] = {}

    async def is_going(self, kind: Kind, since: float) -> bool:
        """Whether the kind's CRD is being deleted, or has gone."""
        if kind.origin == "builtin":
            return False
        try:
            return await self._answer(kind, since, lambda: self._is_deleting(kind))
        except ApiError as error:
            if error.code not in (403, 404):
                raise
        # No Role can allow that read, and an aggregated API has no CRD. Discovery is open to all, but lags.
        since += _DISCOVERY_FOLLOWS_WITHIN
        await asyncio.sleep(max(since - time.monotonic(), 0))
        return await self._is_closed(kind.group, kind.version, kind.name, since)

    async def going_owner(self, meta: Meta, since: float, depth: int = _DEEPEST_OWNER) -> str | None:
        """The kind of an owner whose CRD is being deleted, as far up as deleting owners may be read."""
        for owner in (each for each in meta.owner_references if not is_builtin(each.group)):
            # The controller has no right to read an owner's CRD.
            if await self._is_closed(owner.group, owner.api_version.rpartition("/")[2], owner.kind, since):
                return owner.kind
            above = await self._read_owner(owner, meta.namespace) if depth else None
            if (
                above
                and above.deletion_timestamp
                and (kind := await self.going_owner(above, since, depth - 1))
            ):
                return kind
        return None

    async def _read_owner(self, owner: OwnerReference, namespace: str) -> Meta | None:
        try:
            return await read_owner(self._client, owner, namespace)
        except (ApiError, NotServed) as error:
            if isinstance(error, ApiError) and error.code not in (403, 404):
                raise
            return None

    async def _is_deleting(self, kind: Kind) -> bool:
        reply = await self._client.send("GET", f"{_CRDS}/{kind.crd_name}", accept=METADATA)
        return msgspec.json.decode(reply, type=Resource).deleting

    async def _is_closed(self, group: str, version: str, name: str, since: float) -> bool:
        """Discovery offers no `create` for a kind whose CRD is being deleted."""

        async def can_create(version: str) -> bool:
            served = await served_resources(self._client, f"{group}/{version}")
            return any(each.kind == name and "create" in (each.verbs or ()) for each in served)

        async def read() -> bool:
            if await can_create(version):
                return False
            return not any([await can_create(other) for other in await versions_of(self._client, group)])

        return await self._answer((group, name), since, read)

    async def _answer(self, key: Hashable, since: float, read: Callable[[], Awaitable[bool]]) -> bool:
        async with self._locks[key]:
            if key not in self._answers or self._answers[key][0] < since:
                began = time.monotonic()
                self._answers[key] = began, await read()
            return self._answers[key][1]
