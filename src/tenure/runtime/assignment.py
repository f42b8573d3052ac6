"""The share of a kind's objects that another program has assigned to this process, by a label."""

from __future__ import annotations

import dataclasses

from tenure.kube.model.resource import Resource

# Every process must leave these labels to that program, whether or not it has an assignment itself.
ASSIGNED_PREFIX = "shard.alpha.sharding.timebertt.dev/"
RECALLED_PREFIX = "drain.alpha.sharding.timebertt.dev/"


@dataclasses.dataclass(frozen=True)
class Assignment:
    label: str
    value: str

    @property
    def selector(self) -> str:
        return f"{self.label}={self.value}"

    def has(self, obj: Resource) -> bool:
        return obj.metadata.labels.get(self.label) == self.value
