"""The object that a pass is about. Its finalizer and its ledger are written here and nowhere else."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from typing import Any, TypeVar

from tenure.kube.model.base import Model, replace, to_json
from tenure.kube.model.patches import difference
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.format import (
    LEDGER,
    VERSION,
    Ledger,
    dump_ledger,
    is_bound,
    only_ids_are_new,
    parse_ledger,
)
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.state.finalizers import without
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.reads import Reads
from tenure.lifecycle.state.services import Services
from tenure.runtime.cache import Stale
from tenure.runtime.interests import Cause

R = TypeVar("R", bound=Resource)


class Gone(Exception):
    """The object no longer exists, which ends its pass."""


class Subject:
    def __init__(self, services: Services, obj: Resource, memory: Memory) -> None:
        self.services = services
        self.obj = obj
        """The newest version that this pass has read or written."""
        self.memory = memory
        self.reads = Reads(services.cache, services.controller, memory)
        self.ledger = Ledger(version=VERSION, finalizer=services.controller.finalizer)
        """The ledger as it will be after the next `store`."""
        self.used: dict[Ref, None] = {}
        """The dependencies that this pass has asked for."""
        self.own_changes: set[Cause] = set()
        self.recheck_in = services.controller.resync
        self.unsaved = False
        """Whether the pass failed to store something that it should have."""
        self._stored = self.ledger
        self._committed: Ledger | None = None
        """What `ledger` was when it was last stored, of which a lazy store may have left out a part."""
        self._guarded: set[Ref] = set()
        self._annotations: dict[str, str | None] = {}
        self._spec: Model | None = None
        self._writing = asyncio.Lock()

    @property
    def held(self) -> bool:
        return self.services.controller.finalizer in self.obj.metadata.finalizers

    @property
    def unaccounted(self) -> bool:
        """Whether the finalizer may stand for external resources that no ledger names."""
        return bool(self.services.drivers) and self.held and LEDGER not in self.obj.metadata.annotations

    def open_ledger(self) -> None:
        text = self.obj.metadata.annotations.get(LEDGER)
        if text is None:
            return
        stored = parse_ledger(text)
        if stored.finalizer != self.ledger.finalizer:
            raise Failure(
                "LedgerForeign", f"annotation {LEDGER} is kept by the controller of {stored.finalizer}"
            )
        self.ledger = self._stored = stored
        for entry in stored.entries:
            if not is_bound(entry, self.obj.ref):
                self.ledger = self.ledger.without(entry.slot)
                self.event("LedgerCopied", f"slot {entry.slot} was made for another object and is ignored")

    def event(self, reason: str, note: str, *, warning: bool = True) -> None:
        self.services.recorder.record(self.obj, reason, self.reads.redact(note), warning=warning)

    def recheck(self, seconds: float) -> None:
        self.recheck_in = seconds if self.recheck_in is None else min(self.recheck_in, seconds)

    def depend_on(self, ref: Ref, dependency: Resource | None) -> None:
        """Notes a dependency, to be guarded by the next `commit`. One that is going takes no new users."""
        if ref not in self._stored.all_guards():
            if dependency is None:
                raise Wait("DependencyMissing", f"{ref} does not exist")
            if dependency.deleting:
                raise Wait("DependencyDeleting", f"{ref} is being deleted")
        self.used[ref] = None

    def amend(self, annotations: Mapping[str, str | None], spec: Model | None = None) -> None:
        self._annotations.update(annotations)
        self._spec = spec or self._spec

    async def commit(self) -> None:
        """Stores the finalizer and the ledger, then guards the dependencies. Every effect comes later."""
        self.services.check_lease()
        known = self._stored
        if not self._is_committed():
            await self.store(hold=True, lazily=True)
        if not self.used:
            return
        for ref in [
            ref for ref in self._stored.all_guards() if ref in self.used and ref not in self._guarded
        ]:
            if not await self.services.guards.place(ref) and ref not in known.all_guards():
                raise Wait("DependencyDeleting", f"{ref} is being deleted")
            self._guarded.add(ref)

    async def store(self, *, hold: bool, lazily: bool = False) -> None:
        """One guarded patch with whatever differs. Without `hold`, the finalizer and the ledger go.

        `lazily` leaves out news that is only the IDs of resources which their markers find again.
        """
        async with self._writing:
            meta, ledger = self.obj.metadata, self.ledger
            if lazily and only_ids_are_new(self._stored, ledger, self.services.found_by_marker):
                ledger = self._stored
            annotations = self._annotations.copy()
            if not hold or (ledger.empty and not self.services.drivers):
                annotations[LEDGER] = None
            elif ledger != self._stored or LEDGER not in meta.annotations:
                annotations[LEDGER] = dump_ledger(ledger)
            changes: dict[str, Any] = {}
            if annotations := {k: v for k, v in annotations.items() if meta.annotations.get(k) != v}:
                changes["annotations"] = annotations
            if hold and not self.held and not self.obj.deleting:
                changes["finalizers"] = [*meta.finalizers, ledger.finalizer]
            elif self.held and not hold:
                changes["finalizers"] = without(self.obj, [ledger.finalizer])
            wanted, self._committed = self.ledger, None
            await self._patch(changes)
            self._stored, self._committed = ledger, wanted if hold else None

    async def store_amendments(self) -> None:
        """Stores what `amend` was given, and nothing else."""
        have = self.obj.metadata.annotations
        annotations = {key: value for key, value in self._annotations.items() if have.get(key) != value}
        await self._patch({"annotations": annotations} if annotations else {})

    async def store_status(self, changes: Mapping[str, Any]) -> None:
        self._become(await self.patch(self.obj, {"status": changes}, status=True))

    async def confirm_alive(self) -> None:
        """A live read, for a step that no guarded write to this object precedes."""
        obj = self.obj
        current = await self.services.cache.read(obj.__kind__, obj.namespace, obj.name)
        if current is None or current.metadata.resource_version != obj.metadata.resource_version:
            raise Stale(f"{obj.ref} has changed")

    async def patch(self, obj: R, changes: Mapping[str, Any], *, status: bool = False) -> R | None:
        return self.wrote(obj, await self.services.cache.patch(obj, changes, status=status))

    def wrote(self, before: R, after: R | None) -> R | None:
        """Notes a change of our own, which need not wake us."""
        self.own_changes.add(
            (after.metadata.uid, after.metadata.resource_version) if after else (before.metadata.uid, "")
        )
        return after

    def keep_only_used_guards(self) -> None:
        if self.ledger.guards:
            self.ledger = replace(self.ledger, guards=tuple(r for r in self.ledger.guards if r in self.used))

    def _is_committed(self) -> bool:
        """A quick way to see that `store` has nothing to write, as in all of a settled object's pass."""
        return (
            self.ledger is self._committed
            and not (self._annotations or self._spec or self._writing.locked())
            and self.held
        )

    async def _patch(self, metadata: Mapping[str, Any]) -> None:
        changes: dict[str, Any] = {"metadata": metadata} if metadata else {}
        if self._spec and (
            spec := difference(to_json(getattr(self.obj, "spec", None) or {}), to_json(self._spec))
        ):
            changes["spec"] = spec
        if changes:
            self._become(await self.patch(self.obj, changes))
        # Only now: after a failed write, the annotations must not be stored without the spec.
        self._spec = None

    def _become(self, obj: Resource | None) -> None:
        if obj is None:
            raise Gone
        self.obj = obj
