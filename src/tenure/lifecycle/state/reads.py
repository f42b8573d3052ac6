"""The reads of one reconcile. Each is remembered, so that a change to what was read wakes the reader."""

from __future__ import annotations

import time
from collections.abc import Collection, Hashable, Mapping
from typing import Any, TypeVar

from tenure.kube.client.discovery import read_owner
from tenure.kube.model.builtin import Secret
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.redaction import redact
from tenure.kube.model.resource import Kind, Meta, OwnerReference, Ref, Resource, kind_of
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.outcomes import Failure, NotInstalled, Wait
from tenure.lifecycle.state.memory import Memory
from tenure.runtime.allocation.pools import Holdings
from tenure.runtime.cache import Cache
from tenure.runtime.index import Buckets, Index, by_label, by_namespace
from tenure.runtime.informer import Informer, KindMissing
from tenure.runtime.store import Store

R = TypeVar("R", bound=Resource)
Source = type[R] | Index[R]

_NAMED_IN_A_WAIT = 5


class Reads:
    def __init__(self, cache: Cache, controller: Controller[Any], memory: Memory) -> None:
        self.topics: set[Hashable] = set()
        self.left_out: list[Undecodable] = []
        """Objects that a list matched and could not return."""
        self._cache = cache
        self._controller = controller
        self._memory = memory
        self._namespace = memory.key[0]
        self._secrets: list[Secret] = []

    async def store(self, kind: Kind, namespace: str) -> Store:
        return await self._ready(self.informer(kind, namespace))

    async def _ready(self, informer: Informer) -> Store:
        if informer.synced:
            return informer.store
        self.watch(informer)
        try:
            return await informer.ready()
        except KindMissing as error:
            if informer.kind in self._controller.optional:
                return informer.store
            raise NotInstalled(str(error)) from None

    def informer(self, kind: Kind, namespace: str, *, assigned: bool = False) -> Informer:
        if kind not in self._controller.kinds:
            raise TypeError(f"add {kind.model.__name__} to `reads=` of controller {self._controller.name}")
        return self._cache.informer(kind, namespace, assigned=assigned)

    async def peek(
        self,
        kind: Kind,
        namespace: str,
        name: str,
        *,
        status: bool = True,
        everywhere: bool = False,
        assigned: bool = False,
    ) -> Resource | None:
        """The object as cached: it may be undecodable, and a Secret has no contents."""
        key = namespace if kind.namespaced else "", name
        informer = self.informer(kind, "" if everywhere else key[0], assigned=assigned)
        store = await self._ready(informer)
        found = await self._cache.find(informer, key)
        self.watch(store.topic(key, status=status))
        return found

    async def get(self, model: type[R], name: str, namespace: str | None, *, status: bool = True) -> R | None:
        kind = kind_of(model)
        namespace = self._namespace if namespace is None else namespace
        if kind.namespaced and not namespace:
            raise TypeError(f"say which namespace the {kind.name} {name} is in")
        found = await self.peek(kind, namespace, name, status=status)
        return await self.whole(found) if found else None  # type: ignore[return-value]

    async def need(
        self,
        model: type[R],
        name: str,
        namespace: str | None,
        *,
        status: bool = True,
        reason: str = "DependencyMissing",
    ) -> R:
        if (found := await self.get(model, name, namespace, status=status)) is None:
            ref = kind_of(model).ref(self._namespace if namespace is None else namespace, name)
            raise Wait(reason, f"{ref} does not exist")
        return found

    async def owner(self, reference: OwnerReference) -> Meta | None:
        return await read_owner(self._cache.client, reference, self._namespace)

    async def whole(self, cached: R) -> R | None:
        if isinstance(cached, Undecodable):
            raise Failure("Undecodable", f"{cached.ref} cannot be read: {cached.error}")
        found = await self._cache.whole(cached)
        self.keep_secret(found)
        return found

    def keep_secret(self, obj: Resource | None) -> None:
        """If it is a Secret, its contents stay out of everything that this reconcile reports."""
        if isinstance(obj, Secret):
            self._secrets.append(obj)

    async def view(
        self, index: Index[R], key: Hashable, namespace: str, *, watch: bool = True, assigned: bool = False
    ) -> Buckets[R]:
        informer = self.informer(index.kind, namespace, assigned=assigned)
        informer.keep(index)
        view = (await self._ready(informer)).view(index)
        await informer.cover(index)
        if watch:
            self.watch((view, key))
        return view

    async def select(
        self, source: Source[R], key: Hashable, labels: Mapping[str, str] | None, namespace: str | None
    ) -> Collection[R]:
        """Matching objects, undecodable ones included."""
        index, key, namespace = self._query(source, key, labels, namespace)
        found = (await self.view(index, key, namespace)).get(key)
        if not labels:
            return found
        return [obj for obj in found if labels.items() <= obj.metadata.labels.items()]

    async def readable(
        self, source: Source[R], key: Hashable, labels: Mapping[str, str] | None, namespace: str | None
    ) -> list[R]:
        found = await self.select(source, key, labels, namespace)
        self.left_out += [obj for obj in found if isinstance(obj, Undecodable)]
        decoded = (obj for obj in found if not isinstance(obj, Undecodable))
        return sorted(decoded, key=lambda obj: (obj.metadata.namespace, obj.metadata.name))

    async def none_left(
        self, source: Source[R], key: Hashable, labels: Mapping[str, str] | None, namespace: str | None
    ) -> None:
        index, bucket, scope = self._query(source, key, labels, namespace)
        try:
            left = await self.select(source, key, labels, namespace)
        except NotInstalled:
            return
        if not left and self.informer(index.kind, scope).synced:
            # An index may file objects of any namespace under the key.
            within = "" if isinstance(source, Index) else scope
            await self.informer(index.kind, scope).catch_up(time.monotonic(), within)
            left = await self.select(source, key, labels, namespace)
        if left:
            raise Wait("InUse", f"waiting for {name_some([obj.ref for obj in left])}")
        view = await self.view(index, bucket, scope)
        if isinstance(view, Holdings) and view.reserved[bucket]:
            raise Wait("InUse", f"waiting for a {index.kind.name} that is being created")

    def incomplete_since(self, count: int) -> Failure | None:
        """A failure if a list has left something out since `left_out` had this length."""
        obj = next(iter(self.left_out[count:]), None)
        if obj is None:
            return None
        return Failure("Undecodable", f"a list lacks {obj.ref}, which cannot be read: {obj.error}")

    def redact(self, text: str) -> str:
        """The text without the contents of the Secrets that this reconcile has read."""
        return redact(text, self._secrets)

    def _query(
        self, source: Source[R], key: Hashable, labels: Mapping[str, str] | None, namespace: str | None
    ) -> tuple[Index[R], Hashable, str]:
        if namespace is None:
            namespace = key.namespace if isinstance(key, Ref) else self._namespace
        if isinstance(source, Index):
            return source, key, namespace
        kind = kind_of(source)
        namespace = namespace if kind.namespaced else ""
        for label, value in (labels or {}).items():
            return by_label(kind, label), (namespace, value), namespace
        return by_namespace(kind), namespace, namespace

    def watch(self, topic: Hashable) -> None:
        """Has the object woken by changes to a topic of a store."""
        if topic not in self.topics:
            self.topics.add(topic)
            self._cache.interests.add(topic, self._memory)


def name_some(refs: Collection[Ref]) -> str:
    named = ", ".join(map(str, sorted(refs)[:_NAMED_IN_A_WAIT]))
    return named if len(refs) <= _NAMED_IN_A_WAIT else f"{named} and {len(refs) - _NAMED_IN_A_WAIT} more"
