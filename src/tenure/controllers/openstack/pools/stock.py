"""One reconcile of a living pool. An offer is stored in one reconcile, and its IPAddress made in the next."""

from __future__ import annotations

import itertools
from datetime import UTC, datetime, timedelta

from tenure import Context, Wait, replace
from tenure.controllers.capi.ipam import IPAddressClaim
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import PartSite, part_site_for
from tenure.controllers.openstack.drivers.floating_ips import PoolIPs, pool_description
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.models.pool import OpenStackFloatingIPPool, PoolStatus
from tenure.controllers.openstack.models.references import Reference
from tenure.controllers.openstack.models.status import Tagged
from tenure.controllers.openstack.pools import claims, loans
from tenure.controllers.openstack.pools.loans import Holder, Loan
from tenure.controllers.openstack.steps.build import shown
from tenure.controllers.openstack.steps.lookups import Lookups

SLOT = "ip-{}"

_MOST_SLOTS = 1000
_UNTIL_DETACHED, _UNTIL_RELEASED = timedelta(seconds=30), timedelta(seconds=5)


def cloud_of(pool: OpenStackFloatingIPPool, ctx: Context) -> Lookups[PartSite]:
    return Lookups(ctx, PoolIPs, part_site_for(pool.spec.identity_ref, pool.namespace))


async def describe(pool: OpenStackFloatingIPPool, ctx: Context) -> PoolStatus:
    return await _Stock(pool, ctx).run()


