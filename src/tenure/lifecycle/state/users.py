"""Who uses an object, as far as this process can see: the ledgers of every kind that it watches."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Iterator
from typing import Any

from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.ledger.format import Ledger, ledger_texts, parse_ledger
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.ownership import controller_of
from tenure.runtime.cache import Cache
from tenure.runtime.index import Index

GUARD_PREFIX = "in-use.tenure.dev/"

_LONGEST_NAME = 54  # A finalizer's name has 63 characters, and the namespace takes 9.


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


def all_users(cache: Cache, obj: Resource) -> list[Resource] | None:
    """The objects whose guards hold this one, or None if some guard's users are out of our sight."""
    users = [
        user
        for informer in cache.informers()
        for user in informer.store.view(_by_dependency(informer.kind)).get(obj.ref)
    ]
    seen = {ledger.guard for user in users for ledger in ledgers_of(user) if obj.ref in ledger.all_guards()}
    names = {controller_of_guard(guard) for guard in seen if guard}
    # A deleting object cannot be given the new guard in place of the old one.
    accounted = (g in seen or ("_" not in g and controller_of_guard(g) in names) for g in guards_on(obj))
    return users if all(accounted) else None


def breaks_a_cycle(cache: Cache, obj: Resource) -> bool:
    """Whether the object is the one to go first in a cycle of deleting objects that nothing else uses."""
    users_of: dict[Ref, set[Ref]] = {}
    left = [obj]
    while left:
        if (each := left.pop()).ref in users_of:
            continue
        if not each.deleting or not (users := all_users(cache, each)):
            return False
        users_of[each.ref] = {user.ref for user in users}
        left += users
    # Every one must lead back to the object. Otherwise there is another cycle, which has to go before.
    leads_back = {obj.ref}
    while more := {ref for ref, refs in users_of.items() if refs & leads_back} - leads_back:
        leads_back |= more
    return leads_back == users_of.keys() and obj.ref == min(users_of)


def ancestors(cache: Cache, obj: Resource) -> Iterator[str]:
    """The UIDs of the object and of its controlling owners, as far up as the cache has them."""
    seen = {obj.metadata.uid}
    yield obj.metadata.uid
    while (owner := controller_of(obj)) and owner.uid not in seen:
        seen.add(owner.uid)
        yield owner.uid
        stores = (
            i.store for i in cache.informers() if (i.kind.group, i.kind.name) == (owner.group, owner.kind)
        )
        found = (store.objects.get((scope, owner.name)) for store in stores for scope in (obj.namespace, ""))
        obj = next(filter(None, found), obj)


@functools.cache
def _by_dependency(kind: Kind) -> Index[Any]:
    return Index(kind.model, lambda user: {ref for ledger in ledgers_of(user) for ref in ledger.all_guards()})


def ledgers_of(user: Resource) -> Iterator[Ledger]:
    for text in ledger_texts(user.metadata.annotations).values():
        with contextlib.suppress(Failure):
            yield parse_ledger(text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
