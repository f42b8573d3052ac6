"""One reconcile's changes to the ledger. Nothing else writes the ledger or the object's finalizer.

Changes are made in memory, and `commit` stores them together with the finalizer. Every effect outside the
object comes after a commit, so a crash at any point leaves a ledger that names all that may exist.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.annotation import dump_ledger, header_of, ledger_key, parse_ledger
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.format import MOST_SLOTS, VERSION, Entry, Holder, Ledger, Removed
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.current import Current
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.services import Services

_ANNOTATIONS_LIMIT = 256 * 1024
_SPARE_ROOM = 16 * 1024  # For IDs that come later, and for kubectl's copy of the manifest.


class Transaction:
    def __init__(self, services: Services, current: Current, memory: Memory) -> None:
        self._services = services
        self._current = current
        self._memory = memory
        self._finalizer = services.controller.finalizer
        self._key = ledger_key(current.obj.metadata.annotations, self._finalizer)
        holder = Holder(uid=current.obj.metadata.uid)
        self._ledger = self._stored = Ledger(version=VERSION, finalizer=self._finalizer, holder=holder)
        self._writing = asyncio.Lock()

    @property
    def ledger(self) -> Ledger:
        """The ledger as it will be after the next write."""
        return self._ledger

    @property
    def stored(self) -> Ledger:
        return self._stored

    @property
    def text(self) -> str | None:
        """The annotation as it is on the object."""
        return self._current.obj.metadata.annotations.get(self._key)

    @property
    def has_finalizer(self) -> bool:
        return self._finalizer in self._current.obj.metadata.finalizers

    @property
    def is_copy(self) -> bool:
        """Whether the opened ledger has another holder, so that its resources may only be read."""
        return self._ledger.holder.uid != self._current.obj.metadata.uid

    def read(self) -> Ledger | None:
        """Starts from the stored ledger, if there is one."""
        if (text := self.text) is None:
            return None
        stored = parse_ledger(text)
        if stored.finalizer != self._finalizer:
            raise Failure("LedgerForeign", f"annotation {self._key} is kept by {stored.finalizer}")
        self._ledger = self._stored = stored
        return stored

    def revise(self, ledger: Ledger) -> None:
        """Replaces the whole ledger with one that a pure function has made of it."""
        if ledger != self._ledger:
            self._ledger = ledger

    def put(self, entry: Entry, *, after: str | None = None) -> None:
        self._ledger = self._ledger.with_entry(entry, after=after)

    def drop(self, slot: str) -> None:
        self._ledger = self._ledger.without(slot)

    def note_done(self, steps: Mapping[str, str]) -> None:
        self.revise(replace(self._ledger, done={**(self._ledger.done or {}), **steps} or None))

    def note(self, changes: Mapping[str, str | None]) -> None:
        notes = {
            key: value
            for key, value in {**(self._ledger.notes or {}), **changes}.items()
            if value is not None
        }
        self.revise(replace(self._ledger, notes=notes or None))

    def note_removed(self, removed: Removed) -> None:
        if removed not in self._ledger.removed and len(self._ledger.removed) < MOST_SLOTS:
            self._ledger = replace(self._ledger, removed=(*self._ledger.removed, removed))

    def add_guard(self, ref: Ref) -> None:
        if ref not in self._ledger.guards:
            self._ledger = replace(self._ledger, guards=(*self._ledger.guards, ref))

    def drop_guards(self, refs: Collection[Ref]) -> None:
        if refs:
            self._ledger = replace(
                self._ledger, guards=tuple(r for r in self._ledger.guards if r not in refs)
            )

    def check_room(self, entry: Entry) -> None:
        """Raises a Failure if one more entry would leave too little room to finish the others."""
        count = len(self._ledger.entries)
        size = self._size_with(dump_ledger(self._ledger.with_entry(entry))) + _SPARE_ROOM
        if count >= MOST_SLOTS or size > _ANNOTATIONS_LIMIT:
            raise Failure(
                "LedgerFull",
                f"{entry.slot} does not fit: the ledger has {count} slots, and holds at most {MOST_SLOTS} or "
                f"what fits in an object's 256 KiB of annotations; spread the resources over more objects",
                permanent=True,
            )

    async def commit(self, *, rewrite: bool = False, guards: Sequence[str] = ()) -> None:
        """Stores the ledger and the finalizer, in one patch that is guarded on UID and resourceVersion.

        Raises Stale if the object has changed, so two processes never both act on one version.
        `rewrite` stores a new revision even if nothing else differs. `guards` are finalizers to put back.
        """
        async with self._writing:
            obj, ledger, text = self._current.obj, self._ledger, self.text
            if ledger.blank and not (self._services.drivers or self._services.controller.signs_objects):
                text = None
            elif rewrite or text is None or ledger != self._stored:
                text = dump_ledger(replace(ledger, revision=self._next_revision()))
                # Teardown can do without recording its progress, and a full object must stay deletable.
                if obj.deleting and self._size_with(text) > _ANNOTATIONS_LIMIT:
                    return
            # The API server refuses a new finalizer on a deleting object.
            add = [name for name in (self._finalizer, *guards) if name not in obj.metadata.finalizers]
            await self._write(text, [*obj.metadata.finalizers, *add] if add and not obj.deleting else None)
            # Only now: if this write finds the object gone, a release whose reply was lost has worked.
            self._stored, self._memory.released = ledger, False

    async def release(self) -> None:
        """Removes the ledger and the finalizer."""
        async with self._writing:
            # Noted first, since the watch may show the object gone before the reply comes.
            ledger, self._memory.released = self._ledger, True
            await self._write(
                None, without(self._current.obj, [self._finalizer]) if self.has_finalizer else None
            )
            self._stored = ledger

    async def _write(self, text: str | None, finalizers: list[str] | None) -> None:
        obj, annotations = self._current.obj, {self._key: text}
        # Holding a move back gives the paused object time to record the handover.
        if self._services.controller.pause:
            holds = bool(text and self._ledger.entries and not (self._ledger.handover or self.is_copy))
            is_old = self._stored.version < VERSION
            annotations |= self._services.mover.holding_back(obj, self._key, holds=holds, is_old=is_old)
        await self._current.write(annotations, finalizers)
        self._memory.wrote_ledger(text)

    def _next_revision(self) -> int:
        return max(revision_after(self.text), self._ledger.revision + 1)

    def _size_with(self, text: str) -> int:
        annotations = {**self._current.obj.metadata.annotations, self._key: text}
        return sum(len(key) + len(value.encode()) for key, value in annotations.items())


def revision_after(text: str | None) -> int:
    """From the clock, so that it also grows from one ledger of an object to a later one."""
    header = header_of(text or "")
    return max(header.revision + 1 if header else 0, time.time_ns() // 1_000_000)
