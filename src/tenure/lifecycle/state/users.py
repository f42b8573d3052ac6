"""Who uses an object, as far as this process can see: the ledgers of every kind that it watches or serves."""

from __future__ import annotations

import functools
import hashlib
import re
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.annotation import ledger_texts, ledgers_in
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.format import Ledger
from tenure.lifecycle.ledger.instructions import MOVED_FROM, may_be_moved_from
from tenure.lifecycle.ledger.legacy import is_old_guard
from tenure.lifecycle.ledger.policies import GUARD_PREFIX, MOVED_TO, RETAINED_FOR, with_retained
from tenure.lifecycle.state.ownership import controller_of
from tenure.runtime.cache import Cache
from tenure.runtime.index import Index
from tenure.runtime.shared_list import SharedList
from tenure.runtime.store import Store

_LONGEST_NAME = 54  # A finalizer's name has 63 characters, and the namespace takes 9.
_RECENT = 5.0
_ANY_NAME = "*"

Stores = Sequence[tuple[Kind, Store]]


class UserFinder:
    """Where to look for users. The cache lacks most objects of the `partial_kinds`, so those are listed."""

    def __init__(
        self, cache: Cache, controllers: Sequence[Controller[Any]], partial_kinds: Collection[Kind] = ()
    ) -> None:
        self.controllers = controllers
        self._cache = cache
        self._lists = {
            kind: SharedList(cache.client, kind, cache.namespace, _may_matter) for kind in partial_kinds
        }

    async def of_kind(self, kind: Kind, since: float) -> Store:
        return await self._lists[kind].take(since)

    async def users(self, obj: Resource, since: float) -> list[Ref]:
        """The objects of this process's controllers that use this one, whether or not it has their guards."""
        kinds = {
            c.kind for c in self.controllers for used in c.uses if (used.group, used.name) == obj.ref[:2]
        }
        stores = [
            (
                kind,
                await self.of_kind(kind, since) if kind in self._lists else self._cache.informer(kind).store,
            )
            for kind in kinds
        ]
        users = _users_in(stores, obj)
        if users and obj.deleting and breaks_a_cycle(await self.stores(since), obj):
            return []
        return [user.ref for user in users]

    async def moved_from(
        self, obj: Resource, since: float | None, watch: Callable[[Hashable], None]
    ) -> list[Resource]:
        """The objects in its namespace whose rename may concern it: as cached, or at a `time.monotonic()`.

        They name it, or have had its name. If the object is deleting and none of those is waiting for
        resources, all others that are waiting come too, since their annotation may be misspelt.
        """
        kind, keys = obj.__kind__, [(obj.namespace, obj.name)]
        if kind in self._lists:
            if not obj.deleting:
                return []  # Every create would cost a list.
            store = await self.of_kind(kind, time.monotonic() - _RECENT if since is None else since)
        else:
            informer = self._cache.informer(kind)
            if since is not None:
                await informer.catch_up(since, obj.namespace)
            store = informer.store
        view = store.view(_by_rename(kind))
        if obj.deleting and not any(map(awaits_move, view.get(keys[0]))):
            keys.append((obj.namespace, _ANY_NAME))
        for key in () if kind in self._lists else keys:
            watch((view, key))
        return list(
            {each.ref: each for key in keys for each in view.get(key) if each.ref != obj.ref}.values()
        )

    async def stores(self, since: float) -> Stores:
        listed = [(kind, await self.of_kind(kind, since)) for kind in self._lists]
        return [*listed, *((i.kind, i.store) for i in self._cache.informers() if i.kind not in self._lists)]


def _may_matter(obj: Resource) -> bool:
    meta = obj.metadata
    return bool(ledger_texts(meta.annotations) or meta.owner_references or _rename_keys(obj))


def awaits_move(obj: Resource) -> bool:
    """Whether the object seems to ask for another's resources, and has none so far."""
    asks = MOVED_FROM in obj.metadata.annotations or may_be_moved_from(obj.metadata)
    return bool(asks) and not (obj.deleting or any(each.entries or each.names for each in ledgers_of(obj)))


