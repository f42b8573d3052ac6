"""One reconcile's changes to the ledger. Nothing else writes the ledger or the object's finalizer.

Changes are made in memory, and `commit` stores them together with the finalizer. Every effect outside the
object comes after a commit, so a crash at any point leaves a ledger that names all that may exist.
"""

from __future__ import annotations

import asyncio
from collections.abc import Collection
from datetime import datetime

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.format import (
    LEDGER,
    VERSION,
    Entry,
    Ledger,
    dump_ledger,
    is_bound,
    only_ids_are_new,
    parse_ledger,
)
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.current import Current
from tenure.lifecycle.state.finalizers import without


class Transaction:
    def __init__(
        self, current: Current, finalizer: str, *, has_drivers: bool, found_by_marker: Collection[str]
    ) -> None:
        self._current = current
        self._has_drivers = has_drivers
        self._found_by_marker = found_by_marker
        self._ledger = self._stored = Ledger(version=VERSION, finalizer=finalizer)
        # What `ledger` was at the last commit. `_stored` may lack IDs that need not be stored.
        self._committed: Ledger | None = None
        self._writing = asyncio.Lock()

    @property
    def ledger(self) -> Ledger:
        """The ledger as it will be after the next write."""
        return self._ledger

    @property
    def stored(self) -> Ledger:
        return self._stored

    @property
    def held(self) -> bool:
        """Whether the object has our finalizer."""
        return self._ledger.finalizer in self._current.obj.metadata.finalizers

    @property
    def on_object(self) -> bool:
        """Whether the object has a ledger."""
        return LEDGER in self._current.obj.metadata.annotations

    def open(self) -> list[Entry]:
        """Reads the stored ledger. Returns the entries that were made for another object, and left out."""
        obj = self._current.obj
        if (text := obj.metadata.annotations.get(LEDGER)) is None:
            return []
        stored = parse_ledger(text)
        if stored.finalizer != self._ledger.finalizer:
            raise Failure(
                "LedgerForeign", f"annotation {LEDGER} is kept by the controller of {stored.finalizer}"
            )
        self._ledger = self._stored = stored
        copied = [entry for entry in stored.entries if not is_bound(entry, obj.ref)]
        for entry in copied:
            self.drop(entry.slot)
        return copied

    def put(self, entry: Entry, *, after: str | None = None) -> None:
        self._ledger = self._ledger.with_entry(entry, after=after)

    def drop(self, slot: str) -> None:
        self._ledger = self._ledger.without(slot)

    def add_guard(self, ref: Ref) -> None:
        if ref not in self._ledger.guards:
            self._ledger = replace(self._ledger, guards=(*self._ledger.guards, ref))

    def keep_guards(self, refs: Collection[Ref]) -> None:
        if any(ref not in refs for ref in self._ledger.guards):
            self._ledger = replace(self._ledger, guards=tuple(r for r in self._ledger.guards if r in refs))

    def set_lost(self, moment: datetime | None) -> None:
        if moment != self._ledger.lost:
            self._ledger = replace(self._ledger, lost=moment)

    async def commit(self, *, lazily: bool = False) -> None:
        """Stores the ledger and the finalizer, in one patch that is guarded on UID and resourceVersion.

        Raises Stale if the object has changed, so two processes never both act on one version.
        `lazily` skips a write that would only add IDs of resources which their markers find again.
        """
        if lazily and self._is_committed():
            return
        async with self._writing:
            obj, wanted = self._current.obj, self._ledger
            lazy = lazily and only_ids_are_new(self._stored, wanted, self._found_by_marker)
            ledger, self._committed = self._stored if lazy else wanted, None
            annotations: dict[str, str | None] = {}
            if ledger.empty and not self._has_drivers:
                annotations[LEDGER] = None
            elif ledger != self._stored or not self.on_object:
                annotations[LEDGER] = dump_ledger(ledger)
            # The API server refuses a new finalizer on a deleting object.
            finalizers = None if self.held or obj.deleting else [*obj.metadata.finalizers, ledger.finalizer]
            await self._current.write(annotations, finalizers)
            self._stored, self._committed = ledger, wanted

    async def release(self) -> None:
        """Removes the ledger and the finalizer."""
        async with self._writing:
            ledger, self._committed = self._ledger, None
            finalizers = without(self._current.obj, [ledger.finalizer]) if self.held else None
            await self._current.write({LEDGER: None}, finalizers)
            self._stored = ledger

    def _is_committed(self) -> bool:
        idle = not (self._current.amended or self._writing.locked())
        return self._ledger is self._committed and idle and self.held
