"""Whether a kind's CustomResourceDefinition is being deleted, which deletes every object of the kind."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable

import msgspec

from tenure.kube.client.api import METADATA, Client
from tenure.kube.client.discovery import served_resources, versions_of
from tenure.kube.errors import ApiError
from tenure.kube.model.resource import Kind, OwnerReference, Resource, is_builtin

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_DISCOVERY_FOLLOWS_WITHIN = 2.0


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

    async def owner_is_going(self, owner: OwnerReference, since: float) -> bool:
        """The same for an owner, whose CRD the controller has no right to read."""
        version = owner.api_version.rpartition("/")[2]
        return not is_builtin(owner.group) and await self._is_closed(owner.group, version, owner.kind, since)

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
