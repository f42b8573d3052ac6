"""How many plans run at once."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

# An idle plan costs no CPU, but its controller and provider keep their memory.
_IDLE_FOR_EACH_JOB = 6


class Jobs:
    def __init__(self, count: int) -> None:
        self.count = count
        """It may be lowered meanwhile. With 1, not even an idle plan has another beside it."""
        self._started = self._idle = 0
        self._changed = asyncio.Event()

    async def run(self, queue: deque[T], work: Callable[[T], Awaitable[None]]) -> None:
        """Works the queue off. The work may add to it."""

        async def job(item: T) -> None:
            try:
                await work(item)
            finally:
                self._started -= 1
                self._changed.set()

        async with asyncio.TaskGroup() as group:
            while queue or self._started:
                self._changed.clear()
                while queue and self._has_room():
                    self._started += 1
                    group.create_task(job(queue.popleft()))
                await self._changed.wait()

    @contextlib.contextmanager
    def idle(self) -> Iterator[None]:
        """Lets another plan start while this one only waits."""
        self._idle += 1
        self._changed.set()
        try:
            yield
        finally:
            self._idle -= 1

    def _has_room(self) -> bool:
        idle = min(self._idle, _IDLE_FOR_EACH_JOB * self.count) if self.count > 1 else 0
        return self._started - idle < self.count
