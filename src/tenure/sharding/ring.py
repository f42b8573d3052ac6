"""Which controllers can be sharded, and which of their children follow their owner by label."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind
from tenure.lifecycle.declare.controller import Controller, Owned


def check_shardable(controllers: Sequence[Controller[Any]]) -> None:
    for controller in controllers:
        if controller.allocates:
            raise TenureError(
                f"controller {controller.name} cannot be sharded: it allocates from an in-cluster pool, and "
                "two shards could hand out the same number; run it with --leader-elect"
            )
    for controller in controllers:
        if not controller.kind.namespaced:
            raise TenureError(
                f"controller {controller.name} cannot be sharded: {controller.kind.name} is cluster-scoped, "
                "and the sharder does not move such objects off a dead shard; run it with --leader-elect"
            )


def is_controlled(owned: Owned[Any], ring: Collection[Kind]) -> bool:
    """Whether the sharder can place such children with their owner. A ring's kinds are placed by name."""
    return owned.kind.namespaced and all(kind.crd_name != owned.kind.crd_name for kind in ring)


def is_watched_by_label(owned: Owned[Any], ring: Collection[Kind]) -> bool:
    """False where a child may have no owner reference, so that nothing would ever label it."""
    return is_controlled(owned, ring) and not (owned.anywhere or owned.adopt or owned.parent)
