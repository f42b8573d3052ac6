"""The `ctx` of a reconcile. `declare/context.py` documents its methods."""

from __future__ import annotations

import builtins
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

from tenure.kube.model.base import Model
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Meta, OwnerReference, Resource, kind_of
from tenure.lifecycle.allocation.intervals import Taken
from tenure.lifecycle.allocation.pools import Allocation, Holdings, Reservation
from tenure.lifecycle.declare.context import Context
from tenure.lifecycle.declare.driver import Adopt, Driver, Handle
from tenure.lifecycle.external.resources import Externals, Request
from tenure.lifecycle.ledger.format import Origin, Policy
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.reconcile.children import Children
from tenure.lifecycle.reconcile.pool_lock import be_sole_allocator
from tenure.lifecycle.state.finalizers import add_finalizer
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale
from tenure.runtime.index import Index

K = TypeVar("K", bound=Resource)
S = TypeVar("S", bound=Model)
W = TypeVar("W")
R = TypeVar("R")


class ReconcileContext(Context):
    def __init__(self, scope: Scope, children: Children, externals: Externals) -> None:
        self._scope = scope
        self._children = children
        self._externals = externals
        self._may_act = False
        self.published: Model | None = None

    async def run_function(self) -> None:
        """Runs the controller's function, which alone may act."""
        self._may_act = True
        try:
            status = await self._scope.services.controller.function(self._scope.obj, self)
        finally:
            self._may_act = False
        if status is not None:
            self.published = status

    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K | None:
        return await self._scope.reads.get(model, name, namespace, status=status)

    async def owner(self, reference: OwnerReference) -> Meta | None:
        return await self._scope.reads.owner(reference)

    async def list(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> builtins.list[K]:
        return await self._scope.reads.readable(source, key, labels, namespace)

    async def none_left(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> None:
        await self._scope.reads.none_left(source, key, labels, namespace)

    async def uses(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K:
        scope, kind = self._acting("uses"), kind_of(model)
        if kind not in scope.services.controller.uses:
            raise TypeError(f"add {model.__name__} to `uses=` of controller {scope.services.controller.name}")
        ref = kind.ref(scope.obj.namespace if namespace is None else namespace, name)
        dependency = await self.get(model, name, namespace=namespace, status=status)
        if dependency is None:
            raise Wait("DependencyMissing", f"{ref} does not exist")
        scope.dependencies.add(ref, dependency)
        scope.transaction.add_guard(ref)
        return dependency

    async def owns(self, child: K, *, co_owners: Sequence[Resource] = ()) -> K:
        self._acting("owns")
        return await self._children.ensure(child, co_owners)

    async def children(self, model: type[K]) -> builtins.list[K]:
        found = await self._children.of(self._children.ownership_of(kind_of(model)))
        readable = (cast(K, child) for child in found if not isinstance(child, Undecodable))
        return sorted(readable, key=lambda child: child.name)

    async def discard(self, child: Resource) -> None:
        await self._acting("discard").commit()
        await self._children.remove(lambda _, other: other.metadata.uid == child.metadata.uid)

    async def patch(self, other: Resource, changes: Mapping[str, Any]) -> None:
        scope = self._acting("patch")
        if other.__kind__ not in scope.services.controller.patches:
            raise TypeError(
                f"add {type(other).__name__} to `patches=` of controller {scope.services.controller.name}"
            )
        await scope.commit()
        if await scope.current.patch(other, changes) is None:
            raise Stale(f"{other.ref} has gone")

    async def external(
        self,
        slot: str,
        driver: type[Driver[S, W, R]],
        site: S,
        want: W,
        *,
        policy: Policy = "delete",
        adopt: Adopt | None = None,
        create: bool = True,
        on_seen: Callable[[str, R | None], None] | None = None,
    ) -> R:
        self._acting("external")
        request = Request(
            slot=slot,
            driver=driver,
            site=site,
            want=want,
            policy=policy,
            adopt=adopt,
            create=create,
            on_seen=on_seen,
            after=tuple(self._children.earlier),
        )
        return cast(R, await self._externals.ensure(request))

    async def consult(
        self,
        purpose: str,
        driver: type[Driver[S, Any, Any]],
        site: S,
        read: Callable[[Handle[S]], Awaitable[R]],
    ) -> R:
        return await self._externals.consult(purpose, driver, site, read)

    async def adjust(
        self,
        purpose: str,
        driver: type[Driver[S, Any, Any]],
        site: S,
        write: Callable[[Handle[S]], Awaitable[R]],
    ) -> R:
        await self._acting("adjust").commit()
        return await self.consult(purpose, driver, site, write)

    def recorded(self, slot: str, driver: type[Driver[S, Any, Any]]) -> S | None:
        entry = self._scope.transaction.ledger.entry(slot)
        if entry is None or entry.driver != driver.name:
            return None
        return cast(S, self._externals.entries.recorded(entry)[1])

    def origin(self, slot: str) -> Origin | None:
        entry = self._scope.transaction.ledger.entry(slot)
        return entry.origin if entry and entry.id and entry.origin != "adopting" else None

    async def taken(self, allocation: Allocation[K], pool: Resource) -> tuple[int, Taken]:
        holdings = await self._holdings(allocation, pool, watch=True)
        return len(holdings.get(pool.ref)), holdings.taken(pool.ref)

    async def allocate(
        self, allocation: Allocation[K], pool: Resource, choose: Callable[[Taken], range | None]
    ) -> range | None:
        scope = self._acting("allocate")
        services, reservations = scope.services, scope.memory.effects.reservations
        for child in await self._children.of(self._children.ownership_of(allocation.kind)):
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
        holdings = await self._holdings(allocation, pool, watch=False)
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
            await self._holdings(allocation, pool, watch=True)
            return None
        reservations[allocation, pool.ref] = Reservation(holdings, pool.ref, span, services.cache.interests)
        return span

    def publish(self, status: Model) -> None:
        self.published = status

    def amend(
        self, *, annotations: Mapping[str, str | None] | None = None, spec: Model | None = None
    ) -> None:
        self._acting("amend").current.amend(annotations or {}, spec)

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self._scope.event(reason, message, warning=warning)

    async def _holdings(self, allocation: Allocation[K], pool: Resource, *, watch: bool) -> Holdings[Any]:
        view = await self._scope.reads.view(allocation, pool.ref, pool.namespace, watch=watch)
        return cast("Holdings[Any]", view)

    def _acting(self, method: str) -> Scope:
        if not self._may_act:
            raise TypeError(f"a hook may only read; call ctx.{method} from the controller's function")
        return self._scope
