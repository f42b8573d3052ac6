"""Runs one controller: turns changes into passes, and the end of each pass into the time of the next."""

from __future__ import annotations

import contextlib
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from datetime import datetime
from typing import Any

from tenure.kube.errors import TenureError
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.format import LEDGER, parse_ledger
from tenure.lifecycle.ledger.tombstones import Generations
from tenure.lifecycle.outcomes import Failure, Paused, Wait, describe, is_bug
from tenure.lifecycle.reconcile.children import label_of
from tenure.lifecycle.reconcile.flow import Pass
from tenure.lifecycle.reconcile.moves import is_moving
from tenure.lifecycle.reconcile.status import report
from tenure.lifecycle.recovery.moved import Departures
from tenure.lifecycle.recovery.orphans import Orphans
from tenure.lifecycle.recovery.vanished import Slips
from tenure.lifecycle.settings import WATCH_FILTER_LABEL, Settings
from tenure.lifecycle.state.backends import Backends
from tenure.lifecycle.state.current import Gone, Subject
from tenure.lifecycle.state.guards import Guards
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.ownership import Kinship
from tenure.lifecycle.state.services import Services
from tenure.runtime.alarms import Deadline
from tenure.runtime.cache import Cache, Stale
from tenure.runtime.events import Recorder
from tenure.runtime.interests import Cause
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue
from tenure.runtime.store import Key, Listener, key_of

LONGEST_WAIT = 60.0
_LONGEST_BACKOFF = 300.0
_PASS_DEADLINE = 600.0
_FIRST_POLL, _LONGEST_POLL = 0.1, 15.0


