"""What an object belongs to, and what its Cluster decides: names, pausing, when to go."""

from __future__ import annotations

from tenure import Context, Paused, Resource, Wait, kind_of
from tenure.controllers.capi.cluster import (
    CLUSTER_NAME,
    WATCH_FILTER,
    Cluster,
    follow_cluster,
    stop_if_annotated,
)
from tenure.controllers.capi.machine import Machine

STANDALONE = "tenure.dev/cluster"
"""Names the Cluster in place of an owner reference, where Cluster API is not running to set one."""


def owner_named(obj: Resource, model: type[Resource]) -> str | None:
    kind = kind_of(model)
    owners = obj.metadata.owner_references
    return next(
        (owner.name for owner in owners if (owner.group, owner.kind) == (kind.group, kind.name)), None
    )


def passed_on(obj: Resource) -> dict[str, str]:
    """The labels that a child needs to be paused and filtered with its owner."""
    return {key: value for key, value in obj.metadata.labels.items() if key in (CLUSTER_NAME, WATCH_FILTER)}


def cluster_name(obj: Resource) -> str:
    """Empty if it has no Cluster yet."""
    if name := owner_named(obj, Cluster):
        return name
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
    # A gate also runs before a living cluster drops a slot, such as those of a bastion that was disabled.
    if obj.deleting and (name := cluster_name(obj)):
        await ctx.none_left(Machine, labels={CLUSTER_NAME: name})
