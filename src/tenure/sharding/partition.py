"""A shard as the life cycle sees it, through the seam in `lifecycle/running/partition.py`."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from tenure.kube.model.base import to_json
from tenure.kube.model.resource import Kind, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.running.partition import Membership, Partition
from tenure.lifecycle.state.ownership import ChildWatch, Ownership
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.runtime.cache import Cache
from tenure.runtime.queue import Queue
from tenure.runtime.store import Key
from tenure.sharding.children import ChildrenElsewhere
from tenure.sharding.disappearances import Disappearances
from tenure.sharding.drains import Drains
from tenure.sharding.guards import SharedGuards
from tenure.sharding.ring import is_watched_by_label
from tenure.sharding.shard import Shard


class ShardPartition(Partition):
    guards = SharedGuards

    def __init__(
        self, shard: Shard, cache: Cache, controllers: Sequence[Controller[Any]], time_scale: float
    ) -> None:
        self._shard, self._cache = shard, cache
        self.partial_kinds = dict.fromkeys(controller.kind for controller in controllers)
        self._drains = {kind: Drains(cache, shard, kind, time_scale) for kind in self.partial_kinds}
        self.queues = [drains.queue for drains in self._drains.values()]

    def child_watches(
        self, controller: Controller[Any], children: Iterable[Ownership]
    ) -> Mapping[Kind, ChildWatch]:
        owners = self._cache.informer(controller.kind, assigned=True).store
        return {
            each.kind: ChildrenElsewhere(
                self._cache, self._shard.assignment, owners, each.index, _may_have_children
            )
            for each in children
            if is_watched_by_label(each.owned, self.partial_kinds)
        }

    def join(
        self,
        services: Services,
        queue: Queue[Key],
        served: Container[Key],
        on_deleted: Callable[[Resource], None],
    ) -> Membership:
        drains = self._drains[services.controller.kind]
        drains.join(services.controller.name, queue, served)
        return _ShardMembership(drains, Disappearances(services, on_deleted))


class _ShardMembership(Membership):
    def __init__(self, drains: Drains, disappearances: Disappearances) -> None:
        self._drains, self._disappearances = drains, disappearances
        self.queues = [disappearances.queue]
        self.on_delete_event, self.on_missing = disappearances.on_event, disappearances.on_missing

    async def was_deleted(self, last: Resource) -> bool:
        return await self._disappearances.was_deleted(last)

    async def lets_go(self, scope: Scope) -> bool:
        return await self._drains.lets_go(scope)


def _may_have_children(owner: Resource) -> bool:
    """An owner gets its finalizer before any child. If it has lost the finalizer, it still has a status."""
    status = getattr(owner, "status", None)
    return bool(owner.metadata.finalizers or (status is not None and to_json(status)))
