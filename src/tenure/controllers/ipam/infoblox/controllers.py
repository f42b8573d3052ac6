"""The controllers of Infoblox instances, of their pools, and of the claims on those."""

from __future__ import annotations

import dataclasses
import ipaddress
from typing import Any

from tenure import Context, Inherited, Outcome, Secret, Wait, controller, replace, report_ready
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam import outside
from tenure.controllers.ipam.claims import Lease, Pools, provider
from tenure.controllers.ipam.hostnames import (
    BETWEEN_CLAIM_AND_MACHINE,
    HOSTNAME,
    choose_hostname,
    stored_hostname,
)
from tenure.controllers.ipam.infoblox.driver import HostAddresses, HostSite
from tenure.controllers.ipam.infoblox.models import InfobloxInstance, InfobloxIPPool
from tenure.controllers.ipam.infoblox.wapi import Wapi, connect, get_instance

_SLOT = "address"
_POOLS = Pools(InfobloxIPPool)


def _report_instance(outcome: Outcome[Any]) -> Any:
    valid = outcome.state == "ready"
    return report_ready(dataclasses.replace(outcome, reason="ConfigurationValid") if valid else outcome)


@controller(
    InfobloxInstance,
    reads=[Secret],
    filtered=False,
    report=_report_instance,
    resync=outside.RECHECK_SECONDS,
)
async def infoblox_instances(instance: InfobloxInstance, ctx: Context) -> None:
    spec = instance.spec
    with outside.checking():
        async with connect(ctx, instance) as grid:
            if not (spec.default_network_view or spec.default_dns_view):
                await grid.exists("networkview", name="default")  # Only a request tests the credentials.
            await _check_views(grid, spec.default_network_view, spec.default_dns_view)


@outside.pool_controller(InfobloxIPPool, reads=[InfobloxInstance, Secret])
async def infoblox_pools(pool: InfobloxIPPool, ctx: Context) -> None:
    instance = await get_instance(ctx, pool.spec.instance.name)
    network_view, dns_view = pool.spec.views(instance.spec)
    if instance.spec.default_network_view and not pool.spec.network_view:
        ctx.amend(spec=replace(pool.spec, network_view=network_view))
    with outside.checking():
        async with connect(ctx, instance) as grid:
            await _check_views(grid, network_view, dns_view if pool.spec.dns_zone else "")
            for subnet in pool.spec.subnets:
                if not await grid.has_network(subnet, network_view):
                    raise Wait("NetworkNotFound", f'network view "{network_view}" has no {subnet.cidr}')


async def _check_views(grid: Wapi, network_view: str, dns_view: str) -> None:
    if network_view and not await grid.exists("networkview", name=network_view):
        raise Wait("NetworkViewNotFound", f'the grid has no network view "{network_view}"')
    if dns_view and not await grid.exists("view", name=dns_view):
        raise Wait("DNSViewNotFound", f'the grid has no DNS view "{dns_view}"')


async def _site(pool: InfobloxIPPool, hostname: str, ctx: Context) -> HostSite:
    instance = await get_instance(ctx, pool.spec.instance.name)
    network_view, dns_view = pool.spec.views(instance.spec)
    return HostSite(
        instance=instance.name,
        network_view=network_view,
        dns_view=dns_view if pool.spec.dns_zone else "",
        dns_zone=pool.spec.dns_zone,
        hostname=hostname,
        # An address can be inherited from a pool that is not valid.
        subnets=tuple(subnet for subnet in pool.spec.subnets if not any(subnet.problems(""))),
    )


async def _inherit(claim: IPAddressClaim, ctx: Context) -> list[Inherited]:
    held = await ctx.get(IPAddress, claim.name)
    if held and held.spec.pool_ref == claim.spec.pool_ref:
        return await _inherit_address(held, ctx, stored_hostname(claim))
    if not stored_hostname(claim):
        return []
    pool = await outside.pool_to_inherit_from(_POOLS, claim, ctx)
    ctx.event(
        "NothingPublished",
        f"the claim has no IPAddress, so no unmarked address on host record {stored_hostname(claim)} counts "
        "as its own; if that record exists, check whether it is still needed",
        warning=True,
    )
    return [Inherited(_SLOT, HostAddresses, await _site(pool, stored_hostname(claim), ctx))]


async def _inherit_address(held: IPAddress, ctx: Context, hostname: str = "") -> list[Inherited]:
    pool = await outside.pool_to_inherit_from(_POOLS, held, ctx)
    # In a zone the name came from a Machine, which may be gone. The address finds the record then.
    site = await _site(pool, hostname or ("" if pool.spec.dns_zone else held.name), ctx)
    return [Inherited(_SLOT, HostAddresses, site, _canonical(held))]


@provider(
    "infoblox-claims",
    _POOLS,
    reads=[InfobloxInstance, Secret],
    looks_up=BETWEEN_CLAIM_AND_MACHINE,
    drivers=[HostAddresses],
    inherit=_inherit,
    orphaned=_inherit_address,
)
async def infoblox_claims(
    claim: IPAddressClaim, pool: InfobloxIPPool, held: IPAddress | None, ctx: Context
) -> Lease:
    site = ctx.recorded(_SLOT, HostAddresses)
    if site is None:
        if held is None:
            await outside.wait_if_unready(pool, ctx)
        site = await _site(pool, await choose_hostname(claim, pool.spec.dns_zone, ctx), ctx)
    if site.hostname and not stored_hostname(claim):
        ctx.amend(annotations={HOSTNAME: site.hostname})
    async with outside.waiting_for_room(pool, ctx):
        found = await ctx.external(_SLOT, HostAddresses, site, _canonical(held) if held else None)
    return outside.lease(found.address, site.subnets, held)


def _canonical(held: IPAddress) -> str:
    return str(ipaddress.ip_address(held.spec.address))
