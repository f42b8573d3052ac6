"""Making a plan.

The controllers run as they do in `tenure run`, on an `overlay.py` in place of the API server and with
`providers.py` in place of their drivers' writes, until nothing more happens. `journal.py` has the result.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.files.manifests import Document
from tenure.kube.model.decoding import decode
from tenure.kube.model.resource import Kind, Resource
from tenure.kube.model.selectors import Selector
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.policies import GUARD_PREFIX
from tenure.lifecycle.running.runner import Runner
from tenure.lifecycle.settings import Settings
from tenure.planning import edits, writes
from tenure.planning.changes import Plan, PlannedChange, Remark
from tenure.planning.context import for_planning
from tenure.planning.deletions import Deletions
from tenure.planning.journal import Journal
from tenure.planning.overlay import Address, Overlay
from tenure.planning.providers import Providers
from tenure.planning.runner import PlanRunner
from tenure.planning.upgraded import as_upgraded
from tenure.process.manager import Manager
from tenure.runtime.cache import Cache
from tenure.runtime.events import Recorder
from tenure.runtime.informer import KindMissing

_SOON = 0.3  # Longer than the time for which guards gather releases.
_WORTH_A_WARNING = frozenset(
    {
        "SlotKept",
        "Recreated",
        "CopyFound",
        "LedgerLost",
        "LedgerCopied",
        "LedgerOutdated",
        "UnsupportedFields",
    }
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Question:
    """What to suppose before planning."""

    manifests: Sequence[Document] = ()
    deletions: Sequence[tuple[Kind, str]] = ()
    prune: Selector | None = None
    """Objects that match it, and are not among the manifests, are deleted."""
    namespace: str = "default"
    """For objects that name none."""
    timeout: float = 600.0

    @property
    def deletes(self) -> bool:
        return bool(self.deletions or self.prune)


async def make_plan(
    controllers: Sequence[Controller[Any]],
    client: Client,
    settings: Settings,
    question: Question,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Plan:
    """Sends only GET requests, and calls no driver method that writes."""
    edits.check(question.manifests, (kind for each in controllers for kind in each.kinds))
    journal = Journal()
    cluster = await as_upgraded(client, (kind for each in controllers for kind in each.kinds))
    overlay = Overlay(cluster, functools.partial(writes.observe, journal))
    settings = dataclasses.replace(settings, lease="", drain_seconds=0, successor_within=0)
    planner = _Planner([for_planning(each) for each in controllers], overlay, settings, journal, question)
    async with planner:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(question.timeout):
                await planner.settle(on_progress)
        return planner.plan()


class _Events(Recorder):
    def __init__(self, client: Client, journal: Journal) -> None:
        super().__init__(client)
        self.in_use: dict[str, str] = {}
        self._journal = journal

    def record(
        self, obj: Resource, reason: str, note: str, *, warning: bool = False, each: bool = False
    ) -> None:
        if reason in _WORTH_A_WARNING or (warning and reason in ("Orphaned", "Retained")):
            self._journal.warnings[Remark(str(obj.ref), reason, note)] = None
        elif reason == "InUse" and GUARD_PREFIX not in note:
            self.in_use[str(obj.ref)] = note


class _Planner(Manager):
    def __init__(
        self,
        controllers: Sequence[Controller[Any]],
        overlay: Overlay,
        settings: Settings,
        journal: Journal,
        question: Question,
    ) -> None:
        super().__init__(controllers, Client(overlay), settings)
        self._overlay, self._journal, self._question = overlay, journal, question
        self._recorder = self._events = _Events(self._client, journal)
        self._providers = Providers(journal, overlay)
        self._planning: list[PlanRunner] = []

    async def settle(self, on_progress: Callable[[int, int], None]) -> None:
        while True:
            await asyncio.sleep(0.02)
            if not self.alive:
                await self.failed()
            done, total = zip(*(runner.progress for runner in self._planning), strict=True)
            on_progress(sum(done), sum(total))
            if not (self._overlay.delivered and all(queue.is_idle(_SOON) for queue in self._queues())):
                continue
            if not await self._deletions.advance():
                return

    def plan(self) -> Plan:
        journal, overlay = self._journal, self._overlay
        changes = sorted([*journal.changes.values(), *self._swept_children()], key=lambda c: c.object)
        by_teardown = {change.child for change in changes if change.action == "delete"}
        unknown = [self._naming_users(remark) for remarks in journal.unknown.values() for remark in remarks]
        served = [each.kind for each in self._controllers]
        doubts = [*self._deletions.remarks, *self._deletions.maybe_reached(served)]
        unknown += [*self._edits.remarks, *doubts, *self._unreached()]
        explained = {remark.object for remark in unknown if remark.reason != "OtherFinalizer"}
        removed = []
        for address, obj in overlay.deleted.items():
            name, now = str(writes.ref_of(obj)), overlay.objects[address]
            if now is None:
                removed.append(name)
            elif (held := now["metadata"].get("finalizers")) and name not in explained:
                unknown.append(self._naming_users(Remark(name, "InUse", f"held by {', '.join(held)}")))
        touched = {*(each.object for each in changes), *(each.object for each in unknown), *removed}
        reached = {str(writes.ref_of(obj)) for obj in overlay.deleted.values()}
        reached |= {remark.object for remark in doubts}
        in_doubt = reached & {remark.object for remark in unknown}
        return Plan(
            changes=changes,
            unknown=sorted(dict.fromkeys(unknown), key=lambda remark: remark.object),
            warnings=sorted(journal.warnings, key=lambda remark: remark.object),
            removed=sorted(set(removed) - by_teardown) if self._question.deletes else [],
            in_doubt=sorted(in_doubt) if self._question.deletes else [],
            unchanged=len({str(ref) for _, ref in journal.unknown} - touched),
        )

    def _swept_children(self) -> Iterator[PlannedChange]:
        """Children that go with their namespace, before their owner's teardown reaches them."""
        shown = {change.child for change in self._journal.changes.values() if change.action == "delete"}
        for runner in self._planning:
            for address, obj in self._overlay.deleted.items():
                ref, kind = writes.ref_of(obj), runner.controller.kind
                for ownership in runner.services.children.values():
                    if (ownership.kind.group, ownership.kind.name) != ref[:2] or str(ref) in shown:
                        continue
                    key = ownership.owner_key(decode(ownership.kind.model, msgspec.json.encode(obj)))
                    if key and self._overlay.objects[address] is None:
                        yield PlannedChange(
                            object=str(kind.ref(*key)), action="delete", child=str(ref), warrant="Requested"
                        )

    def _naming_users(self, remark: Remark) -> Remark:
        """A guard's event names the users, where the object's own wait names only the guard."""
        note = self._events.in_use.get(remark.object) if remark.reason == "InUse" else None
        return Remark(remark.object, remark.reason, note) if note else remark

    def _unreached(self) -> Iterator[Remark]:
        for runner in self._planning:
            if failure := runner.informer.failure:
                missing = isinstance(failure, KindMissing)
                reason = "NotInstalled" if missing else "Failed"
                yield Remark(runner.controller.kind.name, reason, str(failure), error=not missing)
            for ref in runner.unfinished():
                message = f"it was not planned within {self._question.timeout:g} s"
                yield Remark(str(ref), "TimedOut", message, error=True)

    def _filtered(self) -> Collection[Kind]:
        """None: a plan's edits and cascades look through the stores."""
        return ()

    def _new_runner(self, controller: Controller[Any], **parts: Any) -> Runner:
        # The real controllers may serve all namespaces, and their guards must count as ours.
        parts["settings"] = dataclasses.replace(self.settings, namespace="")
        self._planning.append(runner := PlanRunner(controller, providers=self._providers, **parts))
        return runner

    async def _before_reconciles(self, cache: Cache) -> None:
        question, kinds = self._question, {kind: None for each in self._controllers for kind in each.kinds}

        def cached_version(address: Address) -> str | None:
            stores = (i.store for i in cache.informers() if (i.kind.group, i.kind.plural) == address[:2])
            found = (store.objects.get((address.namespace, address.name)) for store in stores)
            return next((obj.metadata.resource_version for obj in found if obj), None)

        self._overlay.cached_version = cached_version
        self._edits = edits.Edits(self._overlay, cache, kinds)
        ours = {each.finalizer for each in self._controllers}
        ours |= {child.finalizer for each in self._controllers for child in each.owns if child.finalizer}
        self._deletions = Deletions(self._overlay, cache, ours)
        if question.deletes:
            # Kinds that are otherwise watched only once they are read can be deleted with their owners too.
            await asyncio.gather(*(cache.informer(kind).ready() for kind in kinds), return_exceptions=True)
        for document in question.manifests:
            await self._edits.apply(document, question.namespace)
        await self._deliver()
        await self._deletions.start(question.deletions, question.namespace, only=self.settings.namespace)
        if question.prune:
            await self._deletions.prune(question.prune, self._edits.applied, only=self.settings.namespace)
        await self._deliver()

    async def _deliver(self) -> None:
        """No object must be reconciled as it was before the edits."""
        await asyncio.sleep(0)
        while not self._overlay.delivered:
            await asyncio.sleep(0)
