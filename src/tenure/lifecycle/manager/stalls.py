"""Noticing a call that blocks the event loop during a pass, and saying where it is."""

from __future__ import annotations

import contextlib
import gc
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from tenure.lifecycle.reconcile.flow import Pass
from tenure.runtime.logs import log

_SAMPLE_EVERY, _SAMPLES = 0.1, 4
_ONE_LOOK = threading.Lock()
_PACKAGE = Path(__file__).parents[2]
_RUNTIME = tuple(str(_PACKAGE / layer) for layer in ("kube", "runtime", "lifecycle", "explorer"))


@contextlib.contextmanager
def reporting_stalls() -> Iterator[None]:
    """Watches the calling thread from another one."""
    stop = threading.Event()
    threading.Thread(target=_watch, args=[threading.get_ident(), stop], daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _watch(thread: int, stop: threading.Event) -> None:
    last, same, reported = None, 0, set[str]()
    while not stop.wait(_SAMPLE_EVERY):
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
        if not frame.f_code.co_filename.startswith(_RUNTIME):
            called.append((frame.f_code.co_filename, line))
        elif called and _in_pass(frame):
            libraries = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")
            own = [place for place in called if not place[0].startswith(libraries)]
            return "{}:{}".format(*(own[0] if own else called[-1])) if _is_authors(called[-1][0]) else None
        else:
            break
    return None


def _is_authors(file: str) -> bool:
    """Logging to a full pipe, or importing, is the runtime's own doing."""
    return not file.startswith("<") and "structlog" not in file


def _in_pass(frame: FrameType) -> bool:
    return any(outer.f_code is Pass.run.__code__ for outer, _ in traceback.walk_stack(frame))
