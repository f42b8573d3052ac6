"""Objects that slipped past their finalizer.

The API server looks for finalizers when a DELETE begins, and not again when it removes the object. A
finalizer that is stored in between is accepted, and then goes with the object. What was made on the
strength of it is torn down from the object's last state, which only this process remembers.
"""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.reconcile.flow import Pass
from tenure.lifecycle.reconcile.moves import is_moving
from tenure.lifecycle.state.current import Subject
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.services import Services
from tenure.runtime.logs import log
from tenure.runtime.store import Key, key_of

_PATIENCE = 3600


@dataclasses.dataclass
class _Slip:
    obj: Resource
    memory: Memory
    until: float


class Slips:
    """`clean_up` runs under the object's key, so never beside a pass for it or for a namesake."""

    def __init__(self, services: Services, wake: Callable[[Key], None]) -> None:
        self._services = services
        self._wake = wake
        self._store = services.cache.informer(services.controller.kind).store
        self._slips: dict[Key, _Slip] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._slips

    def note(self, last: Resource) -> None:
        """Takes the last state of an object that no longer exists."""
        if last.deleting or not self._held(last) or is_moving(last):
            return
        key = key_of(last)
        # A follower only collects them, in case it is about to lead.
        self._slips = {k: slip for k, slip in self._slips.items() if time.monotonic() < slip.until}
        memory = Memory(key, lambda key, cause: self._wake(key))
        memory.deleting_since = time.monotonic()
        obj = replace(last, metadata=replace(last.metadata, deletion_timestamp=datetime.now(UTC)))
        self._slips[key] = _Slip(obj, memory, time.monotonic() + _PATIENCE)
        self._wake(key)

    async def clean_up(self, key: Key) -> bool:
        """Returns whether that is the end of it. A namesake derives the same markers, and takes over."""
        slip, namesake = self._slips[key], self._store.objects.get(key)
        if not (namesake and self._held(namesake)) and (error := await self._tear_down(slip)):
            if not namesake and time.monotonic() < slip.until:
                log.warning("deleted past its finalizer; retrying", object=str(slip.obj.ref), error=error)
                return False
            log.error("deleted past its finalizer; run tenure sweep", object=str(slip.obj.ref), error=error)
        if self._slips.get(key) is slip:
            del self._slips[key]
        return True

    async def _tear_down(self, slip: _Slip) -> str | None:
        subject = _Slipped(self._services, slip.obj, slip.memory)
        slip.memory.begin_pass()
        try:
            subject.open_ledger()
            subject.spared = [e.slot for e in subject.ledger.entries if not await self._is_news(slip.obj, e)]
            await Pass(subject).run()
        except Exception as error:
            return subject.reads.redact(describe(error))
        finally:
            slip.memory.end_pass(self._services.cache.interests, subject.reads.topics)
            slip.memory.keep_interests(self._services.cache.interests, set())
        log.info("deleted past its finalizer; cleaned up", object=str(slip.obj.ref))
        return None

    async def _is_news(self, obj: Resource, entry: Entry) -> bool:
        """Whether we created the resource, and nobody has let it go since. Nothing else is undone."""
        marker = parse_marker(entry.marker)
        if not (marker and entry.origin == "created" and entry.attempt):
            return False
        return await self._services.generations.next(obj.ref, entry.slot) <= marker.generation

    def _held(self, obj: Resource) -> bool:
        return self._services.controller.finalizer in obj.metadata.finalizers


class _Slipped(Subject):
    """Nothing can be stored on it, so each try starts again from its last ledger."""

    spared: Sequence[str] = ()

    def open_ledger(self) -> None:
        super().open_ledger()
        for slot in self.spared:
            self.ledger = self.ledger.without(slot)

    async def commit(self) -> None:
        self.services.check_lease()

    async def _patch(self, metadata: Mapping[str, Any]) -> None:
        pass
