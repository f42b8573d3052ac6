"""The Metal3Cluster controller. Nothing has to be built, so a cluster needs only an endpoint."""

from __future__ import annotations

from tenure import Context, Controller, InvalidSpec, Outcome, Paused, controller, replace
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.machine import Machine
from tenure.controllers.capi.upstream import READ_LEASES, LeftToUpstream
from tenure.controllers.metal3.models.clusters import ClusterStatus, Metal3Cluster, Metal3ClusterTemplate
from tenure.controllers.metal3.models.contract import PROVISIONED, condition, with_conditions
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.kinds import GROUP
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.neighbours.upstream import Upstream

CLUSTER_FINALIZER = f"metal3cluster.{GROUP}"
MANAGED_BY = "cluster.x-k8s.io/managed-by"

_INFRASTRUCTURE = "BaremetalInfrastructureReady"
_OLD_NAMES = {"Ready": "Ready", _INFRASTRUCTURE: _INFRASTRUCTURE}


def cluster_controller(upstream: Upstream) -> Controller[Metal3Cluster]:
    async def pause(cluster: Metal3Cluster, ctx: Context) -> None:
        await upstream.give_way(ctx)
        # A cluster that had our finalizer before it was annotated must still be able to go.
        if MANAGED_BY in cluster.metadata.annotations and not cluster.deleting:
            raise Paused(f"{cluster.ref} has annotation {MANAGED_BY}")
        if not (cluster_name(cluster) or cluster.deleting):
            raise Paused(f"{cluster.ref} has no owner reference to a Cluster yet")
        try:
            await follow_pauses(cluster, ctx)
        except Paused as paused:
            raise Paused(str(paused), meanwhile=_only_say_so) from None

    declare = controller(
        Metal3Cluster,
        finalizer=CLUSTER_FINALIZER,
        reads=[Cluster, Machine, Metal3Machine],
        may_read=[Metal3ClusterTemplate],  # Nothing reads it, but this makes its CRD and webhooks Tenure's.
        optional=[Cluster, Machine],
        permissions=[READ_LEASES],
        pause=pause,
        gate=_wait_for_machines,
        report=_report,
    )
    return declare(_serve)


def cluster_name(cluster: Metal3Cluster) -> str:
    if owner := owner_of(cluster, Cluster):
        return owner.name
    # The garbage collector takes the reference off when the Cluster is deleted with orphaning.
    return cluster.metadata.labels.get(CLUSTER_NAME, "") if cluster.deleting else ""


async def follow_pauses(cluster: Metal3Cluster, ctx: Context) -> None:
    stop_if_annotated(cluster)
    await follow_cluster(cluster, cluster_name(cluster), ctx, missing=None)


async def _only_say_so() -> None:
    """With a `meanwhile`, a pause reaches the status."""


async def _serve(cluster: Metal3Cluster, ctx: Context) -> ClusterStatus:
    await ctx.need(Cluster, cluster_name(cluster), status=False)
    status = replace(cluster.status, failure_domains=cluster.spec.failure_domains)
    ctx.publish(status)
    endpoint = cluster.spec.control_plane_endpoint
    if not (endpoint and endpoint.port):
        raise InvalidSpec("spec.controlPlaneEndpoint.port: is required")
    return replace(status, initialization=PROVISIONED)


async def _wait_for_machines(cluster: Metal3Cluster, ctx: Context) -> None:
    if name := cluster_name(cluster):
        for model in (Machine, Metal3Machine):
            await ctx.none_left(model, labels={CLUSTER_NAME: name})


def _report(outcome: Outcome[ClusterStatus]) -> ClusterStatus:
    error, message, is_ready = outcome.error, outcome.full_message, outcome.state == "ready"
    if isinstance(error, LeftToUpstream):
        return outcome.stored
    if isinstance(error, Paused):
        changes = [condition("Paused", True, "Paused", message)]
    else:
        changes = [condition("Paused", False, "NotPaused")]
    if outcome.object.deleting or not isinstance(error, Paused):
        changes.append(condition("Ready", is_ready, outcome.reason, message))
    if isinstance(error, InvalidSpec):
        changes.append(condition(_INFRASTRUCTURE, False, "InvalidConfiguration", message))
    elif is_ready:
        changes.append(condition(_INFRASTRUCTURE, True, "Ready"))
    generation = outcome.object.metadata.generation
    return with_conditions(outcome.status, outcome.stored, changes, generation, _OLD_NAMES)
