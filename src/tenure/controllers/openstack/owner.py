"""The Cluster that an OpenStackCluster belongs to, and what it decides: names, pausing, when to go."""

from __future__ import annotations

from tenure import Context, Paused, Resource, Wait, kind_of
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.machine import Machine

STANDALONE = "tenure.dev/cluster"
"""Names the Cluster in place of an owner reference, where Cluster API is not running to set one."""


def cluster_name(obj: Resource) -> str:
    """Empty if it has no Cluster yet."""
    for owner in obj.metadata.owner_references:
        if (owner.group, owner.kind) == (kind_of(Cluster).group, "Cluster"):
            return owner.name
    # The garbage collector takes the reference off when the Cluster is deleted with orphaning.
    by_label = obj.metadata.labels.get(CLUSTER_NAME, "") if obj.deleting else ""
    return obj.metadata.annotations.get(STANDALONE) or by_label


async def pause(obj: Resource, ctx: Context) -> None:
    stop_if_annotated(obj)
    if name := cluster_name(obj):
        missing = Wait("ClusterMissing", f"Cluster {obj.namespace}/{name} does not exist")
        await follow_cluster(obj, name, ctx, missing=missing)
    elif not obj.deleting:
        raise Paused(f"{obj.ref} has no owner reference to a Cluster yet")


async def machines_are_gone(obj: Resource, ctx: Context) -> None:
    if name := cluster_name(obj):
        await ctx.none_left(Machine, labels={CLUSTER_NAME: name})
