"""Label sync: a Node gets its host's labels with the prefixes that the Metal3Cluster lists."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from tenure import Context, Controller, Failure, Outcome, Secret, TenureError, controller
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.metal3.clusters.controller import cluster_name, follow_pauses
from tenure.controllers.metal3.models.clusters import ClusterStatus, Metal3Cluster
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.host_selector import SUBDOMAIN
from tenure.controllers.metal3.models.hosts import HOST_PAUSED, BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.neighbours.upstream import Upstream
from tenure.controllers.metal3.neighbours.workload import Workload

PREFIXES = "metal3.io/metal3-label-sync-prefixes"


def label_controller(upstream: Upstream) -> Controller[Metal3Cluster]:
    async def pause(cluster: Metal3Cluster, ctx: Context) -> None:
        await upstream.give_way(ctx)
        await follow_pauses(cluster, ctx)

    declare = controller(
        Metal3Cluster,
        name="metal3-label-sync",
        serves=lambda cluster: PREFIXES in cluster.metadata.annotations,
        reads=[Cluster, Machine, Metal3Machine, BareMetalHost, Secret],
        optional=[Cluster],
        permissions=[READ_LEASES],
        pause=pause,
        report=_leave_the_status,
        coalesce=2.0,
        resync=60.0,  # Nodes are not watched.
    )
    return declare(_sync)


def label_changes(
    host: Mapping[str, str], node: Mapping[str, str], prefixes: Collection[str]
) -> dict[str, str | None]:
    synced = {key for key in (*host, *node) if key.rpartition("/")[0] in prefixes}
    return {key: host.get(key) for key in synced if host.get(key) != node.get(key)}


async def _sync(cluster: Metal3Cluster, ctx: Context) -> None:
    prefixes = {part.strip() for part in cluster.metadata.annotations[PREFIXES].split(",")} - {""}
    if wrong := sorted(prefix for prefix in prefixes if not SUBDOMAIN.fullmatch(prefix)):
        problem = f"annotation {PREFIXES}: {wrong[0][:100]!r} is not a DNS subdomain, so no label is copied"
        raise Failure("InvalidAnnotation", problem, permanent=True)
    name = cluster_name(cluster)
    pairs = await _hosts_by_node(name, ctx) if prefixes and name else {}
    if not pairs:
        return
    workload, errors = await Workload.of(name, ctx), []
    for node in await workload.nodes():
        host = pairs.get((node.name, node.spec.provider_id))
        if host and (changes := label_changes(host.metadata.labels, node.metadata.labels, prefixes)):
            try:
                await workload.patch(node, {"metadata": {"labels": changes}})
            except TenureError as error:
                errors.append(error)
    if errors:
        raise TenureError(f"cannot label {len(errors)} Nodes") from errors[0]


async def _hosts_by_node(cluster: str, ctx: Context) -> dict[tuple[str, str], BareMetalHost]:
    """By the name and the provider ID that the Node must have."""
    pairs = {}
    for host in await ctx.list(BareMetalHost, labels={CLUSTER_NAME: cluster}):
        if HOST_PAUSED in host.metadata.annotations or not host.machine:
            continue
        metal3_machine = await ctx.get(Metal3Machine, host.machine, status=False)
        owner = owner_of(metal3_machine, Machine) if metal3_machine else None
        machine = await ctx.get(Machine, owner.name) if owner else None
        if metal3_machine and metal3_machine.spec.provider_id and machine and machine.status.node_ref:
            pairs[machine.status.node_ref.name, metal3_machine.spec.provider_id] = host
    return pairs


def _leave_the_status(outcome: Outcome[ClusterStatus]) -> ClusterStatus:
    """A failure here is an event. It does not make the cluster unready."""
    return outcome.stored