class Runner:
    def __init__(
        self,
        controller: Controller[Any],
        *,
        settings: Settings,
        cache: Cache,
        recorder: Recorder,
        backends: Backends,
        installation: Callable[[], Awaitable[str]],
        peers: Mapping[Kind, Controller[Any]],
        check_lease: Callable[[], None],
    ) -> None:
        self.controller = controller
        self.informer = cache.informer(controller.kind)
        self.results: Counter[str] = Counter()
        """By result, in controller-runtime's words; errors also as `permanent`, `bug` and `timeout`."""
        workers = controller.workers or settings.workers
        self.queue = Queue(self._work, workers=workers, time_scale=settings.time_scale)
        drivers = [driver() if isinstance(driver, type) else driver for driver in controller.drivers]
        self.services = services = Services(
            controller=controller,
            settings=settings,
            cache=cache,
            recorder=recorder,
            guards=Guards(controller, cache, recorder, settings),
            children={owned.kind: Kinship(controller.kind, owned) for owned in controller.owns},
            drivers={driver.name: driver for driver in drivers},
            backends=backends,
            installation=installation,
            peers=peers,
            check_lease=check_lease,
            aside=self.queue.aside,
            generations=Generations(cache.client),
        )
        self.queues: list[Queue[Any]] = [self.queue, services.guards.queue]
        self._memories: dict[Key, Memory] = {}
        self._news: dict[Key, list[tuple[Cause, bool]]] = {}
        self._scale = settings.time_scale
        self._on_interest = self._wake_for_other

        if self.informer.unknown_fields is None:
            self.informer.unknown_fields = {}
        self.informer.store.listeners += [self._on_change, recorder.on_change]
        self._slips = Slips(services, self.queue.add)
        self.informer.last_state_listeners.append(self._on_last_state)
        services.guards.watch()
        if drivers:
            departures = Departures(cache.client, controller.finalizer, settings.time_scale)
            self.informer.store.listeners.append(departures.on_change)
            self.queues.append(departures.queue)
        for kin in services.children.values():
            cache.informer(kin.kind).store.listeners.append(self._moves_of(kin))
            if kin.owned.finalizer:
                self.queues.append(Orphans(services, kin, kin.owned.finalizer).queue)

    def terminating(self) -> Iterator[tuple[datetime, str]]:
        """For each deleting object that we hold: since when, and the reason that its last pass gave."""
        for key, memory in list(self._memories.items()):
            obj = self.informer.store.objects.get(key) if memory.deleting_since else None
            if (
                obj
                and obj.metadata.deletion_timestamp
                and self.controller.finalizer in obj.metadata.finalizers
            ):
                yield (
                    obj.metadata.deletion_timestamp,
                    memory.said[0] if isinstance(memory.said, tuple) else "Queued",
                )

    def open_attempts(self) -> int:
        """How many creates have an unknown outcome."""
        attempts, services = 0, self.services
        for key, obj in list(self.informer.store.objects.items()) if services.drivers else ():
            if '"pending"' not in (text := obj.metadata.annotations.get(LEDGER, "")):
                continue
            # An attempt whose ID is not stored stays open in the ledger, though a pass has seen it through.
            ready = key in self._memories and self._memories[key].ready
            drivers = services.drivers.keys() - (services.found_by_marker if ready else set())
            with contextlib.suppress(Failure):
                ledger = parse_ledger(text)
                ours = ledger.entries if ledger.finalizer == self.controller.finalizer else ()
                attempts += sum(e.pending > 0 and not e.id and e.driver in drivers for e in ours)
        return attempts

    def _on_change(self, old: Resource | None, new: Resource | None) -> None:
        if new is None or not self._serves(new):
            if old:
                self._forget(key_of(old))
            return
        key = key_of(new)
        memory = self._memory(key)
        if new.deleting and memory.deleting_since is None:
            memory.deleting_since = time.monotonic()
        if self.informer.listing and not new.deleting:
            self.queue.add(key, background=True)
        else:
            self._wake(key, (new.metadata.uid, new.metadata.resource_version), at_once=True)

    def _on_last_state(self, last: Resource) -> None:
        if not last.deleting and self._serves(last):
            self._slips.note(last)

    def _moves_of(self, kin: Kinship) -> Listener:
        def on_child(_: Resource | None, child: Resource | None) -> None:
            if child and is_moving(child) and (key := kin.owner_key(child)):
                self._memory(key).moved_child = label_of(child)
                self._wake(key, None, at_once=True)

        return on_child

    def _memory(self, key: Key) -> Memory:
        return self._memories.get(key) or self._memories.setdefault(key, Memory(key, self._on_interest))

    def _forget(self, key: Key) -> None:
        if memory := self._memories.pop(key, None):
            memory.keep_interests(self.services.cache.interests, set())
            if key not in self._slips:
                self.queue.discard(key)

    def _wake_for_other(self, key: Key, cause: Cause) -> None:
        self._wake(key, cause, at_once=not self.controller.coalesce)

    def _wake(self, key: Key, cause: Cause, *, at_once: bool) -> None:
        if key in self._news:
            # It may be the echo of the running pass's own write, which only its end can tell.
            self._news[key].append((cause, at_once))
        elif at_once:
            self.queue.add(key)
        else:
            self.queue.add_after(key, self.controller.coalesce * self._scale)

    def _serves(self, obj: Resource) -> bool:
        controller, wanted = self.controller, self.services.settings.watch_filter
        if wanted and controller.filtered and obj.metadata.labels.get(WATCH_FILTER_LABEL) != wanted:
            return False
        try:
            return controller.serves is None or controller.serves(obj)
        except Exception as error:
            why = obj.error if isinstance(obj, Undecodable) else describe(error)
            log.warning("cannot tell whose object this is", object=str(obj.ref), error=why)
            return controller.finalizer in obj.metadata.finalizers

    async def _work(self, key: Key) -> None:
        if key in self._slips:
            if not await self._slips.clean_up(key):
                self.queue.retry(key, cap=LONGEST_WAIT)
                return
            self.queue.forget(key)
        obj, memory = self.informer.store.objects.get(key), self._memories.get(key)
        if obj is None or memory is None or not self._serves(obj):
            self._forget(key)
            return
        subject = Subject(self.services, obj, memory)
        news = self._news[key] = []
        memory.begin_pass()
        try:
            error = await self._run(subject)
        finally:
            del self._news[key]
            memory.end_pass(self.services.cache.interests, subject.reads.topics)
            for cause, at_once in news:
                if cause not in subject.own_changes:
                    self._wake(key, cause, at_once=at_once)
        if self._memories.get(key) is memory:
            self.results[self._schedule(subject, error)] += 1
        else:
            memory.keep_interests(self.services.cache.interests, set())
            self.results["success"] += 1
            # The watch may never show the last state of an object that went as this pass took hold of it.
            now = self.informer.store.objects.get(key)
            if self.controller.finalizer not in obj.metadata.finalizers and not (
                now and now.metadata.uid == obj.metadata.uid
            ):
                self._slips.note(subject.obj)

    async def _run(self, subject: Subject) -> Exception | None:
        attempt, error = Pass(subject), None
        deadline = Deadline(self.services.backends.alarms, _PASS_DEADLINE)
        try:
            with deadline:
                await attempt.run()
        except (Stale, Gone) as interruption:
            return interruption
        except Exception as failure:
            error = TenureError(f"the pass took over {_PASS_DEADLINE:g} s") if deadline.expired else failure
            self.results["timeout"] += deadline.expired
            self.results["bug"] += is_bug(error)
        if subject.obj.deleting and error is None:
            return None
        try:
            await report(subject, attempt.status, error)
        except (Stale, Gone) as interruption:
            return error if error and not isinstance(error, Wait | Failure) else interruption
        except Exception as failure:
            subject.unsaved = True
            log.warning("cannot store the status", object=str(subject.obj.ref), error=describe(failure))
        return error

    def _schedule(self, subject: Subject, error: Exception | None) -> str:
        """Arranges the next pass. A deleting object that we hold always gets one, within a minute."""
        memory, deleting, scale = subject.memory, subject.obj.deleting, self._scale
        since, memory.waiting_since = memory.waiting_since, None
        if isinstance(error, Stale | Gone):
            memory.waiting_since = since
            self.queue.retry(memory.key, cap=5)
            return "requeue"
        settled = error is None or isinstance(error, Wait | Paused)
        permanent = isinstance(error, Failure) and error.permanent and not deleting
        if subject.unsaved or not (settled or permanent):
            self.queue.retry(memory.key, cap=LONGEST_WAIT if deleting else _LONGEST_BACKOFF)
            return "error"
        self.queue.forget(memory.key)
        self.results["permanent"] += permanent
        if isinstance(error, Wait) and error.poll:
            # Looking again after a tenth of the time waited so far finds the end at most that much late.
            memory.waiting_since = since or time.monotonic()
            pause = max((time.monotonic() - memory.waiting_since) / 10, _FIRST_POLL * max(scale, 0.25))
            self.queue.add_after(memory.key, min(pause, _LONGEST_POLL * scale))
        elif isinstance(error, Wait) and error.seconds is not None:
            self.queue.add_after(memory.key, min(max(error.seconds, 0.01), LONGEST_WAIT * scale))
        elif isinstance(error, Wait) or (error and deleting):
            self.queue.add_after(memory.key, LONGEST_WAIT * scale, background=not deleting)
        elif error is None and subject.recheck_in is not None and not deleting:
            self.queue.add_after(
                memory.key, subject.recheck_in * scale * random.uniform(0.9, 1), background=True
            )
        return "error" if permanent else "requeue_after" if isinstance(error, Wait) else "success"
