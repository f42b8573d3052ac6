"""A Metal3Data's addresses: one IP claim for each pool, of the kind that the pool's IPAM serves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from tenure import Context, Meta, Resource, Wait, find_condition, kind_of, replace
from tenure.controllers.capi import ipam as capi
from tenure.controllers.metal3.models.fields import PoolRef
from tenure.controllers.metal3.models.foreign import IPClaim, IPClaimSpec, Lease, Metal3IPAddress
from tenure.controllers.metal3.models.kinds import GROUP, Metal3Data, Reference
from tenure.controllers.metal3.rendering.inputs import Leases

C = TypeVar("C", IPClaim, capi.IPAddressClaim)

ALLOCATION_FAILED = "AllocationFailed"
ADDRESS_PENDING = "AddressPending"
FAILED_PREFIX = "IP Allocation for "

_FAILURES = ("PoolExhausted", "PoolNotReady", "AllocationFailed")
_SOONEST_RETRY, _LATEST_RETRY = timedelta(seconds=2), timedelta(seconds=60)


async def keep_ip_claims(data: Metal3Data, ctx: Context) -> None:
    """Repairs the IP claims that exist. They stay for as long as the data, whatever the template says now."""
    for claim in [*await ctx.children(IPClaim), *await ctx.children(capi.IPAddressClaim)]:
        if not claim.deleting:
            await ctx.owns(replace(claim, metadata=Meta(name=claim.name, labels=data.metadata.labels)))


async def obtain_leases(data: Metal3Data, pools: Sequence[PoolRef], host: str | None, ctx: Context) -> Leases:
    """A lease from every pool, or a wait. New IPClaims are named after `host` if that is given."""
    leases: dict[str, Lease] = {}
    waits: list[Wait] = []
    for pool in pools:
        try:
            lease = _from_metal3(data, pool, host, ctx) if pool.is_metal3 else _from_capi(data, pool, ctx)
            leases[pool.name] = await lease
        except Wait as wait:
            waits.append(wait)
    if waits:
        raise min(waits, key=lambda wait: wait.reason != ALLOCATION_FAILED)
    return leases


async def _from_metal3(data: Metal3Data, pool: PoolRef, host: str | None, ctx: Context) -> Lease:
    claim = next((own for own in await ctx.children(IPClaim) if own.spec.pool.name == pool.name), None)
    if claim and not claim.status.address.name and (claim.deleting or claim.status.error_message):
        if not claim.deleting and (due := _retry_time(data, claim)) > datetime.now(UTC):
            ctx.wake_at(due)
            raise _failed(pool, claim.status.error_message)
        # Metal3's IPAM never looks at a failed claim again.
        await _discard(claim, ctx)
        claim = None
    if claim is None:
        labels = {f"{GROUP}/data-name": data.name, f"{GROUP}/pool-name": pool.name} if host else {}
        spec = IPClaimSpec(pool=Reference(name=pool.name, namespace=data.namespace))
        claim = await _create(
            IPClaim(metadata=_meta(data, f"{host or data.name}-{pool.name}", labels), spec=spec), ctx
        )
    if claim.status.error_message:
        raise _failed(pool, claim.status.error_message)
    name = claim.status.address.name
    address = await ctx.get(Metal3IPAddress, name) if name else None
    if address is None or not _given_to(claim, address):
        raise Wait(ADDRESS_PENDING, f"waiting for the address of {claim.ref}")
    return address.spec


async def _from_capi(data: Metal3Data, pool: PoolRef, ctx: Context) -> Lease:
    spec = capi.ClaimSpec(pool_ref=capi.PoolRef(api_group=pool.api_group, kind=pool.kind, name=pool.name))
    owned = await ctx.children(capi.IPAddressClaim)
    claim = next((own for own in owned if own.spec.pool_ref == spec.pool_ref), None)
    if claim and claim.deleting:
        # Its provider releases the address without waiting for our finalizer.
        await _discard(claim, ctx)
        claim = None
    if claim is None:
        metadata = _meta(data, f"{data.name}-{pool.name}", {})
        claim = await _create(capi.IPAddressClaim(metadata=metadata, spec=spec), ctx)
    given = claim.status.address_ref
    address = await ctx.get(capi.IPAddress, given.name) if given else None
    if address and _given_to(claim, address):
        return Lease(address=address.spec.address, prefix=address.spec.prefix, gateway=address.spec.gateway)
    ready = find_condition(claim.status.conditions, "Ready")
    if ready and ready.status == "False" and ready.reason in _FAILURES:
        raise _failed(pool, ready.message or ready.reason)
    raise Wait(ADDRESS_PENDING, f"waiting for the address of {claim.ref}")


def _given_to(claim: Resource, address: Resource) -> bool:
    """False for the address of an earlier claim of that name, which a late watch may still show."""
    owners = [owner.uid for owner in address.metadata.owner_references if owner.kind == kind_of(claim).name]
    return not owners or claim.metadata.uid in owners


def _meta(data: Metal3Data, name: str, labels: Mapping[str, str]) -> Meta:
    return Meta(name=name, labels={**data.metadata.labels, **labels})


async def _create(claim: C, ctx: Context) -> C:
    if other := await ctx.get(type(claim), claim.name):
        raise Wait(ADDRESS_PENDING, f"waiting for {other.ref}, which has another owner, to go")
    return await ctx.owns(claim)


async def _discard(claim: Resource, ctx: Context) -> None:
    try:
        await ctx.discard(claim)
    except Wait as wait:
        raise Wait(ADDRESS_PENDING, str(wait)) from None


def _retry_time(data: Metal3Data, failed: IPClaim) -> datetime:
    """Each wait equals the time spent so far, within limits.

    The runtime's backoff cannot pace this, as each new claim's failure triggers a reconcile at once.
    """
    now = datetime.now(UTC)
    first, latest = data.metadata.creation_timestamp or now, failed.metadata.creation_timestamp or now
    return latest + min(max(latest - first, _SOONEST_RETRY), _LATEST_RETRY)


def _failed(pool: PoolRef, why: str | None) -> Wait:
    return Wait(ALLOCATION_FAILED, f"{FAILED_PREFIX}{pool.name} failed : {why}")
