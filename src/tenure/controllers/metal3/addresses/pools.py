"""The IPPool controller: it lists a pool's addresses, ties it to its Cluster, and keeps it while in use."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from tenure import (
    Context,
    Controller,
    Outcome,
    OwnerReference,
    Permission,
    Wait,
    controller,
    kind_of,
    to_json,
)
from tenure.controllers.capi import ipam as capi
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.metal3.addresses.tables import HELD, claim_of
from tenure.controllers.metal3.models.fields import METAL3_IPAM
from tenure.controllers.metal3.models.pools import IPPool, PoolStatus
from tenure.controllers.metal3.neighbours.upstream import Upstream

POOL_FINALIZER = f"ippool.{METAL3_IPAM}"

# With the admission plugin OwnerReferencesPermissionEnforcement, changing an object's owners takes this verb.
_SET_OWNERS = Permission(f"ippools.{METAL3_IPAM}", ["delete"])


def pool_controller(upstream: Upstream) -> Controller[IPPool]:
    async def pause(pool: IPPool, ctx: Context) -> None:
        await upstream.give_way_on_addresses(ctx)
        await follow_pool(pool, ctx)

    # Filtered claims may share an unlabelled pool, which must be protected all the same.
    declare = controller(
        IPPool,
        name="metal3-ippools",
        finalizer=POOL_FINALIZER,
        reads=[Cluster, *HELD],
        optional=[Cluster, capi.IPAddress],
        patches=[IPPool],
        permissions=[READ_LEASES, _SET_OWNERS],
        pause=pause,
        gate=_wait_for_addresses,
        report=_report,
        filtered=False,
        coalesce=1.0,
    )
    return declare(_serve)


async def follow_pool(pool: IPPool, ctx: Context) -> None:
    stop_if_annotated(pool)
    await follow_cluster(pool, pool.spec.cluster_name, ctx, missing=None)


async def _serve(pool: IPPool, ctx: Context) -> PoolStatus:
    name = pool.spec.cluster_name
    cluster = await ctx.get(Cluster, name, status=False) if name else None
    if cluster and not cluster.deleting and (changes := _ties(pool, cluster)):
        await ctx.patch(pool, {"metadata": changes})
        raise Wait("Updating", f"{pool.ref} has been tied to {cluster.ref}", seconds=0)
    return await _listed(pool, ctx)


def _ties(pool: IPPool, cluster: Cluster) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    labels = {CLUSTER_NAME: cluster.name, "cluster.x-k8s.io/provider": "ipam-metal3"}
    if not labels.items() <= pool.metadata.labels.items():
        changes["labels"] = labels
    owners, kind = pool.metadata.owner_references, kind_of(Cluster)
    if all(owner.uid != cluster.metadata.uid for owner in owners):
        owner = OwnerReference(
            api_version=kind.api_version, kind=kind.name, name=cluster.name, uid=cluster.metadata.uid
        )
        others = [
            each
            for each in owners
            if (each.group, each.kind, each.name) != (kind.group, kind.name, owner.name)
        ]
        changes["ownerReferences"] = to_json([*others, owner])
    return changes


async def _listed(pool: IPPool, ctx: Context) -> PoolStatus:
    addresses = [address for held in HELD.values() for address in await ctx.list(held, pool.ref)]
    indexes = {claim_of(address): address.spec.address for address in reversed(addresses)}
    if pool.status.last_updated and indexes == pool.status.indexes:
        return pool.status
    return PoolStatus(indexes=indexes, last_updated=datetime.now(UTC).replace(microsecond=0))


async def _wait_for_addresses(pool: IPPool, ctx: Context) -> None:
    try:
        for held in HELD.values():
            await ctx.none_left(held, pool.ref)
    except Wait:
        ctx.publish(await _listed(pool, ctx))
        raise


def _report(outcome: Outcome[PoolStatus]) -> PoolStatus:
    return outcome.status
