"""Cluster API's pause, which stops its controllers and their providers from deleting too."""

from __future__ import annotations

from tenure.doctor.causes.graph import Cause
from tenure.doctor.sources.fields import text, value
from tenure.doctor.sources.source import Item, Source
from tenure.kube.model.resource import Ref

_GROUP = "cluster.x-k8s.io"
_PAUSED = f"{_GROUP}/paused"
_CLUSTER_NAME = f"{_GROUP}/cluster-name"
_UNLESS_MOVING = "unless a clusterctl move is under way: "


async def pause_of(source: Source, item: Item, finalizer: str) -> Cause | None:
    """Only for Cluster API's finalizers. Nothing says that another controller honours the pause."""
    return await _own_or_clusters(source, item) if _is_cluster_apis(finalizer.partition("/")[0]) else None


async def of_object(source: Source, item: Item) -> Cause | None:
    return await _own_or_clusters(source, item) if _is_cluster_apis(item.kind.group) else None


def _is_cluster_apis(domain: str) -> bool:
    return f".{domain}".endswith(f".{_GROUP}")


async def _own_or_clusters(source: Source, item: Item) -> Cause | None:
    if cause := await paused(source, item):
        return cause
    name = text(await source.body(item), "spec.clusterName") or item.meta.labels.get(_CLUSTER_NAME)
    cluster = await source.peek(Ref(_GROUP, "Cluster", item.meta.namespace, name)) if name else None
    return await paused(source, cluster) if cluster else None


async def paused(source: Source, item: Item) -> Cause | None:
    if _PAUSED in item.meta.annotations:
        evidence, step = f"it has annotation {_PAUSED}", f"kubectl annotate {item.argument} {_PAUSED}-"
    elif item.ref[:2] == (_GROUP, "Cluster") and value(await source.body(item), "spec.paused") is True:
        patch = """'{"spec":{"paused":false}}'"""
        evidence, step = "spec.paused is true", f"kubectl patch {item.argument} --type merge -p {patch}"
    else:
        return None
    return Cause("paused", str(item.ref), "it is paused", (evidence,), _UNLESS_MOVING + step)
