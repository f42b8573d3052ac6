"""The objects that one reconcile depends on, and placing their guards."""

from __future__ import annotations

from collections.abc import Collection

from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.policies import RETAINED_FOR
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.state.guards import Guards
from tenure.lifecycle.state.replacements import is_replacing
from tenure.lifecycle.state.transaction import Transaction

CHILDREN = "children"
"""In `RETAINED_FOR`, in place of a marker: the user has left stateful children behind."""


class Dependencies:
    def __init__(self, guards: Guards, transaction: Transaction, user: Ref) -> None:
        self._user = user
        self.used: set[Ref] = set()
        self.replacing: list[tuple[Resource, bool]] = []
        """Those that are replacing a resource, each with whether its status is looked at."""
        self._guards = guards
        self._transaction = transaction
        self._unguarded: set[Ref] = set()
        self._retaining: set[Ref] = set()

    def add(self, ref: Ref, dependency: Resource | None) -> None:
        """Notes a dependency, to be guarded at the next commit. A deleting one takes no new users."""
        if dependency is None:
            raise Wait("DependencyMissing", f"{ref} does not exist")
        if dependency.deleting and not (
            self._guards.are_on(dependency) and ref in self._transaction.stored.all_guards()
        ):
            raise _deleting(ref)
        if ref not in self.used:
            self.used.add(ref)
            self._unguarded.add(ref)

    def use(self, dependency: Resource, *, status: bool = True) -> None:
        """Like `add`, for a dependency of the whole object."""
        self.add(dependency.ref, dependency)
        self._transaction.add_guard(dependency.ref)
        if RETAINED_FOR in dependency.metadata.annotations:
            self._retaining.add(dependency.ref)
        if is_replacing(dependency):
            self.replacing.append((dependency, status))

    async def guard(self) -> None:
        """Guards what the stored ledger names. In the other order, a guard could be lifted as unused."""
        for ref in self._transaction.stored.all_guards() if self._unguarded else ():
            if ref not in self._unguarded:
                continue
            if not await self._guards.place(ref, self._user.namespace):
                self._transaction.drop_guards([ref])
                raise _deleting(ref)
            self._unguarded.discard(ref)

    async def retain(self, marker: str | None = None) -> None:
        """Call it before a resource is retained, as a queue is lost if its virtual host is deleted."""
        for ref in self._transaction.ledger.guards:
            await self._guards.retain(ref, self._user, marker)

    async def end_retaining(self, slots: Collection[str]) -> None:
        """Call it once the guards are in place, with the slots whose resources the provider has shown."""
        for ref in self._retaining:
            held = self._transaction.stored.held_by(self._user)
            markers = {entry.marker for entry in held if entry.slot in slots}
            await self._guards.end_retaining(ref, {*markers, f"{self._user}={CHILDREN}"})


def _deleting(ref: Ref) -> Wait:
    return Wait("DependencyDeleting", f"{ref} is being deleted")
