"""The labels by which the sharder of kubernetes-controller-sharding gives objects to a process."""

from __future__ import annotations

import dataclasses
import functools

from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Resource
from tenure.lifecycle.settings import Settings
from tenure.runtime.assignment import ASSIGNED_PREFIX, RECALLED_PREFIX, Assignment

RING_LABEL = "alpha.sharding.timebertt.dev/controllerring"


@dataclasses.dataclass(frozen=True)
class Shard:
    ring: str
    name: str

    @functools.cached_property
    def assignment(self) -> Assignment:
        return Assignment(ASSIGNED_PREFIX + self.ring, self.name)

    @functools.cached_property
    def drain_label(self) -> str:
        return RECALLED_PREFIX + self.ring

    def must_give_up(self, obj: Resource) -> bool:
        return self.drain_label in obj.metadata.labels


def shard_of(settings: Settings) -> Shard | None:
    if bool(settings.shard) != bool(settings.controller_ring):
        raise TenureError("a shard needs both `controller_ring` and `shard`")
    if settings.shard and settings.lease:
        raise TenureError("a shard holds a Lease of its own name, so it takes no `lease`")
    return Shard(settings.controller_ring, settings.shard) if settings.shard else None
