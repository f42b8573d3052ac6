"""The claims that name a pool, and their IPAddresses.

A claim gets no finalizer and stays the owner of its IPAddress, so that upstream can take the pool back. That
is why the IPAddress is not the pool's child, and is written by a plain request.
"""

from __future__ import annotations

from tenure import (
    ApiError,
    Context,
    Controller,
    Index,
    Meta,
    OwnerReference,
    Paused,
    Resource,
    Wait,
    controller,
    kind_of,
    to_json,
)
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, is_paused
from tenure.controllers.capi.ipam import AddressSpec, IPAddress, IPAddressClaim, NameRef, PoolRef
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.openstack.models.cluster import GROUP
from tenure.controllers.openstack.models.pool import OpenStackFloatingIPPool
from tenure.controllers.openstack.pools.loans import record_of
from tenure.controllers.openstack.steps.owner import passed_on
from tenure.controllers.openstack.steps.upstream import Upstream

_FINALIZER = f"openstackfloatingippool.{GROUP}/delete-floating-ip"
_MOVING = "clusterctl.cluster.x-k8s.io/delete-for-move"


def _is_ours(pool: PoolRef) -> bool:
    return pool.kind == kind_of(OpenStackFloatingIPPool).name


def _pool_of(obj: IPAddress | IPAddressClaim) -> list[tuple[str, str]]:
    return [(obj.namespace, obj.spec.pool_ref.name)] if _is_ours(obj.spec.pool_ref) else []


CLAIMS: Index[IPAddressClaim] = Index(IPAddressClaim, _pool_of)
ADDRESSES: Index[IPAddress] = Index(IPAddress, _pool_of)


async def is_held_still(obj: IPAddress | IPAddressClaim, ctx: Context) -> bool:
    """Whether it is paused or being moved. A living one also waits for a Cluster that is not there yet."""
    name = getattr(obj.spec, "cluster_name", None) or obj.metadata.labels.get(CLUSTER_NAME)
    cluster = await ctx.get(Cluster, name, status=False) if name else None
    paused = (cluster.spec.paused or is_paused(cluster)) if cluster else bool(name and not obj.deleting)
    return paused or is_paused(obj) or _MOVING in obj.metadata.annotations


async def give(claim: IPAddressClaim, address: str, ctx: Context) -> None:
    kind, ours = kind_of(claim), kind_of(IPAddress)
    owner = OwnerReference(
        api_version=kind.api_version, kind=kind.name, name=claim.name, uid=claim.metadata.uid
    )
    labels = passed_on(claim) | ({CLUSTER_NAME: claim.spec.cluster_name} if claim.spec.cluster_name else {})
    metadata = Meta(name=claim.name, labels=labels, finalizers=(_FINALIZER,), owner_references=(owner,))
    spec = AddressSpec(
        claim_ref=NameRef(name=claim.name), pool_ref=claim.spec.pool_ref, address=address, prefix=32
    )
    body = {
        "apiVersion": ours.api_version,
        "kind": ours.name,
        "metadata": to_json(metadata),
        "spec": to_json(spec),
    }
    try:
        await ctx.request("POST", _path(IPAddress, claim.namespace), body)
    except ApiError as error:
        if error.code != 409:  # The cache has yet to show the IPAddress that we made.
            raise


async def point(claim: IPAddressClaim, address: IPAddress, ctx: Context) -> None:
    """An IPAddress of an earlier claim of this name is about to be collected, and is not used."""
    owners = [each.uid for each in address.metadata.owner_references if each.kind == kind_of(claim).name]
    if not address.deleting and owners in ([], [claim.metadata.uid]):
        change = {"metadata": {"uid": claim.metadata.uid}, "status": {"addressRef": {"name": address.name}}}
        await ctx.request("PATCH", f"{_path(IPAddressClaim, claim.namespace)}/{claim.name}/status", change)


def _path(model: type[Resource], namespace: str) -> str:
    return f"/apis/{kind_of(model).api_version}/namespaces/{namespace}/{kind_of(model).plural}"


def address_controller(upstream: Upstream) -> Controller[IPAddress]:
    """Keeps a deleted IPAddress until its pool has seen it go."""

    async def pause(address: IPAddress, ctx: Context) -> None:
        await upstream.give_way(ctx)
        if _MOVING not in address.metadata.annotations and await is_held_still(address, ctx):
            raise Paused(f"{address.ref} or its Cluster is paused")

    async def taken_back(address: IPAddress, ctx: Context) -> None:
        pool = await ctx.get(OpenStackFloatingIPPool, address.spec.pool_ref.name, status=False)
        loan = pool and not pool.deleting and (record_of(pool).loans or {}).get(address.spec.address)
        if pool and loan and loan.claim == address.name:
            raise Wait("InUse", f"waiting for {pool.ref} to take {address.spec.address} back")

    async def hold(address: IPAddress, ctx: Context) -> None:
        pass

    declare = controller(
        IPAddress,
        name="openstack-floating-ip",
        finalizer=_FINALIZER,
        serves=lambda address: _is_ours(address.spec.pool_ref),
        shares_finalizer=True,
        filtered=False,
        reads=[OpenStackFloatingIPPool, Cluster],
        optional=[Cluster],
        permissions=[READ_LEASES],
        pause=pause,
        gate=taken_back,
    )
    return declare(hold)
