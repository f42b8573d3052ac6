"""Children that a shard's watch leaves out although their owner is in the shard.

The sharder moves an owner and its children one by one and in any order, and children from before the ring
have no label. So a shard looks for the children of each object that arrives, and for each child that leaves.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable

from tenure.kube.model.resource import Resource
from tenure.runtime.assignment import Assignment
from tenure.runtime.cache import Cache
from tenure.runtime.index import Index
from tenure.runtime.informer import Informer
from tenure.runtime.shared_list import SharedList
from tenure.runtime.store import Key, Store, key_of


class ChildrenElsewhere:
    """`by_owner` files children under their owner's key. `may_have_children` is asked of each new owner."""

    def __init__(
        self,
        cache: Cache,
        assignment: Assignment,
        owners: Store,
        by_owner: Index[Resource],
        may_have_children: Callable[[Resource], bool],
    ) -> None:
        self._cache = cache
        self._assignment = assignment
        self._owners = owners
        self._by_owner = by_owner
        self._may_have_children = may_have_children
        self._children: Informer = cache.informer(by_owner.kind, assigned=True)
        self._list = SharedList(
            cache.client, by_owner.kind, self._children.namespace, self._is_elsewhere, kept_for=60
        )
        self._arrived: dict[Key, float] = {}
        self._missing: dict[Key, set[Key]] = {}
        owners.listeners.append(self._on_owner)
        self._children.store.listeners.append(self._on_child)

    async def gather(self, owner: Key, confirm_owner: Callable[[], Awaitable[None]]) -> None:
        """Returns once the store has all the owner's children. `confirm_owner` comes before any write."""
        if (since := self._arrived.get(owner)) is not None:
            found = (await self._list.take(since)).view(self._by_owner).get(owner)
            self._missing.setdefault(owner, set()).update(map(key_of, found))
            if self._arrived.get(owner) == since:
                del self._arrived[owner]
        while keys := self._missing.get(owner):
            try:
                await self.fetch(key := keys.pop(), owner, confirm_owner)
            except BaseException:
                keys.add(key)
                raise
        self._missing.pop(owner, None)

    async def fetch(
        self, key: Key, owner: Key, confirm_owner: Callable[[], Awaitable[None]]
    ) -> Resource | None:
        """Reads whatever has the name, and brings it into the shard if it is the owner's child."""
        child = await self._cache.read(self._by_owner.kind, *key)
        if child is None or self._assignment.has(child) or owner not in self._by_owner.keys(child):
            return child
        # Otherwise a shard whose watch is late would take the child back from the owner's next one.
        await confirm_owner()
        return await self._cache.patch(
            child, {"metadata": {"labels": {self._assignment.label: self._assignment.value}}}
        )

    def _is_elsewhere(self, child: Resource) -> bool:
        owners = self._by_owner.keys(child)
        return (
            any(key in self._arrived for key in owners) and key_of(child) not in self._children.store.objects
        )

    def _on_owner(self, old: Resource | None, new: Resource | None) -> None:
        if new and not old and self._may_have_children(new):
            self._arrived[key_of(new)] = time.monotonic()
        elif old and not new:
            self._arrived.pop(key_of(old), None)
            self._missing.pop(key_of(old), None)

    def _on_child(self, old: Resource | None, new: Resource | None) -> None:
        for owner in self._by_owner.keys(old) if old and not new else ():
            if old and isinstance(owner, tuple) and owner in self._owners.objects:
                self._missing.setdefault(owner, set()).add(key_of(old))
