"""`ctx.allocate`: reserving numbers from a pool. `runtime/allocation` has the rules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger.finalizers import add_finalizer
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.pools.lock import be_sole_allocator
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.allocation.intervals import Taken
from tenure.runtime.allocation.pools import Allocation, Holdings, Reservation
from tenure.runtime.cache import Stale

K = TypeVar("K", bound=Resource)


async def allocate(
    scope: Scope,
    children: Children,
    allocation: Allocation[K],
    pool: Resource,
    choose: Callable[[Taken], range | None],
) -> range | None:
    services, reservations = scope.services, scope.memory.effects.reservations
    if services.cache.assignment:
        raise Failure(
            "PoolShared",
            f"two shards could hand out one number of {pool.ref}; run the controller with --leader-elect",
            permanent=True,
        )
    for child in await children.of(children.ownership_of(allocation.kind)):
        if pool.ref in allocation.keys(cast(K, child)):
            return allocation.holds(cast(K, child))
    if reserved := reservations.get((allocation, pool.ref)):
        return reserved.span
    peer = services.peers.get(pool.__kind__)
    if peer and peer.hold and peer.finalizer not in pool.metadata.finalizers and not pool.deleting:
        # The pool's own reconcile may not have run yet, and the pool must not vanish under its children.
        await add_finalizer(services.cache, pool, peer.finalizer)
        raise Stale(f"{pool.ref} has changed")
    await be_sole_allocator(scope, pool, allocation.kind)
    holdings = await holdings_of(scope, allocation, pool, watch=False)
    pools = await scope.reads.store(pool.__kind__, pool.namespace)
    # From here to the reservation nothing awaits, so no other reconcile runs in between.
    current = pools.objects.get((pool.namespace, pool.name))
    if current is None or (current.metadata.uid, current.metadata.generation) != (
        pool.metadata.uid,
        pool.metadata.generation,
    ):
        raise Stale(f"{pool.ref} has changed")
    span = choose(holdings.taken(pool.ref))
    if span is None:
        await holdings_of(scope, allocation, pool, watch=True)
        return None
    reservations[allocation, pool.ref] = Reservation(holdings, pool.ref, span, services.cache.interests)
    return span


async def holdings_of(
    scope: Scope, allocation: Allocation[K], pool: Resource, *, watch: bool
) -> Holdings[Any]:
    return cast("Holdings[Any]", await scope.reads.view(allocation, pool.ref, pool.namespace, watch=watch))
