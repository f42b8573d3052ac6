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

from prometheus_client import Histogram

from tenure.lifecycle.outcomes import Wait
from tenure.runtime.queue import durations

R = TypeVar("R")

_SLOW = 0.5


class Backend:
    def __init__(self, concurrency: int) -> None:
        self.permits = asyncio.Semaphore(concurrency)
        self.slow = 0
        """How many objects have held or awaited a permit for long."""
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
            async with asyncio.timeout(self._patience if backend.permits.locked() else None):
                await backend.permits.acquire()
        except BaseException as error:
            self._step_back()
            if isinstance(error, TimeoutError):
                raise Wait(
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
    def __init__(self) -> None:
        self.calls: Counter[tuple[str, str, str]] = Counter()
        """By driver, method and result."""
        self.call_times: defaultdict[tuple[str, str], Histogram] = defaultdict(durations)
        self._backends: WeakValueDictionary[Hashable, Backend] = WeakValueDictionary()

    def get(self, key: Hashable, concurrency: int) -> Backend:
        return self._backends.get(key) or self._backends.setdefault(key, Backend(concurrency))
