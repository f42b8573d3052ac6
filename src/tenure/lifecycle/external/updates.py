"""Noticing an `update` that changes something in every reconcile, so that the resource never settles."""

from __future__ import annotations

from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.state.memory import Updates

SOON = 5.0

ENOUGH = 4
_WITH_PROGRESS = 0.25  # A driver may take many steps, so those that have a visible effect count less.


def count_update(earlier: Updates | None, generation: int, resource: object) -> Updates:
    """`resource` is what the update was given. A change to the object's spec starts the count again."""
    if earlier is None or earlier.generation != generation:
        return Updates(generation, resource, times=1, weight=1)
    try:
        unchanged = bool(earlier.resource == resource)
    except Exception:
        unchanged = False
    return Updates(
        generation, resource, earlier.times + 1, earlier.weight + (1 if unchanged else _WITH_PROGRESS)
    )


def not_converging(slot: str, what: str, updates: Updates, longest: float) -> Wait | None:
    """The wait for a resource that should have settled by now. It doubles with each further update."""
    if updates.weight < ENOUGH:
        return None
    return repeated(slot, what, min(SOON * 2.0 ** min(updates.times - ENOUGH + 1, 20), max(longest, SOON)))


def repeated(slot: str, what: str, seconds: float) -> Wait:
    return Wait(
        "NotConverging",
        f"{slot} does not converge: {what} is sent again and again; the provider may be rewriting the value, "
        "or something else changes it back",
        seconds=seconds,
    )
