"""The life cycle of a claim, for every provider. A provider says only which address a claim gets."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

from tenure import (
    Context,
    Controller,
    Driver,
    Failure,
    Inherited,
    Meta,
    NotInstalled,
    Outcome,
    Owned,
    Paused,
    Ref,
    Resource,
    Wait,
    controller,
    kind_of,
    replace,
    report_ready,
)
from tenure.controllers.capi.cluster import (
    CLUSTER_NAME,
    Cluster,
    follow_cluster,
    is_paused,
    stop_if_annotated,
)
from tenure.controllers.capi.ipam import GROUP, AddressSpec, ClaimStatus, IPAddress, IPAddressClaim, NameRef

RELEASE_ADDRESS = f"{GROUP}/ReleaseAddress"
PROTECT_ADDRESS = f"{GROUP}/ProtectAddress"
PROTECT_POOL = f"{GROUP}/ProtectPool"

POOL_NOT_READY = "PoolNotReady"
POOL_EXHAUSTED = "PoolExhausted"

P = TypeVar("P", bound=Resource)


@dataclasses.dataclass(frozen=True)
class Lease:
    """The address that a provider gives a claim."""

    address: str
    prefix: int
    gateway: str | None = None


class Pools(Generic[P]):
    """The pool kinds of one provider. With `status`, a change in a pool's status reconciles its claims."""

    def __init__(self, *models: type[P], status: bool = False) -> None:
        self.models = {(kind_of(model).group, kind_of(model).name): model for model in models}
        self._status = status

    def ref(self, user: IPAddressClaim | IPAddress) -> Ref | None:
        """The pool that a claim or an address names, or None if that is another provider's."""
        named = user.spec.pool_ref
        model = self.models.get((named.api_group, named.kind))
        return kind_of(model).ref(user.namespace, named.name) if model else None

    async def get(self, user: IPAddressClaim | IPAddress, ctx: Context) -> P | None:
        """The pool that a claim or an address names, or None if it does not exist."""
        named = user.spec.pool_ref
        try:
            return await ctx.get(self.models[named.api_group, named.kind], named.name, status=self._status)
        except NotInstalled:
            return None  # Another provider may call this from a controller that has no `optional=`.


Leasing = Callable[[IPAddressClaim, P, IPAddress | None, Context], Awaitable[Lease]]


def provider(
    name: str,
    pools: Pools[P],
    *,
    reads: Sequence[type[Resource]] = (),
    looks_up: Sequence[str] = (),
    drivers: Sequence[type[Driver[Any, Any, Any]]] = (),
    gate: Callable[[IPAddressClaim, P, Context], Awaitable[None]] | None = None,
    inherit: Callable[[IPAddressClaim, Context], Awaitable[Sequence[Inherited]]] | None = None,
    orphaned: Callable[[IPAddress, Context], Awaitable[Sequence[Inherited]]] | None = None,
) -> Callable[[Leasing[P]], Controller[IPAddressClaim]]:
    """Creates the controller for claims on these pools from `lease(claim, pool, held, ctx)`.

    That function runs in every reconcile of a claim whose pool exists and is valid. `held` is the
    claim's IPAddress if it has one, and the lease must then name the same address. It may raise
    `Wait` with reason PoolNotReady or PoolExhausted. What it allocates with `ctx.external` is released
    before the IPAddress is deleted. `gate` may delay a release for as long as the pool exists.
    """

    async def before_release(claim: IPAddressClaim, ctx: Context) -> None:
        try:
            pool = await pools.get(claim, ctx)
        except Failure:
            return  # A pool that cannot be decoded must not keep its claims.
        if pool and is_paused(pool):
            raise Wait("PoolPaused", f"{pool.ref} is paused")
        if pool and gate:
            await gate(claim, pool, ctx)

    address = Owned(
        IPAddress,
        finalizer=PROTECT_ADDRESS,
        parent=lambda address: address.spec.claim_ref.name if pools.ref(address) else None,
        accepts=_is_for,
        immutable=True,
        last=True,
        orphaned=orphaned,
    )
    declare = controller(
        IPAddressClaim,
        name=name,
        finalizer=RELEASE_ADDRESS,
        serves=lambda claim: pools.ref(claim) is not None,
        shares_finalizer=True,
        reads=[Cluster, *pools.models.values(), *reads],
        optional=[Cluster],
        looks_up=looks_up,
        owns=[address],
        drivers=drivers,
        allocates=not drivers,
        pause=_pause,
        gate=before_release,
        inherit=inherit,
        report=_report,
    )
    return lambda lease: declare(lambda claim, ctx: _serve(claim, ctx, pools, lease))


