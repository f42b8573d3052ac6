"""Authors' background tasks: those of a controller, and those of its objects."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import random
import time
from collections.abc import Awaitable, Callable, Collection, Iterable

from tenure.lifecycle.declare.controller import Wake
from tenure.lifecycle.outcomes import Wait, describe
from tenure.runtime.logs import log
from tenure.runtime.store import Key

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0
_STOPS_WITHIN = 5.0


@dataclasses.dataclass
class _Running:
    arguments: tuple[object, ...]
    task: asyncio.Task[None]


class Tasks:
    """`wake` queues one object, or all of them for None."""

    def __init__(self, wake: Callable[[Key | None], None], time_scale: float = 1.0) -> None:
        self._wake = wake
        self._scale = time_scale
        self._of_objects: dict[Key, dict[str, _Running]] = {}
        self._alive: set[asyncio.Task[None]] = set()

    def start(self, functions: Iterable[Callable[[Wake], Awaitable[None]]]) -> None:
        for function in functions:
            fields = {"task": getattr(function, "__name__", "")}

            def on_error(error: Exception, fields: dict[str, str] = fields) -> None:
                log.error("a task failed; starting it again", error=describe(error), **fields)

            self._spawn(function, (), None, on_error)

    def ensure(
        self,
        key: Key,
        name: str,
        function: Callable[..., Awaitable[None]],
        arguments: tuple[object, ...],
        on_error: Callable[[Exception], None],
    ) -> None:
        running = self._of_objects.setdefault(key, {})
        old = running.get(name)
        if old and old.arguments == arguments and not old.task.cancelling():
            return
        task = self._spawn(function, arguments, key, on_error, after=old.task if old else None)
        running[name] = _Running(arguments, task)

    async def stop(self, key: Key, *, keep: Collection[str] = ()) -> None:
        """Cancels an object's tasks and waits for them, so that none acts during a teardown."""
        for name, running in list(self._of_objects.get(key, {}).items()):
            if name in keep:
                continue
            if not running.task.cancelling():
                running.task.cancel()
            if (await asyncio.wait([running.task], timeout=_STOPS_WITHIN))[1]:
                raise Wait("TaskRunning", f"task {name} was cancelled and has not ended", seconds=1)
            self._of_objects.get(key, {}).pop(name, None)

    def forget(self, key: Key) -> None:
        for running in self._of_objects.pop(key, {}).values():
            running.task.cancel()

    async def close(self) -> None:
        for task in self._alive:
            task.cancel()
        if self._alive:
            await asyncio.wait(self._alive, timeout=_STOPS_WITHIN)

    def _spawn(
        self,
        function: Callable[..., Awaitable[None]],
        arguments: tuple[object, ...],
        own: Key | None,
        on_error: Callable[[Exception], None],
        after: asyncio.Task[None] | None = None,
    ) -> asyncio.Task[None]:
        loop = asyncio.get_running_loop()

        def wake(name: str = "", *, namespace: str = "") -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._wake, (namespace, name) if name else own)

        async def run() -> None:
            if after:
                await asyncio.wait([after])
            pause = _FIRST_PAUSE
            while not task.cancelling():
                began = time.monotonic()
                try:
                    await function(wake, *arguments)
                    return
                except Exception as error:
                    on_error(error)
                pause = _FIRST_PAUSE if time.monotonic() - began > _LONGEST_PAUSE else pause
                await asyncio.sleep(0 if task.cancelling() else pause * self._scale * random.uniform(1, 1.2))
                pause = min(2 * pause, _LONGEST_PAUSE)

        if after:
            after.cancel()
        self._alive.add(task := loop.create_task(run()))
        task.add_done_callback(self._alive.discard)
        return task
