"""Waiting for a state, with a deadline."""

from __future__ import annotations

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar, overload

T = TypeVar("T")

TIMEOUT = 60.0

describers: list[Callable[[], str]] = []
"""Each adds to the message of a failure. The `kube` fixture puts one here for the length of its test."""


def eventually(check: Callable[[], T | None], timeout: float = TIMEOUT) -> T:
    """Calls `check` until it returns something true, and returns that.

    An AssertionError means not yet, and the last one is the cause of the failure. Other errors are raised.
    In a test with the `kube` fixture, a failure also shows the conditions of the objects in its namespace.
    """
    __tracebackhide__ = True
    last: object = None
    for pause in _pauses(timeout):
        time.sleep(pause)
        try:
            last = value = check()
        except AssertionError as error:
            last = error
            continue
        if inspect.iscoroutine(value):
            value.close()
            raise TypeError("the check is asynchronous; use `await eventually_async(...)`")
        if value:
            return value
    raise _failure(check, last, timeout)


@overload
async def eventually_async(check: Callable[[], Awaitable[T | None]], timeout: float = ...) -> T: ...
@overload
async def eventually_async(check: Callable[[], T | None], timeout: float = ...) -> T: ...
async def eventually_async(check: Callable[[], Any], timeout: float = TIMEOUT) -> Any:
    """`eventually` for asynchronous tests: the loop keeps running, and `check` may be a coroutine."""
    __tracebackhide__ = True
    last: object = None
    for pause in _pauses(timeout):
        await asyncio.sleep(pause)
        try:
            last = check()
            if inspect.isawaitable(last):
                last = await last
        except AssertionError as error:
            last = error
            continue
        if last:
            return last
    raise _failure(check, last, timeout)


def _pauses(timeout: float) -> Iterator[float]:
    deadline, pause = time.monotonic() + timeout, 0.01
    yield 0
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(pause * 1.5, 0.2)


def _failure(check: Callable[[], object], last: object, timeout: float) -> AssertionError:
    state = "".join(f"\n\n{text}" for describe in describers if (text := describe()))
    if isinstance(last, AssertionError):
        failure = AssertionError(f"still failing after {timeout:g} s: {last}{state}")
        failure.__cause__ = last
        return failure
    name = getattr(check, "__name__", repr(check))
    hint = "; a check that only asserts must end with `return True`" if last is None else ""
    return AssertionError(f"{name} still returned {last!r} after {timeout:g} s{hint}{state}")
