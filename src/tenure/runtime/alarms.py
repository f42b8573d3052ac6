"""Timers that hardly ever ring. A pass sets several, and the loop's own took a tenth of its CPU."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import Self

Ring = Callable[[], object]


class Alarms:
    """Alarms of one length fall due in the order in which they were set, so they share one loop timer."""

    def __init__(self) -> None:
        self._lines: dict[float, dict[Ring, float]] = {}

    def set(self, seconds: float, ring: Ring) -> None:
        line = self._lines.get(seconds)
        if line is None:
            line = self._lines[seconds] = {}
            asyncio.get_running_loop().call_later(seconds, self._ring, seconds)
        line[ring] = time.monotonic() + seconds

    def clear(self, seconds: float, ring: Ring) -> None:
        if line := self._lines.get(seconds):
            line.pop(ring, None)

    def _ring(self, seconds: float) -> None:
        line, now = self._lines[seconds], time.monotonic()
        try:
            for ring in [ring for ring, due in line.items() if due <= now]:
                del line[ring]
                ring()
        finally:
            if line:
                wait = max(next(iter(line.values())) - now, 0.001)
                asyncio.get_running_loop().call_later(wait, self._ring, seconds)
            else:
                del self._lines[seconds]


class Deadline:
    """`with Deadline(alarms, seconds):` does what `async with asyncio.timeout(seconds):` does."""

    __slots__ = ("_alarms", "_cancelling", "_seconds", "_task", "expired")

    def __init__(self, alarms: Alarms, seconds: float) -> None:
        self.expired = False
        self._alarms, self._seconds = alarms, seconds

    def __enter__(self) -> Self:
        task = asyncio.current_task()
        assert task is not None
        self._task, self._cancelling = task, task.cancelling()
        self._alarms.set(self._seconds, self._expire)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        if not self.expired:
            self._alarms.clear(self._seconds, self._expire)
        elif self._task.uncancel() <= self._cancelling and kind is asyncio.CancelledError:
            raise TimeoutError from error

    def _expire(self) -> None:
        self.expired = True
        self._task.cancel()