async def _serve(claim: IPAddressClaim, ctx: Context, pools: Pools[P], lease: Leasing[P]) -> ClaimStatus:
    held = await ctx.get(IPAddress, claim.name)
    served = replace(claim.status, address_ref=NameRef(name=claim.name))
    ctx.publish(served if held and _is_for(claim, held) else replace(claim.status, address_ref=None))
    if held and not _is_for(claim, held):
        other = held.spec.pool_ref
        raise Failure(
            "NotOurs",
            f"{held.ref} belongs to claim {held.spec.claim_ref.name} on {other.kind} {other.name}, "
            "and is left alone",
        )
    try:
        pool = await pools.get(claim, ctx)
    except Failure as error:
        raise Wait(POOL_NOT_READY, str(error)) from None
    if held:
        if pool and is_paused(pool):
            raise Paused(f"{pool.ref} is paused")
        await _own_address(claim, pool, held.spec, ctx)
    if pool is None:
        raise Wait(POOL_NOT_READY, f"{pools.ref(claim)} does not exist")
    if why := _why_unusable(pool, for_new_claim=held is None):
        raise Wait(POOL_NOT_READY, f"{pool.ref} {why}")
    given = await lease(claim, pool, held, ctx)
    if held is None:
        spec = AddressSpec(
            claim_ref=NameRef(name=claim.name),
            pool_ref=claim.spec.pool_ref,
            address=given.address,
            prefix=given.prefix,
            gateway=given.gateway or None,
        )
        await _own_address(claim, pool, spec, ctx)
    elif given.address != held.spec.address:
        raise Failure("Conflict", f"{held.ref} is {held.spec.address}, but the backend has {given.address}")
    return served


async def _own_address(claim: IPAddressClaim, pool: Resource | None, spec: AddressSpec, ctx: Context) -> None:
    cluster = claim.metadata.labels.get(CLUSTER_NAME)
    metadata = Meta(name=claim.name, labels={} if cluster is None else {CLUSTER_NAME: cluster})
    await ctx.owns(IPAddress(metadata=metadata, spec=spec), co_owners=[pool] if pool else [])


def _is_for(claim: IPAddressClaim, address: IPAddress) -> bool:
    spec = address.spec
    return address.name == spec.claim_ref.name == claim.name and spec.pool_ref == claim.spec.pool_ref


def _why_unusable(pool: Resource, *, for_new_claim: bool) -> str:
    if is_paused(pool):
        return "is paused"
    if pool.deleting and for_new_claim:
        return "is being deleted"
    problems = [str(problem) for problem in pool.problems() if not problem.warning]
    return f"is invalid: {'; '.join(problems[:10])}" if problems else ""


async def _pause(claim: IPAddressClaim, ctx: Context) -> None:
    stop_if_annotated(claim)
    if name := claim.spec.cluster_name or claim.metadata.labels.get(CLUSTER_NAME):
        # A restore or a move may have yet to bring the Cluster, and with it the claim's address.
        missing = Paused(f"Cluster {claim.namespace}/{name} does not exist")
        await follow_cluster(claim, name, ctx, missing=missing, annotation=True)


def _report(outcome: Outcome[ClaimStatus]) -> ClaimStatus:
    """Cluster API has its own reasons. A claim that has its address stays ready while its pool is not."""
    status, reason = replace(outcome.status, conditions=()), outcome.reason
    if outcome.object.deleting:
        unexplained = outcome.state == "failed" and not isinstance(outcome.error, Failure)
        reason = "ReleaseFailed" if unexplained else reason
    elif outcome.state == "ready" or (reason == POOL_NOT_READY and status.address_ref):
        reason = "AddressAllocated"
    elif reason not in (POOL_NOT_READY, POOL_EXHAUSTED):
        reason = "AllocationFailed"
    state: Any = "ready" if reason == "AddressAllocated" else "waiting"
    return report_ready(dataclasses.replace(outcome, state=state, reason=reason, status=status))
