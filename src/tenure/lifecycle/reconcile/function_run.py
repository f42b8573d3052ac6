"""One run of a controller's function: calling it, and what it did through its `ctx`."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any

from tenure.kube.model.base import Model
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale


@dataclasses.dataclass(slots=True)
class FunctionRun:
    """`context.py` fills it in. Pruning and the status read it afterwards."""

    may_act: bool = False
    """Whether the function is running. Hooks get the same `ctx`, and may only read."""
    paused: bool = False
    """Whether the `meanwhile` of a pause is running. The ledger has not been opened then."""
    unfinished: list[str] = dataclasses.field(default_factory=list)
    """The `ctx` calls that have been made and not awaited to their end."""
    errors: list[BaseException] = dataclasses.field(default_factory=list)
    """What the function's `ctx` calls raised, caught or not. With any error, the reconcile is not clean."""
    published: Model | Mapping[str, Any] | None = None
    dropped: set[str] = dataclasses.field(default_factory=set)
    kept: set[str] = dataclasses.field(default_factory=set)
    tasks: set[str] = dataclasses.field(default_factory=set)
    steps: dict[str, Exception | None] = dataclasses.field(default_factory=dict)
    wake_time: datetime | None = None

    async def call_paused(self, meanwhile: Callable[[], Awaitable[object]]) -> None:
        self.paused = True
        try:
            await meanwhile()
        finally:
            self.paused = False

    async def call(self, scope: Scope, ctx: object) -> None:
        # The cache has a Secret without its contents, which the function must not take for an empty Secret.
        obj = await scope.reads.whole(scope.obj)
        if obj is None or obj.metadata.uid != scope.obj.metadata.uid:
            raise Stale(f"{scope.obj.ref} has gone")
        self.may_act, left_out = True, len(scope.reads.left_out)
        try:
            status = await scope.services.controller.function(obj, ctx)
        finally:
            self.may_act = False
        if incomplete := scope.reads.incomplete_since(left_out):
            self.errors.append(incomplete)
        if self.unfinished:
            raise Failure(
                "NotAwaited", f"the function returned before ctx.{self.unfinished[0]} ended; await it"
            )
        for error in self.errors:
            if isinstance(error, Stale | Gone):
                raise error
        if status is not None:
            self.published = status
