"""Running controllers inside another program."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from tenure.kube.client.connect import connect
from tenure.lifecycle.settings import Settings
from tenure.process.manager import Manager
from tenure.targets import Target, check_setups, load_targets, setups_of

__all__ = ["running"]


@contextlib.asynccontextmanager
async def running(
    *targets: Target, kubeconfig: str | Path | None = None, context: str | None = None, **settings: Any
) -> AsyncIterator[Manager]:
    """`async with running(...) as manager:` runs controllers on the current event loop during the block.

    It installs no signal handler, opens no port and configures no logging. If the lease is lost or a watch
    dies, the block is cancelled and the cause is raised. `manager.serving` is what /readyz would say, and
    `manager.metrics()` what /metrics would.

    The settings are `namespace`, `selector`, `watch_filter`, `installation`, `take_over`, `workers` and
    `startup_rate`, as for `tenure run`; `lease`, the name of a Lease to elect a leader with, and
    `lease_namespace`; `controller_ring` and `shard`, to be one shard of a ring;
    `deletion_policy` and `audit_every`; and `drain_seconds`, how long running reconciles may take to end.
    """
    controllers, chosen = load_targets(targets), Settings(**{"audit_every": 3600, **settings})
    await check_setups({setup: setup.options() for target in targets for setup in setups_of(target)})
    async with (
        await connect(kubeconfig, context=context) as client,
        Manager(controllers, client, chosen) as manager,
        _cancelled_on_failure(manager),
    ):
        yield manager


@contextlib.asynccontextmanager
async def _cancelled_on_failure(manager: Manager) -> AsyncIterator[None]:
    # A TaskGroup would do this too, but would wrap the caller's own exceptions in a group.
    deadline = asyncio.timeout(None)

    async def watch() -> None:
        with contextlib.suppress(Exception):
            await manager.failed()
        deadline.reschedule(0)

    try:
        async with deadline:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if not deadline.expired():
            raise
    if not manager.alive:
        await manager.failed()
