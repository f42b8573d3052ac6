"""Runs one controller.

Informers tell the runner of changes, and it queues the objects. A worker then calls `reconcile/flow.py`,
shows the result with `reconcile/status.py`, and sets the timer that `schedule.py` chooses.
"""

from __future__ import annotations

import functools
import random
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from tenure.kube.client.definitions import Definitions
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.external.listed import drivers_that_list
from tenure.lifecycle.ledger.annotation import parse_ledger, readable
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.tombstones import Tombstones
from tenure.lifecycle.outcomes import Deferred, Queued, Wait, describe, drop_tracebacks, is_bug
from tenure.lifecycle.reconcile.children.existing import label_of
from tenure.lifecycle.reconcile.context import Context
from tenure.lifecycle.reconcile.flow import reconcile
from tenure.lifecycle.reconcile.result import Result
from tenure.lifecycle.reconcile.status import report, was_ready_at
from tenure.lifecycle.recovery.orphans import Orphans
from tenure.lifecycle.recovery.unreleased import Unreleased
from tenure.lifecycle.recovery.vanished import Vanished
from tenure.lifecycle.running.ledger_watch import LedgerWatch
from tenure.lifecycle.running.listings import Listings
from tenure.lifecycle.running.partition import Partition
from tenure.lifecycle.running.schedule import (
    LONGEST_WAIT,
    Backoff,
    asked_wakeup,
    gathering_time,
    is_final,
    next_wakeup,
    pauses,
)
from tenure.lifecycle.running.startup import looks_settled
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.backends import Backends
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.mover import Mover
from tenure.lifecycle.state.namespaces import Namespaces
from tenure.lifecycle.state.ownership import Ownership
from tenure.lifecycle.state.replacements import Replacements
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.lifecycle.state.tasks import Tasks
from tenure.lifecycle.state.users import UserFinder
from tenure.runtime.cache import Cache
from tenure.runtime.events import Recorder
from tenure.runtime.interests import Cause
from tenure.runtime.logs import log
from tenure.runtime.queue import Fence, Queue
from tenure.runtime.store import Key, Listener, key_of

_MANY_CONFLICTS = 10
_CROWD = 16
"""With so many objects waiting for a worker, a change to something that they share is the likely cause."""
_LEADER_GONE_WITHIN = 30.0  # Twice the duration of its lease.


