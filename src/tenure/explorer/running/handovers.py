"""The faults in which a person hands an object's resources to a successor, and something is killed midway.

A fault's number says after which write the kill comes. Afterwards the scenario goes on under its own names.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from tenure.cleanup.undelete.preview import why_not
from tenure.cleanup.undelete.steps import Undeleting
from tenure.doctor.sources.kinds import read_catalog
from tenure.doctor.sources.live import Live
from tenure.explorer.environment.world import World
from tenure.explorer.faults.plans import Fault
from tenure.explorer.judging.invariants import Finding
from tenure.explorer.kubernetes.cluster import Cluster, Key
from tenure.explorer.kubernetes.webhooks import is_refusal
from tenure.explorer.scenario import Object, fill
from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError
from tenure.kube.model.patches import merged
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.annotation import ledgers_in
from tenure.lifecycle.ledger.instructions import MOVED_FROM
from tenure.lifecycle.ledger.policies import DELETION_POLICY, MOVED_TO

UntilGone = Callable[[Key, Cluster], Awaitable[list[Finding]]]


class _Killed(Exception):
    pass


class _Doomed(Client):
    """The client of a command that is killed once it has made so many writes."""

    writes_left = 0

    async def send(self, method: str, path: str, body: object = None, **options: Any) -> bytes:
        reply = await super().send(method, path, body, **options)
        if method != "GET" and "dryRun" not in (options.get("params") or ()):
            self.writes_left -= 1
            if self.writes_left == 0:
                raise _Killed
        return reply


class Handovers:
    def __init__(self, world: World, until_gone: UntilGone, look: Callable[[], Awaitable[None]]) -> None:
        """`look` waits until the controller is idle, and notes what has been destroyed by then."""
        self._world, self._cluster, self._traffic = world, world.cluster, world.traffic
        self._until_gone, self._look = until_gone, look

    async def undelete(self, fault: Fault, key: Key, obj: Object) -> None:
        client, meta = self._cluster.server.client, obj["metadata"]
        ref = Ref(obj["apiVersion"].rpartition("/")[0], obj["kind"], meta.get("namespace", ""), meta["name"])
        catalog = await read_catalog(client)
        item = await (source := Live(client, catalog)).get(ref)
        if item is None or await why_not(source, item):
            return
        self._traffic.timeline.add_users(f"protect and delete {' '.join(key)}")
        await self._annotate(key, {DELETION_POLICY: "protect"})
        if await self._is_accepted(self._cluster.delete(key)):
            await self._look()
            doomed = _Doomed(client.transport)
            doomed.writes_left = fault.nth
            try:
                await Undeleting(doomed, catalog).carry_out(item.kind, ref)
            except _Killed:
                self._traffic.fire(fault, " ".join(key))
                await self._look()
                if doomed.requests[200, "DELETE"] == 0:  # Its last write discards what it had saved.
                    await Undeleting(client, catalog).carry_out(item.kind, ref)
        await self._annotate(key, {DELETION_POLICY: meta.get("annotations", {}).get(DELETION_POLICY)})

    async def rename(self, fault: Fault, key: Key, obj: Object) -> Sequence[Finding]:
        """Renames the object, and then renames it back."""
        world, name = self._world, obj["metadata"]["name"]
        manifest = fill(world.applied[key], world.variables)
        moved = await self._apply_as(manifest, f"{name}-moved", name)
        if moved is None:
            return []
        await self._look()
        # Children that are named after their owner come back as copies.
        world.wanted.excuse(lambda thing, _: thing.kind)
        self._traffic.crash_after(fault)
        await self._annotate(key, {MOVED_TO: f"{name}-moved"})
        await self._look()
        self._traffic.crash_after(None)
        notes = (await self._cluster.get(key) or obj)["metadata"].get("annotations", {})
        if not any(ledger.passed_to for ledger in ledgers_in(notes)):
            self._traffic.timeline.add_users("give the rename up, since the controller refuses it")
            self._traffic.fired.discard(fault)
            await self._annotate(key, {MOVED_TO: None})
            await self._cluster.delete(moved)
            return await self._until_gone(moved, self._cluster)
        await self._cluster.delete(key)
        if stuck := await self._until_gone(key, self._cluster):
            return stuck
        await self._look()
        await self._apply_as(manifest, name, f"{name}-moved")
        await self._cluster.delete(moved)
        stuck = await self._until_gone(moved, self._cluster)
        await self._look()
        await self._cluster.apply(manifest)
        return stuck

    async def _apply_as(self, manifest: Object, name: str, former: str) -> Key | None:
        neutral = self._cluster.neutral
        self._traffic.timeline.add_users(f"apply {neutral(name)}, moved from {neutral(former)}")
        successor = merged(manifest, {"metadata": {"name": name, "annotations": {MOVED_FROM: former}}})
        accepted = await self._is_accepted(self._cluster.apply(successor))
        return (manifest["kind"], neutral(name)) if accepted else None

    async def _is_accepted(self, request: Awaitable[object]) -> bool:
        try:
            await request
        except ApiError as error:
            if not is_refusal(error):
                raise
            self._traffic.timeline.add(str(error))
            return False
        return True

    async def _annotate(self, key: Key, annotations: dict[str, str | None]) -> None:
        await self._cluster.patch(key, {"metadata": {"annotations": annotations}})
        self._traffic.note_activity()
