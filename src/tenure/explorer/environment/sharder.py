"""Plays the sharder of a ring with two shards, for the fault `reassigned`."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Container, Sequence
from typing import Any, NoReturn

from tenure.explorer.environment.supervisor import RING, SHARDS, controllers_of
from tenure.explorer.kubernetes.cluster import Cluster
from tenure.explorer.scenario import Controllers, Scenario, versions_of
from tenure.kube.client.api import MERGE_PATCH
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.decoding import metadata_of
from tenure.kube.model.resource import Kind
from tenure.lifecycle.declare.controller import Controller
from tenure.runtime.assignment import ASSIGNED_PREFIX
from tenure.sharding.ring import check_shardable, is_controlled

_LABEL = ASSIGNED_PREFIX + RING
_SYNC_EVERY = 0.2


def shardable(scenario: Scenario) -> list[Controller[Any]]:
    """The controllers of every version, or none if the subject cannot run as shards."""
    controllers: list[Controller[Any]] = []
    for version in versions_of(scenario):
        if not isinstance(version, Controllers):
            return []
        controllers += controllers_of(version)
    with contextlib.suppress(TenureError):
        check_shardable(controllers)
        return controllers
    return []


class Sharder:
    """Gives all objects to one shard. It never writes to those in `untouched`, by `Kind name`."""

    def __init__(
        self, cluster: Cluster, controllers: Sequence[Controller[Any]], untouched: Container[str]
    ) -> None:
        if not controllers:
            raise TenureError("the fault `reassigned` needs Controllers that can be sharded")
        self._cluster, self._untouched = cluster, untouched
        ring = [controller.kind for controller in controllers]
        children = (owned.kind for c in controllers for owned in c.owns if is_controlled(owned, ring))
        self._ring, self._children = dict.fromkeys(ring), dict.fromkeys(children)
        self._one_sync = asyncio.Lock()
        cluster.labels[_LABEL] = SHARDS[0]

    async def run(self) -> NoReturn:
        """Labels what the controllers make, and what has lost its label."""
        while True:
            await asyncio.sleep(_SYNC_EVERY)
            await self._sync()

    async def reassign(self) -> None:
        """Moves every object with no drain, as from a dead shard. But that one runs on, which is harder."""
        labels = self._cluster.labels
        labels[_LABEL] = SHARDS[labels[_LABEL] == SHARDS[0]]
        await self._sync()

    async def _sync(self) -> None:
        async with self._one_sync:
            shard = self._cluster.labels[_LABEL]
            for kind in self._ring:
                await self._label(kind, f"{_LABEL}!={shard}", shard)
            for kind in self._children:
                await self._label(kind, f"{_LABEL},{_LABEL}!={shard}", shard)

    async def _label(self, kind: Kind, selector: str, shard: str) -> None:
        cluster, client = self._cluster, self._cluster.server.client
        patch = {"metadata": {"labels": {_LABEL: shard}}}
        # The kind's CRD or the object may be missing, or a webhook down. The next sync tries again.
        with contextlib.suppress(ApiError):
            async for page in client.pages(
                kind.path(cluster.namespace), selector=selector, metadata_only=True
            ):
                for name in (metadata_of(item).name for item in page.items or ()):
                    if f"{kind.name} {cluster.neutral(name)}" not in self._untouched:
                        path = kind.path(cluster.namespace, name)
                        await client.send("PATCH", path, patch, content_type=MERGE_PATCH)
