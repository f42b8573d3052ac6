"""Reconciling one object in memory, until nothing more happens."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tenure.kube.client.api import Client
from tenure.kube.model.base import from_json, to_json
from tenure.kube.model.patches import merged
from tenure.kube.model.resource import Kind, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.outcomes import is_bug
from tenure.lifecycle.reconcile.result import Result
from tenure.lifecycle.running.runner import Runner
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.memory import Memory, Report
from tenure.lifecycle.state.scope import Scope
from tenure.planning.overlay import Address, Object, Overlay, Write
from tenure.planning.runner import UntimedRunner
from tenure.process.manager import Manager
from tenure.runtime.events import Recorder
from tenure.targets import Target, kinds_of, load_targets
from tenure.testing.unit.empty_server import EmptyServer
from tenure.testing.unit.stubs import Asked, Asks, Provider, RecordingContext, StubbedCalls

_MOST_RECONCILES = 50
_SETTINGS = Settings(
    installation="unit-test", time_scale=0.001, startup_rate=0, successor_within=0, drain_seconds=0
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reconciled:
    """What `reconcile` has led to."""

    reason: str
    """`Ready`; the reason of the wait or the failure; or `Deleted` if the object has gone."""
    message: str
    """What the wait or the failure says."""
    status: Any
    """What the function returned or published last, without the conditions that Tenure adds."""
    object: Any
    """The object as it is now stored, or None."""
    children: Sequence[Any]
    """What the function's last run gave to `ctx.owns`, in order. An immutable child is as first made."""
    externals: Mapping[str, Asked]
    """By slot, the `driver`, `site`, `want` and `options` that its last run gave to `ctx.external`."""
    requests: Sequence[tuple[str, str, Any]]
    """The method, path and body of each different write through `ctx.request`. None was carried out."""
    deleted: Sequence[str]
    """The slots, and the children as `Kind/name`, that were deleted, in order."""
    wake_in: float | None
    """The seconds until the time that the function gave to `ctx.wake_at`."""
    events: Sequence[tuple[str, str]]
    """Each event's reason and message."""
    _objects: Mapping[Address, Object] = dataclasses.field(repr=False)
    _provider: Provider = dataclasses.field(repr=False)


def reconcile(
    target: Target,
    obj: Resource,
    *others: Resource,
    stubs: Mapping[str, object] | None = None,
    after: Reconciled | None = None,
    delete: bool = False,
) -> Reconciled:
    """Runs the target's controller for the object, in memory, until it is ready, waits or fails.

    The cluster holds only `obj` and `others`, and with `after` also what that earlier call has left.
    `stubs` says by slot what `ctx.external` returns. `delete=True` deletes the object. An exception that
    comes from a mistake in the function is raised.
    """
    __tracebackhide__ = True
    controllers = [each for each in load_targets([target]) if each.kind == obj.__kind__]
    if not controllers:
        raise TypeError(
            f"the target has no controller for {type(obj).__name__}; name the object to reconcile first"
        )
    earlier = after._provider if after else Provider({}, {})
    provider = Provider({**earlier.stubs, **(stubs or {})}, dict(earlier.resources), earlier.made)
    run = _Run(controllers, obj, others, provider)
    work = run.until_settled(after._objects if after else {}, delete=delete)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:  # The test is asynchronous, and its loop is running.
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


