"""Guards: a finalizer on a dependency, from its first user until its last one is gone.

Users name their dependencies in their ledgers, so who uses what is known after a restart too.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any
from weakref import WeakValueDictionary

from tenure.kube.client.discovery import discover_in_group
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.annotation import ledger_text, parse_ledger
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.legacy import old_guard_name
from tenure.lifecycle.ledger.policies import RETAINED_FOR, without_retained
from tenure.lifecycle.outcomes import Failure, describe
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.reads import name_some
from tenure.lifecycle.state.users import (
    UserFinder,
    breaks_a_cycle,
    guard_name,
    guards_on,
    ledgers_of,
    may_hold,
    retained_for,
    without_guards,
)
from tenure.runtime.cache import Cache, Stale
from tenure.runtime.events import Recorder
from tenure.runtime.index import Buckets, Index
from tenure.runtime.informer import Informer, KindMissing
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue

_GATHER = 0.2  # Releases within this time share one live list.
_UNREADABLE = "unreadable"


class Guards:
    """Places and lifts the guards of one controller.

    `remembered` gives the users whose ledgers have been dropped or set back, with the text that we know.
    """

    def __init__(
        self,
        controller: Controller[Any],
        cache: Cache,
        recorder: Recorder,
        settings: Settings,
        remembered: Callable[[], Iterable[tuple[Ref, str]]],
        user_finder: UserFinder,
    ) -> None:
        self._user_finder = user_finder
        self._controller = controller
        self._cache = cache
        self._recorder = recorder
        self._remembered = remembered
        self._scale = settings.time_scale
        self._kinds = {(kind.group, kind.name): kind for kind in controller.uses}
        self._namespace = settings.namespace if controller.kind.namespaced else ""
        self.name = guard_name(controller.name, controller.kind.group, self._namespace)
        self._old_name = old_guard_name(controller.name, self._namespace)
        self._users = Index(controller.kind.model, lambda user: _dependencies(self._text(user)))
        self._locks: WeakValueDictionary[Ref, asyncio.Lock] = WeakValueDictionary()
        self._asked: dict[Ref, float] = {}
        self.queue = Queue(self._review, workers=4, time_scale=settings.time_scale)

    def watch(self) -> None:
        if self._kinds:
            self._of_users().store.listeners.append(self._on_user)
        for kind in self._kinds.values():
            self._cache.for_each_informer(kind, self._watch_dependencies)

    def are_on(self, dependency: Resource) -> list[str]:
        """Our guards. Without `--namespace`, they include the guards of processes that had that flag."""
        scoped = () if self._namespace else (self.name + "_", self._old_name + ".")
        finalizers = dependency.metadata.finalizers
        return [name for name in finalizers if name in (self.name, self._old_name) or name.startswith(scoped)]

    def declares(self, ref: Ref) -> bool:
        return (ref.group, ref.kind) in self._kinds

    async def place(self, ref: Ref, namespace: str) -> bool:
        """Guards the dependency for a user in this namespace. False if it is gone, or going with no guard."""
        async with self._lock(ref):
            return await self._place(ref, namespace)

    async def _place(self, ref: Ref, namespace: str) -> bool:
        dependency = await self._cached(ref)
        if dependency is None or (dependency.deleting and not self.are_on(dependency)):
            return False
        meta = dependency.metadata
        listed = meta.annotations.get(self.name)
        namespaces = {namespace, *(listed or "").split(",")}
        if listed is None and self.are_on(dependency):
            namespaces |= {user.namespace for user in self._view().get(ref)}
        wanted = ",".join(sorted(namespaces - {"", ref.namespace})) if ref.namespace else ""
        changes: dict[str, Any] = {} if wanted == listed else {"annotations": {self.name: wanted}}
        if self.name not in meta.finalizers:
            if dependency.deleting:
                return True  # It has the guard under another name, and can take no new finalizer.
            changes["finalizers"] = [*without(dependency, [self._old_name]), self.name]
        return not changes or await self._cache.patch(dependency, {"metadata": changes}) is not None

    async def retain(self, ref: Ref, user: Ref, marker: str | None) -> None:
        """Has a dependency keep its own resources, since what its user has retained may live in them."""
        dependency = await self._cached(ref) if self.declares(ref) else None
        if dependency:
            await self._list_retained(dependency, retained_for(dependency, user, [marker]))

    async def end_retaining(self, ref: Ref, ended: Collection[str]) -> None:
        """For resources that a user has taken back. The user's guard protects them from now on."""
        dependency = await self._cached(ref)
        if dependency and (listed := dependency.metadata.annotations.get(RETAINED_FOR)):
            await self._list_retained(dependency, without_retained(listed, ended))

    async def _list_retained(self, dependency: Resource, listed: str | None) -> None:
        if listed != dependency.metadata.annotations.get(RETAINED_FOR):
            await self._cache.patch(dependency, {"metadata": {"annotations": {RETAINED_FOR: listed}}})

    async def lift_undeclared(self, ref: Ref) -> None:
        """Lifts a guard that an earlier version placed on a kind which this one does not watch."""
        client = self._cache.client
        kind = await discover_in_group(client, ref.group, ref.kind)
        dependency = kind and await self._cache.read_metadata(kind, ref.namespace, ref.name)
        if dependency and (guards := self.are_on(dependency)):
            await client.patch(dependency, {"metadata": without_guards(dependency, guards)})

    def _text(self, user: Resource) -> str | None:
        return ledger_text(user.metadata.annotations, self._controller.finalizer)

    def _on_user(self, old: Resource | None, new: Resource | None) -> None:
        if old is None:
            return
        # A user that starts deleting may close a cycle of deleting objects.
        closes = new and new.deleting and not old.deleting and guards_on(new)
        refs = set(self._users.keys(old) if closes else ())
        if not new or self._text(old) != self._text(new):
            refs |= set(self._users.keys(old)).difference(self._users.keys(new) if new else ())
        for ref in refs:
            if isinstance(ref, Ref) and self.declares(ref):
                self._ask(ref)

    def _watch_dependencies(self, informer: Informer) -> None:
        def on_change(old: Resource | None, new: Resource | None) -> None:
            if new and self.are_on(new) and self._needs_review(informer, new):
                self._ask(new.ref)
            elif old and not new:
                self.queue.discard(old.ref)
                self._asked.pop(old.ref, None)

        informer.keep(Index(informer.kind.model, self.are_on))
        informer.store.listeners.append(on_change)

    def _needs_review(self, informer: Informer, dependency: Resource) -> bool:
        return True

    def _ask(self, ref: Ref) -> None:
        self._asked[ref] = time.monotonic()
        self.queue.add_after(ref, _GATHER * self._scale)

    async def _review(self, ref: Ref) -> None:
        try:
            await self._lift_if_unused(ref, self._asked.pop(ref, time.monotonic()))
            self.queue.forget(ref)
        except TenureError as error:
            if not isinstance(error, Stale):
                log.warning("cannot lift a guard, retrying", object=str(ref), error=describe(error))
            self.queue.retry(ref, cap=60)

    async def _lift_if_unused(self, ref: Ref, since: float) -> None:
        dependency = await self._cached(ref)
        if dependency is None or not self.are_on(dependency):
            return
        view = await self._all_users(dependency, since)
        if view is None:
            return
        async with self._lock(ref):
            users, possible = self._users_in(view, dependency)
            if not users or (not possible and await self._closes_a_cycle(dependency, since)):
                await self._lift(dependency)
                return
            await self._keep(dependency)
        if dependency.deleting:
            self._recorder.record(dependency, "InUse", f"waiting for {name_some(users)}")
        if not self._named_in(view, dependency):
            self.queue.add_after(ref, 5 * self._scale)
        elif dependency.deleting:
            self.queue.add_after(ref, 60 * self._scale)

    async def _all_users(self, dependency: Resource, since: float) -> Buckets[Resource] | None:
        """Users by dependency. If this one has none, that is confirmed live. None puts the review off."""
        informer, view = self._of_users(), self._view()
        with contextlib.suppress(KindMissing):
            await informer.ready()
            if not self._named_in(view, dependency):
                await informer.catch_up(since)
        return view

    async def _closes_a_cycle(self, dependency: Resource, since: float) -> bool:
        if not (dependency.deleting and any(ledgers_of(dependency))):
            return False
        return breaks_a_cycle(await self._user_finder.stores(since), dependency)

    async def _lift(self, dependency: Resource) -> None:
        await self._cache.patch(dependency, {"metadata": without_guards(dependency, self.are_on(dependency))})

    async def _keep(self, dependency: Resource) -> None:
        """Called when a review finds that the guard is still needed."""

    def _of_users(self) -> Informer:
        return self._cache.informer(self._controller.kind, assigned=True)

    def _view(self) -> Buckets[Resource]:
        return self._of_users().store.view(self._users)

    def _named_in(self, view: Buckets[Resource], dependency: Resource) -> set[Ref]:
        return {user.ref for user in view.get(dependency.ref) if may_hold(user.ref, dependency)}

    def _users_in(self, view: Buckets[Resource], dependency: Resource) -> tuple[set[Ref], list[Ref]]:
        """All users, and those among them whose ledgers are unreadable or waiting to be restored."""
        # Whatever an unreadable ledger needs must still be there when the ledger has been fixed.
        possible = [user.ref for user in view.get(_UNREADABLE)]
        possible += [user for user, text in self._remembered() if dependency.ref in _dependencies(text)]
        possible = [user for user in possible if may_hold(user, dependency)]
        return {*possible, *self._named_in(view, dependency)}, possible

    async def _cached(self, ref: Ref) -> Resource | None:
        informer = self._cache.informer(self._kinds[ref.group, ref.kind], ref.namespace)
        try:
            await informer.ready()
        except KindMissing:
            return None
        return await self._cache.find(informer, (ref.namespace, ref.name))

    def _lock(self, ref: Ref) -> asyncio.Lock:
        return self._locks.setdefault(ref, asyncio.Lock())


def _dependencies(text: str | None) -> set[Ref | str]:
    try:
        return set(parse_ledger(text).all_guards()) if text else set()
    except Failure:
        return {_UNREADABLE}
