"""Bounds on calls to providers, so that one hung backend stops nothing else."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractContextManager
from typing import TypeVar
from weakref import WeakValueDictionary

from tenure.lifecycle.outcomes import Wait
from tenure.runtime.timings import Timings

R = TypeVar("R")

_SLOW = 0.5


class Backend:
    def __init__(self, concurrency: int) -> None:
        self._turns = asyncio.Semaphore(concurrency)
        # Counted apart, because a thread goes on after its call has timed out.
        self._threads = asyncio.Semaphore(concurrency)
        self._slow = 0

    @contextlib.asynccontextmanager
    async def turn(
        self, patience: float, aside: Callable[[], AbstractContextManager[None]]
    ) -> AsyncIterator[None]:
        """One object's turn. While the backend is slow, its callers give their workers to other objects."""
        with contextlib.ExitStack() as stack:

            def step_aside() -> None:
                stack.enter_context(aside())
                self._slow += 1
                stack.callback(self._less_slow)

            if self._slow and self._turns.locked():
                stack.enter_context(aside())
            else:
                stack.callback(asyncio.get_running_loop().call_later(_SLOW, step_aside).cancel)
            try:
                async with asyncio.timeout(patience):
                    await self._turns.acquire()
            except TimeoutError:
                raise Wait(
                    "ProviderBusy", "earlier calls to the provider have not returned", seconds=0
                ) from None
            stack.callback(self._turns.release)
            yield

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

    def _less_slow(self) -> None:
        self._slow -= 1


class Backends:
    def __init__(self) -> None:
        self.calls: Counter[tuple[str, str, str]] = Counter()
        """By driver, method and result."""
        self.call_times: defaultdict[tuple[str, str], Timings] = defaultdict(Timings)
        self._backends: WeakValueDictionary[Hashable, Backend] = WeakValueDictionary()

    def get(self, key: Hashable, concurrency: int) -> Backend:
        return self._backends.get(key) or self._backends.setdefault(key, Backend(concurrency))
