"""Addresses whose claim went without a teardown. Their pool owns them too, so no cascade takes them."""

from __future__ import annotations

import functools
from typing import Any

from tenure import Context, Controller, OwnerReference, Permission, controller, kind_of
from tenure.controllers.capi import ipam as capi
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.metal3.addresses.claims import FLAVOURS, Flavour
from tenure.controllers.metal3.addresses.pools import follow_pool
from tenure.controllers.metal3.addresses.tables import claim_of, pool_of
from tenure.controllers.metal3.models.pools import IPPool
from tenure.controllers.metal3.neighbours.upstream import Upstream

_KEPT = "tenure.dev/kept"
"""The runtime's note on an address whose claim is expected back, as during `tenure undelete`."""


def leftover_controllers(upstream: Upstream) -> list[Controller[Any]]:
    return [
        controller(
            flavour.address,
            name=flavour.name.replace("claims", "-leftovers"),
            serves=_is_from_an_ip_pool,
            reads=[flavour.claim, IPPool, Cluster],
            optional=[Cluster, capi.IPAddress],
            permissions=[READ_LEASES, Permission(kind_of(flavour.address).crd_name, ["delete"])],
        )(functools.partial(_release_if_left, flavour, upstream))
        for flavour in FLAVOURS
    ]


def _is_from_an_ip_pool(address: Any) -> bool:
    return pool_of(address) is not None


async def _release_if_left(flavour: Flavour, upstream: Upstream, address: Any, ctx: Context) -> None:
    name, ref = claim_of(address), pool_of(address)
    if not (name and ref) or _KEPT in address.metadata.annotations:
        return
    # A teardown that keeps the address, as for `--cascade=orphan`, takes this finalizer off.
    if flavour.address_finalizer not in address.metadata.finalizers:
        return
    if await ctx.get(flavour.claim, name, status=False):
        return
    pool = await ctx.get(IPPool, ref.name, status=False)
    # A restore brings addresses before claims, but without a reference to the pool as it is now. An
    # address that a person has made to set it aside has none either.
    if pool is None or all(owner.uid != pool.metadata.uid for owner in address.metadata.owner_references):
        return
    await upstream.give_way_on_addresses(ctx)
    await follow_pool(pool, ctx)
    stop_if_annotated(address)
    await follow_cluster(address, address.metadata.labels.get(CLUSTER_NAME), ctx, missing=None)
    claims, addresses = kind_of(flavour.claim), kind_of(flavour.address)
    if await ctx.owner(OwnerReference(api_version=claims.api_version, kind=claims.name, name=name, uid="")):
        return
    # The claims' controller takes its finalizer off, once it too has seen that there is no claim.
    unchanged = {"uid": address.metadata.uid, "resourceVersion": address.metadata.resource_version}
    await ctx.request("DELETE", addresses.path(address.namespace, address.name), {"preconditions": unchanged})
    ctx.event("Released", f"{address.spec.address} is released, since its claim {name} has gone")