def _rename_keys(obj: Resource) -> set[tuple[str, str]]:
    annotations, names = obj.metadata.annotations, may_be_moved_from(obj.metadata)
    if not (names or MOVED_FROM in annotations or MOVED_TO in annotations):
        return set()
    if MOVED_TO in annotations:
        names.add(annotations[MOVED_TO].rpartition("/")[2])
    if awaits_move(obj):
        names.add(_ANY_NAME)
    names.update(ref.name for ledger in ledgers_of(obj) for ref in ledger.former_names(obj.ref))
    return {(obj.namespace, name) for name in names}


def guard_name(controller: str, group: str, namespace: str = "") -> str:
    """A process that serves one namespace knows only that namespace's users, so it has its own guard."""
    name = f"{controller}_{group or 'core'}"
    if len(name) > _LONGEST_NAME:
        name = f"{controller}_{_digest(group)}"
    return GUARD_PREFIX + name + (f"_{_digest(namespace)}" if namespace else "")


def controller_of_guard(guard: str) -> str:
    return re.split("[._]", guard.removeprefix(GUARD_PREFIX), maxsplit=1)[0]


def guards_on(obj: Resource) -> list[str]:
    return [name for name in obj.metadata.finalizers if name.startswith(GUARD_PREFIX)]


def may_hold(user: Ref, dependency: Resource) -> bool:
    """Whether the user's ledger counts when it names the dependency.

    Anyone can write any name into their own ledger. So a user in another namespace counts only if the guard
    lists that namespace, which happens when the controller's function really asks for the dependency.
    """
    if "" in (user.namespace, dependency.namespace) or user.namespace == dependency.namespace:
        return True
    # A guard without a list was placed by an earlier release.
    lists = (dependency.metadata.annotations.get(guard, user.namespace) for guard in guards_on(dependency))
    return any(user.namespace in namespaces.split(",") for namespaces in lists)


def retained_for(dependency: Resource, user: Ref, markers: Iterable[str | None]) -> str | None:
    """The dependency's annotation `RETAINED_FOR`, once the user has left these resources at the provider."""
    listed = dependency.metadata.annotations.get(RETAINED_FOR)
    # Without a finalizer of its own, no controller deletes anything with the dependency.
    if may_hold(user, dependency) and without(dependency, guards_on(dependency)):
        for marker in markers:
            listed = with_retained(listed, f"{user}={marker}" if marker else str(user))
    return listed


def without_guards(obj: Resource, guards: Collection[str]) -> dict[str, Any]:
    """The metadata of a patch that lifts these guards."""
    return {"finalizers": without(obj, guards), "annotations": dict.fromkeys(guards)}


def _users_in(stores: Stores, obj: Resource) -> list[Resource]:
    named = (user for kind, store in stores for user in store.view(_by_dependency(kind)).get(obj.ref))
    return [user for user in named if may_hold(user.ref, obj)]


def all_users(stores: Stores, obj: Resource) -> list[Resource] | None:
    """The objects whose guards hold this one, or None if some guard's users are not known to this process."""
    users = _users_in(stores, obj)
    seen = {ledger.guard for user in users for ledger in ledgers_of(user) if obj.ref in ledger.all_guards()}
    names = {controller_of_guard(guard) for guard in seen if guard}
    # A deleting object cannot be given the new guard in place of the old one.
    accounted = (g in seen or (is_old_guard(g) and controller_of_guard(g) in names) for g in guards_on(obj))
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
    # Every user must lead back to the object. Otherwise there is another cycle, which has to go first.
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


@functools.cache
def _by_rename(kind: Kind) -> Index[Any]:
    return Index(kind.model, _rename_keys)


def ledgers_of(user: Resource) -> Iterator[Ledger]:
    return ledgers_in(user.metadata.annotations)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
