"""Guards: a finalizer on a dependency, from its first user until its last one is gone.

Users name their dependencies in their ledgers, so who uses what is known after a restart too.
"""

from __future__ import annotations

import asyncio
import hashlib
import time
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.format import LEDGER, parse_ledger
from tenure.lifecycle.outcomes import Failure, describe
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.finalizers import add_finalizer, remove_finalizers
from tenure.lifecycle.state.reads import name_some
from tenure.runtime.cache import Cache, Stale
from tenure.runtime.events import Recorder
from tenure.runtime.index import Index
from tenure.runtime.informer import Informer, KindMissing
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue

GUARD_PREFIX = "in-use.tenure.dev/"

_GATHER = 0.2  # Releases within this time share one live list.
_UNKNOWN = "unknown"


class Guards:
    """Places and lifts the guards of one controller."""

    def __init__(
        self, controller: Controller[Any], cache: Cache, recorder: Recorder, settings: Settings
    ) -> None:
        self._controller = controller
        self._cache = cache
        self._recorder = recorder
        self._scale = settings.time_scale
        self._kinds = {(kind.group, kind.name): kind for kind in controller.uses}
        # A process that sees one namespace knows only that namespace's users, so it has its own guard.
        scope = hashlib.sha256(settings.namespace.encode()).hexdigest()[:8]
        self._scoped = bool(settings.namespace) and controller.kind.namespaced
        self._finalizer = GUARD_PREFIX + controller.name + (f".{scope}" if self._scoped else "")
        self._users = Index(controller.kind.model, self._guarded_by)
        self._locks: WeakValueDictionary[Ref, asyncio.Lock] = WeakValueDictionary()
        self._asked: dict[Ref, float] = {}
        self.queue = Queue(self._review, workers=4, time_scale=settings.time_scale)

    def watch(self) -> None:
        if self._kinds:
            self._cache.informer(self._controller.kind).store.listeners.append(self._on_user)
        for kind in self._kinds.values():
            self._cache.for_each_informer(kind, self._watch_dependencies)

    async def place(self, ref: Ref) -> bool:
        """Returns False if the dependency is gone, or is going and has no guard."""
        async with self._lock(ref):
            dependency = await self._cached(ref)
            if dependency and self._finalizer not in dependency.metadata.finalizers:
                if dependency.deleting:
                    return False
                dependency = await add_finalizer(self._cache, dependency, self._finalizer)
            return dependency is not None

    def _guarded_by(self, user: Resource) -> Iterable[Ref | str]:
        text = user.metadata.annotations.get(LEDGER)
        try:
            return set(parse_ledger(text).all_guards()) if text else ()
        except Failure:
            # Whatever an unreadable ledger needs must still be there when it has been fixed.
            return (Ref("", _UNKNOWN, user.namespace, ""),)

    def _on_user(self, old: Resource | None, new: Resource | None) -> None:
        if old is None or (
            new and old.metadata.annotations.get(LEDGER) == new.metadata.annotations.get(LEDGER)
        ):
            return
        for ref in set(self._users.keys(old)).difference(self._users.keys(new) if new else ()):
            if isinstance(ref, Ref) and (ref.group, ref.kind) in self._kinds:
                self._ask(ref)

    def _watch_dependencies(self, informer: Informer) -> None:
        def on_change(old: Resource | None, new: Resource | None) -> None:
            if new and self._ours(new):
                self._ask(new.ref)
            elif old and not new:
                self.queue.discard(old.ref)
                self._asked.pop(old.ref, None)

        informer.store.listeners.append(on_change)

    def _ours(self, dependency: Resource) -> list[str]:
        return [
            name
            for name in dependency.metadata.finalizers
            if name == self._finalizer or (not self._scoped and name.startswith(self._finalizer + "."))
        ]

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
        informer = self._cache.informer(self._controller.kind)
        dependency = await self._cached(ref)
        if dependency is None or not self._ours(dependency):
            return
        view = informer.store.view(self._users)
        unknown = Ref("", _UNKNOWN, ref.namespace, "")
        try:
            await informer.ready()
            if not view.get(ref):
                await informer.catch_up(since)
        except KindMissing:
            pass
        async with self._lock(ref):
            users = [user.ref for key in (ref, unknown) for user in view.get(key)]
            if not users:
                await remove_finalizers(self._cache, dependency, self._ours(dependency))
                return
        if dependency.deleting:
            self._recorder.record(dependency, "InUse", f"waiting for {name_some(users)}")
        if dependency.deleting or not view.get(ref):
            self.queue.add_after(ref, 60 * self._scale)

    async def _cached(self, ref: Ref) -> Resource | None:
        try:
            store = await self._cache.informer(self._kinds[ref.group, ref.kind], ref.namespace).ready()
        except KindMissing:
            return None
        return store.objects.get((ref.namespace, ref.name))

    def _lock(self, ref: Ref) -> asyncio.Lock:
        return self._locks.setdefault(ref, asyncio.Lock())
