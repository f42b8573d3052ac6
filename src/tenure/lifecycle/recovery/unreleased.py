"""Tombstones for objects that go without a teardown: they are moved, or their finalizer is forced off.

This works from watch events, since such an object may be gone before a reconcile starts. `record` runs under
the object's key, so a new object of the same name finds the tombstones at its first reconcile.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator

from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.annotation import ledger_text, readable
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.instructions import UNDELETING
from tenure.lifecycle.ledger.tombstones import Why
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.services import Services
from tenure.runtime.logs import log
from tenure.runtime.store import Key, key_of


class Unreleased:
    def __init__(
        self,
        services: Services,
        wake: Callable[[Key], None],
        was_deleted: Callable[[Resource], Awaitable[bool]],
    ) -> None:
        self._services, self._wake, self._was_deleted = services, wake, was_deleted
        self._finalizer = services.controller.finalizer
        # The memory is that of an object which has gone. One that is moving has None.
        self._objects: dict[Key, tuple[Resource, list[Entry], Memory | None]] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._objects

    def on_change(self, old: Resource | None, new: Resource | None) -> None:
        """A store's listener. A move replaces all annotations, so only `old` may have the ledger."""
        obj = new or old
        if obj and self._services.mover.is_moving(obj):
            texts = (ledger_text(each.metadata.annotations, self._finalizer) for each in (obj, old) if each)
            self._note(obj, next(filter(None, texts), None), None)

    def on_gone(self, last: Resource, memory: Memory) -> None:
        """Notes an object whose finalizer was forced off, unless an `orphaned` hook will clean up."""
        forced = last.deleting or self._finalizer not in last.metadata.finalizers
        if forced and not (
            memory.released
            or UNDELETING in last.metadata.annotations
            or self._services.mover.is_moving(last)
            or any(o.orphaned for o in self._services.controller.owns)
        ):
            self._note(last, memory.ledger, memory)

    async def record(self, key: Key) -> bool:
        """Returns whether it is done."""
        obj, entries, memory = noted = self._objects[key]
        try:
            if memory is None or (not memory.released and await self._was_deleted(obj)):
                if memory:
                    await self._retain_dependencies(obj, entries, memory)
                why: Why = "forced" if memory else "moved"
                for entry in entries:
                    await self._services.tombstones.write(obj.ref, entry, why, obj.metadata.annotations)
                if memory:
                    left = ", ".join(entry.id or entry.slot for entry in entries[:10])
                    note = f"it went without its teardown, so {left} may be left; see `tenure abandon --list`"
                    log.warning(note, object=str(obj.ref))
                    self._services.recorder.record(obj, "TeardownSkipped", note, warning=True)
        except TenureError as error:
            log.warning("cannot write a tombstone, retrying", object=str(obj.ref), error=describe(error))
            return False
        if self._objects.get(key) is noted:
            del self._objects[key]
        return True

    def ledgers(self) -> Iterator[tuple[Ref, str]]:
        """Those of the objects that were forced away. Their guards must last until `record` has run."""
        return ((obj.ref, m.ledger) for obj, _, m in list(self._objects.values()) if m and m.ledger)

    async def _retain_dependencies(self, obj: Resource, entries: list[Entry], memory: Memory) -> None:
        ledger = readable(memory.ledger)
        for entry in filter(self._services.is_stateful, entries):
            for ref in ledger.guards if ledger else ():
                await self._services.guards.retain(ref, obj.ref, entry.marker)

    def _note(self, obj: Resource, text: str | None, memory: Memory | None) -> None:
        ledger = readable(text)
        if ledger and ledger.holder.uid in ("", obj.metadata.uid) and (entries := ledger.held_by(obj.ref)):
            self._objects[key_of(obj)] = obj, entries, memory
            self._wake(key_of(obj))
