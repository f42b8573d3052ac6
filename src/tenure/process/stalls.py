"""Noticing a call that blocks the event loop during a reconcile, and saying where it is."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType

from tenure.lifecycle.reconcile.flow import reconcile
from tenure.runtime.logs import log

_PING_EVERY, _SAMPLE_EVERY, _SAMPLES = 0.2, 0.1, 3
_ONE_LOOK = threading.Lock()
_PACKAGE = Path(__file__).parents[1]
_RUNTIME = tuple(str(_PACKAGE / layer) for layer in ("kube", "runtime", "lifecycle", "process", "explorer"))


@contextlib.contextmanager
def reporting_stalls(busy: threading.Event, is_working: Callable[[], bool]) -> Iterator[None]:
    """Watches the running event loop from another thread, which sleeps until a reconcile sets `busy`."""
    stop, loop = threading.Event(), asyncio.get_running_loop()
    threading.Thread(
        target=_watch, args=[loop, threading.get_ident(), busy, is_working, stop], daemon=True
    ).start()
    try:
        yield
    finally:
        stop.set()
        busy.set()


def _watch(
    loop: asyncio.AbstractEventLoop,
    thread: int,
    busy: threading.Event,
    is_working: Callable[[], bool],
    stop: threading.Event,
) -> None:
    reported = set[str]()

    def answer(answered: threading.Event) -> None:
        if not (is_working() or stop.is_set()):
            busy.clear()
        answered.set()

    while busy.wait() and not stop.wait(_PING_EVERY):
        answered = threading.Event()
        try:
            loop.call_soon_threadsafe(answer, answered)
        except RuntimeError:  # The loop has closed.
            return
        if not answered.wait(_PING_EVERY):
            _sample(thread, answered, stop, reported)


def _sample(thread: int, answered: threading.Event, stop: threading.Event, reported: set[str]) -> None:
    """Looks at the loop's stack for as long as it does not answer."""
    last, same = None, 0
    while not (answered.wait(_SAMPLE_EVERY) or stop.is_set()):
        frame = _frame_of(thread)
        # One frame at one instruction is one call. Code that is merely busy moves on.
        now = frame and (frame, frame.f_lasti)
        last, same = now, same + 1 if now == last else 1
        if frame and same == _SAMPLES and (place := _culprit(frame)) and place not in reported:
            reported.add(place)
            log.warning(
                "a call is blocking the event loop, which stops every controller; use an asynchronous "
                "library, or `await at.blocking(function, ...)` in a driver",
                at=place,
            )


def _frame_of(thread: int) -> FrameType | None:
    """Python 3.11 can collect garbage inside this call while it holds the lock on its list of threads.

    A finalizer then lets another thread run, and the process hangs if that one wants the lock too.
    """
    with _ONE_LOOK:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return sys._current_frames().get(thread)
        finally:
            if collecting:
                gc.enable()


def _culprit(innermost: FrameType) -> str | None:
    """The line of the controller or driver that the runtime called, if that is where the time goes."""
    called: list[tuple[str, int]] = []
    for frame, line in traceback.walk_stack(innermost):
        if frame.f_globals.get("__name__") == "bdb":
            return None  # A person has stopped it in a debugger.
        if not frame.f_code.co_filename.startswith(_RUNTIME):
            called.append((frame.f_code.co_filename, line))
        elif called and _in_reconcile(frame):
            libraries = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")
            own = [place for place in called if not place[0].startswith(libraries)]
            return "{}:{}".format(*(own[0] if own else called[-1])) if _is_authors(called[-1][0]) else None
        else:
            break
    return None


def _is_authors(file: str) -> bool:
    """Logging to a full pipe, or importing, is the runtime's own doing."""
    return not file.startswith("<") and "structlog" not in file


def _in_reconcile(frame: FrameType) -> bool:
    return any(outer.f_code is reconcile.__code__ for outer, _ in traceback.walk_stack(frame))
