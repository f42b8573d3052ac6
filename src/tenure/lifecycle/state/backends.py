"""Bounds on calls to providers, so that one hung backend stops nothing else."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from weakref import WeakValueDictionary

from prometheus_client import Histogram

from tenure.lifecycle.declare.driver import Throttled
from tenure.lifecycle.outcomes import Queued
from tenure.runtime.queue import durations
from tenure.runtime.threads import Threads

_SLOW = 0.5
_AT_ONCE = contextlib.nullcontext()
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED = 1.0, 60.0, 900.0


class Backend:
    def __init__(self, concurrency: int) -> None:
        self.permits = asyncio.Semaphore(concurrency)
        self.claiming = asyncio.Lock()
        """Held from the look for an unmarked resource until its create, so that no two objects claim one."""
        self.slow = 0
        """How many objects have held or awaited a permit for long."""
        # Counted apart, because a thread goes on after its call has timed out.
        self.threads = Threads(concurrency)


class Permit:
    """One object's right to call a backend. Callers of a slow backend lend their workers to others."""

    def __init__(
        self, backend: Backend, patience: float, aside: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._backend, self._patience, self._aside = backend, patience, aside
        self._stepped_aside: AbstractContextManager[None] | None = None
        self._is_slow = False
        self._timer: asyncio.TimerHandle | None = None

    async def __aenter__(self) -> None:
        backend = self._backend
        if backend.permits.locked() and backend.slow:
            self._step_aside()
        else:
            self._timer = asyncio.get_running_loop().call_later(_SLOW, self._prove_slow)
        try:
            async with asyncio.timeout(self._patience) if backend.permits.locked() else _AT_ONCE:
                await backend.permits.acquire()
        except BaseException as error:
            self._step_back()
            if isinstance(error, TimeoutError):
                raise Queued(
                    "ProviderBusy", "earlier calls to the provider have not returned", seconds=0
                ) from None
            raise

    async def __aexit__(self, *_: object) -> None:
        self._backend.permits.release()
        self._step_back()

    def _prove_slow(self) -> None:
        self._is_slow = True
        self._backend.slow += 1
        self._step_aside()

    def _step_aside(self) -> None:
        self._stepped_aside = self._aside()
        self._stepped_aside.__enter__()

    def _step_back(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._backend.slow -= self._is_slow
        if self._stepped_aside:
            self._stepped_aside.__exit__(None, None, None)


class Backends:
    def __init__(self, time_scale: float = 1.0) -> None:
        self._scale = time_scale
        # By driver, backend and account: until when, and for how long.
        self._pauses: dict[Hashable, tuple[float, float]] = {}
        self.calls: Counter[tuple[str, str, str]] = Counter()
        """By driver, method and result."""
        self.call_times: defaultdict[tuple[str, str], Histogram] = defaultdict(durations)
        self._backends: WeakValueDictionary[Hashable, Backend] = WeakValueDictionary()

    def get(self, key: Hashable, concurrency: int) -> Backend:
        return self._backends.get(key) or self._backends.setdefault(key, Backend(concurrency))

    def check_throttle(self, place: Hashable) -> None:
        if self._pauses and place in self._pauses and (left := self._pauses[place][0] - time.monotonic()) > 0:
            raise _Paused("the provider has asked for fewer requests", seconds=_spread(left))

    def throttle(self, place: Hashable, asked: Throttled) -> Throttled:
        """Pauses every call to the backend. Returns the wait for the object that was told."""
        now, longest = time.monotonic(), _LONGEST_PAUSE * self._scale
        self._pauses = {key: pause for key, pause in self._pauses.items() if now < pause[0] + longest}
        until, length = self._pauses.get(place, (0.0, 0.0))
        if asked.seconds is not None:
            length = min(asked.seconds, _LONGEST_ASKED * self._scale)
        elif now >= until:  # Calls that were already under way tell us nothing new.
            length = min(max(2 * length, _FIRST_PAUSE * self._scale), longest)
        self._pauses[place] = (until := max(until, now + length)), length
        return Throttled(str(asked), seconds=_spread(until - now))


class _Paused(Throttled, Queued):
    """Another object's call was throttled, so this object's call is not sent."""


def _spread(seconds: float) -> float:
    """The objects come back one by one, or they would be throttled again at once."""
    return seconds * random.uniform(1, 1.5)
