"""Everything that one plan runs in: its namespace, its provider, the proxies and the controller."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import NamedTuple

from tenure.explorer.environment.always import Always
from tenure.explorer.environment.installation import install
from tenure.explorer.environment.sharder import Sharder, shardable
from tenure.explorer.environment.supervisor import PortClash, SubjectDied, Supervisor
from tenure.explorer.environment.wanted import Wanted
from tenure.explorer.faults.plans import Plan
from tenure.explorer.faults.provider_proxy import ProviderProxy
from tenure.explorer.faults.traffic import Traffic
from tenure.explorer.judging.invariants import HOLD
from tenure.explorer.kubernetes import pod
from tenure.explorer.kubernetes.api_server import ApiServer
from tenure.explorer.kubernetes.cluster import Cluster, Key
from tenure.explorer.kubernetes.sources import objects_in
from tenure.explorer.kubernetes.webhooks import Admission, Webhooks, is_refusal, until_admitted
from tenure.explorer.scenario import (
    Action,
    Apply,
    Change,
    CloningProvider,
    Delete,
    Do,
    Given,
    Object,
    Provider,
    Scenario,
    State,
    fill,
    versions_of,
)
from tenure.kube.errors import ApiError
from tenure.kube.model.patches import merged


class Servers(NamedTuple):
    first: ApiServer
    second: Callable[[], Awaitable[ApiServer]]
    """Starts another cluster when a plan first needs it."""
    private: Callable[[], contextlib.AbstractAsyncContextManager[ApiServer]]
    """Starts a cluster that lasts for one plan."""
    webhooks: Webhooks


class World:
    def __init__(self, scenario: Scenario, plan: Plan, servers: Servers) -> None:
        self.cluster = Cluster(servers.first)
        self.traffic = Traffic(plan, scenario.lag, self)
        self.applied: dict[Key, Object] = {}
        """The manifests that the steps have applied and not yet deleted, in order, with their changes."""
        self.cut_short = False
        """Whether a fault has deleted an object, after which only teardown makes sense."""
        self.foreign: dict[str, object] = {}
        """What is not the controller's, as it should stay."""
        self.clones: dict[str, object] = {}
        """What a person has cloned at the provider, as it should stay."""
        self.wanted = Wanted()
        self.glimpsed: set[str] = set()
        """The resources that existed when the controller deleted something although the user had not."""
        self.to_retain: tuple[set[str], int] = set(), 0
        """The resources at the time of a last edit, and how many of them it has asked to retain."""
        self.always = Always(scenario.always, self.observe, self.traffic.timeline)
        self.traffic.around = self.always.checked
        self._restarting, self._deleting = asyncio.Lock(), asyncio.Lock()
        self._second_server, self._webhooks = servers.second, servers.webhooks
        self._supervisors: list[Supervisor] = []
        self._refused: set[Key] = set()
        self._given: list[Object] = []
        self._scenario = scenario
        self._provider = Provider(resources=dict)
        self._adoptable: dict[str, object] = {}
        self._may_be_unadopted = False
        self._sharder = None
        if any(fault.kind == "reassigned" for fault in plan):
            self._sharder = Sharder(self.cluster, shardable(scenario), self.foreign)

    async def open(self, stack: contextlib.AsyncExitStack) -> None:
        server, scenario = self.cluster.server, self._scenario
        await self.cluster.open()
        given = [
            obj for step in scenario.steps if isinstance(step, Given) for obj in objects_in(step.manifests)
        ]
        self.cluster.shared_kinds = {obj.get("kind", "") for obj in given if _is_shared(obj)}
        if scenario.provider:
            setup = scenario.provider(self.cluster.namespace)
            self._provider = await asyncio.to_thread(setup.__enter__)
            stack.push_async_callback(asyncio.to_thread, setup.__exit__, None, None, None)
        for id, was in (await self._resources()).items():
            (self._adoptable if id in self._provider.adopted else self.foreign)[id] = was
        self.traffic.recording.can_clone = isinstance(self._provider, CloningProvider)
        provider = ProviderProxy(self._provider, server, self.traffic, self.cluster.namespace)
        variables = {
            **self._provider.variables,
            **(await provider.start(stack) if self._provider.url else {}),
            "namespace": self.cluster.namespace,
        }
        self.supervisor, listeners = await install(
            stack,
            versions_of(scenario)[0],
            self.cluster,
            self.traffic,
            variables,
            self._provider,
            self._webhooks,
        )
        self._supervisors.append(self.supervisor)
        self.variables, self._listeners = self.supervisor.variables, [*listeners, *provider.listeners]
        stack.push_async_callback(self.stop_controller)
        stack.push_async_callback(self.traffic.close)
        if self._sharder:
            self.supervisor.sharded = True
            stack.callback(asyncio.create_task(self._sharder.run()).cancel)
        await self.start_controller()

    @property
    def last_words(self) -> str:
        return next(filter(None, (supervisor.last_words for supervisor in self._supervisors)), "")

    def check_subject(self, *, even_after_a_fault: bool = False) -> None:
        """Raises if the controller has died. After a fault that may be its way to recover, as in a pod."""
        words = self.last_words
        if (clash := pod.port_clash(words)) or (words and (even_after_a_fault or not self.traffic.fired)):
            message = f"the controller has ended by itself. Its last words:\n{words}\n{pod.advice_on(words)}"
            raise (PortClash if clash else SubjectDied)(message.strip())

    async def act(self, action: Action) -> None:
        self.check_subject()
        try:
            await until_admitted(functools.partial(self._act, action), self._scenario.patience / 4)
        except ApiError as error:
            self.check_subject()
            if not (self.cut_short and is_refusal(error)):
                raise

    async def attempt(self, action: Action) -> bool:
        """False if a webhook refuses it."""
        try:
            await self._act(action)
        except ApiError as error:
            if not is_refusal(error):
                raise
            return False
        return True

    async def _act(self, action: Action) -> None:
        note, recording = self.traffic.timeline.add_users, self.traffic.recording
        match action:
            case Apply() | Given():
                for manifest in objects_in(action.manifests):
                    shared = isinstance(action, Given) and _is_shared(manifest)
                    filled = fill(manifest, self.variables)
                    if isinstance(action, Given):
                        self._given.append(manifest)
                    await (self.cluster.share(filled) if shared else self._apply(filled, action))
            case Change(kind, name, patch, status):
                note(f"change {kind} {name}")
                await self.cluster.patch((kind, name), fill(patch, self.variables), status=status)
                if (kind, name) in self.applied and not status:
                    self.applied[kind, name] = merged(self.applied[kind, name], patch)
            case Delete(kind, name):
                await self.delete((kind, name), insist=True)
            case Do(function):
                note(getattr(function, "__name__", "act"), at="provider")
                await asyncio.to_thread(function, self.variables)
        recording.applied.update(dict.fromkeys(self.applied))
        self.traffic.note_activity()

    async def delete(self, key: Key, *, insist: bool = False) -> bool:
        """False if a webhook refuses it. With `insist`, `delete_again` then repeats it."""
        was_applied = key in self.applied
        async with self._deleting:
            # A fault and the teardown may both be at it.
            return (was_applied and key not in self.applied) or await self._delete(key, insist)

    async def _delete(self, key: Key, insist: bool) -> bool:
        self.traffic.timeline.add_users(f"delete {' '.join(key)}")
        try:
            await self.cluster.delete(key)
        except ApiError as error:
            if not is_refusal(error):
                raise
            if key not in self._refused:
                self.traffic.timeline.add(str(error))
            self._refused.update([key] if insist else ())
            return False
        self._refused.discard(key)
        self.applied.pop(key, None)
        self.traffic.note_activity()
        return True

    async def delete_again(self) -> None:
        for key in list(self._refused):
            await self.delete(key)

    async def observe(self) -> tuple[State, dict[str, object]]:
        """The state, and what has become of the foreign things."""
        # Objects first: a resource that goes in between then is not mistaken for a leak.
        objects, resources = await self.cluster.objects(), await self._resources()
        versions = {" ".join(key): obj["metadata"]["resourceVersion"] for key, obj in objects.items()}
        theirs = self.foreign | self.clones
        spared = self._adoptable.items() if self._may_be_unadopted else ()
        ours = {id: now for id, now in resources.items() if id not in theirs and (id, now) not in spared}
        return State(objects, ours), {**resources, **versions}

    async def start_controller(self) -> None:
        self.traffic.down, self.supervisor.running = False, True
        await self._webhooks.end_standby()
        await self.cluster.expire_leases()
        await self.supervisor.start()

    async def stop_controller(self) -> None:
        self.traffic.down = True
        await self.supervisor.kill()
        for listener in self._listeners:
            listener.break_connections()

    @contextlib.asynccontextmanager
    async def controller_stopped(self, *, admission: Admission = "call") -> AsyncIterator[None]:
        async with self._restarting:
            await self.stop_controller()
            self.supervisor.admission = admission
            yield
            self.supervisor.admission = "call"
            await self.start_controller()

    def crash(self, *, and_delete: bool = False) -> None:
        async def restart() -> None:
            async with self.controller_stopped(admission="fail" if and_delete else "call"):
                if and_delete:
                    await self.delete_current()

        self.traffic.down = True
        self.traffic.meanwhile(restart())

    async def reassign(self) -> None:
        if self._sharder:
            await self._sharder.reassign()

    async def note_resources(self) -> None:
        self.glimpsed.update(await self._resources())

    async def backup(self) -> dict[Key, Object]:
        """Every object, without the explorer's own finalizer."""
        objects = await self.cluster.objects()
        for meta in (obj["metadata"] for obj in objects.values()):
            meta["finalizers"] = [name for name in meta.get("finalizers", ()) if name != HOLD]
        return objects

    async def copy_to_second_cluster(self, stack: contextlib.AsyncExitStack) -> tuple[Cluster, Supervisor]:
        """Restores a backup there, beside a controller that has not started yet."""
        twin, objects = self.cluster.twin_on(await self._second_server()), await self.backup()
        await twin.open()
        uids = {}
        for manifest in self._given:
            if _is_shared(manifest):
                await twin.share(fill(manifest, self.variables))
                continue
            key, obj = await twin.apply(fill(manifest, self.variables))
            if original := objects.pop(key, None):
                uids[original["metadata"]["uid"]] = obj["metadata"]["uid"]
        await twin.create_all(objects, uids, owners=True, finalizers=True)
        supervisor, _ = await install(
            stack, self.supervisor.subject, twin, self.traffic, self.variables, self._provider, self._webhooks
        )
        self._supervisors.append(supervisor)
        return twin, supervisor

    async def clone(self, ids: Iterable[str]) -> list[str]:
        """Has the provider clone the resources. Returns the IDs of the clones, which are foreign."""
        before = await self._resources()
        for id in ids:
            if isinstance(self._provider, CloningProvider):
                await asyncio.to_thread(self._provider.clone, id)
        made = {id: now for id, now in (await self._resources()).items() if id not in before}
        self.clones |= made
        return list(made)

    async def delete_current(self) -> None:
        """Deletes the applied object that the controller wrote to last."""
        self.cut_short = True
        self.traffic.phases.leave_the_plan(self.traffic.stage)
        candidates = [key for key in [*self.applied, *self.cluster.written] if key in self.applied]
        if candidates:
            # An object that goes before it has a finalizer has adopted nothing.
            obj = await self.cluster.get(candidates[-1]) if self._adoptable else None
            self._may_be_unadopted |= obj is not None and not obj["metadata"].get("finalizers")
            await self.delete(candidates[-1])

    async def _apply(self, manifest: Object, step: Apply | Given) -> None:
        name = (manifest.get("metadata") or {}).get("name", "")
        self.traffic.timeline.add_users(f"apply {manifest.get('kind')} {self.cluster.neutral(str(name))}")
        key, obj = await self.cluster.apply(manifest)
        if isinstance(step, Apply):
            self.applied[key] = manifest
            self.traffic.recording.owned.update([key] if manifest["metadata"].get("ownerReferences") else ())
            return
        self.traffic.recording.given.add(key)
        if step.untouched:
            self.foreign[" ".join(key)] = obj["metadata"]["resourceVersion"]

    async def _resources(self) -> dict[str, object]:
        if self._scenario.provider is None:
            return {}
        # A copy, because a provider in this process may hand out what it goes on changing.
        return await asyncio.to_thread(lambda: copy.deepcopy(dict(self._provider.resources())))


def _is_shared(manifest: Object) -> bool:
    return (manifest.get("metadata") or {}).get("namespace") not in (None, "$namespace")
