import asyncio

import pytest
import structlog

from tenure.runtime.cache import Cache


@pytest.fixture
async def spawn():
    """Starts a task that lasts as long as the test, and fails the test if the task dies."""
    tasks = []
    yield lambda work: tasks.append(asyncio.create_task(work))
    for task in tasks:
        task.cancel()
    endings = await asyncio.gather(*tasks, return_exceptions=True)
    assert all(isinstance(ending, asyncio.CancelledError) for ending in endings), endings


@pytest.fixture
def cache(proxied, spawn, namespace):
    return Cache(proxied, spawn, namespace=namespace, time_scale=0.2)


@pytest.fixture
def logs():
    structlog.reset_defaults()
    with structlog.testing.capture_logs() as entries:
        yield entries
