"""What a controller's function can do."""

from __future__ import annotations

import builtins
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

from tenure.kube.model.base import Model, replace
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Meta, OwnerReference, Resource, kind_of
from tenure.lifecycle.allocation.intervals import Taken
from tenure.lifecycle.allocation.pools import Allocation, Holdings, Reservation
from tenure.lifecycle.declare.driver import Adopt, Driver, Handle
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.external.resources import Externals, Request
from tenure.lifecycle.ledger.format import Origin, Policy
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.reconcile.children import Children
from tenure.lifecycle.reconcile.pool_lock import be_sole_allocator
from tenure.lifecycle.state.current import Subject
from tenure.lifecycle.state.finalizers import add_finalizer
from tenure.runtime.cache import Stale
from tenure.runtime.index import Index

K = TypeVar("K", bound=Resource)
S = TypeVar("S", bound=Model)
W = TypeVar("W")
R = TypeVar("R")


class Context:
    """One pass's access to the cluster and to providers.

    Reads come from the cache and are remembered: a change to what was read, or its first appearance,
    brings another pass. Hooks get a context too, but may only read.
    """

    def __init__(self, subject: Subject, children: Children, externals: Externals) -> None:
        self._subject = subject
        self._children = children
        self._externals = externals
        self._may_act = False
        self._published: Model | None = None

    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K | None:
        """An object, by default in this one's namespace.

        Pass `status=False` if you do not look at its status, so that changes there do not wake you.
        """
        return await self._subject.reads.get(model, name, namespace, status=status)

    async def owner(self, reference: OwnerReference) -> Meta | None:
        """The metadata of an owner in this object's namespace, or None if it is gone.

        Its kind need not be declared. This is a live read, so a later change brings no pass.
        """
        return await self._subject.reads.owner(reference)

    async def list(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> builtins.list[K]:
        """The objects of a kind in this namespace ("" for all), or those under a key of an index.

        They come in order of name. Undecodable ones are left out, and Secrets have no contents.
        """
        return await self._subject.reads.readable(source, key, labels, namespace)

    async def none_left(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> None:
        """For gates: waits, naming them, until `list` has no objects and a live read agrees."""
        await self._subject.reads.none_left(source, key, labels, namespace)

    async def uses(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K:
        """Like `get`, but waits for the object, and keeps it from going while this one needs it.

        The guard is in place before any later effect. An object that is already being deleted takes
        no new users.
        """
        subject, kind = self._acting("uses"), kind_of(model)
        if kind not in subject.services.controller.uses:
            raise TypeError(
                f"add {model.__name__} to `uses=` of controller {subject.services.controller.name}"
            )
        ref = kind.ref(subject.obj.namespace if namespace is None else namespace, name)
        dependency = await self.get(model, name, namespace=namespace, status=status)
        if dependency is None:
            raise Wait("DependencyMissing", f"{ref} does not exist")
        subject.depend_on(ref, dependency)
        if ref not in subject.ledger.guards:
            subject.ledger = replace(subject.ledger, guards=(*subject.ledger.guards, ref))
        return dependency

    async def owns(self, child: K, *, co_owners: Sequence[Resource] = ()) -> K:
        """Creates the child, or repairs what you set in it. It is deleted with this object.

        It gets this object as its controller, and `co_owners` as further owners.
        """
        self._acting("owns")
        return await self._children.ensure(child, co_owners)

    async def children(self, model: type[K]) -> builtins.list[K]:
        """This object's children of one kind, terminating ones included, in the form that `list` gives."""
        found = await self._children.of(self._children.kinship(kind_of(model)))
        readable = (cast(K, child) for child in found if not isinstance(child, Undecodable))
        return sorted(readable, key=lambda child: child.name)

    async def discard(self, child: Resource) -> None:
        """Releases and deletes a child now, and waits until it has gone, so that `owns` can make it anew."""
        await self._acting("discard").commit()
        await self._children.remove(lambda _, other: other.metadata.uid == child.metadata.uid)

    async def patch(self, other: Resource, changes: Mapping[str, Any]) -> None:
        """Merges changes into an object that you have read and do not own. Teardown does not undo them.

        If the object has changed since it was read, the pass starts again.
        """
        subject = self._acting("patch")
        if other.__kind__ not in subject.services.controller.patches:
            raise TypeError(
                f"add {type(other).__name__} to `patches=` of controller {subject.services.controller.name}"
            )
        await subject.commit()
        if await subject.patch(other, changes) is None:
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
        """Records, finds, creates and updates an external resource, and returns it as observed.

        If it is not ready, the pass ends as a named wait. `on_seen` is told the ID, and the resource
        if that has been read, as soon as either is known: use it to `publish` a half-made one.
        With `policy="retain"` the resource outlives the object; with "observe" it is only ever read.
        With `create=False` a missing resource is a failure, and is not made or made again.
        """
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
        """Reads from a provider, within the driver's deadline and bound. Nothing is recorded.

        An error reads "cannot `purpose`", followed by its cause.
        """
        calls = Calls(self._subject, self._externals.entries.driver(driver), site)
        return await calls.unrecorded(purpose, read)

    async def adjust(
        self,
        purpose: str,
        driver: type[Driver[S, Any, Any]],
        site: S,
        write: Callable[[Handle[S]], Awaitable[R]],
    ) -> R:
        """Like `consult`, for a change that joins resources which `external` has returned in this pass.

        Teardown does not undo it, so it must go away with them, as a rule does with its security group.
        """
        await self._acting("adjust").commit()
        return await self.consult(purpose, driver, site, write)

    def recorded(self, slot: str, driver: type[Driver[S, Any, Any]]) -> S | None:
        """The site at which a slot is recorded, for resources that should stay put when settings change."""
        entry = self._subject.ledger.entry(slot)
        if entry is None or entry.driver != driver.name:
            return None
        return cast(S, self._externals.entries.recorded(entry)[1])

    def origin(self, slot: str) -> Origin | None:
        """How the slot came by its resource. None until the ledger has that resource's ID."""
        entry = self._subject.ledger.entry(slot)
        return entry.origin if entry and entry.id and entry.origin != "adopting" else None

    async def taken(self, allocation: Allocation[K], pool: Resource) -> tuple[int, Taken]:
        """How many children draw from the pool, and the numbers that are taken or reserved."""
        holdings = await self._holdings(allocation, pool, watch=True)
        return len(holdings.get(pool.ref)), holdings.taken(pool.ref)

    async def allocate(
        self, allocation: Allocation[K], pool: Resource, choose: Callable[[Taken], range | None]
    ) -> range | None:
        """The numbers that this object holds in the pool. If it has none, those that `choose` picks.

        Follow it with `owns` for the child that holds them. Nobody else is given them meanwhile, nor
        while that create's outcome is unknown. None means that the pool is full; a release wakes you.
        """
        subject = self._acting("allocate")
        services, reservations = subject.services, subject.memory.effects.reservations
        for child in await self._children.of(self._children.kinship(allocation.kind)):
            if pool.ref in allocation.keys(cast(K, child)):
                return allocation.holds(cast(K, child))
        if reserved := reservations.get((allocation, pool.ref)):
            return reserved.span
        peer = services.peers.get(pool.__kind__)
        if peer and peer.hold and peer.finalizer not in pool.metadata.finalizers and not pool.deleting:
            # The pool's own pass may not have run yet, and the pool must not vanish under its children.
            await add_finalizer(services.cache, pool, peer.finalizer)
            raise Stale(f"{pool.ref} has changed")
        await be_sole_allocator(subject, pool, allocation.kind)
        holdings = await self._holdings(allocation, pool, watch=False)
        pools = await subject.reads.store(pool.__kind__, pool.namespace)
        # From here to the reservation nothing awaits, so no other pass runs in between.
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
        """Sets the status to store if the pass goes on to wait or fail."""
        self._published = status

    def amend(
        self, *, annotations: Mapping[str, str | None] | None = None, spec: Model | None = None
    ) -> None:
        """Changes the object's own annotations or spec. They are stored before the next effect."""
        self._acting("amend").amend(annotations or {}, spec)

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self._subject.event(reason, message, warning=warning)

    async def _holdings(self, allocation: Allocation[K], pool: Resource, *, watch: bool) -> Holdings[Any]:
        view = await self._subject.reads.view(allocation, pool.ref, pool.namespace, watch=watch)
        return cast("Holdings[Any]", view)

    def _acting(self, method: str) -> Subject:
        if not self._may_act:
            raise TypeError(f"a hook may only read; call ctx.{method} from the controller's function")
        return self._subject
