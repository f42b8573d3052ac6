"""Waiting until the controller has done what it is going to do, and only then believing a finding."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from tenure.explorer.environment.world import World
from tenure.explorer.judging import invariants
from tenure.explorer.judging.invariants import INCOMPLETE, Finding
from tenure.explorer.running.jobs import Jobs
from tenure.explorer.scenario import Scenario, longest_requeue_of

Judge = Callable[[], Awaitable[list[Finding]]]

TICK, QUIET = 0.02, 0.1
_IDLE_TICK = 0.125
_JITTER = 1.1


class Settling:
    def __init__(self, world: World, scenario: Scenario, jobs: Jobs, known: Sequence[Finding] = ()) -> None:
        self.findings: list[Finding] = []
        """Those of this plan so far."""
        self.requeued_after = 0.0
        """The longest silence that ended with the controller putting things right."""
        self.masked = False
        """Whether a settled state has shown one of the `known` findings."""
        self._world, self._scenario, self._jobs, self._known = world, scenario, jobs, known
        self._waited = 0.0

    async def settle(
        self, judge: Judge, quiet: float, *, patience: float | None = None, unless: Callable[[], bool] = bool
    ) -> list[Finding]:
        """What is still wrong, and new, once the controller has had its time.

        With a `patience` of the caller's own, no requeue is waited for.
        """
        latest: list[Finding] = []

        async def news() -> list[Finding]:
            latest[:] = await judge()
            return list(filter(self.is_new, latest))

        findings = await self._settle(news, quiet, patience, unless)
        self.masked |= any(finding.is_within(known) for finding in latest for known in self._known)
        self._world.traffic.recording.incomplete += [f.detail for f in findings if f.invariant == INCOMPLETE]
        return [finding for finding in findings if finding.invariant != INCOMPLETE]

    async def _settle(
        self, news: Judge, quiet: float, patience: float | None, unless: Callable[[], bool]
    ) -> list[Finding]:
        traffic, longest = self._world.traffic, patience or self._scenario.patience
        self._waited = 0.0
        if await self._watch(news, quiet, unless, silence=longest, total=3 * longest):
            return []
        findings, requeue = await news(), _JITTER * longest_requeue_of(self._scenario)
        hopeful = not (patience or self.findings or self._world.last_words)
        if hopeful and requeue > longest and any(finding.may_pass for finding in findings):
            with self._jobs.idle():
                if await self._watch(news, quiet, unless, silence=requeue, total=2 * requeue, idle=True):
                    self.requeued_after = max(self.requeued_after, self._waited)
                    return []
            findings = await news()
        writes = [call.text for call in traffic.recording.calls if call.mutates][-10:]
        if not findings and writes and traffic.since_write < longest / 2:
            return list(filter(self.is_new, [invariants.noisy(writes)]))
        return [
            f._replace(detail=f"{f.detail}; waited {self._waited:.0f} s") if f.invariant == "stuck" else f
            for f in findings
        ]

    async def _watch(
        self,
        judge: Judge,
        quiet: float,
        unless: Callable[[], bool],
        *,
        silence: float,
        total: float,
        idle: bool = False,
    ) -> bool:
        """True once faults have stopped, writes have ceased and nothing is wrong."""
        traffic = self._world.traffic
        restless = any(finding.invariant == "noisy" for finding in (*self._known, *self.findings))
        silent, next_look = min(self._waited, traffic.since_write), 0.0
        while self._waited < total and silent < silence:
            began = time.monotonic()
            await asyncio.sleep(tick := _IDLE_TICK if idle else TICK)
            self._world.check_subject()
            if unless():
                return True
            # Time in which this process was kept from running does not count against the controller.
            elapsed = 0.0 if traffic.faulting else min(time.monotonic() - began, 3 * tick)
            self._waited += elapsed
            # A controller that retries in vain reads now and then, and would be waited for twice as long.
            silent = min(silent + elapsed, traffic.since_write if idle else traffic.since_call)
            # Reads may lead to a write yet. A controller that polls never stops reading, hence the bound.
            reading = traffic.since_call < quiet and traffic.since_write < 10 * QUIET
            tolerated = restless and self._waited > 10 * QUIET
            if traffic.faulting or ((traffic.since_write < quiet or reading) and not tolerated):
                next_look = 0.0
            elif self._waited >= next_look:
                if not await judge() and not traffic.faulting and (tolerated or traffic.since_write >= quiet):
                    return True
                # A write brings the next look forward, so this is only for what others change.
                next_look = self._waited + min(0.05 + traffic.since_write, 5 if idle else 1)
        return False

    def is_new(self, finding: Finding) -> bool:
        if finding.invariant == INCOMPLETE:
            return finding.detail not in self._world.traffic.recording.incomplete
        return not any(finding.is_within(known) for known in (*self._known, *self.findings))
