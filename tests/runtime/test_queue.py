"""The queue, on a clock that jumps to the next timer instead of waiting for it."""

import asyncio
import functools
import inspect
import itertools
import random
import selectors
from collections import Counter

import pytest

from tenure.runtime.queue import Queue


class JumpingSelector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything is waiting, and no timer is set"
        self.now += timeout
        return []


def on_virtual_time(test):
    @functools.wraps(test)
    def run(**fixtures):
        clock = JumpingSelector()
        loop = asyncio.SelectorEventLoop(clock)
        loop.time = lambda: clock.now
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(test(**fixtures))

    del run.__wrapped__
    run.__signature__ = inspect.signature(test)
    return run


def now():
    return round(asyncio.get_running_loop().time(), 6)


def recording(*, workers=1, seconds=1, then=lambda queue, key: None):
    """A started queue, and the (time, key) at which each of its runs began."""
    runs = []

    async def work(key):
        runs.append((now(), key))
        await asyncio.sleep(seconds)
        then(queue, key)

    queue = Queue(work, workers=workers)
    queue.start()
    return queue, runs


@on_virtual_time
async def test_adds_before_a_run_give_one_run_and_adds_during_it_one_more():
    queue, runs = recording(workers=4)
    for _ in range(2):
        for _ in range(3):
            queue.add("a")
        await asyncio.sleep(0.5)
    await asyncio.sleep(10)
    assert runs == [(0, "a"), (1, "a")]


@on_virtual_time
async def test_a_real_change_goes_ahead_of_the_first_list():
    queue, runs = recording()
    for key in "abcd":
        queue.add(key, background=True)
    queue.add("d")
    queue.add("d", background=True)
    await asyncio.sleep(10)
    assert [key for _, key in runs] == ["a", "d", "b", "c"]


@on_virtual_time
async def test_the_earliest_timer_wins_and_an_event_overtakes_it():
    queue, runs = recording(workers=2)
    for seconds in (30, 10, 20):
        queue.add_after("a", seconds)
    queue.add_after("b", 10)
    queue.add("b")
    await asyncio.sleep(100)
    assert runs == [(0, "b"), (10, "a")]


@on_virtual_time
async def test_backoff_doubles_to_its_cap_with_jitter_and_starts_over_once_forgotten():
    def fail(queue, key):
        if len(runs) == 6:
            queue.forget(key)
        queue.retry(key, cap=0.5)

    queue, runs = recording(seconds=0, then=fail)
    queue.add("a")
    await asyncio.sleep(2)
    gaps = [round(later - earlier, 3) for (earlier, _), (later, _) in itertools.pairwise(runs)]
    shares = [
        gap / longest for gap, longest in zip(gaps, [0.05, 0.1, 0.2, 0.4, 0.5, 0.05, 0.1], strict=False)
    ]
    assert len(shares) == 7 and all(0.74 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


@pytest.mark.parametrize("error", [KeyError("bug"), asyncio.CancelledError()])
@on_virtual_time
async def test_a_run_that_raises_is_logged_and_tried_again(error, logs):
    def fail_once(queue, key):
        if len(runs) == 1:
            raise error

    queue, runs = recording(then=fail_once)
    queue.add("a")
    await asyncio.sleep(100)
    assert runs == [(0, "a"), (pytest.approx(1.044, abs=0.007), "a")]
    assert [entry["exc_info"] for entry in logs] == [error]


@on_virtual_time
async def test_a_run_that_steps_aside_frees_its_worker():
    began = {}

    async def work(key):
        began[key] = now()
        with queue.aside():
            await asyncio.sleep(5)

    queue = Queue(work, workers=1)
    queue.add("a")
    queue.add("b")
    await asyncio.sleep(1)
    queue.start()
    await asyncio.sleep(10)
    assert began == {"a": 1, "b": 1}


@on_virtual_time
async def test_a_drain_lets_quick_runs_end_cancels_slow_ones_and_starts_none(logs):
    ended = []

    async def work(seconds):
        await asyncio.sleep(seconds)
        ended.append(seconds)

    queue = Queue(work, workers=2)
    queue.start()
    for seconds in (3, 50, 1):
        queue.add(seconds)
    await queue.drain(10)
    assert (now(), queue.running) == (10, 0)
    await asyncio.sleep(100)
    assert (ended, logs) == ([3], [])


@on_virtual_time
async def test_under_any_load_no_add_is_lost_and_no_key_runs_twice_at_once(logs):
    for seed in range(100):
        await shake(random.Random(seed))
    assert {type(entry["exc_info"]) for entry in logs} == {ConnectionError}


async def shake(chance):
    active, owed, adds, runs = set(), set(), Counter(), Counter()

    async def work(key):
        assert key not in active
        assert len(active) < 3
        active.add(key)
        owed.discard(key)
        runs[key] += 1
        await asyncio.sleep(chance.random())
        active.remove(key)
        if chance.random() < 0.2:
            owe(key)
            raise ConnectionError

    def owe(key):
        owed.add(key)
        adds[key] += 1

    queue = Queue(work, workers=3)
    queue.start()
    for _ in range(60):
        owe(key := chance.randrange(6))
        if chance.random() < 0.3:
            queue.add_after(key, chance.random() * 3, background=chance.random() < 0.5)
        else:
            queue.add(key, background=chance.random() < 0.5)
        await asyncio.sleep(chance.choice([0, 0, 0.3]))
    await asyncio.sleep(1000)
    assert queue.is_idle(horizon=1e6)
    assert not owed
    assert runs <= adds


@on_virtual_time
async def test_paced_keys_start_at_the_rate_and_a_change_takes_one_out_of_turn():
    runs = []

    async def work(key):
        runs.append((now(), key))

    queue = Queue(work, workers=32, rate=4)
    queue.add(0)
    for key in range(8):
        queue.pace(key)
    queue.add("changed", background=True)
    queue.start()
    await asyncio.sleep(0.1)
    queue.add(7)
    assert not queue.is_idle()
    await asyncio.sleep(10)
    assert runs == [(0, "changed"), (0, 0), (0.1, 7), (0.5, 1), (0.5, 2), (1, 3), (1, 4), (1.5, 5), (1.5, 6)]
