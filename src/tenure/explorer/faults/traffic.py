"""Every request of the controller under test goes through here, is recorded, and may meet its fault."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator
from typing import Any, Protocol, TypeVar

from tenure.explorer.faults.phases import UNPLANNED, Phases
from tenure.explorer.faults.plans import AT_A_CALL, AT_A_WATCH, FAULTS, Call, Fault, Plan, Recording
from tenure.explorer.faults.timeline import Arrow, Timeline
from tenure.local.relay import HangUp

T = TypeVar("T")

_HOLDS_IN_A_STAGE = 3
_BETWEEN_REQUESTS = 0.03
_OUTAGE_IN_LAGS = 10
_DESTRUCTIVE = re.compile("delete|destroy|release|remove|terminate", re.IGNORECASE)


class Injected(Exception):
    """The controller gets this status, and its request goes nowhere."""

    def __init__(self, status: int) -> None:
        super().__init__(f"the explorer answered {status}")
        self.status = status


class Operations(Protocol):
    """What is done to the controller's process, to the cluster and to the provider."""

    def crash(self, *, and_delete: bool = False) -> None: ...

    async def delete_current(self) -> None: ...

    async def reassign(self) -> None: ...

    async def note_resources(self) -> None: ...


class Traffic:
    def __init__(self, plan: Plan, lag: float, operations: Operations) -> None:
        self.recording = Recording()
        self.timeline = Timeline()
        self.fired: set[Fault] = set()
        self.down = False
        """While the controller is being killed, nothing more of it gets through."""
        self.listening = asyncio.Event()
        self.stage = 0
        """The user's. The controller's requests follow it by way of `phases`."""
        self.phases = Phases(lag)
        self.lagging = False
        """Whether the provider's reads are to be answered as before its last change."""
        self.around: Callable[[Call], contextlib.AbstractAsyncContextManager[object]] = contextlib.nullcontext
        """Is entered while a request is really carried out."""
        self._plan, self._lag, self._operations = plan, lag, operations
        self._counts: Counter[Hashable] = Counter()
        self._out: set[str] = set()
        """The labels of the reads that have an outage."""
        self._crash: Fault | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._faults_at_work = self._writes_on_the_way = self._calls_on_the_way = 0
        self._last_write = self._last_call = self._events_flow_until = time.monotonic()

    @property
    def faulting(self) -> bool:
        return self._faults_at_work > 0

    @property
    def since_write(self) -> float:
        return 0.0 if self._writes_on_the_way else time.monotonic() - self._last_write

    @property
    def since_call(self) -> float:
        return 0.0 if self._calls_on_the_way else time.monotonic() - self._last_call

    def note_activity(self) -> None:
        """Something has happened that the controller may want to answer."""
        self._last_write = self._last_call = time.monotonic()

    def fire(self, fault: Fault, about: str = "", arrow: Arrow | None = None) -> None:
        self.fired.add(fault)
        dropped = "status, owners or finalizers" if fault.target == "all" else fault.target
        what = FAULTS[fault.kind] + (f" {dropped}" if fault.kind == "restore" else "")
        self.timeline.add(about, fault=what, arrow=arrow)

    def crash_after(self, fault: Fault | None) -> None:
        """Has the controller killed after as many further writes as the fault's number says."""
        self._crash = fault

    async def exchange(self, call: Call, send: Callable[[], Awaitable[T]]) -> T:
        """Carries the call out, or raises HangUp or Injected."""
        if self.down:
            raise HangUp("the controller has been killed")
        phase = self.phases.current
        self._counts[phase, call.label] += 1
        call.stage, call.phase, call.deleting = phase
        call.nth, call.sent = self._counts[phase, call.label], time.monotonic()
        self.recording.calls.append(call)
        faults = [fault for fault in self._plan if fault.kind in AT_A_CALL and fault[1:] == call.point]
        if self._crash and call.mutates:
            self._counts[self._crash] += 1
            if self._counts[self._crash] == self._crash.nth:
                self.fire(self._crash, call.text)
                return await asyncio.shield(self.meanwhile(self._strike("crash-after", call, send)))
        self.timeline.add(call, fault=", and ".join(FAULTS[fault.kind] for fault in faults))
        self.fired.update(faults)
        if call.label in self._out:
            call.result = "500"
            raise Injected(500)
        # A request that has left its sender arrives, whatever becomes of the sender.
        if not faults:
            return await asyncio.shield(self._spawn(self._send(call, send)))
        return await asyncio.shield(self.meanwhile(self._strike_all([f.kind for f in faults], call, send)))

    async def let_event_through(self, plural: str, event: bytes) -> bool:
        """Returns when a watch may go on: False if it has to end with 410 instead."""
        if not await self._survives_faults(plural):
            return False
        # A reconcile that is under way must end first, or its last requests would count for the new phase.
        deadline = time.monotonic() + 4 * self._lag
        while self.phases.begun_by(event) and self.since_call < _BETWEEN_REQUESTS:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_BETWEEN_REQUESTS / 3)
        self.phases.show(event)
        return True

    async def _survives_faults(self, plural: str) -> bool:
        self.recording.watches[self.stage, plural] = None
        fault = next((f for f in self._plan if f.kind in AT_A_WATCH and f[1:3] == (self.stage, plural)), None)
        holds = 1 if fault and fault.kind == "watch-gone" else _HOLDS_IN_A_STAGE
        if fault is None or self._counts[fault] >= holds or time.monotonic() < self._events_flow_until:
            return True
        # Beside a fault at a write to the same kind, a delay is kept for the events of that write.
        if fault.kind == "watch-delay" and any(
            f.kind in AT_A_CALL and f.stage == self.stage and f.target.split(".")[1:2] == [plural]
            for f in set(self._plan) - self.fired
        ):
            return True
        self._counts[fault] += 1
        if fault not in self.fired:
            self.fire(fault, f"WATCH {plural}", arrow=("API server", "controller"))
        with self._at_fault():
            await self.until_quiet()
        self._events_flow_until = time.monotonic() + self._lag / 4
        return fault.kind == "watch-delay"

    async def until_quiet(self) -> None:
        """Lets the controller do all that it will do as things stand, unless it never stops."""
        for _ in range(4):
            await asyncio.sleep(self._lag)
            if self.since_write >= self._lag / 2:
                return

    async def until_idle(self, longest: float) -> None:
        """Like `until_quiet`, and waits for reads to end too. A controller that polls gets `longest`."""
        self.note_activity()
        deadline = time.monotonic() + longest
        await self.until_quiet()
        while self.since_call < self._lag and time.monotonic() < deadline:
            await asyncio.sleep(self._lag / 4)

    def meanwhile(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs a part of a fault. The controller is not judged until it is over."""
        fault = contextlib.ExitStack()
        fault.enter_context(self._at_fault())
        task = self._spawn(work)
        task.add_done_callback(lambda _: fault.close())
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _strike_all(self, kinds: list[str], call: Call, send: Callable[[], Awaitable[T]]) -> T:
        if "stale-read" not in kinds:
            return await self._strike(kinds[0], call, send)
        other = next((kind for kind in kinds if kind != "stale-read"), None)
        self.lagging = True
        try:
            return await (self._strike(other, call, send) if other else self._send(call, send))
        finally:
            self.meanwhile(self._end_lag())

    async def _strike(self, kind: str, call: Call, send: Callable[[], Awaitable[T]]) -> T:
        if kind == "outage":
            self._out.add(call.label)
            self.meanwhile(self._end_outage(call.label))
            kind = "error-500"
        if kind.startswith("error-"):
            call.result = kind.removeprefix("error-")
            raise Injected(int(call.result))
        if kind == "deleted":
            await self._operations.delete_current()
            return await self._send(call, send)
        if kind == "reassigned":
            await self._operations.reassign()
            await asyncio.sleep(self._lag)
            return await self._send(call, send)
        if kind in ("late", "crash-during"):
            self.meanwhile(self._land_late(call, send))
        elif kind != "crash-before":
            with contextlib.suppress(Exception):
                await self._send(call, send)
        if kind.startswith("crash-"):
            self._operations.crash(and_delete=kind == "crash-delete")
        raise HangUp("the connection broke")

    async def _send(self, call: Call, send: Callable[[], Awaitable[T]]) -> T:
        writes = int(call.mutates)
        self._calls_on_the_way += 1
        self._writes_on_the_way += writes
        try:
            unasked = call.provider and not call.deleting and call.phase != UNPLANNED
            if unasked and _DESTRUCTIVE.search(call.label):
                # A resource that comes and goes between two settled states would never be seen.
                await self._operations.note_resources()
            async with self.around(call):
                return await send()
        finally:
            self._calls_on_the_way -= 1
            self._writes_on_the_way -= writes
            self._last_call = time.monotonic()
            if call.mutates:
                self.note_activity()

    async def _land_late(self, call: Call, send: Callable[[], Awaitable[object]]) -> None:
        await asyncio.sleep(self._lag)
        self.timeline.add(f"{call.text} lands")
        await self._send(call, send)

    async def _end_outage(self, label: str) -> None:
        await asyncio.sleep(_OUTAGE_IN_LAGS * self._lag)
        self._out.discard(label)

    async def _end_lag(self) -> None:
        await asyncio.sleep(self._lag)
        self.lagging = False

    @contextlib.contextmanager
    def _at_fault(self) -> Iterator[None]:
        self._faults_at_work += 1
        try:
            yield
        finally:
            self._faults_at_work -= 1
            self.note_activity()

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        # Its error is for the sender, who may be gone.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task
