"""Who owns whom, among the watched objects and all their owners.

A Cluster owns its machines through kinds that no planned controller watches. Reading upwards from the watched
objects finds every such chain, and needs no list of any other kind.
"""

from __future__ import annotations

import asyncio
import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from tenure.kube.client.api import METADATA
from tenure.kube.client.discovery import discover_in_group
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Kind, Meta, OwnerReference, Ref, Resource
from tenure.runtime.cache import Cache
from tenure.runtime.index import Index


class Node(NamedTuple):
    """An object's metadata, with its kind as the server has it."""

    kind: Kind
    meta: Meta

    @property
    def ref(self) -> Ref:
        return self.kind.ref(self.meta.namespace, self.meta.name)

    @property
    def path(self) -> str:
        return self.kind.path(self.meta.namespace, self.meta.name)


class Owners:
    def __init__(self, cache: Cache) -> None:
        self.missing: set[str] = set()
        """The UIDs of owners that do not exist."""
        self.unreadable: dict[str, str] = {}
        """By UID, why an owner could not be read."""
        self._cache = cache
        self._kinds: dict[tuple[str, str], asyncio.Future[Kind | None]] = {}
        self._unwatched: dict[str, list[Node]] = defaultdict(list)  # By the UID of each owner.
        self._read: list[Node] = []

    async def read(self, namespace: str) -> None:
        """Reads the owners of what is watched in this namespace, or in all, and their owners in turn."""
        watched = list(self.watched())
        seen = {node.meta.uid for node in self.known()}
        level = [node for node in watched if namespace in ("", node.meta.namespace)]
        while level:
            wanted = {
                owner.uid: (owner, node.meta.namespace)
                for node in level
                for owner in node.meta.owner_references
                if owner.uid not in seen
            }
            seen |= wanted.keys()
            found = await asyncio.gather(*(self._owner(*each) for each in wanted.values()))
            level = [node for node in found if node]
            self._read += level
            for node in level:
                for owner in node.meta.owner_references:
                    self._unwatched[owner.uid].append(node)

    def watched(self) -> Iterator[Node]:
        for informer in self._cache.informers():
            kind = self._cache.client.served(informer.kind)
            yield from (Node(kind, obj.metadata) for obj in informer.store.objects.values())

    def known(self) -> Iterator[Node]:
        """The watched objects, and those of their owners that have been read."""
        yield from self.watched()
        yield from self._read

    def dependents(self, uid: str) -> list[Node]:
        watched = [
            Node(self._cache.client.served(informer.kind), obj.metadata)
            for informer in self._cache.informers()
            for obj in informer.store.view(_by_owner(informer.kind)).get(uid)
        ]
        return watched + self._unwatched.get(uid, [])

    def below(self, uid: str) -> Iterator[Node]:
        """The object's dependents, their dependents, and so on."""
        seen, pending = {uid}, [uid]
        while pending:
            for node in self.dependents(pending.pop()):
                if node.meta.uid not in seen:
                    seen.add(node.meta.uid)
                    pending.append(node.meta.uid)
                    yield node

    async def _owner(self, owner: OwnerReference, namespace: str) -> Node | None:
        client, key = self._cache.client, (owner.group, owner.kind)
        if key not in self._kinds:
            # The reference may name a version that is no longer served.
            self._kinds[key] = asyncio.ensure_future(discover_in_group(client, *key))
        try:
            kind = await self._kinds[key]
            # The garbage collector leaves an object alone if it cannot look up an owner.
            if kind is None or (kind.namespaced and not namespace):
                return None
            reply = await client.send("GET", kind.path(namespace, owner.name), accept=METADATA)
        except (TenureError, ValueError) as error:
            if isinstance(error, ApiError) and error.object_missing:
                self.missing.add(owner.uid)
            else:
                self.unreadable[owner.uid] = f"cannot read {owner.kind} {owner.name}: {error}"
            return None
        meta = msgspec.json.decode(reply, type=Resource).metadata
        if meta.uid != owner.uid:
            self.missing.add(owner.uid)
            return None
        return Node(kind, meta)


@functools.cache
def _by_owner(kind: Kind) -> Index[Any]:
    return Index(kind.model, lambda obj: {owner.uid for owner in obj.metadata.owner_references})
