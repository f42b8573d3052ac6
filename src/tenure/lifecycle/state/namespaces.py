"""Reading a namespace, for the deletion policy that it sets for its objects."""

from __future__ import annotations

import asyncio
import time
from weakref import WeakValueDictionary

from tenure.kube.client.api import Client
from tenure.kube.model.builtin import Namespace
from tenure.kube.model.resource import Meta


class _Read:
    """One read of a namespace, which lasts for as long as somebody waits for it."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.began: float | None = None
        self.meta = Meta()


class Namespaces:
    """Each answer comes from a live read that began after the question. One read serves all who waited."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._reads: WeakValueDictionary[str, _Read] = WeakValueDictionary()

    async def metadata(self, name: str) -> Meta:
        read, asked = self._reads.setdefault(name, _Read()), time.monotonic()
        async with read.lock:
            if read.began is None or read.began < asked:
                began = time.monotonic()
                found = await self._client.get(Namespace, name)
                read.began, read.meta = began, found.metadata if found else Meta()
            return read.meta
