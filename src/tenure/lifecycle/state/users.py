"""Who uses an object, as far as this process can see: the ledgers of every kind that it watches or serves."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.ledger.annotation import ledger_texts, ledgers_in
from tenure.lifecycle.ledger.format import Ledger
from tenure.lifecycle.state.ownership import controller_of
from tenure.runtime.cache import Cache
from tenure.runtime.census import Census
from tenure.runtime.index import Index
from tenure.runtime.store import Store

GUARD_PREFIX = "in-use.tenure.dev/"

_LONGEST_NAME = 54  # A finalizer's name has 63 characters, and the namespace takes 9.

Stores = Sequence[tuple[Kind, Store]]


class Sight:
    """Where to look for users. A shard's cache lacks most objects of the `ring`, so those are listed."""

    def __init__(self, cache: Cache, ring: Collection[Kind] = ()) -> None:
        self._cache = cache
        self._ring = {kind: Census(cache.client, kind, cache.namespace, _may_matter) for kind in ring}

    async def of_kind(self, kind: Kind, since: float) -> Store:
        return await self._ring[kind].take(since)

    async def stores(self, since: float) -> Stores:
        listed = [(kind, await self.of_kind(kind, since)) for kind in self._ring]
        return [*listed, *((i.kind, i.store) for i in self._cache.informers() if i.kind not in self._ring)]


def _may_matter(obj: Resource) -> bool:
    return bool(ledger_texts(obj.metadata.annotations) or obj.metadata.owner_references)


def guard_name(controller: str, group: str, namespace: str = "") -> str:
    """A process that serves one namespace knows only that namespace's users, so it has its own guard."""
    name = f"{controller}_{group or 'core'}"
    if len(name) > _LONGEST_NAME:
        name = f"{controller}_{_digest(group)}"
    return GUARD_PREFIX + name + (f"_{_digest(namespace)}" if namespace else "")


def old_guard_name(controller: str, namespace: str = "") -> str:
    """The guard that goes with ledger format 1. It lacks the group."""
    return GUARD_PREFIX + controller + (f".{_digest(namespace)}" if namespace else "")


def controller_of_guard(guard: str) -> str:
    return re.split("[._]", guard.removeprefix(GUARD_PREFIX), maxsplit=1)[0]


def guards_on(obj: Resource) -> list[str]:
    return [name for name in obj.metadata.finalizers if name.startswith(GUARD_PREFIX)]


def all_users(stores: Stores, obj: Resource) -> list[Resource] | None:
    """The objects whose guards hold this one, or None if some guard's users are out of our sight."""
    users = [user for kind, store in stores for user in store.view(_by_dependency(kind)).get(obj.ref)]
    seen = {ledger.guard for user in users for ledger in ledgers_of(user) if obj.ref in ledger.all_guards()}
    names = {controller_of_guard(guard) for guard in seen if guard}
    # A deleting object cannot be given the new guard in place of the old one.
    accounted = (g in seen or ("_" not in g and controller_of_guard(g) in names) for g in guards_on(obj))
    return users if all(accounted) else None


def breaks_a_cycle(stores: Stores, obj: Resource) -> bool:
    """Whether the object is the one to go first in a cycle of deleting objects that nothing else uses."""
    users_of: dict[Ref, set[Ref]] = {}
    left = [obj]
    while left:
        if (each := left.pop()).ref in users_of:
            continue
        if not each.deleting or not (users := all_users(stores, each)):
            return False
        users_of[each.ref] = {user.ref for user in users}
        left += users
    # Every one must lead back to the object. Otherwise there is another cycle, which has to go before.
    leads_back = {obj.ref}
    while more := {ref for ref, refs in users_of.items() if refs & leads_back} - leads_back:
        leads_back |= more
    return leads_back == users_of.keys() and obj.ref == min(users_of)


def ancestors(stores: Stores, obj: Resource) -> Iterator[str]:
    """The UIDs of the object and of its controlling owners, as far up as the cache has them."""
    seen = {obj.metadata.uid}
    yield obj.metadata.uid
    while (owner := controller_of(obj)) and owner.uid not in seen:
        seen.add(owner.uid)
        yield owner.uid
        fitting = (store for kind, store in stores if (kind.group, kind.name) == (owner.group, owner.kind))
        found = (store.objects.get((scope, owner.name)) for store in fitting for scope in (obj.namespace, ""))
        obj = next(filter(None, found), obj)


@functools.cache
def _by_dependency(kind: Kind) -> Index[Any]:
    return Index(kind.model, lambda user: {ref for ledger in ledgers_of(user) for ref in ledger.all_guards()})


def ledgers_of(user: Resource) -> Iterator[Ledger]:
    return ledgers_in(user.metadata.annotations)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
