"""One run of a scenario under one plan: its stages, the faults between them, and the verdicts."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import itertools
import time
from typing import Any, Literal

from tenure.explorer.environment import wanted
from tenure.explorer.environment.supervisor import PortClash, SubjectDied
from tenure.explorer.environment.world import Servers, World
from tenure.explorer.faults.phases import Phase
from tenure.explorer.faults.plans import AFTER_A_STAGE, BY_PEOPLE, Fault, Plan, Recording, object_target
from tenure.explorer.faults.timeline import Timeline
from tenure.explorer.judging import invariants, waits
from tenure.explorer.judging.collisions import collisions
from tenure.explorer.judging.invariants import HOLD, INCOMPLETE, Finding
from tenure.explorer.kubernetes.cluster import Cluster, Key
from tenure.explorer.running.jobs import Jobs
from tenure.explorer.running.kept import kept_in_doubt, may_explain
from tenure.explorer.running.people import People
from tenure.explorer.running.settling import QUIET, TICK, Settling
from tenure.explorer.scenario import Apply, Delete, Do, Scenario, Stage, State, longest_requeue_of, stages_of
from tenure.kube.errors import ApiError, TenureError

# Within a stage: other faults matter more once there is a clone, and none can follow the delete.
_ORDER = {"cloned": -1, "edit-then-delete": 1}
_LOG_KEPT = 4000


class CleanRunFailed(TenureError):
    """The scenario or its controller does not work even without a fault."""


@dataclasses.dataclass
class Result:
    plan: Plan
    struck: Plan
    """Those of its faults that fired."""
    findings: list[Finding]
    recording: Recording
    timeline: Timeline
    log: str
    seconds: float = 0.0
    requeued_after: float = 0.0
    last_words: str = ""
    error: str = ""
    """Why the plan could not be judged."""
    masked: bool = False
    """Whether it went wrong as the clean run did, which may hide what its fault does."""

    @property
    def verdict(self) -> Literal["error", "violation", "passed", "inconclusive", "never fired"]:
        if self.error or self.findings:
            return "error" if self.error else "violation"
        if self.struck != self.plan:
            return "never fired"
        return "inconclusive" if self.masked else "passed"


class Trial:
    def __init__(
        self, scenario: Scenario, plan: Plan, servers: Servers, jobs: Jobs, clean: Recording | None
    ) -> None:
        self._scenario, self._plan, self._clean, self._jobs = scenario, plan, clean, jobs
        self._world = World(scenario, plan, servers)
        self._traffic = self._world.traffic
        self._people = People(self._world, scenario, self._until_gone)
        self._settling = Settling(self._world, scenario, jobs, clean.findings if clean else ())
        self._settle, self._findings = self._settling.settle, self._settling.findings
        self._holds: list[asyncio.Task[None]] = []
        self._state = State({}, {})
        # The clean run is the measure of all others, so it is given much longer to finish what it does.
        self._quiet = QUIET if clean else scenario.patience / 6

    async def run(self, *, alone: bool = True) -> Result:
        """Raises PortClash if the port may be another controller's of this exploration."""
        world, traffic, error, began = self._world, self._traffic, "", time.monotonic()
        async with contextlib.AsyncExitStack() as stack:
            await world.open(stack)
            stack.callback(self._forget_holds)
            try:
                await self._play_all()
            except (SubjectDied, ApiError) as cause:
                has_company = not alone or any(fault.kind == "copied" for fault in traffic.fired)
                if isinstance(cause, PortClash) and has_company:
                    raise
                error = (
                    f"a step cannot be carried out: {cause}" if isinstance(cause, ApiError) else str(cause)
                )
                if not self._clean:
                    raise CleanRunFailed(f"even without a fault, {error}") from cause
            traffic.recording.findings = [] if error else self._findings
            return Result(
                self._plan,
                tuple(fault for fault in self._plan if fault in traffic.fired),
                traffic.recording.findings,
                traffic.recording,
                traffic.timeline,
                world.supervisor.log[-_LOG_KEPT:],
                time.monotonic() - began,
                self._settling.requeued_after,
                world.last_words,
                error,
                self._settling.masked,
            )

    async def _play_all(self) -> None:
        stages = stages_of(self._scenario.steps)
        for number, stage in enumerate(stages, 1):
            await self._play(number, stage)
            # The clean run goes on whatever it finds, because the plans are compared with all of it.
            if (self._findings and self._clean) or self._world.cut_short:
                break
        await self._tear_down(len(stages) + 1)
        self._findings += list(filter(self._settling.is_new, self._world.always.findings.values()))
        self._world.check_subject(even_after_a_fault=bool(self._findings))
        # Of a program that runs apart, only its longest timer is known.
        windows = [seconds + self._scenario.lag for seconds in self._world.supervisor.windows]
        self._traffic.recording.window = max([*windows, longest_requeue_of(self._scenario)])

    async def _begin_stage(self, number: int) -> None:
        aged = Fault("aged", number, "all")
        if self._clean and aged in self._plan and not self._findings:
            with self._jobs.idle():
                await asyncio.sleep(self._clean.window)
            self._traffic.fire(aged)
        self._traffic.stage = number

    async def _expect_deletion(self, key: Key, phase: int) -> None:
        if obj := await self._world.cluster.get(key):
            self._traffic.phases.expect(Phase(self._traffic.stage, phase, True), obj["metadata"]["uid"])

    async def _play(self, number: int, stage: Stage) -> None:
        await self._begin_stage(number)
        phases = self._traffic.phases
        moves = itertools.groupby(stage.actions, lambda action: isinstance(action, Delete))
        for phase, (_, actions) in enumerate(moves, 1):
            for action in actions:
                if isinstance(action, Delete):
                    await self._expect_deletion((action.kind, action.name), phase)
                    await self._world.act(action)
                else:
                    phases.expect(Phase(number, phase))
                    await self._world.act(action)
                    phases.edit_is_made(unseen=isinstance(action, Do))
        await self._judge_stage(number, stage)
        recording = self._traffic.recording
        recording.states.append(self._state)
        self._note_settled(number)
        recording.losses.append(self._world.wanted.losses(self._state))
        self._people.note_stage()
        for fault in sorted(self._plan, key=lambda fault: _ORDER.get(fault.kind, 0)):
            if (
                (
                    fault.kind in AFTER_A_STAGE | BY_PEOPLE
                    or (fault.kind, fault.target) == ("reassigned", "all")
                )
                and fault.stage == number
                and not (self._findings or self._world.cut_short)
            ):
                await self._disturb(fault)
                await self._judge_stage(number, stage)
                self._note_settled(0)

    def _note_settled(self, stage: int) -> None:
        recording = self._traffic.recording
        self._world.wanted.note(self._state, stage, {*recording.applied, *recording.given})

    async def _judge_stage(self, number: int, stage: Stage) -> None:
        async def judge() -> list[Finding]:
            findings = await self._observe()
            clean = self._clean.states[number - 1] if self._clean else None
            unmet = list(waits.unmet(stage.waits, self._state, clean))
            findings += unmet
            if any(self._settling.is_new(finding) and finding.invariant != INCOMPLETE for finding in unmet):
                return findings
            if clean:
                state = await self._without_the_kept(expected=len(clean.resources))
                differences = list(invariants.against_clean(state, clean, deleting=stage.deletes))
                # A duplicate shares its values with the original, which is no second finding.
                findings += differences or collisions(state, clean)
            return findings + list(invariants.broken(self._scenario.invariants, self._state))

        findings = await self._settle(judge, self._quiet, unless=lambda: self._world.cut_short)
        awaited = [wait for wait in stage.waits if wait.until]
        unmet = next((f for f in waits.unmet(awaited, self._state) if f.invariant != INCOMPLETE), None)
        if unmet and not self._clean:
            why, log = (
                next((f.detail for f in findings if f.cause == unmet.cause), unmet.detail),
                self._world.supervisor.tail(),
            )
            raise CleanRunFailed(f"the controller fails without any fault: {why}. Its log ends:\n{log}")
        self._findings += findings

    async def _tear_down(self, number: int) -> None:
        world = self._world
        await self._begin_stage(number)
        self._traffic.recording.torn_down = keys = list(reversed(world.applied))
        planned = self._clean.torn_down if self._clean else keys
        for key in keys:
            if key in planned:
                await self._expect_deletion(key, planned.index(key) + 1)
            await world.delete(key, insist=True)
            # It is judged now, because deleting the others might wake a controller that had gone idle.
            if world.applied and (stuck := await self._until_gone(key)):
                self._findings += stuck
                if self._clean:
                    return

        async def judge() -> list[Finding]:
            findings = await self._observe()
            before, retains = world.to_retain
            findings += wanted.not_retained(before, retains, self._state)
            retained = self._scenario.retained + retains
            state = await self._without_the_kept(expected=retained)
            findings += invariants.left_at_the_end(state, self._traffic.recording.given, retained)
            return findings + list(invariants.broken(self._scenario.invariants, self._state))

        findings = await self._settle(judge, self._quiet)
        self._findings += findings
        self._traffic.recording.losses.append(world.wanted.losses(self._state))
        if self._holds and not self._findings:
            await asyncio.wait(self._holds, timeout=self._scenario.patience)

    async def _until_gone(
        self, key: Key, cluster: Cluster | None = None, *, patience: float | None = None
    ) -> list[Finding]:
        async def judge() -> list[Finding]:
            await self._world.delete_again()
            obj = await (cluster or self._world.cluster).get(key)
            return [invariants.stuck(" ".join(key), obj)] if obj else []

        return await self._settle(judge, TICK, patience=patience)

    async def _observe(self) -> list[Finding]:
        world = self._world
        await world.delete_again()
        self._state, everything = await world.observe()
        lost = list(wanted.clones_destroyed(world.clones, everything))
        if not world.cut_short:
            lost += wanted.gone_but_still_named(world.glimpsed - everything.keys(), self._state)
        # A plan that a deletion has cut short has nothing in the clean run to be compared with.
        if self._clean and not world.cut_short:
            clean = self._clean.losses[self._traffic.stage - 1]
            lost += wanted.destroyed(world.wanted.losses(self._state), clean)
        actions = [fault.kind for fault in self._plan if fault.kind in BY_PEOPLE]
        lost = [finding._replace(cause=" ".join([finding.cause, *actions])) for finding in lost]
        clones = {id: was for id, was in world.clones.items() if id in everything}
        return [*lost, *invariants.harmed(world.foreign | clones, everything)]

    async def _without_the_kept(self, *, expected: int) -> State:
        """The state without those of its surplus resources that the controller has kept and reported."""
        state, surplus = self._state, len(self._state.resources) - expected
        if surplus <= 0 or not self._clean:
            return state
        world = self._world
        overdue = world.wanted.overdue(state, self._clean.losses[self._traffic.stage - 1])
        window = min(world.supervisor.windows, default=self._scenario.lag)
        causes = [f for f in self._traffic.fired if may_explain(f, self._traffic.recording.calls, window)]
        kept = (await kept_in_doubt(world.cluster, causes, state.resources, overdue))[:surplus]
        self._traffic.recording.kept.update(kept)
        return State(state.objects, {id: now for id, now in state.resources.items() if id not in kept})

    async def _disturb(self, fault: Fault) -> None:
        world, traffic = self._world, self._traffic
        traffic.phases.leave_the_plan(fault.stage)
        if fault.kind in BY_PEOPLE:
            found = await self._people.act(fault, self._state)
            self._findings += found
            return None
        if fault.kind == "reassigned":
            traffic.fire(fault)
            await world.reassign()
            return await traffic.until_idle(self._scenario.patience / 4)
        if fault.kind == "restore":
            return await self._restore(fault)
        key = next((key for key in self._state.objects if object_target(key) == fault.target), None)
        if key is None:
            return None
        if fault.kind == "held":
            await world.cluster.edit_finalizers(key, add=[HOLD])
            self._holds.append(asyncio.create_task(self._hold(key, fault)))
            return None
        if fault.kind == "deleted-first":
            traffic.fire(fault, " ".join(key))
            await world.delete(key)
            await self._until_gone(key, patience=self._scenario.lag)
            world.cut_short = True
        elif key in world.applied:
            await self._reuse_name(fault, key)
        return None

    async def _reuse_name(self, fault: Fault, key: Key) -> None:
        world, order = self._world, dict(self._world.applied)
        world.wanted.excuse(lambda *_: True)
        if not await world.delete(key):
            return
        # One that others still use is right to stay, and then there is no name to reuse.
        if await self._until_gone(key, patience=self._scenario.patience / 4):
            world.cut_short = True
            return
        self._traffic.fire(fault, " ".join(key))
        await world.act(Apply(order[key]))
        world.applied = order

    async def _restore(self, fault: Fault) -> None:
        world = self._world
        self._traffic.fire(fault)
        world.wanted.excuse(lambda thing, _: thing.kind)
        async with world.controller_stopped(admission="skip"):
            objects = {
                k: o for k, o in (await world.backup()).items() if k not in self._traffic.recording.given
            }
            self._forget_holds()
            await world.cluster.restore(
                objects,
                owners=fault.target not in ("owners", "all"),
                finalizers=fault.target not in ("finalizers", "all"),
            )
        self._traffic.note_activity()

    async def _hold(self, key: Key, fault: Fault) -> None:
        """Removes the foreign finalizer once its object is terminating and the controller is quiet."""
        cluster = self._world.cluster

        async def metadata() -> dict[str, Any]:
            return dict((await cluster.get(key) or {}).get("metadata", {}))

        async def let_go() -> None:
            await self._traffic.until_quiet()
            self._traffic.fire(fault, f"{' '.join(key)} is let go")
            if HOLD not in (await metadata()).get("finalizers", ()):
                detail = f"another party's finalizer was taken off {' '.join(key)}"
                self._findings.append(Finding("foreign", detail, f"finalizer of {key[0]}"))
            await cluster.edit_finalizers(key, remove=[HOLD])

        while HOLD in (now := await metadata()).get("finalizers", ()) and "deletionTimestamp" not in now:
            await asyncio.sleep(QUIET)
        await self._traffic.meanwhile(let_go())

    def _forget_holds(self) -> None:
        while self._holds:
            self._holds.pop().cancel()
