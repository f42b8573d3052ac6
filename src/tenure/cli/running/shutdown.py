"""Running a command's coroutine until a signal asks it to stop."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable, Coroutine
from types import FrameType
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def stop_signals() -> list[signal.Signals]:
    # Under nohup, SIGHUP is ignored and must stay so.
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hangup]


def interrupt_on_stop_signals() -> None:
    """Makes each stop signal act like Ctrl-C.

    While a loop runs, asyncio turns that into a cancellation. A KeyboardInterrupt raised there
    would be swallowed whenever it struck inside TLS.
    """
    for number in stop_signals():
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)


def run_until_signal(
    work: Coroutine[Any, Any, T], new_loop: Callable[[], asyncio.AbstractEventLoop] = uvloop.new_event_loop
) -> T | None:
    """The result, or None if a signal cancelled the work. A second signal exits at once, with status 1."""
    with asyncio.Runner(loop_factory=new_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)
        signalled = False

        # Not the loop's handler, which could not run while a controller blocks the loop.
        def on_signal(number: int, _frame: FrameType | None) -> None:
            nonlocal signalled
            # First of all, because the next signal can interrupt this very handler.
            repeated, signalled = signalled, True
            # A closing terminal sends SIGHUP twice, once through the shell.
            if repeated and number != signal.SIGHUP:
                os._exit(1)
            if not repeated and not loop.is_closed():
                loop.call_soon_threadsafe(task.cancel)

        for number in stop_signals():
            signal.signal(number, on_signal)
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if not signalled:
                raise
            return None
