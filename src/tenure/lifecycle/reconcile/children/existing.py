"""Which children an object has, and what its reconcile has asked for so far."""

from __future__ import annotations

from collections.abc import Collection

from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.ledger.policies import is_annotated
from tenure.lifecycle.outcomes import NotInstalled, Wait
from tenure.lifecycle.reconcile.intent import Keeping
from tenure.lifecycle.state.ownership import KEPT, MADE_BY, Ownership
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale
from tenure.runtime.store import key_of


def label_of(child: Resource) -> str:
    return f"{child.__kind__.name}/{child.name}"


def held_by(child: Resource) -> str:
    holders: Collection[str] = child.metadata.finalizers
    return f"waiting for {child.ref} to go" + (f", which is held by {', '.join(holders)}" if holders else "")


class Children:
    def __init__(self, scope: Scope) -> None:
        self.asked: set[Ref] = set()
        """The children that this reconcile has asked for."""
        self.earlier: list[str] = []
        """Children requested so far, as `Kind/name`. External resources requested after them go first."""
        self.keeping: Keeping | None = None
        """During teardown: why the object's resources stay. Some of its children then stay too."""
        self.all_stay = False
        """Whether that goes for every child."""
        self.passed_by_kind: dict[Kind, list[Resource]] = {}
        self.scope = scope
        self._cache = scope.services.cache
        self._watches = scope.services.child_watches

    async def gather(self, ownership: Ownership) -> bool:
        """Returns whether such children are watched by assignment. The cache then has this object's."""
        if watch := self._watches.get(ownership.kind):
            await watch.gather(key_of(self.scope.obj), self.scope.current.confirm_unchanged)
            # An owner that has been reassigned takes its children along, which must not look like their end.
            owner = self.scope.obj
            served = self._cache.informer(owner.__kind__, assigned=True).store.objects
            if self.scope.current.exists and key_of(owner) not in served:
                raise Stale(f"{owner.ref} has left this process")
        return watch is not None

    def ownership_of(self, kind: Kind) -> Ownership:
        services = self.scope.services
        if kind not in services.children:
            raise TypeError(f"add {kind.model.__name__} to `owns=` of controller {services.controller.name}")
        return services.children[kind]

    async def of(self, ownership: Ownership) -> list[Resource]:
        owner = self.scope.obj
        key, namespace = key_of(owner), self._namespace_of(ownership)
        try:
            assigned = ownership.kind in self._watches
            view = await self.scope.reads.view(ownership.index, key, namespace, assigned=assigned)
        except NotInstalled:
            return []
        await self.gather(ownership)
        return [child for child in view.get(key) if ownership.is_child(child, owner)]

    async def all(self) -> list[tuple[Ownership, Resource]]:
        return [
            (each, child) for each in self.scope.services.children.values() for child in await self.of(each)
        ]

    async def own(self) -> list[tuple[Ownership, Resource]]:
        """Without the children that another controller of the object has made."""
        return [(ownership, child) for ownership, child in await self.all() if self.is_ours(child)]

    async def exist(self, *, stateful: bool = False) -> bool:
        if any(ownership.stateful or not stateful for ownership, _ in await self.all()):
            return True
        return not stateful and bool(self.scope.memory.effects.lost_create_seconds())

    async def were_orphaned(self) -> bool:
        """The trace that `--cascade=orphan` leaves for a process that did not see it."""
        return any(each.was_orphaned(child, self.scope.obj) for each, child in await self.all())

    async def look_again(self, since: float) -> None:
        """If the cache shows no child of a kind, confirms that with a live list."""
        for ownership in self.scope.services.children.values():
            namespace = self._namespace_of(ownership)
            assigned = ownership.kind in self._watches
            informer = self.scope.reads.informer(ownership.kind, namespace, assigned=assigned)
            # No garbage collector removes a remote child that the cache has yet to show.
            if (ownership.anywhere or not await self.of(ownership)) and informer.synced:
                await informer.catch_up(since, namespace)

    def _namespace_of(self, ownership: Ownership) -> str:
        return "" if ownership.anywhere else self.scope.obj.namespace

    def is_ours(self, child: Resource) -> bool:
        """Another controller of the same object removes its own children, behind its own gate."""
        finalizer = self.scope.services.controller.finalizer
        return child.metadata.annotations.get(MADE_BY, finalizer) == finalizer

    def wait_for_lost_creates(self) -> None:
        for ref, lost in self.scope.memory.effects.lost_creates.items():
            if seconds := lost.seconds_left:
                raise Wait("OutcomeUnknown", f"a create of {ref} may still take effect", seconds=seconds)

    def account_for(self, child: Resource) -> None:
        """A child that we did not see being created must come from a create whose reply was lost."""
        lost = self.scope.memory.effects.lost_creates.get(child.ref)
        if lost and child.metadata.uid not in lost.explained:
            lost.explained.add(child.metadata.uid)
            lost.pending = max(lost.pending - 1, 0)

    def was_not_made(self, ownership: Ownership, child: Resource) -> bool:
        """A person's `delete` covers a found child once the owner has asked for it, and not before."""
        consent = is_annotated(self.scope.obj.metadata.annotations, "delete")
        return ownership.is_found(child) and not (
            consent and child.metadata.annotations.get(KEPT) != "retained"
        )
