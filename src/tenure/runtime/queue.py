"""A work queue of keys, with the workers that serve it."""

from __future__ import annotations

import asyncio
import contextlib
import math
import random
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator
from typing import Any, Generic, TypeVar

from prometheus_client import Histogram

from tenure.runtime.logs import log

K = TypeVar("K", bound=Hashable)
Fence = Callable[[Coroutine[Any, Any, None]], Awaitable[None]]

_FIRST_BACKOFF = 0.05
_BATCH_SECONDS = 0.5
_BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)


def durations() -> Histogram:
    """A histogram of seconds. It gets its real name and labels when it is scraped."""
    return Histogram("seconds", "", buckets=_BUCKETS, registry=None)


class Queue(Generic[K]):
    """Runs `work(key)` once for however many times a key was added, and never twice at once.

    A key added during its own run gets one more run. Background keys, such as those of the first
    list, wait behind all others. Paced keys become background keys at `rate` a second, or at once if that
    is 0. Nothing runs before `start`.
    """

    def __init__(
        self,
        work: Callable[[K], Coroutine[Any, Any, None]],
        *,
        workers: int,
        time_scale: float = 1.0,
        rate: float = 0.0,
    ) -> None:
        self.workers = workers
        self.adds = self.retries = 0
        self.wait_times, self.run_times = durations(), durations()
        self._work = work
        self._fence: Fence | None = None
        self._scale = time_scale
        # Each key with the time at which it was added.
        self._urgent: OrderedDict[K, float] = OrderedDict()
        self._background: OrderedDict[K, float] = OrderedDict()
        self._paced: OrderedDict[K, None] = OrderedDict()
        self._rate = rate
        self._allowance = 0
        self._next_batch: asyncio.TimerHandle | None = None
        self._began: dict[K, float] = {}
        self._running: dict[K, asyncio.Task[None]] = {}
        self._ran_in_background: set[K] = set()
        self._again: dict[K, bool] = {}
        self._timers: dict[K, tuple[float, asyncio.TimerHandle]] = {}
        self._failures: dict[K, int] = {}
        self._busy = 0
        self._open = False
        self._loop = asyncio.get_running_loop()

    def __len__(self) -> int:
        """The keys that wait for a worker."""
        return len(self._urgent) + len(self._background) + len(self._paced)

    def __contains__(self, key: K) -> bool:
        """Whether the key runs, or waits for a worker."""
        return any(key in line for line in (self._running, self._urgent, self._background, self._paced))

    @property
    def started(self) -> bool:
        return self._open

    @property
    def running(self) -> int:
        return len(self._running)

    def ages(self) -> list[float]:
        """How long each run has lasted."""
        return [time.monotonic() - began for began in list(self._began.values())]

    def is_idle(self, horizon: float = 0.0) -> bool:
        """Whether nothing runs, waits, or is due within `horizon` seconds."""
        soon = self._loop.time() + horizon
        return not (self._running or len(self) or any(due <= soon for due, _ in self._timers.values()))

    def start(self, fence: Fence | None = None) -> None:
        self._open, self._fence = True, fence
        self._release()
        self._dispatch()

    async def drain(self, seconds: float) -> None:
        """Takes no more keys, and cancels the runs that do not end in time."""
        self._open = False
        if self._next_batch:
            self._next_batch.cancel()
        if tasks := list(self._running.values()):
            _, late = await asyncio.wait(tasks, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        for key in list(self._timers):
            self._cancel_timer(key)

    def add(self, key: K, *, background: bool = False) -> None:
        if key in self._running:
            self._again[key] = background and self._again.get(key, True)
            return
        if key in self._urgent or (background and key in self._background):
            return
        self.adds += 1
        self._paced.pop(key, None)
        line = self._background if background else self._urgent
        line[key] = self._background.pop(key, time.monotonic())
        self._dispatch()

    def pace(self, key: K) -> None:
        """Puts the key in the paced line, even if it was waiting in a quicker one."""
        self.discard(key)
        self._paced[key] = None
        self._release()

    def add_after(self, key: K, seconds: float, *, background: bool = False) -> None:
        """A key has one timer, and the earliest deadline wins. Any run of the key cancels it."""
        due = self._loop.time() + seconds
        if key in self._timers and self._timers[key][0] <= due:
            return
        self._cancel_timer(key)
        self._timers[key] = due, self._loop.call_later(seconds, self._ring, key, background)

    def retry(self, key: K, *, cap: float) -> None:
        """Adds the key after a delay that doubles with each call until `forget`."""
        self.retries += 1
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        delay = min(_FIRST_BACKOFF * 2 ** min(failures - 1, 20), cap * self._scale)
        # Objects that failed together must not all come back together.
        self.add_after(key, delay * random.uniform(0.75, 1), background=key in self._ran_in_background)

    def forget(self, key: K) -> None:
        self._failures.pop(key, None)

    def discard(self, key: K) -> None:
        """Drops all that waits for the key. A follower runs nothing, so its queues would only grow."""
        self.forget(key)
        self._cancel_timer(key)
        self._urgent.pop(key, None)
        self._background.pop(key, None)
        self._paced.pop(key, None)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """Frees the calling run's worker for other keys while it waits on something slow."""
        self._busy -= 1
        self._dispatch()
        try:
            yield
        finally:
            self._busy += 1

    def _release(self) -> None:
        """Lets paced keys go in batches, which costs less CPU than one at a time."""
        if not (self._open and self._paced):
            return
        if self._rate and self._next_batch is None:
            size = math.ceil(self._rate * _BATCH_SECONDS)
            # Keys that wait for a slow provider count too, or they would later all start at once.
            self._allowance = size - len(self._background)
            self._next_batch = self._loop.call_later(size / self._rate * self._scale, self._end_batch)
        while self._paced and (self._allowance > 0 or not self._rate):
            self._allowance -= 1
            self.add(self._paced.popitem(last=False)[0], background=True)

    def _end_batch(self) -> None:
        self._next_batch = None
        self._release()

    def _ring(self, key: K, background: bool) -> None:
        del self._timers[key]
        self.add(key, background=background)

    def _cancel_timer(self, key: K) -> None:
        if timer := self._timers.pop(key, None):
            timer[1].cancel()

    def _dispatch(self) -> None:
        while self._open and self._busy < self.workers and (self._urgent or self._background):
            line = self._urgent or self._background
            key, added = line.popitem(last=False)
            self._began[key] = time.monotonic()
            self.wait_times.observe(self._began[key] - added)
            if line is self._background:
                self._ran_in_background.add(key)
            self._busy += 1
            self._running[key] = self._loop.create_task(self._run(key))

    async def _run(self, key: K) -> None:
        # The work has read nothing yet, so this run also serves whatever was added since dispatch.
        self._again.pop(key, None)
        self._cancel_timer(key)
        try:
            await (self._fence(self._work(key)) if self._fence else self._work(key))
        except (Exception, asyncio.CancelledError) as error:
            # Only a drain may cancel a run. Work that awaited something cancelled has merely failed.
            if isinstance(error, asyncio.CancelledError) and self._running[key].cancelling():
                raise
            log.error("a run failed unexpectedly", key=str(key), exc_info=error)
            self.retry(key, cap=60)
        finally:
            self._busy -= 1
            del self._running[key]
            self.run_times.observe(time.monotonic() - self._began.pop(key))
            self._ran_in_background.discard(key)
            if key in self._again:
                self.add(key, background=self._again.pop(key))
            self._dispatch()
