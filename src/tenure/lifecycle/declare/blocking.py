"""Driver methods that are written as plain `def`. They run in a thread, and get a handle that blocks."""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import Callable
from typing import Any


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
