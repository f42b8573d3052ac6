"""Whether the deletion of an object is a wish to destroy what it holds.

It is only if it was aimed at the object, or at its namespace. Deleting a CRD deletes every object of its kind
on the way, and `--cascade=orphan` asks for the object alone to go.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from tenure.lifecycle.ledger.policies import ORPHANED, RETAINED_FOR, is_annotated
from tenure.lifecycle.reconcile.hooks import asked_policy
from tenure.lifecycle.state.scope import Scope


class Keeping(NamedTuple):
    """Why all of an object's external resources stay."""

    cause: Literal["retained", "orphaned", "uninstalled"]
    because: str


def annotated_keeping(scope: Scope) -> Keeping | None:
    """What the object's annotations say. This holds for a living object's dropped slots too."""
    annotations = scope.obj.metadata.annotations
    if ORPHANED in annotations and scope.obj.deleting:
        return Keeping("orphaned", "as after --cascade=orphan")
    if asked_policy(scope.obj) or is_annotated(annotations, "retain"):
        return Keeping("retained", "as asked")
    if RETAINED_FOR in annotations:
        return Keeping("retained", f"as {RETAINED_FOR} asks, for {annotations[RETAINED_FOR][:300]}")
    return None


async def uninstalling(scope: Scope, since: float) -> Keeping | None:
    """Whether the object goes with a CRD: its own, or that of an owner whose deletion has reached it."""
    definitions, obj = scope.services.definitions, scope.obj
    if await definitions.is_going(obj.__kind__, since):
        kind: str | None = obj.__kind__.name
    else:
        kind = await definitions.going_owner(obj.metadata, since)
    return Keeping("uninstalled", f"since the CRD of {kind} is being deleted") if kind else None
