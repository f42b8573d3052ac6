"""The Cluster that an object belongs to, and the two ways of pausing."""

from __future__ import annotations

from tenure import Context, Model, NotInstalled, Paused, Resource, resource
from tenure.controllers.capi import v1beta1

CLUSTER_NAME = "cluster.x-k8s.io/cluster-name"
PAUSED = "cluster.x-k8s.io/paused"


class ClusterSpec(Model):
    """The part of a Cluster's spec that Tenure reads."""

    paused: bool = False
    """Stops every controller from acting on the objects of this Cluster."""


@resource(
    "cluster.x-k8s.io/v1beta2",
    foreign=True,
    short_names=["cl"],
    categories=["cluster-api"],
    older=[v1beta1.SAME_FIELDS],
)
class Cluster(Resource):
    """A Kubernetes cluster under Cluster API."""

    spec: ClusterSpec = ClusterSpec()


async def find_cluster(ctx: Context, name: str) -> Cluster | None:
    """The Cluster in the object's namespace. Without Cluster API's CRD there is none."""
    try:
        return await ctx.get(Cluster, name, status=False)
    except NotInstalled:
        return None


def is_paused(obj: Resource) -> bool:
    """The annotation pauses whatever its value, even `false`."""
    return PAUSED in obj.metadata.annotations


def stop_if_annotated(obj: Resource) -> None:
    if is_paused(obj):
        raise Paused(f"{obj.ref} has annotation {PAUSED}")


def stop_if_paused(cluster: Cluster) -> None:
    if cluster.spec.paused:
        raise Paused(f"{cluster.ref} has spec.paused")
