import asyncio
import gc
import queue
import sys
import threading

from tenure.process import stalls
from tenure.testing import eventually_async


async def test_stacks_are_read_only_in_a_stall_and_with_the_collector_off_as_it_can_hang_python(monkeypatch):
    collecting, list_frames, pings = queue.Queue(), sys._current_frames, []
    loop = asyncio.get_running_loop()

    class PromptLoop:
        """Answers at once, however busy the machine is, until the test stalls it."""

        stalled = threading.Event()

        def call_soon_threadsafe(self, answer, event):
            pings.append(answer)
            loop.call_soon_threadsafe(answer, event) if self.stalled.is_set() else answer(event)

    def noting():
        collecting.put(gc.isenabled())
        return list_frames()

    monkeypatch.setattr(sys, "_current_frames", noting)
    with monkeypatch.context() as patch:
        patch.setattr(stalls.asyncio, "get_running_loop", PromptLoop)
        watcher = stalls.reporting_stalls(busy := threading.Event(), lambda: True)
        watcher.__enter__()
    try:
        busy.set()
        await eventually_async(lambda: len(pings) >= 3)
        assert collecting.empty()
        PromptLoop.stalled.set()
        assert [collecting.get(timeout=60) for _ in range(2)] == [False, False]
    finally:
        watcher.__exit__(None, None, None)
    await eventually_async(gc.isenabled)


async def test_watcher_goes_to_sleep_when_no_reconcile_runs():
    busy = threading.Event()
    with stalls.reporting_stalls(busy, lambda: False):
        busy.set()
        await eventually_async(lambda: not busy.is_set())
