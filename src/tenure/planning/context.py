"""The `ctx` of a controller's function during a plan: the real one, except for what cannot be done."""

from __future__ import annotations

import builtins
import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from tenure.kube.model.builtin import ConfigMap, Secret
from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.declare.driver import Difference
from tenure.lifecycle.reconcile.context import Context, Ts
from tenure.lifecycle.state.scope import Scope
from tenure.planning.journal import TRACE, Journal
from tenure.planning.overlay import PLANNED_UID
from tenure.planning.stand_ins import Later, Partly, spelt_out

_FILLED_BY_NOBODY = (ConfigMap.__kind__.name, Secret.__kind__.name)
# The methods with an effect that is replaced below, or that the overlay and the planned calls catch.
_PLANNED = {"external", "owns", "patch", "discard", "adjust", "request", "once"}
_PLANNED |= {"uses", "allocate", "keep", "drop", "rename", "amend"}


def for_planning(controller: Controller[Any]) -> Controller[Any]:
    async def function(obj: Resource, ctx: Context) -> Any:
        trace = TRACE.get()
        try:
            return await controller.function(obj, ctx)
        finally:
            if trace.stopped:
                raise trace.stopped

    function.__annotations__ = getattr(controller.function, "__annotations__", {})
    return dataclasses.replace(controller, function=function, tasks=(), coalesce=0.0)


class PlannedContext(Context):
    def __init__(self, journal: Journal, *parts: Any) -> None:
        super().__init__(*parts)
        self._journal, self._trace = journal, TRACE.get()

    def _acting(self, method: str) -> Scope:
        scope = super()._acting(method)
        if method not in _PLANNED:
            raise self._trace.stop("NotPlanned", f"a plan cannot tell what ctx.{method} would do")
        return scope

    async def get(self, *arguments: Any, status: bool = True, **options: Any) -> Any:
        return self._known(await super().get(*arguments, status=status, **options), status)

    async def need(self, *arguments: Any, status: bool = True, **options: Any) -> Any:
        return self._known(await super().need(*arguments, status=status, **options), status)

    async def uses(self, *arguments: Any, status: bool = True, ready: bool = False, **options: Any) -> Any:
        if ready:
            await self.need(*arguments, **options)  # Stops if its readiness is not known.
        return self._known(await super().uses(*arguments, status=status, ready=ready, **options), status)

    async def list(self, *arguments: Any, **options: Any) -> builtins.list[Any]:
        return [self._known(obj) for obj in await super().list(*arguments, **options)]

    async def external(self, slot: str, *arguments: Any, **options: Any) -> Any:
        self._before_effect()
        self._trace.asked.add(slot)
        return await super().external(slot, *arguments, **options)

    async def owns(self, child: Resource, *, co_owners: Sequence[Resource] = ()) -> Any:
        self._before_effect()
        if spelt_out(child.metadata.name) is not child.metadata.name:
            raise self._trace.stop(
                "AfterCreate", f"the name of a {type(child).__name__} is known only after a create"
            )
        plain = spelt_out(child)
        made = await super().owns(plain, co_owners=co_owners)
        kind = made.__kind__
        if plain is not child:
            self._journal.unsure.setdefault(made.ref, set()).add("")
            return Later(f"writing {made.ref}")
        filled_in = kind.origin == "builtin" and kind.name not in _FILLED_BY_NOBODY
        if filled_in and made.metadata.uid.startswith(PLANNED_UID):
            return Partly(made, Later(f"creating {made.ref}"))
        return made

    async def patch(self, *arguments: Any, **options: Any) -> None:
        self._before_effect()
        await super().patch(*arguments, **options)

    async def discard(self, child: Resource) -> None:
        self._before_effect()
        await super().discard(child)

    async def adjust(
        self, purpose: str, driver: Any, site: Any, write: object, *, differences: Sequence[Difference] = ()
    ) -> Any:
        async def record(_: object) -> Later:
            self._journal.record(self._trace.scope, "update", differences, driver=driver.name, detail=purpose)
            return Later(f'doing "{purpose}"', "AfterUpdate")

        self._before_effect()
        return await super().adjust(purpose, driver, site, record)

    async def request(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        if (method := method.upper()) == "GET":
            return await super().request(method, path, body, **options)
        self._acting("request")
        self._before_effect()
        detail = f"{method} {path}" + ("" if options.get("kubeconfig") is None else " in another cluster")
        if method == "DELETE":
            self._journal.record(self._trace.scope, "delete", detail=detail, warrant="Requested")
        else:
            self._journal.record(self._trace.scope, "create" if method == "POST" else "update", detail=detail)
        return Later(detail)

    async def once(self, name: str, value: object, step: Callable[[], Awaitable[object]]) -> None:
        async def instead() -> None:
            raise self._trace.stop("StepPending", f"step {name} would run, and a plan does not run it")

        await super().once(name, value, instead)

    def task(self, name: str, function: Any, *arguments: *Ts) -> None:
        """A plan starts no background task."""

    def _known(self, obj: Resource | None, status: bool = True) -> Resource | None:
        by = self._journal.unsure.get(obj.ref) if obj and obj.ref != self._trace.scope.obj.ref else None
        if obj and by and self._run.may_act and (status or "" in by):
            raise self._trace.stop("DependsOnUnknown", f"it reads {obj.ref}, whose state is not known")
        return obj

    def _before_effect(self) -> None:
        trace = self._trace
        if trace.stopped:
            raise trace.stopped
        if trace.updated:
            trace.remark(
                "AfterUpdate", f"later steps were planned with {trace.updated} as it is before its update"
            )
