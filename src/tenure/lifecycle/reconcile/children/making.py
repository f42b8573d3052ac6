"""`ctx.owns`: creating a child, or tying an existing one to its owner."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any, TypeVar

from tenure.kube.client.api import CREATE_TIMEOUT, FIELD_MANAGER
from tenure.kube.errors import outcome_unknown
from tenure.kube.model.base import replace, to_json
from tenure.kube.model.resource import Kind, Meta, Resource
from tenure.kube.model.selectors import label_keys
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.reconcile.children import applying, passed
from tenure.lifecycle.reconcile.children.existing import Children, held_by, label_of
from tenure.lifecycle.state.memory import LostCreates
from tenure.lifecycle.state.ownership import (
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
from tenure.runtime.assignment import ASSIGNED_PREFIX, RECALLED_PREFIX
from tenure.runtime.cache import Stale
from tenure.runtime.store import key_of

C = TypeVar("C", bound=Resource)

_LANDS_WITHIN = CREATE_TIMEOUT + 5.0


async def ensure(children: Children, want: C, co_owners: Sequence[Resource]) -> C:
    """Creates the child, in one request, or repairs its metadata and then applies its contents."""
    scope, ownership = children.scope, children.ownership_of(want.__kind__)
    scope.reads.keep_secret(want)
    want = _complete(children, want, ownership, co_owners)
    immutable = ownership.owned.immutable
    if not ownership.owned.last and label_of(want) not in children.earlier:
        children.earlier.append(label_of(want))
    children.asked.add(want.ref)
    assigned = await children.gather(ownership)
    have = await scope.reads.peek(
        ownership.kind, want.namespace, want.name, everywhere=ownership.anywhere, assigned=assigned
    )
    _check_is_child(children, have, ownership)
    await scope.commit()
    if ownership.stateful and scope.transaction.ledger.names:
        inherited = [c for c in await _passed(children, ownership) if c.ref not in children.asked]
        want = await passed.renamed(scope, want, have, inherited)
    if have is None and ownership.has_data and scope.transaction.ledger.removed:
        passed.stop_if_deleted(scope, want, await children.of(ownership))
    want = want if immutable else applying.stamped(scope, want)
    if have is None:
        create = _create_assigned if assigned else _create
        return await create(children, want, FIELD_MANAGER if immutable else applying.manager_of(scope))
    children.account_for(have)
    if have.deleting and passed.was_passed(have):
        raise Failure(
            "ChildDeleted",
            f"{have.ref} was deleted with its former owner, and is being kept. Get it back with `tenure "
            f"undelete`, or remove its annotation {PASSED_FROM} to have it made again",
        )
    if have.deleting and ownership.owned.finalizer not in have.metadata.finalizers:
        raise Wait("ChildDeleting", f"{held_by(have)}; it will be made again")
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


async def _passed(children: Children, ownership: Ownership) -> list[Resource]:
    if ownership.kind not in children.passed_by_kind:
        existing = await children.of(ownership)
        children.passed_by_kind[ownership.kind] = list(filter(passed.was_passed, existing))
    return children.passed_by_kind[ownership.kind]


def _check_is_child(children: Children, have: Resource | None, ownership: Ownership) -> None:
    if have and not ownership.is_child(have, children.scope.obj):
        if have.deleting:
            raise Wait("ChildDeleting", f"waiting for an earlier {have.ref} to go")
        raise Failure("NotOurs", f"{have.ref} exists and belongs to something else; it is left alone")


def _selected_labels(children: Children, kind: Kind) -> dict[str, str]:
    """The owner's labels that `--selector` names. Without them, no instance might serve the child."""
    services = children.scope.services
    keys = label_keys(services.settings.selector)
    if not (keys and any(each.kind == kind and each.filtered for each in services.user_finder.controllers)):
        return {}
    return {key: value for key, value in children.scope.obj.metadata.labels.items() if key in keys}


def _complete(children: Children, want: C, ownership: Ownership, co_owners: Sequence[Resource]) -> C:
    owner, meta = children.scope.obj, want.metadata
    namespace = (meta.namespace or owner.namespace) if ownership.kind.namespaced else ""
    if not meta.name or (ownership.kind.namespaced and not namespace):
        raise TypeError(f"give the {ownership.kind.name} a fixed name and a namespace")
    want = replace(want, metadata=replace(meta, namespace=namespace))
    owners = list(meta.owner_references)
    if not is_remote(want, owner):
        blocks = not ownership.owned.outlives
        owners.insert(
            0, reference_to(owner, children.scope.services.cache.client, controller=True, blocks=blocks)
        )
    elif not ownership.anywhere:
        raise TypeError(
            f"{owner.ref} cannot own a {ownership.kind.name} outside its namespace "
            f"without Owned({ownership.kind.model.__name__}, anywhere=True)"
        )
    elif any(is_remote(want, other) for other in co_owners):
        raise TypeError(f"{want.ref} cannot have co-owners in another namespace")
    # The garbage collector takes a deleting co-owner's reference away, and would do so again.
    owners += [
        reference_to(other, children.scope.services.cache.client, controller=False)
        for other in co_owners
        if not other.deleting
    ]
    labels = {**_selected_labels(children, ownership.kind), **meta.labels}
    metadata = Meta(
        name=meta.name,
        namespace=namespace,
        # An author may have copied the owner's labels.
        labels={k: v for k, v in labels.items() if not k.startswith((ASSIGNED_PREFIX, RECALLED_PREFIX))},
        annotations={
            **meta.annotations,
            **ownership.annotations(want, owner, children.scope.services.controller.finalizer),
        },
        finalizers=tuple(filter(None, [ownership.finalizer])),
        owner_references=tuple(owners),
    )
    return replace(want, metadata=metadata)


async def _create_assigned(children: Children, want: C, manager: str) -> C:
    """Tenure labels the child itself, since the webhook that assigns objects fails open."""
    assignment, scope, kind = children.scope.services.cache.assignment, children.scope, want.__kind__
    assert assignment
    metadata = replace(want.metadata, labels={**want.metadata.labels, assignment.label: assignment.value})
    try:
        return await _create(children, replace(want, metadata=metadata), manager)
    except Stale:
        # The name is taken by something that this process's watch may never show.
        have = await scope.services.child_watches[kind].fetch(
            key_of(want), key_of(scope.obj), scope.current.confirm_unchanged
        )
        _check_is_child(children, have, children.ownership_of(kind))
        raise


async def _create(children: Children, want: C, manager: str) -> C:
    lost_creates = children.scope.memory.effects.lost_creates
    try:
        child = await children.scope.services.cache.create(want, manager=manager)
    except BaseException as error:
        if not isinstance(error, Stale) and outcome_unknown(error):
            lost = lost_creates.setdefault(want.ref, LostCreates())
            lost.pending += 1
            lost.until = time.monotonic() + _LANDS_WITHIN * children.scope.services.settings.time_scale
        raise
    if want.ref in lost_creates:
        lost_creates[want.ref].explained.add(child.metadata.uid)
    children.scope.current.wrote(child, child)
    return child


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
