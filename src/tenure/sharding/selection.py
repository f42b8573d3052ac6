"""A process that serves only the objects with certain labels, perhaps beside others that serve the rest.

The labels are tested in the process, and its cache holds every object. A watch with a selector would show an
object that loses its label as deleted, and would hide the users and holders that other processes serve.
"""

from __future__ import annotations

from tenure.kube.model.resource import Resource
from tenure.lifecycle.running.partition import Partition
from tenure.lifecycle.state.guards import Guards
from tenure.runtime.index import Buckets
from tenure.runtime.informer import Informer
from tenure.sharding.guards import SharedGuards


class _SelectedGuards(SharedGuards):
    """Guards are lifted in the same three steps as by shards, but the cache knows every user."""

    def _needs_review(self, informer: Informer, dependency: Resource) -> bool:
        return True

    async def _all_users(self, dependency: Resource, since: float) -> Buckets[Resource] | None:
        if dependency.ref in self._asked:
            return None  # The newer request has its own review.
        return await Guards._all_users(self, dependency, since)


class SelectedPartition(Partition):
    guards = _SelectedGuards
