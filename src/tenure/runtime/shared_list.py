"""Live lists of metadata, for a process that must know about objects which its watches leave out."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.client.discovery import versions_serving
from tenure.kube.errors import ApiError
from tenure.kube.model.decoding import metadata_of, stand_in
from tenure.kube.model.resource import Kind, Resource
from tenure.runtime.interests import Interests
from tenure.runtime.listing import read_all
from tenure.runtime.store import Store


class SharedList:
    """One list serves everyone who was waiting when it began. Its result is dropped after `kept_for`."""

    def __init__(
        self,
        client: Client,
        kind: Kind,
        namespace: str,
        wanted: Callable[[Resource], object],
        *,
        kept_for: float = 5.0,
    ) -> None:
        self._client = client
        self._kind = kind
        self._namespace = namespace
        self._wanted = wanted
        self._kept_for = kept_for
        self._one_list = asyncio.Lock()
        self._began, self._found = -math.inf, Store(Interests())
        self._expiry: asyncio.TimerHandle | None = None

    async def take(self, since: float) -> Store:
        """The wanted objects, with metadata only, at least as new as at a `time.monotonic()`."""
        async with self._one_list:
            if since >= self._began:
                began = time.monotonic()
                self._found, self._began = await self._list(), began
            if self._expiry:
                self._expiry.cancel()
            self._expiry = asyncio.get_running_loop().call_later(self._kept_for, self._drop)
            return self._found

    async def _list(self) -> Store:
        items: list[Resource] = []

        def take(data: msgspec.Raw) -> None:
            if self._wanted(obj := stand_in(self._kind, metadata_of(data))):
                items.append(obj)

        kind, store = self._client.served(self._kind), Store(Interests())
        try:
            version = await read_all(self._client, kind, self._namespace, take, metadata_only=True)
        except ApiError as error:
            if error.code != 404 or await versions_serving(self._client, self._kind):
                raise
            return store
        store.on_list(items, version, restart=True)
        return store

    def _drop(self) -> None:
        self._began, self._found = -math.inf, Store(Interests())