class Runner:
    def __init__(
        self,
        controller: Controller[Any],
        *,
        settings: Settings,
        cache: Cache,
        recorder: Recorder,
        backends: Backends,
        replacements: Replacements,
        installation: Callable[[], Awaitable[str]],
        cluster: Callable[[], Awaitable[str]],
        definitions: Definitions,
        peers: Mapping[Kind, Controller[Any]],
        check_lease: Callable[[], None],
        user_finder: UserFinder,
        partition: Partition,
        mover: Mover,
        calls: Callable[..., Calls] = Calls,
        context: Callable[..., Context] = Context,
    ) -> None:
        self.controller = controller
        self.informer = cache.informer(controller.kind, assigned=True)
        self.results: Counter[str] = Counter()
        """By result, in controller-runtime's words; errors also as `permanent`, `bug` and `timeout`."""
        workers = controller.workers or settings.workers
        self.queue = Queue(
            self._work, workers=workers, time_scale=settings.time_scale, rate=settings.startup_rate
        )
        drivers = [driver() if isinstance(driver, type) else driver for driver in controller.drivers]
        self._memories: dict[Key, Memory] = {}
        self._ledgers = LedgerWatch(controller.finalizer, self.informer.store, self._memories)
        owns = {owned.kind: Ownership(controller.kind, owned) for owned in controller.owns}
        self.services = services = Services(
            controller=controller,
            settings=settings,
            cache=cache,
            recorder=recorder,
            guards=partition.guards(controller, cache, recorder, settings, self._remembered, user_finder),
            children=owns,
            drivers={driver.name: driver for driver in drivers},
            backends=backends,
            installation=installation,
            cluster=cluster,
            definitions=definitions,
            peers=peers,
            check_lease=check_lease,
            aside=self.queue.aside,
            now=functools.partial(datetime.now, UTC),
            tombstones=Tombstones(cache.client),
            namespaces=Namespaces(cache.client),
            tasks=Tasks(self._wake_for_task, settings.time_scale),
            replacements=replacements,
            calls=calls,
            user_finder=user_finder,
            context=context,
            mover=mover,
            lists=drivers_that_list(drivers),
            child_watches=partition.child_watches(controller, owns.values()),
        )
        self._listings = Listings(services, self.informer.store, self._memories, self.queue)
        self.queues: list[Queue[Any]] = [self.queue, services.guards.queue, self._listings.queue]
        self.busy = threading.Event()
        """Set when a reconcile begins, for the thread that watches for calls that block."""
        self._wakes_during: dict[Key, list[tuple[Cause, bool]]] = {}
        self._scale = settings.time_scale
        self._on_interest = self._wake_for_other

        # A controller that only looks at another project's kind does not claim to implement its spec.
        if self.informer.unknown_fields is None and (controller.owns_status or drivers or controller.owns):
            self.informer.unknown_fields = {}
        self.informer.store.listeners += [self._on_change, recorder.on_change, replacements.on_change]
        self._vanished = Vanished(services, self.queue.add)
        self._membership = partition.join(services, self.queue, self._memories, self._vanished.note)
        self._unreleased = Unreleased(services, self.queue.add, self._membership.was_deleted)
        self.queues += self._membership.queues
        self.informer.last_state_listeners.append(self._on_last_state)
        services.guards.watch()
        if drivers:
            self.informer.inspectors.append(self._ledgers.inspect)
            self.informer.store.listeners.append(self._unreleased.on_change)
        for ownership in services.children.values():
            namespace, assigned = "" if ownership.anywhere else None, ownership.kind in services.child_watches
            children = cache.informer(ownership.kind, namespace, assigned=assigned)
            children.keep(ownership.index)
            children.store.listeners.append(self._moves_of(ownership))
            if ownership.finalizer or ownership.anywhere:
                self.queues.append(Orphans(services, ownership).queue)

    def start(self, fence: Fence | None = None) -> None:
        for queue in self.queues:
            queue.start(fence)
        self.services.tasks.start(self.controller.tasks)

    def become_leader(self) -> None:
        self._ledgers.trust_last_leader(_LEADER_GONE_WITHIN * self._scale)

    def terminating(self) -> Iterator[tuple[datetime, str]]:
        """For each deleting object that we hold: since when, and the reason that its last reconcile gave."""
        for key, memory in list(self._memories.items()):
            obj = self.informer.store.objects.get(key) if memory.deleting_since else None
            if (
                obj
                and obj.metadata.deletion_timestamp
                and self.controller.finalizer in obj.metadata.finalizers
            ):
                yield (
                    obj.metadata.deletion_timestamp,
                    memory.report.reason if memory.report and memory.report.reason != "Ready" else "Queued",
                )

    def reasons(self) -> Iterator[str]:
        """For each object that is served and not deleting: `Ready`, or why it is not."""
        for key, memory in list(self._memories.items()):
            obj = self.informer.store.objects.get(key)
            if obj is None or obj.deleting:
                continue
            if memory.report:
                yield memory.report.reason
            else:
                yield "Ready" if was_ready_at(obj, obj.metadata.generation) else "Queued"

    def open_attempts(self) -> int:
        """How many creates have an unknown outcome."""
        objects = list(self.informer.store.objects.values()) if self.services.drivers else ()
        return sum(not entry.id for obj in objects for entry in _pending_in(self._ledgers.text(obj)))

    def _remembered(self) -> list[tuple[Ref, str]]:
        """Ledgers that are on no object just now, and that still hold their dependencies."""
        return [*self._ledgers.remembered(), *self._unreleased.ledgers()]

    def _on_change(self, old: Resource | None, new: Resource | None) -> None:
        if new is None or not self._serves(new):
            # A follower cannot tell a forced deletion from one that the leader has finished.
            if old and not new and self.queue.started and key_of(old) in self._memories:
                self._unreleased.on_gone(old, self._memories[key_of(old)])
            if new and self.queue.started and key_of(new) in self._memories and not self._selects(new):
                self._report_unselected(new)
            if obj := new or old:
                self._ledgers.forget(obj)
                self._forget(key_of(obj))
            return
        key = key_of(new)
        is_new = key not in self._memories
        if is_new and self.services.drivers:
            self._ledgers.on_first_version(new, self._memory(key))
        self._ledgers.see(new, memory := self._memory(key))
        if new.deleting and memory.deleting_since is None:
            memory.deleting_since = time.monotonic()
        # A standby replica sees every change, and the leader has dealt with most. So those can wait too.
        if (is_new or not self.queue.started) and self._can_wait(new, memory):
            self._listings.forget(memory)
            if self._listings.take(new, memory):
                self.queue.discard(key)
            else:
                self.queue.pace(key)
        elif self.informer.listing and not new.deleting:
            self.queue.add(key, background=True)
        else:
            self._wake(key, (new.metadata.uid, new.metadata.resource_version), at_once=True)

    def _can_wait(self, obj: Resource, memory: Memory) -> bool:
        text = self._ledgers.text(obj)
        return (
            bool(self.services.drivers)
            and memory.key not in self._vanished
            and not memory.ledger_edited
            and memory.ledger == text
            and not _pending_in(text)
            and looks_settled(obj, self.controller.finalizer)
        )

    def _on_last_state(self, last: Resource) -> None:
        if self._serves(last):
            self._membership.on_delete_event(last)

    def _moves_of(self, ownership: Ownership) -> Listener:
        def on_child(_: Resource | None, child: Resource | None) -> None:
            if child and self.services.mover.is_moving(child) and (key := ownership.owner_key(child)):
                self._memory(key).moved_child = label_of(child)
                self._wake(key, None, at_once=True)

        return on_child

    def _memory(self, key: Key) -> Memory:
        return self._memories.get(key) or self._memories.setdefault(key, Memory(key, self._on_interest))

    def _forget(self, key: Key) -> None:
        self.services.tasks.forget(key)
        if memory := self._memories.pop(key, None):
            memory.keep_interests(self.services.cache.interests, set())
            self._listings.forget(memory)
            if key not in self._vanished and key not in self._unreleased:
                self.queue.discard(key)

    def _wake_for_other(self, key: Key, cause: Cause) -> None:
        memory, obj = self._memories.get(key), self.informer.store.objects.get(key)
        if obj and memory and memory.lookups and len(self.queue) >= _CROWD and key not in self.queue:
            self._listings.take(obj, memory)
        else:
            self._wake(key, cause, at_once=not (self.controller.coalesce or (memory and memory.gathers_for)))

    def _wake_for_task(self, key: Key | None) -> None:
        for each in [key] if key else list(self._memories):
            if each in self._memories:
                self.queue.add(each, background=key is None)

    def _wake(self, key: Key, cause: Cause, *, at_once: bool) -> None:
        if key in self._wakes_during:
            # The running reconcile may have made this change itself. That is known only when it ends.
            self._wakes_during[key].append((cause, at_once))
        elif at_once:
            self.queue.add(key)
        else:
            gathers_for = self._memories[key].gathers_for if key in self._memories else 0.0
            self.queue.add_after(key, max(self.controller.coalesce, gathers_for) * self._scale)

    def _selects(self, obj: Resource) -> bool:
        return not self.controller.filtered or self.services.settings.selects(obj.metadata.labels)

    def _report_unselected(self, obj: Resource) -> None:
        """Whether another process serves the object cannot be known here, so this is no warning."""
        note = (
            f"its labels no longer match {' '.join(self.services.settings.label_flags)}; it keeps its "
            "resources, and can change or finish deleting only while some instance serves it"
        )
        log.info(note, object=str(obj.ref))
        self.services.recorder.record(obj, "Unselected", note)

    def _serves(self, obj: Resource) -> bool:
        controller = self.controller
        if not self._selects(obj):
            return False
        try:
            return controller.serves is None or controller.serves(obj) or self._holds(obj)
        except Exception as error:
            why = obj.error if isinstance(obj, Undecodable) else describe(error)
            log.warning("cannot tell whose object this is", object=str(obj.ref), error=why)
            return controller.finalizer in obj.metadata.finalizers

    def _holds(self, obj: Resource) -> bool:
        """Whether the object has our finalizer. Another program may use any name that is not Tenure's."""
        controller, services = self.controller, self.services
        if controller.shares_finalizer or controller.finalizer not in obj.metadata.finalizers:
            return False
        if not controller.signs_objects or key_of(obj) in self._memories:
            return True
        text = self._ledgers.text(obj)
        return bool(text and all(entry.driver in services.drivers for entry in parse_ledger(text).entries))

    async def _work(self, key: Key) -> None:
        if key in self._vanished or key in self._unreleased:
            recorded = key not in self._unreleased or await self._unreleased.record(key)
            if not (recorded and (key not in self._vanished or await self._vanished.clean_up(key))):
                self.queue.retry(key, cap=LONGEST_WAIT)
                return
            self.queue.forget(key)
        obj, memory = self.informer.store.objects.get(key), self._memories.get(key)
        if obj is None or memory is None or not self._serves(obj):
            self._forget(key)
            return
        scope = Scope(self.services, obj, memory)
        if await self._membership.lets_go(scope):
            return
        wakes = self._wakes_during[key] = []
        if not self.busy.is_set():
            self.busy.set()
        memory.begin_reconcile()
        try:
            result = await self._reconcile(scope)
        finally:
            del self._wakes_during[key]
            memory.end_reconcile(self.services.cache.interests, scope.reads.topics)
            for cause, at_once in wakes:
                if cause not in scope.current.own_changes:
                    self._wake(key, cause, at_once=at_once)
        drop_tracebacks(result.error)
        if self._memories.get(key) is memory:
            self._schedule(scope, result)
        else:
            memory.keep_interests(self.services.cache.interests, set())
            self.services.tasks.forget(key)
            self.results["success"] += 1
            # The watch may never show the last state of an object that went just as it got its finalizer.
            now = self.informer.store.objects.get(key)
            if self.controller.finalizer not in obj.metadata.finalizers and not (
                now and now.metadata.uid == obj.metadata.uid
            ):
                self._membership.on_missing(scope.obj)

    async def _reconcile(self, scope: Scope) -> Result:
        result = await reconcile(scope)
        if isinstance(result.error, Deferred):
            return result
        # Waiting for its turn at a provider says nothing about an object that was ready.
        if isinstance(result.error, Queued) and was_ready_at(scope.obj, scope.obj.metadata.generation):
            return result
        if not result.interrupted and (result.error or not scope.obj.deleting):
            result, scope.memory.report = await report(scope, result, scope.memory.report)
        return result

    def _schedule(self, scope: Scope, result: Result) -> None:
        memory, deleting, now = scope.memory, scope.obj.deleting, time.monotonic()
        memory.conflicts = memory.conflicts + 1 if result.interrupted else 0
        if memory.conflicts >= _MANY_CONFLICTS:
            scope.event("Conflict", "every reconcile loses a race with another writer; retrying")
        memory.unsaved = result.interrupted or not result.saved
        memory.settled_at = "" if result.error or not result.saved else scope.obj.metadata.resource_version
        if not result.interrupted:
            memory.waiting_since = (memory.waiting_since or now) if result.waits_on_provider else None
        waited = now - (memory.waiting_since or now)
        wakeup = next_wakeup(
            result, deleting=deleting, waited=waited, scale=self._scale, jitter=random.random()
        )
        memory.lookups = result.lookups if memory.settled_at and not deleting else ()
        memory.all_listed, memory.gathers_for = result.all_listed, gathering_time(result.children)
        if isinstance(wakeup, Backoff):
            self.queue.retry(memory.key, cap=wakeup.cap)
        else:
            self.queue.forget(memory.key)
            if memory.lookups and result.recheck_in:
                usual = min(self.services.drivers[each.driver].recheck_every for each in memory.lookups)
                self._listings.recheck(memory, pauses(result.recheck_in, result.last_look_in, usual))
            elif wakeup:
                self.queue.add_after(memory.key, wakeup.seconds, background=wakeup.background)
        if asked := asked_wakeup(result, scale=self._scale):
            self.queue.add_after(memory.key, asked.seconds)
        self._count(result, retried=isinstance(wakeup, Backoff), final=is_final(result, deleting))

    def _count(self, result: Result, *, retried: bool, final: bool) -> None:
        if result.interrupted:
            self.results["requeue"] += 1
        elif retried or final:
            self.results["error"] += 1
            self.results["permanent"] += not retried
            self.results["timeout"] += result.timed_out
            self.results["bug"] += result.error is not None and is_bug(result.error)
        else:
            self.results["requeue_after" if isinstance(result.error, Wait) else "success"] += 1


def _pending_in(text: str | None) -> list[Entry]:
    ledger = readable(text)
    return [entry for entry in ledger.entries if entry.pending] if ledger else []
