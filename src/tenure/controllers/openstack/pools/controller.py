"""The controller of OpenStackFloatingIPPools. Its ledger has the floating IPs that it allocated."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

from tenure import (
    Context,
    Controller,
    Inherited,
    Namespace,
    Outcome,
    Permission,
    Policy,
    Secret,
    controller,
    merge_conditions,
    replace,
)
from tenure.controllers.capi.cluster import Cluster, stop_if_annotated
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.openstack.drivers.floating_ips import PoolIPs, pool_description
from tenure.controllers.openstack.drivers.marks import marker_of
from tenure.controllers.openstack.models.cluster import GROUP
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.pool import OpenStackFloatingIPPool, PoolStatus
from tenure.controllers.openstack.pools import claims, loans, stock
from tenure.controllers.openstack.steps.conditions import CLOUD_ERROR, login_condition, ready_condition
from tenure.controllers.openstack.steps.upstream import Upstream

_POOL_READY = "OpenstackFloatingIPPoolReadyCondition"


def pool_controller(upstream: Upstream) -> Controller[OpenStackFloatingIPPool]:
    async def pause(pool: OpenStackFloatingIPPool, ctx: Context) -> None:
        await upstream.give_way(ctx)
        stop_if_annotated(pool)

    declare = controller(
        OpenStackFloatingIPPool,
        finalizer=f"openstackfloatingippool.{GROUP}",
        reads=[IPAddressClaim, IPAddress, Cluster],
        may_read=[Namespace],
        optional=[IPAddressClaim, IPAddress, Cluster],
        uses=[OpenStackClusterIdentity, Secret],
        drivers=[PoolIPs],
        permissions=[
            READ_LEASES,
            Permission("ipaddresses.ipam.cluster.x-k8s.io", ["create"]),
            Permission("ipaddressclaims.ipam.cluster.x-k8s.io/status", ["patch"]),
        ],
        pause=pause,
        gate=_addresses_are_gone,
        inherit=_inherit,
        policy=_keep_what_others_have,
        report=_report,
        resync=600,
    )
    return declare(stock.describe)


async def _addresses_are_gone(pool: OpenStackFloatingIPPool, ctx: Context) -> None:
    if pool.deleting:
        await ctx.none_left(claims.ADDRESSES, (pool.namespace, pool.name))


def _keep_what_others_have(pool: OpenStackFloatingIPPool) -> Mapping[str, Policy]:
    record = loans.record_of(pool)
    withheld = [address for address, loan in (record.loans or {}).items() if loan.state == "withheld"]
    kept = {*pool.spec.pre_allocated_floating_ips, *withheld}
    return {slot: "retain" if address in kept else "delete" for slot, address in (record.slots or {}).items()}


async def _inherit(pool: OpenStackFloatingIPPool, ctx: Context) -> list[Inherited]:
    """Pools in other namespaces may have the same name, so a description alone proves nothing."""
    cloud, description = stock.cloud_of(pool, ctx), pool_description(pool.name)
    slots = {address: slot for slot, address in (loans.record_of(pool).slots or {}).items()}
    held = [each.spec.address for each in await ctx.list(claims.ADDRESSES, (pool.namespace, pool.name))]
    known = {*held, *slots, *pool.status.claimed_ips, *pool.status.available_ips}
    known -= {*pool.spec.pre_allocated_floating_ips}
    free = (slot for n in itertools.count(1) if (slot := stock.SLOT.format(n)) not in slots.values())
    found = []
    for ip in sorted(await cloud.own("the floating IPs", "floatingips"), key=lambda ip: ip["id"]):
        address = ip["floating_ip_address"]
        if address in known and (address in slots if marker_of(ip) else ip["description"] == description):
            found.append(Inherited(slots.get(address) or next(free), PoolIPs, cloud.site, ip["id"]))
    return found


def _report(outcome: Outcome[PoolStatus]) -> PoolStatus:
    ready = ready_condition(outcome)
    if outcome.state == "failed" and not outcome.object.deleting:
        lost = any((step.type, step.status) == ("Network", "False") for step in outcome.steps)
        ready = replace(ready, reason="UnableToFindNetwork" if lost else CLOUD_ERROR)
    learnt = [*login_condition(outcome), replace(ready, type=_POOL_READY), ready]
    conditions = merge_conditions(outcome.stored.conditions, learnt, outcome.object.metadata.generation)
    return replace(outcome.status, conditions=conditions)
