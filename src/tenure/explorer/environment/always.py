"""A scenario's invariants that must hold after every write, and not only in a settled state."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from tenure.explorer.faults.plans import Call
from tenure.explorer.faults.timeline import Timeline
from tenure.explorer.judging.invariants import Finding, broken
from tenure.explorer.scenario import State

_WRITING = contextvars.ContextVar("writing", default=False)


class Always:
    def __init__(
        self,
        invariants: Sequence[Callable[[State], object]],
        observe: Callable[[], Awaitable[tuple[State, object]]],
        timeline: Timeline,
    ) -> None:
        self.findings: dict[str, Finding] = {}
        """The first for each invariant."""
        self._invariants, self._observe, self._timeline = invariants, observe, timeline
        self._one_write = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def checked(self, call: Call) -> AsyncIterator[None]:
        """Wraps a request. Writes take turns, so the cluster and the provider are seen at one instant."""
        # Only its result tells whether a driver's update is a write. It may also call the driver's others.
        may_write = call.mutates or call.label.startswith("provider.update.")
        if not (self._invariants and may_write) or _WRITING.get():
            yield
            return
        async with self._one_write:
            writing = _WRITING.set(True)
            try:
                yield
            except Exception:
                await self._check(call)  # A request that has failed may have changed something.
                raise
            else:
                await self._check(call)
            finally:
                _WRITING.reset(writing)

    async def _check(self, call: Call) -> None:
        state, _ = await self._observe()
        for invariant in self._invariants:
            try:
                found = await asyncio.to_thread(list, broken([invariant], state))
            except Exception as error:
                # If it were raised, the controller would get it as the answer to its request.
                found = [Finding(invariant.__name__, f"it raised {type(error).__name__}: {error}", "")]
            for finding in (each for each in found if each.invariant not in self.findings):
                self._timeline.add(f"{finding.invariant} is broken: {finding.detail}")
                detail = f"{finding.detail}, after {call.text}"
                self.findings[finding.invariant] = finding._replace(detail=detail)
