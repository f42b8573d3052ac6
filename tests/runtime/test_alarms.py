import asyncio
import time

import pytest

from tenure.runtime.alarms import Alarms, Deadline


async def test_each_alarm_rings_once_and_never_early_whatever_was_set_or_cleared_before_it():
    alarms, rung, last = Alarms(), [], asyncio.Event()

    def alarm(name, seconds):
        due = time.monotonic() + seconds

        def ring():
            rung.append((name, time.monotonic() >= due))

        alarms.set(seconds, ring)
        return ring

    alarms.clear(0.03, alarm("cleared", 0.03))
    await asyncio.sleep(0.01)
    alarm("first", 0.03)
    alarm("never", 600)
    await asyncio.sleep(0.01)
    alarm("second", 0.03)
    alarms.set(0.03, last.set)
    await last.wait()
    assert rung == [("first", True), ("second", True)]


async def test_an_alarm_rings_after_its_line_has_been_empty():
    alarms = Alarms()
    for _ in range(2):
        with pytest.raises(TimeoutError), Deadline(alarms, 0.01) as deadline:
            await asyncio.Event().wait()
        assert deadline.expired
        assert not asyncio.current_task().cancelling()


async def test_a_deadline_that_was_met_cancels_nothing_later():
    with Deadline(Alarms(), 0.01) as deadline:
        pass
    await asyncio.sleep(0.03)
    assert not deadline.expired


async def test_the_outer_deadline_passes_through_an_inner_one():
    alarms = Alarms()
    with pytest.raises(TimeoutError), Deadline(alarms, 0.01) as outer, Deadline(alarms, 600) as inner:
        await asyncio.Event().wait()
    assert (outer.expired, inner.expired) == (True, False)


async def test_a_cancellation_that_comes_with_the_deadline_is_not_taken_for_it():
    alarms = Alarms()

    async def work():
        with Deadline(alarms, 0.01):
            try:
                await asyncio.Event().wait()
            finally:
                asyncio.current_task().cancel()

    task = asyncio.create_task(work())
    await asyncio.wait([task])
    assert task.cancelled()
