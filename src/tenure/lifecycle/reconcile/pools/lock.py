"""Instances that split the work between them, and the pools that must not be split.

Reservations live in one process's memory, so two processes that drew from one pool could hand out the same
number. A process that serves only some of a pool's users therefore puts its scope on the pool first.
"""

from __future__ import annotations

import time

from tenure.kube.model.resource import Kind, Resource
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale

ALLOCATOR = "tenure.dev/allocator"


async def be_sole_allocator(scope: Scope, pool: Resource, children: Kind) -> None:
    services = scope.services
    settings, flags = services.settings, []
    if settings.namespace and not pool.namespace:
        flags.append(f"--namespace={settings.namespace}")
    if services.controller.filtered:
        flags += settings.label_flags
    ours, theirs = " ".join(flags), pool.metadata.annotations.get(ALLOCATOR)
    if not ours or ours == theirs:
        return
    if theirs:
        raise Failure(
            "PoolShared",
            f"the instance with {theirs} allocates from {pool.ref}, and a second could make duplicates; "
            f"use another pool, or stop that instance and remove the pool's annotation {ALLOCATOR}",
        )
    await scope.reads.informer(children, pool.namespace).catch_up(time.monotonic())
    await services.cache.patch(pool, {"metadata": {"annotations": {ALLOCATOR: ours}}})
    raise Stale(f"{pool.ref} has changed")
