"""An exploration: the clean run, and then the plans, side by side on one control plane."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvloop

from tenure.explorer.environment.sharder import shardable
from tenure.explorer.environment.supervisor import PortClash, logs_by_plan
from tenure.explorer.environment.world import Servers
from tenure.explorer.faults.choice import Choice, aged_pairs, choose, related_pairs
from tenure.explorer.faults.plans import (
    FAULTS,
    NEEDS,
    Plan,
    Recording,
    agings,
    faults_by_people,
    parse_plan,
    reassignments,
    single_faults,
)
from tenure.explorer.faults.refusals import refusals
from tenure.explorer.kubernetes.pod import port_clash
from tenure.explorer.kubernetes.samples import Samples
from tenure.explorer.reporting.reports import Outcome, Report
from tenure.explorer.running.jobs import Jobs
from tenure.explorer.running.learning import learnt
from tenure.explorer.running.preparation import prepared
from tenure.explorer.running.trial import CleanRunFailed, Result, Trial
from tenure.explorer.scenario import Command, Scenario, stages_of, versions_of
from tenure.kube.errors import ApiError, TenureError
from tenure.local import ControlPlane

Progress = Callable[[int, int], object]

_LEARNS_OF_KINDS_WITHIN = 33.0


def explore(
    scenario: Scenario,
    *,
    faults: Collection[str] = (),
    sample: int | None = None,
    pairs: int = 0,
    seed: int = 0,
    replay: str | None = None,
    jobs: int | None = None,
    control_plane: ControlPlane | None = None,
    progress: Progress | None = None,
) -> Report:
    """Runs the scenario under every plan. Raises a TenureError if the clean run fails or the subject dies.

    Args:
        faults: Only these kinds of fault.
        sample: Only this many plans, chosen by `seed`.
        pairs: Also this many random plans of two faults, chosen by `seed`.
        replay: Only the plan with this ID.
        jobs: How many plans run at once; by default a few for each core.
        control_plane: A running one to use, instead of a new one.
        progress: Is told how many plans have ended, and how many there are.
    """
    exploration = Exploration(scenario, faults, sample, pairs, seed, replay, jobs)
    with contextlib.nullcontext(control_plane) if control_plane else ControlPlane() as plane:
        exploration.run(plane, progress)
    outcome = exploration.outcome
    if errors := outcome.errors():
        raise TenureError("\n\n".join([*errors, str(outcome.report())]))
    return outcome.report()


@dataclasses.dataclass
class Exploration:
    scenario: Scenario
    faults: Collection[str] = ()
    sample: int | None = None
    pairs: int = 0
    seed: int = 0
    replay: str | None = None
    jobs: int | None = None
    outcome: Outcome = dataclasses.field(default_factory=Outcome)
    """What has been found so far. It stays if the run is interrupted."""

    def __post_init__(self) -> None:
        left_out = (entry.partition("@") for entry in self.scenario.without)
        named = (kind if stage.isdecimal() else kind + at + stage for kind, at, stage in left_out)
        if unknown := {*self.faults, *named} - FAULTS.keys():
            raise TenureError(f"there is no fault {min(unknown)!r}; choose from {', '.join(FAULTS)}")
        self._only = None if self.replay is None else parse_plan(self.replay)

    def run(
        self, plane: ControlPlane, progress: Progress | None = None, *, may_restart_it: bool = False
    ) -> None:
        began = time.monotonic()
        try:
            with logs_by_plan():
                uvloop.run(self._run(plane, progress, may_restart_it))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self.outcome.seconds = round(time.monotonic() - began, 1)

    async def _run(self, plane: ControlPlane, progress: Progress | None, may_restart_it: bool) -> None:
        # Providers block while they are set up and listed, and so may the controllers' own libraries.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        asyncio.get_running_loop().set_exception_handler(_unless_a_broken_connection)
        each_core = 2 if isinstance(versions_of(self.scenario)[0], Command) else 3
        jobs, outcome = Jobs(self.jobs or min(each_core * (os.cpu_count() or 1), 12)), self.outcome

        async def run_plan(plan: Plan) -> None:
            alone = jobs.count == 1
            try:
                async with _servers_for(plan, servers) as own:
                    trial = Trial(self.scenario, plan, own, jobs, clean)
                    outcome.results[plan] = await trial.run(alone=alone)
                if outcome.results[plan].verdict == "never fired" and spares:
                    outcome.plans.append(spares.pop(0))
                    queue.append(outcome.plans[-1])
            except PortClash as clash:
                if jobs.count > 1:
                    outcome.note(
                        "plans run one at a time, because two controllers want the same port. To run more, "
                        f"write $port in its place, in single quotes:\n{port_clash(str(clash))[-300:]}"
                    )
                jobs.count = 1
                if any(fault.kind == "copied" for fault in plan):
                    outcome.note(
                        "the fault `copied` is left out: it needs two controllers, and a port is fixed"
                    )
                    outcome.plans.remove(plan)
                else:
                    queue.appendleft(plan)
            if progress:
                progress(len(outcome.results), len(outcome.plans))

        async with contextlib.AsyncExitStack() as stack:
            try:
                servers = await stack.enter_async_context(prepared(self.scenario, plane))
                if isinstance(self.scenario, Samples):
                    self.scenario = await learnt(self.scenario, servers, jobs, outcome.note)
                outcome.clean = await _run_clean(self.scenario, servers, jobs, may_restart_it)
            except ApiError as error:
                raise CleanRunFailed(f"the scenario cannot be carried out: {error}") from error
            servers.first.definitions_are_frozen = True
            clean = outcome.clean.recording
            for refusal in refusals(clean):
                outcome.note(f"even without a fault, {refusal}")
            outcome.plans, spares = self._plans(clean)
            queue = deque(outcome.plans)
            await jobs.run(queue, run_plan)
            outcome.finished = True

    def _plans(self, clean: Recording) -> Choice:
        scenario = self.scenario
        possible = [
            *single_faults(clean, stages_of(scenario.steps)),
            *agings(clean),
            *(reassignments(clean) if shardable(scenario) else ()),
            *faults_by_people(clean, scenario),
        ]
        kinds = set(self.faults or FAULTS).difference(scenario.without)
        asked_for = kinds if self._only is None else {fault.kind for fault in self._only}
        impossible = asked_for - {fault.kind for fault in possible}
        if reasons := [f"`{kind}` needs {need}" for kind, need in NEEDS.items() if kind in impossible]:
            self.outcome.note("\n  ".join(["faults that this scenario cannot have are left out:", *reasons]))
        if self._only is not None:
            return Choice([self._only] if self._only else [], [])
        allowed = [f for f in possible if {f.kind, f"{f.kind}@{f.stage}"}.isdisjoint(scenario.without)]
        faults = [fault for fault in allowed if fault.kind in kinds]
        aged = [fault for fault in allowed if fault.kind == "aged"]
        related = [*related_pairs(faults, clean), *aged_pairs(faults, aged, clean)]
        return choose(faults, related, sample=self.sample, pairs=self.pairs, seed=self.seed)


@contextlib.asynccontextmanager
async def _servers_for(plan: Plan, servers: Servers) -> AsyncIterator[Servers]:
    """Deleting a CRD deletes the objects of every namespace, so such a plan shares its cluster with none."""
    if any(fault.kind == "crd-deleted" for fault in plan):
        async with servers.private() as server:
            yield servers._replace(first=server)
    else:
        yield servers


def _unless_a_broken_connection(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """uvloop logs a traceback when TLS has more to write on a connection that a fault has broken."""
    if not context["message"].startswith("Fatal error on SSL"):
        loop.default_exception_handler(context)


async def _run_clean(scenario: Scenario, servers: Servers, jobs: Jobs, may_restart_it: bool) -> Result:
    owners_known_at = time.monotonic() + _LEARNS_OF_KINDS_WITHIN
    trial = asyncio.create_task(Trial(scenario, (), servers, jobs, None).run())
    refusal = asyncio.create_task(servers.first.owner_was_unknown.wait())
    try:
        await asyncio.wait([trial, refusal], return_when=asyncio.FIRST_COMPLETED)
    finally:
        trial.cancel()
        refusal.cancel()
        await asyncio.gather(trial, refusal, return_exceptions=True)
    if not servers.first.owner_was_unknown.is_set():
        return trial.result()
    if may_restart_it:
        await asyncio.to_thread(servers.first.plane.restart_apiserver)
    else:
        await asyncio.sleep(owners_known_at - time.monotonic())
    return await Trial(scenario, (), servers, jobs, None).run()
