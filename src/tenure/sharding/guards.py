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
from tenure.lifecycle.state.users import without_guards
from tenure.runtime.index import Buckets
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

    async def _all_users(self, dependency: Resource, since: float) -> Buckets[Resource] | None:
        # After a newer request, `since` may be from before this version. That request has its own review.
        if dependency.ref in self._asked:
            return None
        users, possible = self._users_in(self._view(), dependency)
        if users and not (possible or dependency.deleting):
            return self._view()
        return (await self._user_finder.of_kind(self._controller.kind, since)).view(self._users)

    async def _lift(self, dependency: Resource) -> None:
        if self._note not in dependency.metadata.annotations:
            await self._annotate(dependency, self.name)
            return
        metadata = without_guards(dependency, self.are_on(dependency))
        metadata["annotations"][self._note] = None
        await self._cache.patch(dependency, {"metadata": metadata})

    async def _keep(self, dependency: Resource) -> None:
        if self._note in dependency.metadata.annotations:
            await self._annotate(dependency, None)

    async def _annotate(self, dependency: Resource, value: str | None) -> None:
        await self._cache.patch(dependency, {"metadata": {"annotations": {self._note: value}}})
