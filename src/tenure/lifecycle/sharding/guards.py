"""Guards that all shards of a ring share. No lock spans the shards, so lifting one takes three steps.

1. A shard annotates the dependency.
2. It lists the users of all shards, and finds none.
3. It removes the guard, from exactly the version that it had before the list.

A new user stores its ledger and then reads the dependency. If the annotation is not there yet, step 2 is
still to come and will find the user. If it is there, the user removes it, which makes step 3 fail.
"""

from __future__ import annotations

import hashlib
from typing import Any

from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.state.guards import Guards
from tenure.lifecycle.state.reads import name_some
from tenure.lifecycle.state.users import breaks_a_cycle, ledgers_of, without_guards
from tenure.runtime.informer import Informer

LIFTING = "lifting.tenure.dev/"


class SharedGuards(Guards):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._note = LIFTING + hashlib.sha256(self.name.encode()).hexdigest()[:16]
        self._newly_used: set[Ref] = set()

    async def _place(self, ref: Ref, namespace: str) -> bool:
        is_new = ref in self._newly_used
        self._newly_used.discard(ref)
        try:
            if is_new:
                await self._cache.read(self._kinds[ref.group, ref.kind], ref.namespace, ref.name)
            if (dependency := await self._cached(ref)) and self._note in dependency.metadata.annotations:
                await self._annotate(dependency, None)
            placed = await super()._place(ref, namespace)
        except BaseException:
            self._newly_used.add(ref)
            raise
        if is_new:
            self._ask(ref)  # The user may have gone meanwhile.
        return placed

    def _on_user(self, old: Resource | None, new: Resource | None) -> None:
        before, after = (set(self._users.keys(user) if user else ()) for user in (old, new))
        self._newly_used.update(ref for ref in after - before if isinstance(ref, Ref))
        self._newly_used -= {ref for ref in before - after if not self._view().get(ref)}
        super()._on_user(old, new)

    def _needs_review(self, informer: Informer, dependency: Resource) -> bool:
        """Each review without a user in this shard takes a list, so other changes bring none."""
        return informer.listing or dependency.deleting or self._note in dependency.metadata.annotations

    async def _lift_if_unused(self, ref: Ref, since: float) -> None:
        dependency = await self._cached(ref)
        # After a newer request, `since` may be from before this version. That request has its own review.
        if dependency is None or not self.are_on(dependency) or ref in self._asked:
            return
        users, possible = self._users_in(self._view(), dependency)
        if not users or possible or dependency.deleting:
            everywhere = await self._sight.of_kind(self._controller.kind, since)
            users, possible = self._users_in(everywhere.view(self._users), dependency)
        noted = self._note in dependency.metadata.annotations
        if not users or (not possible and await self._closes_a_cycle(dependency, since)):
            if noted:
                metadata = without_guards(dependency, self.are_on(dependency))
                metadata["annotations"][self._note] = None
                await self._cache.patch(dependency, {"metadata": metadata})
            else:
                await self._annotate(dependency, self.name)
            return
        if noted:
            await self._annotate(dependency, None)
        if dependency.deleting:
            self._recorder.record(dependency, "InUse", f"waiting for {name_some(users)}")
        if possible or dependency.deleting:
            self.queue.add_after(ref, (5 if possible else 60) * self._scale)

    async def _closes_a_cycle(self, dependency: Resource, since: float) -> bool:
        if not (dependency.deleting and any(ledgers_of(dependency))):
            return False
        return breaks_a_cycle(await self._sight.stores(since), dependency)

    async def _annotate(self, dependency: Resource, value: str | None) -> None:
        await self._cache.patch(dependency, {"metadata": {"annotations": {self._note: value}}})
