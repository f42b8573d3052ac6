"""The objects that one reconcile depends on, and placing their guards."""

from __future__ import annotations

from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.format import Ledger
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.state.guards import Guards
from tenure.lifecycle.state.transaction import Transaction


class Dependencies:
    def __init__(self, guards: Guards, transaction: Transaction) -> None:
        self.used: set[Ref] = set()
        self._guards = guards
        self._transaction = transaction
        self._guarded: set[Ref] = set()

    def add(self, ref: Ref, dependency: Resource | None) -> None:
        """Notes a dependency, to be guarded at the next commit. A deleting one takes no new users."""
        if ref not in self._transaction.stored.all_guards():
            if dependency is None:
                raise Wait("DependencyMissing", f"{ref} does not exist")
            if dependency.deleting:
                raise Wait("DependencyDeleting", f"{ref} is being deleted")
        self.used.add(ref)

    async def guard(self, before: Ledger) -> None:
        """Guards what the stored ledger names. In the other order, a guard could be lifted as unused."""
        for ref in self._transaction.stored.all_guards() if self.used - self._guarded else ():
            if ref in self.used and ref not in self._guarded:
                if not await self._guards.place(ref) and ref not in before.all_guards():
                    raise Wait("DependencyDeleting", f"{ref} is being deleted")
                self._guarded.add(ref)
