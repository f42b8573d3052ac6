"""Learning a scenario's steps from one run of its samples: what settled looks like, and what goes first."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from tenure.explorer.environment.supervisor import SubjectDied
from tenure.explorer.environment.world import Servers, World
from tenure.explorer.faults.refusals import refusals
from tenure.explorer.judging import invariants
from tenure.explorer.judging.invariants import Finding
from tenure.explorer.judging.readiness import SettledLike, signs_of
from tenure.explorer.kubernetes.cluster import Key
from tenure.explorer.kubernetes.samples import Samples, confined, in_order
from tenure.explorer.running.jobs import Jobs
from tenure.explorer.running.settling import TICK, Settling
from tenure.explorer.running.trial import CleanRunFailed
from tenure.explorer.scenario import Apply, Given, Object, Scenario, Step, Wait, longest_requeue_of
from tenure.kube.client.discovery import discover
from tenure.kube.model.resource import is_builtin


async def learnt(draft: Samples, servers: Servers, jobs: Jobs, note: Callable[[str], None]) -> Scenario:
    client = servers.first.client
    kinds = [await discover(client, obj["apiVersion"], obj["kind"]) for obj in draft.samples]
    samples = confined(in_order(draft.samples), {kind.name for kind in kinds if not kind.namespaced})
    # A controller cannot be blamed for failing once its Secret or its ConfigMap has been deleted.
    given = [obj for obj in samples if is_builtin(obj["apiVersion"].rpartition("/")[0])]
    given = [] if len(given) == len(samples) else given
    world = World(draft, (), servers)
    async with contextlib.AsyncExitStack() as stack:
        try:
            await world.open(stack)
            for obj in samples:
                await world.act(Given(obj) if obj in given else Apply(obj))
            manifests = dict(zip(world.applied, (obj for obj in samples if obj not in given), strict=True))
            settling = Settling(world, draft, jobs)
            settled = await _until_settled(world, draft, settling, note)
            order = await _order_of_going(world, draft, settling)
        except SubjectDied as error:
            raise CleanRunFailed(f"even without a fault, {error}") from None
    steps: list[Step] = [*map(Given, given), *(Apply(manifests[key]) for key in reversed(order))]
    steps += [Wait(*key, SettledLike(settled[key])) for key in manifests if key in settled]
    fields: dict[str, Any] = {
        field.name: getattr(draft, field.name) for field in dataclasses.fields(Scenario)
    }
    return dataclasses.replace(Scenario(**fields), steps=steps)


async def _until_settled(
    world: World, draft: Scenario, settling: Settling, note: Callable[[str], None]
) -> Mapping[Key, Object]:
    async def unready() -> list[Finding]:
        objects = (await world.observe())[0].objects
        signs = {key: signs_of(objects[key]) for key in world.applied if key in objects}
        return [
            Finding("stuck", "", " ".join(key)) for key, s in signs.items() if not (s and all(s.values()))
        ]

    quiet, seconds = draft.patience / 6, longest_requeue_of(draft)
    if await settling.settle(unready, quiet, patience=draft.patience) and seconds > draft.patience:
        note(f"not every sample says that it is ready, so the first run waits {seconds:g} s for a requeue")
        await settling.settle(unready, quiet)
    if not any(call.mutates for call in world.traffic.recording.calls):
        raise CleanRunFailed(
            "the controller wrote nothing for these samples; check that it serves their kinds in every "
            f"namespace. Its log ends:\n{world.supervisor.tail()}"
        )
    state, _ = await world.observe()
    objects, refused = state.objects, refusals(world.traffic.recording)
    if refused and not state.resources:
        raise CleanRunFailed(
            f"nothing was made for these samples, because {refused[0]}\nIf they need something to exist "
            "at the provider, make it in a --provider function, and hand them its ID in Provider.variables"
        )
    for key in (key for key in world.applied if key in objects):
        if not all(signs_of(objects[key]).values()):
            note(f"{' '.join(key)} is not ready even without a fault{invariants.says(objects[key])}")
    return objects


async def _order_of_going(world: World, draft: Scenario, settling: Settling) -> list[Key]:
    """Deletes the samples. One that rightly waits for another, or may not be deleted yet, comes after it."""
    order = list(reversed(world.applied))
    gone: dict[Key, None] = {}

    async def staying(keys: list[Key]) -> list[Finding]:
        await world.delete_again()
        objects = await world.cluster.objects()
        gone.update({key: None for key in order if key not in objects})
        return [invariants.stuck(" ".join(key), objects[key]) for key in keys if key in objects]

    for key in order:
        if await world.delete(key, insist=True):
            await settling.settle(functools.partial(staying, [key]), TICK)
    # The clean run reports one that never goes.
    stuck = await settling.settle(lambda: staying(order), TICK, patience=draft.patience)
    return order if stuck else list(gone)
