"""The children of the object in a reconcile: making, repairing and removing them."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from tenure.kube.client.api import CREATE_TIMEOUT, FIELD_MANAGER
from tenure.kube.errors import outcome_unknown
from tenure.kube.model.base import replace, to_json
from tenure.kube.model.resource import Kind, Meta, Ref, Resource
from tenure.kube.model.selectors import label_keys
from tenure.lifecycle.external import warrants
from tenure.lifecycle.ledger import legacy
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.format import Removed
from tenure.lifecycle.ledger.policies import (
    DELETION_POLICY,
    RETAINED_FOR,
    is_annotated,
    is_kept,
    with_retained,
    without_retained,
)
from tenure.lifecycle.outcomes import Failure, NotInstalled, Wait
from tenure.lifecycle.reconcile import applying, passed_children
from tenure.lifecycle.reconcile.intent import Keeping, default_keeping, goes_with_namespace, stop_if_protected
from tenure.lifecycle.state.dependencies import CHILDREN
from tenure.lifecycle.state.memory import LostCreates
from tenure.lifecycle.state.ownership import (
    HELD_FOR_OWNER,
    KEPT,
    MADE_AS,
    MADE_BY,
    OWNER,
    OWNER_MISSING,
    PASSED_FROM,
    Ownership,
    is_remote,
    reference_to,
    with_owners,
)
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.users import ledgers_of
from tenure.runtime.assignment import ASSIGNED_PREFIX, RECALLED_PREFIX
from tenure.runtime.cache import Stale
from tenure.runtime.store import key_of

C = TypeVar("C", bound=Resource)

_LANDS_WITHIN = CREATE_TIMEOUT + 5.0
_AS_OWNER = "owner"


def label_of(child: Resource) -> str:
    return f"{child.__kind__.name}/{child.name}"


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
        self._passed_by_kind: dict[Kind, list[Resource]] = {}
        self._scope = scope
        self._cache = scope.services.cache
        self._watches = scope.services.child_watches

    async def ensure(self, want: C, co_owners: Sequence[Resource]) -> C:
        """Creates the child, in one request, or repairs its metadata and then applies its contents."""
        scope, ownership = self._scope, self.ownership_of(want.__kind__)
        scope.reads.keep_secret(want)
        want = self._complete(want, ownership, co_owners)
        immutable = ownership.owned.immutable
        if not ownership.owned.last and label_of(want) not in self.earlier:
            self.earlier.append(label_of(want))
        self.asked.add(want.ref)
        assigned = await self._gather(ownership)
        have = await scope.reads.peek(
            ownership.kind, want.namespace, want.name, everywhere=ownership.anywhere, assigned=assigned
        )
        self._check_is_child(have, ownership)
        await scope.commit()
        if ownership.stateful and scope.transaction.ledger.names:
            passed = [c for c in await self._passed(ownership) if c.ref not in self.asked]
            want = await passed_children.renamed(scope, want, have, passed)
        if have is None and ownership.has_data and scope.transaction.ledger.removed:
            passed_children.stop_if_deleted(scope, want, await self.of(ownership))
        want = want if immutable else applying.stamped(scope, want)
        if have is None:
            create = self._create_assigned if assigned else self._create
            return await create(want, FIELD_MANAGER if immutable else applying.manager_of(scope))
        self._account_for(have)
        if have.deleting and passed_children.was_passed(have):
            raise Failure(
                "ChildDeleted",
                f"{have.ref} was deleted with its former owner, and is being kept. Get it back with `tenure "
                f"undelete`, or remove its annotation {PASSED_FROM} to have it made again",
            )
        if have.deleting and ownership.owned.finalizer not in have.metadata.finalizers:
            raise Wait("ChildDeleting", f"{_holding(have)}; it will be made again")
        child = await scope.reads.whole(have)
        if child and (changes := _metadata_changes(child, want, ownership)):
            if "ownerReferences" in changes:
                await scope.current.confirm_unchanged()
            child = await scope.current.patch(child, {"metadata": changes})
        if child and not immutable:
            child = await applying.apply(scope, child, want)
        if child is None:
            raise Stale(f"{want.ref} has gone")
        return child  # type: ignore[return-value]

    async def _passed(self, ownership: Ownership) -> list[Resource]:
        if ownership.kind not in self._passed_by_kind:
            children = await self.of(ownership)
            self._passed_by_kind[ownership.kind] = list(filter(passed_children.was_passed, children))
        return self._passed_by_kind[ownership.kind]

    def _check_is_child(self, have: Resource | None, ownership: Ownership) -> None:
        if have and not ownership.is_child(have, self._scope.obj):
            if have.deleting:
                raise Wait("ChildDeleting", f"waiting for an earlier {have.ref} to go")
            raise Failure("NotOurs", f"{have.ref} exists and belongs to something else; it is left alone")

    async def _gather(self, ownership: Ownership) -> bool:
        """Returns whether such children are watched by assignment. The cache then has this object's."""
        if watch := self._watches.get(ownership.kind):
            await watch.gather(key_of(self._scope.obj), self._scope.current.confirm_unchanged)
            # An owner that has been reassigned takes its children along, which must not look like their end.
            owner = self._scope.obj
            served = self._cache.informer(owner.__kind__, assigned=True).store.objects
            if self._scope.current.exists and key_of(owner) not in served:
                raise Stale(f"{owner.ref} has left this process")
        return watch is not None

    def ownership_of(self, kind: Kind) -> Ownership:
        services = self._scope.services
        if kind not in services.children:
            raise TypeError(f"add {kind.model.__name__} to `owns=` of controller {services.controller.name}")
        return services.children[kind]

    async def of(self, ownership: Ownership) -> list[Resource]:
        owner = self._scope.obj
        key, namespace = key_of(owner), self._namespace_of(ownership)
        try:
            assigned = ownership.kind in self._watches
            view = await self._scope.reads.view(ownership.index, key, namespace, assigned=assigned)
        except NotInstalled:
            return []
        await self._gather(ownership)
        return [child for child in view.get(key) if ownership.is_child(child, owner)]

    async def all(self) -> list[tuple[Ownership, Resource]]:
        return [
            (each, child) for each in self._scope.services.children.values() for child in await self.of(each)
        ]

    async def own(self) -> list[tuple[Ownership, Resource]]:
        """Without the children that another controller of the object has made."""
        return [(ownership, child) for ownership, child in await self.all() if self._is_ours(child)]

    async def exist(self, *, stateful: bool = False) -> bool:
        if any(ownership.stateful or not stateful for ownership, _ in await self.all()):
            return True
        return not stateful and bool(self._scope.memory.effects.lost_create_seconds())

    async def were_orphaned(self) -> bool:
        """The trace that `--cascade=orphan` leaves for a process that did not see it."""
        return any(each.was_orphaned(child, self._scope.obj) for each, child in await self.all())

    async def hold_stateful(self) -> None:
        """Gives stateful children their finalizer, and frees one that a person deletes."""
        current = self._scope.current
        for ownership, child in await self.all():
            held = HELD_FOR_OWNER in child.metadata.finalizers
            needed = self._is_ours(child) and ownership.finalizer == HELD_FOR_OWNER
            if held and child.deleting and not passed_children.was_passed(child):
                # A namespace is emptied kind by kind, so the owner's turn may come later.
                if child.namespace == current.obj.namespace and await goes_with_namespace(self._scope):
                    continue
                await current.confirm_unchanged()  # The cache may not show yet that the owner is deleting.
                await current.patch(child, {"metadata": {"finalizers": without(child, [HELD_FOR_OWNER])}})
            elif needed and not (held or child.deleting):
                finalizers = [*child.metadata.finalizers, HELD_FOR_OWNER]
                await current.patch(child, {"metadata": {"finalizers": finalizers}})

    async def stop_if_any_is_protected(self) -> None:
        """Before a teardown. A protected volume is useless once its siblings have gone."""
        for ownership, child in await self.own():
            if ownership.has_data:
                stop_if_protected(child)

    async def discard(self, child: Resource) -> None:
        """Replacing a Secret or a ConfigMap is how a controller rotates it, so protection allows that."""
        ownership = self._scope.services.children.get(child.__kind__)
        if ownership and ownership.has_data and not (child.deleting or passed_children.can_be_copied(child)):
            try:
                await default_keeping(self._scope, holds_data=True)
            except Wait as wait:
                message = f"{child.ref} has been discarded, but {wait}"
                raise Wait(wait.reason, message, seconds=wait.seconds) from None
        await self.remove(lambda _, other: other.metadata.uid == child.metadata.uid)

    async def pass_retain_down(self, *, retains: bool) -> None:
        """Tells stateful custom children in advance, since a deleted namespace may take a child first."""
        for ownership, child in await self.all():
            if ownership.passes_retain and self._is_ours(child):
                listed = child.metadata.annotations.get(RETAINED_FOR)
                if retains:
                    wanted: str | None = with_retained(listed, f"{self._scope.obj.ref}={_AS_OWNER}")
                else:
                    left = child.deleting or self._was_not_made(ownership, child)
                    wanted = listed if left else without_retained(listed or "", [_AS_OWNER])
                if wanted != listed:
                    await self._scope.current.patch(
                        child, {"metadata": {"annotations": {RETAINED_FOR: wanted}}}
                    )

    async def one_that_retains(self) -> Resource | None:
        """A child that would retain a stateful resource, even if its owner had not told it to."""
        for ownership, child in await self.all():
            notes = dict(child.metadata.annotations)
            if listed := without_retained(notes.pop(RETAINED_FOR, ""), [_AS_OWNER]):
                notes[RETAINED_FOR] = listed
            for ledger in ledgers_of(child) if ownership.passes_retain else ():
                for entry in ledger.held_by(child.ref):
                    if is_kept(entry, notes) and self._scope.services.is_stateful_for(ownership.kind, entry):
                        return child
        return None

    async def look_again(self, since: float) -> None:
        """If the cache shows no child of a kind, confirms that with a live list."""
        for ownership in self._scope.services.children.values():
            namespace = self._namespace_of(ownership)
            assigned = ownership.kind in self._watches
            informer = self._scope.reads.informer(ownership.kind, namespace, assigned=assigned)
            # No garbage collector removes a remote child that the cache has yet to show.
            if (ownership.anywhere or not await self.of(ownership)) and informer.synced:
                await informer.catch_up(since, namespace)

    def _namespace_of(self, ownership: Ownership) -> str:
        return "" if ownership.anywhere else self._scope.obj.namespace

    async def remove(self, chosen: Callable[[Ownership, Resource], bool]) -> None:
        """Releases and deletes the chosen children, and waits until they have gone."""
        lingering = []
        for ownership in reversed(list(self._scope.services.children.values())):
            children = [c for c in await self.of(ownership) if self._is_ours(c) and chosen(ownership, c)]
            fates = [(child, await self._why_it_stays(ownership, child)) for child in children]
            await self._before_deleting(ownership, [child for child, keeping in fates if not keeping])
            for child, keeping in fates:
                left = await self._remove(ownership, child, keeping)
                if left and not ownership.owned.outlives:
                    lingering.append(left)
        if lingering:
            more = f" (and {len(lingering) - 1} more)" if len(lingering) > 1 else ""
            raise Wait("ChildDeleting", _holding(lingering[0]) + more)

    async def prune(self, *, keep: Collection[str]) -> None:
        await self.remove(
            lambda ownership, child: (
                ownership.prunes
                and self._is_unasked(child)
                and not ownership.is_found(child)
                and label_of(child) not in keep
            )
        )

    async def unasked(self, *, stateful: bool = False) -> list[str]:
        """The children that `prune` would remove, or those that it spares only because they are stateful."""
        return [
            label_of(child)
            for each, child in await self.all()
            if self._is_unasked(child)
            and (
                each.stateful and each.owned.prune is None and not child.deleting if stateful else each.prunes
            )
        ]

    async def would_prune_data(self) -> bool:
        if not any(each.stateful and each.prunes for each in self._scope.services.children.values()):
            return False
        children = await self.all()
        return any(each.stateful and each.prunes and self._is_unasked(child) for each, child in children)

    def _is_unasked(self, child: Resource) -> bool:
        left_over = child.metadata.annotations.get(KEPT) == "retained"
        return self._is_ours(child) and child.ref not in self.asked and not left_over

    def _is_ours(self, child: Resource) -> bool:
        """Another controller of the same object removes its own children, behind its own gate."""
        finalizer = self._scope.services.controller.finalizer
        return child.metadata.annotations.get(MADE_BY, finalizer) == finalizer

    def wait_for_lost_creates(self) -> None:
        for ref, lost in self._scope.memory.effects.lost_creates.items():
            if seconds := lost.seconds_left:
                raise Wait("OutcomeUnknown", f"a create of {ref} may still take effect", seconds=seconds)

    def _selected_labels(self, kind: Kind) -> dict[str, str]:
        """The owner's labels that `--selector` names. Without them, no instance might serve the child."""
        services = self._scope.services
        keys = label_keys(services.settings.selector)
        if not (
            keys and any(each.kind == kind and each.filtered for each in services.user_finder.controllers)
        ):
            return {}
        return {key: value for key, value in self._scope.obj.metadata.labels.items() if key in keys}

    def _complete(self, want: C, ownership: Ownership, co_owners: Sequence[Resource]) -> C:
        owner, meta = self._scope.obj, want.metadata
        namespace = (meta.namespace or owner.namespace) if ownership.kind.namespaced else ""
        if not meta.name or (ownership.kind.namespaced and not namespace):
            raise TypeError(f"give the {ownership.kind.name} a fixed name and a namespace")
        want = replace(want, metadata=replace(meta, namespace=namespace))
        owners = list(meta.owner_references)
        if not is_remote(want, owner):
            blocks = not ownership.owned.outlives
            owners.insert(0, reference_to(owner, self._cache.client, controller=True, blocks=blocks))
        elif not ownership.anywhere:
            raise TypeError(
                f"{owner.ref} cannot own a {ownership.kind.name} outside its namespace "
                f"without Owned({ownership.kind.model.__name__}, anywhere=True)"
            )
        elif any(is_remote(want, other) for other in co_owners):
            raise TypeError(f"{want.ref} cannot have co-owners in another namespace")
        # The garbage collector takes a deleting co-owner's reference away, and would do so again.
        owners += [
            reference_to(other, self._cache.client, controller=False)
            for other in co_owners
            if not other.deleting
        ]
        labels = {**self._selected_labels(ownership.kind), **meta.labels}
        metadata = Meta(
            name=meta.name,
            namespace=namespace,
            # An author may have copied the owner's labels.
            labels={k: v for k, v in labels.items() if not k.startswith((ASSIGNED_PREFIX, RECALLED_PREFIX))},
            annotations={
                **meta.annotations,
                **ownership.annotations(want, owner, self._scope.services.controller.finalizer),
            },
            finalizers=tuple(filter(None, [ownership.finalizer])),
            owner_references=tuple(owners),
        )
        return replace(want, metadata=metadata)

    async def _create_assigned(self, want: C, manager: str) -> C:
        """Tenure labels the child itself, since the webhook that assigns objects fails open."""
        assignment, scope, kind = self._cache.assignment, self._scope, want.__kind__
        assert assignment
        metadata = replace(want.metadata, labels={**want.metadata.labels, assignment.label: assignment.value})
        try:
            return await self._create(replace(want, metadata=metadata), manager)
        except Stale:
            # The name is taken by something that this process's watch may never show.
            have = await self._watches[kind].fetch(
                key_of(want), key_of(scope.obj), scope.current.confirm_unchanged
            )
            self._check_is_child(have, self.ownership_of(kind))
            raise

    async def _create(self, want: C, manager: str) -> C:
        lost_creates = self._scope.memory.effects.lost_creates
        try:
            child = await self._cache.create(want, manager=manager)
        except BaseException as error:
            if not isinstance(error, Stale) and outcome_unknown(error):
                lost = lost_creates.setdefault(want.ref, LostCreates())
                lost.pending += 1
                lost.until = time.monotonic() + _LANDS_WITHIN * self._scope.services.settings.time_scale
            raise
        if want.ref in lost_creates:
            lost_creates[want.ref].explained.add(child.metadata.uid)
        self._scope.current.wrote(child, child)
        return child

    def _account_for(self, child: Resource) -> None:
        """A child that we did not see being created must come from a create whose reply was lost."""
        lost = self._scope.memory.effects.lost_creates.get(child.ref)
        if lost and child.metadata.uid not in lost.explained:
            lost.explained.add(child.metadata.uid)
            lost.pending = max(lost.pending - 1, 0)

    async def _before_deleting(self, ownership: Ownership, children: Sequence[Resource]) -> None:
        """The write fails if the object has been protected or undeleted since this reconcile began."""
        scope = self._scope
        for child in children if ownership.has_data else ():
            stop_if_protected(child)
        if children and ownership.stateful and scope.obj.deleting:
            for child in children:
                had_data = child.ref if ownership.has_data else None
                scope.transaction.note_removed(
                    Removed(what=f"{child.ref}, which was deleted", child=had_data)
                )
            if ownership.has_data and scope.transaction.has_finalizer:
                await scope.transaction.commit()

    async def _remove(
        self, ownership: Ownership, child: Resource, keeping: Keeping | None
    ) -> Resource | None:
        scope = self._scope
        self._account_for(child)
        release: dict[str, Any] = {}
        if {ownership.finalizer, HELD_FOR_OWNER} & set(child.metadata.finalizers):
            release["finalizers"] = without(child, [ownership.finalizer, HELD_FOR_OWNER])
        if keeping:
            if scope.obj.deleting and ownership.stateful and not ownership.owned.parent:
                await scope.dependencies.retain(CHILDREN)
            owners = [each for each in child.metadata.owner_references if each.uid != scope.obj.metadata.uid]
            if len(owners) < len(child.metadata.owner_references):
                release["ownerReferences"] = to_json(owners)
            annotations = child.metadata.annotations
            may_return = ownership.stateful if keeping.cause == "retained" else scope.obj.deleting
            if keeping.cause == "uninstalled" or (may_return and OWNER in annotations):
                # It goes on naming its owner, so that an object of the same name can take it back.
                found = ownership.is_found(child) and annotations.get(KEPT) != "uninstalled"
                kept = "uninstalled" if keeping.cause == "uninstalled" and not found else "retained"
                if annotations.get(KEPT) != kept:
                    release["annotations"] = {KEPT: kept}
            elif OWNER in annotations or ownership.owned.adopt:
                release["annotations"] = {**ownership.disowning(), applying.note_of(scope): None}
            if release:
                await scope.current.patch(child, {"metadata": release})
                scope.event("Orphaned", f"{child.ref} is left behind, {keeping.because}", warning=False)
            return None
        left = await scope.current.patch(child, {"metadata": release}) if release else child
        if left and not left.deleting:
            left = scope.current.wrote(left, await self._cache.delete(left))
        return left

    def _was_not_made(self, ownership: Ownership, child: Resource) -> bool:
        """A person's `delete` covers a found child once the owner has asked for it, and not before."""
        consent = is_annotated(self._scope.obj.metadata.annotations, "delete")
        return ownership.is_found(child) and not (
            consent and child.metadata.annotations.get(KEPT) != "retained"
        )

    async def _why_it_stays(self, ownership: Ownership, child: Resource) -> Keeping | None:
        owner, keeping, annotations = self._scope.obj, self.keeping, child.metadata.annotations
        if keeping and (self.all_stay or keeping.cause == "orphaned"):
            return keeping
        # A child that names its owner in its spec, such as an IPAddress, holds no data of its own.
        if keeping and ownership.stateful and (keeping.cause == "uninstalled" or not ownership.owned.parent):
            return keeping
        # But if the controller allocates by itself, such a child is all that keeps its value taken.
        if keeping and ownership.stateful and self._scope.services.controller.allocates:
            return keeping
        # A child in another namespace has no owner reference that would show it the CRD.
        if keeping and keeping.cause == "uninstalled" and ownership.is_custom and is_remote(child, owner):
            return keeping
        if ownership.was_orphaned(child, owner):
            return Keeping("orphaned", "as after --cascade=orphan")
        # A child that has a ledger follows its own policy when it is deleted.
        if ownership.has_data and annotations.get(DELETION_POLICY) == "retain" and not any(ledgers_of(child)):
            return Keeping("retained", "as its own annotation asks")
        if owner.deleting and self._was_not_made(ownership, child):
            return Keeping("retained", warrants.NOT_MADE)
        if ownership.owned.parent or not is_remote(child, owner):
            return None
        if owner.metadata.annotations.get(DELETION_POLICY, "delete") != "delete":
            return Keeping("retained", "as asked")
        if OWNER in annotations and MADE_AS not in annotations:
            writers = await self._cache.client.managed_fields(child)
            if not legacy.is_child_by_its_writers(writers):
                return Keeping("retained", "since it may be somebody's copy")
        return None


