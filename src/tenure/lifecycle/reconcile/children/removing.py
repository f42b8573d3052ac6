"""Deleting children, or leaving them behind if something says that they stay."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

from tenure.kube.model.base import to_json
from tenure.kube.model.resource import Resource
from tenure.lifecycle.external import warrants
from tenure.lifecycle.ledger import legacy
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.format import Removed
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.reconcile.children import applying, passed
from tenure.lifecycle.reconcile.children.existing import Children, held_by, label_of
from tenure.lifecycle.reconcile.intent import Keeping, default_keeping, stop_if_protected
from tenure.lifecycle.state.dependencies import CHILDREN
from tenure.lifecycle.state.ownership import HELD_FOR_OWNER, KEPT, MADE_AS, OWNER, Ownership, is_remote
from tenure.lifecycle.state.users import ledgers_of


async def remove(children: Children, chosen: Callable[[Ownership, Resource], bool]) -> None:
    """Releases and deletes the chosen children, and waits until they have gone."""
    lingering = []
    for ownership in reversed(list(children.scope.services.children.values())):
        picked = [c for c in await children.of(ownership) if children.is_ours(c) and chosen(ownership, c)]
        fates = [(child, await _why_it_stays(children, ownership, child)) for child in picked]
        await _before_deleting(children, ownership, [child for child, keeping in fates if not keeping])
        for child, keeping in fates:
            left = await _remove(children, ownership, child, keeping)
            if left and not ownership.owned.outlives:
                lingering.append(left)
    if lingering:
        more = f" (and {len(lingering) - 1} more)" if len(lingering) > 1 else ""
        raise Wait("ChildDeleting", held_by(lingering[0]) + more)


async def prune(children: Children, *, keep: Collection[str]) -> None:
    await remove(
        children,
        lambda ownership, child: (
            ownership.prunes
            and _is_unasked(children, child)
            and not ownership.is_found(child)
            and label_of(child) not in keep
        ),
    )


async def discard(children: Children, child: Resource) -> None:
    """Replacing a Secret or a ConfigMap is how a controller rotates it, so protection allows that."""
    ownership = children.scope.services.children.get(child.__kind__)
    if ownership and ownership.has_data and not (child.deleting or passed.can_be_copied(child)):
        try:
            await default_keeping(children.scope, holds_data=True)
        except Wait as wait:
            message = f"{child.ref} has been discarded, but {wait}"
            raise Wait(wait.reason, message, seconds=wait.seconds) from None
    await remove(children, lambda _, other: other.metadata.uid == child.metadata.uid)


async def unasked(children: Children, *, stateful: bool = False) -> list[str]:
    """The children that `prune` would remove, or those that it spares only because they are stateful."""
    return [
        label_of(child)
        for each, child in await children.all()
        if _is_unasked(children, child)
        and (each.stateful and each.owned.prune is None and not child.deleting if stateful else each.prunes)
    ]


async def would_prune_data(children: Children) -> bool:
    if not any(each.stateful and each.prunes for each in children.scope.services.children.values()):
        return False
    existing = await children.all()
    return any(each.stateful and each.prunes and _is_unasked(children, child) for each, child in existing)


def _is_unasked(children: Children, child: Resource) -> bool:
    left_over = child.metadata.annotations.get(KEPT) == "retained"
    return children.is_ours(child) and child.ref not in children.asked and not left_over


async def _before_deleting(children: Children, ownership: Ownership, going: Sequence[Resource]) -> None:
    """The write fails if the object has been protected or undeleted since this reconcile began."""
    scope = children.scope
    for child in going if ownership.has_data else ():
        stop_if_protected(child)
    if going and ownership.stateful and scope.obj.deleting:
        for child in going:
            had_data = child.ref if ownership.has_data else None
            scope.transaction.note_removed(Removed(what=f"{child.ref}, which was deleted", child=had_data))
        if ownership.has_data and scope.transaction.has_finalizer:
            await scope.transaction.commit()


async def _remove(
    children: Children, ownership: Ownership, child: Resource, keeping: Keeping | None
) -> Resource | None:
    scope = children.scope
    children.account_for(child)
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
        left = scope.current.wrote(left, await scope.services.cache.delete(left))
    return left


async def _why_it_stays(children: Children, ownership: Ownership, child: Resource) -> Keeping | None:
    owner, keeping, annotations = children.scope.obj, children.keeping, child.metadata.annotations
    if keeping and (children.all_stay or keeping.cause == "orphaned"):
        return keeping
    # A child that names its owner in its spec, such as an IPAddress, holds no data of its own.
    if keeping and ownership.stateful and (keeping.cause == "uninstalled" or not ownership.owned.parent):
        return keeping
    # But if the controller allocates by itself, such a child is all that keeps its value taken.
    if keeping and ownership.stateful and children.scope.services.controller.allocates:
        return keeping
    # A child in another namespace has no owner reference that would show it the CRD.
    if keeping and keeping.cause == "uninstalled" and ownership.is_custom and is_remote(child, owner):
        return keeping
    if ownership.was_orphaned(child, owner):
        return Keeping("orphaned", "as after --cascade=orphan")
    # A child that has a ledger follows its own policy when it is deleted.
    if ownership.has_data and annotations.get(DELETION_POLICY) == "retain" and not any(ledgers_of(child)):
        return Keeping("retained", "as its own annotation asks")
    if owner.deleting and children.was_not_made(ownership, child):
        return Keeping("retained", warrants.NOT_MADE)
    if ownership.owned.parent or not is_remote(child, owner):
        return None
    if owner.metadata.annotations.get(DELETION_POLICY, "delete") != "delete":
        return Keeping("retained", "as asked")
    if OWNER in annotations and MADE_AS not in annotations:
        writers = await children.scope.services.cache.client.managed_fields(child)
        if not legacy.is_child_by_its_writers(writers):
            return Keeping("retained", "since it may be somebody's copy")
    return None
