"""Checking many settled objects with one request to their provider: `Driver.find_many`.

An object comes here at a start, when its recheck is due, and when it is woken while many others wait. Objects
whose first resource is in the same group are checked together. Then each takes one of three ways:

- It is only due for a recheck, and the listing shows what its last reconcile saw. No reconcile runs.
- Otherwise it is reconciled, with the listing in place of its first `find`. See `external/resources.py`.
- If the listing has failed or lacks a resource, that proves nothing. It is reconciled at the start-up pace,
  like an object that has other resources too.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.driver import Throttled
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.external.effects import Found
from tenure.lifecycle.external.listed import fingerprint, lookups_in
from tenure.lifecycle.ledger.instructions import PAUSED
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.reconcile.flow import ask_pause_hook
from tenure.lifecycle.state.memory import Listing, Lookup, Memory
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue
from tenure.runtime.store import Key, Store

_AT_ONCE = 500
"""Objects in one batch. It bounds the memory for listings, and how old one is when it is used."""
_GATHER, _POLL = 0.05, 0.005


class Listings:
    def __init__(
        self, services: Services, store: Store, memories: Mapping[Key, Memory], reconciles: Queue[Key]
    ) -> None:
        self._services, self._store, self._memories, self._reconciles = services, store, memories, reconciles
        self._scale = services.settings.time_scale
        # By group: the objects, each with whether it must be reconciled whatever the listing shows.
        self._waiting: defaultdict[Hashable, dict[Key, bool]] = defaultdict(dict)
        # By the time at which they are due: the objects, each with the count of its reconciles.
        self._due: dict[float, dict[Key, int]] = {}
        self.queue: Queue[Hashable] = Queue(self._work, workers=4, time_scale=self._scale)
        self._loop = asyncio.get_running_loop()

    def take(self, obj: Resource, memory: Memory) -> bool:
        """Has the object reconciled after a listing. False if none can stand in for its reads."""
        if not memory.lookups:
            memory.lookups, memory.all_listed = lookups_in(self._services, obj)
        if memory.lookups:
            self._add(memory, must_run=True)
        return bool(memory.lookups)

    def forget(self, memory: Memory) -> None:
        """A standby replica works on nothing, so its objects would stay here after they have gone."""
        if memory.lookups:
            self._waiting.get(memory.lookups[0].group, {}).pop(memory.key, None)
            memory.lookups = ()

    def recheck(self, memory: Memory, pauses: Sequence[float]) -> None:
        """Up to a tenth sooner, so that objects which have settled at about the same time go together."""
        seconds, memory.pauses = pauses[0], pauses[1:] or pauses
        step = 2 ** math.floor(math.log2(seconds * self._scale / 10))
        due = (self._loop.time() + seconds * self._scale) // step * step
        if due not in self._due:
            self._due[due] = {}
            self._loop.call_at(due, self._ring, due)
        self._due[due][memory.key] = memory.reconciles

    def _ring(self, due: float) -> None:
        for key, reconciles in self._due.pop(due).items():
            memory = self._memories.get(key)
            # A later reconcile has set a timer of its own.
            if memory and memory.reconciles == reconciles and memory.lookups:
                self._add(memory, must_run=any(lookup.seen is None for lookup in memory.lookups))

    def _add(self, memory: Memory, *, must_run: bool) -> None:
        group = memory.lookups[0].group
        waiting = self._waiting[group]
        if not waiting:
            self.queue.add_after(group, _GATHER * self._scale)
        waiting[memory.key] = must_run or waiting.get(memory.key, False)

    async def _work(self, group: Hashable) -> None:
        waiting = self._waiting[group]
        batch = {key: waiting.pop(key) for key in list(itertools.islice(waiting, _AT_ONCE))}
        try:
            await self._check(batch)
        except Throttled as throttled:
            waiting |= {key: must_run or waiting.get(key, False) for key, must_run in batch.items()}
            self.queue.add_after(group, throttled.seconds or 1)
            return
        if waiting:
            self.queue.add(group)
        else:
            del self._waiting[group]

    async def _check(self, batch: Mapping[Key, bool]) -> None:
        memories = []
        for key, must_run in batch.items():
            # A pause would have woken an object that is only due for a recheck.
            if must_run and await self._may_be_paused(key):
                self._reconciles.add(key, background=True)
            elif memory := self._memories.get(key):
                memories.append(memory)
        # What a reconcile does meanwhile, the listing may not show.
        before = {m.key: None if m.key in self._reconciles else m.reconciles for m in memories}
        lookups = {memory.key: memory.lookups for memory in memories}
        began, found = time.monotonic(), await self._list(lookups)
        queued = []
        for memory in memories:
            key, own = memory.key, lookups[memory.key]
            listed = {each.slot: found[each.group, each.id] for each in own if (each.group, each.id) in found}
            if memory.reconciles != before[key] or not own:
                # The reconcile that has come between may have begun before the change that brought it here.
                self._reconciles.add(key, background=True)
            elif len(listed) < len(own):
                if key not in self._reconciles:
                    self._reconciles.pace(key)
            elif not batch[key] and all(_is_unchanged(each, listed[each.slot]) for each in own):
                self.recheck(memory, memory.pauses)
            else:
                memory.listing = Listing(began, own, listed)
                if memory.all_listed:
                    self._reconciles.add(key, background=True)
                else:
                    self._reconciles.pace(key)
                queued.append(key)
        del found
        # The next listing waits, so that it is neither held in memory for long nor old when it is used.
        while queued:
            if queued[-1] in self._reconciles:
                await asyncio.sleep(_POLL)
            else:
                queued.pop()

    async def _may_be_paused(self, key: Key) -> bool:
        """No provider is called for a paused object. In doubt, its reconcile finds out."""
        obj, services = self._store.objects.get(key), self._services
        if obj is None or PAUSED in obj.metadata.annotations or services.mover.is_moving(obj):
            return True
        if services.controller.pause:
            with self._scope_of(key) as scope:
                try:
                    await ask_pause_hook(scope)
                except Exception:
                    return True
        return False

    @contextlib.contextmanager
    def _scope_of(self, key: Key) -> Iterator[Scope]:
        """For reads only, which wake nothing later."""
        scope = Scope(self._services, self._store.objects[key], Memory(key, _ignore), exists=False)
        try:
            yield scope
        finally:
            for topic in scope.reads.topics:
                self._services.cache.interests.discard(topic, scope.memory)

    async def _list(self, lookups: Mapping[Key, Sequence[Lookup]]) -> dict[tuple[Hashable, str], Found]:
        groups: defaultdict[Hashable, list[tuple[Key, Lookup]]] = defaultdict(list)
        for key, own in lookups.items():
            for lookup in own:
                groups[lookup.group].append((key, lookup))
        found: dict[tuple[Hashable, str], Found] = {}
        for group, asked in groups.items():
            found |= {(group, each.id): each for each in await self._list_group(asked)}
        return found

    async def _list_group(self, asked: Sequence[tuple[Key, Lookup]]) -> Sequence[Found]:
        """Any of the objects can lend its credentials, since all in a group have the same."""
        services, kind = self._services, self._services.controller.kind
        key, first = next(((k, each) for k, each in asked if k in self._store.objects), asked[0])
        if key not in self._store.objects:
            return ()
        with self._scope_of(key) as scope:
            calls: Calls = services.calls(scope, services.drivers[first.driver], first.site, on_wait=_ignore)
            try:
                return await calls.find_many([(kind.ref(*key), lookup) for key, lookup in asked])
            except Throttled:
                raise
            except Exception as error:
                problem = scope.reads.redact(describe(error))
                log.warning("a listing failed; looking up one by one", driver=first.driver, error=problem)
                return ()


def _is_unchanged(lookup: Lookup, found: Found) -> bool:
    return lookup.seen is not None and lookup.seen == fingerprint(found)


def _ignore(*_: object) -> None:
    pass
