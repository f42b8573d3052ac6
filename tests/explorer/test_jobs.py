import asyncio
from collections import deque

import pytest

from tenure.explorer.running.jobs import Jobs


@pytest.mark.parametrize(("count", "idle", "most"), [(2, False, 2), (2, True, 14), (1, True, 1)])
async def test_idle_plans_make_room_for_a_bounded_number_of_others_unless_there_is_one_job(count, idle, most):
    jobs, running, seen, done = Jobs(count), set(), [], []

    async def pause():
        for _ in range(100):
            seen.append(len(running))
            await asyncio.sleep(0)

    async def work(item):
        running.add(item)
        if idle:
            with jobs.idle():
                await pause()
        else:
            await pause()
        running.remove(item)
        done.append(item)

    await jobs.run(deque(range(30)), work)
    assert (max(seen), sorted(done)) == (most, list(range(30)))
