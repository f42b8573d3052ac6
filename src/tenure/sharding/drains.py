"""Giving up the objects that the sharder drains."""

from __future__ import annotations

from collections.abc import Container

from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind, Resource
from tenure.lifecycle.outcomes import Wait, describe
from tenure.lifecycle.reconcile.opening import restore_ledger
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Cache, Stale
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue
from tenure.runtime.store import Key, key_of
from tenure.sharding.shard import Shard

_LOOK_AGAIN = 1.0


def _must_stay(memory: Memory) -> bool:
    """Whether the next shard would lack something that only this process knows, or that it may still do."""
    effects = memory.effects
    unstored = memory.unsaved and bool(effects.replies or effects.deleted or effects.done)
    may_land = effects.lost_create_seconds() or any(call.may_leave for call in effects.unanswered.values())
    return bool(unstored or may_land or memory.moved_child)


class Drains:
    """Removes both labels from an object once every controller of its kind has let go of that version."""

    def __init__(self, cache: Cache, shard: Shard, kind: Kind, time_scale: float) -> None:
        self._controllers: dict[str, tuple[Queue[Key], Container[Key]]] = {}
        # By object and controller: the resourceVersion that it has let go of.
        self._let_go: dict[Key, dict[str, str]] = {}
        self.queue = Queue(self._acknowledge, workers=16, time_scale=time_scale)
        self._cache = cache
        self._shard = shard
        self._scale = time_scale
        self._store = cache.informer(kind, assigned=True).store
        self._store.listeners.append(self._on_change)

    def join(self, controller: str, queue: Queue[Key], served: Container[Key]) -> None:
        self._controllers[controller] = queue, served

    async def lets_go(self, scope: Scope) -> bool:
        """Comes in place of a reconcile. False means that one has to run first."""
        key = scope.memory.key
        if not self._shard.must_give_up(scope.obj) or _must_stay(scope.memory):
            return False
        try:
            await restore_ledger(scope)
            await scope.services.tasks.stop(key)
        except (TenureError, Gone, Wait):
            return False
        if key in self._store.objects:
            version = scope.obj.metadata.resource_version
            self._let_go.setdefault(key, {})[scope.services.controller.name] = version
            self.queue.add(key)
        return True

    def _on_change(self, old: Resource | None, new: Resource | None) -> None:
        if new and self._shard.must_give_up(new):
            self.queue.add(key_of(new))
        elif old and self._shard.must_give_up(old):
            self._let_go.pop(key_of(old), None)
            self.queue.discard(key_of(old))

    async def _acknowledge(self, key: Key) -> None:
        obj, shard = self._store.objects.get(key), self._shard
        if obj is None or not shard.must_give_up(obj):
            return
        if waiting := [
            queue
            for name, (queue, served) in self._controllers.items()
            if key in served and self._let_go.get(key, {}).get(name) != obj.metadata.resource_version
        ]:
            # A reconcile's own writes do not wake it again, and what it waits for may end without an event.
            for queue in waiting:
                queue.add_after(key, _LOOK_AGAIN * self._scale)
            self.queue.add_after(key, _LOOK_AGAIN * self._scale)
            return
        try:
            await self._cache.patch(
                obj, {"metadata": {"labels": {shard.assignment.label: None, shard.drain_label: None}}}
            )
            self.queue.forget(key)
        except TenureError as error:
            if not isinstance(error, Stale):
                log.warning("cannot give up an object, retrying", object=str(obj.ref), error=describe(error))
            self.queue.retry(key, cap=60)
