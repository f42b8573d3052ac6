"""Lives: a set of objects is created, becomes ready or is given up on, and is deleted in any order."""

import asyncio
import dataclasses
import itertools
import time

from benchmarks.soak.people import People
from benchmarks.soak.provider import Provider
from benchmarks.soak.verdict import Tally

_GIVEN_UP, _MEDDLED_WITH = 0.3, 0.3


@dataclasses.dataclass(eq=False)
class Life:
    manifests: list
    name: str = ""
    goal: str = "ready"
    pending: list = dataclasses.field(default_factory=list)
    exports: dict = dataclasses.field(default_factory=dict)
    clones: list = dataclasses.field(default_factory=list)
    unrepaired: dict | None = None
    """The manifest of an object that a person has damaged, until the controller has repaired it."""


class Churn:
    """One workload's lives."""

    def __init__(self, workload, random):
        self.workload, self.tally = workload, Tally()
        self._random, self._namespace = random, workload.namespace
        self._names = (f"life-{number}" for number in itertools.count())
        self._lives = set()
        self._provider = Provider(workload, self.tally)
        self.people = People(workload, random, self._provider)
        self._strangers = frozenset()
        self._usual = 0.0

    async def settle_in(self):
        """Makes one life that lasts through the whole soak."""
        for manifest in self.workload.fixtures():
            await self._namespace.create(manifest)
        self._strangers = await self._provider.want_all("strangers")
        self._resident = await self._begin()
        await self._reach(self._resident, "ready")
        if not await self._provider.want_all(self._resident):
            raise RuntimeError(f"{self.workload.name} is ready, but its census shows nothing of that")

    async def run(self, until):
        await asyncio.gather(*(self._lane(until) for _ in range(self.workload.lanes)))
        await self._provider.release(self._resident)
        await self._end(self._resident)
        self._lives.add(fixtures := Life(self.workload.fixtures()))
        await self._end(fixtures)

    async def watch_provider(self):
        while True:
            await self._provider.census()
            await asyncio.sleep(self.workload.pause * 4)

    async def conclude(self):
        """Once nothing runs any more."""
        self.tally.leaks = sorted((await self._provider.census()).keys() - self._strangers)
        for life in self._lives:
            if life.unrepaired:
                self.tally.stuck.append(f"{life.unrepaired['kind']} of {life.name} has not been repaired")
            for manifest in life.pending or life.manifests:
                obj = await self._namespace.get(manifest)
                if not await self._has_reached(obj, life.goal):
                    said = f"{obj['metadata'].get('finalizers')} {obj.get('status')}" if obj else "missing"
                    name = f"{manifest['kind']} {manifest['metadata']['name']}"
                    self.tally.stuck.append(f"{name} is not {life.goal}: {said}")

    async def _lane(self, until):
        while (began := time.monotonic()) < until:
            life = await self._begin()
            if (fate := self._random.random()) < _GIVEN_UP:
                await asyncio.sleep(self._random.uniform(0, self._usual or self.workload.pause))
            elif fate < _GIVEN_UP + _MEDDLED_WITH:
                await self._meddle_with(life)
            else:
                await self._reach(life, "ready")
                self._usual = min(self._usual or float("inf"), time.monotonic() - began)
                await asyncio.sleep(self._random.uniform(0, self.workload.pause))
            await self._end(life)
            self.tally.lives.append((time.monotonic(), time.monotonic() - began))
            self.tally.objects += len(life.manifests)

    async def _meddle_with(self, life):
        exporting = asyncio.create_task(self.people.export_early(life))
        try:
            await self._reach(life, "ready")
        finally:
            exporting.cancel()
        await self._provider.want_those_of(life, await self.people.markers(life))
        await self.people.act(life)
        await asyncio.sleep(2 * self.workload.pause)
        await self._reach(life, "ready")
        await self._provider.release(life)

    async def _begin(self):
        name = next(self._names)
        self._lives.add(life := Life(self.workload.life(name), name))
        for manifest in life.manifests:
            await self._namespace.create(manifest)
        return life

    async def _end(self, life):
        life.goal, life.pending = "gone", []
        for manifest in self._random.sample(life.manifests, len(life.manifests)):
            await self._namespace.delete(manifest)
        await self._reach(life, "gone")
        for clone in life.clones:
            await self._provider.remove_clone(clone)
        self._lives.remove(life)

    async def _reach(self, life, goal):
        life.goal, life.pending = goal, list(life.manifests)
        while life.pending:
            if await self._has_reached(await self._namespace.get(life.pending[-1]), goal):
                life.pending.pop()
            else:
                await asyncio.sleep(self.workload.pause)

    async def _has_reached(self, obj, goal):
        return obj is None if goal == "gone" else obj is not None and await self.workload.is_ready(obj)