class _Run:
    def __init__(
        self,
        controllers: Sequence[Controller[Any]],
        obj: Resource,
        others: Sequence[Resource],
        provider: Provider,
    ) -> None:
        self.provider, self.ref = provider, obj.__kind__.ref(*_address_of(obj)[2:])
        self.reconciles = 0
        self.last: Result | None = None
        self.report: Report | None = None
        self.bug: BaseException | None = None
        self.events: list[tuple[str, str]] = []
        self._controllers = [dataclasses.replace(each, tasks=(), coalesce=0.0) for each in controllers]
        self.served_by: set[str] = set()
        self._obj, self._others = obj, others
        kinds = {*kinds_of(controllers), *(other.__kind__ for other in others)}
        self._overlay = Overlay(EmptyServer(kinds), self._observe)

    async def until_settled(self, objects: Mapping[Address, Object], *, delete: bool) -> Reconciled:
        __tracebackhide__ = True
        overlay, address = self._overlay, _address_of(self._obj)
        for where, stored in objects.items():
            overlay.put(where, stored, stored)
        for other in self._others:
            self._store(other, replacing=())
        given = self._store(
            self._obj, replacing=self._obj.__kind__.field_types.keys() - {"metadata", "status"}
        )
        if delete:
            overlay.delete(address, given)
        async with _Manager(self._controllers, overlay, self) as manager:
            await manager.settle()
        if len(self.served_by) > 1:
            raise TypeError(f"{' and '.join(sorted(self.served_by))} all serve {self.ref}; pass just one")
        if self.bug:
            raise self.bug
        return self._result(overlay.objects[address])

    def _store(self, obj: Resource, *, replacing: Collection[str]) -> Object:
        kind, address = obj.__kind__, _address_of(obj)
        before = self._overlay.objects.get(address)
        body = {"apiVersion": kind.api_version, "kind": kind.name, **to_json(obj)}
        if kind.namespaced:
            body["metadata"]["namespace"] = address.namespace
        body["metadata"].setdefault(
            "uid", before["metadata"]["uid"] if before else f"uid-of-{'-'.join(address)}"
        )
        kept = {key: value for key, value in (before or {}).items() if key not in replacing}
        return self._overlay.put(address, before, merged(kept, _observed(body, before)))

    def _observe(self, write: Write) -> bool:
        if write.before and write.after is None:
            self.provider.deleted.append(f"{write.before['kind']}/{write.before['metadata']['name']}")
        return write.before != write.after

    def _result(self, stored: Object | None) -> Reconciled:
        provider = self.provider
        if stored is None:
            reason, message = "Deleted", ""
        elif "deletionTimestamp" in stored["metadata"] and not (self.last and self.last.error):
            held = stored["metadata"]["finalizers"]
            reason, message = "InUse", f"held by {', '.join(held)}"
        elif self.report:
            reason, message = self.report.reason, self.report.message
        else:
            raise AssertionError(f"no controller of the target serves {self.ref}")
        return Reconciled(
            reason=reason,
            message=message,
            status=self.last and self.last.status,
            object=stored and from_json(stored, type(self._obj)),
            children=provider.asks.children,
            externals=provider.asks.externals,
            requests=provider.requests,
            deleted=provider.deleted,
            wake_in=self.last.wake_in if self.last else None,
            events=self.events,
            _objects={address: obj for address, obj in self._overlay.objects.items() if obj},
            _provider=provider,
        )


def _address_of(obj: Resource) -> Address:
    kind = obj.__kind__
    if not obj.name:
        raise TypeError(f"give the {kind.name} a name, as in metadata=Meta(name=...)")
    return Address(kind.group, kind.plural, (obj.namespace or "default") if kind.namespaced else "", obj.name)


def _observed(body: Object, before: Object | None) -> Object:
    """Conditions that a test gives are about the object as it is, unless the test says otherwise."""
    status = body.get("status")
    if isinstance(status, dict) and status.get("conditions") and status.get("observedGeneration", -1) == -1:
        status["observedGeneration"] = before["metadata"]["generation"] if before else 1
    return body


class _Runner(UntimedRunner):
    repeats_after = 0.001

    def __init__(self, controller: Controller[Any], run: _Run, **parts: Any) -> None:
        self._run = run
        calls, context = (functools.partial(made, run.provider) for made in (StubbedCalls, RecordingContext))
        super().__init__(controller, calls=calls, context=context, **parts)

    def _serves(self, obj: Resource) -> bool:
        return obj.ref == self._run.ref and super()._serves(obj)

    def _can_wait(self, obj: Resource, memory: Memory) -> bool:
        """Even a settled object is reconciled at once, and no listing stands in for its reads."""
        return False

    async def _reconcile(self, scope: Scope) -> Result:
        run = self._run
        run.served_by.add(self.controller.name)
        run.reconciles += 1
        if run.reconciles > _MOST_RECONCILES:
            run.bug = AssertionError(f"{run.ref} never settles: each reconcile leads to another")
        if run.bug:
            return Result()
        run.provider.asks = Asks()
        run.last = result = await super()._reconcile(scope)
        run.report = scope.memory.report
        if result.error and not result.interrupted and is_bug(result.error):
            run.bug = error = result.error
            if run.provider.unstubbed:
                error.add_note(
                    f"These had no stub, and gave None: {', '.join(sorted(run.provider.unstubbed))}"
                )
            return Result()  # The runner would drop the error's traceback.
        return result


class _Events(Recorder):
    def __init__(self, client: Client, run: _Run) -> None:
        super().__init__(client)
        self._run = run

    def record(
        self, obj: Resource, reason: str, note: str, *, warning: bool = False, each: bool = False
    ) -> None:
        if obj.ref == self._run.ref and (reason, note) not in self._run.events:
            self._run.events.append((reason, note))


class _Manager(Manager):
    def __init__(self, controllers: Sequence[Controller[Any]], overlay: Overlay, run: _Run) -> None:
        super().__init__(controllers, Client(overlay), _SETTINGS)
        self._overlay, self._run = overlay, run
        self._recorder = _Events(self._client, run)

    async def settle(self) -> None:
        while not (self._overlay.delivered and all(queue.is_idle(0.002) for queue in self._queues())):
            await asyncio.sleep(0.0005)
            if not self.alive:
                await self.failed()

    def _filtered(self) -> Collection[Kind]:
        return ()

    def _new_runner(self, controller: Controller[Any], **parts: Any) -> Runner:
        return _Runner(controller, self._run, **parts)
