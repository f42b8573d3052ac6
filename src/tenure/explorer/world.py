"""Everything that one plan runs in: its namespace, its provider, the proxies and the controller."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import json
import tempfile
from pathlib import Path

from tenure.explorer.api_proxy import ApiProxy
from tenure.explorer.api_server import ApiServer
from tenure.explorer.cluster import Cluster, Key, objects_in
from tenure.explorer.plans import Plan
from tenure.explorer.provider_proxy import ProviderProxy
from tenure.explorer.scenario import (
    Action,
    Apply,
    Change,
    Controllers,
    Delete,
    Do,
    Given,
    Object,
    Provider,
    Scenario,
    State,
    fill,
)
from tenure.explorer.supervisor import Supervisor
from tenure.explorer.traffic import Traffic
from tenure.kube.model.patches import merged
from tenure.local.relay import Listener


class World:
    def __init__(self, scenario: Scenario, plan: Plan, server: ApiServer) -> None:
        self.cluster = Cluster(server)
        self.traffic = Traffic(plan, scenario.lag, self)
        self.applied: dict[Key, Object] = {}
        """The manifests that the steps have applied and not yet deleted, in order, with their changes."""
        self.cut_short = False
        """Whether a fault has deleted an object, after which only teardown makes sense."""
        self.foreign: dict[str, object] = {}
        """What is not the controller's, as it should stay."""
        self.restart_lock = asyncio.Lock()
        self._scenario = scenario
        self._provider = Provider(resources=dict)
        self._adoptable: dict[str, object] = {}
        self._may_be_unadopted = False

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
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=server.plane.folder)))
        api, provider = (
            ApiProxy(self.cluster, self.traffic),
            ProviderProxy(self._provider, server, self.traffic, self.cluster.namespace),
        )
        listener = await stack.enter_async_context(Listener(api.handle, server.serving_tls))
        self.variables = {
            **self._provider.variables,
            **(await provider.start(stack) if self._provider.url else {}),
            "namespace": self.cluster.namespace,
            "kubeconfig": self._write_kubeconfig(folder / "kubeconfig", "https", listener.port, api.token),
        }
        self._listeners = [listener, *provider.listeners]
        variables = self.variables
        if isinstance(scenario.subject, Controllers):
            # Every start opens a connection for each kind, and both ends of a handshake would be ours.
            self._listeners.append(plain := await stack.enter_async_context(Listener(api.handle, None)))
            kubeconfig = self._write_kubeconfig(folder / "plain", "http", plain.port, api.token)
            variables = {**variables, "kubeconfig": kubeconfig}
        self.supervisor = Supervisor(
            scenario.subject, variables, self.traffic, folder, at_drivers=not self._provider.url
        )
        stack.push_async_callback(self.stop_controller)
        stack.push_async_callback(self.traffic.close)
        await self.start_controller()

    async def act(self, action: Action) -> None:
        note, recording = self.traffic.timeline.add, self.traffic.recording
        match action:
            case Apply() | Given():
                for manifest in objects_in(action.manifests):
                    shared = isinstance(action, Given) and _is_shared(manifest)
                    filled = fill(manifest, self.variables)
                    await (self.cluster.share(filled) if shared else self._apply(filled, action))
            case Change(kind, name, patch, status):
                note(f"user: change {kind} {name}")
                await self.cluster.patch((kind, name), fill(patch, self.variables), status=status)
                if (kind, name) in self.applied and not status:
                    self.applied[kind, name] = merged(self.applied[kind, name], patch)
            case Delete(kind, name):
                await self.delete((kind, name))
            case Do(function):
                note(f"user: {getattr(function, '__name__', 'act')}")
                await asyncio.to_thread(function, self.variables)
        recording.applied.update(dict.fromkeys(self.applied))
        self.traffic.note_activity()

    async def delete(self, key: Key) -> None:
        self.traffic.timeline.add(f"user: delete {' '.join(key)}")
        self.applied.pop(key, None)
        await self.cluster.delete(key)
        self.traffic.note_activity()

    async def observe(self) -> tuple[State, dict[str, object]]:
        """The state, and what has become of the foreign things."""
        # Objects first: a resource that goes in between then is not mistaken for a leak.
        objects, resources = await self.cluster.objects(), await self._resources()
        versions = {" ".join(key): obj["metadata"]["resourceVersion"] for key, obj in objects.items()}
        spared = self._adoptable.items() if self._may_be_unadopted else ()
        ours = {
            id: now for id, now in resources.items() if id not in self.foreign and (id, now) not in spared
        }
        return State(objects, ours), {**resources, **versions}

    async def start_controller(self) -> None:
        self.traffic.down = False
        await self.supervisor.start()

    async def stop_controller(self) -> None:
        self.traffic.down = True
        await self.supervisor.kill()
        for listener in self._listeners:
            listener.break_connections()

    def crash(self, *, and_delete: bool = False) -> None:
        async def restart() -> None:
            async with self.restart_lock:
                await self.stop_controller()
                if and_delete:
                    await self.delete_current()
                await self.start_controller()

        self.traffic.down = True
        self.traffic.meanwhile(restart())

    async def delete_current(self) -> None:
        """Deletes the applied object that the controller wrote to last."""
        self.cut_short = True
        candidates = [key for key in [*self.applied, *self.cluster.written] if key in self.applied]
        if candidates:
            # An object that goes before it has a finalizer has adopted nothing.
            obj = await self.cluster.get(candidates[-1]) if self._adoptable else None
            self._may_be_unadopted |= obj is not None and not obj["metadata"].get("finalizers")
            await self.delete(candidates[-1])

    async def _apply(self, manifest: Object, step: Apply | Given) -> None:
        name = (manifest.get("metadata") or {}).get("name", "")
        self.traffic.timeline.add(f"user: apply {manifest.get('kind')} {self.cluster.neutral(str(name))}")
        key, obj = await self.cluster.apply(manifest)
        if isinstance(step, Apply):
            self.applied[key] = manifest
            return
        self.traffic.recording.given.add(key)
        if step.untouched:
            self.foreign[" ".join(key)] = obj["metadata"]["resourceVersion"]

    async def _resources(self) -> dict[str, object]:
        if self._scenario.provider is None:
            return {}
        # A copy, because a provider in this process may hand out what it goes on changing.
        return await asyncio.to_thread(lambda: copy.deepcopy(dict(self._provider.resources())))

    def _write_kubeconfig(self, path: Path, scheme: str, port: int, token: str) -> str:
        plane = self.cluster.server.plane
        plane.write_kubeconfig(path, token=token, namespace=self.cluster.namespace)
        config = json.loads(path.read_text())
        config["clusters"][0]["cluster"]["server"] = f"{scheme}://127.0.0.1:{port}"
        path.write_text(json.dumps(config))
        return str(path)


def _is_shared(manifest: Object) -> bool:
    return (manifest.get("metadata") or {}).get("namespace") not in (None, "$namespace")
