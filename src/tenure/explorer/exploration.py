"""An exploration: the clean run, and then the plans, side by side on one control plane."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

import msgspec
import uvloop

from tenure.explorer.api_server import ApiServer, open_api_server
from tenure.explorer.cluster import objects_in
from tenure.explorer.plans import FAULTS, Plan, choose, parse_plan, single_faults
from tenure.explorer.reports import Report, report_on
from tenure.explorer.scenario import Command, Controllers, Scenario, stages_of
from tenure.explorer.supervisor import controllers_of, logs_by_plan
from tenure.explorer.trial import CleanRunFailed, Result, Trial
from tenure.install.account import restricted_token
from tenure.kube.client.apply import install_crds
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Resource
from tenure.kube.schema.crd import crd_for
from tenure.local import ControlPlane
from tenure.targets import kinds_of

Progress = Callable[[int, int], object]

_LEARNS_OF_KINDS_WITHIN = 33.0
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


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
    """Runs the scenario under every plan. Raises a TenureError if it fails even without a fault.

    Args:
        faults: Only these kinds of fault.
        sample: Only this many single faults, chosen by `seed`.
        pairs: Also this many plans of two faults, chosen by `seed`.
        replay: Only the plan with this ID.
        jobs: How many plans run at once; by default a few for each core.
        control_plane: A running one to use, instead of a new one.
        progress: Is told how many plans have ended, and how many there are.
    """
    if unknown := {*faults, *scenario.without} - FAULTS.keys():
        raise TenureError(f"there is no fault {min(unknown)!r}; choose from {', '.join(FAULTS)}")
    only = None if replay is None else parse_plan(replay)
    stages, kinds = stages_of(scenario.steps), set(faults or FAULTS) - set(scenario.without)
    jobs = jobs or min((2 if isinstance(scenario.subject, Command) else 3) * (os.cpu_count() or 1), 12)

    async def run(plane: ControlPlane) -> Report:
        async with open_api_server(plane) as server:
            began = time.monotonic()
            clean = await _run_clean(scenario, server)
            singles = [fault for fault in single_faults(clean.recording, stages) if fault.kind in kinds]
            plans = choose(singles, sample=sample, pairs=pairs, seed=seed) if only is None else [only]
            capacity, results = asyncio.Semaphore(jobs), dict[Plan, Result]()

            async def run_plan(plan: Plan) -> None:
                async with capacity:
                    results[plan] = await Trial(scenario, plan, server, clean.recording).run()
                if progress:
                    progress(len(results), len(plans))

            # A clean run that is itself wrong is no measure for the others.
            plans = [] if clean.findings else list(filter(None, plans))
            async with asyncio.TaskGroup() as group:
                for plan in plans:
                    group.create_task(run_plan(plan))
            return report_on(
                [clean, *map(results.__getitem__, plans)], clean.recording, time.monotonic() - began
            )

    with contextlib.ExitStack() as stack:
        plane = control_plane or stack.enter_context(ControlPlane())
        stack.enter_context(logs_by_plan())
        try:
            return uvloop.run(run(plane))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


async def _run_clean(scenario: Scenario, server: ApiServer) -> Result:
    # Providers block while they are set up and listed, and so may the controllers' own libraries.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    try:
        await _install_crds(scenario, server)
        if isinstance(scenario.subject, Controllers):
            server.controller_token = await restricted_token(server.client, controllers_of(scenario.subject))
        owners_known_at = time.monotonic() + _LEARNS_OF_KINDS_WITHIN
        try:
            clean = await Trial(scenario, (), server, None).run()
            if not server.owner_was_unknown:
                return clean
        except CleanRunFailed:
            if not server.owner_was_unknown:
                raise
        await asyncio.sleep(owners_known_at - time.monotonic())
        return await Trial(scenario, (), server, None).run()
    except ApiError as error:
        raise CleanRunFailed(f"the scenario cannot be carried out: {error}") from error


async def _install_crds(scenario: Scenario, server: ApiServer) -> None:
    async def installed() -> set[tuple[str, int]]:
        pages = server.client.pages(_CRDS, metadata_only=True)
        found = [
            msgspec.json.decode(item, type=Resource).metadata
            async for page in pages
            for item in page.items or ()
        ]
        return {(meta.name, meta.generation) for meta in found}

    crds = [crd for manifests in scenario.crds for crd in objects_in(manifests)]
    before = await installed()
    if isinstance(scenario.subject, Controllers):
        have = {name for name, _ in before} | {crd["metadata"]["name"] for crd in crds}
        kinds = kinds_of(controllers_of(scenario.subject))
        crds += [crd_for(kind) for kind in kinds if kind.origin != "builtin" and kind.crd_name not in have]
    await install_crds(server.client, crds)
    if await installed() != before:
        server.plane.restart_controller_manager()
