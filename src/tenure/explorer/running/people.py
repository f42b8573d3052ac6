"""The faults that are people's actions. Each begins in a settled state."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
from collections.abc import Sequence
from typing import Any

from tenure.explorer.environment.world import World
from tenure.explorer.faults.plans import THEN_DELETED, Fault, kinds_to_uninstall, object_target, resources_in
from tenure.explorer.judging import invariants
from tenure.explorer.judging.invariants import HOLD, Finding
from tenure.explorer.kubernetes.cluster import Key
from tenure.explorer.kubernetes.webhooks import is_refusal, until_admitted
from tenure.explorer.running.handovers import Handovers, UntilGone
from tenure.explorer.scenario import (
    Apply,
    Change,
    Object,
    Scenario,
    State,
    Subject,
    Upgrade,
    adoption_of,
    fill,
    stages_of,
)
from tenure.kube.errors import ApiError
from tenure.kube.model.patches import merged

_STATED = ("labels", "annotations")


class People:
    def __init__(self, world: World, scenario: Scenario, until_gone: UntilGone) -> None:
        self._world, self._scenario, self._until_gone = world, scenario, until_gone
        self._traffic = world.traffic
        self._handovers = Handovers(world, until_gone, self._look_midway)
        self._manifests: list[dict[Key, Object]] = []

    def note_stage(self) -> None:
        """Remembers what the user had stated at the end of a stage, for `old-export`."""
        self._manifests.append(dict(self._world.applied))

    async def act(self, fault: Fault, state: State) -> Sequence[Finding]:
        """Carries the fault out if it can be. Returns what only shows meanwhile."""
        target = fault.target.removesuffix(THEN_DELETED)
        key = next((key for key in self._world.applied if object_target(key) == target), None)
        findings: Sequence[Finding] = ()
        match fault.kind:
            case "copied":
                return await self._copy(fault)
            case "cloned":
                await self._clone(fault, state)
            case "upgraded" | "rolled-back":
                await self._upgrade(fault)
            case "crd-deleted":
                findings = await self._uninstall(fault, state)
            case "second-adopter" if key:
                findings = await self._adopt_again(fault, key, state.objects[key])
            case "undeleted" if key:
                await self._handovers.undelete(fault, key, state.objects[key])
            case "renamed" if key:
                findings = await self._handovers.rename(fault, key, state.objects[key])
            case "replaced" if key:
                await self._put(fault, key, fill(self._world.applied[key], self._world.variables))
            case "old-export" if key:
                await self._put_export_back(fault, key, state.objects[key])
            case "edit-then-delete" if key:
                await self._edit_then_delete(fault, key, state)
        await self._until_idle()
        return findings

    async def _clone(self, fault: Fault, state: State) -> None:
        # The restart makes it look at every object, as its next resync would.
        async with self._world.controller_stopped():
            if clones := await self._world.clone(state.resources):
                self._traffic.fire(fault, ", ".join(clones))

    async def _upgrade(self, fault: Fault) -> None:
        versions = self._scenario.subject
        if not isinstance(versions, Upgrade):
            return
        self._traffic.fire(fault)
        await self._run_instead(versions.new)
        if fault.kind == "rolled-back":
            await self._look_midway()
            self._traffic.timeline.add("the old version is started again")
            await self._run_instead(versions.old)

    async def _run_instead(self, version: Subject) -> None:
        async with self._world.controller_stopped():
            self._world.supervisor.subject = version
            calls = len(self._traffic.recording.calls)
        await self._until_it_acts(calls)

    async def _uninstall(self, fault: Fault, state: State) -> list[Finding]:
        """The controller runs while the CRDs go. It is restarted when they come back, as by a reinstall."""
        world, cluster = self._world, self._world.cluster
        kinds = kinds_to_uninstall(self._traffic.recording, state)
        if not kinds:
            return []
        # Kubernetes deletes the children of the objects, whatever the controller wants.
        world.wanted.excuse(lambda thing, _: thing.kind)
        self._traffic.fire(fault, f"CRD of {', '.join(kinds)}")
        await cluster.delete_crds(kinds)
        self._traffic.note_activity()
        going = {key: obj["metadata"]["uid"] for key, obj in state.objects.items() if key[0] in kinds}
        for key in going:
            if stuck := await self._until_gone(key, cluster):
                world.cut_short = True
                return [f._replace(detail=f"with its CRD deleted, {f.detail}") for f in stuck]
        await self._look_midway()
        async with world.controller_stopped():
            self._traffic.timeline.add_users("install the CRDs again")
            await cluster.install_crds_again()
        await cluster.until_collected(set(going.values()))
        for key, manifest in list(world.applied.items()):
            if not await cluster.get(key):
                await world.act(Apply(manifest))
        await self._until_taken_back({key: state.objects[key] for key in going})
        return []

    async def _until_taken_back(self, before: dict[Key, Object]) -> None:
        """An object may look ready sooner. If it were deleted then, its resources would rightly stay."""
        deadline = time.monotonic() + self._scenario.patience
        for key, old in before.items():
            while resources_in(old) > resources_in(await self._world.cluster.get(key)):
                if time.monotonic() > deadline:
                    return
                await asyncio.sleep(self._scenario.lag / 4)

    async def _adopt_again(self, fault: Fault, key: Key, obj: Object) -> list[Finding]:
        world, patch = self._world, adoption_of(self._scenario, key, obj)
        if patch is None:
            return []
        name = f"{obj['metadata']['name']}-adopter"
        manifest = merged(merged(world.applied[key], {"metadata": {"name": name}}), patch)
        self._traffic.fire(fault, " ".join(key))
        self._traffic.timeline.add_users(f"apply {key[0]} {world.cluster.neutral(name)}")
        calls = len(self._traffic.recording.calls)
        try:
            second, _ = await world.cluster.apply(fill(manifest, world.variables))
        except ApiError as error:
            if not is_refusal(error):
                raise
            self._traffic.timeline.add(str(error))
            return []
        await self._until_it_acts(calls)
        await self._look_midway()
        await world.delete(second, insist=True)
        stuck = await self._until_gone(second, world.cluster)
        await self._look_midway()
        return stuck

    async def _put(self, fault: Fault, key: Key, obj: Object, *, keep: Sequence[str] = ()) -> bool:
        """`kubectl replace`. False if the API server refuses it, as for a field that cannot be changed."""

        def replacement(now: Object) -> Object:
            meta = obj["metadata"]
            held = [HOLD] if HOLD in now["metadata"].get("finalizers", ()) else []
            metadata = {
                "labels": {**(meta.get("labels") or {}), **self._world.cluster.labels},
                "annotations": meta.get("annotations"),
                "finalizers": [name for name in meta.get("finalizers") or () if name != HOLD] + held,
                "ownerReferences": meta.get("ownerReferences"),
            }
            return {**obj, "metadata": metadata | {part: now["metadata"].get(part) for part in keep}}

        try:
            await self._world.cluster.replace(key, replacement)
        except ApiError as error:
            if error.code not in (400, 403, 422):
                raise
            self._traffic.timeline.add_users(f"replace {' '.join(key)} -> {error}")
            return False
        self._traffic.fire(fault, " ".join(key))
        return True

    async def _put_export_back(self, fault: Fault, key: Key, present: Object) -> None:
        """Export 1 is from just after the controller's first write, and n from the end of stage n - 1."""
        world, stage = self._world, fault.nth - 1
        if stage:
            export = (
                self._traffic.recording.states[stage - 1].objects.get(key) if stage < fault.stage else None
            )
        else:
            export = (first := world.cluster.first_written.get(key)) and {**present, "metadata": first}
        # Owners that have had new UIDs since would make the garbage collector delete the object.
        if not (export and await self._put(fault, key, export, keep=["ownerReferences"])):
            return
        if fault.target.endswith(THEN_DELETED):
            world.cut_short = True
            return
        now = world.applied[key]
        then = self._manifests[stage - 1].get(key, now) if stage else now
        if then == now:
            return
        # The export also asks for less, or for something else, until the user notices.
        world.wanted.excuse(lambda _, made_in: made_in > stage)
        await self._until_idle()
        self._traffic.timeline.add_users(f"apply the present {' '.join(key)} again")
        then, now = fill([then, now], world.variables)
        await world.cluster.replace(key, lambda obj: {**present, "metadata": _restated(obj, then, now)})

    async def _edit_then_delete(self, fault: Fault, key: Key, state: State) -> None:
        world = self._world
        stage = stages_of(self._scenario.steps)[fault.stage - 1]
        edits = [edit for edit in stage.last_edits if (edit.kind, edit.name) == key]
        for edit in edits[fault.nth - 1 : fault.nth]:
            async with world.controller_stopped(admission="fail"):
                if not await world.attempt(Change(edit.kind, edit.name, edit.patch)):
                    return
                self._traffic.fire(fault, " ".join(key))
                await world.delete(key)
            world.to_retain, world.cut_short = (set(state.resources), edit.retains), True

    async def _copy(self, fault: Fault) -> list[Finding]:
        """A restore drill. Both clusters reach the same provider, and the first one keeps running."""
        world, findings = self._world, list[Finding]()
        async with contextlib.AsyncExitStack() as stack:
            before, _ = await world.observe()
            cluster, supervisor = await world.copy_to_second_cluster(stack)
            self._traffic.fire(fault)
            await supervisor.start()
            await self._until_idle()
            running, _ = await world.observe()
            for key in reversed(world.applied):
                self._traffic.timeline.add_users(f"delete {' '.join(key)} in the second cluster")
                await until_admitted(functools.partial(cluster.delete, key), self._scenario.patience)
                self._traffic.note_activity()
                if stuck := await self._until_gone(key, cluster):
                    findings += [f._replace(detail=f"in the second cluster, {f.detail}") for f in stuck]
                    break
            await self._until_idle()
        for state in running, (await world.observe())[0]:
            findings += invariants.changed_by_a_copy(before.resources, state.resources)
        return findings

    async def _look_midway(self) -> None:
        """Notes what has been destroyed, before the rest of the fault can hide that."""
        await self._until_idle()
        self._world.wanted.note_midway((await self._world.observe())[0])

    async def _until_it_acts(self, calls_before: int) -> None:
        """Waits for a write or a call to the provider. A controller may rightly make neither."""
        calls, deadline = self._traffic.recording.calls, time.monotonic() + self._scenario.patience / 4
        while time.monotonic() < deadline:
            if any(call.mutates or call.provider for call in calls[calls_before:]):
                return
            await asyncio.sleep(self._scenario.lag / 4)

    async def _until_idle(self) -> None:
        """The state may look right only because the controller has not reacted yet."""
        await self._traffic.until_idle(self._scenario.patience / 4)


def _restated(obj: Object, then: Object, now: Object) -> dict[str, Any]:
    """The object's metadata, with the labels and annotations of manifest `now` in place of `then`'s."""
    metadata = dict(obj["metadata"])
    for part in _STATED:
        old, new = (manifest["metadata"].get(part) or {} for manifest in (then, now))
        metadata[part] = {k: v for k, v in metadata.get(part, {}).items() if k not in old} | new
    return metadata
