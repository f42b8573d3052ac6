"""The informers that all controllers of a process share, and writes that they see at once."""

from __future__ import annotations

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator, Mapping
from typing import Any, TypeVar

from tenure.kube.client.api import FIELD_MANAGER, Client, is_removed
from tenure.kube.client.other_clusters import OtherClusters
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.decoding import decode, decode_metadata, stand_in
from tenure.kube.model.resource import Kind, Resource
from tenure.runtime.assignment import Assignment
from tenure.runtime.informer import Informer
from tenure.runtime.interests import Interests
from tenure.runtime.store import Key, key_of, order

R = TypeVar("R", bound=Resource)

_FETCHED_KEPT = 256


class Stale(TenureError):
    """A write was based on an old view. The cache now has a newer one: decide again."""


class Cache:
    """Of the `filtered` kinds it holds only what is asked for; see `store_filter.py`."""

    def __init__(
        self,
        client: Client,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
        *,
        namespace: str = "",
        time_scale: float = 1.0,
        quiet: bool = False,
        filtered: Collection[Kind] = (),
        assignment: Assignment | None = None,
    ) -> None:
        self.assignment = assignment
        self._filtered = filtered
        self.client = client
        self.other_clusters = OtherClusters()
        """Nothing of theirs is cached."""
        self.namespace = namespace
        self.interests = Interests()
        self._spawn = spawn
        self._scale = time_scale
        self._quiet = quiet
        self._informers: dict[Kind, dict[tuple[str, Assignment | None], Informer]] = {}
        self._on_start: dict[Kind, list[Callable[[Informer], None]]] = {}
        self._fetched: OrderedDict[tuple[Kind, str, str], Resource] = OrderedDict()

    def informer(self, kind: Kind, namespace: str | None = None, *, assigned: bool = False) -> Informer:
        """The informer for a namespace ("" is all, None the process's own), started on first use.

        With `assigned`, the informer has only the objects of the process's assignment, if it has one. Absence
        from such an informer proves nothing.
        """
        if not kind.namespaced or not self.namespace:
            namespace = ""
        elif namespace is None:
            namespace = self.namespace
        scopes, assignment = self._informers.setdefault(kind, {}), self.assignment if assigned else None
        if (namespace, assignment) not in scopes:
            informer = scopes[namespace, assignment] = Informer(
                self.client,
                kind,
                namespace,
                self.interests,
                time_scale=self._scale,
                quiet=self._quiet,
                assignment=assignment,
                filtered=kind in self._filtered and not assignment,
            )
            for callback in () if assignment else self._on_start.get(kind, ()):
                callback(informer)
            self._spawn(informer.run())
        return scopes[namespace, assignment]

    def informers(self) -> list[Informer]:
        return [informer for scopes in self._informers.values() for informer in scopes.values()]

    def complain(self) -> None:
        """Ends the `quiet` of start-up, in which one error may have to speak for every informer."""
        self._quiet = False
        for informer in self.informers():
            informer.complain()

    async def catch_up(self) -> None:
        """Makes every store at least as new as the server is now."""
        now = time.monotonic()
        await asyncio.gather(*(informer.catch_up(now) for informer in self.informers() if informer.synced))

    def for_each_informer(self, kind: Kind, callback: Callable[[Informer], None]) -> None:
        """Calls back with every informer of the kind that has no assignment, now and when one starts."""
        self._on_start.setdefault(kind, []).append(callback)
        for informer in self._informers.get(kind, {}).values():
            if not informer.assignment:
                callback(informer)

    async def find(self, informer: Informer, key: Key) -> Resource | None:
        """The object as the informer has it. If the filter has dropped the object, it is fetched once."""
        store, store_filter = informer.store, informer.store_filter
        while store_filter and key not in store.objects and store_filter.may_have_dropped(key):
            with store_filter.loading() as load:
                obj = await self.read(informer.kind, *key)
            if not load.is_outdated(key):
                if obj:
                    store.on_loaded(_as_cached(obj))
                break
        return store.objects.get(key)

    async def whole(self, obj: R) -> R | None:
        """A cached object with its contents, which for a Secret takes a request. None if it has gone."""
        if not obj.__kind__.metadata_only:
            return obj
        version = obj.__kind__, obj.metadata.uid, obj.metadata.resource_version
        if version in self._fetched:
            self._fetched.move_to_end(version)
            return self._fetched[version]  # type: ignore[return-value]
        return await self.read(obj.__kind__, obj.namespace, obj.name)  # type: ignore[return-value]

    async def read(self, kind: Kind, namespace: str, name: str) -> Resource | None:
        """A live read, which the cache learns from."""
        informers = list(self._covering(kind, namespace))
        before = [informer.store.objects.get((namespace, name)) for informer in informers]
        data = await self.client.fetch(kind, name, namespace)
        obj = None if data is None else decode(kind.model, data)
        for informer, cached in zip(informers, before, strict=True):
            if cached and (obj is None or obj.metadata.uid != cached.metadata.uid):
                informer.store.on_gone(cached)
            if obj and data:
                informer.inspect(obj, data)
            if (
                cached
                and obj
                and 0 < order(obj.metadata.resource_version) < order(cached.metadata.resource_version)
            ):
                informer.start_over()
        return self._learn(obj) if obj else None

    async def read_metadata(self, kind: Kind, namespace: str, name: str) -> Resource | None:
        """A live read of a kind that has no model."""
        data = await self.client.fetch(kind, name, namespace)
        return None if data is None else stand_in(kind, decode_metadata(kind, data).metadata)

    async def create(self, obj: R, *, manager: str = FIELD_MANAGER) -> R:
        """Raises Stale if the name is taken."""
        try:
            return self._learn(await self.client.create(obj, manager=manager))
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
            await self.read(obj.__kind__, *key_of(obj))
            raise Stale(f"{obj.ref} exists already") from error

    async def patch(self, obj: R, changes: Mapping[str, Any], *, status: bool = False) -> R | None:
        """Changes exactly this version, or raises Stale. None if the object is gone, by this write or not."""
        return self._stored(obj, await self._guarded(obj, self.client.patch(obj, changes, status=status)))

    async def apply(
        self, obj: R, fields: Mapping[str, Any], *, manager: str, dry_run: bool = False
    ) -> R | None:
        """Like `patch`, by server-side apply."""
        reply = await self._guarded(obj, self.client.apply(obj, fields, manager=manager, dry_run=dry_run))
        return reply if dry_run else self._stored(obj, reply)

    async def _guarded(self, obj: R, write: Awaitable[R]) -> R | None:
        try:
            return await write
        except ApiError as error:
            if error.code not in (404, 409, 422):
                raise
            # Only a fresh look tells a lost race from an invalid change or a missing subresource.
            current = await self.read(obj.__kind__, *key_of(obj))
            if current is None or current.metadata.uid != obj.metadata.uid:
                self._forget(obj)
                return None
            # A 409 for an object that has not changed comes from a webhook, and would come again.
            if current.metadata.resource_version != obj.metadata.resource_version:
                raise Stale(f"{obj.ref} has changed") from error
            raise

    def _stored(self, obj: R, reply: R | None) -> R | None:
        if reply is None or is_removed(reply):
            self._forget(obj)
            return None
        return self._learn(reply)

    async def delete(self, obj: R) -> R | None:
        """Returns the object if finalizers still hold it."""
        left = await self.client.delete(obj)
        if left is None:
            self._forget(obj)
            return None
        return self._learn(left)

    def _learn(self, obj: R) -> R:
        kind, cached = obj.__kind__, _as_cached(obj)
        if kind.metadata_only:
            self._fetched[kind, obj.metadata.uid, obj.metadata.resource_version] = obj
            if len(self._fetched) > _FETCHED_KEPT:
                self._fetched.popitem(last=False)
        for informer in self._covering(kind, obj.namespace):
            informer.on_reply(cached)
        return obj

    def _forget(self, obj: Resource) -> None:
        for informer in self._covering(obj.__kind__, obj.namespace):
            informer.store.on_gone(obj)

    def _covering(self, kind: Kind, namespace: str) -> Iterator[Informer]:
        for informer in self._informers.get(kind, {}).values():
            if informer.namespace in ("", namespace):
                yield informer


def _as_cached(obj: Resource) -> Resource:
    return obj.__kind__.model(metadata=obj.metadata) if obj.__kind__.metadata_only else obj
