"""The children of an object that is renamed. `succession.py` has the steps around this.

The old object gives each child to its successor. The successor's function may then ask for that child under
another name, since children are often named after their owner. A stateful child must not start empty:

- A Secret or a ConfigMap is copied to the new name, and the original is deleted afterwards.
- A child that a Tenure controller serves is renamed in turn, with `tenure.dev/moved-from`.
- Any other, such as a PersistentVolumeClaim, cannot be renamed. The successor blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from tenure.kube.model.base import replace, to_json
from tenure.kube.model.resource import Meta, Resource
from tenure.lifecycle.external.decisions import OUTCOME
from tenure.lifecycle.external.replies import answer_to
from tenure.lifecycle.ledger.finalizers import without
from tenure.lifecycle.ledger.instructions import MOVED_FROM
from tenure.lifecycle.ledger.policies import MOVED_TO
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.ownership import COPY_OF, HELD_FOR_OWNER, KEPT, PASSED_FROM, Ownership, is_remote
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.users import ledgers_of
from tenure.runtime.cache import Stale

C = TypeVar("C", bound=Resource)


def was_passed(child: Resource) -> bool:
    """Whether the child came from an earlier owner, and its present owner has not asked for it yet."""
    return PASSED_FROM in child.metadata.annotations


async def check(scope: Scope, ownership: Ownership, child: Resource, heir: Resource) -> None:
    """Raises if the child holds data and cannot go to the successor."""
    if not ownership.stateful or _can_follow(ownership, child, heir):
        return
    if ownership.owned.parent or not (is_remote(child, heir) and can_be_copied(child)):
        raise Failure("MoveBlocked", f"{child.ref} may hold data, and cannot be given to {heir.ref}")
    taken = await scope.services.cache.read(ownership.kind, heir.namespace, child.name)
    if taken and taken.metadata.annotations.get(COPY_OF) != child.metadata.uid:
        raise Failure("MoveBlocked", f"{taken.ref} exists, so {child.ref} cannot be copied there")


async def give(scope: Scope, ownership: Ownership, child: Resource, heir: Resource) -> None:
    """A disposable child that cannot go to the successor stays, and is torn down with the old object."""
    owner, finalizer = scope.obj, scope.services.controller.finalizer
    notes = {
        # The successor takes the child back as an object does after its CRD was deleted, with its rights.
        KEPT: "retained" if ownership.is_found(child) else "uninstalled",
        PASSED_FROM: child.metadata.annotations.get(PASSED_FROM, owner.name),
    }
    if _can_follow(ownership, child, heir):
        others = [each for each in child.metadata.owner_references if each.uid != owner.metadata.uid]
        annotations = notes | ownership.annotations(child, heir, finalizer)
        changes = {"annotations": annotations, "ownerReferences": to_json(others)}
        await scope.current.patch(child, {"metadata": changes})
    elif ownership.stateful:
        if not await scope.services.cache.read(ownership.kind, heir.namespace, child.name):
            copy = await _copy_of(scope, child, Meta(name=child.name, namespace=heir.namespace))
            annotations = notes | ownership.annotations(copy, heir, finalizer) | {COPY_OF: child.metadata.uid}
            metadata = replace(copy.metadata, labels=child.metadata.labels, annotations=annotations)
            await scope.services.cache.create(replace(copy, metadata=metadata))
        await _delete(scope, ownership, child)


async def renamed(scope: Scope, want: C, have: Resource | None, passed: Sequence[Resource]) -> C:
    """The stateful child to create or apply, given the `passed` ones that nothing has asked for yet."""
    earlier = [child for child in passed if child.ref != want.ref]
    source = next((child for child in earlier if _is_same(child, want, scope.obj)), None)
    if source is None:
        if earlier and have is None:
            raise _would_start_empty(want, earlier[0])
        return want
    ownership = scope.services.children[want.__kind__]
    if can_be_copied(source):
        if have is None:
            notes = {COPY_OF: source.metadata.uid}
            notes |= {KEPT: "found"} if source.metadata.annotations.get(KEPT) == "retained" else {}
            metadata = replace(want.metadata, annotations={**want.metadata.annotations, **notes})
            await scope.services.cache.create(await _copy_of(scope, source, metadata))
            raise Stale(f"{want.ref} has been copied")
        if have.metadata.annotations.get(COPY_OF) == source.metadata.uid:
            await _delete(scope, ownership, source)
        return want
    ledgers = list(ledgers_of(source))
    if not ledgers:
        if have is None:
            raise _would_start_empty(want, source)
        return want
    if all(ledger.passed_to == want.ref and not ledger.passing for ledger in ledgers):
        await _delete(scope, ownership, source)
        return want
    if source.metadata.annotations.get(MOVED_TO) != (
        successor := f"{want.namespace}/{want.name}".lstrip("/")
    ):
        await scope.current.patch(source, {"metadata": {"annotations": {MOVED_TO: successor}}})
    origin = {MOVED_FROM: f"{source.namespace}/{source.name}".lstrip("/")}
    return replace(want, metadata=replace(want.metadata, annotations={**want.metadata.annotations, **origin}))


def stop_if_deleted(scope: Scope, want: Resource, existing: Sequence[Resource]) -> None:
    """Raises if the child may stand for one that was deleted before a rename or an undelete came."""
    present, token = {child.ref for child in existing}, scope.obj.metadata.uid
    if answer_to(scope.obj, token) == "none":
        return
    for removed in scope.transaction.ledger.removed:
        gone = removed.child
        if gone and gone[:2] == want.ref[:2] and gone not in present:
            raise Failure(
                "HadResource",
                f"{want.ref} would start empty, since teardown had already deleted {gone}. Put that back "
                f"under this name, or to start without it, annotate this object with {OUTCOME}={token}=none",
            )


def _is_same(child: Resource, want: Resource, owner: Resource) -> bool:
    """Whether the two names differ only in that one has the owner's former name."""
    former, name = child.metadata.annotations[PASSED_FROM], child.name
    places = (at for at in range(len(name)) if name.startswith(former, at))
    return want.name in {name, *(name[:at] + owner.name + name[at + len(former) :] for at in places)}


def _can_follow(ownership: Ownership, child: Resource, heir: Resource) -> bool:
    owned = ownership.owned
    if owned.parent or (is_remote(child, heir) and not ownership.anywhere):
        return False
    if child.deleting and not ownership.stateful:
        return False
    return owned.accepts is None or owned.accepts(heir, child)


def can_be_copied(child: Resource) -> bool:
    return child.ref[:2] in (("", "Secret"), ("", "ConfigMap"))


async def _copy_of(scope: Scope, child: Resource, metadata: Meta) -> Any:
    if (whole := await scope.reads.whole(child)) is None:
        raise Stale(f"{child.ref} has gone")
    return replace(whole, metadata=metadata)


async def _delete(scope: Scope, ownership: Ownership, child: Resource) -> None:
    finalizers = without(child, [ownership.finalizer, HELD_FOR_OWNER])
    left = await scope.current.patch(child, {"metadata": {"finalizers": finalizers}})
    if left and not left.deleting:
        scope.current.wrote(left, await scope.services.cache.delete(left))


def _would_start_empty(want: Resource, earlier: Resource) -> Failure:
    return Failure(
        "MoveBlocked",
        f"{want.ref} would start empty, while {earlier.ref} has the data from before the move and cannot be "
        f"renamed. Move this object back to its former name, or remove {PASSED_FROM} from {earlier.ref} to "
        "start empty",
    )
