"""The faults that are people's actions. Each begins in a settled state."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from tenure.explorer import invariants
from tenure.explorer.cluster import Cluster, Key
from tenure.explorer.invariants import HOLD, Finding
from tenure.explorer.plans import THEN_DELETED, Fault, object_target
from tenure.explorer.scenario import Change, Object, Scenario, State, Upgrade, fill, stages_of
from tenure.explorer.webhooks import until_admitted
from tenure.explorer.world import World
from tenure.kube.errors import ApiError

UntilGone = Callable[[Key, Cluster], Awaitable[list[Finding]]]

_STATED = ("labels", "annotations")


class People:
    def __init__(self, world: World, scenario: Scenario, until_gone: UntilGone) -> None:
        self._world, self._scenario, self._until_gone = world, scenario, until_gone
        self._traffic = world.traffic
        self._manifests: list[dict[Key, Object]] = []

    def note_stage(self) -> None:
        """Remembers what the user had stated at the end of a stage, for `old-export`."""
        self._manifests.append(dict(self._world.applied))

    async def act(self, fault: Fault, state: State) -> Sequence[Finding]:
        """Carries the fault out if it can be. Returns what only shows meanwhile."""
        target = fault.target.removesuffix(THEN_DELETED)
        key = next((key for key in self._world.applied if object_target(key) == target), None)
        match fault.kind:
            case "copied":
                return await self._copy(fault)
            case "cloned":
                await self._clone(fault, state)
            case "upgraded":
                await self._upgrade(fault)
            case "replaced" if key:
                await self._put(fault, key, fill(self._world.applied[key], self._world.variables))
            case "old-export" if key:
                await self._put_export_back(fault, key, state.objects[key])
            case "edit-then-delete" if key:
                await self._edit_then_delete(fault, key, state)
        await self._until_idle()
        return ()

    async def _clone(self, fault: Fault, state: State) -> None:
        # The restart makes it look at every object, as its next resync would.
        async with self._world.controller_stopped():
            if clones := await self._world.clone(state.resources):
                self._traffic.fire(fault, ", ".join(clones))

    async def _upgrade(self, fault: Fault) -> None:
        if isinstance(versions := self._scenario.subject, Upgrade):
            async with self._world.controller_stopped():
                self._traffic.fire(fault)
                self._world.supervisor.subject = versions.new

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
