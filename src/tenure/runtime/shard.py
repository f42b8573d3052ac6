"""The labels by which the sharder of kubernetes-controller-sharding gives objects to a process."""

from __future__ import annotations

import dataclasses
import functools

from tenure.kube.model.resource import Resource

RING_LABEL = "alpha.sharding.timebertt.dev/controllerring"
SHARD_PREFIX = "shard.alpha.sharding.timebertt.dev/"
DRAIN_PREFIX = "drain.alpha.sharding.timebertt.dev/"


@dataclasses.dataclass(frozen=True)
class Shard:
    ring: str
    name: str

    @functools.cached_property
    def label(self) -> str:
        return SHARD_PREFIX + self.ring

    @functools.cached_property
    def drain_label(self) -> str:
        return DRAIN_PREFIX + self.ring

    @property
    def selector(self) -> str:
        return f"{self.label}={self.name}"

    def has(self, obj: Resource) -> bool:
        return obj.metadata.labels.get(self.label) == self.name

    def must_give_up(self, obj: Resource) -> bool:
        return self.drain_label in obj.metadata.labels
