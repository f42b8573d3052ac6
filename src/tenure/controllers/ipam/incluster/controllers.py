"""The controllers of in-cluster pools and of their claims."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from tenure import Context, Controller, Wait, controller
from tenure.controllers.capi.addresses import format_address
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import POOL_EXHAUSTED, PROTECT_POOL, Lease, provider
from tenure.controllers.ipam.incluster.models import (
    AddressPool,
    GlobalInClusterIPPool,
    GlobalInClusterPrefixPool,
    InClusterIPPool,
    InClusterPrefixPool,
    Pool,
    PoolStatus,
)
from tenure.controllers.ipam.incluster.usage import ADDRESSES, POOLS, count


async def _sit_out_grace_period(claim: IPAddressClaim, pool: Pool, ctx: Context) -> None:
    period = pool.spec.address_reuse_grace_period_seconds if isinstance(pool, AddressPool) else None
    if not period or pool.deleting or claim.metadata.deletion_timestamp is None:
        return
    end = claim.metadata.deletion_timestamp + timedelta(seconds=period)
    seconds = (end - datetime.now(UTC)).total_seconds()
    if seconds > 0 and await ctx.get(IPAddress, claim.name):
        message = f"{pool.ref} keeps the address from reuse until {end:%Y-%m-%d %H:%M:%S} UTC"
        raise Wait("ReuseGracePeriod", message, seconds=seconds)


@provider("incluster-claims", POOLS, gate=_sit_out_grace_period)
async def incluster_claims(claim: IPAddressClaim, pool: Pool, held: IPAddress | None, ctx: Context) -> Lease:
    if held:
        return Lease(held.spec.address, held.spec.prefix, held.spec.gateway)
    layout = pool.layout
    span = await ctx.allocate(
        ADDRESSES, pool, lambda taken: taken.lowest_free(layout.allocatable, layout.block)
    )
    if span is None:
        raise Wait(POOL_EXHAUSTED, f"{pool.ref} has nothing free")
    return Lease(format_address(span.start), layout.prefix, pool.spec.gateway)


async def _count(pool: Pool, ctx: Context) -> PoolStatus:
    return PoolStatus(ip_addresses=count(pool, *await ctx.taken(ADDRESSES, pool)))


async def _wait_for_addresses(pool: Pool, ctx: Context) -> None:
    await ctx.none_left(ADDRESSES, pool.ref)


def _pool_controller(model: type[Pool]) -> Controller[Pool]:
    # Filtered claims may share an unlabelled pool, which must be counted and protected all the same.
    declare = controller(
        model,
        finalizer=PROTECT_POOL,
        reads=[IPAddress],
        gate=_wait_for_addresses,
        filtered=False,
        coalesce=0.25,
    )
    return declare(_count)


ip_pools = _pool_controller(InClusterIPPool)
global_ip_pools = _pool_controller(GlobalInClusterIPPool)
prefix_pools = _pool_controller(InClusterPrefixPool)
global_prefix_pools = _pool_controller(GlobalInClusterPrefixPool)
