"""The children of the object in a pass: making, repairing and removing them."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from tenure.kube.client.api import CREATE_TIMEOUT
from tenure.kube.errors import outcome_unknown
from tenure.kube.model.base import replace, to_json
from tenure.kube.model.patches import repairs
from tenure.kube.model.resource import Kind, Meta, Ref, Resource
from tenure.lifecycle.outcomes import Failure, NotInstalled, Wait
from tenure.lifecycle.state.current import Subject
from tenure.lifecycle.state.finalizers import without
from tenure.lifecycle.state.memory import Doubt
from tenure.lifecycle.state.ownership import OWNER, Kinship, reference_to, with_owners
from tenure.runtime.cache import Stale

C = TypeVar("C", bound=Resource)

_LANDS_WITHIN = CREATE_TIMEOUT + 5.0


def label_of(child: Resource) -> str:
    return f"{child.__kind__.name}/{child.name}"


class Children:
    def __init__(self, subject: Subject) -> None:
        self.asked: set[Ref] = set()
        """The children that this pass has asked for."""
        self.earlier: dict[str, None] = {}
        """The labels of those that an external resource asked for now would have to go before."""
        self._subject = subject
        self._cache = subject.services.cache

    async def ensure(self, want: C, co_owners: Sequence[Resource]) -> C:
        """Creates the child or repairs it. Both send the same metadata, in one request."""
        subject, kin = self._subject, self.kinship(want.__kind__)
        want = self._complete(want, kin, co_owners)
        self.asked.add(want.ref)
        if not kin.owned.last:
            self.earlier[label_of(want)] = None
        have = await subject.reads.peek(kin.kind, want.namespace, want.name)
        if have and not kin.is_child(have, subject.obj):
            if have.deleting:
                raise Wait("ChildDeleting", f"waiting for an earlier {have.ref} to go")
            raise Failure("NotOurs", f"{have.ref} exists and belongs to something else; it is left alone")
        await subject.commit()
        if have is None:
            return await self._create(want)
        self._explain(have)
        if have.deleting and kin.owned.finalizer not in have.metadata.finalizers:
            raise Wait("ChildDeleting", f"{_holding(have)}; it will be made again")
        child = await subject.reads.whole(have)
        if child and (changes := _changes(child, want, kin)):
            if "ownerReferences" in changes.get("metadata", ()):
                await subject.confirm_alive()
            child = await subject.patch(child, changes)
        if child is None:
            raise Stale(f"{want.ref} has gone")
        return child  # type: ignore[return-value]

    def kinship(self, kind: Kind) -> Kinship:
        services = self._subject.services
        if kind not in services.children:
            raise TypeError(f"add {kind.model.__name__} to `owns=` of controller {services.controller.name}")
        return services.children[kind]

    async def of(self, kin: Kinship) -> list[Resource]:
        owner = self._subject.obj
        key = owner.namespace, owner.name
        try:
            view = await self._subject.reads.view(kin.index, key, owner.namespace)
        except NotInstalled:
            return []
        return [child for child in view.get(key) if kin.is_child(child, owner)]

    async def exist(self) -> bool:
        for kin in self._subject.services.children.values():
            if await self.of(kin):
                return True
        return bool(self._subject.memory.effects.doubt_seconds())

    async def look_again(self, since: float) -> None:
        """Confirms by a live list each kind of which the cache shows no child."""
        for kin in self._subject.services.children.values():
            informer = self._subject.reads.informer(kin.kind, self._subject.obj.namespace)
            if not await self.of(kin) and informer.synced:
                await informer.catch_up(since)

    async def remove(self, chosen: Callable[[Kinship, Resource], bool]) -> None:
        """Releases and deletes the chosen children, and waits until they have gone."""
        lingering = []
        for kin in reversed(list(self._subject.services.children.values())):
            for child in await self.of(kin):
                if chosen(kin, child) and (left := await self._remove(kin, child)) and not kin.owned.outlives:
                    lingering.append(left)
        if lingering:
            more = f" (and {len(lingering) - 1} more)" if len(lingering) > 1 else ""
            raise Wait("ChildDeleting", _holding(lingering[0]) + more)

    async def prune(self, *, keep: Collection[str]) -> None:
        await self.remove(
            lambda kin, child: kin.owned.prune and child.ref not in self.asked and label_of(child) not in keep
        )

    def wait_for_lost_creates(self) -> None:
        for ref, doubt in self._subject.memory.effects.doubts.items():
            if seconds := doubt.seconds_left:
                raise Wait("OutcomeUnknown", f"a create of {ref} may still take effect", seconds=seconds)

    def _complete(self, want: C, kin: Kinship, co_owners: Sequence[Resource]) -> C:
        owner, meta = self._subject.obj, want.metadata
        namespace = (meta.namespace or owner.namespace) if kin.kind.namespaced else ""
        if not meta.name or (kin.kind.namespaced and not namespace):
            raise TypeError(f"give the {kin.kind.name} a fixed name and a namespace")
        if owner.namespace not in ("", namespace):
            raise TypeError(f"{owner.ref} cannot own a {kin.kind.name} outside its namespace")
        # The garbage collector takes a deleting co-owner's reference away, and would do so again.
        owners = [reference_to(owner, controller=True, blocks=not kin.owned.outlives), *meta.owner_references]
        owners += [reference_to(other, controller=False) for other in co_owners if not other.deleting]
        metadata = Meta(
            name=meta.name,
            namespace=namespace,
            labels=meta.labels,
            annotations={**meta.annotations, **kin.annotations(owner)},
            finalizers=(kin.owned.finalizer,) if kin.owned.finalizer else (),
            owner_references=tuple(owners),
        )
        return replace(want, metadata=metadata)

    async def _create(self, want: C) -> C:
        doubts = self._subject.memory.effects.doubts
        try:
            child = await self._cache.create(want)
        except BaseException as error:
            if not isinstance(error, Stale) and outcome_unknown(error):
                doubt = doubts.setdefault(want.ref, Doubt())
                doubt.pending += 1
                doubt.until = time.monotonic() + _LANDS_WITHIN * self._subject.services.settings.time_scale
            raise
        if want.ref in doubts:
            doubts[want.ref].explained.add(child.metadata.uid)
        self._subject.wrote(child, child)
        return child

    def _explain(self, child: Resource) -> None:
        """A child that no answered create made is a lost one that has landed."""
        doubt = self._subject.memory.effects.doubts.get(child.ref)
        if doubt and child.metadata.uid not in doubt.explained:
            doubt.explained.add(child.metadata.uid)
            doubt.pending = max(doubt.pending - 1, 0)

    async def _remove(self, kin: Kinship, child: Resource) -> Resource | None:
        subject, finalizer = self._subject, kin.owned.finalizer
        self._explain(child)
        release: dict[str, Any] = {}
        if finalizer in child.metadata.finalizers:
            release["finalizers"] = without(child, [finalizer])
        if not kin.goes_with_owner(child, subject.obj):
            if OWNER in child.metadata.annotations:
                release["annotations"] = {OWNER: None}
            if release:
                await subject.patch(child, {"metadata": release})
                subject.event(
                    "Orphaned", f"{child.ref} is left behind, as after --cascade=orphan", warning=False
                )
            return None
        left = await subject.patch(child, {"metadata": release}) if release else child
        if left and not left.deleting:
            left = subject.wrote(left, await self._cache.delete(left))
        return left


def _changes(have: Resource, want: Resource, kin: Kinship) -> dict[str, Any]:
    """The patch that repairs a child. Other parties' labels, annotations, owners and finalizers stay."""
    old, new = have.metadata, want.metadata
    metadata: dict[str, Any] = {}
    if labels := {key: value for key, value in new.labels.items() if old.labels.get(key) != value}:
        metadata["labels"] = labels
    if notes := {key: value for key, value in new.annotations.items() if old.annotations.get(key) != value}:
        metadata["annotations"] = notes
    if missing := [name for name in new.finalizers if name not in old.finalizers]:
        metadata["finalizers"] = [*old.finalizers, *missing]
    if (owners := with_owners(old.owner_references, new.owner_references)) != old.owner_references:
        metadata["ownerReferences"] = to_json(owners)
    changes = {} if kin.owned.immutable else repairs(have, want, skip=("metadata", "status"))
    return {**changes, "metadata": metadata} if metadata else changes


def _holding(child: Resource) -> str:
    holders: Collection[str] = child.metadata.finalizers
    return f"waiting for {child.ref} to go" + (f", which is held by {', '.join(holders)}" if holders else "")