class _Stock:
    def __init__(self, pool: OpenStackFloatingIPPool, ctx: Context) -> None:
        self._pool, self._ctx, self._cloud = pool, ctx, cloud_of(pool, ctx)
        self._book = loans.book_of(pool)
        self._slots = {slot: ip for slot, ip in (self._book.slots or {}).items() if ctx.origin(slot)}
        self._loans = dict(self._book.loans or {})
        self._given = pool.spec.pre_allocated_floating_ips
        self._status = pool.status
        self._ips: dict[str, Record] = {}
        """The floating IPs that exist, by address."""
        self._going: set[str] = set()
        """The addresses whose IPAddress is being deleted."""

    async def run(self) -> PoolStatus:
        with self._ctx.step("Login"):
            await self._cloud.log_in()
        waiting = await self._review()
        # Before anything else that can fail, so that a deleted IPAddress does not wait for the cloud.
        self._ctx.amend(notes={loans.BOOK: loans.as_text(self._slots, self._loans)})
        with self._ctx.step("Network"):
            self._status = replace(self._status, floating_ip_network=await self._network())
        listed = await self._cloud.list("the floating IPs", "floatingips")
        self._ips = {ip["floating_ip_address"]: ip for ip in listed}
        try:
            releasing = await self._look_after_slots()
            if releasing and waiting:
                self._ctx.wake_at(datetime.now(UTC) + _UNTIL_RELEASED)
            for claim in waiting:
                await self._serve(claim, may_allocate=not releasing)
        finally:
            self._store()
        return self._status

    async def _review(self) -> list[IPAddressClaim]:
        """Brings the loans up to date. Returns the claims that need an IPAddress, the oldest first."""
        ctx, key = self._ctx, (self._pool.namespace, self._pool.name)
        addresses = {address.name: address for address in await ctx.list(claims.ADDRESSES, key)}
        holders = [
            Holder(name, each.spec.address, each.deleting and not await claims.is_held_still(each, ctx))
            for name, each in addresses.items()
        ]
        self._going = {holder.address for holder in holders if holder.given_back}
        unserved, waiting = set(), []
        for claim in await ctx.list(claims.CLAIMS, key):
            if claim.deleting or claim.status.address_ref:
                continue
            if claim.name not in addresses:
                unserved.add(claim.name)
            if await claims.is_held_still(claim, ctx):
                continue
            if claim.name in addresses:
                await claims.point(claim, addresses[claim.name], ctx)
            else:
                waiting.append(claim)
        ours = set(self._slots.values()).difference(self._given)
        releasable = ours if self._pool.spec.reclaim_policy == "Delete" else ()
        self._loans = loans.reviewed(self._loans, holders, unserved, releasable)
        if (freed := self._pool.metadata.annotations.get(loans.FREE)) is not None:
            for address in set(self._with_state("withheld")).intersection(freed.replace(",", " ").split()):
                del self._loans[address]
            ctx.amend(annotations={loans.FREE: None})
        for address, loan in self._loans.items():
            if loan.state == "withheld" and loan != (self._book.loans or {}).get(address):
                note = f"the IPAddress of {address} went unseen, so the address is kept and not handed out"
                ctx.event("AddressWithheld", note, warning=True)
        return sorted(waiting, key=lambda claim: (claim.metadata.creation_timestamp, claim.name))

    async def _network(self) -> Tagged:
        reference, known = (
            self._pool.spec.floating_ip_network or Reference(),
            self._status.floating_ip_network,
        )
        if known and reference.id in (None, known.id):
            return known
        also = {} if reference.id else {"router:external": "true"}
        return shown(Tagged, await self._cloud.resolve("floatingIPNetwork", "networks", reference, **also))

    async def _look_after_slots(self) -> bool:
        """Asks for the slots that stay. Returns whether any is left out, and so released or let go."""
        releasing = False
        for slot in map(SLOT.format, range(1, _MOST_SLOTS + 1)):
            if (site := self._ctx.recorded(slot, PoolIPs)) is None:
                continue
            address = self._slots.get(slot)
            ip, loan = self._ips.get(address or ""), self._loans.get(address or "")
            returned = loan is not None and loan.state == "returned"
            if address and (
                address in self._given or (not ip and not loan) or (returned and not (ip and ip["port_id"]))
            ):
                releasing = True
            elif address and (
                not ip or (site == self._cloud.site and self._tag() in ip.get("tags", [self._tag()]))
            ):
                self._ctx.keep(slot)
                if returned:
                    self._ctx.wake_at(datetime.now(UTC) + _UNTIL_DETACHED)
            else:
                await self._ensure(slot)
        return releasing

    async def _ensure(self, slot: str) -> str:
        assert self._status.floating_ip_network
        fields = {
            "floating_network_id": self._status.floating_ip_network.id,
            "description": pool_description(self._pool.name),
        }
        ip = await self._ctx.external(
            slot, PoolIPs, self._cloud.site, Want(tags=[self._tag()], fields=fields)
        )
        address = self._slots[slot] = str(ip["floating_ip_address"])
        self._ips[address] = ip
        return address

    def _tag(self) -> str:
        return f"cluster-api-provider-openstack-fip-pool-{self._pool.name}"

    async def _serve(self, claim: IPAddressClaim, *, may_allocate: bool) -> None:
        offer = Loan(state="offered", claim=claim.name)
        if address := next((address for address, loan in self._loans.items() if loan == offer), None):
            await claims.give(claim, address, self._ctx)
            return
        address = next(iter(self._available()), None)
        if address is None and may_allocate:
            most = self._pool.spec.max_ips
            if most is not None and len({*self._with_state("offered", "lent"), *self._going}) >= most:
                raise Wait("MaxIPsReached", f"{claim.ref} is waiting, and spec.maxIPs allows only {most}")
            free = (
                slot for n in itertools.count(1) if not self._ctx.recorded(slot := SLOT.format(n), PoolIPs)
            )
            address = await self._ensure(next(free))
        if address:
            self._loans[address] = offer
            self._ctx.wake_at(datetime.now(UTC))

    def _with_state(self, *states: str) -> list[str]:
        return sorted(address for address, loan in self._loans.items() if loan.state in states)

    def _unlent(self) -> list[str]:
        known = dict.fromkeys([*self._given, *self._slots.values()])
        return [address for address in known if address not in self._loans and address not in self._going]

    def _available(self) -> list[str]:
        return [each for each in self._unlent() if each in self._ips and not self._ips[each]["port_id"]]

    def _store(self) -> None:
        self._ctx.amend(notes={loans.BOOK: loans.as_text(self._slots, self._loans)})
        claimed = self._with_state("offered", "lent")
        unusable = {*self._unlent()} - {*self._available()} | {*claimed} - self._ips.keys()
        self._status = replace(
            self._status,
            claimed_ips=tuple(claimed),
            available_ips=tuple(self._available()),
            failed_ips=tuple(sorted({*unusable, *self._with_state("withheld")})),
        )
        self._ctx.publish(self._status)
