"""Keeping stateful children from going before, or against the wishes of, their owner."""

from __future__ import annotations

from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.policies import RETAINED_FOR, is_kept, with_retained, without_retained
from tenure.lifecycle.reconcile.children import passed
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.intent import goes_with_namespace, stop_if_protected
from tenure.lifecycle.state.ownership import HELD_FOR_OWNER
from tenure.lifecycle.state.users import ledgers_of

_AS_OWNER = "owner"


async def hold_stateful(children: Children) -> None:
    """Gives stateful children their finalizer, and frees one that a person deletes."""
    current = children.scope.current
    for ownership, child in await children.all():
        held = HELD_FOR_OWNER in child.metadata.finalizers
        needed = children.is_ours(child) and ownership.finalizer == HELD_FOR_OWNER
        if held and child.deleting and not passed.was_passed(child):
            # A namespace is emptied kind by kind, so the owner's turn may come later.
            if child.namespace == current.obj.namespace and await goes_with_namespace(children.scope):
                continue
            await current.confirm_unchanged()  # The cache may not show yet that the owner is deleting.
            await current.patch(child, {"metadata": {"finalizers": without(child, [HELD_FOR_OWNER])}})
        elif needed and not (held or child.deleting):
            finalizers = [*child.metadata.finalizers, HELD_FOR_OWNER]
            await current.patch(child, {"metadata": {"finalizers": finalizers}})


async def stop_if_any_is_protected(children: Children) -> None:
    """Before a teardown. A protected volume is useless once its siblings have gone."""
    for ownership, child in await children.own():
        if ownership.has_data:
            stop_if_protected(child)


async def pass_retain_down(children: Children, *, retains: bool) -> None:
    """Tells stateful custom children in advance, since a deleted namespace may take a child first."""
    for ownership, child in await children.all():
        if ownership.passes_retain and children.is_ours(child):
            listed = child.metadata.annotations.get(RETAINED_FOR)
            if retains:
                wanted: str | None = with_retained(listed, f"{children.scope.obj.ref}={_AS_OWNER}")
            else:
                left = child.deleting or children.was_not_made(ownership, child)
                wanted = listed if left else without_retained(listed or "", [_AS_OWNER])
            if wanted != listed:
                await children.scope.current.patch(
                    child, {"metadata": {"annotations": {RETAINED_FOR: wanted}}}
                )


async def one_that_retains(children: Children) -> Resource | None:
    """A child that would retain a stateful resource, even if its owner had not told it to."""
    for ownership, child in await children.all():
        notes = dict(child.metadata.annotations)
        if listed := without_retained(notes.pop(RETAINED_FOR, ""), [_AS_OWNER]):
            notes[RETAINED_FOR] = listed
        for ledger in ledgers_of(child) if ownership.passes_retain else ():
            for entry in ledger.held_by(child.ref):
                if is_kept(entry, notes) and children.scope.services.is_stateful_for(ownership.kind, entry):
                    return child
    return None
