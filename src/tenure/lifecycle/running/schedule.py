"""When to reconcile an object next. Every rule for that is here."""

from __future__ import annotations

from msgspec import Struct

from tenure.lifecycle.outcomes import Failure, Paused, Wait
from tenure.lifecycle.reconcile.result import Result

LONGEST_WAIT = 60.0
_LONGEST_BACKOFF, _LONGEST_AFTER_CONFLICT = 300.0, 5.0
_FIRST_POLL, _LONGEST_POLL = 0.1, 15.0
_AFTER_A_PAST_TIME = 1.0
_MANY_CHILDREN, _GATHERING_FOR_A_CHILD, _LONGEST_GATHERING = 25, 0.003, 5.0


class Backoff(Struct, frozen=True):
    """After a delay that doubles with each failure in a row, up to `cap` seconds before scaling."""

    cap: float


class After(Struct, frozen=True):
    seconds: float
    background: bool = False
    """Whether other objects go first."""


def next_wakeup(
    result: Result, *, deleting: bool, waited: float, scale: float, jitter: float
) -> Backoff | After | None:
    """The timer to set. A change to anything that the reconcile read wakes the object sooner.

    Guarantee: a deleting object that is not released gets a timer of at most `LONGEST_WAIT`.

    `waited` is how long the object has been waiting on its provider, `scale` is `Settings.time_scale`, and
    `jitter` is a random number from 0 to 1.
    """
    error = result.error
    if result.interrupted:
        return Backoff(_LONGEST_AFTER_CONFLICT)
    if not result.saved or not (
        error is None or isinstance(error, Wait | Paused) or is_final(result, deleting)
    ):
        return Backoff(LONGEST_WAIT if deleting else _LONGEST_BACKOFF)
    if result.waits_on_provider:
        # Looking again after a tenth of the time waited so far finds the end at most that much late.
        return After(min(max(waited / 10, _FIRST_POLL * max(scale, 0.25)), _LONGEST_POLL * scale))
    if isinstance(error, Wait) and error.seconds is not None:
        longest = LONGEST_WAIT if deleting else max(error.seconds, LONGEST_WAIT)
        return After(min(max(error.seconds, 0.01), longest * scale))
    if isinstance(error, Wait) or (error and deleting):
        return After(LONGEST_WAIT * scale, background=not deleting)
    if error is None and result.recheck_in is not None and not deleting:
        return After(result.recheck_in * scale * (1 - jitter / 10), background=True)
    return None


def asked_wakeup(result: Result, *, scale: float) -> After | None:
    """A further timer, for `ctx.wake_at`; the earlier one wins. A time that has passed must not spin."""
    if result.wake_in is None:
        return None
    return After(result.wake_in if result.wake_in > 0 else _AFTER_A_PAST_TIME * scale)


def is_final(result: Result, deleting: bool) -> bool:
    """Whether only a change can end the failure. That is never so during deletion."""
    return isinstance(result.error, Failure) and result.error.permanent and not deleting


def gathering_time(children: int) -> float:
    """Seconds for which changes to other objects are gathered into one reconcile.

    A reconcile visits every child. With one reconcile for each changed child, the work would be quadratic.
    """
    return min(children * _GATHERING_FOR_A_CHILD, _LONGEST_GATHERING) if children >= _MANY_CHILDREN else 0.0


def pauses(first: float, last_look_in: float | None, usual: float) -> tuple[float, ...]:
    """Seconds between rechecks that need no reconcile. The last one is repeated."""
    if last_look_in and last_look_in > first:
        return first, last_look_in - first, usual
    return (usual,) if first == usual else (first, usual)
