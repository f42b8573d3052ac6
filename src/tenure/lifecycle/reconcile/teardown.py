"""Teardown: removing what a deleting object holds. It reads only the ledger and the children."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from tenure.kube.model.resource import Resource
from tenure.lifecycle.external.resources import Externals
from tenure.lifecycle.ledger.format import LEDGER, Policy
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.reconcile.children import Children, label_of
from tenure.lifecycle.state.guards import GUARD_PREFIX
from tenure.lifecycle.state.ownership import Ownership
from tenure.lifecycle.state.scope import Scope

DELETION_POLICY = "tenure.dev/deletion-policy"


async def tear_down(
    scope: Scope, children: Children, externals: Externals, policy: Policy | Mapping[str, Policy] | None
) -> None:
    """Removes everything in reverse order of creation. It returns only once all is seen to be gone."""
    policy = asked_policy(scope.obj) or policy
    by_slot, policy = (policy, None) if isinstance(policy, Mapping) else ({}, policy)
    while entries := scope.transaction.ledger.entries:
        await _remove_children_but(children, {label for entry in entries for label in entry.after})
        _wait_for_users(scope.obj)
        await externals.release(entries[-1], by_slot.get(entries[-1].slot, policy))
    if scope.transaction.ledger.lost and policy in (None, "delete"):
        raise Failure(
            "LedgerMissing",
            f"the object has lost its {LEDGER}, so what it holds at its provider is unknown; put the "
            f"annotation back, or clean up by hand and annotate the object with {DELETION_POLICY}=retain",
        )
    await children.remove(lambda ownership, child: True)
    children.wait_for_lost_creates()


async def prune(scope: Scope, children: Children, externals: Externals) -> None:
    """After a completed reconcile, tears down what it no longer asked for."""
    unwanted = [
        entry for entry in scope.transaction.ledger.entries if entry.slot not in externals.entries.asked
    ]
    earlier = {label for entry in unwanted for label in entry.after}
    await children.prune(keep=earlier)
    for entry in reversed(unwanted):
        await externals.release(entry, asked_policy(scope.obj))
    if earlier:
        await children.prune(keep=())
    scope.transaction.keep_guards(scope.dependencies.used)


def asked_policy(obj: Resource) -> Policy | None:
    value = obj.metadata.annotations.get(DELETION_POLICY)
    if value not in (None, "retain"):
        raise Failure(
            "InvalidAnnotation", f"annotation {DELETION_POLICY} can only be `retain`, not {value!r}"
        )
    return "retain" if value else None


def _wait_for_users(obj: Resource) -> None:
    """Whoever uses the object uses what it stands for, so that must stay as long."""
    guards = [name for name in obj.metadata.finalizers if name.startswith(GUARD_PREFIX)]
    if guards:
        raise Wait("InUse", f"waiting for its users to go, which hold it with {', '.join(guards)}")


async def _remove_children_but(children: Children, earlier: Collection[str]) -> None:
    def is_later(ownership: Ownership, child: Resource) -> bool:
        return not ownership.owned.last and label_of(child) not in earlier

    await children.remove(is_later)
