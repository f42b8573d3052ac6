"""Objects that are deleted here because they now live in another cluster. See `state/mover.py`."""

from __future__ import annotations

from datetime import UTC, datetime

from tenure.kube.model.resource import Resource
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.reconcile.children.existing import Children, label_of
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services

MOVED_CHILD = "tenure.dev/moved-child"


def seconds_for_mover(services: Services, obj: Resource) -> float:
    """How long to leave a deleting object's finalizer to the mover, which takes it off by itself."""
    since = obj.metadata.deletion_timestamp or datetime.now(UTC)
    allowed = services.mover.finishes_within * services.settings.time_scale
    return max(allowed + 1 - (datetime.now(UTC) - since).total_seconds(), 0.0)


async def moved_child(scope: Scope, children: Children) -> str:
    """The child that has left with a move, if any. Children go first, while their owner looks untouched."""
    noted = scope.obj.metadata.annotations.get(MOVED_CHILD, "")
    label = scope.memory.moved_child or noted
    if not label:
        return ""
    for ownership in scope.services.children.values():
        if any(
            label_of(child) == label and not scope.services.mover.is_moving(child)
            for child in await children.of(ownership)
        ):
            label = ""
    # The annotation takes over from memory, so that it outlasts a restart and a person can remove it.
    scope.current.amend({MOVED_CHILD: label or None})
    await scope.current.write()
    scope.memory.moved_child = ""
    return label


def being_moved(child: str) -> Wait:
    return Wait(
        "BeingMoved",
        f"{child} has been moved to another cluster and is not made again; "
        f"if the move was given up, remove annotation {MOVED_CHILD}",
    )
