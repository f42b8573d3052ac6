"""Running blocking code in threads: a plain `def` method, with an argument whose methods block too."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")


class Threads:
    """At most so many threads at once."""

    def __init__(self, most: int) -> None:
        self._free = asyncio.Semaphore(most)

    async def start(self, call: Callable[[], R]) -> concurrent.futures.Future[R]:
        await self._free.acquire()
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
                    loop.call_soon_threadsafe(self._free.release)

        # A daemon, unlike a pool's thread, cannot keep the process from exiting.
        threading.Thread(target=run, daemon=True).start()
        return result


class Blocking:
    """A handle or an inventory, with plain methods in place of the asynchronous ones."""

    def __init__(self, inner: object) -> None:
        self._inner, self._loop = inner, asyncio.get_running_loop()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._inner, name)
        if not inspect.iscoroutinefunction(value):
            return value
        return lambda *a, **k: asyncio.run_coroutine_threadsafe(value(*a, **k), self._loop).result()


def is_synchronous(function: Any) -> bool:
    """A lambda or a decorator's wrapper may return a coroutine, so only a plain `def` is sure to be."""
    plain = inspect.isroutine(function) and not hasattr(function, "__wrapped__")
    return plain and function.__name__ != "<lambda>" and not inspect.iscoroutinefunction(function)


def in_a_thread(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method as the runtime awaits it. Another plain method of the driver can still call it directly."""

    @functools.wraps(method)
    def call(driver: object, *arguments: Any) -> Any:
        if not arguments:
            return asyncio.to_thread(method, driver)
        at, *rest = arguments
        if isinstance(at, Blocking):
            return method(driver, *arguments)
        return getattr(at, "blocking", asyncio.to_thread)(method, driver, Blocking(at), *rest)

    return call
