"""The controllers of NetBox pools and of the claims on them."""

from __future__ import annotations

from tenure import Context, Inherited, Secret
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam import outside
from tenure.controllers.ipam.claims import Lease, Pools, provider
from tenure.controllers.ipam.hostnames import BETWEEN_CLAIM_AND_MACHINE, choose_hostname, stored_hostname
from tenure.controllers.ipam.netbox.api import connect
from tenure.controllers.ipam.netbox.driver import NetBoxAddresses, NetBoxSite
from tenure.controllers.ipam.netbox.models import NetBoxIPPool

_SLOT = "address"
_POOLS = Pools(NetBoxIPPool)


@outside.pool_controller(NetBoxIPPool, reads=[Secret])
async def netbox_pools(pool: NetBoxIPPool, ctx: Context) -> None:
    name = pool.spec.credentials_secret_ref.name
    secret = await ctx.need(Secret, name, reason="AuthenticationFailed")
    with outside.checking():
        async with connect(secret) as netbox:
            vrf = await netbox.vrf(pool.spec.vrf)
            await netbox.tenant(pool.spec.tenant)
            for subnet in pool.spec.subnets:
                await netbox.source(subnet, vrf)
                if not subnet.range and (ranges := await netbox.open_ranges(subnet, vrf)):
                    message = (
                        f"{subnet} also hands out the addresses of IP range {', '.join(ranges[:10])}; "
                        'if they are reserved, set "Mark populated" on the range in NetBox'
                    )
                    ctx.event("RangeNotPopulated", message, warning=True)


def _site(pool: NetBoxIPPool, dns_name: str) -> NetBoxSite:
    spec = pool.spec
    return NetBoxSite(
        login=spec.credentials_secret_ref,
        subnets=spec.subnets,
        vrf=spec.vrf,
        tenant=spec.tenant,
        dns_name=dns_name,
    )


async def _inherit(user: IPAddressClaim | IPAddress, ctx: Context) -> list[Inherited]:
    """For a claim that has lost its ledger, or an address that has lost its claim. The marker finds it."""
    pool = await outside.pool_to_inherit_from(_POOLS, user, ctx)
    return [Inherited(_SLOT, NetBoxAddresses, _site(pool, stored_hostname(user)))]


@provider(
    "netbox-claims",
    _POOLS,
    looks_up=BETWEEN_CLAIM_AND_MACHINE,
    drivers=[NetBoxAddresses],
    inherit=_inherit,
    orphaned=_inherit,
)
async def netbox_claims(
    claim: IPAddressClaim, pool: NetBoxIPPool, held: IPAddress | None, ctx: Context
) -> Lease:
    site = ctx.recorded(_SLOT, NetBoxAddresses)
    if site is None:
        if held is None:
            await outside.wait_if_unready(pool, ctx)
        site = _site(pool, await _dns_name(claim, pool.spec.dns_zone, ctx))
    published = f"{held.spec.address}/{held.spec.prefix}" if held else None
    async with outside.waiting_for_room(pool, ctx):
        found = await ctx.external(_SLOT, NetBoxAddresses, site, published)
    return outside.lease(found.ip, site.subnets, held)


async def _dns_name(claim: IPAddressClaim, zone: str, ctx: Context) -> str:
    if zone and (stored_hostname(claim) or claim.metadata.owner_references):
        return await choose_hostname(claim, zone, ctx)
    return f"{claim.name}.{zone}" if zone else stored_hostname(claim)
