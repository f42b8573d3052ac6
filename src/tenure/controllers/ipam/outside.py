"""What pools backed by an outside system share: readiness checks, and waiting for claims on deletion."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from typing import Any, TypeVar

from tenure import (
    Context,
    Controller,
    Failure,
    HttpError,
    Index,
    Model,
    Refused,
    Resource,
    Wait,
    controller,
    find_condition,
)
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import POOL_EXHAUSTED, POOL_NOT_READY, PROTECT_POOL, Lease, Pools
from tenure.controllers.ipam.subnets import Subnet, gateways_in, subnet_of

P = TypeVar("P", bound=Resource)

RECHECK_SECONDS = 300.0

_INDEXES: dict[tuple[type, type], Index[Any]] = {}


def pool_controller(
    model: type[P], *, reads: Sequence[type[Resource]] = ()
) -> Callable[[Callable[[P, Context], Awaitable[Model | None]]], Controller[P]]:
    """Makes a pool's controller from a function that checks it. The pool outlives its claims."""

    async def wait_for_users(pool: P, ctx: Context) -> None:
        await ctx.none_left(_by_pool(IPAddressClaim, pool), pool.ref)
        # An address whose claim was removed by force can be released only through the pool.
        await ctx.none_left(_by_pool(IPAddress, pool), pool.ref)

    return controller(
        model,
        finalizer=PROTECT_POOL,
        reads=[IPAddressClaim, IPAddress, *reads],
        gate=wait_for_users,
        filtered=False,
        resync=RECHECK_SECONDS,
    )


@contextlib.contextmanager
def checking() -> Iterator[None]:
    """Gives a failed check its reason. An outage must not be reported as "not found"."""
    try:
        yield
    except HttpError as error:
        reason = "AuthenticationFailed" if error.status in (401, 403) else "BackendUnavailable"
        raise Failure(reason, str(error)) from None


async def wait_if_unready(pool: Resource, ctx: Context) -> None:
    """Waits while the pool is not Ready. Call it only for a claim that has no address yet."""
    current: Any = await ctx.get(type(pool), pool.name)
    ready = find_condition(current.status.conditions, "Ready") if current else None
    if ready and ready.status == "False":
        raise Wait(POOL_NOT_READY, f"{pool.ref} is not ready: {ready.message}")


@contextlib.asynccontextmanager
async def waiting_for_room(pool: Resource, ctx: Context) -> AsyncIterator[None]:
    """If a create is refused with reason PoolExhausted, waits until the pool releases an address."""
    try:
        yield
    except Refused as refusal:
        if refusal.reason != POOL_EXHAUSTED:
            raise
        await ctx.list(_by_pool(IPAddress, pool), pool.ref)
        raise Wait(POOL_EXHAUSTED, str(refusal)) from None


def lease(address: str, subnets: Sequence[Subnet], held: IPAddress | None) -> Lease:
    """The lease for an address that the backend shows as the claim's."""
    if held:
        return Lease(address, held.spec.prefix, held.spec.gateway)
    subnet = subnet_of(address, subnets)
    if subnet is None or address in gateways_in(subnet, subnets):
        what = "a gateway" if subnet else "in none of the pool's subnets"
        raise Failure("Conflict", f"the backend has {address} for this claim, which is {what}")
    return Lease(address, subnet.network.prefixlen, subnet.gateway)


async def pool_to_inherit_from(pools: Pools[P], user: IPAddressClaim | IPAddress, ctx: Context) -> P:
    """Without a ledger, only the pool says where an address is."""
    pool = await pools.get(user, ctx)
    if pool is None:
        raise Wait(
            POOL_NOT_READY,
            f"{pools.ref(user)} does not exist, and nothing else says where the address is; create it again",
        )
    return pool


def _by_pool(user: type[IPAddressClaim | IPAddress], pool: Resource) -> Index[Any]:
    pools = Pools(type(pool))
    index = Index[Any](user, lambda obj: filter(None, [pools.ref(obj)]))
    return _INDEXES.setdefault((user, type(pool)), index)
