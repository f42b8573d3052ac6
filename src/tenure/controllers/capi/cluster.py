"""The Cluster that an object belongs to, and the two ways of pausing."""

from __future__ import annotations

from tenure import Context, Model, Paused, Resource, resource
from tenure.controllers.capi import v1beta1

CLUSTER_NAME = "cluster.x-k8s.io/cluster-name"
WATCH_FILTER = "cluster.x-k8s.io/watch-filter"
PAUSED = "cluster.x-k8s.io/paused"


class InfrastructureRef(Model):
    """The provider's object for a Cluster or a Machine, or the template of one."""

    kind: str = ""
    """Its kind."""
    name: str = ""
    """Its name."""


class ClusterSpec(Model):
    """The part of a Cluster's spec that Tenure reads."""

    paused: bool = False
    """Stops every controller from acting on the objects of this Cluster."""
    infrastructure_ref: InfrastructureRef | None = None


class ClusterInitialization(Model):
    """The steps of a Cluster's creation that are done."""

    infrastructure_provisioned: bool = False
    """Machines may be made."""


class ClusterStatus(Model):
    """The part of a Cluster's status that Tenure reads."""

    initialization: ClusterInitialization = ClusterInitialization()


@resource(
    "cluster.x-k8s.io/v1beta2",
    foreign=True,
    short_names=["cl"],
    categories=["cluster-api"],
    older=[v1beta1.CLUSTER],
)
class Cluster(Resource):
    """A Kubernetes cluster under Cluster API."""

    spec: ClusterSpec = ClusterSpec()
    status: ClusterStatus = ClusterStatus()


def is_paused(obj: Resource) -> bool:
    """The annotation pauses whatever its value, even `false`."""
    return PAUSED in obj.metadata.annotations


def stop_if_annotated(obj: Resource) -> None:
    if is_paused(obj):
        raise Paused(f"{obj.ref} has annotation {PAUSED}")


async def follow_cluster(
    obj: Resource, name: str | None, ctx: Context, *, missing: Exception | None, annotation: bool = False
) -> None:
    """For pause hooks: pauses with the Cluster's spec, or its `annotation` too. List Cluster in `optional=`.

    Without the Cluster, a living object ends with `missing`. A deleting one goes on, or it would never go.
    """
    cluster = await ctx.get(Cluster, name, status=False) if name else None
    if cluster and annotation:
        stop_if_annotated(cluster)
    if cluster and cluster.spec.paused:
        raise Paused(f"{cluster.ref} has spec.paused")
    if missing and not (cluster or obj.deleting):
        raise missing
