"""Objects that were deleted although they had just been given their finalizer.

The API server looks for finalizers when a DELETE begins, and not again when it removes the object. A
finalizer that is stored in between is accepted, and then goes with the object. Whatever was created after
that write is torn down from the object's last state, which only this process remembers.
"""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from datetime import UTC, datetime

from tenure.kube.errors import TenureError
from tenure.kube.model.base import replace
from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger.annotation import ledger_text, parse_ledger
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import place_of
from tenure.lifecycle.ledger.states import Creating, Held
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.reconcile.flow import reconcile
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.runtime.logs import log
from tenure.runtime.store import Key, key_of

_PATIENCE = 3600


@dataclasses.dataclass
class _LastState:
    obj: Resource
    memory: Memory
    until: float


class Vanished:
    """`clean_up` runs under the object's key, so never beside a reconcile of an object of that name."""

    def __init__(self, services: Services, wake: Callable[[Key], None]) -> None:
        self._services = services
        self._wake = wake
        self._store = services.cache.informer(services.controller.kind, assigned=True).store
        self._objects: dict[Key, _LastState] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._objects

    def note(self, last: Resource) -> None:
        """Takes the last state of an object that no longer exists."""
        if last.deleting or not self._held(last) or self._services.mover.is_moving(last):
            return
        key = key_of(last)
        # A standby replica only collects such objects, in case it is about to lead.
        self._objects = {k: state for k, state in self._objects.items() if time.monotonic() < state.until}
        memory = Memory(key, lambda key, cause: self._wake(key))
        memory.deleting_since = time.monotonic()
        obj = replace(last, metadata=replace(last.metadata, deletion_timestamp=datetime.now(UTC)))
        self._objects[key] = _LastState(obj, memory, time.monotonic() + _PATIENCE)
        self._wake(key)

    async def clean_up(self, key: Key) -> bool:
        """Returns whether it is done. A new object of that name derives the same markers, and takes over."""
        last, successor = self._objects[key], self._store.objects.get(key)
        if self._services.cache.assignment and not successor and await self._has_successor(last.obj):
            log.warning("deleted past its finalizer; its successor takes over", object=str(last.obj.ref))
        elif not (successor and self._held(successor)) and (error := await self._tear_down(last)):
            if not successor and time.monotonic() < last.until:
                log.warning("deleted past its finalizer; retrying", object=str(last.obj.ref), error=error)
                return False
            log.error("deleted past its finalizer; run tenure sweep", object=str(last.obj.ref), error=error)
        if self._objects.get(key) is last:
            del self._objects[key]
        return True

    async def _has_successor(self, obj: Resource) -> bool:
        return await self._services.cache.read(obj.__kind__, obj.namespace, obj.name) is not None

    async def _tear_down(self, last: _LastState) -> str | None:
        """Nothing can be stored on the object, so each try starts again from its last ledger."""
        scope = Scope(self._services, last.obj, last.memory, exists=False)
        text = ledger_text(last.obj.metadata.annotations, self._services.controller.finalizer)
        last.memory.begin_reconcile()
        try:
            entries = parse_ledger(text).entries if text else ()
            spare = [entry.slot for entry in entries if not await self._is_our_creation(last.obj, entry)]
            error = (await reconcile(scope, spare=spare)).error
        except TenureError as failure:
            error = failure
        finally:
            last.memory.end_reconcile(self._services.cache.interests, scope.reads.topics)
            last.memory.keep_interests(self._services.cache.interests, set())
        if error:
            return scope.reads.redact(describe(error))
        log.info("deleted past its finalizer; cleaned up", object=str(last.obj.ref))
        return None

    async def _is_our_creation(self, obj: Resource, entry: Entry) -> bool:
        """Whether we created the resource, and it has had no tombstone since. Nothing else is undone."""
        state = entry.state
        if not (isinstance(state, Creating) or (isinstance(state, Held) and state.origin == "created")):
            return False
        return not (await self._services.tombstones.at(place_of(obj.ref, entry.place or entry.slot))).names(
            entry
        )

    def _held(self, obj: Resource) -> bool:
        return self._services.controller.finalizer in obj.metadata.finalizers
