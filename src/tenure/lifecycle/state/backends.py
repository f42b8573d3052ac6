"""Bounds on calls to providers, so that one hung backend stops nothing else."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import TypeVar
from weakref import WeakValueDictionary

from tenure.lifecycle.outcomes import Wait
from tenure.runtime.alarms import Alarms, Deadline
from tenure.runtime.timings import Timings

R = TypeVar("R")

_SLOW = 0.5


class Backend:
    def __init__(self, concurrency: int, alarms: Alarms) -> None:
        self.alarms = alarms
        self.turns = asyncio.Semaphore(concurrency)
        self.slow = 0
        """How many turns have lasted long."""
        # Counted apart, because a thread goes on after its call has timed out.
        self._threads = asyncio.Semaphore(concurrency)

    async def in_thread(self, call: Callable[[], R]) -> R:
        await self._threads.acquire()
        loop = asyncio.get_running_loop()
        result: concurrent.futures.Future[R] = concurrent.futures.Future()

        def run() -> None:
            try:
                if result.set_running_or_notify_cancel():
                    result.set_result(call())
            except BaseException as error:
                result.set_exception(error)
            finally:
                with contextlib.suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(self._threads.release)

        # A daemon, unlike a pool's thread, cannot keep the process from exiting.
        threading.Thread(target=run, daemon=True).start()
        return await asyncio.wrap_future(result)


class Turn:
    """One object's turn. While the backend is slow, its callers give their workers to other objects."""

    def __init__(
        self, backend: Backend, patience: float, aside: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._backend, self._patience, self._aside = backend, patience, aside
        self._stepped_aside: AbstractContextManager[None] | None = None
        self._is_slow = False

    async def __aenter__(self) -> None:
        backend = self._backend
        if not backend.turns.locked():
            await backend.turns.acquire()
            backend.alarms.set(_SLOW, self._prove_slow)
            return
        if backend.slow:
            self._step_aside()
        else:
            backend.alarms.set(_SLOW, self._prove_slow)
        try:
            with Deadline(backend.alarms, self._patience):
                await backend.turns.acquire()
        except BaseException as error:
            self._step_back()
            if isinstance(error, TimeoutError):
                raise Wait(
                    "ProviderBusy", "earlier calls to the provider have not returned", seconds=0
                ) from None
            raise

    async def __aexit__(self, *_: object) -> None:
        self._backend.turns.release()
        self._step_back()

    def _prove_slow(self) -> None:
        self._is_slow = True
        self._backend.slow += 1
        self._step_aside()

    def _step_aside(self) -> None:
        self._stepped_aside = self._aside()
        self._stepped_aside.__enter__()

    def _step_back(self) -> None:
        self._backend.alarms.clear(_SLOW, self._prove_slow)
        self._backend.slow -= self._is_slow
        if self._stepped_aside:
            self._stepped_aside.__exit__(None, None, None)


class Backends:
    def __init__(self) -> None:
        self.calls: Counter[tuple[str, str, str]] = Counter()
        """By driver, method and result."""
        self.call_times: defaultdict[tuple[str, str], Timings] = defaultdict(Timings)
        self.alarms = Alarms()
        self._backends: WeakValueDictionary[Hashable, Backend] = WeakValueDictionary()

    def get(self, key: Hashable, concurrency: int) -> Backend:
        return self._backends.get(key) or self._backends.setdefault(key, Backend(concurrency, self.alarms))