def _metadata_changes(have: Resource, want: Resource, ownership: Ownership) -> dict[str, Any]:
    """The patch that ties a child to its owner. Other parties' annotations, owners and finalizers stay."""
    old, new, everything = have.metadata, want.metadata, ownership.owned.immutable
    metadata: dict[str, Any] = {}
    if everything and (labels := {k: v for k, v in new.labels.items() if old.labels.get(k) != v}):
        metadata["labels"] = labels
    notes: dict[str, str | None] = {
        key: value
        for key, value in new.annotations.items()
        if old.annotations.get(key) != value and (key in (OWNER, MADE_BY) or (everything and key != MADE_AS))
    }
    notes |= {key: None for key in (OWNER_MISSING, PASSED_FROM) if key in old.annotations}
    if KEPT in old.annotations and (old.annotations[KEPT] == "uninstalled" or not ownership.stateful):
        notes[KEPT] = None
    elif ownership.is_found(have) and old.annotations.get(KEPT) != "found":
        notes[KEPT] = "found"
    # A child beside its owner gets this annotation only when it is created, which saves a write.
    if "/" in new.annotations.get(MADE_AS, "") and MADE_AS not in old.annotations:
        notes[MADE_AS] = new.annotations[MADE_AS]
    if MADE_BY in old.annotations:
        notes.pop(MADE_BY, None)  # Two controllers that ask for one child must not take turns at it.
    if notes:
        metadata["annotations"] = notes
    if missing := [name for name in new.finalizers if name not in old.finalizers]:
        metadata["finalizers"] = [*old.finalizers, *missing]
    if (owners := with_owners(old.owner_references, new.owner_references)) != old.owner_references:
        metadata["ownerReferences"] = to_json(owners)
    return metadata


def _holding(child: Resource) -> str:
    holders: Collection[str] = child.metadata.finalizers
    return f"waiting for {child.ref} to go" + (f", which is held by {', '.join(holders)}" if holders else "")
