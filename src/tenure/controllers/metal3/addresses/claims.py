"""The controllers of IPClaims, and of the IPAddressClaims that name an IPPool."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from tenure import (
    Context,
    Controller,
    Failure,
    Meta,
    Outcome,
    Owned,
    Resource,
    Taken,
    Wait,
    controller,
    note_of,
    replace,
    report_ready,
)
from tenure.controllers.capi import ipam as capi
from tenure.controllers.capi.addresses import format_address
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.upstream import READ_LEASES, LeftToUpstream
from tenure.controllers.metal3.addresses import tables
from tenure.controllers.metal3.addresses.pools import follow_pool
from tenure.controllers.metal3.addresses.tables import CHOSEN, Address, Claim, held_by, pool_of, span_of
from tenure.controllers.metal3.models.fields import METAL3_IPAM
from tenure.controllers.metal3.models.pool_spec import Run
from tenure.controllers.metal3.models.pools import (
    ASKED_ADDRESS,
    AddressSpec,
    ClaimStatus,
    IPAddress,
    IPClaim,
    IPPool,
    ObjectReference,
)
from tenure.controllers.metal3.neighbours.upstream import Upstream

_KUBERNETES_FINALIZERS = ("foregroundDeletion", "orphan")


class Exhausted(Wait):
    def __init__(self, pool: IPPool) -> None:
        super().__init__("PoolExhausted", f"Exhausted IP Pools: {pool.ref} has nothing free")


@dataclasses.dataclass(frozen=True)
class Flavour:
    """One kind of claim, and its kind of address."""

    name: str
    claim: type[Resource]
    address: type[Resource]
    claim_finalizer: str
    address_finalizer: str
    report: Callable[[Outcome[Any]], Any]


def claim_controllers(upstream: Upstream) -> list[Controller[Any]]:
    return [_claim_controller(flavour, upstream) for flavour in FLAVOURS]


def _claim_controller(flavour: Flavour, upstream: Upstream) -> Controller[Any]:
    async def pause(claim: Any, ctx: Context) -> None:
        await upstream.give_way_on_addresses(ctx)
        await follow_claim(claim, ctx)

    async def wait_for_other_finalizers(claim: Any, ctx: Context) -> None:
        """Whoever uses the address keeps a finalizer on its claim."""
        ours = (flavour.claim_finalizer, *_KUBERNETES_FINALIZERS)
        if others := [name for name in claim.metadata.finalizers if name not in ours]:
            raise Wait("InUse", f"the address stays while the claim has the finalizer {', '.join(others)}")

    address: Owned[Any] = Owned(
        flavour.address,
        finalizer=flavour.address_finalizer,
        parent=lambda address: tables.claim_of(address) if pool_of(address) else None,
        accepts=lambda claim, address: pool_of(claim) == pool_of(address),
        immutable=True,
        prune=False,
    )
    is_ours = flavour.claim is IPClaim
    declare = controller(
        flavour.claim,
        name=flavour.name,
        finalizer=flavour.claim_finalizer,
        serves=None if is_ours else _names_an_ip_pool,
        shares_finalizer=not is_ours,
        reads=[IPPool, Cluster, *tables.HELD, *tables.EXPECTED],
        optional=[Cluster, capi.IPAddress, capi.IPAddressClaim],
        permissions=[READ_LEASES],
        owns=[address],
        allocates=True,
        pause=pause,
        gate=wait_for_other_finalizers,
        report=flavour.report,
    )
    return declare(functools.partial(_serve, flavour))


def _names_an_ip_pool(claim: Any) -> bool:
    return pool_of(claim) is not None


async def follow_claim(claim: Claim, ctx: Context) -> None:
    stop_if_annotated(claim)
    named = claim.spec.cluster_name if isinstance(claim, capi.IPAddressClaim) else None
    await follow_cluster(claim, named or claim.metadata.labels.get(CLUSTER_NAME), ctx, missing=None)
    try:
        pool = await _pool(claim, ctx)
    except Failure:
        return  # A pool that cannot be read must not keep its claims.
    if pool:
        await follow_pool(pool, ctx)


async def _pool(claim: Claim, ctx: Context) -> IPPool | None:
    ref = pool_of(claim)
    return await ctx.get(IPPool, ref.name, status=False) if ref else None


async def _serve(flavour: Flavour, claim: Any, ctx: Context) -> Any:
    held: list[Any] = await ctx.children(flavour.address)
    announced, chosen = _announced(claim), span_of(note_of(claim, CHOSEN))
    held.sort(key=lambda address: (address.name != announced, held_by(address) != chosen))
    if held:
        ctx.publish(_status(claim, held[0].name))
    pool = await _pool(claim, ctx)
    address = held[0] if held else await _new_address(flavour, claim, pool, ctx)
    ctx.amend(notes={CHOSEN: address.spec.address})
    metadata = Meta(name=address.name, labels=claim.metadata.labels)
    await ctx.owns(replace(address, metadata=metadata), co_owners=[pool] if pool else [])
    for other in held[1:]:
        # Nobody can have been told of it, but only a person knows whether it is in use all the same.
        ctx.event("SpareAddress", f"{other.ref} names this claim too, and stays until it goes", warning=True)
    return _status(claim, address.name)


async def _new_address(flavour: Flavour, claim: Claim, pool: IPPool | None, ctx: Context) -> Address:
    if pool is None:
        raise Wait("PoolNotReady", f"{pool_of(claim)} does not exist")
    if problems := [str(problem) for problem in pool.problems() if not problem.warning]:
        raise Wait("PoolNotReady", f"{pool.ref} is invalid: {'; '.join(problems[:10])}")
    if pool.deleting and not _announced(claim):
        raise Wait("PoolNotReady", f"{pool.ref} is being deleted")
    if pool.spec.cluster_name and not await ctx.get(Cluster, pool.spec.cluster_name, status=False):
        raise Wait("PoolNotReady", f"{pool.ref} names Cluster {pool.spec.cluster_name}, which does not exist")
    number = await _allocate(flavour, claim, pool, ctx)
    run = pool.layout.run_with(number)
    if run is None:
        raise Wait("AllocationFailed", f"{format_address(number)} is no longer in {pool.ref}")
    return _address(claim, pool, number, run)


async def _allocate(flavour: Flavour, claim: Claim, pool: IPPool, ctx: Context) -> int:
    layout, own = pool.layout, tables.HELD[flavour.address]
    [other] = [each for each in tables.HELD.values() if each is not own]
    same_prefix = replace(pool, metadata=replace(pool.metadata, name=pool.spec.name_prefix))
    objects = [
        (await ctx.taken(other, pool))[1],
        (await ctx.taken(tables.NAMED[flavour.address], same_prefix))[1],
    ]
    expected = [(await ctx.taken(each, pool))[1] for each in tables.EXPECTED.values()]
    chosen = span_of(note_of(claim, CHOSEN))
    required = _required(claim, pool, chosen)

    def choose(held: Taken) -> range | None:
        wanted = required or chosen
        if wanted and layout.run_with(wanted.start):
            # The claim's own note is among the expected ones.
            others = [] if wanted == chosen else expected
            if not any(table.count([wanted]) for table in (held, *objects, *others)):
                return wanted
        at_random = pool.spec.allocation_strategy == "random"
        return None if required else tables.pick(layout, [held, *objects, *expected], at_random=at_random)

    span = await ctx.allocate(own, pool, choose)
    if span is None and required:
        raise Wait("AllocationFailed", f"{format_address(required.start)} is held by another claim")
    if span is None:
        raise Exhausted(pool)
    # An address of the other kind may have been reserved since its table was read. Its name would not clash.
    if (await ctx.taken(other, pool))[1].count([span]):
        raise Wait("AllocationFailed", f"{format_address(span.start)} has just been taken", seconds=0.1)
    return span.start


def _required(claim: Claim, pool: IPPool, chosen: range | None) -> range | None:
    """The one address that the claim may get, if there is such a limit."""
    layout, text = pool.layout, claim.metadata.annotations.get(ASKED_ADDRESS)
    if announced := _announced(claim):
        # Its user may have been given that address, so it is never exchanged for another.
        if chosen and layout.run_with(chosen.start):
            return chosen
        advice = "restore it, or remove it from the status to accept another address"
        raise Wait("AllocationFailed", f"IPAddress {announced} has gone; {advice}")
    pre_allocated, asked = layout.pre_allocated.get(claim.name), span_of(text)
    if not text:
        return None if pre_allocated is None else range(pre_allocated, pre_allocated + 1)
    where = f"the address in annotation {ASKED_ADDRESS}"
    if not (asked and layout.run_with(asked.start)):
        raise Wait("AllocationFailed", f"{where} is not in {pool.ref}")
    if pre_allocated not in (None, asked.start):
        raise Wait(
            "AllocationFailed", f"{where} is not the one that {pool.ref} has pre-allocated to this claim"
        )
    if pre_allocated is None and asked.start in layout.pre_allocated.values():
        raise Wait("AllocationFailed", f"{where} is pre-allocated to another claim")
    return asked


def _announced(claim: Claim) -> str:
    named = claim.status.address if isinstance(claim, IPClaim) else claim.status.address_ref
    return named.name if named else ""


def _status(claim: Claim, address: str) -> ClaimStatus | capi.ClaimStatus:
    if isinstance(claim, capi.IPAddressClaim):
        return capi.ClaimStatus(address_ref=capi.NameRef(name=address))
    is_stored = address == _announced(claim)
    named = claim.status.address if is_stored else ObjectReference(name=address, namespace=claim.namespace)
    return ClaimStatus(address=named)


def _address(claim: Claim, pool: IPPool, number: int, run: Run) -> Address:
    metadata, text = Meta(name=tables.address_name(pool.spec.name_prefix, number)), format_address(number)
    if isinstance(claim, capi.IPAddressClaim):
        for_cluster_api = capi.AddressSpec(
            claim_ref=capi.NameRef(name=claim.name),
            pool_ref=claim.spec.pool_ref,
            address=text,
            prefix=run.prefix,
            gateway=run.gateway or None,
        )
        return capi.IPAddress(metadata=metadata, spec=for_cluster_api)
    spec = AddressSpec(
        address=text,
        claim=ObjectReference(name=claim.name, namespace=claim.namespace),
        pool=ObjectReference(name=pool.name, namespace=claim.namespace),
        prefix=run.prefix,
        gateway=run.gateway,
        dns_servers=run.dns_servers,
    )
    return IPAddress(metadata=metadata, spec=spec)


def _report_on_ip_claim(outcome: Outcome[ClaimStatus]) -> ClaimStatus:
    if outcome.object.deleting or isinstance(outcome.error, LeftToUpstream):
        return outcome.stored
    return replace(outcome.status, error_message=outcome.message or None)


def _report_on_address_claim(outcome: Outcome[capi.ClaimStatus]) -> capi.ClaimStatus:
    if isinstance(outcome.error, LeftToUpstream):
        return outcome.stored
    reason = outcome.reason
    if outcome.state == "ready":
        reason = "AddressAllocated"
    elif outcome.state == "failed" and not outcome.object.deleting:
        reason = "AllocationFailed"
    status = replace(outcome.status, conditions=())
    return report_ready(dataclasses.replace(outcome, reason=reason, status=status))


FLAVOURS = (
    Flavour(
        "metal3-ipclaims",
        IPClaim,
        IPAddress,
        f"ipclaim.{METAL3_IPAM}",
        f"ipaddress.{METAL3_IPAM}",
        _report_on_ip_claim,
    ),
    Flavour(
        "metal3-ipaddressclaims",
        capi.IPAddressClaim,
        capi.IPAddress,
        f"{METAL3_IPAM}/ipaddressclaim",
        f"{METAL3_IPAM}/ipaddress",
        _report_on_address_claim,
    ),
)
