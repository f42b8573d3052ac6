"""An exploration: the clean run, and then the plans, side by side on one control plane."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor

import msgspec
import uvloop

from tenure.explorer.api_server import ApiServer, Servers, open_api_server
from tenure.explorer.cluster import objects_in
from tenure.explorer.plans import FAULTS, Plan, choose, faults_by_people, parse_plan, single_faults
from tenure.explorer.reports import Report, report_on
from tenure.explorer.scenario import Command, Controllers, Scenario, stages_of, versions_of
from tenure.explorer.supervisor import controllers_of, logs_by_plan
from tenure.explorer.trial import CleanRunFailed, Result, Trial
from tenure.install.account import restricted_token
from tenure.kube.client.apply import install_crds
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Kind, Resource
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
    jobs = jobs or min(
        (2 if isinstance(versions_of(scenario)[0], Command) else 3) * (os.cpu_count() or 1), 12
    )

    async def run(plane: ControlPlane) -> Report:
        async with open_api_server(plane) as server, _second_cluster(scenario) as second:
            servers = Servers(server, second)
            began = time.monotonic()
            clean = await _run_clean(scenario, servers)
            # A clean run that is itself wrong is no measure for the others.
            if clean.findings:
                return report_on([clean], clean.recording, time.monotonic() - began)
            possible = [*single_faults(clean.recording, stages), *faults_by_people(clean.recording, scenario)]
            singles = [fault for fault in possible if fault.kind in kinds]
            plans = choose(singles, sample=sample, pairs=pairs, seed=seed) if only is None else [only]
            capacity, results = asyncio.Semaphore(jobs), dict[Plan, Result]()

            async def run_plan(plan: Plan) -> None:
                async with capacity:
                    results[plan] = await Trial(scenario, plan, servers, clean.recording).run()
                if progress:
                    progress(len(results), len(plans))

            plans = list(filter(None, plans))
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


@contextlib.asynccontextmanager
async def _second_cluster(scenario: Scenario) -> AsyncIterator[Callable[[], Awaitable[ApiServer]]]:
    async def start() -> ApiServer:
        plane = ControlPlane()
        stack.callback(plane.stop)
        await asyncio.to_thread(plane.start)
        server = await stack.enter_async_context(open_api_server(plane))
        await _prepare(scenario, server)
        return server

    starting = functools.cache(lambda: asyncio.ensure_future(start()))
    async with contextlib.AsyncExitStack() as stack:
        yield starting


async def _run_clean(scenario: Scenario, servers: Servers) -> Result:
    server = servers.first
    # Providers block while they are set up and listed, and so may the controllers' own libraries.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    try:
        await _prepare(scenario, server)
        owners_known_at = time.monotonic() + _LEARNS_OF_KINDS_WITHIN
        try:
            clean = await Trial(scenario, (), servers, None).run()
            if not server.owner_was_unknown:
                return clean
        except CleanRunFailed:
            if not server.owner_was_unknown:
                raise
        await asyncio.sleep(owners_known_at - time.monotonic())
        return await Trial(scenario, (), servers, None).run()
    except ApiError as error:
        raise CleanRunFailed(f"the scenario cannot be carried out: {error}") from error


async def _prepare(scenario: Scenario, server: ApiServer) -> None:
    versions = versions_of(scenario)
    declared = [controllers_of(version) for version in versions if isinstance(version, Controllers)]
    # Where two versions have a model for one kind, the later one gives the CRD.
    kinds = {kind.crd_name: kind for controllers in declared for kind in kinds_of(controllers)}
    await _install_crds(scenario, server, kinds.values())
    if len(declared) == len(versions):
        everything = [controller for controllers in declared for controller in controllers]
        server.controller_token = await restricted_token(server.client, everything)


async def _install_crds(scenario: Scenario, server: ApiServer, kinds: Iterable[Kind]) -> None:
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
    have = {name for name, _ in before} | {crd["metadata"]["name"] for crd in crds}
    crds += [crd_for(kind) for kind in kinds if kind.origin != "builtin" and kind.crd_name not in have]
    await install_crds(server.client, crds)
    if await installed() != before:
        server.plane.restart_controller_manager()
